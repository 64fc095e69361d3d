// The parts that several tools have.

import { html, redraw } from "tila/dom";
import { colour, number } from "tila/format";
import { nodeTag } from "tila/nodes";
import { archive, ask } from "tila/source";
import { choose, state } from "tila/state";

/** @typedef {import("tila/dom").Child} Child */

/**
 * @param {string} title
 * @param {HTMLElement} body
 * @param {Child[]} extras They go beside the title.
 */
export function panel(title, body, ...extras) {
  body.classList.add("body");
  return html("section", { class: "panel" }, html("header", {}, html("h2", {}, title), extras), body);
}

/** @param {string} text */
export const empty = (text) => html("p", { class: "empty" }, text);

/** @param {{kind: number}} agent */
export const dot = ({ kind }) => html("i", { class: "dot", "--colour": colour(kind) });

/**
 * @param {string} text
 * @param {string} kind
 */
export const tag = (text, kind = "") => html("span", { class: `tag ${kind}` }, text);

/**
 * @param {string} label
 * @param {() => unknown} click
 * @param {import("tila/dom").Attributes} attributes
 */
export const button = (label, click, attributes = {}) =>
  html("button", { type: "button", click, ...attributes }, label);

/** Turns the pages of a list. */
export class Pager {
  element = html("span", { class: "pager" });
  skip = 0;
  #subject = "";

  /** @param {boolean} isArchived Whether an exported file has more than the first page. */
  constructor(isArchived = true) {
    this.canTurn = isArchived || !archive;
  }

  /**
   * Gives the rows to skip, which is none again whenever the subject of the list has changed.
   * @param {unknown[]} subject
   */
  of(...subject) {
    const key = JSON.stringify(subject);
    if (key !== this.#subject) this.skip = 0;
    this.#subject = key;
    return this.skip;
  }

  /** @param {number} total */
  show(total, size = 50) {
    /** @param {number} skip */
    const turn = (skip) => {
      this.skip = skip;
      choose();
    };
    if (this.skip > 0 && this.skip >= total) turn(0);
    const { skip } = this;
    const end = Math.min(total, skip + size);
    redraw(this.element, [total, skip], () =>
      total <= size
        ? total > 0 && number(total)
        : [
            `${number(skip + 1)}–${number(end)} of ${number(total)}`,
            button("‹", () => turn(skip - size), { disabled: skip === 0, "aria-label": "Previous page" }),
            button("›", () => turn(end), {
              disabled: end === total || !this.canTurn,
              "aria-label": "Next page",
            }),
          ],
    );
  }
}

/** The agents, with a search by name. A click chooses one. */
export function agentList() {
  const [list, pager] = [html("div", { class: "list" }), new Pager()];
  const search = html("input", {
    type: "search",
    placeholder: "Find an agent",
    "aria-label": "Find an agent",
    input: () => choose(),
  });
  /** @param {Named} agent */
  const row = (agent) =>
    html(
      "button",
      { class: "row", "aria-pressed": String(agent.id === state.agent?.id), click: () => choose({ agent }) },
      dot(agent),
      html("span", { class: "grow", title: agent.name }, agent.name),
      agent.alive === false && tag("stopped"),
      nodeTag(agent.host),
    );
  return {
    search,
    element: panel("Agents", html("div", { class: "searched" }, search, list), pager.element),
    async refresh() {
      const found = await ask("agents", { text: search.value, skip: pager.of(search.value) });
      pager.show(found.total);
      redraw(list, [found, state.agent, state.community?.nodes], () =>
        found.total ? found.rows.map(row) : empty("No agent has such a name."),
      );
    },
  };
}
