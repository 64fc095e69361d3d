//! Agents and their scheduler.
//!
//! Agents take turns on one VM. Within an agent, one recipe runs at a time, from one wait to the
//! next: a *step*. When a step ends its changes are committed: triggers see them, interests are
//! told, and what it sent goes out. Nothing here touches the outside except through `Host`.

mod agenda;
mod agent;
mod commit;
mod conversations;
pub mod exchange;
mod execution;
mod facts;
mod firing;
mod groups;
mod history;
mod host;
pub mod inside;
mod inspect;
mod instance;
mod interactive;
mod interests;
mod intervals;
mod json;
mod keeping;
mod learning;
mod lifecycle;
mod listening;
mod machine;
mod messages;
mod moves;
pub mod nodes;
mod observe;
mod outside;
pub mod recording;
mod relay;
mod report;
mod revision;
mod scheduler;
pub mod sighting;
mod society;
mod step;
mod stock;
mod subscriptions;
pub mod testing;
mod timers;
mod unwinding;
mod watch;
pub mod window;

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::HashMap;
use indexmap::{IndexMap, IndexSet};
use slotmap::SlotMap;

pub use host::{Host, Instant, Limits, Options};
pub use inspect::Underway;
pub use instance::InstanceId;
pub use interactive::{Halt, TriggerState};
pub use json::Detached;
pub use keeping::{Layout, Loss, rows};
pub use observe::{Observation, Sight};
pub use recording::Port;
pub use watch::Sent;

use crate::bytecode::Program;
use crate::source::Diagnostic;
use crate::store::Store;
use crate::types::{AgentId, IdVec, KindId};
use crate::value::Word;
use agent::{Agent, Item, Life};
use instance::{Instance, Running};
use machine::{Machine, Reader};

/// What a step costs beyond its calls and loops, so that a turn of tiny steps ends too.
const STEP_FUEL: i64 = 16;

pub struct Runtime<'h> {
    machine: Machine<'h>,
    /// Grows to match the machine's names when an agent is spawned.
    agents: IdVec<AgentId, Agent>,
    ready: VecDeque<AgentId>,
    /// The agents that take no turns until they are told to.
    suspended: IndexSet<AgentId>,
    running: Running,
    instances: SlotMap<InstanceId, Instance>,
    timers: timers::Timers,
    outside: outside::Outside,
    subscriptions: subscriptions::Subscriptions,
    conversations: conversations::Conversations,
    watch: watch::Watch,
    groups: groups::Groups,
    /// How many agents of each kind without a key have been spawned.
    spawned: HashMap<KindId, i64>,
    /// The failures of started recipes that nobody has awaited yet.
    unobserved: IndexMap<Word, Diagnostic>,
    /// Numbers steps, instances and sorted messages, so that older ones can be told from newer.
    serial: u64,
    exit: Option<u8>,
    /// How much more fuel turns may burn before the scheduler looks at the clock.
    allowance: i64,
    /// Whether the step that `drive` runs next is the handler of an event, about to begin.
    is_plain_step: bool,
    /// False only if no agent is in the middle of a step, which spares a host's every call a look at them all.
    may_be_mid_step: bool,
    /// Only in a run that keeps its state.
    keeping: Option<Box<keeping::Keeping>>,
    /// Only in a run that is one of several nodes.
    peers: Option<Box<nodes::Peers>>,
    /// How many agents are running their declarations, one within the other.
    declaring: u32,
    /// Only in the run of a test.
    trial: Option<Box<testing::Trial>>,
}

/// How a run went.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub status: u8,
    /// How many facts the matcher looked at, and how many interests were tried.
    pub work: u64,
    /// False if the run keeps its state, and a step that would not end stood in the way of the last commit.
    pub is_kept: bool,
}

/// Runs a program until nothing more can happen.
pub fn run<'h>(program: Rc<Program>, host: impl Into<Port<'h>>, options: Options) -> Summary {
    let mut runtime = Runtime::new(program, host, options);
    runtime.start_singles(KindId::MAIN);
    runtime.run()
}

impl<'h> Runtime<'h> {
    fn new(program: Rc<Program>, host: impl Into<Port<'h>>, options: Options) -> Runtime<'h> {
        let (agents, ready, instances, timers, subscriptions, groups, spawned, unobserved) =
            Default::default();
        let (machine, running) = (Machine::new(program, host, options), Running::idle(AgentId::MAIN));
        let mut runtime = Runtime {
            machine,
            agents,
            ready,
            suspended: IndexSet::new(),
            running,
            instances,
            timers,
            outside: Default::default(),
            subscriptions,
            conversations: Default::default(),
            watch: Default::default(),
            groups,
            spawned,
            unobserved,
            serial: 0,
            exit: None,
            allowance: 0,
            is_plain_step: false,
            may_be_mid_step: false,
            keeping: None,
            peers: None,
            declaring: 0,
            trial: None,
        };
        runtime.become_node();
        runtime.tend_window();
        runtime
    }

    pub fn run(mut self) -> Summary {
        let Options { until, leak, .. } = self.machine.options;
        if self.peers.is_some() {
            self.look_outside();
        }
        let ran_dry = self.run_until(until.map(|until| self.machine.began.saturating_add(until)), |_| false);
        let is_kept = self.keep_at_end();
        let summary = Summary { is_kept, ..self.finish(ran_dry) };
        self.record_end(ran_dry, summary.status);
        self.close_window();
        self.leave_outside();
        if leak {
            std::mem::forget(self);
        }
        summary
    }

    /// Reports the failures that no `await` has taken.
    pub fn report_unobserved(&mut self) {
        for (_, diagnostic) in std::mem::take(&mut self.unobserved) {
            self.machine.report(diagnostic);
        }
    }

    fn finish(&mut self, ran_dry: bool) -> Summary {
        self.report_unobserved();
        self.report_held(ran_dry);
        if ran_dry {
            self.report_deadlock();
        }
        let status = self.exit.filter(|&status| status != 0).unwrap_or(u8::from(self.machine.errors > 0));
        Summary { status, work: self.machine.work, is_kept: true }
    }

    #[inline]
    fn post(&mut self, agent: AgentId, item: Item) {
        if self.trial.is_some() {
            return self.post_in_trial(agent, item);
        }
        let state = &mut self.agents[agent];
        if state.mailbox.capacity() == 0 {
            // Most agents never have two items waiting.
            state.mailbox.reserve_exact(1);
        }
        state.mailbox.push_back(item);
        self.schedule(agent);
    }

    #[inline]
    fn schedule(&mut self, agent: AgentId) {
        if !std::mem::replace(&mut self.agents[agent].is_scheduled, true) {
            self.ready.push_back(agent);
        }
    }

    /// The agent whose turn it is.
    #[inline]
    fn agent(&mut self) -> &mut Agent {
        &mut self.agents[self.running.agent]
    }

    fn life_of(&self, agent: AgentId) -> Life {
        self.agents.get(agent).map_or(Life::Unborn, |state| state.life)
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// The running agent's store, and the means to evaluate in it.
    #[inline(always)]
    fn world(&mut self) -> (&mut Store, Reader<'_, 'h>) {
        let agent = self.running.agent;
        let Agent { kind, vars, extras, is_calm, .. } = &mut self.agents[agent];
        *is_calm = false;
        if extras.as_ref().is_none_or(|extras| extras.store.is_none()) {
            self.machine.open_store(*kind, extras);
        }
        let Some(store) = extras.as_deref_mut().and_then(|extras| extras.store.as_mut()) else {
            unreachable!("the store has just been opened")
        };
        (store, Reader { machine: &mut self.machine, agent, vars })
    }
}
