//! The network between the threads of one process: a queue for each, all under one lock.
//!
//! A visit posts all its bundles at once, which makes delivery causal. The lock also sees when every
//! thread is idle, and then moves the simulated clock or ends the run.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::Network;
use crate::bindings::Bell;
use crate::runtime::nodes::{Arrival, Parcel, Phase, Visit};

/// A sender waits for a thread that has so many bytes still to take.
const CROWDED: usize = 1 << 20;
/// For how long, for each time that many. It goes on in the end, since its other agents have a right to run.
const PATIENCE: Duration = Duration::from_millis(10);
/// How long an idle thread watches for mail before it sleeps. Waking costs more than most answers take.
const VIGIL: Duration = Duration::from_micros(50);

pub struct Thread {
    shared: Arc<Shared>,
    index: usize,
    keeps_vigil: bool,
}

struct Shared {
    desks: Mutex<Vec<Desk>>,
    /// Signalled when a thread has started, or has taken its mail while another waits for that.
    changed: Condvar,
    has_mail: Vec<AtomicBool>,
    is_simulated: bool,
}

#[derive(Default)]
struct Desk {
    mail: Vec<Arrival>,
    bytes: usize,
    /// `None` until its first visit.
    phase: Option<Phase>,
    /// While it sleeps.
    bell: Option<Bell>,
    is_held_up: bool,
}

pub fn connect(count: usize, is_simulated: bool) -> Vec<Thread> {
    let shared = Arc::new(Shared {
        desks: Mutex::new((0..count).map(|_| Desk::default()).collect()),
        changed: Condvar::new(),
        has_mail: (0..count).map(|_| AtomicBool::new(false)).collect(),
        is_simulated,
    });
    let keeps_vigil = std::thread::available_parallelism().is_ok_and(|cores| cores.get() >= count);
    (0..count).map(|index| Thread { shared: shared.clone(), index, keeps_vigil }).collect()
}

type Desks<'a> = MutexGuard<'a, Vec<Desk>>;

impl Shared {
    fn lock(&self) -> Desks<'_> {
        self.desks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn deliver(&self, desks: &mut [Desk], thread: usize, arrival: Arrival) {
        let desk = &mut desks[thread];
        match desk.phase {
            Some(Phase::Ending(_)) => return,
            Some(Phase::Idle { .. }) => desk.phase = Some(Phase::Busy),
            _ => {}
        }
        if let Arrival::Bundle(bytes) = &arrival {
            desk.bytes += bytes.len();
        }
        desk.mail.push(arrival);
        self.has_mail[thread].store(true, Ordering::Relaxed);
        desk.bell.take().iter().for_each(Bell::ring);
    }

    fn deliver_to_all(&self, desks: &mut [Desk], arrival: &Arrival) {
        (0..desks.len()).for_each(|thread| self.deliver(desks, thread, arrival.clone()));
    }

    /// Acts if no thread has work.
    fn settle(&self, desks: &mut [Desk]) {
        let (mut earliest, mut any_is_live) = (None, false);
        for desk in desks.iter() {
            match desk.phase {
                Some(Phase::Idle { next, is_live }) => {
                    earliest = earliest.into_iter().chain(next).min();
                    any_is_live |= is_live;
                }
                Some(Phase::Ending(_)) => {}
                _ => return,
            }
        }
        match earliest {
            Some(time) if self.is_simulated => self.deliver_to_all(desks, &Arrival::Time(time)),
            None if !any_is_live => self.deliver_to_all(desks, &Arrival::Over),
            _ => {}
        }
    }
}

impl Thread {
    /// A thread that is itself held up will take nothing, so waiting for it would help neither.
    fn hold_up<'a>(&self, mut desks: Desks<'a>, receiver: usize) -> Desks<'a> {
        let is_crowded = |desks: &mut Vec<Desk>| {
            let Desk { bytes, phase, is_held_up, .. } = desks[receiver];
            bytes > CROWDED && !is_held_up && !matches!(phase, Some(Phase::Ending(_)))
        };
        if !is_crowded(&mut desks) {
            return desks;
        }
        desks[self.index].is_held_up = true;
        let patience = PATIENCE * (desks[receiver].bytes / CROWDED).min(100) as u32;
        let waited = self.shared.changed.wait_timeout_while(desks, patience, is_crowded);
        let (mut desks, _) = waited.unwrap_or_else(PoisonError::into_inner);
        desks[self.index].is_held_up = false;
        desks
    }

    fn keep_vigil(&self) {
        let began = Instant::now();
        while !self.shared.has_mail[self.index].load(Ordering::Relaxed) && began.elapsed() < VIGIL {
            std::hint::spin_loop();
        }
    }

    fn end(&self, desks: &mut [Desk], status: Option<u8>) {
        desks[self.index].phase = Some(Phase::Ending(status));
        status.into_iter().for_each(|status| self.shared.deliver_to_all(desks, &Arrival::Exit(status)));
        self.shared.settle(desks);
        self.shared.changed.notify_all();
    }
}

impl Network for Thread {
    fn visit(&mut self, Visit { parcels, phase }: Visit, bell: &Bell, arrivals: &mut Vec<Arrival>) {
        let (shared, own) = (&*self.shared, self.index);
        let has_mail = || shared.has_mail[own].load(Ordering::Relaxed);
        if parcels.is_empty() && (phase == Phase::Crowded || phase == Phase::Busy && !has_mail()) {
            return;
        }
        let (mut desks, mut fullest) = (shared.lock(), None);
        desks[own].bell = None;
        desks[own].phase = Some(if let Phase::Idle { .. } = phase { Phase::Busy } else { phase });
        for parcel in parcels {
            if let Parcel::Bundle(thread, bytes) = parcel {
                shared.deliver(&mut desks, thread, Arrival::Bundle(bytes));
                fullest = fullest.max(Some((desks[thread].bytes, thread)));
            }
        }
        match (phase, fullest) {
            (Phase::Ending(status), _) => return self.end(&mut desks, status),
            // The declarations of all single agents have run before any takes a step.
            (Phase::Starting, _) => {
                shared.changed.notify_all();
                let waited =
                    shared.changed.wait_while(desks, |desks| desks.iter().any(|desk| desk.phase.is_none()));
                desks = waited.unwrap_or_else(PoisonError::into_inner);
            }
            (Phase::Idle { .. }, _) if !has_mail() => {
                desks[own].phase = Some(phase);
                shared.settle(&mut desks);
                if self.keeps_vigil && !has_mail() {
                    drop(desks);
                    self.keep_vigil();
                    desks = shared.lock();
                }
                desks[own].bell = (!has_mail()).then(|| bell.clone());
            }
            (Phase::Waiting, _) => desks[own].bell = (!has_mail()).then(|| bell.clone()),
            (Phase::Busy | Phase::Crowded, Some((_, receiver))) => desks = self.hold_up(desks, receiver),
            _ => {}
        }
        if phase != Phase::Crowded {
            arrivals.append(&mut desks[own].mail);
            shared.has_mail[own].store(false, Ordering::Relaxed);
            if std::mem::take(&mut desks[own].bytes) > CROWDED {
                shared.changed.notify_all();
            }
        }
    }
}

/// A thread that never gets to its last visit must not leave the others waiting.
impl Drop for Thread {
    fn drop(&mut self) {
        let mut desks = self.shared.lock();
        if !matches!(desks[self.index].phase, Some(Phase::Ending(_))) {
            self.end(&mut desks, Some(1));
        }
    }
}
