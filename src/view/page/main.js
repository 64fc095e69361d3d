// Puts the page together, and keeps the tool that is in sight up to date.

import { agent } from "tila/agent";
import { control } from "tila/control";
import { html, put, redraw, svg } from "tila/dom";
import { count, number } from "tila/format";
import { nodesBar } from "tila/nodes";
import { reports } from "tila/reports";
import { society } from "tila/society";
import { archive, ask } from "tila/source";
import { choose, complain, events, state } from "tila/state";
import { statistics } from "tila/statistics";
import { liveTransport, recordedTransport } from "tila/transport";
import { button, dot, tag } from "tila/widgets";

/** The least time between two looks at a live run, in milliseconds. */
const POLL = 250;
/** A live run stands still while it answers, so the page rests this many times as long as it has asked. */
const REST = 3;

const agentTool = agent();
const tools = [society(agentTool.list), reports(), agentTool, control(), statistics()];
const [tabs, chosen, summary] = [
  html("nav"),
  html("span", { class: "grow chosen" }),
  html("span", { class: "summary" }),
];
const [main, trouble] = [html("main"), html("div", { class: "trouble", role: "alert" })];
const arrowhead = svg(
  "marker",
  {
    id: "arrow",
    viewBox: "0 0 10 10",
    refX: 8,
    refY: 5,
    markerWidth: 9,
    markerHeight: 9,
    markerUnits: "userSpaceOnUse",
    orient: "auto",
  },
  svg("path", { d: "M0,0.5 L10,5 L0,9.5 z", fill: "context-stroke" }),
);

/** @param {Status} status */
function showHeader({ agents, messages, errors, forgotten }) {
  redraw(tabs, state.tool, () =>
    tools.map(({ name }) =>
      button(name, () => choose({ tool: name }), { "aria-current": name === state.tool }),
    ),
  );
  const { agent } = state;
  const clear = { title: "Show all agents", click: () => choose({ agent: undefined }) };
  redraw(
    chosen,
    agent ?? null,
    () => agent && html("button", clear, dot(agent), html("span", {}, agent.name), "×"),
  );
  const left = forgotten + (archive ? archive.messages.total - archive.messages.rows.length : 0);
  redraw(summary, [agents, messages, errors], () => [
    `${count(agents, "agent")} · ${count(messages, "message")}`,
    left > 0 && ` (the first ${number(left)} are not kept)`,
    errors > 0 && button(count(errors, "error"), () => choose({ tool: "Control" }), { class: "danger" }),
  ]);
}

/** @param {Status} status */
function header({ program, recording, hasDirectories, community }) {
  /** @type {HTMLInputElement} */
  const box = html("input", { type: "checkbox", change: () => choose({ directories: box.checked }) });
  return html(
    "header",
    {},
    html("b", { class: "brand" }, "Tila"),
    html("span", { class: "program", title: program }, program.split(/[/\\]/).slice(-2).join("/")),
    recording ? tag("recording", "ask") : tag(community ? "nodes" : "live", "yes"),
    tabs,
    chosen,
    hasDirectories &&
      html("label", { title: "Show the name server and the facilitator" }, box, "Directories"),
    summary,
  );
}

async function start() {
  const first = await ask("status");
  const live = first.community ? nodesBar : liveTransport;
  const transport = first.recording ? recordedTransport(first.recording) : live(first);
  state.at = first.recording?.steps ?? 0;
  document.title = `${first.program} · Tila`;
  put(
    document.body,
    header(first),
    trouble,
    main,
    transport.element,
    svg("svg", { class: "defs" }, arrowhead),
  );

  let [revision, isStale, isPressed, wake] = [-1, true, false, () => {}];
  const touch = () => {
    isStale = true;
    wake();
  };
  events.addEventListener("change", touch);
  addEventListener("resize", touch);
  // A redraw between press and release would swallow the click.
  addEventListener("pointerdown", () => (isPressed = true), true);
  for (const end of ["pointerup", "pointercancel", "pointermove"]) {
    addEventListener(end, (event) => (isPressed &&= /** @type {PointerEvent} */ (event).buttons > 0), true);
  }
  async function refresh() {
    const wasStale = isStale;
    isStale = false;
    const status = await ask("status");
    state.community = status.community;
    transport.show(status);
    if (!wasStale && (status.revision === revision || isPressed)) return;
    revision = status.revision;
    showHeader(status);
    const tool = tools.find(({ name }) => name === state.tool) ?? agentTool;
    if (main.firstChild !== tool.element) put(main, tool.element);
    await tool.refresh(status);
    put(trouble);
  }
  for (;;) {
    const began = performance.now();
    main.ariaBusy = "true";
    await refresh().catch(complain);
    if (isStale) continue;
    main.ariaBusy = "false";
    await new Promise((resolve) => {
      wake = () => resolve(undefined);
      if (!first.recording) setTimeout(wake, Math.max(POLL, REST * (performance.now() - began)));
    });
  }
}

events.addEventListener("trouble", (event) =>
  put(trouble, /** @type {CustomEvent<string>} */ (event).detail),
);
document.body.append(trouble);
start().catch(complain);
