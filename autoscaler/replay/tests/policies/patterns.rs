//! Traffic that repeats.

use bellows_policy::PolicyName::{Adaptive, Knative};
use bellows_replay::{Outcome, Trace};

use crate::{
    Pods, trace,
    traffic::{calls, poisson},
};

const DAY: f64 = 86_400.0;

fn waited(trace: &Trace, outcome: &Outcome) -> f64 {
    outcome.mean_wait_seconds * trace.requests() as f64
}

#[test]
fn a_regular_call_finds_a_pod_once_it_has_come_a_few_times() {
    for pods in [Pods(3, 0), Pods(30, 4), Pods(120, 16), Pods(120, 0)] {
        let [few, many] = [4, 40].map(|count| pods.run(&trace(calls(count)), Adaptive));
        assert_eq!(many.cold_starts, few.cold_starts, "{pods:?}");
        let knative = pods.run(&trace(calls(40)), Knative);
        assert!(many.pod_seconds < knative.pod_seconds * 1.15, "{pods:?}: it keeps a pod between the calls");
    }
}

#[test]
fn it_does_so_among_calls_at_random() {
    let mut random = fastrand::Rng::with_seed(7);
    let others = Vec::from_iter((0..20).map(|_| (random.f64() * 36_000.0, 1.0)));
    let outcome = Pods(30, 0).run(&trace(calls(40).chain(others)), Adaptive);
    assert!(outcome.cold_starts <= 20 + 6, "{}", outcome.cold_starts);
}

#[test]
fn a_pattern_that_stops_stops_costing() {
    let pods = Pods(30, 4);
    let [soon, late] = [DAY, 30.0 * DAY].map(|at| pods.run(&trace(calls(10).chain([(at, 1.0)])), Adaptive));
    let until_the_end = pods.run(&trace(calls(10)), Adaptive).pod_seconds;
    assert!((late.pod_seconds - soon.pod_seconds).abs() < 2.0);
    // The last call's stable window, three starts in vain, and the late call.
    assert!(late.pod_seconds - until_the_end < 5.0 * (30.0 + 70.0), "{}", late.pod_seconds - until_the_end);
}

#[test]
fn a_working_days_pods_are_ready_in_the_morning_even_after_a_weekend() {
    let (pods, rate) = (Pods(120, 4), |now: f64| {
        let is_open = (now / DAY) % 7.0 < 5.0 && (8.0..9.0).contains(&(now % DAY / 3600.0));
        if is_open { 2.0 } else { 0.0 }
    });
    // The run starts with Monday's first request, so a day more is always a whole day.
    let [first, wednesday, next_monday] = [1.0, 3.0, 8.0].map(|days| {
        let trace = poisson(days * DAY, 10.0, 2.0, rate);
        let outcome = pods.run(&trace, Adaptive);
        (outcome.cold_starts, waited(&trace, &outcome))
    });
    assert_eq!((wednesday.0, next_monday.0), (3, 3));
    assert!(next_monday.1 - wednesday.1 < first.1 / 4.0, "{first:?} {wednesday:?} {next_monday:?}");
}

#[test]
fn calls_at_random_neither_make_a_pattern_nor_keep_one_alive() {
    let (pods, mut random) = (Pods(30, 4), fastrand::Rng::with_seed(7));
    for calls_a_day in [3, 15, 24] {
        let others = Vec::from_iter((0..60 * calls_a_day).map(|_| ((6.0 + random.f64() * 60.0) * DAY, 1.0)));
        let daily = (0..6).map(|day| (f64::from(day) * DAY + random.f64() * 1200.0, 1.0));
        let trace = trace(daily.chain(others));
        let ratio = pods.run(&trace, Adaptive).cost / pods.run(&trace, Knative).cost;
        assert!(ratio <= 1.1, "{calls_a_day}: {ratio}");
    }
}
