//! Words what goes wrong in a run, and the lines of the trace.

use super::Runtime;
use super::agent::{Life, Message, Route};
use super::instance::{Instance, Origin, Wait};
use super::machine::Machine;
use super::timers::NEVER;
use crate::bytecode::{Cause, Program};
use crate::ir::{Handler, Sending};
use crate::library::Performative;
use crate::source::{Code, Diagnostic, Span, count, one_line};
use crate::store::Runaway;
use crate::types::{AgentId, KindId, TriggerId};
use crate::value::{Failure, FailureKind, Fault, Names, Value};

/// The most calls, causes or waiting recipes that one report shows.
const SHOWN: usize = 6;

impl Machine<'_> {
    pub fn report(&mut self, diagnostic: Diagnostic) {
        if self.is_cancelled() {
            return;
        }
        self.errors += u64::from(diagnostic.is_error());
        self.host.report(diagnostic);
    }

    /// Where a failure arose and the calls that led there, without those in the library. Never empty.
    pub fn own_places(&self, failure: &Failure) -> Vec<Span> {
        let all = || failure.span.into_iter().chain(failure.trace.iter().copied());
        let own: Vec<Span> = all().filter(|&span| !self.program.sources.file(span).library).collect();
        if own.is_empty() { vec![all().next().unwrap_or_default()] } else { own }
    }

    pub(super) fn locate(&self, code: Code, message: String, failure: &Failure) -> Diagnostic {
        let mut places = self.own_places(failure);
        // A broken constraint is the fault of the code that built the record.
        let constraint = (failure.kind == FailureKind::Constraint
            && places.len() > 1
            && failure.reason.contains(" breaks `"))
        .then(|| places.remove(0));
        let mut diagnostic = Diagnostic::new(code, places[0], message);
        diagnostic.here(match failure.kind {
            FailureKind::Missing => "nothing is there",
            FailureKind::Timeout => "it was waiting here",
            FailureKind::Refused => "refused",
            _ => "it failed here",
        });
        if let Some(span) = constraint {
            diagnostic.label(span, "the constraint is declared here");
        }
        let mut calls = indexmap::IndexSet::new();
        for &call in places[1..].iter().filter(|&&call| call != places[0] && calls.insert(call)).take(SHOWN) {
            diagnostic.label(call, "called from here");
        }
        for cause in
            std::iter::successors(failure.cause.as_deref(), |cause| cause.cause.as_deref()).take(SHOWN)
        {
            let (place, reason) = (self.own_places(cause)[0], &cause.reason);
            diagnostic.note(match self.program.sources.file(place).library {
                true => format!("the cause: {reason}"),
                false => format!("caused at {}: {reason}", self.program.sources.place(place)),
            });
        }
        diagnostic
    }

    /// An expected failure in a condition is just no match. A bug is reported once a step.
    pub fn report_bug(&mut self, agent: AgentId, failure: &Failure) {
        if !failure.kind.is_expected() && self.reported.insert(failure.span) {
            let mut diagnostic = self.locate(
                Code::BugInCondition,
                format!("a condition of {} failed: {}", self.subject(agent), failure.reason),
                failure,
            );
            diagnostic.note("the values that it failed on count as no match");
            self.report(diagnostic);
        }
    }

    pub fn runaway_fault(&self, runaway: &Runaway) -> Fault {
        let (name, limits) =
            (&self.program.schema.tables[runaway.table].name, self.options.limits.derivation);
        FailureKind::Limit.because(match runaway.too_deep {
            true => format!("the rule for `{name}` derives a chain of more than {} facts", limits.depth),
            false => format!("the rule for `{name}` derives more than {} words of facts", limits.size),
        })
    }

    pub fn report_runaway(&mut self, agent: AgentId, runaway: &Runaway) {
        let mut diagnostic = Diagnostic::new(
            Code::Runaway,
            runaway.rule,
            format!("in {}, {}", self.subject(agent), self.runaway_fault(runaway).reason),
        );
        diagnostic
            .here("this rule runs away")
            .note("its relation holds no derived facts from now on, and asking for it fails");
        // The text that a learnt rule was checked as is not for people.
        let schema = &self.program.schema;
        if let (Some(clause), Some(relation)) = (&runaway.clause, schema.tables[runaway.table].shape)
            && self.program.sources.file(runaway.rule).library
        {
            diagnostic.labels[0].span = schema.shapes[relation].span;
            diagnostic.here("a learnt rule for this runs away");
            diagnostic.notes.insert(0, format!("the rule is {}", self.names().brief(clause)));
        }
        diagnostic.help("bound the values that the rule computes, as in `n < 1000`");
        self.report(diagnostic);
    }

    fn subject(&self, agent: AgentId) -> String {
        if self.names[agent].kind == KindId::MAIN {
            if self.program.testing.has_body { "the test" } else { "the main script" }.into()
        } else {
            format!("agent `{}`", self.names().agent(agent))
        }
    }

    /// Such as "recipe `Verify` of agent `Bedes`".
    fn recipe_of(&self, agent: AgentId, origin: &Origin) -> String {
        let recipe = match origin.trigger.map(|trigger| &self.program.triggers[trigger]) {
            Some(trigger) if trigger.name.is_some() => {
                format!("recipe `{}`", self.program.functions[trigger.body].name)
            }
            Some(trigger) => format!("`{}`", self.program.functions[trigger.body].name),
            None if self.names[agent].kind == KindId::MAIN => return self.subject(agent),
            None => "the start".into(),
        };
        format!("{recipe} of {}", self.subject(agent))
    }
}

/// Such as `h = Hypothesis(…), n = 3`.
fn bindings(program: &Program, names: Names, trigger: TriggerId, columns: &[Value]) -> String {
    let Cause::Condition(firing) = &program.triggers[trigger].cause else { return String::new() };
    let named = firing.variables.iter().zip(columns).filter(|(name, _)| &***name != "_");
    let shown: Vec<String> = named.map(|(name, value)| format!("{name} = {}", names.brief(value))).collect();
    if shown.is_empty() { String::new() } else { format!(" with {}", shown.join(", ")) }
}

/// Whether a handler is for messages of this type, whatever its guard says.
fn is_for<F>(handler: &Handler<F>, message: &Message, names: Names) -> bool {
    message.is_for(handler) && names.conforms(&message.content, &handler.content)
}

pub(super) fn describe(names: Names, message: &Message) -> String {
    match message.performative {
        Performative::Query => "query".into(),
        performative => format!("{} {}", performative.name(), names.brief(&message.content)),
    }
}

impl Runtime<'_> {
    pub(super) fn failure_report(
        &self,
        origin: &Origin,
        started_at: Option<Span>,
        fault: &Failure,
    ) -> Diagnostic {
        let (machine, names) = (&self.machine, self.machine.names());
        let recipe = machine.recipe_of(self.running.agent, origin);
        let subject = if started_at.is_some() { format!("a recipe started by {recipe}") } else { recipe };
        let mut diagnostic =
            machine.locate(Code::UnhandledFailure, format!("{subject} failed: {}", fault.reason), fault);
        if let Some(span) =
            started_at.filter(|span| !diagnostic.labels.iter().any(|label| span.contains(label.span)))
        {
            diagnostic.label(span, "started here");
        }
        if let Some(id) = origin.trigger {
            let trigger = &machine.program.triggers[id];
            let heading = one_line(machine.program.sources.text(trigger.span));
            diagnostic.notes.insert(
                0,
                match origin.sender {
                    Some(sender) => format!(
                        "triggered by `{heading}` with {} from {}",
                        names.brief(&origin.content),
                        names.agent(sender)
                    ),
                    None => format!(
                        "triggered by `{heading}`{}",
                        bindings(&machine.program, names, id, origin.content.slots())
                    ),
                },
            );
        }
        if fault.kind.is_expected() {
            diagnostic.help("if this can happen, say what then: `… else …`");
        }
        diagnostic
    }

    /// Where a kind is declared.
    pub(super) fn span_of(&self, kind: KindId) -> Span {
        let program = &self.machine.program;
        match program.agents[kind].start {
            Some(script) if kind == KindId::MAIN => program.functions[script].span,
            _ => program.schema.kinds[kind].span,
        }
    }

    pub(super) fn report_unhandled(
        &mut self,
        receiver: AgentId,
        message: &Message,
        verdict: &str,
        reason: Option<&str>,
    ) {
        let (names, program) = (self.machine.names(), &self.machine.program);
        let text = format!(
            "{} {verdict} `{}` from {}",
            self.machine.subject(receiver),
            describe(names, message),
            names.agent(message.sender)
        );
        let declared = [receiver, message.sender]
            .map(|agent| self.machine.names[agent].kind)
            .into_iter()
            .find(|&kind| kind != KindId::MAIN);
        let span = self.span_of(declared.unwrap_or(KindId::MAIN));
        let mut diagnostic = Diagnostic::new(Code::NotUnderstood, span, text);
        diagnostic.here("the agent is declared here");
        let handlers = &program.agents[self.machine.names[receiver].kind].handlers;
        for (trigger, _) in handlers
            .iter()
            .filter(|(_, handler)| reason.is_none() && is_for(handler, message, names))
            .take(SHOWN)
        {
            let is_running = self.life_of(receiver) == Life::Running;
            diagnostic.label(
                program.triggers[*trigger].span,
                if is_running {
                    "its pattern or guard turned the message down"
                } else {
                    "this never got its turn"
                },
            );
        }
        let places = self.places_of_sending(receiver, message);
        for &place in places.iter().take(SHOWN) {
            diagnostic.label(place, if places.len() == 1 { "sent here" } else { "perhaps sent here" });
        }
        diagnostic.notes.extend(reason.map(String::from));
        self.machine.report(diagnostic);
    }

    /// A message does not carry its place, which every send would pay for. But an asker still waits
    /// there, and any other message came from a place that sends its like.
    fn places_of_sending(&self, receiver: AgentId, message: &Message) -> Vec<Span> {
        let (names, program) = (self.machine.names(), &self.machine.program);
        if let Route::Question(ticket) = message.route
            && self.is_valid(ticket)
        {
            let mut calls = self.instances[ticket.instance].stack.trace(program);
            return Vec::from_iter(calls.find(|&span| !program.sources.file(span).library));
        }
        let fits = |send: &&Sending| {
            send.performative == message.performative
                && send.sender.is_none_or(|kind| kind == self.machine.names[message.sender].kind)
                && names.conforms(&Value::agent(receiver), &send.receiver)
                && names.conforms(&message.content, &send.content)
        };
        program.sendings.iter().filter(fits).map(|send| send.span).collect()
    }

    /// At the end of a run, the messages that still wait for an `on start` to end.
    pub(super) fn report_held(&mut self, ran_dry: bool) {
        let (names, program) = (self.machine.names(), &self.machine.program);
        let mut reports = Vec::new();
        for (id, agent) in self.agents.iter().filter(|(_, agent)| agent.life == Life::Starting) {
            let kind = &program.agents[agent.kind];
            let is_lost = |message: &&Message| match message.route {
                // The report of a deadlock speaks for a question whose asker still waits.
                Route::Question(ticket) => !ran_dry || !self.is_valid(ticket),
                Route::Event | Route::Opening(..) if message.performative != Performative::NotUnderstood => {
                    true
                }
                _ => kind.handlers.iter().any(|(_, handler)| is_for(handler, message, names)),
            };
            let mut held = agent.extras.iter().flat_map(|extras| &extras.held).filter(is_lost);
            let (Some(first), Some(start)) = (held.next(), kind.start) else { continue };
            let text = format!(
                "the run ended before {} could handle `{}` from {}",
                self.machine.subject(id),
                describe(names, first),
                names.agent(first.sender)
            );
            let mut diagnostic = Diagnostic::new(Code::NotUnderstood, program.functions[start].span, text);
            diagnostic.here("this has not ended, and holds messages back until it does");
            diagnostic.help("move what goes on for long to `after 0s { … }` or `every`");
            let more = held.count();
            diagnostic
                .notes
                .extend((more > 0).then(|| format!("it also holds {}", count(more, "later message"))));
            reports.push(diagnostic);
            if reports.len() == SHOWN {
                break;
            }
        }
        reports.into_iter().for_each(|diagnostic| self.machine.report(diagnostic));
    }

    /// Ends the run if `Options::alarm` says so.
    #[inline]
    pub(super) fn heed_alarm(&mut self) {
        if let Some(reason) = self.machine.options.alarm.and_then(|alarm| alarm.get())
            && self.exit.is_none()
        {
            self.report_alarm(reason);
            self.exit = Some(1);
        }
    }

    #[cold]
    fn report_alarm(&mut self, reason: &str) {
        let (program, agent) = (&self.machine.program, &self.agents[self.running.agent]);
        let stack = agent.preempted().into_iter().flat_map(|id| self.instances[id].stack.trace(program));
        let trigger = self.running.origin.trigger.map(|trigger| program.triggers[trigger].span);
        let start = program.agents[agent.kind].start.map(|start| program.functions[start].span);
        let own = stack.chain(trigger).chain(start).find(|&span| !program.sources.file(span).library);
        let place = own.unwrap_or(program.schema.kinds[agent.kind].span);
        let mut diagnostic = Diagnostic::new(Code::UnhandledFailure, place, reason);
        diagnostic.here(format!("{} was busy here", self.machine.subject(self.running.agent)));
        self.machine.report(diagnostic);
    }

    pub(super) fn report_overflow(&mut self, trigger: TriggerId) {
        let message = format!(
            "in {}, one step gave this trigger too many matches to hold",
            self.machine.subject(self.running.agent)
        );
        self.machine.report(Diagnostic::new(
            Code::Runaway,
            self.machine.program.triggers[trigger].span,
            message,
        ));
    }

    pub(super) fn report_deadlock(&mut self) {
        let rests = |instance: &&Instance| matches!(instance.wait, Wait::Sleep(timer) if self.timers.time_of(timer) == Some(NEVER));
        let mut waiting: Vec<&Instance> = self.instances.values().filter(|it| !rests(it)).collect();
        waiting.sort_by_key(|instance| instance.serial);
        let (program, total) = (&self.machine.program, waiting.len());
        let mut diagnostic: Option<Diagnostic> = None;
        for instance in waiting.into_iter().take(SHOWN) {
            let awaited = self.awaited_by(instance);
            let text =
                format!("{} waits {awaited}", self.machine.recipe_of(instance.agent, &instance.origin));
            let span = instance
                .stack
                .trace(program)
                .next()
                .or(instance.handle.as_ref().map(|(_, span)| *span))
                .unwrap_or_default();
            match &mut diagnostic {
                Some(diagnostic) if diagnostic.labels.iter().any(|label| label.span == span) => {
                    diagnostic.note(text)
                }
                Some(diagnostic) => diagnostic.label(span, text),
                None => {
                    let verb = if total == 1 { "is" } else { "are" };
                    let message = format!(
                        "nothing more can happen, but {} {verb} still waiting",
                        count(total, "recipe")
                    );
                    diagnostic.insert(Diagnostic::new(Code::Deadlock, span, message)).here(text)
                }
            };
        }
        diagnostic.into_iter().for_each(|diagnostic| self.machine.report(diagnostic));
    }

    /// Adds a line about the running agent to the trace, if there is one.
    #[inline]
    pub(super) fn trace(&mut self, event: impl FnOnce(Names) -> String) {
        if self.machine.options.trace {
            let elapsed = (self.machine.host.now() - self.machine.began) as f64 / 1e6;
            let names = self.machine.names();
            let line = format!("[{elapsed:>9.3}s] {} {}", names.agent(self.running.agent), event(names));
            self.machine.host.trace(&line);
        }
    }

    #[cold]
    pub(super) fn trace_message(&mut self, receiver: AgentId, message: &Message) {
        let route = if matches!(message.route, Route::Mirror) { " (interest)" } else { "" };
        self.trace(|names| format!("-> {}: {}{route}", names.agent(receiver), describe(names, message)));
    }

    #[cold]
    pub(super) fn trace_firing(&mut self, trigger: TriggerId, columns: &[Value]) {
        let program = self.machine.program.clone();
        let name = &program.functions[program.triggers[trigger].body].name;
        self.trace(|names| format!("runs `{name}`{}", bindings(&program, names, trigger, columns)));
    }
}
