//! The table in `docs/policies.md`, on Azure's LLM inference traces of 2023 (CC-BY-4.0).

use std::{path::Path, time::Duration};

use bellows_replay::{Layout, Trace};

use crate::compare;

fn trace(name: &str) -> Trace {
    let data = std::env::var("BELLOWS_DATA").expect("BELLOWS_DATA names the folder of public data");
    let path = Path::new(&data).join(format!("traces/azure-llm-2023-{name}.csv"));
    let layout = Layout {
        duration: Some(Duration::from_millis(100)),
        per_token: vec![
            ("ContextTokens".into(), Duration::from_micros(200)),
            ("GeneratedTokens".into(), Duration::from_millis(30)),
        ],
        ..Layout::default()
    };
    Trace::read(&std::fs::read(path).expect("the trace is there"), &layout).expect("the trace is valid")
}

#[test]
#[ignore = "needs BELLOWS_DATA"]
fn public_bursty_and_steady_traces_meet_the_targets_with_one_setting() {
    let targets =
        [("code", 30, 0.5, 0.5), ("code", 3, 0.85, 1.0), ("conv", 30, 1.0, 1.25), ("conv", 3, 1.0, 1.25)];
    let ratios = targets.map(|(name, startup, ..)| compare(name, &trace(name), startup, 4));
    for ((name, startup, pods, wait), ratio) in targets.into_iter().zip(ratios) {
        assert!(ratio.pods <= pods && ratio.wait <= wait, "{name} at {startup} s: {ratio:?}");
    }
}
