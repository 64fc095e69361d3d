// Control: inputs into one agent's world, as at the prompt, and the program's output.

import { lookInto } from "tila/agent";
import { html, put, redraw } from "tila/dom";
import { nodeTag } from "tila/nodes";
import { archive, ask } from "tila/source";
import { choose, complain, explain, state } from "tila/state";
import { agentList, button, dot, empty, Pager, panel, tag } from "tila/widgets";

/** The most inputs that the transcript keeps. */
const KEPT = 100;

/** What each form is for, its example, and what it puts before the text. */
const FORMS = [
  {
    name: "Query",
    example: "r: Reading, r.heat > 85      or any expression, statement or :command",
    prefix: "",
  },
  { name: "Assert", example: 'Reading(device: "pump", heat: 90)', prefix: "assert " },
  { name: "Send", example: "The content. Main sends it to this agent.", prefix: "" },
  { name: "Replace", example: "Pick a trigger, or write any recipe, fn or rule.", prefix: "" },
];

const AFAR =
  "A community on nodes can be looked at, but neither asked nor steered. " +
  "To query one node's agents, run it with --record, and view the recording.";

/** @param {Answers["output"]["rows"][number]} row */
function line({ text, report, node }) {
  const words = html("span", { class: report ? "failed" : "" }, text);
  return node === undefined ? words : html("div", {}, nodeTag(node), words);
}

/** @returns {Tool} */
export function control() {
  const agents = agentList();
  const [heading, forms] = [html("div", { class: "heading" }), html("div", { class: "chips" })];
  const transcript = html("div", { class: "transcript", role: "log" });
  const [output, pager] = [html("div", { class: "output" }), new Pager(false)];
  const editor = html("textarea", { rows: 3, spellcheck: "false", "aria-label": "Input", keydown });
  const performative = html("select", { "aria-label": "Performative" }, [
    html("option", {}, "inform"),
    html("option", {}, "request"),
  ]);
  /** @type {HTMLSelectElement} */
  const trigger = html("select", {
    "aria-label": "Trigger",
    change: () => Object.assign(editor, { value: trigger.value }),
  });
  const run = button("Run", submit, { class: "primary", title: "Enter. In Replace, Ctrl+Enter." });
  const interrupt = button("Interrupt", () => ask("interrupt").catch(complain), { hidden: true });
  let form = FORMS[0];
  let subject = { id: 0, name: "Main" };

  /** @param {KeyboardEvent} event */
  function keydown(event) {
    const submits = event.ctrlKey || event.metaKey || (form?.name !== "Replace" && !event.shiftKey);
    if (event.key !== "Enter" || !submits || event.isComposing) return;
    event.preventDefault();
    submit();
  }

  /** @type {(name: string, text: string, reply: Promise<Reply | null>) => Promise<boolean>} */
  async function note(name, text, reply) {
    const entry = html("div", {}, html("pre", { class: "asked" }, html("b", {}, `${name}> `), text));
    transcript.append(entry);
    if (transcript.children.length > KEPT) transcript.firstChild?.remove();
    [run.disabled, interrupt.hidden] = [true, false];
    const { text: answer, ok } = (await reply.catch((error) => ({ text: explain(error), ok: false }))) ?? {
      ok: true,
    };
    [run.disabled, interrupt.hidden] = [false, true];
    entry.append(html("pre", { class: ok ? "" : "failed" }, answer || "Done."));
    transcript.scrollTop = transcript.scrollHeight;
    choose();
    return ok;
  }

  async function submit() {
    const typed = editor.value.trim();
    if (!typed || run.disabled) return;
    const { id, name } = subject;
    let ok;
    if (form?.name === "Send") {
      const text = `${performative.value}(${typed})`;
      ok = await note("Main", `${name}.${text}`, ask("send", { agent: id, text }));
    } else {
      const text = (form?.name === "Replace" && /^rule\b/.test(typed) ? ":replace " : form?.prefix) + typed;
      ok = await note(name, text, ask("input", { agent: id, text }));
    }
    if (ok) editor.value = "";
  }

  /** @param {"suspend" | "resume" | "stop"} tool */
  const order = (tool) => () => note(subject.name, `(${tool})`, ask(tool, { agent: subject.id }));

  /** @param {Answers["output"]} lines */
  function showOutput(lines) {
    pager.show(lines.total, 200);
    const follows = output.scrollHeight - output.scrollTop - output.clientHeight < 30;
    redraw(output, [lines, state.community?.nodes], () =>
      lines.total > 0 ? html("pre", {}, lines.rows.map(line)) : empty("The program has printed nothing."),
    );
    if (follows) output.scrollTop = output.scrollHeight;
  }

  /** @param {Status} status */
  async function refresh({ recording, community }) {
    if (community) {
      if (!element.classList.contains("afar")) put(element, empty(AFAR), printed);
      element.classList.add("afar");
      return showOutput(await ask("output", { skip: pager.skip }));
    }
    const id = state.agent?.id ?? 0;
    const [{ agent, inside, absence }, lines] = await Promise.all([
      lookInto(id),
      ask("output", { skip: pager.skip }),
      agents.refresh(),
    ]);
    subject = agent ?? subject;
    redraw(heading, [agent, inside?.state, absence], () => {
      if (!agent || !inside) return absence;
      const isSuspended = inside.state === "suspended";
      return [
        html("h1", {}, dot(agent), agent.name),
        tag(inside.state, isSuspended ? "no" : "yes"),
        html("span", { class: "grow" }),
        !recording && (isSuspended ? button("Resume", order("resume")) : button("Suspend", order("suspend"))),
        !recording && button("Stop", order("stop"), { class: "danger" }),
      ];
    });
    redraw(forms, form, () =>
      FORMS.slice(0, recording ? 1 : undefined).map((it) => {
        const pick = () => {
          form = it;
          editor.focus();
          choose();
        };
        return button(it.name, pick, { "aria-pressed": String(it === form) });
      }),
    );
    redraw(trigger, inside?.triggers ?? null, () => [
      html("option", { value: "" }, "Triggers…"),
      ...(inside?.triggers ?? []).map(({ title, source }) => html("option", { value: source }, title)),
    ]);
    [performative.hidden, trigger.hidden] = [form?.name !== "Send", form?.name !== "Replace"];
    Object.assign(editor, { placeholder: form?.example, rows: trigger.hidden ? 2 : 9 });
    showOutput(lines);
  }

  const bar = html(
    "div",
    { class: "actions" },
    forms,
    performative,
    trigger,
    html("span", { class: "grow" }),
    interrupt,
    run,
  );
  const prompt = archive
    ? html("div", {}, empty("An exported file cannot be asked. `tila view` on the recording can."))
    : html("div", { class: "prompt" }, transcript, bar, editor);
  const printed = panel("Output", output, pager.element);
  const element = html(
    "div",
    { class: "control" },
    agents.element,
    heading,
    panel("Prompt", prompt),
    printed,
  );
  return { name: "Control", element, refresh };
}
