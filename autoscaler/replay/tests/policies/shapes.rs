//! Seeded traffic of other shapes, with other start-up times and limits.

use bellows_policy::{PolicyName, Settings};
use bellows_replay::Trace;

use crate::{Ratio, compare, run, settings};

/// Start-up seconds, and requests that a pod takes.
const PODS: [(u64, u32); 4] = [(30, 4), (3, 4), (10, 1), (90, 16)];

/// Poisson arrivals for `length` seconds at `rate`, which is never above `peak`. Durations have an
/// Erlang distribution with this `mean`.
fn traffic(length: f64, mean: f64, peak: f64, rate: impl Fn(f64) -> f64) -> Trace {
    let mut random = fastrand::Rng::with_seed(1);
    let mut exponential = || -(1.0 - random.f64()).ln();
    let (mut now, mut requests) = (0.0, Vec::new());
    while now < length {
        if (-exponential()).exp() < rate(now) / peak {
            requests.push((now, mean * exponential().midpoint(exponential())));
        }
        now += exponential() / peak;
    }
    Trace::from_requests(requests).expect("the requests are valid")
}

fn steady(length: f64, mean: f64, rate: f64) -> Trace {
    traffic(length, mean, rate, |_| rate)
}

fn bursts(on: f64, period: f64) -> Trace {
    traffic(3600.0, 1.0, 20.0, |now| if now % period < on { 20.0 } else { 0.0 })
}

/// Checks that no kind of pod gives more than these multiples of pod-seconds and waiting. Waiting may
/// instead be longer by no more than `most.longer`.
#[track_caller]
fn at_most(most: Ratio, traces: &[(&str, Trace)]) {
    let ratios = traces
        .iter()
        .flat_map(|(name, trace)| PODS.map(|(startup, limit)| compare(name, trace, startup, limit)));
    let worse =
        Vec::from_iter(ratios.filter(|ratio| {
            ratio.pods > most.pods || (ratio.wait > most.wait && ratio.longer > most.longer)
        }));
    assert!(worse.is_empty(), "{worse:?}");
}

#[test]
fn bursts_of_any_period_take_fewer_pods_and_wait_less() {
    let traces = [
        ("5 s in 30", bursts(5.0, 30.0)),
        ("20 s in 120", bursts(20.0, 120.0)),
        ("120 s in 240", bursts(120.0, 240.0)),
        ("60 s in 900", bursts(60.0, 900.0)),
    ];
    at_most(Ratio { pods: 0.85, wait: 1.0, longer: 0.0 }, &traces);
}

#[test]
fn steady_traffic_takes_no_more_pods() {
    let traces = [
        ("3 a second", steady(3600.0, 1.0, 3.0)),
        ("40 a second", steady(1800.0, 1.0, 40.0)),
        ("0.1 s each", steady(600.0, 0.1, 100.0)),
    ];
    at_most(Ratio { pods: 1.0, wait: 1.25, longer: 0.0 }, &traces);
}

#[test]
fn slow_changes_and_long_requests_take_about_as_many_pods() {
    let traces = [
        ("ramp", traffic(1800.0, 1.0, 50.0, |now| 50.0 * (1.0 - (now / 900.0 - 1.0).abs()))),
        ("wave", traffic(1800.0, 2.0, 40.0, |now| 22.0 + 18.0 * (now / 95.0).sin())),
        ("60 s each", steady(3600.0, 60.0, 0.7)),
    ];
    at_most(Ratio { pods: 1.0, wait: 1.25, longer: 0.06 }, &traces);
}

#[test]
fn sparse_calls_may_buy_less_waiting_with_more_pods() {
    let traces = [
        ("every 2 min", steady(14_400.0, 1.0, 1.0 / 120.0)),
        ("every 15 min", steady(36_000.0, 1.0, 1.0 / 900.0)),
    ];
    at_most(Ratio { pods: 1.6, wait: 1.02, longer: 0.0 }, &traces);
}

#[test]
fn the_wait_cost_trades_pods_for_waiting() {
    // Bursts of many sizes, so that there is something to choose.
    let trace = traffic(3600.0, 1.0, 60.0, |now| {
        if now % 70.0 < 8.0 { 60.0 / (1.0 + (now / 70.0).floor() * 5.0 % 12.0) } else { 0.2 }
    });
    let outcomes = [1.0, 15.0, 300.0]
        .map(|wait_cost| run(&trace, 30, Settings { wait_cost, ..settings(PolicyName::Adaptive, 4) }));
    for pair in outcomes.windows(2) {
        assert!(pair[0].pod_seconds < pair[1].pod_seconds);
        assert!(pair[0].mean_wait_seconds > pair[1].mean_wait_seconds);
    }
}
