//! Kept state: what a run notes so that another can go on from it, and when it commits.
//!
//! Steps only note what they touch. Now and then, at a moment when no agent is in the middle of a step,
//! the net changes become rows and go to the host as one commit. The host holds back all that the steps
//! have sent outside until then. Recipes are never saved: what started an unfinished one is still in its
//! agent's ledger, and starts it again.

mod layout;
mod ledger;
mod reading;
mod restore;
pub mod rows;
mod save;

use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::HashMap;

pub use layout::Layout;
pub use ledger::Ledger;
pub use reading::Loss;

use super::Runtime;
use super::agenda::identity;
use super::agent::{Item, Life, Message};
use super::host::Instant;
use super::instance::Running;
use super::machine::cloned;
use super::recording::Chore;
use super::subscriptions::Terms;
use crate::bytecode::Firing;
use crate::store::Matches;
use crate::types::{AgentId, KindId, TriggerId};
use crate::value::{Failure, Slots, Value};
use ledger::{Debt, Subject};
use rows::{Changes, CounterRow, Owner};

/// A busy run commits after so many steps or breaths, whichever come first. Work is counted rather than
/// time, so that a simulated run is the same every time.
const STEPS_PER_COMMIT: u32 = 10_000;
const BREATHS_PER_COMMIT: u32 = 8;
/// How many turns a commit first gives to the steps under way, and how many the end of the run does.
const PATIENCE: u32 = 64;
const LAST_PATIENCE: u32 = 20_000;
/// About how many full turns there are between two breaths.
const TURNS_PER_BREATH: u32 = 64;

pub struct Keeping {
    layout: Rc<Layout>,
    books: HashMap<AgentId, Book>,
    /// The agents whose books may have something to save.
    dirty: Vec<AgentId>,
    /// What the next commit holds besides.
    changes: Changes,
    /// Those that the host is to see after it.
    pub(super) messages: Vec<super::watch::Held>,
    last_owner: Owner,
    /// The restored agents that a `spawn` gives instead of making new ones, once each.
    unclaimed: HashMap<Claim, VecDeque<AgentId>>,
    /// The counters, as they were last saved.
    counters: HashMap<String, i64>,
    /// Whether waiting takes real time, so that it is worth a commit first.
    has_real_clock: bool,
    steps: u32,
    breaths: u32,
    patience: u32,
}

/// What is noted of one agent.
#[derive(Default)]
struct Book {
    owner: Owner,
    /// The agent whose `on start` spawned it.
    starter: Option<Owner>,
    is_dirty: bool,
    /// Until its first step, its declarations have shown nobody anything, and can simply run again.
    has_begun: bool,
    ledger: Ledger,
    /// Its life and group, as they were last saved.
    standing: Option<(&'static str, Option<u64>)>,
    /// As they were last saved. Holding them makes a change in place copy, and so show.
    vars: Vec<Value>,
    /// The position of the last learnt rule that has been saved.
    rules: i64,
    unsaved_rules: Vec<Value>,
    unsaved_interests: Vec<Rc<Terms>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Claim {
    Keyed(AgentId),
    /// The starter, the kind and the parameters.
    Unkeyed(Owner, KindId, Slots),
}

impl Keeping {
    fn book(&mut self, agent: AgentId) -> Option<&mut Book> {
        let book = self.books.get_mut(&agent)?;
        if !std::mem::replace(&mut book.is_dirty, true) {
            self.dirty.push(agent);
        }
        Some(book)
    }
}

/// Committing.
impl Runtime<'_> {
    /// `next_step`, for a run that keeps its state.
    #[inline(never)]
    pub(super) fn kept_step(&mut self, agent: AgentId) -> bool {
        self.running.agent = agent;
        // The firings that a restored agent owes must not go before its `on start`.
        let has_stepped = if let Some(Item::Start) = self.agent().mailbox.front() {
            self.agent().mailbox.pop_front();
            self.machine.step_time = None;
            self.book().into_iter().for_each(|book| book.has_begun = true);
            self.begin_life();
            true
        } else {
            self.next_step(agent)
        };
        // A recipe that exits has finished, or every later run would exit there too.
        if self.exit.is_some() {
            self.machine.vm.abandon(&self.machine.program, Failure::stop());
            if let Some(instance) = std::mem::replace(&mut self.running, Running::idle(agent)).instance {
                self.note(|ledger| ledger.end_recipe(instance));
            }
        }
        self.note(Ledger::end_step);
        self.keeping.iter_mut().for_each(|keeping| keeping.steps += 1);
        has_stepped
    }

    /// Commits if a busy run has gone long enough without.
    pub(super) fn keep_while_busy(&mut self) {
        let Some(keeping) = &mut self.keeping else { return };
        keeping.breaths += 1;
        let is_due = match keeping.patience {
            PATIENCE
                if self.outside.has_orders() || self.peers.as_ref().is_some_and(|it| it.has_parcels()) =>
            {
                true
            }
            PATIENCE => keeping.steps >= STEPS_PER_COMMIT || keeping.breaths >= BREATHS_PER_COMMIT,
            // A step outlasted the last attempt, and the other agents get as long as that took.
            patience => keeping.breaths >= patience / TURNS_PER_BREATH,
        };
        if is_due {
            let patience = keeping.patience;
            let next = if self.keep(patience) { PATIENCE } else { patience.saturating_mul(2) };
            self.keeping.iter_mut().for_each(|keeping| (keeping.patience, keeping.breaths) = (next, 0));
        }
    }

    /// Commits before the run waits, unless that takes no time.
    pub(super) fn keep_while_idle(&mut self) {
        let Some(keeping) = &self.keeping else { return };
        let waits_outside = self.outside.has_orders() || self.outside.is_live() || self.peers.is_some();
        if keeping.has_real_clock || waits_outside || keeping.steps >= STEPS_PER_COMMIT {
            self.keep(0);
        }
    }

    /// Whether steps have run since the last commit, so that their orders to other programs must wait.
    pub(super) fn is_uncommitted(&self) -> bool {
        self.keeping.as_ref().is_some_and(|keeping| keeping.steps > 0)
    }

    /// The last commit of a run. False if a step would not end, so that nothing was committed.
    pub(super) fn keep_at_end(&mut self) -> bool {
        let (now, limits) = (self.machine.host.now(), &mut self.machine.options.limits);
        let Some(keeping) = &mut self.keeping else { return true };
        // No receiver will catch up any more.
        limits.crowded_mailbox = limits.full_mailbox;
        keeping.changes.written.counters.push(CounterRow { name: CounterRow::CLOCK.into(), value: now });
        self.keep(LAST_PATIENCE)
    }

    /// Commits, if the steps under way end within so many turns.
    pub(super) fn keep(&mut self, mut patience: u32) -> bool {
        for agent in self.mid_step() {
            while self.agents[agent].preempted().is_some() {
                let Some(left) = patience.checked_sub(1) else { return false };
                (patience, self.machine.vm.fuel) = (left, self.machine.options.limits.fuel);
                let exit = self.exit.take();
                self.record_continuation(agent);
                self.kept_step(agent);
                self.machine.host.at.steps += 1;
                self.exit = exit.or(self.exit);
            }
        }
        self.record_chore(|| Chore::Commit);
        // An interest that is saved counts as told of the facts that were there.
        for agent in self.ready.clone() {
            if self.agents[agent].extras.as_ref().is_some_and(|extras| !extras.fresh.is_empty()) {
                self.running = Running::idle(agent);
                self.commit();
            }
        }
        let mut changes = self.take_changes();
        changes.parcels = self.peers.as_mut().map_or(Vec::new(), |peers| peers.take_parcels());
        if !self.machine.host.keep(changes) {
            self.exit.get_or_insert(0);
        }
        let Some(keeping) = &mut self.keeping else { return true };
        (keeping.steps, keeping.breaths) = (0, 0);
        let messages = std::mem::take(&mut keeping.messages);
        self.show_held(messages);
        true
    }
}

/// Taking notes. Each does nothing in a run that keeps no state.
impl Runtime<'_> {
    #[inline(always)]
    fn book(&mut self) -> Option<&mut Book> {
        self.keeping.as_mut()?.book(self.running.agent)
    }

    /// Changes the running agent's ledger.
    #[inline(always)]
    pub(super) fn note(&mut self, change: impl FnOnce(&mut Ledger)) {
        if let Some(book) = self.book() {
            change(&mut book.ledger);
        }
    }

    #[inline(always)]
    fn owe(&mut self, agent: AgentId, debt: impl FnOnce() -> Option<Debt>) {
        if let Some(keeping) = &mut self.keeping
            && let Some((debt, book)) = debt().zip(keeping.book(agent))
        {
            book.ledger.owe(debt);
        }
    }

    #[inline(always)]
    pub(super) fn note_delivery(&mut self, receiver: AgentId, item: &Item) {
        match item {
            _ if self.keeping.is_none() => {}
            Item::Message(message) => self.owe(receiver, || Subject::of(message).map(Debt::from)),
            // A single agent starts with every run.
            Item::Stop if !self.is_single(receiver) => self.owe(receiver, || Some(Subject::Stop.into())),
            _ => {}
        }
    }

    #[inline(always)]
    pub(super) fn note_receipt(&mut self, message: &Message) {
        self.note(|ledger| Subject::of(message).into_iter().for_each(|subject| ledger.take_up(subject)));
    }

    /// Were it to update the mirror again after a restart, it could undo later news.
    pub(super) fn note_mirrored(&mut self, message: &Message) {
        self.note(|ledger| Subject::of(message).into_iter().for_each(|subject| ledger.amend(subject)));
    }

    /// `due` is when the match will have held for long enough.
    pub(super) fn note_match(
        &mut self,
        id: TriggerId,
        firing: &Firing,
        columns: &[Value],
        due: Option<Instant>,
    ) {
        self.owe(self.running.agent, || {
            let matched = Value::tuple(columns[..firing.watch.projection.outputs].iter().cloned());
            Some(Debt { subject: Subject::Firing(id, identity(&firing.watch, columns)), matched, due })
        });
    }

    #[inline(always)]
    pub(super) fn note_matches(&mut self, id: TriggerId, firing: &Firing, matches: &Matches) {
        if self.keeping.is_some() {
            matches.iter().for_each(|columns| self.note_match(id, firing, columns, None));
        }
    }

    pub(super) fn note_lost_matches(&mut self, id: TriggerId, firing: &Firing, matches: &Matches) {
        self.note(|ledger| {
            matches
                .iter()
                .for_each(|columns| ledger.cancel(&Subject::Firing(id, identity(&firing.watch, columns))))
        });
    }

    #[inline(always)]
    pub(super) fn note_firing(&mut self, id: TriggerId, firing: &Firing, columns: &[Value]) {
        self.note(|ledger| ledger.take_up(Subject::Firing(id, identity(&firing.watch, columns))));
    }

    pub(super) fn note_timer(&mut self, agent: AgentId, trigger: TriggerId, due: Instant) {
        self.owe(agent, || Some(Debt { due: Some(due), ..Subject::Timer(trigger).into() }));
    }

    pub(super) fn note_tick(&mut self, trigger: TriggerId) {
        self.note(|ledger| ledger.take_up(Subject::Timer(trigger)));
    }

    pub(super) fn note_rule(&mut self, clause: &Value) {
        self.book().into_iter().for_each(|book| book.unsaved_rules.push(clause.clone()));
    }

    pub(super) fn note_interest(&mut self, terms: &Rc<Terms>) {
        self.book().into_iter().for_each(|book| book.unsaved_interests.push(terms.clone()));
    }

    #[inline]
    pub(super) fn note_birth(&mut self, agent: AgentId) {
        if self.keeping.is_none() {
            return;
        }
        let (starter, has_begun) = (self.starter(), self.agents[agent].life == Life::Running);
        let Some(keeping) = &mut self.keeping else { return };
        keeping.last_owner += 1;
        keeping
            .books
            .insert(agent, Book { owner: keeping.last_owner, starter, has_begun, ..Book::default() });
        keeping.book(agent);
    }

    /// If a crash comes before its cleanups have ended, the next run has only to stop it.
    pub(super) fn note_stopping(&mut self) {
        if self.keeping.is_some() && !self.is_single(self.running.agent) {
            self.note(Ledger::cancel_all);
            self.note_delivery(self.running.agent, &Item::Stop);
        }
    }

    /// Comes while the agent still has its vars and facts.
    pub(super) fn note_death(&mut self) {
        let agent = self.running.agent;
        let Some(mut book) = self.keeping.as_mut().and_then(|keeping| keeping.books.remove(&agent)) else {
            return;
        };
        let is_single = self.is_single(agent);
        let Some(mut keeping) = self.keeping.take() else { return };
        if is_single {
            book.ledger.cancel_all();
            self.save_agent(agent, &mut book, true, &keeping.layout, &mut keeping.changes);
        } else if book.standing.is_some() {
            keeping.changes.removed_agents.push(book.owner);
        }
        keeping.unclaimed.remove(&Claim::Keyed(agent));
        self.keeping = Some(keeping);
    }

    /// What other nodes send counts as a step, since the next commit must hold it.
    pub(super) fn note_arrival(&mut self) {
        self.keeping.iter_mut().for_each(|keeping| keeping.steps += 1);
    }

    pub(super) fn note_stopped_group(&mut self, group: u64) {
        if let Some(keeping) = &mut self.keeping {
            let name = format!("{}{group}", CounterRow::STOPPED_GROUP);
            keeping.changes.written.counters.push(CounterRow { name, value: 1 });
        }
    }

    /// The restored agent that a `spawn` stands for, if there is one. `named` is the agent with its key.
    pub(super) fn claim(
        &mut self,
        kind: KindId,
        named: Option<AgentId>,
        parameters: &[Value],
    ) -> Option<AgentId> {
        self.keeping.as_ref()?;
        let claim = match named {
            Some(agent) => Claim::Keyed(agent),
            None => Claim::Unkeyed(self.starter()?, kind, cloned(parameters)),
        };
        let alike = self.keeping.as_mut()?.unclaimed.get_mut(&claim)?;
        let agent = std::iter::from_fn(|| alike.pop_front()).find(|&agent| self.agents[agent].is_alive())?;
        self.keeping.as_mut()?.book(agent);
        Some(agent)
    }

    /// The running agent, if the running recipe is its `on start`.
    fn starter(&self) -> Option<Owner> {
        self.owner_of(self.running.agent).filter(|_| self.is_in_start())
    }

    pub(super) fn owner_of(&self, agent: AgentId) -> Option<Owner> {
        Some(self.keeping.as_ref()?.books.get(&agent)?.owner)
    }

    pub(super) fn is_in_start(&self) -> bool {
        self.running.instance.map_or(&self.running.origin, |id| &self.instances[id].origin).trigger.is_none()
    }

    fn is_single(&self, agent: AgentId) -> bool {
        self.machine.program.schema.kinds[self.machine.names[agent].kind].single
    }
}
