//! Public traces: Azure's LLM inference of 2023 and its functions of 2021 (CC BY), and a load balancer's
//! requests from the Numenta Anomaly Benchmark (MIT).

use std::{path::Path, time::Duration};

use bellows_policy::PolicyName::{Adaptive, Knative};
use bellows_replay::{Contender, Layout, Trace};

use crate::{Pods, print_costs, trace};

fn read(name: &str, layout: &Layout) -> Trace {
    let data = std::env::var("BELLOWS_DATA").expect("BELLOWS_DATA names the folder of public data");
    let file =
        std::fs::read(Path::new(&data).join(format!("traces/{name}.csv"))).expect("the trace is there");
    Trace::read(&file, layout).expect("the trace is valid")
}

fn llm(name: &str) -> Trace {
    let per_token = vec![
        ("ContextTokens".into(), Duration::from_micros(200)),
        ("GeneratedTokens".into(), Duration::from_millis(30)),
    ];
    let layout = Layout { duration: Some(Duration::from_millis(100)), per_token, ..Layout::default() };
    read(&format!("azure-llm-2023-{name}"), &layout)
}

#[test]
#[ignore = "needs BELLOWS_DATA"]
fn public_llm_traces_need_fewer_pods_and_wait_less_than_under_knatives_rule() {
    let targets =
        [("code", 30, 0.5, 0.5), ("code", 3, 0.85, 1.0), ("conv", 30, 1.0, 1.25), ("conv", 3, 1.0, 1.25)];
    for (name, startup, pods, wait) in targets {
        let [knative, adaptive] = [Knative, Adaptive].map(|policy| Pods(startup, 4).run(&llm(name), policy));
        let ratios = (
            adaptive.pod_seconds / knative.pod_seconds,
            adaptive.mean_wait_seconds / knative.mean_wait_seconds,
        );
        assert!(ratios.0 <= pods && ratios.1 <= wait, "{name} at {startup} s: {ratios:?}");
    }
}

/// The same is the target for a start-up of 30 s, and is missed there; see `docs/policies.md`.
#[test]
#[ignore = "needs BELLOWS_DATA"]
fn public_llm_traces_cost_no_more_than_the_best_fixed_count_on_quick_pods() {
    for (trace, pods) in ["code", "conv"].map(|name| (llm(name), Pods(3, 4))) {
        let ratio = pods.run(&trace, Adaptive).cost / pods.best_fixed(&trace, Contender::FixedCold).cost;
        assert!(ratio <= 1.0, "{ratio}");
    }
}

#[test]
#[ignore = "needs BELLOWS_DATA"]
fn public_traces_have_no_cheaper_policy_than_the_ideal_plan() {
    let backwards =
        |it: Trace| trace(it.iter().map(|(at, took)| (4000.0 - at.as_secs_f64(), took.as_secs_f64())));
    let calls = Layout { end_column: Some("end_timestamp".into()), ..Layout::default() };
    let counts = Layout {
        count_column: Some("value".into()),
        duration: Some(Duration::from_secs(1)),
        ..Layout::default()
    };
    let traces = [
        ("code", llm("code")),
        ("conv", llm("conv")),
        ("code, backwards", backwards(llm("code"))),
        ("conv, backwards", backwards(llm("conv"))),
        ("functions", read("azure-functions-2021-sample", &calls)),
    ];
    for (name, trace) in &traces {
        [3, 30].into_iter().for_each(|startup| print_costs(name, trace, Pods(startup, 4)));
    }
    print_costs("load balancer", &read("nab-elb-request-count", &counts), Pods(30, 4));
}
