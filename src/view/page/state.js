// What the user has chosen. Every change leads to a refresh.

export const state = {
  tool: "Society",
  /** The step of a recording. */
  at: 0,
  /** @type {Named | undefined} */
  agent: undefined,
  directories: false,
  /** @type {Community | undefined} Not a choice: the nodes, as the latest status has them. */
  community: undefined,
};

/** Fires `change`, and `trouble` with a text for the user. */
export const events = new EventTarget();

/** @param {Partial<typeof state>} changes */
export function choose(changes = {}) {
  Object.assign(state, changes);
  events.dispatchEvent(new Event("change"));
}

/** @param {unknown} error */
export const explain = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
export function complain(error) {
  events.dispatchEvent(new CustomEvent("trouble", { detail: explain(error) }));
}

/** The chosen agent and whether directories are shown, as fields of a call. */
export const scope = () => ({ agent: state.agent?.id, directories: state.directories });
