// One agent: its facts and why they hold, its mailbox, and its recipes.

import { html, put, redraw } from "tila/dom";
import { number } from "tila/format";
import { nodeTag } from "tila/nodes";
import { archive, ask } from "tila/source";
import { choose, explain, state } from "tila/state";
import { agentList, button, dot, empty, Pager, panel, tag } from "tila/widgets";

const WHY = "Ask why a fact holds, or why a trigger does not fire.";
const NO_WHY = "A node cannot be asked why. Run it with --record, and view the recording for that.";
const DORMANT = "The agent has not needed these rules yet, so it has derived nothing by them.";

/**
 * @param {number} id
 * @returns {Promise<{agent?: Named, inside: Inside | null, absence: string}>}
 */
export const lookInto = (id) =>
  ask("agent", { agent: id }).then(
    (shown) => ({ ...shown, absence: `${shown.agent.name} is not running at this point.` }),
    (error) => ({ inside: null, absence: explain(error) }),
  );

/** @returns {Tool & {list(kind: string): void}} */
export function agent() {
  const agents = agentList();
  const heading = html("div", { class: "heading" });
  const [tables, facts] = [html("div", { class: "chips" }), html("div", { class: "list" })];
  const [mailbox, recipes] = [html("div", { class: "list" }), html("div", { class: "list" })];
  const [why, pager] = [html("div", { class: "why" }), new Pager(false)];
  /** @type {number | undefined} */
  let picked;
  let explained = -1;

  /** @param {Promise<Reply>} reply */
  const tell = async (reply) => put(why, html("pre", {}, await reply.then((it) => it.text, explain)));
  /** @type {(table: Table, shown: Table | undefined) => HTMLElement} */
  const chip = (table, shown) => {
    const label = `${table.name}${table.told ? " (told)" : ""}${table.count ? ` · ${number(table.count)}` : ""}`;
    const pick = () => {
      picked = table.id;
      choose();
    };
    return button(label, pick, {
      "aria-pressed": String(table === shown),
      class: table.own ? "" : "library",
    });
  };
  /** @type {(id: number, table: number, fact: Fact) => HTMLElement} */
  const factRow = (id, table, { row, text, derived }) =>
    html(
      "div",
      { class: "row" },
      html("code", { class: "grow", title: text }, text),
      derived && tag("derived", "ask"),
      (derived || !archive) &&
        !state.community &&
        button("Why?", () => tell(ask("why", { agent: id, table, row, text }))),
    );
  /** @param {Page<unknown>} page */
  const rest = ({ rows, total }) => total > rows.length && empty(`and ${number(total - rows.length)} more`);
  /** @param {Inside} inside */
  const mailRows = ({ mailbox }) => [
    mailbox.total === 0 && empty("Nothing waits."),
    ...mailbox.rows.map(({ from, text }) =>
      html(
        "div",
        { class: "row" },
        html("code", { class: "grow", title: text }, text),
        from && tag(`from ${from}`),
      ),
    ),
    rest(mailbox),
  ];
  /** @type {(id: number, inside: Inside) => import("tila/dom").Child[]} */
  const recipeRows = (id, { recipes, triggers }) => [
    html("h3", {}, "Under way"),
    recipes.total === 0 && empty("None."),
    ...recipes.rows.map(({ name, awaits, place }) =>
      html(
        "div",
        { class: "row wraps" },
        html("code", { class: "grow" }, name),
        html("small", {}, `waits ${awaits}`, place && [` at ${place[0]}: `, html("code", {}, place[1])]),
      ),
    ),
    rest(recipes),
    triggers.length > 0 && html("h3", {}, "Triggers"),
    ...triggers.map(({ title, source }) =>
      html(
        "div",
        { class: "row" },
        html("code", { class: "grow", title: source }, title),
        !archive &&
          !state.community &&
          button("Why not?", () => tell(ask("input", { agent: id, text: `:whynot ${title}` }))),
      ),
    ),
  ];

  /** @type {(id: number, inside: Inside | null) => Promise<void>} */
  async function showFacts(id, inside) {
    const all = inside?.tables.toSorted((one, other) => Number(other.own) - Number(one.own)) ?? [];
    // A look at a derived table sets its rules to work, so only the user opens one that is still empty.
    const table = all.find((it) => it.id === picked) ?? all.find((it) => it.count > 0);
    redraw(tables, [all, table], () => all.map((it) => chip(it, table)));
    const call = { agent: id, table: table?.id ?? 0, skip: pager.of(id, table?.id) };
    /** @type {Answers["facts"]} */
    const page = table ? await ask("facts", call) : { rows: [], total: 0 };
    pager.show(page.total);
    redraw(facts, [call, page], () => [
      ...page.rows.map((it) => factRow(id, call.table, it)),
      page.dormant && state.community ? empty(DORMANT) : page.total === 0 && empty("No facts."),
    ]);
  }

  async function refresh() {
    const id = state.agent?.id ?? 0;
    const [{ agent, inside, absence }] = await Promise.all([lookInto(id), agents.refresh()]);
    if (explained !== id) put(why, empty(state.community ? NO_WHY : WHY));
    explained = id;
    redraw(heading, [agent, inside?.state, inside?.vars, absence, state.community?.nodes], () =>
      agent && inside
        ? [
            html("h1", {}, dot(agent), agent.name),
            tag(inside.state, inside.state === "suspended" ? "no" : "yes"),
            nodeTag(agent.host, true),
            ...inside.vars.map(([name, value]) => html("code", { title: value }, `${name} = ${value}`)),
          ]
        : absence,
    );
    redraw(mailbox, inside?.mailbox ?? null, () => inside && mailRows(inside));
    redraw(recipes, [id, inside?.recipes, inside?.triggers], () => inside && recipeRows(id, inside));
    await showFacts(id, inside);
  }

  const element = html(
    "div",
    { class: "agent" },
    agents.element,
    heading,
    panel("Facts", html("div", {}, tables, facts), pager.element),
    panel("Recipes", recipes),
    panel("Why", why),
    panel("Mailbox", mailbox),
  );
  /** @param {string} kind */
  function list(kind) {
    agents.search.value = kind;
    choose({ tool: "Agent" });
  }
  return { name: "Agent", element, refresh, list };
}
