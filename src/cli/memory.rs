//! The ceiling on the memory of the process.
//!
//! No limit on one list or one mailbox bounds their sum, and a system that runs out kills a process
//! without a word, and perhaps another one. So a thread watches from outside: it costs the work nothing,
//! and sees every way to grow. It reads `/proc`, and where there is none it does nothing.

use std::sync::OnceLock;
use std::time::Duration;

use super::{FAILED, misused, remark};

/// Gets the reason once the ceiling is passed. A run that sees it ends in order, and says where it was.
pub static ALARM: OnceLock<String> = OnceLock::new();

const VARIABLE: &str = "TILA_MAX_MEMORY";
/// The shortest time between two looks. Most commands are over before the first.
const TICK: Duration = Duration::from_millis(20);
/// More bytes than a process can take in one tick. Far from the ceiling, the looks are rare.
const FASTEST_GROWTH: u64 = 128 << 20;
/// How many ticks a run has to end by itself.
const GRACE: u32 = 50;

pub fn watch() -> Result<(), u8> {
    let chosen = std::env::var(VARIABLE).ok().filter(|text| !text.is_empty()).map(|text| {
        size(&text).ok_or_else(|| misused(format!("{VARIABLE} is a size such as 500M or 8G, not `{text}`")))
    });
    let chosen = chosen.transpose()?;
    let guard = move || {
        std::thread::sleep(TICK);
        chosen.or_else(default_ceiling).and_then(guard)
    };
    // A process that may not have another thread runs unwatched.
    _ = std::thread::Builder::new().stack_size(128 << 10).spawn(guard);
    Ok(())
}

/// Returns only if the memory cannot be measured.
fn guard(ceiling: u64) -> Option<()> {
    while let Some(room) = ceiling.checked_sub(in_use()?) {
        std::thread::sleep(TICK * (room / FASTEST_GROWTH).clamp(1, 100) as u32);
    }
    let reason = ALARM.get_or_init(|| {
        format!("this needs more than {} MiB of memory; {VARIABLE} sets that limit", ceiling >> 20)
    });
    let overdraft = ceiling + (ceiling / 4).max(FASTEST_GROWTH);
    for _ in (0..GRACE).take_while(|_| in_use().is_some_and(|used| used < overdraft)) {
        std::thread::sleep(TICK);
    }
    remark(&format!("error: {reason}\n"));
    std::process::exit(FAILED.into())
}

/// Leaves room for the rest of the machine, and for a large vector to be copied as it grows.
fn default_ceiling() -> Option<u64> {
    let containers = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    let container = containers.into_iter().find_map(|path| number_in(path, ""));
    let machine = number_in("/proc/meminfo", "MemTotal:").map(|kibibytes| kibibytes << 10);
    let addresses = number_in("/proc/self/limits", "Max address space");
    let shares = [machine.map(|it| it / 2), container.map(|it| it / 4 * 3), addresses.map(|it| it / 3)];
    shares.into_iter().flatten().min()
}

/// Files that are mapped, such as the program's own, do not count.
fn in_use() -> Option<u64> {
    number_in("/proc/self/status", "RssAnon:").map(|kibibytes| kibibytes << 10)
}

/// The number after the heading of a line.
fn number_in(path: &str, heading: &str) -> Option<u64> {
    let text = std::fs::read_to_string(path).ok()?;
    text.lines().find_map(|line| line.strip_prefix(heading))?.split_whitespace().next()?.parse().ok()
}

fn size(text: &str) -> Option<u64> {
    let text = text.trim().to_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic)?);
    let shift = match unit {
        "M" | "MB" | "MIB" => 20,
        "G" | "GB" | "GIB" => 30,
        "T" | "TB" | "TIB" => 40,
        _ => return None,
    };
    let bytes = number.trim().parse::<f64>().ok()? * (1u64 << shift) as f64;
    (1.0..1e18).contains(&bytes).then_some(bytes as u64)
}
