//! The cost of the adaptive policy on each shape of the manual.

use bellows_policy::{
    PolicyName::{Adaptive, Knative},
    Settings,
};
use bellows_replay::{Contender, Trace};

use crate::{
    Pods, print_costs, run, trace,
    traffic::{batches, poisson, shapes, steady},
};

/// The target: no more than this many times the cost of the `knative` policy.
const MOST: f64 = 1.1;

/// Where the target is missed. In all but the last, the pods of a first start are too few for the backlog,
/// and more take a second start-up. Knative's rule has bought hundreds or thousands by then.
const MISSES: [(&str, Pods); 10] = [
    ("40 a second", Pods(3, 1)),
    ("40 a second", Pods(30, 1)),
    ("40 a second", Pods(120, 1)),
    ("40 a second", Pods(120, 4)),
    ("100 a second of 0.1 s", Pods(120, 1)),
    ("Requests of 60 s", Pods(120, 1)),
    ("A ramp", Pods(120, 1)),
    ("A wave", Pods(30, 1)),
    ("A wave", Pods(120, 1)),
    ("Random calls, 2 min apart", Pods(30, 4)),
];

/// The runs that miss the target.
fn misses(is_scraped: bool, all_pods: &[Pods]) -> Vec<(&'static str, Pods)> {
    let mut misses = Vec::new();
    for (name, trace) in shapes() {
        let ratios = all_pods.iter().map(|&pods| {
            let mut setup = pods.setup(&trace);
            setup.is_scraped = is_scraped;
            let [knative, adaptive] =
                [Knative, Adaptive].map(|it| run(&setup, &trace, pods.settings(it)).cost);
            misses.extend((adaptive > knative * MOST).then_some((name, pods)));
            adaptive / knative
        });
        println!("{:.2?} {name}", Vec::from_iter(ratios));
    }
    misses
}

#[test]
fn it_costs_at_most_a_tenth_more_than_knatives_rule() {
    let pods = [0, 1, 4].map(|limit| [3, 30, 120].map(|startup| Pods(startup, limit)));
    assert_eq!(misses(false, pods.as_flattened()), MISSES);
}

#[test]
fn so_it_does_on_sampled_scrapes() {
    let misses = misses(true, &[Pods(3, 0), Pods(120, 0), Pods(3, 1), Pods(3, 4), Pods(30, 4)]);
    assert!(misses.iter().all(|miss| MISSES.contains(miss)), "{misses:?}");
}

#[test]
fn no_policy_beats_the_ideal_plan() {
    for (name, trace) in shapes() {
        print_costs(name, &trace, Pods(30, 4));
    }
}

/// The pod-seconds and the sum of the waits of the last ten minutes, which is when a run has settled.
fn last_minutes(traffic: impl Fn(f64) -> Trace, pods: Pods, settings: &Settings) -> (f64, f64) {
    let [early, late] = [1200.0, 1800.0].map(|length| {
        let trace = traffic(length);
        let outcome = run(&pods.setup(&trace), &trace, settings.clone());
        (outcome.pod_seconds, outcome.mean_wait_seconds * trace.requests() as f64)
    });
    (late.0 - early.0, late.1 - early.1)
}

#[test]
fn short_requests_settle_on_pods_that_can_do_less_than_their_target_says() {
    // Each pod runs one request at a time, and two can do the work. Nothing tells the policy of that limit.
    let traffic = |length| steady(length, 0.005, 240.0);
    let [knative, adaptive] = [Knative, Adaptive].map(|policy| {
        last_minutes(traffic, Pods(3, 1), &Settings { policy, total: 10.0, ..Settings::default() })
    });
    let [knative_wait, wait] = [knative.1, adaptive.1].map(|sum| sum / (600.0 * 240.0));
    assert!(knative_wait > 0.01 && knative.0 > 4.0 * 600.0, "Knative's rule does not cycle: {knative:?}");
    let count = adaptive.0 / 600.0;
    assert!((count - count.round()).abs() < 0.01, "the count has not settled: {count}");
    assert!((2.0..=2.0 * 2.5).contains(&count.round()) && wait < 0.005, "{adaptive:?}");
}

#[test]
fn bursts_of_under_a_second_get_about_the_pods_that_they_need() {
    let pods = Pods(3, 4);
    assert_eq!(pods.setup(&batches(600.0)).cheapest_count(&batches(600.0), Contender::Fixed), 11);
    let [knative, adaptive] =
        [Knative, Adaptive].map(|it| last_minutes(batches, pods, &pods.settings(it)).0 / 600.0);
    assert!(knative <= 6.0, "{knative}");
    assert!((adaptive - adaptive.round()).abs() < 0.05, "the count has not settled: {adaptive}");
    assert_eq!(adaptive.round(), 11.0);
}

#[test]
fn the_wait_cost_trades_pods_for_waiting() {
    // Bursts of many sizes, so that there is something to choose.
    let trace = poisson(3600.0, 1.0, 60.0, |now| {
        if now % 70.0 < 8.0 { 60.0 / (1.0 + (now / 70.0).floor() * 5.0 % 12.0) } else { 0.2 }
    });
    let pods = Pods(30, 4);
    let outcomes = [1.0, 15.0, 300.0]
        .map(|wait_cost| run(&pods.setup(&trace), &trace, Settings { wait_cost, ..pods.settings(Adaptive) }));
    for pair in outcomes.windows(2) {
        assert!(pair[0].pod_seconds < pair[1].pod_seconds);
        assert!(pair[0].mean_wait_seconds > pair[1].mean_wait_seconds);
    }
}

#[test]
fn a_learned_maximum_does_not_strand_a_load_that_creeps_up() {
    // One request, and a week later half an hour's ramp to 20 a second.
    let ramp = (0..18_000).map(|index| (8.0 * 86_400.0 + (f64::from(index) * 180.0).sqrt(), 1.0));
    let (trace, pods) = (trace([(0.0, 1.0)].into_iter().chain(ramp)), Pods(10, 4));
    for policy in [Knative, Adaptive] {
        let outcome =
            run(&pods.setup(&trace), &trace, Settings { learned_bounds: true, ..pods.settings(policy) });
        assert!(outcome.mean_wait_seconds < 1.0, "{policy:?}: {}", outcome.mean_wait_seconds);
    }
}
