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

/// The cost of the ideal plan, if that is among `outcomes` and others can be measured by it.
#[doc(hidden)]
pub fn ideal_cost<'a>(mut outcomes: impl Iterator<Item = &'a Outcome>) -> Option<f64> {
    outcomes.find(|it| it.cost_floor.is_some() && it.cost > 0.0).map(|it| it.cost)
}

/// [`HEADINGS`], and those of the cost.
#[doc(hidden)]
pub fn headings(ideal: Option<f64>) -> impl Iterator<Item = &'static str> {
    HEADINGS.into_iter().chain(["Cost"]).chain(ideal.map(|_| "× ideal"))
}

/// An outcome's figures under [`headings`].
#[doc(hidden)]
pub fn row(outcome: &Outcome, ideal: Option<f64>) -> impl Iterator<Item = String> {
    let multiple = ideal.map(|ideal| format!("{:.2}", outcome.cost / ideal));
    cells(outcome).into_iter().chain([grouped(outcome.cost)]).chain(multiple)
}

/// How far the ideal plan can be trusted, if it is among `outcomes`.
#[doc(hidden)]
pub fn on_ideal<'a>(mut outcomes: impl Iterator<Item = &'a Outcome>) -> Option<String> {
    let (cost, floor) = outcomes.find_map(|it| Some((it.cost, it.cost_floor?)))?;
    let (is_exact, [cost, floor]) = (floor >= cost * (1.0 - 1e-6), [cost, floor].map(grouped));
    Some(match is_exact {
        true => "ideal is free of all settings, and exact: no plan can cost less.".into(),
        false => format!(
            "ideal is the best plan found, free of all settings. The cheapest of all costs from {floor} to {cost}."
        ),
    })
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
