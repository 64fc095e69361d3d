// The nodes of a community that runs elsewhere. They go by their numbers, which the bar at the foot explains.

import { html, put, redraw } from "tila/dom";
import { count, duration } from "tila/format";
import { state } from "tila/state";

const TONES = { up: "yes", lost: "no", gone: "" };
const UNHEARD = "A node is heard only while it runs, and if both accounts may use the subjects tila-view.>";

/** @param {number} place */
export const healthOf = (place) => state.community?.nodes[place]?.health ?? "up";

/**
 * @param {number | null | undefined} place
 * @param {boolean} isWordy Otherwise only its colour and tooltip say how it fares.
 */
export function nodeTag(place, isWordy = false) {
  const node = state.community?.nodes[place ?? -1];
  if (!node) return undefined;
  const text = `node ${(place ?? 0) + 1}${isWordy ? ` · ${node.health}` : ""}`;
  const title = `${node.process}, which hosts ${node.hosting}, is ${node.health}`;
  return html("span", { class: `tag ${TONES[node.health]}`, title }, text);
}

/** @param {Community} community */
function remarks({ name, nodes, unheard, late, gaps, trouble }) {
  return [
    trouble && html("span", { class: "failed" }, trouble),
    nodes.length === 0 && html("span", {}, `No node has joined the community ${name} yet.`),
    unheard > 0 && html("span", { title: UNHEARD }, `Nothing has been heard from ${count(unheard, "node")}.`),
    late && html("span", {}, "What happened before the viewer came is not shown."),
    gaps > 0 &&
      html("span", { class: "failed" }, `${count(gaps, "gap")}: some messages and output are missing.`),
  ];
}

export function nodesBar() {
  const [clock, list] = [html("output", { class: "clock" }), html("div", { class: "nodes" })];
  const notes = html("div", { class: "notes", role: "status" });
  return {
    element: html("footer", {}, clock, list, notes),
    /** @param {Status} status */
    show({ time, community }) {
      if (!community) return;
      const { nodes } = community;
      const up = nodes.filter((it) => it.health === "up").length;
      put(clock, html("b", {}, duration(time)), `${up} of ${count(nodes.length, "node")} up`);
      redraw(list, nodes, () =>
        nodes.map(({ hosting }, place) =>
          html("span", { title: hosting }, nodeTag(place, true), html("span", {}, hosting)),
        ),
      );
      redraw(notes, community, () => remarks(community));
    },
  };
}
