//! Replays Knative's recorded decisions through the settings, the windows and the rule.

use std::{collections::BTreeMap, path::PathBuf};

use bellows_crds::{
    PodAutoscalerSpec,
    settings::{Annotations, Config, resolve},
};
use bellows_policy::{Algorithm, Decision, Load, Rule, ScalingMetric, Settings, Time};
use bellows_window::Window;
use serde::Deserialize;
use serde_json::{Value, json};

const START: u32 = 946_684_800;
const QUIRKS: [&str; 2] = ["quirk-delay-not-resized", "quirk-resize-partial-window"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Inputs {
    #[serde(default)]
    t: u32,
    config: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
    container_concurrency: i64,
    reachability: String,
    resolved: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Case {
    name: String,
    #[serde(flatten)]
    inputs: Inputs,
    initial_ready_pods: u32,
    #[serde(default)]
    updates: Vec<Inputs>,
    rows: Vec<Vec<Value>>,
}

fn cases() -> Vec<Case> {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../test/conformance");
    let paths = folder.read_dir().expect("the cases' folder").map(|entry| entry.expect("an entry").path());
    let texts = paths.filter(|path| path.extension().is_some_and(|end| end == "json")).map(std::fs::read);
    texts.map(|text| serde_json::from_slice(&text.expect("a readable case")).expect("a valid case")).collect()
}

/// Resolves the settings and checks them against Knative's.
fn settings(name: &str, inputs: &Inputs) -> Settings {
    let mut config = Config::default();
    assert_eq!(config.set_autoscaler(&inputs.config), [], "{name}");
    let annotations = Annotations::accept(&inputs.annotations, &Annotations::default(), |_| Ok(()));
    let spec = PodAutoscalerSpec {
        container_concurrency: Some(inputs.container_concurrency),
        reachability: inputs.reachability.clone(),
        ..PodAutoscalerSpec::default()
    };
    let settings = resolve(&spec, &annotations, &config, true).settings;
    let ours = json!({
        "metric": settings.metric,
        "algorithm": if settings.algorithm == Algorithm::Linear { "linear" } else { "weighted-exponential" },
        "target": settings.target(),
        "total": settings.total,
        "targetBurstCapacity": settings.target_burst_capacity,
        "panicThreshold": settings.panic_threshold,
        "stableWindowSeconds": settings.stable_window.as_secs(),
        "panicWindowSeconds": settings.panic_window.as_secs(),
        "scaleDownDelaySeconds": settings.scale_down_delay.as_secs(),
        "maxScaleUpRate": settings.max_scale_up_rate,
        "maxScaleDownRate": settings.max_scale_down_rate,
        "activationScale": settings.activation_scale.unwrap_or(0),
        "reachable": settings.reachable,
        "scraped": !settings.always_proxied(),
    });
    for (key, expected) in &inputs.resolved {
        let same = ours[key] == *expected
            || expected.as_f64().is_some_and(|number| ours[key].as_f64() == Some(number));
        assert!(same, "{name}: {key} is {}, not {expected}", ours[key]);
    }
    settings
}

/// Each even second's row, with our decision and panic state.
fn replay(case: &Case) -> Vec<(&[Value], Option<Decision>, bool)> {
    let mut current = settings(&case.name, &case.inputs);
    let lengths =
        |settings: &Settings| [settings.stable_window, settings.panic_window].map(|w| w.as_secs() as u32);
    let series = [(); 2].map(|()| lengths(&current).map(Window::new));
    let mut rule = Rule::new(Time::from_second(START), case.initial_ready_pods);
    let mut outcomes = Vec::new();
    for row in &case.rows {
        let [t, ready] = [0, 3].map(|column| row[column].as_u64().expect("a count") as u32);
        let now = START + t;
        if let Some(update) = case.updates.iter().find(|update| update.t == t) {
            current = settings(&case.name, update);
        }
        for (windows, value) in series.iter().zip(&row[1..3]) {
            for (window, length) in windows.iter().zip(lengths(&current)) {
                window.resize(now, length);
                value.as_f64().inspect(|&value| window.add(now, value));
            }
        }
        if t % 2 == 0 {
            let windows = &series[usize::from(current.metric == ScalingMetric::Rps)];
            let [stable, panic] =
                windows.each_ref().map(|w| w.average(now, current.algorithm).map(|a| a.value));
            let load = stable.map(|stable| Load { stable, panic: panic.unwrap_or(0.0), ..Load::default() });
            let load = load.or(current.always_proxied().then(Load::default));
            let decision =
                load.map(|load| rule.decide(Time::from_second(now), &current, load, ready).clone());
            outcomes.push((&row[..], decision, rule.panic().is_some()));
        }
    }
    outcomes
}

fn decisions_of(name: &str) -> BTreeMap<u64, Decision> {
    let case = cases().into_iter().find(|case| case.name == name).expect("the case exists");
    replay(&case).into_iter().filter_map(|(row, decision, _)| row[0].as_u64().zip(decision)).collect()
}

#[test]
fn every_case_but_the_two_quirks_gives_knatives_decisions() {
    let cases: Vec<_> = cases().into_iter().filter(|case| !QUIRKS.contains(&&*case.name)).collect();
    assert_eq!(cases.len(), 26);
    for case in &cases {
        for (row, decision, panicking) in replay(case) {
            let context = format!("{} at {}: {decision:?}", case.name, json!(row));
            let (desired, excess) = decision.as_ref().map(|d| (d.desired, d.excess_burst_capacity)).unzip();
            assert_eq!(json!([decision.is_some(), desired, panicking, excess]), json!(row[6..]), "{context}");
            let averages = decision.iter().flat_map(|decision| [decision.load.stable, decision.load.panic]);
            for (ours, expected) in averages.zip(row[4..6].iter().filter_map(Value::as_f64)) {
                assert!((ours - expected).abs() <= 1e-9 * expected.abs().max(1.0), "{context}");
            }
        }
    }
}

#[test]
fn a_longer_scale_down_delay_applies_at_once() {
    let decisions = decisions_of(QUIRKS[0]);
    let peak = decisions[&30].desired;
    assert!(peak > 1 && decisions.values().last().is_some_and(|last| last.stable_pods < peak));
    assert!(decisions.range(30..=140).all(|(_, decision)| decision.desired >= peak));
}

#[test]
fn a_resize_invents_no_zeros() {
    let decisions = decisions_of(QUIRKS[1]);
    assert!(decisions.len() > 10 && decisions.values().all(|decision| decision.load.stable == 12.0));
}
