//! The adaptive policy in the simulator: against its bounds, Knative's rule, fixed counts and the ideal plan.

mod bounds;
mod ideal;
mod patterns;
mod public;
mod shapes;
mod traffic;

use std::time::Duration;

use bellows_policy::{PolicyName, Settings};
use bellows_replay::{Contender, Model, Outcome, Setup, Trace};

/// Pods that start in this many seconds, and take this many requests, or any number for 0.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Pods(u64, u32);

impl Pods {
    fn settings(self, policy: PolicyName) -> Settings {
        match self.1 {
            0 => Settings { policy, ..Settings::default() },
            limit => Settings {
                policy,
                total: limit.into(),
                container_concurrency: Some(limit),
                ..Settings::default()
            },
        }
    }

    fn setup(self, trace: &Trace) -> Setup {
        let model =
            Model { startup: Duration::from_secs(self.0), container_concurrency: self.1, ..Model::default() };
        Setup::new(trace, &model, &self.settings(PolicyName::Knative))
    }

    fn run(self, trace: &Trace, policy: PolicyName) -> Outcome {
        run(&self.setup(trace), trace, self.settings(policy))
    }

    fn best_fixed(self, trace: &Trace, fixed: fn(u32) -> Contender) -> Outcome {
        let setup = self.setup(trace);
        setup.run(trace, &fixed(setup.cheapest_count(trace, fixed))).expect("a count that can do the work")
    }
}

fn run(setup: &Setup, trace: &Trace, settings: Settings) -> Outcome {
    setup
        .run(trace, &Contender::Policy(Box::new(settings)))
        .expect("the run is within the simulator's limits")
}

fn trace(requests: impl IntoIterator<Item = (f64, f64)>) -> Trace {
    Trace::from_requests(requests).expect("the requests are valid")
}

/// Prints a row of the table in `docs/policies.md`, and checks that nothing in it beats the ideal plan.
fn print_costs(name: &str, trace: &Trace, pods: Pods) {
    let setup = pods.setup(trace);
    let [ideal, hpa] = [Contender::Ideal, Contender::Hpa(Box::new(pods.settings(PolicyName::Knative)))]
        .map(|contender| setup.run(trace, &contender).expect("the run is within the simulator's limits"));
    let outcomes = [
        pods.run(trace, PolicyName::Knative),
        hpa,
        pods.run(trace, PolicyName::Adaptive),
        pods.best_fixed(trace, Contender::FixedCold),
        pods.best_fixed(trace, Contender::Fixed),
    ];
    let multiples = outcomes.map(|outcome| outcome.cost / ideal.cost);
    let floor = ideal.cost_floor.unwrap_or(0.0) / ideal.cost;
    println!("| {name} | {} s | {} | {multiples:.2?} | {floor:.2} |", pods.0, pods.1);
    assert!(multiples.iter().all(|&multiple| multiple >= 1.0), "{name}");
}
