// The bar at the foot of the page: it paces a live run, or moves through a recording.

import { html, put, svg } from "tila/dom";
import { duration, number } from "tila/format";
import { ask, snap } from "tila/source";
import { choose, complain, state } from "tila/state";

const ICONS = {
  play: "M4 2l10 6-10 6z",
  pause: "M3 2h4v12H3zM9 2h4v12H9z",
  rewind: "M12 2L2 8l10 6z",
  next: "M3 3l7 5-7 5zM11 3h2v10h-2z",
  previous: "M13 3L6 8l7 5zM3 3h2v10H3z",
};
/** In milliseconds. */
const FRAME = 80;

/** @type {(icon: keyof typeof ICONS, label: string, click: () => unknown) => HTMLButtonElement} */
function iconButton(icon, label, click) {
  const drawing = svg("svg", { viewBox: "0 0 16 16" }, svg("path", { d: ICONS[icon] }));
  return html("button", { class: "icon", title: label, "aria-label": label, click }, drawing);
}

/** @type {(speeds: (number | null)[], chosen: number | null, change: () => unknown) => HTMLSelectElement} */
function speedSelect(speeds, chosen, change) {
  const options = [...new Set([...speeds, chosen])].sort(
    (one, other) => (one ?? Infinity) - (other ?? Infinity),
  );
  /** @param {number | null} speed */
  const option = (speed) =>
    html("option", { value: speed ?? "", selected: speed === chosen }, speed ? `${speed}×` : "max");
  return html("select", { "aria-label": "Speed", change }, options.map(option));
}

/** @param {Status} first */
export function liveTransport(first) {
  const [clock, remark] = [html("output", { class: "clock" }), html("span", { class: "grow remark" })];
  /** @type {(tool: "run" | "pause" | "step" | "speed", call?: Call) => Promise<void>} */
  const order = (tool, call) =>
    ask(tool, call).then((reply) => {
      const text = reply?.text.trim() ?? "";
      put(remark, text.replaceAll("\n", "  ·  "));
      remark.title = text;
      choose();
    }, complain);
  const [run, pause] = [
    iconButton("play", "Run", () => order("run")),
    iconButton("pause", "Pause", () => order("pause")),
  ];
  const speed = speedSelect([0.1, 1, 10, 100, 1000, null], first.speed, () =>
    order("speed", { speed: Number(speed.value) || null }),
  );
  for (const it of [run, pause]) it.classList.add("primary");
  const step = iconButton("next", "Step", () => order("step"));
  return {
    element: html("footer", {}, run, pause, step, !first.realClock && speed, clock, remark),
    /** @param {Status} status */
    show({ state, time }) {
      const isOn = state === "running" || state === "idle";
      [run.hidden, pause.hidden] = [isOn, !isOn];
      put(clock, html("b", {}, duration(time)), state === "idle" ? "every agent waits" : state);
    },
  };
}

/** @param {NonNullable<Status["recording"]>} recording */
export function recordedTransport({ steps, density, ending, duration: length }) {
  const clock = html("output", { class: "clock" });
  const speed = speedSelect([0.25, 4, 16], 1, () => {});
  let direction = 0;
  /** Where playing has got to, between steps. */
  let head = 0;
  /** @type {(step: number, towards: number) => void} */
  const go = (step, towards) => choose({ at: snap(Math.max(0, Math.min(steps, step)), towards) });
  /** @type {(step: number, towards: number) => void} */
  const jump = (step, towards) => {
    direction = 0;
    go(step, towards);
  };
  /** @param {number} way */
  const play = (way) => {
    direction = way;
    head = state.at === (way > 0 ? steps : 0) ? steps - state.at : state.at;
    choose();
  };
  // At 1×, the whole takes half a minute, or less if that would be under ten steps a second.
  setInterval(() => {
    if (direction === 0) return;
    head += (direction * Math.max(10, steps / 30) * Number(speed.value) * FRAME) / 1000;
    if (head <= 0 || head >= steps) direction = 0;
    go(Math.round(head), 0);
  }, FRAME);

  /** @type {HTMLInputElement} */
  const slider = html("input", {
    type: "range",
    max: steps,
    "aria-label": "Step",
    input: () => jump(slider.valueAsNumber, slider.valueAsNumber - state.at),
  });
  const highest = Math.max(1, ...density);
  const columns = density.map((value) => html("i", { "--length": `${100 * Math.sqrt(value / highest)}%` }));
  const line = html(
    "div",
    { class: "timeline grow", title: ending },
    html("div", { class: "columns" }, columns),
    slider,
  );
  const [forwards, pause] = [
    iconButton("play", "Play", () => play(1)),
    iconButton("pause", "Pause", () => jump(state.at, 0)),
  ];
  for (const it of [forwards, pause]) it.classList.add("primary");
  return {
    element: html("footer", {}, [
      iconButton("previous", "Step back", () => jump(state.at - 1, -1)),
      iconButton("rewind", "Play backwards", () => play(-1)),
      forwards,
      pause,
      iconButton("next", "Step", () => jump(state.at + 1, 1)),
      speed,
      line,
      clock,
    ]),
    /** @param {Status} status */
    show({ time }) {
      [forwards.hidden, pause.hidden] = [direction !== 0, direction === 0];
      slider.valueAsNumber = state.at;
      line.style.setProperty("--now", `${(100 * state.at) / (steps || 1)}%`);
      put(
        clock,
        html("b", {}, `${duration(time)} of ${duration(length)}`),
        `step ${number(state.at)} of ${number(steps)}`,
      );
    },
  };
}
