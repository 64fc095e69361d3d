//! The work that an agent owes: messages to handle, matches to fire for, and timers.
//!
//! A debt stays from when it arises until the recipe that it starts has ended, so a restart owes whatever
//! was unfinished. One that is paid between two commits is never written.
//!
//! Debts are found by what they are about, so that messages and matches need carry nothing more in a run
//! that keeps no state. Those about the same thing are alike, and the oldest goes first.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::rows::WorkRow;
use crate::library::Performative;
use crate::runtime::Instant;
use crate::runtime::agent::{Message, Route};
use crate::runtime::instance::{InstanceId, Ticket};
use crate::types::{AgentId, TriggerId};
use crate::value::{Slots, Value};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Subject {
    /// The sort is that of its `WorkRow`.
    Message {
        sort: &'static str,
        performative: Performative,
        sender: AgentId,
        content: Value,
    },
    /// Its asker is on another node, and goes on waiting if this one restarts.
    Request(Ticket, AgentId, Value),
    /// With the identity of the match.
    Firing(TriggerId, Slots),
    Timer(TriggerId),
    Stop,
}

pub struct Debt {
    pub subject: Subject,
    /// For a firing, the columns of its match in a tuple.
    pub matched: Value,
    pub due: Option<Instant>,
}

#[derive(Default)]
pub struct Ledger {
    /// The serial numbers of the debts that no recipe has taken up.
    waiting: HashMap<Subject, VecDeque<i64>>,
    /// The debt of the step that is running, until its recipe waits.
    in_hand: Option<(Subject, i64)>,
    running: HashMap<InstanceId, i64>,
    unsaved: HashMap<i64, Debt>,
    /// The debts that were saved and have been paid since.
    paid: Vec<i64>,
    serial: i64,
    /// No later debt has been saved.
    saved: i64,
}

impl Subject {
    /// `None` for a message that belongs to a recipe of its sender, which sends it anew when it runs again.
    pub fn of(message: &Message) -> Option<Subject> {
        let sort = match message.route {
            Route::Event => WorkRow::MESSAGE,
            Route::Mirror => WorkRow::NEWS,
            Route::Mirrored => WorkRow::MIRRORED_NEWS,
            Route::Question(ticket)
                if ticket.as_remote().is_some() && message.performative == Performative::Request =>
            {
                return Some(Subject::Request(ticket, message.sender, message.content.clone()));
            }
            _ => return None,
        };
        let Message { performative, sender, .. } = *message;
        Some(Subject::Message { sort, performative, sender, content: message.content.clone() })
    }
}

impl From<Subject> for Debt {
    fn from(subject: Subject) -> Debt {
        Debt { subject, matched: Value::None, due: None }
    }
}

impl Ledger {
    pub fn owe(&mut self, debt: Debt) {
        self.serial += 1;
        self.waiting.entry(debt.subject.clone()).or_default().push_back(self.serial);
        self.unsaved.insert(self.serial, debt);
    }

    /// The debt is paid when the step ends, unless its recipe waits or it is put back.
    pub fn take_up(&mut self, subject: Subject) {
        if let Entry::Occupied(mut alike) = self.waiting.entry(subject) {
            let serial = alike.get_mut().pop_front();
            let subject = if alike.get().is_empty() { alike.remove_entry().0 } else { alike.key().clone() };
            self.in_hand = serial.map(|serial| (subject, serial));
        }
    }

    /// Says what is left to do of the debt in hand.
    pub fn amend(&mut self, subject: Subject) {
        if let Some((own, serial)) = &mut self.in_hand {
            self.unsaved.insert(*serial, subject.clone().into());
            *own = subject;
        }
    }

    pub fn put_back(&mut self) {
        if let Some((subject, serial)) = self.in_hand.take() {
            let alike = self.waiting.entry(subject).or_default();
            alike.insert(alike.partition_point(|&other| other < serial), serial);
        }
    }

    pub fn hand_to(&mut self, instance: InstanceId) {
        self.running.extend(self.in_hand.take().map(|(_, serial)| (instance, serial)));
    }

    pub fn end_step(&mut self) {
        self.in_hand.take().into_iter().for_each(|(_, serial)| self.pay(serial));
    }

    pub fn end_recipe(&mut self, instance: InstanceId) {
        self.running.remove(&instance).into_iter().for_each(|serial| self.pay(serial));
    }

    pub fn cancel(&mut self, subject: &Subject) {
        self.waiting.remove(subject).into_iter().flatten().for_each(|serial| self.pay(serial));
    }

    pub fn cancel_all(&mut self) {
        self.end_step();
        let waiting = std::mem::take(&mut self.waiting).into_values().flatten();
        waiting.chain(std::mem::take(&mut self.running).into_values()).for_each(|serial| self.pay(serial));
    }

    fn pay(&mut self, serial: i64) {
        self.unsaved.remove(&serial);
        self.paid.extend((serial <= self.saved).then_some(serial));
    }

    /// The debts to remove, and those to write, both in order.
    pub fn take_changes(&mut self) -> (Vec<i64>, Vec<(i64, Debt)>) {
        self.saved = self.serial;
        let mut unsaved: Vec<_> = std::mem::take(&mut self.unsaved).into_iter().collect();
        unsaved.sort_unstable_by_key(|&(serial, _)| serial);
        self.paid.sort_unstable();
        (std::mem::take(&mut self.paid), unsaved)
    }
}
