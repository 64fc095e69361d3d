//! The commands, which start with a colon.

use std::path::PathBuf;

use super::community::Community;
use super::table::{self, Cell};
use super::{Repl, Tried, Trouble, Unloaded};
use crate::source::{closest, count, enumerate};
use crate::syntax::ast::{self, StatementKind};
use crate::syntax::{self, input};
use crate::types::AgentId;
use crate::value::{Notation, Value};

pub struct Command {
    pub name: &'static str,
    /// In brackets if it may be left out.
    argument: &'static str,
    help: &'static str,
    run: fn(&mut Repl, &str) -> Tried,
}

const fn command(
    name: &'static str,
    argument: &'static str,
    help: &'static str,
    run: fn(&mut Repl, &str) -> Tried,
) -> Command {
    Command { name, argument, help, run }
}

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    command("in", "AGENT", "work in that agent's world from now on", |repl, agent| repl.community.enter(agent)),
    command("agents", "", "list the running agents", Repl::agents),
    command("rules", "[RELATION]", "list this agent's rules", Repl::rules),
    command("why", "FACT", "show how a fact is derived", Repl::why),
    command("whynot", "RECIPE", "say what keeps a recipe from firing", Repl::why_not),
    command("step", "[N]", "pause, and run one step or N", Repl::step),
    command("run", "", "run until nothing more can happen", Repl::run),
    command("advance", "DURATION", "run while the clock moves on by that much", Repl::advance),
    command("back", "[N]", "in a recording, go back one step or N", Repl::back),
    command("goto", "STEP|TIME|end", "in a recording, go there", Repl::go_to),
    command("break", "[RECIPE|if COND]", "in a recording, set a breakpoint, or list them", Repl::set_breakpoint),
    command("unbreak", "[N]", "drop that breakpoint, or all", Repl::drop_breakpoint),
    command("backrun", "", "in a recording, go back to the last step that met a breakpoint", Repl::run_back),
    command("pause", "", "keep the community from reacting to inputs", Repl::pause),
    command("resume", "", "let it react again", Repl::resume),
    command("cancel", "", "stop the recipes that Ctrl-C left in the middle of a step", Repl::cancel),
    command("trace", "on|off", "log every message and firing", Repl::trace),
    command("status", "", "show the clock, and the work of the last input", Repl::status),
    command("replace", "RULES", "use these rules in place of those for their relations", |repl, rules| repl.evaluate(rules, true)),
    command("forget", "NAME", "drop a variable, a triggered recipe, or a relation's rules", Repl::forget),
    command("type", "EXPR", "show the type of an expression, without running it", Repl::type_of),
    command("tree", "EXPR", "show the type derivation of a construction", Repl::tree),
    command("til", "EXPR", "write a construction in the TIL notation", |repl, code| repl.write(code, Notation::Til)),
    command("plain", "EXPR", "write a construction in the plain notation", |repl, code| repl.write(code, Notation::Plain)),
    command("limit", "N", "show at most N rows or lines; 0 shows all", Repl::set_limit),
    command("load", "FILE", "start afresh from a file", |repl, path| repl.load_file(Some(path.into()))),
    command("reload", "", "start afresh from the same file", |repl, _| repl.load_file(repl.path.clone())),
    command("help", "[NAME]", "list these, or show how a name is declared", Repl::help),
    command("quit", "", "leave; so does Ctrl-D", Repl::leave),
];

const INPUTS: &str = "\
Edge(a, b), a < b        a condition gives a table of its matches
let n = 2 + 3            an expression or a statement runs in the current agent; a `let` is kept
assert Edge(1, 2)        after each input the community runs until every agent waits
Meter.request(Measure)   an input that waits moves the clock as far as it must
rule …   fn …   when …   a declaration joins the program, or replaces the one with its name
Tab completes. Ctrl-C gets the prompt back.";

/// The name and the rest.
fn split(command: &str) -> (&str, &str) {
    command.split_at(command.find(char::is_whitespace).unwrap_or(command.len()))
}

/// The end of an input that is written in Tila: all of it, or the argument of a command that takes code.
pub fn code_in(input: &str) -> &str {
    let Some((name, rest)) = input.trim_start().strip_prefix(':').map(split) else { return input };
    let takes_code =
        |command: &Command| command.name == name && ["FACT", "RULES", "EXPR"].contains(&command.argument);
    if COMMANDS.iter().any(takes_code) { rest } else { "" }
}

/// An empty line ends an input, unless a bracket is open.
pub fn is_unfinished(input: &str) -> bool {
    let code = code_in(input);
    let ends_blank = code.rsplit_once('\n').is_some_and(|(_, last)| last.trim().is_empty());
    if ends_blank { input::open_brackets(code) > 0 } else { input::is_unfinished(code) }
}

pub(super) fn number(text: &str) -> Tried<usize> {
    Ok(text.parse().map_err(|_| format!("`{text}` is not a whole number"))?)
}

impl Repl {
    pub(super) fn command(&mut self, text: &str) -> Tried {
        let (name, argument) = split(text);
        let starting: Vec<_> = COMMANDS.iter().filter(|command| command.name.starts_with(name)).collect();
        let command = match (starting.iter().find(|command| command.name == name), &starting[..]) {
            (Some(command), _) | (_, [command]) => command,
            (_, [_, _, ..]) if !name.is_empty() => {
                let names = enumerate(starting.iter().map(|command| format!("`:{}`", command.name)), "or");
                return Err(format!("`:{name}` could be {names}").into());
            }
            _ => {
                let near = closest(name, COMMANDS.iter().map(|command| command.name));
                let hint =
                    near.map_or("`:help` lists them".into(), |near| format!("did you mean `:{near}`?"));
                return Err(format!("there is no command `:{name}`; {hint}").into());
            }
        };
        let argument = argument.trim();
        if argument.is_empty() != command.argument.is_empty() && !command.argument.starts_with('[') {
            return Err(
                format!("write `{}`", format!(":{} {}", command.name, command.argument).trim_end()).into()
            );
        }
        (command.run)(self, argument)
    }

    fn help(&mut self, name: &str) -> Tried {
        if !name.is_empty() {
            let lines = self.community.checker.borrow_mut().declarations_of(name, self.community.kind())?;
            lines.iter().for_each(|line| self.say(line));
            return Ok(());
        }
        INPUTS.lines().chain([""]).for_each(|line| self.say(line));
        for Command { name, argument, help, .. } in COMMANDS {
            self.say(&format!("{:24} {help}", format!(":{name} {argument}")));
        }
        Ok(())
    }

    fn leave(&mut self, _: &str) -> Tried {
        self.quit = Some(0);
        Ok(())
    }

    fn set_limit(&mut self, limit: &str) -> Tried {
        self.limit = Some(number(limit)?).filter(|&limit| limit > 0).unwrap_or(usize::MAX);
        Ok(())
    }

    /// The old community stays until the new one has compiled and has not been interrupted.
    fn load_file(&mut self, path: Option<PathBuf>) -> Tried {
        let community =
            Community::load(path.as_deref(), &self.settings).map_err(|unloaded| match unloaded {
                Unloaded::Unreadable(unreadable) => format!("{unreadable}; nothing has changed"),
                Unloaded::Errors => "the file has errors; nothing has changed".into(),
            })?;
        let old = (
            std::mem::replace(&mut self.community, community),
            std::mem::replace(&mut self.path, path),
            self.is_paused,
        );
        self.is_paused = self.settings.is_paused;
        let started = self.start_community();
        if let Err(Trouble::Halt(crate::runtime::Halt::Interrupted)) = started {
            self.community.screen.finish_input();
            (self.community, self.path, self.is_paused) = old;
            return Err("interrupted; the old community is back".to_string().into());
        }
        self.breakpoints = Default::default();
        let name = old.0.agent_name();
        let runtime = &self.community.runtime;
        self.community.agent = runtime
            .living()
            .find(|&agent| runtime.names().agent(agent) == name)
            .unwrap_or(self.community.agent);
        started
    }

    fn agents(&mut self, _: &str) -> Tried {
        let runtime = &self.community.runtime;
        let row = |agent| {
            let (doing, mail, recipes) = runtime.activity(agent);
            vec![
                Cell::text(&runtime.names().agent(agent)),
                Cell::text(doing),
                Cell::number(mail),
                Cell::number(recipes),
            ]
        };
        let rows = runtime.living().take(self.limit).map(row).collect();
        self.community.screen.answer(&table::draw(
            &["agent", "state", "mail", "recipes"],
            rows,
            runtime.living().count(),
        ));
        Ok(())
    }

    fn rules(&mut self, relation: &str) -> Tried {
        let (runtime, checker) = (&self.community.runtime, self.community.checker.borrow());
        let table = checker.relation_table(relation);
        if table.is_none() && !relation.is_empty() {
            return Err(format!("there is no relation `{relation}`").into());
        }
        let rules = runtime.network(self.community.agent).rules.iter();
        let rules: Vec<_> = rules
            .filter(|rule| {
                let schema = &checker.program.schema;
                let is_own = |shape| !checker.sources.file(schema.shapes[shape].span).library;
                table.map_or(schema.tables[rule.table].shape.is_some_and(is_own), |table| table == rule.table)
            })
            .collect();
        for rule in &rules {
            self.say(&rule.clause.as_ref().map_or_else(
                || checker.sources.place(rule.span),
                |clause| self.written(clause, Notation::Plain),
            ));
        }
        self.say(&format!("({})", count(rules.len(), "rule")));
        Ok(())
    }

    fn forget(&mut self, name: &str) -> Tried {
        if self.community.forget_variable(name) {
            return Ok(());
        }
        self.community.require_live()?;
        let (kind, agent) = (self.community.kind(), self.community.agent_name());
        let nothing = || {
            format!("`{name}` is no variable, and {agent} has declared no trigger and no rule of that name")
                .into()
        };
        self.community
            .revise(|checker| checker.forget(name, kind).ok_or_else(nothing))?
            .iter()
            .for_each(|line| self.say(line));
        self.settle()
    }

    fn step(&mut self, steps: &str) -> Tried {
        let steps = if steps.is_empty() { 1 } else { number(steps)? };
        self.is_paused = true;
        let was_tracing = self.community.runtime.set_trace(true);
        let stepped = self.take_steps(steps);
        self.community.runtime.set_trace(was_tracing);
        stepped
    }

    fn take_step(&mut self) -> Tried<Option<AgentId>> {
        if self.community.recording.is_some() {
            return self.play();
        }
        let agent = self.community.runtime.step()?;
        if agent.is_none() {
            self.say("Nothing more can happen.");
        }
        Ok(agent)
    }

    fn take_steps(&mut self, steps: usize) -> Tried {
        for _ in 0..steps {
            let traced = self.community.screen.traced();
            let Some(agent) = self.take_step()? else { break };
            if self.community.screen.traced() == traced {
                self.community.runtime.trace_step(agent);
            }
        }
        Ok(())
    }

    fn run(&mut self, _: &str) -> Tried {
        if self.community.recording.is_some() {
            return self.play_to(u64::MAX);
        }
        self.community.runtime.run_out()?;
        self.say_clock()
    }

    fn advance(&mut self, duration: &str) -> Tried {
        let length = syntax::duration(duration)
            .ok_or_else(|| format!("`{duration}` is not a duration, such as 500ms or 1h30m"))?;
        if let Some(recording) = self.community.recording.clone() {
            return self.play_for(&recording, length);
        }
        self.community.runtime.advance(length)?;
        self.say_clock()
    }

    pub(super) fn say_clock(&mut self) -> Tried {
        let clock = self.place_in_recording().unwrap_or_else(|| self.community.clock());
        self.say(&clock);
        Ok(())
    }

    fn pause(&mut self, _: &str) -> Tried {
        self.is_paused = true;
        Ok(())
    }

    fn resume(&mut self, _: &str) -> Tried {
        self.community.require_live()?;
        self.is_paused = false;
        self.settle()
    }

    fn cancel(&mut self, _: &str) -> Tried {
        self.community.require_live()?;
        let agents = self.community.runtime.mid_step();
        for &agent in &agents {
            self.community.runtime.cancel_step(agent)?;
        }
        self.say(&format!("Stopped {}.", count(agents.len(), "recipe")));
        Ok(())
    }

    fn trace(&mut self, setting: &str) -> Tried {
        if !["on", "off"].contains(&setting) {
            return Err("write `:trace on` or `:trace off`".to_string().into());
        }
        self.community.runtime.set_trace(setting == "on");
        Ok(())
    }

    fn status(&mut self, _: &str) -> Tried {
        let agents = count(self.community.runtime.living().count(), "agent");
        self.say(&format!(
            "In {}, among {agents}{}.",
            self.community.agent_name(),
            if self.is_paused { ", paused" } else { "" }
        ));
        self.say(&format!("The last input looked at {}.", count(self.work as usize, "fact")));
        self.say_clock()
    }

    fn expression(&mut self, code: &str) -> Tried<ast::Expr> {
        match input::parse(&self.community.source(code))? {
            input::Parsed::Statements(statements) => match &statements[..] {
                [ast::Statement { kind: StatementKind::Expr(only), .. }] => Ok(only.clone()),
                _ => Err("expected one expression".to_string().into()),
            },
            input::Parsed::Condition(_) => {
                Err("expected an expression; a condition becomes one in `exists (…)`".to_string().into())
            }
        }
    }

    fn type_of(&mut self, code: &str) -> Tried {
        let (expr, community) = (self.expression(code)?, &self.community);
        let ty = community.checker.borrow_mut().type_of(&expr, community.kind(), &community.variables())?;
        self.say(&ty);
        Ok(())
    }

    /// The construction that an expression gives, or else the expression itself as a construction.
    fn construction(&mut self, code: &str) -> Tried<Value> {
        let (expr, community) = (self.expression(code)?, &self.community);
        let input = community.checker.borrow_mut().add_construction(
            &expr,
            community.kind(),
            &community.variables(),
        )?;
        Ok(self.community.answer(&input)?.value)
    }

    fn written(&self, construction: &Value, notation: Notation) -> String {
        table::bounded(self.limit, |out| {
            self.community.runtime.names().write_construction(out, construction, notation)
        })
    }

    fn write(&mut self, code: &str, notation: Notation) -> Tried {
        let construction = self.construction(code)?;
        self.say(&self.written(&construction, notation));
        Ok(())
    }

    fn tree(&mut self, code: &str) -> Tried {
        let construction = self.construction(code)?;
        crate::library::check_construction_size(&construction).map_err(|fault| fault.reason)?;
        if construction.shape() == Some(crate::types::ShapeId::RULE) {
            return Err("a rule constructs nothing, so it has no derivation; try one of its conditions"
                .to_string()
                .into());
        }
        let til = table::bounded(usize::MAX, |out| {
            self.community.runtime.names().write_construction(out, &construction, Notation::Til)
        });
        let (expr, community) = (self.expression(&til)?, &self.community);
        let mut checker = community.checker.borrow_mut();
        let parts = checker.type_tree(&expr, community.kind(), &community.variables())?;
        let line = |index: usize| {
            format!("{} → {}", table::brief(checker.sources.text(parts[index].1)), parts[index].2)
        };
        let depths: Vec<usize> = parts.iter().map(|part| part.0).collect();
        community.screen.answer(&table::tree(&depths, line, self.limit));
        Ok(())
    }
}
