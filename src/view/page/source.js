// Where answers come from: the server, or the archive in an exported file.

import { state } from "tila/state";

/** @type {Archive | null} */
export const archive = JSON.parse(document.getElementById("archive")?.textContent ?? "null");

const PAGE = 50;

/**
 * @template {keyof Answers} Name
 * @param {Name} tool
 * @param {Call} call
 * @returns {Promise<Answers[Name]>}
 */
export async function ask(tool, call = {}) {
  if (archive) return /** @type {Answers[Name]} */ (lookUp(archive, tool, call));
  const token = new URLSearchParams(location.hash.slice(1)).get("token") ?? "";
  const body = JSON.stringify({ tool, at: state.at, ...call });
  const response = await fetch("/call", { method: "POST", headers: { "X-Tila-Token": token }, body }).catch(
    () => {
      throw new Error("The viewer does not answer. It may have ended.");
    },
  );
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * @param {Archive} archive
 * @param {keyof Answers} tool
 * @param {Call} call
 * @returns {unknown}
 */
function lookUp(archive, tool, { agent, directories, skip = 0, text = "", conversation, table, row }) {
  /** @param {unknown[]} rows */
  const page = (rows) => ({ rows: rows.slice(skip, skip + PAGE), total: rows.length });
  /** @param {Message} message */
  const isInScope = ({ step, from, to }) => {
    const chosen = [from, to].find((it) => it.id === agent);
    const isShown = directories || chosen?.directory || !(from.directory || to.directory);
    return step <= state.at && (agent === undefined || chosen) && isShown;
  };
  /** @param {unknown[]} key The tool, and then `directories`, `agent`, `table` and `row`. */
  const kept = (...key) => {
    const frame = archive.frames.findLast((it) => it.step <= state.at);
    const position = frame?.calls[JSON.stringify(Array.from({ length: 5 }, (_, index) => key[index]))];
    if (position === undefined)
      throw new Error("The exported file does not hold this. `tila view` shows it.");
    return JSON.parse(archive.answers[position] ?? "null");
  };
  switch (tool) {
    case "messages": {
      /** @param {Message} it */
      const isPart = (it) => it.step <= state.at && it.conversation === conversation;
      return page(archive.messages.rows.filter(conversation === undefined ? isInScope : isPart));
    }
    case "conversations":
      return page(archive.conversations.rows.filter((it) => isInScope(it.opening)));
    case "agents": {
      /** @type {Page<Named>} */
      const first = kept(tool);
      const rows = first.total > first.rows.length ? archive.agents : first.rows;
      return page(rows.filter((it) => it.name.toLowerCase().includes(text.trim().toLowerCase())));
    }
    case "society":
    case "statistics":
      return kept(tool, directories);
    case "schedule":
    case "status":
    case "output":
      return kept(tool);
    default:
      return kept(tool, null, agent, table, row);
  }
}

/**
 * The step that can be shown and is nearest to one, on the side of `direction` if that is not 0.
 * @param {number} step
 * @param {number} direction
 */
export function snap(step, direction) {
  if (!archive) return step;
  const { frames } = archive;
  const frame =
    direction > 0 ? frames.find((it) => it.step >= step) : frames.findLast((it) => it.step <= step);
  return frame?.step ?? state.at;
}
