//! Time limits, written as Go durations.

use std::time::Duration;

use serde::{Deserialize, Deserializer};

use super::checked;

/// Each unit in seconds. A longer name comes before one that it starts with.
const UNITS: [(&str, f64); 8] = [
    ("ns", 1e-9),
    ("us", 1e-6),
    ("\u{b5}s", 1e-6),
    ("\u{3bc}s", 1e-6),
    ("ms", 1e-3),
    ("s", 1.0),
    ("m", 60.0),
    ("h", 3600.0),
];

/// How long it may take, such as 90s or 1h30m. 0s is no limit.
#[derive(Clone, Copy)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String", extend(
    "type" = ["string", "integer"],
    "minimum" = 0,
    "maximum" = 0,
    "pattern" = r"^\+?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$",
)))]
pub struct Timeout(pub Option<Duration>);

impl Timeout {
    pub const NONE: Timeout = Timeout(None);

    pub const fn seconds(seconds: u64) -> Timeout {
        Timeout(Some(Duration::from_secs(seconds)))
    }
}

impl Default for Timeout {
    fn default() -> Timeout {
        Timeout::seconds(120)
    }
}

impl<'de> Deserialize<'de> for Timeout {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Timeout, D::Error> {
        checked::text(deserializer, |text| {
            let duration = go_duration(text).ok_or("expected a duration with a unit, such as 90s or 1h30m")?;
            Ok(if duration.is_zero() { Timeout::NONE } else { Timeout(Some(duration)) })
        })
    }
}

fn go_duration(text: &str) -> Option<Duration> {
    let mut rest = text.strip_prefix('+').unwrap_or(text);
    if rest == "0" {
        return Some(Duration::ZERO);
    }
    let mut seconds = 0.0;
    loop {
        let (number, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let (unit, unit_seconds) = UNITS.into_iter().find(|(unit, _)| after.starts_with(unit))?;
        seconds += number.parse::<f64>().ok()? * unit_seconds;
        rest = &after[unit.len()..];
        if rest.is_empty() {
            return Duration::try_from_secs_f64(seconds).ok();
        }
    }
}
