//! No absurd counts: at most 2.5 times what the load needs, or 25 pods in a first start.

use std::{fmt::Write, time::Duration};

use bellows_policy::PolicyName::{Adaptive, Knative};
use bellows_replay::{Layout, Spread, Trace};

use crate::{Pods, run, trace};

/// Runs of requests in each 10 s, as (intervals, requests), that take `millis` each.
fn counts(runs: &[(u32, u32)], millis: u64, spread: Spread) -> Trace {
    let mut file = String::from("timestamp,count\n");
    for (index, count) in runs.iter().flat_map(|&(times, count)| (0..times).map(move |_| count)).enumerate() {
        let _ = writeln!(file, "{},{count}", index * 10);
    }
    let layout = Layout { duration: Some(Duration::from_millis(millis)), spread, ..Layout::default() };
    Trace::read(file.as_bytes(), &layout).expect("the counts are valid")
}

#[test]
fn peak_cost_and_wait_stay_within_their_bounds() {
    let ramp = [(1, 167), (1, 500), (1, 833), (57, 1000)];
    let cases = [
        ("one at a time", counts(&[(60, 50)], 180, Spread::Even), Pods(120, 1), 0, 25, 251.0),
        ("a load test's ramp", counts(&ramp, 100, Spread::Random), Pods(120, 1), 0, 38, 251.0),
        ("a warm step", counts(&[(30, 300), (30, 600)], 1000, Spread::Random), Pods(30, 4), 11, 55, 41.0),
        ("no limit", counts(&[(90, 500)], 1000, Spread::Random), Pods(120, 0), 0, 25, 251.0),
        ("many are needed", counts(&[(90, 100)], 20_000, Spread::Random), Pods(30, 4), 0, 180, 90.0),
    ];
    for (name, trace, pods, initial_pods, most_pods, most_wait) in cases {
        for is_scraped in [false, true] {
            let mut setup = pods.setup(&trace);
            (setup.model.initial_pods, setup.is_scraped) = (initial_pods, is_scraped);
            let [knative, adaptive] =
                [Knative, Adaptive].map(|policy| run(&setup, &trace, pods.settings(policy)));
            let figures =
                (adaptive.peak_pods, adaptive.pod_seconds / knative.pod_seconds, adaptive.p99_wait_seconds);
            assert!(
                figures.0 <= most_pods && figures.1 <= 1.25 && figures.2 <= most_wait,
                "{name}, scraped {is_scraped}: {figures:?}"
            );
        }
    }
}

#[test]
fn the_same_holds_for_other_rates_durations_and_pods() {
    let mut beyond = Vec::new();
    for (rate, millis) in [(2, 500), (5, 8000), (30, 50), (30, 3000), (200, 20), (200, 400)] {
        for pods in
            [Pods(3, 1), Pods(30, 1), Pods(120, 1), Pods(10, 4), Pods(120, 4), Pods(60, 16), Pods(120, 0)]
        {
            let trace = counts(&[(60, rate * 10)], millis, Spread::Random);
            let needed = (f64::from(rate) * millis as f64 / 1e3 / pods.settings(Adaptive).target()).ceil();
            let peak = pods.run(&trace, Adaptive).peak_pods;
            beyond.extend(
                (peak as f64 > (2.5 * needed).ceil().max(25.0)).then_some((rate, millis, pods, needed, peak)),
            );
        }
    }
    assert_eq!(beyond, []);
}

#[test]
fn a_later_start_buys_for_the_duration_that_it_remembers() {
    // Two pods' worth, which is served from the start, and the same again after a night without any.
    let (trace, pods) = (counts(&[(30, 50), (4000, 0), (60, 50)], 180, Spread::Even), Pods(120, 1));
    let mut setup = pods.setup(&trace);
    setup.model.initial_pods = 2;
    let outcome = run(&setup, &trace, pods.settings(Adaptive));
    assert!(outcome.cold_starts == 1 && outcome.peak_pods <= 5, "{}", outcome.peak_pods);
}

#[test]
fn a_batch_of_long_jobs_does_not_wait_for_the_first_to_end() {
    let outcome = Pods(30, 1).run(&trace((0..200).map(|_| (0.0, 600.0))), Adaptive);
    assert!(outcome.max_wait_seconds < 600.0 && outcome.peak_pods <= 715, "{outcome:?}");
}

/// Evenly spaced requests from the second `from` until `until`.
fn even(from: f64, until: f64, rate: f64, duration: f64) -> impl Iterator<Item = (f64, f64)> {
    (0..((until - from) * rate) as u32).map(move |index| (from + f64::from(index) / rate, duration))
}

#[test]
fn long_requests_wait_for_no_more_than_the_first_start() {
    for (rate, duration, pods) in
        [(10.0, 120.0, Pods(30, 4)), (6.0, 1800.0, Pods(30, 100)), (5.0, 60.0, Pods(30, 4))]
    {
        let outcome = pods.run(&trace(even(0.0, 3600.0, rate, duration)), Adaptive);
        assert!(
            outcome.max_wait_seconds <= 2.0 * 30.0 + duration.min(120.0) + 10.0,
            "{duration}: {outcome:?}"
        );
        assert!(outcome.mean_wait_seconds < 2.0, "{duration}: {}", outcome.mean_wait_seconds);
    }
    let (trace, pods) = (trace(even(0.0, 3600.0, 10.0, 120.0)), Pods(30, 0));
    assert!(pods.run(&trace, Adaptive).cost <= pods.run(&trace, Knative).cost * 1.25);
}

#[test]
fn a_remembered_duration_that_is_far_too_long_buys_no_more_than_a_first_start() {
    let trace = trace(even(0.0, 1800.0, 0.1, 60.0).chain(even(9000.0, 9600.0, 50.0, 0.1)));
    let peak = Pods(120, 1).run(&trace, Adaptive).peak_pods;
    assert!(peak <= 25, "{peak}");
}

#[test]
fn one_that_is_far_too_short_starves_no_batch() {
    for batch_at in [301.0, 9000.0] {
        let trace = trace(even(0.0, 300.0, 5.0, 0.1).chain([(batch_at, 600.0); 200]));
        let outcome = Pods(30, 1).run(&trace, Adaptive);
        assert!(outcome.max_wait_seconds < 600.0, "{batch_at}: {}", outcome.max_wait_seconds);
    }
}

#[test]
fn a_batch_gets_no_more_pods_than_hold_it_at_their_target() {
    for until in [1000.0, 3000.0] {
        let batch = (0..500).map(|index| (2000.0 + f64::from(index) / 1e3, 10.0));
        let peak = Pods(30, 4).run(&trace(even(0.0, until, 0.2, 10.0).chain(batch)), Adaptive).peak_pods;
        assert!(peak as f64 <= (503.0_f64 / 2.8).ceil(), "{until}: {peak}");
    }
}

#[test]
fn a_hiccup_downstream_is_not_taken_for_a_hidden_queue() {
    let [calm, hiccup] = [0.2, 0.4].map(|slow| {
        let requests = even(0.0, 4000.0, 20.0, 0.2)
            .map(|(at, took)| (at, if (900.0..930.0).contains(&at) { slow } else { took }));
        Pods(10, 4).run(&trace(requests), Adaptive).pod_seconds
    });
    assert!(hiccup < calm * 1.1, "{hiccup} and {calm}");
}
