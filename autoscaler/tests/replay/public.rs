//! Public traces as they are published, with the flags that the manual gives for them.

use std::time::Duration;

use bellows_replay::{Layout, Trace};

use crate::{number, run};

const TOKENS: &str = "--duration 100ms --per-token ContextTokens=0.2ms --per-token GeneratedTokens=30ms";

fn path(name: &str) -> String {
    format!("{}/traces/{name}.csv", std::env::var("BELLOWS_DATA").expect("BELLOWS_DATA"))
}

#[test]
#[ignore = "needs BELLOWS_DATA"]
fn public_traces_of_requests_work_as_they_are() {
    let cases = [
        ("azure-llm-2023-code", TOKENS, "8,819 requests in 57.3 min"),
        ("azure-llm-2023-conv", TOKENS, "19,366 requests in 58.4 min"),
        ("azure-functions-2021-sample", "--end-column end_timestamp", "199 requests in"),
    ];
    for (name, flags, size) in cases {
        let text =
            run(&format!("{flags} --startup 30s --container-concurrency 4"), &[&path(name)], "").text();
        assert!(
            text.starts_with(size) && text.contains("\nknative ") && text.contains("\nadaptive "),
            "{text}"
        );
    }
}

#[test]
#[ignore = "needs BELLOWS_DATA"]
fn public_traces_of_counts_work_as_they_are() {
    let flags = "--count-column value --duration 1s --container-concurrency 4";
    let text = run(&format!("{flags} --policy fixed:2"), &[&path("nab-elb-request-count")], "").text();
    assert!(text.starts_with("249,327 requests in 14 days"), "{text}");

    // Without optimization a policy would take minutes on either, so it gets the first hours.
    for name in ["nab-elb-request-count", "nab-nyc-taxi"] {
        let file = std::fs::read_to_string(path(name)).expect("the trace");
        let head = String::from_iter(file.split_inclusive('\n').take(11));
        let lines = run(&format!("- {flags} -o json"), &[], &head).lines();
        assert!(lines.len() == 2 && lines.iter().all(|line| number(line, "pod_seconds") > 2500.0));
    }
    let layout =
        Layout { count_column: Some("value".into()), duration: Some(Duration::ZERO), ..Layout::default() };
    let taxi =
        Trace::read(&std::fs::read(path("nab-nyc-taxi")).expect("the trace"), &layout).expect("counts");
    assert_eq!((taxi.requests(), taxi.span().as_secs()), (156_219_716, 215 * 86_400));
}
