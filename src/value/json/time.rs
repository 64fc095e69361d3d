//! Times and durations as texts.

use std::sync::LazyLock;

use oxsdatatypes::{DateTime, DayTimeDuration, Decimal};

/// A `Decimal` counts in units of 10^-18.
const PER_MICROSECOND: i128 = 1_000_000_000_000;

static EPOCH: LazyLock<DateTime> = LazyLock::new(|| "1970-01-01T00:00:00Z".parse().expect("it is a time"));

fn microseconds(duration: DayTimeDuration) -> Option<i64> {
    i128::from_be_bytes(duration.as_seconds().to_be_bytes()).div_euclid(PER_MICROSECOND).try_into().ok()
}

/// RFC 3339, in UTC and to the microsecond.
pub fn show_time(microseconds: i64) -> String {
    let seconds = Decimal::from_be_bytes((i128::from(microseconds) * PER_MICROSECOND).to_be_bytes());
    let time = EPOCH.checked_add_day_time_duration(DayTimeDuration::new(seconds));
    time.expect("a `DateTime` reaches further than a `Time`").to_string()
}

/// RFC 3339. A time without an offset is in UTC, and a date alone is its midnight. An offset may be `+0100` or `+01`.
pub fn read_time(text: &str) -> Option<i64> {
    read_usual_time(text).or_else(|| {
        let mut text = text.trim().to_ascii_uppercase().replacen(' ', "T", 1);
        if !text.contains('T') {
            text.push_str("T00:00:00");
        }
        let clock = text.split_once('T')?.1;
        match clock.find(['Z', '+', '-']).map(|at| &clock.as_bytes()[at..]) {
            None => text.push('Z'),
            Some([_, _, _]) => text.push_str(":00"),
            Some([_, _, _, b'0'..=b'9', b'0'..=b'9']) => text.insert(text.len() - 2, ':'),
            Some(_) => {}
        }
        read_usual_time(&text).or_else(|| microseconds(text.parse::<DateTime>().ok()?.checked_sub(*EPOCH)?))
    })
}

/// Whole seconds in UTC since 1970, which need no decimal arithmetic (`cargo bench -- load`).
fn read_usual_time(text: &str) -> Option<i64> {
    let is_usual = text.len() == "1970-01-01T00:00:00Z".len() && !text.contains('.');
    let time = is_usual.then(|| humantime::parse_rfc3339(text).ok())??;
    time.duration_since(std::time::UNIX_EPOCH).ok()?.as_micros().try_into().ok()
}

/// As programs write it, such as `1h30m`, or as ISO 8601 does, such as `PT1H30M`.
pub fn read_duration(text: &str) -> Option<i64> {
    let text = text.trim();
    let (sign, length) = text.strip_prefix('-').map_or((1, text), |length| (-1, length));
    if length.starts_with('P') {
        return microseconds(text.parse().ok()?);
    }
    (sign * i128::try_from(humantime::parse_duration(length).ok()?.as_micros()).ok()?).try_into().ok()
}
