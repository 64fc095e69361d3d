//! One line on a terminal that says how far a long check has come.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::{is_dumb, remark};
use crate::formats::Progress;

/// A check that is over by then shows nothing.
const PATIENCE: Duration = Duration::from_millis(400);
const REFRESH: Duration = Duration::from_millis(100);
/// In characters. A line that wraps could not be erased.
const WIDEST: usize = 64;
const ERASE: &str = "\r\u{1b}[K";

/// `work` must write nothing to the terminal itself.
pub fn showing_progress<T>(work: impl FnOnce(&Progress) -> T) -> T {
    let progress = &Progress::default();
    if !io::stderr().is_terminal() || is_dumb() {
        return work(progress);
    }
    std::thread::scope(|scope| {
        let (_working, finished) = mpsc::channel::<()>();
        scope.spawn(move || {
            let (start, mut wait) = (Instant::now(), PATIENCE);
            while finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
                let stage = Vec::from_iter(progress.describe().chars());
                let stage = String::from_iter(&stage[stage.len().saturating_sub(WIDEST)..]);
                remark(&format!("{ERASE}{stage} ({:.1} s)", start.elapsed().as_secs_f64()));
                wait = REFRESH;
            }
            if wait == REFRESH {
                remark(ERASE);
            }
        });
        work(progress)
    })
}
