//! The adaptive policy against Knative's rule at its defaults, in the simulator.

mod azure;
mod shapes;

use std::time::Duration;

use bellows_policy::{PolicyName, Settings};
use bellows_replay::{Model, Outcome, Trace, simulate};

/// How the adaptive policy compares, as multiples of what the `knative` policy takes.
#[derive(Clone, Copy, Debug)]
struct Ratio {
    pods: f64,
    wait: f64,
    /// How much longer the mean wait is, in seconds.
    longer: f64,
}

fn settings(policy: PolicyName, limit: u32) -> Settings {
    Settings { policy, total: limit.into(), container_concurrency: Some(limit), ..Settings::default() }
}

fn run(trace: &Trace, startup: u64, settings: Settings) -> Outcome {
    let container_concurrency = settings.container_concurrency.unwrap_or(0);
    let model = Model { startup: Duration::from_secs(startup), container_concurrency, ..Model::default() };
    simulate(trace, &model, &settings.into()).expect("the run is within the simulator's limits")
}

/// Runs both policies with pods that take `limit` requests and `startup` seconds, and prints the result.
fn compare(name: &str, trace: &Trace, startup: u64, limit: u32) -> Ratio {
    let [knative, adaptive] = [PolicyName::Knative, PolicyName::Adaptive]
        .map(|policy| run(trace, startup, settings(policy, limit)));
    let ratio = Ratio {
        pods: adaptive.pod_seconds / knative.pod_seconds,
        wait: adaptive.mean_wait_seconds / knative.mean_wait_seconds,
        longer: adaptive.mean_wait_seconds - knative.mean_wait_seconds,
    };
    println!(
        "{name}, {startup} s, {limit} a pod: {:.2} × {:.0} pod-seconds, {:.2} × {:.3} s of waiting",
        ratio.pods, knative.pod_seconds, ratio.wait, knative.mean_wait_seconds
    );
    ratio
}

#[test]
fn a_learned_maximum_does_not_strand_a_load_that_creeps_up() {
    // One request, and a week later half an hour's ramp to 20 a second.
    let ramp = (0..18_000).map(|index| (8.0 * 86_400.0 + (f64::from(index) * 180.0).sqrt(), 1.0));
    let trace = Trace::from_requests([(0.0, 1.0)].into_iter().chain(ramp)).expect("a valid trace");
    for policy in [PolicyName::Knative, PolicyName::Adaptive] {
        let outcome = run(&trace, 10, Settings { learned_bounds: true, ..settings(policy, 4) });
        assert!(outcome.mean_wait_seconds < 1.0, "{policy:?}: {}", outcome.mean_wait_seconds);
    }
}
