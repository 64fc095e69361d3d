// Reports: tasks and plans over time, and each conversation as a sequence diagram.

import { html, redraw } from "tila/dom";
import { count, duration, mood } from "tila/format";
import { gantt } from "tila/gantt";
import { showSequence } from "tila/sequence";
import { ask } from "tila/source";
import { choose, scope, state } from "tila/state";
import { empty, Pager, panel, tag } from "tila/widgets";

/** @returns {Tool} */
export function reports() {
  const [chart, list, diagram] = [html("div"), html("div", { class: "list" }), html("div")];
  const [chartPager, listPager, diagramPager] = [new Pager(false), new Pager(), new Pager()];
  /** @type {Message | undefined} The opening of the conversation that the user has picked. */
  let picked;
  /** @type {(conversation: Conversation, shown: number | undefined) => HTMLElement} */
  const row = ({ protocol, opening, last, messages }, shown) => {
    const click = () => {
      picked = picked?.conversation === opening.conversation ? undefined : opening;
      choose();
    };
    // The count is that of the whole conversation, which an earlier step cannot know.
    const isOver = last.step <= state.at;
    const size = isOver ? ` · ${count(messages, "message")}` : "";
    return html(
      "button",
      { class: "row conversation", "aria-pressed": String(opening.conversation === shown), click },
      html(
        "span",
        { class: "grow" },
        html("b", {}, opening.from.name),
        " ",
        html("code", {}, opening.content),
      ),
      isOver ? tag(last.performative, mood(last.performative)) : tag("open"),
      html("small", {}, `${duration(opening.time)} · ${protocol}${size}`),
    );
  };
  const element = html(
    "div",
    { class: "reports" },
    panel("Tasks and plans", chart, chartPager.element),
    panel("Conversations", list, listPager.element),
    panel("Sequence", diagram, diagramPager.element),
  );
  /** @param {Status} status */
  async function refresh({ time, recording }) {
    const [schedule, conversations] = await Promise.all([
      ask("schedule", { ...scope(), skip: chartPager.of(scope()) }),
      ask("conversations", { ...scope(), skip: listPager.of(scope()) }),
    ]);
    const total = Math.max(schedule.lanes.total, schedule.plans.total);
    chartPager.show(total > schedule.size ? total : 0, schedule.size);
    redraw(chart, [schedule, time], () =>
      total > 0
        ? gantt(schedule, time, recording?.duration ?? 0)
        : empty("No task, plan or recipe has taken time yet."),
    );
    const conversation = (picked && picked.step <= state.at ? picked : conversations.rows[0]?.opening)
      ?.conversation;
    listPager.show(conversations.total);
    redraw(list, [conversations, conversation, state.at], () =>
      conversations.total > 0
        ? conversations.rows.map((it) => row(it, conversation))
        : empty("None has begun."),
    );
    const messages = await ask("messages", { ...scope(), conversation, skip: diagramPager.of(conversation) });
    diagramPager.show(messages.total);
    showSequence(diagram, messages.rows);
  }
  return { name: "Reports", element, refresh };
}
