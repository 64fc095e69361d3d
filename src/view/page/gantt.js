// Draws plans, tasks and waiting recipes on one axis of time.

import { html } from "tila/dom";
import { colour, count, duration } from "tila/format";
import { choose } from "tila/state";
import { dot } from "tila/widgets";

/** @typedef {import("tila/dom").Child} Child */

/** Bars that overlap go below each other, up to this many. */
const TRACKS = 6;
const SECOND = 1e6;
const TICKS = [0.001, 0.01, 0.1, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400];

/**
 * @param {Schedule} schedule
 * @param {number} now
 * @param {number} horizon The axis reaches at least this far.
 */
export function gantt({ lanes, plans }, now, horizon) {
  const steps = plans.rows.flatMap(({ plan }) => plan.steps);
  const starts = [...steps, ...lanes.rows.flatMap((lane) => lane.bars)].map((it) => it.from);
  // Where old bars have been left out, the axis starts with the first that is shown.
  const start = lanes.rows.some((lane) => lane.total > lane.bars.length) ? Math.min(...starts) : 0;
  const length = (Math.max(horizon, now, ...steps.map((step) => step.to)) - start) * 1.02 || SECOND;
  /** @param {number} time */
  const share = (time) => `${(100 * time) / length}%`;
  /** @type {(from: number, to: number, text: string, kind: string, detail: string, track?: number) => HTMLElement} */
  const bar = (from, to, text, kind, detail, track = 0) => {
    const title = `${text}\n${duration(from)} to ${duration(to)}, ${detail}`;
    const place = { "--from": share(from - start), "--length": share(to - from), "--track": track };
    return html("span", { class: `bar ${kind}`, title, ...place }, text);
  };
  /** @type {(agent: Named, label: Child[], bars: Child[], tracks?: number) => HTMLElement} */
  const row = (agent, label, bars, tracks = 1) =>
    html(
      "div",
      { class: "lane", "--tracks": tracks, "--colour": colour(agent.kind) },
      html("button", { click: () => choose({ agent }), title: agent.name }, label),
      html("div", { class: "track" }, bars),
    );

  const laneRows = lanes.rows.map(({ agent, bars, total }) => {
    /** @type {number[]} */
    const ends = [];
    const drawn = bars.map(({ name, task, from, to }) => {
      const free = ends.findIndex((end) => end <= from);
      const track = free >= 0 ? free : Math.min(ends.length, TRACKS - 1);
      ends[track] = Math.max(to ?? now, from + length / 200);
      const detail = `${task ? "a task" : "a recipe"}${to === null ? ", under way" : ""}`;
      return bar(from, to ?? now, name, task ? "task" : "recipe", detail, track);
    });
    const label = html("span", {}, agent.name, total > bars.length && ` (last ${bars.length} of ${total})`);
    return row(agent, [dot(agent), label], drawn, ends.length);
  });
  const planRows = plans.rows.flatMap(({ agent, plan }) => [
    row(
      agent,
      [dot(agent), html("span", {}, agent.name, html("small", {}, ` plan ${plan.number}`))],
      [plan.total > plan.steps.length && `${count(plan.total - plan.steps.length, "more step")} not shown`],
    ),
    ...outline(plan.steps).map(([step, depth]) =>
      row(
        agent,
        [html("span", { class: "step", "--depth": depth }, step.goal, html("small", {}, ` ${step.state}`))],
        [bar(step.from, step.to, step.source, step.state.toLowerCase(), `${step.state}, cost ${step.cost}`)],
      ),
    ),
  ]);

  const tick =
    SECOND * (TICKS.find((it) => it * SECOND * 10 >= length) ?? 86400 * Math.ceil(length / SECOND / 864000));
  const marks = [];
  for (let time = Math.ceil(start / tick) * tick; time < start + length * 0.97; time += tick) {
    marks.push(html("span", { "--from": share(time - start) }, duration(time)));
  }
  return html(
    "div",
    { class: "gantt", "--now": share(now - start) },
    html("div", { class: "lane axis" }, html("span"), html("div", { class: "track" }, marks)),
    laneRows,
    planRows.length > 0 && html("h3", {}, "Plans"),
    planRows,
  );
}

/**
 * Each step with its depth, and below it those that it needs.
 * @param {PlanStep[]} steps
 */
function outline(steps) {
  /** @type {Map<PlanStep, number>} */
  const depths = new Map();
  /** @type {(step: PlanStep, depth: number) => void} */
  const visit = (step, depth) => {
    if (depths.has(step)) return;
    depths.set(step, Math.min(depth, 8));
    for (const input of steps.filter((it) => step.inputs.includes(it.number))) visit(input, depth + 1);
  };
  const goals = steps.filter((step) => !steps.some((it) => it.inputs.includes(step.number)));
  goals.sort((one, other) => Number(one.state === "Dropped") - Number(other.state === "Dropped"));
  for (const step of [...goals, ...steps]) visit(step, 0);
  return [...depths];
}
