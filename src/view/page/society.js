// The society: who is there, how they stand to each other, and what they send.

import { html, redraw, svg } from "tila/dom";
import { count } from "tila/format";
import { Graph, TIES } from "tila/graph";
import { showSequence } from "tila/sequence";
import { ask } from "tila/source";
import { choose, scope, state } from "tila/state";
import { button, Pager, panel } from "tila/widgets";

/**
 * @param {(kind: string) => void} listKind Shows the agents of a kind.
 * @returns {Tool}
 */
export function society(listKind) {
  const graph = new Graph((node) => {
    if (node?.id === null) listKind(node.name);
    else choose({ agent: node && { id: node.id, name: node.name, kind: node.kind } });
  });
  const [legend, traffic, pager] = [html("div", { class: "legend" }), html("div"), new Pager()];
  /** @type {(kind: string, text: string) => HTMLElement} */
  const key = (kind, text) =>
    html("span", {}, svg("svg", { width: 26, height: 8 }, svg("path", { class: kind, d: "M0,4 H24" })), text);
  const element = html(
    "div",
    { class: "society" },
    panel(
      "Society",
      html("div", { class: "stage" }, graph.element, legend),
      button("Fit", () => graph.fit()),
    ),
    panel("Latest messages", traffic, pager.element),
  );
  async function refresh() {
    const [shown, messages] = await Promise.all([
      ask("society", scope()),
      ask("messages", { ...scope(), skip: pager.of(scope()) }),
    ]);
    graph.show(shown, state.agent?.id);
    const ties = Object.entries(TIES).filter(([tie]) => shown.ties.some((it) => it.tie === tie));
    redraw(legend, [ties, shown.hiddenEdges], () => [
      key("edge", "messages"),
      ...ties.map(([tie, text]) => key(`tie ${tie}`, text)),
      shown.hiddenEdges > 0 && `${count(shown.hiddenEdges, "lighter edge")} not drawn`,
    ]);
    pager.show(messages.total);
    showSequence(traffic, messages.rows);
  }
  return { name: "Society", element, refresh };
}
