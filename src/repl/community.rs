//! A loaded program and its run, and the way of an input into them: parse, check, compile, call.

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use super::screen::Screen;
use super::{Answer, Settings, Tried, Trouble, Unloaded};
use crate::check::{Checker, Input, Revision, Shows, Variable};
use crate::compile;
use crate::driver::derivation::Prober;
use crate::driver::recording::{Recording, is_recording};
use crate::driver::{self, Toolchain, Unreadable};
use crate::runtime::{Options, Runtime};
use crate::source::{File, suggestion};
use crate::store::View;
use crate::syntax::ast::{Statement, StatementKind};
use crate::syntax::input::{self, Parsed};
use crate::types::{AgentId, CodeId, Head, KindId, LocalId, TableId, Type};
use crate::value::{Value, show_duration};

const UNFINISHED: &str =
    "The interrupted step must end first. If it does not, press Ctrl-C and use `:cancel`.\n";

const RECORDED: &str = "a recording can be asked, but not changed";

pub struct Community {
    pub runtime: Runtime<'static>,
    pub screen: Screen,
    pub checker: Rc<RefCell<Checker>>,
    toolchain: Rc<RefCell<Toolchain>>,
    /// The agent in whose world inputs run.
    pub agent: AgentId,
    kept: IndexMap<Rc<str>, Kept>,
    inputs: usize,
    /// What the runtime plays, if it is a replay.
    pub recording: Option<Rc<Recording>>,
}

/// A variable of an earlier input.
struct Kept {
    variable: Variable,
    value: Value,
    /// The one agent that may use it, if it holds more than data.
    home: Option<AgentId>,
    /// Every agent that it can hold comes before this one.
    named: AgentId,
}

impl Drop for Community {
    fn drop(&mut self) {
        self.screen.end_programs();
    }
}

impl Community {
    pub fn load(path: Option<&Path>, settings: &Settings) -> Result<Community, Unloaded> {
        let recorded = path.filter(|path| is_recording(path));
        let recording = recorded.map(Recording::open).transpose().map_err(Unloaded::Unreadable)?.map(Rc::new);
        let mut checked = if let Some(recording) = &recording {
            recording.check(true)
        } else {
            let text = path.map(driver::read_source).transpose().map_err(Unloaded::Unreadable)?;
            driver::check_live(path.unwrap_or(Path::new("<prompt>")), text.unwrap_or_default())
        };
        let compiled = checked.compile_open(compile::Options { optimise: true });
        let screen = Screen::new(settings, checked.sources().clone());
        screen.diagnose(checked.diagnostics().to_vec());
        let (program, toolchain) = compiled.ok_or(Unloaded::Errors)?;
        // A run borrows its host. All that leaks is one small handle for each load.
        let host = Box::leak(Box::new(screen.clone()));
        let is_watched = settings.onlooker.is_some();
        let options = Options { watch_messages: is_watched, observe: is_watched, ..Options::default() };
        let runtime = match recording.as_ref().zip(recorded) {
            Some((recording, path)) => recording
                .start(&checked, program, host, options)
                .map_err(|why| Unloaded::Unreadable(Unreadable::new(path, why)))?,
            None => driver::with_stack(|| Runtime::paused(program, host, options)),
        };
        let checker = toolchain.borrow().checker.clone();
        Ok(Community {
            runtime,
            screen,
            checker,
            toolchain,
            agent: AgentId::MAIN,
            kept: IndexMap::new(),
            inputs: 0,
            recording,
        })
    }

    pub fn kind(&self) -> KindId {
        self.runtime.names().agents[self.agent].kind
    }

    pub fn agent_name(&self) -> String {
        self.runtime.names().agent(self.agent)
    }

    pub fn clock(&mut self) -> String {
        let due = self.runtime.next_due().map(|due| show_duration(self.runtime.since_start(due)));
        let next = due.map_or("no timer is set".into(), |due| format!("the next timer is due at {due}"));
        format!("The clock is at {}; {next}.", show_duration(self.runtime.elapsed()))
    }

    /// Moves to the agent that prints as this text, or that this expression gives.
    pub fn enter(&mut self, text: &str) -> Tried {
        let (names, text) = (self.runtime.names(), text.trim());
        let of_kind =
            |agent: &AgentId| text.starts_with(&*names.schema.kinds[names.agents[*agent].kind].name);
        let named = self.runtime.living().filter(of_kind).find(|&agent| names.agent(agent) == text);
        let agent = match named {
            Some(agent) => agent,
            None if text.starts_with(char::is_uppercase) && !text.contains(['(', '.']) => {
                let known: Vec<String> =
                    self.runtime.living().take(1000).map(|agent| names.agent(agent)).collect();
                let member = known.iter().find(|it| it.split('(').next() == Some(text));
                let hint = member
                    .map(|member| format!("did you mean `{member}`?"))
                    .or_else(|| suggestion(text, known.iter().map(String::as_str)))
                    .unwrap_or("`:agents` lists those that are".into());
                return Err(format!("no agent `{text}` is running; {hint}").into());
            }
            None => match self.evaluate(text, false, &mut |_| {})?.value {
                agent @ Value::Agent(_) => agent.as_agent(),
                _ => return Err(format!("`{text}` is not an agent").into()),
            },
        };
        self.require_alive(agent)?;
        self.agent = agent;
        Ok(())
    }

    fn require_alive(&self, agent: AgentId) -> Tried {
        if self.runtime.is_alive(agent) {
            Ok(())
        } else {
            Err(format!("{} is not running", self.runtime.names().agent(agent)).into())
        }
    }

    pub fn require_live(&self) -> Tried {
        if self.recording.is_none() { Ok(()) } else { Err(RECORDED.to_string().into()) }
    }

    /// Goes back to `Main` if the current agent has stopped, and gives its name.
    pub fn leave_if_stopped(&mut self) -> Option<String> {
        let has_stopped = self.agent != AgentId::MAIN && !self.runtime.is_alive(self.agent);
        has_stopped.then(|| self.runtime.names().agent(std::mem::replace(&mut self.agent, AgentId::MAIN)))
    }

    /// The variables of earlier inputs that the current agent may use.
    pub fn variables(&self) -> Vec<Variable> {
        self.kept
            .values()
            .filter(|kept| kept.home.is_none_or(|home| home == self.agent))
            .map(|kept| kept.variable)
            .collect()
    }

    /// After going back in a recording, drops the variables that may hold what does not exist yet.
    pub fn forget_later(&mut self) {
        let known = self.runtime.names().agents.next_id();
        self.kept.retain(|_, kept| kept.home.is_none() && kept.named <= known);
    }

    pub fn forget_variable(&mut self, name: &str) -> bool {
        self.kept.shift_remove(name).is_some()
    }

    pub fn source(&mut self, text: &str) -> Arc<File> {
        self.inputs += 1;
        self.checker.borrow_mut().sources.add(format!("<input {}>", self.inputs), text.trim_end(), false)
    }

    /// Gives the answer of the last statement. `tell` gets a line for each declaration.
    pub fn evaluate(
        &mut self,
        text: &str,
        replaces_rules: bool,
        tell: &mut dyn FnMut(&str),
    ) -> Tried<Answer> {
        let statements = match input::parse(&self.source(text))? {
            Parsed::Statements(statements) => statements,
            condition => return self.run(&condition),
        };
        let is_declaration = |statement: &Statement| matches!(statement.kind, StatementKind::Declaration(_));
        let nothing = || Answer { shows: Shows::Value(Type::UNIT), value: Value::Unit };
        statements.chunk_by(|one, next| is_declaration(one) == is_declaration(next)).try_fold(
            nothing(),
            |_, part| {
                if !is_declaration(&part[0]) {
                    return self.run(&Parsed::Statements(part.to_vec()));
                }
                self.require_live()?;
                // Steps end first, since they may name agents.
                self.finish_steps()?;
                let (kind, next_agent) = (self.kind(), self.runtime.names().agents.next_id());
                let summary = self.revise(|checker| {
                    Ok(checker.add_declarations(part, kind, replaces_rules, next_agent)?)
                })?;
                summary.iter().for_each(|line| tell(line));
                Ok(nothing())
            },
        )
    }

    fn run(&mut self, parsed: &Parsed) -> Tried<Answer> {
        let input = self.check(parsed)?;
        let tables = self.checker.borrow().tables_asked(&input);
        let answer = self.answer(&input)?;
        if matches!(answer.shows, Shows::Rows(_)) && answer.value.items().is_empty() {
            tables
                .into_iter()
                .find_map(|table| self.held_elsewhere(table))
                .inspect(|it| self.screen.remark(it));
        }
        Ok(answer)
    }

    /// A question without an answer may have been put to the wrong agent.
    fn held_elsewhere(&self, asked: TableId) -> Option<String> {
        let holds = |agent, table| {
            let table = self.runtime.store_of(agent).and_then(|store| store.table(table));
            table.is_some_and(|table| table.rows(View::Now).next().is_some())
        };
        let names = self.runtime.names();
        let shape =
            &names.schema.shapes[names.schema.tables[asked].shape.filter(|_| !holds(self.agent, asked))?];
        let own = shape.table?;
        let holder = self.runtime.living().find(|&agent| agent != self.agent && holds(agent, own))?;
        let (holder, here) = (names.agent(holder), self.agent_name());
        let note = format!(
            "note: this was asked in {here}, but it is {holder} that holds facts of `{}`.",
            shape.name
        );
        Some(format!("{} `:in`, or `--in` for a query, chooses the agent.\n", super::table::printable(&note)))
    }

    pub fn check(&mut self, parsed: &Parsed) -> Tried<Input> {
        let before = self.checker.borrow().standing_counts();
        let input = self.checker.borrow_mut().add_input(parsed, self.kind(), &self.variables())?;
        if self.checker.borrow().standing_counts() != before {
            self.revise(|_| Ok(Revision::default()))
                .inspect_err(|_| self.checker.borrow_mut().drop_standing(before))?;
        }
        Ok(input)
    }

    /// Runs an input once, and keeps its variables.
    pub fn answer(&mut self, input: &Input) -> Tried<Answer> {
        let code = self.compile(input)?;
        let outcome = self.call(input, code, &[])?;
        let locals = &self.checker.borrow().program.locals;
        for (&variable, value) in input.results.iter().zip(outcome.slots().iter().skip(1)) {
            let local = &locals[variable.local];
            let is_tied = |part: &Type| matches!(part.head(), Head::Handle | Head::Function | Head::Dynamic);
            let home =
                (!local.ty.is_construction() && local.ty.find(&is_tied).is_some()).then_some(self.agent);
            let is_plain = matches!(value, Value::Int(_) | Value::Text(_) | Value::Time(_));
            let named = if is_plain { AgentId::MAIN } else { self.runtime.names().agents.next_id() };
            self.kept.insert(local.name.clone(), Kept { variable, value: value.clone(), home, named });
        }
        Ok(Answer {
            shows: input.shows.clone(),
            value: outcome.slots().first().cloned().unwrap_or(Value::Unit),
        })
    }

    fn finish_steps(&mut self) -> Tried {
        if !self.runtime.mid_step().is_empty() {
            self.screen.remark(UNFINISHED);
        }
        Ok(self.runtime.finish_steps()?)
    }

    /// Changes the program and moves the agents over to it, or else leaves all as it was.
    pub fn revise(&mut self, change: impl FnOnce(&mut Checker) -> Tried<Revision>) -> Tried<Vec<String>> {
        self.runtime.spoil_replay();
        self.finish_steps()?;
        let saved = (self.checker.borrow().clone(), self.toolchain.borrow().clone());
        let revision = change(&mut self.checker.borrow_mut());
        revision.and_then(|revision| self.install(revision)).inspect_err(|_| {
            (*self.checker.borrow_mut(), *self.toolchain.borrow_mut()) = saved;
        })
    }

    fn install(&mut self, revision: Revision) -> Tried<Vec<String>> {
        let mut program = (**self.runtime.program()).clone();
        let catch_up = {
            let (source, mut toolchain) = (&self.checker.borrow().program, self.toolchain.borrow_mut());
            program.has_constructions = source.has_constructions;
            toolchain.forget(revision.replaces_code);
            toolchain.session.revise(source, &mut program, revision.replaces_code)?;
            revision
                .catch_up
                .map(|function| toolchain.session.add_function(source, &mut program, function))
                .transpose()?
        };
        revision.catch_up.into_iter().for_each(|function| self.checker.borrow_mut().discard(function));
        self.runtime
            .revise(program.into(), self.kind(), &revision.added, &revision.retired, catch_up)
            .map_err(Trouble::Message)?;
        Ok(revision.summary)
    }
}

impl Prober<'static> for Community {
    type Trouble = Trouble;

    fn runtime(&self) -> &Runtime<'static> {
        &self.runtime
    }

    fn checker(&self) -> &RefCell<Checker> {
        &self.checker
    }

    fn agent(&self) -> AgentId {
        self.agent
    }

    fn compile(&mut self, input: &Input) -> Tried<CodeId> {
        Ok(self.toolchain.borrow_mut().add_input(self.runtime.program(), input)?)
    }

    /// The input's parameters are among `given`, or else variables of earlier inputs.
    fn call(&mut self, input: &Input, code: CodeId, given: &[(LocalId, &Value)]) -> Tried<Value> {
        self.require_alive(self.agent)?;
        let known =
            || given.iter().copied().chain(self.kept.values().map(|kept| (kept.variable.local, &kept.value)));
        let value_of = |local: &LocalId| {
            known().find(|(own, _)| own == local).map_or(Value::None, |(_, value)| value.clone())
        };
        let arguments = input.parameters.iter().map(value_of).collect();
        if Runtime::is_a_step(input.effects) {
            self.require_live()?;
            if self.runtime.mid_step().contains(&self.agent) {
                self.screen.remark(UNFINISHED);
            }
        }
        Ok(self.runtime.call(self.agent, code, arguments, input.effects)?)
    }
}
