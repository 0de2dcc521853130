use std::time::Duration;

use bellows_policy::{PolicyName, Settings};

use super::{pods::Pods, *};
use crate::Trace;

fn trace(requests: impl IntoIterator<Item = (f64, f64)>) -> Trace {
    Trace::from_requests(requests).unwrap()
}

fn model(startup: u64, container_concurrency: u32) -> Model {
    Model { startup: Duration::from_secs(startup), container_concurrency, ..Model::default() }
}

fn settings(policy: PolicyName) -> Settings {
    Settings { total: 4.0, container_concurrency: Some(4), policy, ..Settings::default() }
}

/// Bursts of random size, with gaps from none to 25 minutes.
fn bursts(seed: u64) -> Trace {
    let (mut random, mut now) = (fastrand::Rng::with_seed(seed), 0.0);
    trace((0..400).map(|_| {
        now += random.f64() * if random.u8(..40) == 0 { [100.0, 1500.0][random.usize(..2)] } else { 0.4 };
        (now, random.f64() * 3.0)
    }))
}

#[test]
fn requests_wait_their_turn_for_a_fixed_count() {
    // Two slots: the third and fourth wait 10 s, and the fifth, which comes at 1 s, until 12 s.
    let requests = trace([(0.0, 2.0), (0.0, 10.0), (0.0, 10.0), (0.0, 10.0), (1.0, 3.0)]);
    let outcome = simulate(&requests, &model(30, 1), &Scaler::Fixed(2)).unwrap();
    let waits = [0.0, 0.0, 2.0, 10.0, 11.0];
    assert_eq!(outcome.mean_wait_seconds, waits.iter().sum::<f64>() / 5.0);
    assert_eq!((outcome.p99_wait_seconds, outcome.pod_seconds, outcome.peak_pods), (11.0, 2.0 * 20.0, 2));
    assert_eq!((outcome.cold_starts, outcome.panics), (0, 0));
}

#[test]
fn a_fixed_count_agrees_with_the_textbook_queue() {
    // M/M/2 at 75 %: Erlang's C formula gives a mean wait of 9/7 service times.
    let (mut random, mut now) = (fastrand::Rng::with_seed(1), 0.0);
    let requests = trace((0..200_000).map(|_| {
        now -= (1.0 - random.f64()).ln() / 1.5;
        (now, -(1.0 - random.f64()).ln())
    }));
    let wait = simulate(&requests, &model(0, 1), &Scaler::Fixed(2)).unwrap().mean_wait_seconds;
    assert!((wait / (9.0 / 7.0) - 1.0).abs() < 0.06, "{wait}");
}

#[test]
fn a_request_at_zero_waits_for_one_start_up_and_the_start_up_is_paid_for() {
    for policy in [PolicyName::Knative, PolicyName::Adaptive] {
        let outcome = simulate(&trace([(5.0, 2.0)]), &model(30, 4), &settings(policy).into()).unwrap();
        assert_eq!((outcome.mean_wait_seconds, outcome.pod_seconds), (30.0, 32.0));
        assert_eq!((outcome.peak_pods, outcome.cold_starts, outcome.panics), (1, 1, 0));
    }
}

#[test]
fn pods_go_between_distant_requests_unless_min_scale_keeps_them() {
    let (requests, knative) = (trace([(0.0, 1.0), (3e7, 1.0)]), settings(PolicyName::Knative));
    let outcome = simulate(&requests, &model(10, 4), &knative.clone().into()).unwrap();
    assert_eq!((outcome.cold_starts, outcome.mean_wait_seconds), (2, 10.0));
    assert!((80.0..100.0).contains(&outcome.pod_seconds), "{}", outcome.pod_seconds);
    let outcome = simulate(&requests, &model(10, 4), &Settings { min_scale: 2, ..knative }.into()).unwrap();
    assert_eq!((outcome.cold_starts, outcome.mean_wait_seconds, outcome.pod_seconds), (0, 0.0, 6e7 + 2.0));
}

#[test]
fn leaving_out_the_reports_of_a_rest_changes_nothing() {
    for seed in 0..8 {
        let policy = [PolicyName::Knative, PolicyName::Adaptive][seed as usize % 2];
        let retention = Duration::from_secs(seed / 4 * 200);
        let settings = Settings { min_scale: seed as u32 / 2 % 2 * 2, retention, ..settings(policy) };
        let (trace, model) = (bursts(seed), model(7, 4));
        let [quick, plain] = [true, false].map(|may_rest| {
            let outcome =
                Setup::new(&trace, &model, &settings).under_policy(&trace, &settings, may_rest).unwrap();
            Outcome { timeline: Vec::new(), ..outcome }
        });
        assert_eq!(quick, plain, "seed {seed}");
    }
}

#[test]
fn a_scale_down_takes_starting_pods_first_and_lets_the_others_drain() {
    let mut pods = Pods::new(10, 2, 2.0, 2);
    assert_eq!([(); 5].map(|()| pods.admit(0)), [Some(0), Some(1), Some(0), Some(1), None]);
    pods.scale(0, 4);
    pods.scale(5, 3);
    assert_eq!((pods.ready(), pods.existing.value, pods.next_ready()), (2, 3, Some(10)));
    pods.scale(6, 1);
    pods.release(7, 1);
    assert_eq!((pods.ready(), pods.existing.value, pods.admit(7)), (1, 2, None));
    pods.release(9, 1);
    assert_eq!((pods.existing.value, pods.existing.area(10)), (1, 4 * 5 + 3 + 2 * 3 + 1));
    assert_eq!((pods.serving.area(10), pods.busy.area(10)), (2 * 6 + 4, 4 * 6 + 2 * 4));
}

#[test]
fn the_timeline_reaches_the_peak_and_the_longest_wait() {
    for scaler in [settings(PolicyName::Knative).into(), Scaler::Fixed(1)] {
        for trace in [bursts(1), trace((0..3000).map(|_| (0.0, 5.0)))] {
            let outcome = simulate(&trace, &model(7, 1), &scaler).unwrap();
            let highest = |read: fn(&Point) -> f64| outcome.timeline.iter().map(read).fold(0.0, f64::max);
            assert_eq!(highest(|point| point.pods), outcome.peak_pods as f64);
            assert_eq!(highest(|point| point.wait), outcome.max_wait_seconds);
            assert!(outcome.timeline.len() <= 1000);
        }
    }
}

#[test]
fn a_hopeless_run_is_given_up() {
    let days = trace((0..20).map(|_| (0.0, 86_400.0)));
    assert_eq!(simulate(&days, &model(0, 1), &Scaler::Fixed(1)), Err(SimulationError::Overloaded));
    let greedy = Settings { total: 0.01, ..Settings::default() }.into();
    let crowd = trace((0..2000).map(|_| (0.0, 60.0)));
    assert!(matches!(simulate(&crowd, &model(1, 0), &greedy), Err(SimulationError::TooManyPods(_))));
}

/// The counts that an HPA goes through, with the second in which each began.
fn hpa_counts(requests: &Trace, model: &Model, settings: &Settings) -> Vec<(u64, u64)> {
    let timeline = simulate_hpa(requests, model, settings).unwrap().timeline;
    let mut counts = Vec::from_iter(timeline.iter().map(|point| (point.end as u64 - 1, point.pods as u64)));
    counts.dedup_by_key(|&mut (_, pods)| pods);
    counts
}

#[test]
fn an_hpa_at_most_doubles_in_a_period_and_falls_five_minutes_after_the_load() {
    // 70 requests run for 100 s, and a pod aims for 7.
    let requests = trace((0..70).map(|_| (0.0, 100.0)).chain([(450.0, 1.0)]));
    let settings = Settings { total: 10.0, ..Settings::default() };
    // The last period with the whole load ends at 90 s, and the next has two thirds of it.
    let counts = hpa_counts(&requests, &model(0, 0), &settings);
    assert_eq!(counts, [(0, 1), (15, 4), (30, 8), (45, 10), (391, 7), (406, 1)]);
    let bounded =
        Settings { min_scale: 2, max_scale: Some(6), scale_down_delay: Duration::from_secs(30), ..settings };
    assert_eq!(hpa_counts(&requests, &model(0, 0), &bounded), [(0, 2), (15, 6), (136, 2)]);
}

#[test]
fn an_hpa_does_not_see_the_queue_and_waits_for_its_pods_to_start() {
    let backlog = trace((0..600).map(|_| (0.0, 5.0)).chain([(499.0, 1.0)]));
    let counts = hpa_counts(&backlog, &model(20, 4), &settings(PolicyName::Knative));
    // Full pods are at 1.43 times the target. A new one is ready after 20 s, and has a reading after 45 s.
    assert_eq!(counts[..5], [(0, 1), (15, 2), (60, 3), (105, 5), (150, 8)]);
}

#[test]
fn an_hpa_keeps_one_pod_and_its_periods_through_a_long_rest() {
    let settings = Settings { metric: bellows_policy::ScalingMetric::Rps, total: 1.0, ..Settings::default() };
    let late = |at: f64| trace((0..21).map(|_| (at, 0.0)).chain([(0.0, 0.0), (at + 20.0, 0.0)]));
    // 21 requests in 15 s are twice the target, and the period ends 5 s after them.
    let outcome = simulate_hpa(&late(3e7 + 10.0), &model(0, 0), &settings).unwrap();
    assert_eq!((outcome.pod_seconds, outcome.peak_pods, outcome.cold_starts), (3e7 + 30.0 + 15.0, 2, 0));
}
