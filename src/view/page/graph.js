// Draws the society. d3-force places the nodes, and they stay put until the graph's shape changes.

import { put, svg } from "tila/dom";
import { clip, colour, count, mood, short, splitName } from "tila/format";
import { healthOf } from "tila/nodes";

/** @typedef {{x: number, y: number}} Point */
/** @typedef {Point & {fx?: number, fy?: number}} Place */

/** The names of ties in the legend. */
export const TIES = {
  spawned: "spawned",
  member: "federation",
  interest: "tells facts to",
  superior: "superior of",
  coworker: "co-worker",
  peer: "peer",
};

/** @param {SocietyNode} node */
const keyOf = (node) => (node.id === null ? `kind ${node.kind}` : `agent ${node.id}`);

/** @param {SocietyNode} node */
const radiusOf = (node) => (node.id === null ? 22 + 3 * Math.log10(node.count) : 17);

/**
 * An arrow that bends to its right, so that the two ways between a pair lie apart.
 * @param {Point & {radius: number}} from
 * @param {Point & {radius: number}} to
 * @param {number} bend
 */
function curve(from, to, bend) {
  if (from === to) {
    const [{ x, y }, r] = [from, from.radius * 0.75];
    const reach = 44 + Math.abs(bend);
    const path = `M${x - r},${y - r} C${x - reach},${y - r - reach} ${x + reach},${y - r - reach} ${x + r + 3},${y - r - 3}`;
    return { path, middle: { x, y: y - r - reach * 0.75 } };
  }
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const length = Math.hypot(dx, dy) || 1;
  const pull = { x: from.x + dx / 2 - (dy / length) * bend, y: from.y + dy / 2 + (dx / length) * bend };
  /** @type {(node: Point & {radius: number}) => string} */
  const rim = (node) => {
    const part = (node.radius + 4) / (Math.hypot(pull.x - node.x, pull.y - node.y) || 1);
    return `${node.x + (pull.x - node.x) * part},${node.y + (pull.y - node.y) * part}`;
  };
  const middle = { x: (from.x + to.x) / 4 + pull.x / 2, y: (from.y + to.y) / 4 + pull.y / 2 };
  return { path: `M${rim(from)} Q${pull.x},${pull.y} ${rim(to)}`, middle };
}

/**
 * The numbers of the community's nodes that host it, in the colour of the one that fares worst.
 * @param {SocietyNode} node
 * @param {number} radius
 */
function hostBadge({ hosts }, radius) {
  if (hosts.length === 0) return undefined;
  const healths = hosts.map(healthOf);
  const worst = healths.find((it) => it === "lost") ?? healths.find((it) => it === "up") ?? "gone";
  const numbers = hosts.map((place) => place + 1).sort((one, other) => one - other);
  const text = hosts.length > 3 ? count(hosts.length, "node") : `node ${numbers.join(", ")}`;
  return svg(
    "text",
    { class: `label host ${worst}`, y: -radius - 13 },
    worst === "lost" ? `${text} · lost` : text,
  );
}

export class Graph {
  element = svg("svg", { class: "graph", role: "group", "aria-label": "The society" });
  /** @type {Map<string, Place>} */
  #places = new Map();
  #shape = "";
  #shown = "";
  /** @type {Society} */
  #society = { nodes: [], edges: [], ties: [], hiddenEdges: 0 };
  /** @type {number | undefined} */
  #chosen;
  #view = { x: 0, y: 0, width: 1, height: 1 };
  /** Until the user pans, zooms or drags, the view follows the layout. */
  #fits = true;
  #pick;

  /** @param {(node: SocietyNode | undefined) => void} pick Called for a click, on a node or beside any. */
  constructor(pick) {
    this.#pick = pick;
    this.element.addEventListener("wheel", (event) => this.#zoom(event), { passive: false });
    this.element.addEventListener("pointerdown", (event) => this.#grab(event));
  }

  /**
   * @param {Society} society
   * @param {number | undefined} chosen
   */
  show(society, chosen) {
    const shown = JSON.stringify([society, chosen, society.nodes.map((it) => it.hosts.map(healthOf))]);
    if (shown === this.#shown) return;
    [this.#society, this.#chosen, this.#shown] = [society, chosen, shown];
    this.#layOut();
    this.#draw();
  }

  fit() {
    this.#fits = true;
    this.#draw();
  }

  /** @param {SocietyNode} node */
  #placeOf(node) {
    const turn = this.#places.size * 2.4;
    const place = this.#places.get(keyOf(node)) ?? { x: 150 * Math.cos(turn), y: 110 * Math.sin(turn) };
    this.#places.set(keyOf(node), place);
    return place;
  }

  #layOut() {
    const { nodes, edges, ties } = this.#society;
    // A spawner is tied to everybody, which would pull the graph into a knot.
    const talks = new Set(edges.flatMap(({ from, to }) => (from === to ? [] : [from, to])));
    const pulls = ties.filter(({ tie, to }) => tie !== "spawned" || !talks.has(to));
    const pairs = [...edges, ...pulls].map(({ from, to }) => [Math.min(from, to), Math.max(from, to)]);
    const unique = [...new Set(pairs.flatMap(([from, to]) => (from === to ? [] : [`${from} ${to}`])))].sort();
    const shape = JSON.stringify([nodes.map(keyOf), unique]);
    if (shape === this.#shape) return;
    const links = unique
      .map((pair) => pair.split(" ").map(Number))
      .map(([source = 0, target = 0]) => ({ source, target }));
    d3.forceSimulation(nodes.map((node) => this.#placeOf(node)))
      .stop()
      .alpha(this.#shape ? 0.5 : 1)
      .force("link", d3.forceLink(links).distance(190))
      .force("charge", d3.forceManyBody().strength(-1300))
      .force("collide", d3.forceCollide(58))
      .force("x", d3.forceX().strength(0.05))
      .force("y", d3.forceY().strength(0.07))
      .tick(200);
    this.#shape = shape;
  }

  #draw() {
    const { edges, ties } = this.#society;
    const nodes = this.#society.nodes.map((node) => ({
      ...this.#placeOf(node),
      radius: radiusOf(node),
      node,
    }));
    const heaviest = Math.log(1 + Math.max(8, ...edges.map((edge) => edge.count)));
    /** @type {SVGElement[]} */
    const labels = [];
    /** @type {(ends: {from: number, to: number}, bend: number, kind: string, what: string) => [SVGElement, Point] | []} */
    const arrow = (ends, bend, kind, what) => {
      const [from, to] = [nodes[ends.from], nodes[ends.to]];
      if (!from || !to) return [];
      const isAside = this.#chosen !== undefined && ![from.node.id, to.node.id].includes(this.#chosen);
      const { path, middle } = curve(from, to, bend);
      const title = svg("title", {}, `${from.node.name} → ${to.node.name}: ${what}`);
      return [svg("path", { d: path, class: `${kind} ${isAside ? "aside" : ""}` }, title), middle];
    };
    const order = Object.keys(TIES);
    const tieLines = ties.map((it) => arrow(it, -order.indexOf(it.tie) * 14, `tie ${it.tie}`, it.tie)[0]);
    const edgeLines = edges.map((edge) => {
      const kind = edge.latest ? `lit ${mood(edge.latest)}` : "";
      const [line, middle] = arrow(edge, 30, `edge ${kind}`, count(edge.count, "message"));
      line?.style.setProperty("--width", String(0.6 + (2.8 * Math.log(1 + edge.count)) / heaviest));
      const text = [edge.last && edge.latest, edges.length <= 40 && short(edge.count)]
        .filter(Boolean)
        .join(" · ");
      if (text) labels.push(svg("text", { ...middle, class: `label ${kind}` }, text));
      return line;
    });
    put(
      this.element,
      tieLines,
      edgeLines,
      labels,
      nodes.map((it) => this.#node(it.node, it)),
    );
    if (this.#fits && nodes.length > 0) {
      const [xs, ys] = [nodes.map((it) => it.x), nodes.map((it) => it.y)];
      const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
      const [width, height] = [Math.max(560, right - left + 190), Math.max(420, bottom - top + 200)];
      this.#view = { x: (left + right - width) / 2, y: (top + bottom - height) / 2, width, height };
    }
    this.#frame();
  }

  /**
   * @param {SocietyNode} node
   * @param {Point} place
   */
  #node(node, { x, y }) {
    const [radius, isKind, [kind, key]] = [radiusOf(node), node.id === null, splitName(node.name)];
    return svg(
      "g",
      {
        class: `node ${node.alive ? "" : "stopped"} ${node.id === this.#chosen ? "chosen" : ""}`,
        transform: `translate(${x} ${y})`,
        tabindex: 0,
        role: "button",
        "--colour": colour(node.kind),
        pointerdown: (/** @type {PointerEvent} */ event) => this.#grab(event, node),
        keydown: (/** @type {KeyboardEvent} */ event) => event.key === "Enter" && this.#pick(node),
      },
      svg(
        "title",
        {},
        isKind ? `${node.name}: ${count(node.count, "agent")}, ${node.alive} running` : node.name,
      ),
      svg("circle", { r: radius + 5, class: "halo" }),
      svg("circle", { r: radius }),
      svg("text", { class: "initial" }, isKind ? short(node.count) : node.name.slice(0, 1)),
      svg("text", { class: "name", y: radius + 18 }, clip(kind, 20)),
      key && svg("text", { class: "label", y: radius + 32 }, clip(key, 20)),
      hostBadge(node, radius),
    );
  }

  #frame() {
    this.element.setAttribute("viewBox", Object.values(this.#view).join(" "));
  }

  /** @param {MouseEvent} event */
  #pointOf(event) {
    return new DOMPoint(event.clientX, event.clientY).matrixTransform(this.element.getScreenCTM()?.inverse());
  }

  /** @param {WheelEvent} event */
  #zoom(event) {
    event.preventDefault();
    const [at, { x, y, width, height }] = [this.#pointOf(event), this.#view];
    const by = Math.min(20000 / width, Math.max(150 / width, Math.exp(event.deltaY / 600)));
    this.#view = {
      x: at.x + (x - at.x) * by,
      y: at.y + (y - at.y) * by,
      width: width * by,
      height: height * by,
    };
    this.#fits = false;
    this.#frame();
  }

  /**
   * Drags a node, which then stays where it is put, or else the view. A press that does not move is a click.
   * @param {PointerEvent} press
   * @param {SocietyNode} [node]
   */
  #grab(press, node) {
    press.stopPropagation();
    const [start, drag] = [this.#pointOf(press), new AbortController()];
    let hasMoved = false;
    /** @param {PointerEvent} event */
    const move = (event) => {
      hasMoved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > 4;
      if (!hasMoved) return;
      const { x, y } = this.#pointOf(event);
      this.#fits = false;
      if (node) Object.assign(this.#placeOf(node), { x, y, fx: x, fy: y });
      else Object.assign(this.#view, { x: this.#view.x + start.x - x, y: this.#view.y + start.y - y });
      this.#draw();
    };
    const release = () => {
      drag.abort();
      if (!hasMoved) this.#pick(node);
    };
    addEventListener("pointermove", move, { signal: drag.signal });
    addEventListener("pointerup", release, { signal: drag.signal });
  }
}
