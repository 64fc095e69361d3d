// Statistics, for the society or for the chosen agent.

import { html, redraw } from "tila/dom";
import { count, duration, mood, number } from "tila/format";
import { ask } from "tila/source";
import { scope } from "tila/state";
import { empty, panel } from "tila/widgets";

/** @type {(title: string, chart: Chart, show?: (value: number) => string, kind?: (name: string) => string) => HTMLElement} */
function bars(title, { rows, more }, show = number, kind = () => "ask") {
  const largest = Math.max(...rows.map(([, value]) => value));
  const drawn = rows.flatMap(([name, value]) => [
    html("span", { title: name }, name),
    html("i", { class: kind(name), "--length": `${(100 * value) / largest}%` }),
    html("b", {}, show(value)),
  ]);
  const body = html("div", {}, html("div", { class: "bars" }, drawn), rows.length === 0 && empty("None."));
  return panel(title, body, more > 0 && html("span", { class: "pager" }, `and ${number(more)} more`));
}

/** @param {Statistics} statistics */
function overTime({ overTime, width }) {
  const highest = Math.max(1, ...overTime);
  const columns = overTime.map((value, index) =>
    html("i", {
      "--length": `${(100 * value) / highest}%`,
      title: `${count(value, "message")} from ${duration(index * width)}`,
    }),
  );
  const axis = [0, 0.25, 0.5, 0.75, 1].map((part) =>
    html("span", {}, duration(part * (width - 1) * overTime.length)),
  );
  const body = html(
    "div",
    {},
    html("div", { class: "columns" }, columns),
    html("div", { class: "scale" }, axis),
  );
  return panel(
    "Messages over time",
    body,
    html("span", { class: "pager" }, `at most ${number(Math.max(...overTime))} a column`),
  );
}

/** @returns {Tool} */
export function statistics() {
  const element = html("div", { class: "statistics" });
  /** @type {(value: number, label: string) => HTMLElement} */
  const figure = (value, label) => html("div", { class: "panel" }, html("b", {}, number(value)), label);
  async function refresh() {
    const all = await ask("statistics", scope());
    redraw(element, all, () => [
      html("div", { class: "figures" }, [
        figure(all.kinds.sum, "running agents"),
        figure(all.performatives.sum, "messages"),
        figure(all.protocols.sum, "conversations"),
        figure(all.tasks.sum, "tasks begun"),
      ]),
      overTime(all),
      bars("Messages by performative", all.performatives, number, mood),
      bars("Sent by", all.senders),
      bars("Sent to", all.receivers),
      bars("Conversations by protocol", all.protocols),
      bars("Running agents by kind", all.kinds),
      bars("Time spent in tasks", all.taskTimes, duration),
    ]);
  }
  return { name: "Statistics", element, refresh };
}
