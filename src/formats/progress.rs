//! How far a long check has come. The check writes it, and another thread may show it.

use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
pub struct Progress {
    stage: Mutex<(String, usize)>,
    done: AtomicUsize,
}

impl Progress {
    /// Starts a stage of `total` steps, which is 0 if their number is not known.
    pub fn begin(&self, stage: impl Into<String>, total: usize) {
        self.reach(0);
        *self.stage.lock().expect("no holder panics") = (stage.into(), total);
    }

    /// Cheap enough to call at every step.
    pub fn reach(&self, done: usize) {
        self.done.store(done, Relaxed);
    }

    /// Such as "reading pizza.owl, 40%".
    pub fn describe(&self) -> String {
        let (stage, total) = self.stage.lock().expect("no holder panics").clone();
        match (self.done.load(Relaxed).min(total) as u64 * 100).checked_div(total as u64) {
            Some(percent) => format!("{stage}, {percent}%"),
            None => stage,
        }
    }
}
