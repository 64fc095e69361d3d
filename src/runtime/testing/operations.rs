//! What the code of a test asks of the runtime.

use super::schedule::Sort;
use crate::library::TestOperation;
use crate::runtime::Runtime;
use crate::runtime::agent::Item;
use crate::runtime::instance::Wait;
use crate::runtime::machine::closure_call;
use crate::runtime::step::{DONE, Next};
use crate::runtime::timers::Timer;
use crate::source::{Code, Diagnostic, printable};
use crate::types::{AgentId, KindId};
use crate::value::{FailureKind, Fault, Names, Outcome, Value};

/// The most facts of one table that a report shows.
pub const FACTS_SHOWN: usize = 5;

impl Runtime<'_> {
    #[inline(never)]
    pub(in crate::runtime) fn perform_for_test(
        &mut self,
        operation: TestOperation,
        arguments: &[Value],
    ) -> Result<Next, Fault> {
        if self.trial.is_none() {
            return Err(FailureKind::Failed.because("this runs only under `tila test`"));
        }
        match operation {
            TestOperation::Rest => {
                let ticket = self.ticket();
                self.trial().resting.push(ticket);
                return Ok(Next::Wait(Wait::Turn));
            }
            TestOperation::Look => return self.look(&arguments[0], &arguments[1]).map(Next::Continue),
            TestOperation::Deadline => {
                return Ok(Next::Continue(Value::Time(self.time_after(&arguments[0]) as u64)));
            }
            TestOperation::Judge => return Ok(self.judge(&arguments[0], &arguments[1])),
            TestOperation::Linger => {
                let deadline = arguments[0].as_int();
                let (time, ticket) =
                    (self.timers.next().map_or(deadline, |next| next.min(deadline)), self.ticket());
                return Ok(Next::Wait(Wait::Sleep(self.timers.set(
                    time,
                    self.running.agent,
                    Timer::Sleep(ticket),
                ))));
            }
            TestOperation::Give => {
                for agent in
                    self.agents_meant(&arguments[0]).map_err(|why| FailureKind::Missing.because(why))?
                {
                    let (fact, is_retracted) = (arguments[1].clone(), arguments[2].word() != 0);
                    self.dispatch(agent, Item::Input { fact, is_retracted });
                }
            }
            TestOperation::Arm => self.arm(arguments[0].word() as usize),
            TestOperation::Fire => self.trial().fired[arguments[0].word() as usize] = true,
            TestOperation::BeginTask => self.begin_task(arguments[0].as_text())?,
            TestOperation::LackStub => {
                let (task, agent) = (arguments[0].as_text(), self.machine.names().agent(self.running.agent));
                let message =
                    format!("{agent} calls `{task}`, which is bound to another program and has no stub");
                let mut report =
                    Diagnostic::new(Code::NoStub, self.machine.vm.span(&self.machine.program), message);
                report.help(format!(
                    "a test starts no other program; say what this does with `stub {task} {{ … }}`"
                ));
                return Ok(self.end_trial(report));
            }
        }
        DONE
    }

    /// No `on failure` can take this, and no deferred block runs.
    fn end_trial(&mut self, report: Diagnostic) -> Next {
        self.machine.report(report);
        self.exit = Some(1);
        Next::Exit
    }

    fn begin_task(&mut self, task: &str) -> Result<(), Fault> {
        let agent = self.running.agent;
        if !(self.is_subject(agent) && self.trial().chooser.strikes(Sort::Fail, agent, task)) {
            return Ok(());
        }
        self.stamp();
        self.narrate(agent, true, |names| format!("the task `{task}` of {} fails", names.agent(agent)));
        Err(FailureKind::Failed.because(format!("`--fail` has made `{task}` fail")))
    }

    /// One agent, or the running agents of the kind with a number. Never none.
    fn agents_meant(&self, meant: &Value) -> Result<Vec<AgentId>, String> {
        let (agents, name): (Vec<_>, _) = match *meant {
            Value::Int(number) => {
                let kind = KindId(number as u32);
                let agents = self.living().filter(|&agent| self.agents[agent].kind == kind).collect();
                (agents, format!("no `{}` is", self.machine.program.schema.kinds[kind].name))
            }
            _ => {
                let agent = meant.as_agent();
                (
                    self.is_alive(agent).then_some(agent).into_iter().collect(),
                    format!("{} is not", self.machine.names().agent(agent)),
                )
            }
        };
        if agents.is_empty() { Err(format!("{name} running")) } else { Ok(agents) }
    }

    /// `None` if the question gives that in each agent. Otherwise the evidence and the agent, or a text.
    fn look(&mut self, meant: &Value, question: &Value) -> Outcome {
        let agents = match self.agents_meant(meant) {
            Ok(agents) => agents,
            Err(why) => return Ok(Value::text(why)),
        };
        for agent in agents {
            let Some((code, itself)) = closure_call(question, []) else { continue };
            let evidence = self.as_agent(agent, |this| this.evaluate(code, itself))?;
            if !matches!(evidence, Value::None) {
                return Ok(Value::tuple(evidence.slots().iter().cloned().chain([Value::agent(agent)])));
            }
        }
        Ok(Value::None)
    }

    fn judge(&mut self, evidence: &Value, deadline: &Value) -> Next {
        let is_met = matches!(evidence, Value::None);
        if is_met || deadline.scalar().is_some() && self.machine.host.now() < deadline.as_int() {
            return Next::Continue(Value::bool(is_met));
        }
        let span = self.machine.vm.span(&self.machine.program);
        let (names, written) = (self.machine.names(), self.machine.program.sources.text(span));
        let mut report = Diagnostic::new(Code::NotAsExpected, span, "this expectation is not met");
        report.here(if deadline.scalar().is_some() {
            "it did not come true in time"
        } else {
            "this does not hold"
        });
        let [values, tables, looked_into @ ..] = evidence.slots() else {
            report.note(evidence.as_text());
            return self.end_trial(report);
        };
        let agent = looked_into.first().map(Value::as_agent);
        report.message.extend(agent.map(|agent| format!(" in {}", names.agent(agent))));
        let mut notes = indexmap::IndexSet::new();
        for pair in values.items().iter() {
            let (text, value) = (printable(pair.slot(0).as_text()), names.brief(pair.slot(1)));
            notes.extend((text != value).then(|| format!("`{text}` is {value}")));
        }
        notes.extend(first_difference(names, values));
        notes.extend(tables.items().iter().map(|table| nearest(names, table, written)));
        report.notes.extend(notes);
        if agent.is_none() && tables.items().iter().any(|table| table.slot(1).items().is_empty()) {
            report.help(
                "this reads the test's own facts and mirrors; for an agent's, write `expect in Agent: …`",
            );
        }
        self.blame(agent.unwrap_or(self.running.agent));
        self.end_trial(report)
    }
}

/// Two texts may be cut short before the place where they differ.
fn first_difference(names: Names, compared: &Value) -> Option<String> {
    let compared = compared.items();
    let mut pairs = compared.iter();
    let (one, other) = (pairs.next()?, pairs.next()?);
    let (one @ Value::Text(_), other @ Value::Text(_)) = (one.slot(1), other.slot(1)) else { return None };
    let (mut ones, mut others) = (one.as_text().split('\n'), other.as_text().split('\n'));
    let pairs =
        std::iter::from_fn(|| Some((ones.next(), others.next())).filter(|pair| *pair != (None, None)));
    let ((left, right), line) = pairs.zip(1..).find(|((left, right), _)| left != right)?;
    let show = |line: Option<&str>| line.map_or("no line".into(), |line| names.brief(&Value::text(line)));
    let has_lines = [one, other].iter().all(|text| text.as_text().contains('\n'));
    has_lines.then(|| format!("they first differ in line {line}:\n  {}\n  {}", show(left), show(right)))
}

/// The facts that meet the most demands come first, and of those the ones most like what was written.
fn nearest(names: Names, table: &Value, written: &str) -> String {
    /// How many facts are compared as texts.
    const COMPARED: usize = 1000;
    let (name, facts) = (table.slot(0).as_text(), table.slot(1).items());
    let mut best: Vec<&Value> = facts.iter().collect();
    best.sort_by_key(|fact| -fact.slot(0).as_int());
    let scored = best.into_iter().take(COMPARED).map(|scored| {
        let text =
            told(names, scored.slot(1), Some(scored.slot(2)).filter(|sender| sender.scalar().is_some()));
        (scored.slot(0).as_int(), strsim::sorensen_dice(&text, written), text)
    });
    let mut best: Vec<_> = scored.collect();
    best.sort_by(|one, other| other.0.cmp(&one.0).then(other.1.total_cmp(&one.1)));
    listing("the nearest facts", name, best.into_iter().map(|(.., text)| text), facts.len())
}

pub fn told(names: Names, fact: &Value, sender: Option<&Value>) -> String {
    names.brief(fact) + &sender.map_or(String::new(), |sender| format!(" from {}", names.brief(sender)))
}

pub fn listing(heading: &str, table: &str, facts: impl Iterator<Item = String>, total: usize) -> String {
    if total == 0 {
        return format!("there is no fact of `{table}`");
    }
    let more = (total > FACTS_SHOWN).then(|| format!("and {} more", total - FACTS_SHOWN));
    let lines: String = facts.take(FACTS_SHOWN).chain(more).map(|line| format!("\n  {line}")).collect();
    format!("{heading} of `{table}`:{lines}")
}
