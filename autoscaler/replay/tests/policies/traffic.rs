//! Seeded traffic of several shapes.

use bellows_replay::Trace;

use crate::trace;

/// The policy's constants were chosen with other seeds.
const SEED: u64 = 11;

/// Poisson arrivals for `length` seconds at `rate`, which is never above `peak`. Durations have an
/// Erlang distribution with this `mean`.
pub(crate) fn poisson(length: f64, mean: f64, peak: f64, rate: impl Fn(f64) -> f64) -> Trace {
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut exponential = || -(1.0 - random.f64()).ln();
    let (mut now, mut requests) = (0.0, Vec::new());
    while now < length {
        if (-exponential()).exp() < rate(now) / peak {
            requests.push((now, mean * exponential().midpoint(exponential())));
        }
        now += exponential() / peak;
    }
    trace(requests)
}

pub(crate) fn steady(length: f64, mean: f64, rate: f64) -> Trace {
    poisson(length, mean, rate, |_| rate)
}

fn bursts(on: f64, period: f64) -> Trace {
    poisson(3600.0, 1.0, 20.0, |now| if now % period < on { 20.0 } else { 0.0 })
}

/// 44 requests of 0.2 s within 44 ms, about every two seconds.
pub(crate) fn batches(length: f64) -> Trace {
    let batch = |index: u32| (0..44).map(move |at| (f64::from(index) * 2.03 + f64::from(at) / 1e3, 0.2));
    trace((0..(length / 2.03) as u32).flat_map(batch))
}

/// A call of a second every 15 minutes, give or take a second.
pub(crate) fn calls(count: u32) -> impl Iterator<Item = (f64, f64)> {
    (0..count).map(|index| (f64::from(index) * 900.0 + f64::from(index * 7 % 3) * 0.4, 1.0))
}

/// The shapes of the manual.
pub(crate) fn shapes() -> Vec<(&'static str, Trace)> {
    vec![
        ("On for 5 s in 30", bursts(5.0, 30.0)),
        ("On for 20 s in 120", bursts(20.0, 120.0)),
        ("On for 2 min in 4", bursts(120.0, 240.0)),
        ("On for 1 min in 15", bursts(60.0, 900.0)),
        ("3 a second", steady(3600.0, 1.0, 3.0)),
        ("40 a second", steady(1800.0, 1.0, 40.0)),
        ("100 a second of 0.1 s", steady(600.0, 0.1, 100.0)),
        ("240 a second of 5 ms", steady(600.0, 0.005, 240.0)),
        ("Batches of 44", batches(1200.0)),
        ("Requests of 60 s", steady(3600.0, 60.0, 0.7)),
        ("A ramp", poisson(1800.0, 1.0, 50.0, |now| 50.0 * (1.0 - (now / 900.0 - 1.0).abs()))),
        ("A wave", poisson(1800.0, 2.0, 40.0, |now| 22.0 + 18.0 * (now / 95.0).sin())),
        ("Random calls, 2 min apart", steady(14_400.0, 1.0, 1.0 / 120.0)),
        ("Random calls, 15 min apart", steady(36_000.0, 1.0, 1.0 / 900.0)),
        ("A call every 15 min", trace(calls(40))),
    ]
}
