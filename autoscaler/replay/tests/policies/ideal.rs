//! The cost of a run, and the ideal plan.

use bellows_policy::PolicyName::{Adaptive, Knative};
use bellows_replay::{Contender, Outcome, Trace};

use crate::{Pods, trace};

fn outcome(pods: Pods, trace: &Trace, contender: Contender) -> Outcome {
    pods.setup(trace).run(trace, &contender).expect("the run is within the simulator's limits")
}

#[test]
fn the_cost_is_idle_slots_plus_priced_waiting() {
    let requests = trace([(0.0, 10.0); 3]);
    // One pod of two slots for 20 s, of which 30 slot-seconds are busy. One request waits 10 s.
    assert_eq!(outcome(Pods(5, 2), &requests, Contender::Fixed(1)).cost, 10.0 + 15.0 * 10.0);
    // A start-up first, for which all three wait.
    assert_eq!(outcome(Pods(5, 2), &requests, Contender::FixedCold(1)).cost, 20.0 + 15.0 * 25.0);
}

#[test]
fn without_a_limit_load_above_the_target_is_priced_as_waiting() {
    let requests = trace([(0.0, 10.0); 130]);
    let [one, two] = [1, 2].map(|count| outcome(Pods(5, 0), &requests, Contender::Fixed(count)));
    assert_eq!((one.cost, one.mean_wait_seconds, two.cost), (15.0 * 300.0, 0.0, 700.0));
}

#[test]
fn it_starts_pods_just_in_time_and_is_exact_where_nothing_waits() {
    // Eight requests for 100 s, twice.
    let requests = trace([0.0, 1000.0].into_iter().flat_map(|at| [(at, 100.0); 8]));
    let ideal = outcome(Pods(30, 4), &requests, Contender::Ideal);
    assert_eq!((ideal.pod_seconds, ideal.max_wait_seconds), (2.0 * 230.0, 0.0));
    assert_eq!((ideal.cost, ideal.cost_floor), (240.0, Some(240.0)));
    // A gap that is shorter than a start-up is bridged.
    assert_eq!(outcome(Pods(1200, 4), &requests, Contender::Ideal).pod_seconds, 2.0 * 1100.0);
}

#[test]
fn it_lets_a_call_wait_for_the_next_where_a_start_costs_more() {
    // A start costs 100 slots for 120 s, and holding the second call for the third costs 15 × 300.
    let requests = trace([0.0, 5000.0, 5300.0].map(|at| (at, 1.0)));
    let ideal = outcome(Pods(120, 0), &requests, Contender::Ideal);
    assert_eq!((ideal.pod_seconds, ideal.max_wait_seconds), (122.0, 300.0));
}

#[test]
fn no_run_goes_below_its_floor() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let pods = Pods(random.u64(0..60), [0, 1, 2, 8][random.usize(..4)]);
        let (length, longest) = (random.f64() * 2000.0, [0.0, 0.05, 3.0, 100.0][random.usize(..4)]);
        let requests =
            trace((0..random.u32(1..400)).map(|_| (random.f64().powi(3) * length, random.f64() * longest)));
        let ideal = outcome(pods, &requests, Contender::Ideal);
        let fixed = (1..6).map(|count| outcome(pods, &requests, Contender::Fixed(count)));
        for other in
            fixed.chain([Knative, Adaptive].map(|policy| pods.run(&requests, policy))).chain([ideal.clone()])
        {
            assert!(ideal.cost_floor.is_some_and(|floor| floor <= other.cost + 0.01), "seed {seed}");
        }
    }
}
