//! A *trial*: one run of a test under one schedule.
//!
//! It has a scheduler of its own, so other runs pay nothing for it. Without deviations that takes the
//! same turns as the usual one.

mod clock;
mod invariants;
mod mail;
mod operations;
mod schedule;
mod story;

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;

pub use schedule::{Deviation, Faults, Schedule};

use super::agent::Life;
use super::host::{Host, Options};
use super::instance::{Running, Ticket, Wait};
use super::scheduler::FUEL_PER_CLOCK_READING;
use super::{Runtime, STEP_FUEL};
use crate::bytecode::Program;
use crate::source::{Code, Diagnostic};
use crate::types::{AgentId, Id, KindId};
use crate::value::{Failure, Value, show_duration};
use clock::Clock;
use schedule::{Chooser, Sort};
use story::Story;

/// The agent that runs the body of the test.
const TESTER: AgentId = AgentId::MAIN;
/// How much fuel counts as one more step, so that a step which never ends meets the limit too.
const FUEL_PER_STEP: u64 = 100;

pub struct Plan<'a> {
    pub schedule: &'a Schedule,
    pub faults: &'a Faults,
    pub most_steps: u64,
    /// When a main script has run for long enough.
    pub until: Option<i64>,
    pub tells_story: bool,
}

/// The host has been told what went wrong, if anything did.
pub struct Findings {
    pub deviations: Vec<Deviation>,
    /// For each of `ir::Testing::recipes`.
    pub fired: Vec<bool>,
    pub steps: u64,
    pub story: Vec<String>,
}

pub struct Trial {
    chooser: Chooser,
    players: Vec<Player>,
    /// Whose step is under way. It stays the same while the step acts for others.
    stepping: Option<AgentId>,
    steps: u64,
    fuel: u64,
    /// The agents that let others go first, by the step at which they go on.
    stalled: BTreeSet<(u64, AgentId)>,
    /// The recipes that wait for the community to come to rest.
    resting: Vec<Ticket>,
    /// For each invariant, whether it must hold by now.
    armed: Vec<bool>,
    observer: Option<AgentId>,
    fired: Vec<bool>,
    story: Option<Story>,
    has_failed: bool,
    /// All that can have led to the failure.
    blamed: Clock,
}

/// What a trial keeps for each agent.
struct Player {
    clock: Clock,
    envelopes: VecDeque<mail::Stamped>,
    /// Whether its next step may not be put off: it has been already, or the manual fixes its place.
    is_due: bool,
}

enum Ending {
    /// Nothing more can happen.
    Dry,
    /// The test is over, but timers are still set.
    Over,
    Endless,
    /// By an error or by `exit`.
    Cut,
}

/// The program gains the code that is made during the run, which its toolchain will not make again.
pub fn run_trial(program: &mut Rc<Program>, host: &mut dyn Host, plan: &Plan) -> Findings {
    let testing = program.testing.clone();
    // Watched messages take the long way, through `post`.
    let mut runtime =
        Runtime::new(std::mem::take(program), host, Options { watch_messages: true, ..Options::default() });
    runtime.trial = Some(Box::new(Trial {
        chooser: Chooser::new(plan.schedule, plan.faults),
        players: Vec::new(),
        stepping: None,
        steps: 0,
        fuel: 0,
        stalled: BTreeSet::new(),
        resting: Vec::new(),
        armed: testing.invariants.iter().map(|invariant| !invariant.is_late).collect(),
        observer: None,
        fired: vec![false; testing.recipes.len()],
        story: plan.tells_story.then(Story::default),
        has_failed: false,
        blamed: Clock::default(),
    }));
    runtime.start_singles(KindId::MAIN);
    runtime.start_observer();
    runtime.keep_places(0);
    let ending = runtime.play(plan);
    runtime.conclude_trial(ending, plan);
    *program = runtime.machine.program.clone();
    let trial = runtime.trial();
    Findings {
        deviations: std::mem::take(&mut trial.chooser.taken),
        fired: std::mem::take(&mut trial.fired),
        steps: trial.cost(),
        story: trial.story.take().map(|story| story.tell(&trial.blamed)).unwrap_or_default(),
    }
}

impl Trial {
    fn cost(&self) -> u64 {
        self.steps + self.fuel / FUEL_PER_STEP
    }
}

impl Runtime<'_> {
    fn trial(&mut self) -> &mut Trial {
        self.trial.as_deref_mut().expect("only a trial comes here")
    }

    /// A new agent knows all that its spawner does.
    fn player(&mut self, agent: AgentId) -> &mut Player {
        let Trial { players, stepping, .. } = self.trial();
        if players.len() <= agent.index() {
            let clock =
                stepping.and_then(|it| players.get(it.index())).map(|it| it.clock).unwrap_or_default();
            players.resize_with(agent.index() + 1, || Player {
                clock,
                envelopes: VecDeque::new(),
                is_due: false,
            });
        }
        &mut players[agent.index()]
    }

    /// Single agents start in source order, and timers fire in the order they were set.
    fn keep_places(&mut self, first: usize) {
        for place in first..self.ready.len() {
            self.player(self.ready[place]).is_due = true;
        }
    }

    fn play(&mut self, plan: &Plan) -> Ending {
        while self.exit.is_none() && self.machine.errors == 0 {
            if self.trial().cost() > plan.most_steps {
                return Ending::Endless;
            }
            if let Some(agent) = self.ready.pop_front().or_else(|| Some(self.trial().stalled.pop_first()?.1))
            {
                self.play_turn(agent);
                if self.allowance > 0 {
                    continue;
                }
            } else if let Some(ending) = self.pass_time(plan.until) {
                return ending;
            }
            self.allowance = FUEL_PER_CLOCK_READING;
            let (now, first) = (self.machine.host.now(), self.ready.len());
            self.fire_timers(now);
            self.keep_places(first);
        }
        Ending::Cut
    }

    /// No agent has work. The clock moves only when nothing else is left to do.
    fn pass_time(&mut self, until: Option<i64>) -> Option<Ending> {
        self.look_outside();
        let (next, now) = (self.timers.next(), self.machine.host.now());
        if !self.ready.is_empty() || next.is_some_and(|next| next <= now) {
            return None;
        }
        for ticket in std::mem::take(&mut self.trial().resting) {
            if let Some(agent) = self.instances.get(ticket.instance).map(|instance| instance.agent) {
                self.post(agent, super::agent::Item::Resume(ticket, Ok(Value::Unit)));
            }
        }
        let is_over = |next| match self.machine.program.testing.has_body {
            true => self.life_of(TESTER) != Life::Starting,
            false => until.is_some_and(|until| self.since_start(next) > until),
        };
        match next {
            _ if !self.ready.is_empty() => {}
            None => return Some(Ending::Dry),
            Some(next) if is_over(next) => return Some(Ending::Over),
            Some(next) => self.machine.host.sleep_until(next),
        }
        None
    }

    fn play_turn(&mut self, agent: AgentId) {
        let fuel = self.machine.options.limits.fuel;
        self.machine.vm.fuel = fuel;
        while !self.stalls(agent) {
            let has_stepped = self.play_step(agent);
            let state = &mut self.agents[agent];
            state.settle(self.machine.program.agents[state.kind].has_priorities);
            let is_done = !has_stepped || state.mailbox.is_empty() && state.is_calm;
            let trial = self.trial();
            let overdue =
                trial.stalled.first().copied().filter(|it| it.0 <= trial.steps && trial.stalled.remove(it));
            let is_over =
                is_done || self.machine.vm.fuel <= 0 || self.trial().has_failed || overdue.is_some();
            self.ready.extend((is_over && !is_done).then_some(agent));
            overdue.into_iter().for_each(|(_, other)| self.ready.push_front(other));
            self.agents[agent].is_scheduled = !is_done;
            if is_over {
                break;
            }
        }
        let burnt = fuel - self.machine.vm.fuel;
        self.allowance -= burnt;
    }

    fn stalls(&mut self, agent: AgentId) -> bool {
        if std::mem::take(&mut self.player(agent).is_due) {
            return false;
        }
        let is_alone = self.ready.is_empty();
        let trial = self.trial();
        let stall =
            trial.chooser.offer(Sort::Stall, agent).filter(|_| !is_alone || !trial.stalled.is_empty());
        let Some(stall) = stall else { return false };
        trial.chooser.take(stall);
        trial.stalled.insert((trial.steps + u64::from(stall.size), agent));
        self.player(agent).is_due = true;
        self.narrate(agent, false, |names| format!("{} is slow", names.agent(agent)));
        true
    }

    /// False if the agent had no step to take.
    fn play_step(&mut self, agent: AgentId) -> bool {
        self.player(agent);
        self.trial().stepping = Some(agent);
        let state = &self.agents[agent];
        let (waiting, may_crash) = (state.mailbox.len(), state.is_alive() && state.preempted().is_none());
        // The end of its start puts held messages in front, where they must not get another's envelope.
        if state.life == Life::Starting {
            self.open_envelopes(agent, waiting.saturating_sub(1));
        }
        self.machine.vm.fuel -= STEP_FUEL;
        let fuel = self.machine.vm.fuel;
        let has_stepped = match may_crash && self.is_struck(Sort::Crash, agent, agent) {
            true => self.crash(agent),
            false => self.next_step(agent),
        };
        self.open_envelopes(agent, self.agents[agent].mailbox.len());
        self.player(AgentId(self.agents.next_id().0 - 1));
        if self.machine.errors > 0 || self.exit.is_some() {
            self.blame(agent);
        }
        // A step that gives its turn to others has not burnt the rest of the fuel.
        let is_alone = self.ready.is_empty() && self.trial().stalled.is_empty();
        let has_yielded = self.machine.vm.fuel <= 0 && !is_alone && self.agents[agent].preempted().is_none();
        let burnt = if has_yielded { 0 } else { fuel - self.machine.vm.fuel };
        let trial = self.trial();
        (trial.stepping, trial.steps, trial.fuel) = (None, trial.steps + 1, trial.fuel + burnt.max(0) as u64);
        has_stepped
    }

    /// Ends the story, and has it hold what led up to this agent's state.
    fn blame(&mut self, agent: AgentId) {
        if let Some(stepping) = self.trial().stepping {
            self.open_envelopes(stepping, self.agents[stepping].mailbox.len());
        }
        let clock = self.player(agent).clock;
        self.trial().blamed.learn(&clock);
        self.trial().has_failed = true;
    }

    /// Faults spare the test itself and the agents of the library.
    fn is_subject(&mut self, agent: AgentId) -> bool {
        agent != TESTER
            && Some(agent) != self.trial().observer
            && !self.machine.program.schema.is_directory(agent)
    }

    fn is_struck(&mut self, sort: Sort, agent: AgentId, victim: AgentId) -> bool {
        let schema = self.machine.program.schema.clone();
        let kind = &schema.kinds[self.machine.names[victim].kind];
        self.is_subject(victim) && self.trial().chooser.strikes(sort, agent, &kind.name)
    }

    /// Like a stop, but no deferred block runs.
    fn crash(&mut self, agent: AgentId) -> bool {
        self.narrate(agent, true, |names| format!("{} crashes", names.agent(agent)));
        // Its mail is never taken, so it is no part of the story.
        self.player(agent).envelopes.clear();
        self.running = Running::idle(agent);
        self.stop_agent();
        while let Some(extras) = &mut self.agents[agent].extras
            && let Some(&id) = extras.instances.values().next()
        {
            extras.interrupts.clear();
            if let Wait::Sleep(timer) = self.instances[id].wait {
                self.timers.cancel(timer);
            }
            self.running.instance = Some(id);
            self.end_recipe(Err(Failure::stop()));
        }
        true
    }

    fn conclude_trial(&mut self, ending: Ending, plan: &Plan) {
        let program = self.machine.program.clone();
        let script = program.agents[KindId::MAIN].start.map(|start| program.functions[start].span);
        let waiting = self.instances.values().filter(|it| it.agent == TESTER).min_by_key(|it| it.serial);
        let place =
            waiting.and_then(|it| it.stack.trace(&program).find(|&span| !program.sources.file(span).library));
        let unfinished =
            |message| Diagnostic::new(Code::UnfinishedTest, place.or(script).unwrap_or_default(), message);
        match ending {
            Ending::Dry | Ending::Over => {
                self.finish(matches!(ending, Ending::Dry));
                // For any other recipe, `Forever` is no deadlock.
                if self.machine.errors == 0
                    && program.testing.has_body
                    && self.life_of(TESTER) == Life::Starting
                {
                    self.machine
                        .report(unfinished("nothing more can happen, but the test waits for ever".into()));
                }
            }
            Ending::Endless => {
                let mut report =
                    unfinished(format!("the test has not ended after {} steps", plan.most_steps));
                report.note(format!("the clock has moved by {}", show_duration(self.elapsed())));
                report.help("if it needs more, raise `--steps`");
                self.machine.report(report);
            }
            Ending::Cut if self.machine.errors > 0 => return,
            Ending::Cut if self.exit == Some(0) && !program.testing.has_body => self.report_unobserved(),
            Ending::Cut => {
                let (agent, status) =
                    (self.machine.names().agent(self.running.agent), self.exit.unwrap_or(0));
                self.machine
                    .report(unfinished(format!("{agent} ran `exit {status}` before the test had ended")));
            }
        }
        let waiters: Vec<AgentId> = self.instances.values().map(|instance| instance.agent).collect();
        waiters.into_iter().chain([TESTER]).for_each(|agent| self.blame(agent));
    }
}
