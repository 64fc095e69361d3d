// Draws a page of messages as a sequence diagram.

import { html, redraw, svg } from "tila/dom";
import { clip, colour, duration, mood } from "tila/format";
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
  const byId = new Map(messages.flatMap(({ from, to }) => [from, to]).map((agent) => [agent.id, agent]));
  const agents = [...byId.values()].sort((one, other) => one.id - other.id);
  const column = Math.max(NARROWEST, Math.floor((room - GUTTER) / agents.length));
  const [width, height] = [GUTTER + column * agents.length, ROW * (messages.length + 0.6)];
  /** @param {Named} agent */
  const xOf = (agent) => GUTTER + column * (agents.findIndex((it) => it.id === agent.id) + 0.5);
  const heads = agents.map((agent) => {
    const [kind, key] = agent.name.split(/(?=[(#])/);
    const attributes = { title: agent.name, "--colour": colour(agent.kind), click: () => choose({ agent }) };
    return html(
      "button",
      attributes,
      html("b", {}, kind),
      key && html("span", {}, agent.name.slice(kind?.length)),
    );
  });
  const lines = agents.map((agent) => svg("path", { class: "lifeline", d: `M${xOf(agent)},0 V${height}` }));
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
