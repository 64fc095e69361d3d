// Draws a page of messages as a sequence diagram.

import { html, redraw, svg } from "tila/dom";
import { clip, colour, duration, mood, splitName } from "tila/format";
import { choose } from "tila/state";
import { empty } from "tila/widgets";

const [GUTTER, ROW, NARROWEST, CHARACTER] = [54, 30, 96, 6.7];

/**
 * The newest message is at the bottom, and stays in sight unless the user has scrolled away.
 * @param {HTMLElement} element
 * @param {Message[]} newestFirst
 */
export function showSequence(element, newestFirst) {
  const follows = element.scrollHeight - element.scrollTop - element.clientHeight < ROW;
  const room = element.offsetWidth - 18;
  redraw(element, [newestFirst, room], () =>
    newestFirst.length > 0 ? diagram(newestFirst.toReversed(), room) : empty("No message has been sent yet."),
  );
  if (follows) element.scrollTop = element.scrollHeight;
}

/**
 * @param {Message[]} messages
 * @param {number} room
 */
function diagram(messages, room) {
  const lifelines = lifelinesOf(messages, room);
  const column = Math.max(NARROWEST, Math.floor((room - GUTTER) / lifelines.length));
  const [width, height] = [GUTTER + column * lifelines.length, ROW * (messages.length + 0.6)];
  /** @param {Named} agent */
  const xOf = (agent) =>
    GUTTER + column * (lifelines.findIndex((line) => line.some((it) => it.id === agent.id)) + 0.5);
  const heads = lifelines.map(([agent, ...others]) => {
    const [kind, key] = splitName(agent.name);
    const title = [agent, ...others].map((it) => it.name).join("\n");
    const attributes = {
      title,
      "--colour": colour(agent.kind),
      click: () => others.length || choose({ agent }),
    };
    const detail = others.length > 0 ? `${others.length + 1} agents` : key;
    return html("button", attributes, html("b", {}, kind), detail && html("span", {}, detail));
  });
  const lines = lifelines.map(([agent]) =>
    svg("path", { class: "lifeline", d: `M${xOf(agent)},0 V${height}` }),
  );
  const arrows = messages.map((message, index) => {
    const { time, performative, content } = message;
    const [from, to, y] = [xOf(message.from), xOf(message.to), ROW * (index + 0.85)];
    const path =
      from === to ? `M${from},${y - 3} h22 v8 h-20` : `M${from},${y} H${to - 2 * Math.sign(to - from)}`;
    const x = Math.min(from, to) + 8;
    const length = Math.floor((width - x) / CHARACTER) - performative.length - 1;
    return svg(
      "g",
      { class: `message ${mood(performative)}` },
      svg(
        "title",
        {},
        `${message.from.name} → ${message.to.name} at ${duration(time)}\n${performative} ${content}`,
      ),
      svg("text", { class: "time", x: GUTTER - 4, y: y + 3 }, duration(time)),
      svg("path", { d: path }),
      svg("text", { x, y: y - 7 }, svg("tspan", {}, performative), length > 3 && ` ${clip(content, length)}`),
    );
  });
  return [
    html("div", { class: "heads", "--column": `${column}px`, "--gutter": `${GUTTER}px` }, heads),
    svg("svg", { class: "sequence", width, height, role: "img", "aria-label": "Messages" }, lines, arrows),
  ];
}

/**
 * One for each agent. Where those do not fit, the agents of a numerous kind share one.
 * @param {Message[]} messages
 * @param {number} room
 * @returns {[Named, ...Named[]][]}
 */
function lifelinesOf(messages, room) {
  const byId = new Map(messages.flatMap(({ from, to }) => [from, to]).map((agent) => [agent.id, agent]));
  const agents = [...byId.values()].sort((one, other) => one.id - other.id);
  const fit = GUTTER + NARROWEST * agents.length <= room;
  return agents.flatMap((agent) => {
    const kin = agents.filter((it) => it.kind === agent.kind);
    // Messages within one lifeline would all look like an agent's to itself.
    const talksWithin = messages.some(({ from, to }) => from.kind === agent.kind && to.kind === agent.kind);
    if (fit || kin.length <= 3 || talksWithin) return [[agent]];
    return kin[0] === agent ? [[agent, ...kin.slice(1)]] : [];
  });
}
