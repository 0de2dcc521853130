//! Numbers as the tables and charts show them.

use crate::{Choice, Outcome};

/// The headings of a comparison, after the policy's name.
pub const HEADINGS: [&str; 6] =
    ["Pod-seconds", "Mean wait", "p99 wait", "Peak pods", "Cold starts", "Panics"];

/// An outcome's figures under [`HEADINGS`].
pub fn cells(outcome: &Outcome) -> [String; 6] {
    [
        grouped(outcome.pod_seconds),
        span(outcome.mean_wait_seconds),
        span(outcome.p99_wait_seconds),
        grouped(outcome.peak_pods as f64),
        grouped(outcome.cold_starts as f64),
        grouped(outcome.panics as f64),
    ]
}

/// A whole number with its thousands marked: 80,338.
pub fn grouped(number: f64) -> String {
    let mut text = format!("{number:.0}");
    for at in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(at, ',');
    }
    text
}

/// Seconds in the unit that suits them, to about three digits.
pub fn span(seconds: f64) -> String {
    let (value, unit) = match seconds {
        172_800.0.. => (seconds / 86_400.0, "days"),
        7200.0.. => (seconds / 3600.0, "h"),
        600.0.. => (seconds / 60.0, "min"),
        _ => (seconds, "s"),
    };
    let decimals = match value {
        100.0.. => 0,
        10.0.. => 1,
        1.0.. => 2,
        _ => 3,
    };
    format!("{} {unit}", short(value, decimals))
}

/// A number with at most this many decimals.
pub fn short(number: f64, decimals: usize) -> String {
    let text = format!("{number:.decimals$}");
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

/// What a search changed, on one line.
pub fn settings(choice: &Choice) -> String {
    let pairs: Vec<_> = choice.iter().map(|(key, value)| format!("{key}={value}")).collect();
    if pairs.is_empty() { "unchanged".into() } else { pairs.join(" ") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_about_three_digits() {
        assert_eq!([0.4, 999.0, 1000.0, 1234567.0].map(grouped), ["0", "999", "1,000", "1,234,567"]);
        let spans = [0.0, 0.0154, 6.535, 30.0, 100.0, 3436.0, 1_209_600.0].map(span);
        assert_eq!(spans, ["0 s", "0.015 s", "6.54 s", "30 s", "100 s", "57.3 min", "14 days"]);
    }
}
