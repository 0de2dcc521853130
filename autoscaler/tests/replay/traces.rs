use serde_json::json;

use crate::{bursts, number, run, scratch, take_page};

const MODEL: &str = "- --startup 30s --container-concurrency 4";

#[test]
fn json_has_one_line_for_each_policy_in_the_order_given() {
    let lines = run(MODEL, &["--policy", "fixed:2,knative,adaptive", "-o", "json"], &bursts()).lines();
    assert_eq!(Vec::from_iter(lines.iter().map(|line| &line["policy"])), ["fixed:2", "knative", "adaptive"]);
    let fixed = json!({
        "policy": "fixed:2", "pod_seconds": 2.0 * 256.75, "mean_wait_seconds": 0.0, "p99_wait_seconds": 0.0,
        "peak_pods": 2, "cold_starts": 0, "panics": 0, "cost": 2.0 * 256.75 * 4.0 - 360.0,
    });
    assert_eq!(lines[0], fixed);
    for line in &lines[1..] {
        assert!(number(line, "cold_starts") >= 1.0 && number(line, "p99_wait_seconds") > 29.0, "{line}");
    }
    assert!(number(&lines[1], "panics") >= 1.0 && number(&lines[1], "peak_pods") > 10.0);
}

#[test]
fn each_cost_is_a_multiple_of_the_ideal_one_and_a_missing_count_is_the_cheapest() {
    let policies = ["--policy", "ideal,fixed,fixed-cold,fixed-cold:1,hpa,knative,adaptive"];
    let lines = run(&format!("{MODEL} -o json"), &policies, &bursts()).lines();
    // Eight requests run at once, which fills two pods.
    assert_eq!([&lines[1]["policy"], &lines[3]["policy"]], ["fixed:2", "fixed-cold:1"]);
    assert!(number(&lines[2], "cost") < number(&lines[3], "cost") && number(&lines[2], "cold_starts") == 1.0);
    let ideal = number(&lines[0], "cost");
    assert!(number(&lines[0], "cost_floor") <= ideal);
    for line in &lines {
        assert!(
            number(line, "cost_over_ideal") == number(line, "cost") / ideal && number(line, "cost") >= ideal
        );
    }
    let text = run(MODEL, &policies, &bursts()).text();
    assert!(text.contains("× IDEAL") && text.contains("\nideal is "), "{text}");
}

#[test]
fn min_awake_and_scrapes_reach_the_simulation() {
    let knative =
        |flags: &str, trace: &str| run(&format!("{MODEL} --policy knative -o json {flags}"), &[], trace);
    let awake = knative("--set bellows-min-awake=3", "timestamp,duration\n0,1\n");
    assert!(!awake.stderr.contains("changes nothing"), "{}", awake.stderr);
    assert_eq!(number(&awake.lines()[0], "pod_seconds"), 3.0 * 31.0);
    // The bursts end before a pod is ready, so nothing of them would be scraped.
    let rows = String::from_iter(
        (0..2400).map(|index| format!("{},{}\n", f64::from(index) / 20.0, 1 + index / 300)),
    );
    let ramp = format!("timestamp,duration\n{rows}");
    assert_ne!(knative("--scrapes", &ramp).lines(), knative("", &ramp).lines());
}

#[test]
fn set_takes_annotations_in_any_spelling_and_config_keys() {
    let knative =
        |set: &str| run(&format!("{MODEL} --policy knative -o json {set}"), &[], &bursts()).lines().remove(0);
    let bounded = knative("--set max-scale=3 --set min-scale=2 --set target=1");
    assert_eq!((number(&bounded, "peak_pods"), number(&bounded, "cold_starts")), (3.0, 0.0));
    assert_eq!(knative("--set autoscaling.knative.dev/max-scale=3 --set minScale=2 --set target=1"), bounded);
    assert_eq!(knative("--set stable-window=20s"), knative("--set window=20s"));
    assert_ne!(knative("--set window=20s"), knative(""));
    assert_eq!(number(&knative("--set enable-scale-to-zero=false"), "cold_starts"), 0.0);
    assert_eq!(number(&knative("--set initial-scale=3 --set window=5m"), "mean_wait_seconds"), 0.0);

    let lines = run(MODEL, &["--set", "bellows-policy=adaptive", "-o", "json"], &bursts()).lines();
    assert!(lines.len() == 1 && lines[0]["policy"] == "adaptive");
    assert!(run(MODEL, &["--set", "target=9"], &bursts()).stderr.contains("--set target changes nothing"));
}

#[test]
fn a_schedule_follows_the_dates_of_the_trace() {
    let flags = [
        "--policy",
        "knative",
        "-o",
        "json",
        "--set",
        "bellows-schedule=Mon-Fri 08:00-18:00 Europe/Berlin = 2",
    ];
    let trace = "timestamp,duration\n2026-01-04T12:00:00Z,1\n2026-01-05T12:00:00Z,1\n";
    let line = run(MODEL, &flags, trace).lines().remove(0);
    // Sunday's request is a cold start, and Monday's finds two pods that have run since 07:00 UTC.
    assert_eq!((number(&line, "cold_starts"), number(&line, "mean_wait_seconds")), (1.0, 15.0));
    assert!((36_000.0..36_200.0).contains(&number(&line, "pod_seconds")), "{line}");
}

#[test]
fn mistakes_are_refused_with_their_cause() {
    let cases = [
        ("--set windwo=2m", "--set windwo: that is not a setting; did you mean window?"),
        ("--set scale-up-rate=2", "did you mean max-scale-up-rate?"),
        ("--set containerConcurrency=2", "use --container-concurrency"),
        ("--set window=2", "window is \"2\": must be a duration"),
        ("--set min-scale=5 --set max-scale=2", "must not be above max-scale"),
        ("--set window", "must be KEY=VALUE"),
        ("--policy keda", "must be knative, adaptive, hpa, ideal, fixed:N or fixed-cold:N"),
        ("--only host", "must be FIELD=PATTERN"),
        ("--format iis", "ingress-nginx"),
        ("--policy fixed:0", "with N from 1"),
        ("--policy ideal:3", "with N from 1"),
        ("--policy ideal --sweep", "no settings to search for ideal"),
        ("--policy knative --set bellows-policy=adaptive", "give either"),
        ("--p99-wait 1s", "--sweep"),
        ("--duration-column took", "standard input: line 1: there is no column \"took\""),
    ];
    for (flags, expected) in cases {
        run(&format!("{MODEL} {flags}"), &[], &bursts()).fails_with(expected);
    }
    run("no-such-trace.csv", &[], "").fails_with("cannot read no-such-trace.csv");
    run("--samples - --duration 1s", &[], "").fails_with("cannot be used with");
}

#[test]
fn the_comparison_is_a_table_and_a_page_in_which_names_stay_text() {
    let (trace, page) = (scratch("a&b.csv"), scratch("comparison.html"));
    std::fs::write(&trace, bursts()).expect("a scratch file");
    let flags = "--startup 30s --container-concurrency 4 --policy knative,adaptive,fixed:2";
    run(flags, &[&trace, "--html", &trace], "").fails_with("would overwrite the trace");
    let text = run(flags, &[&trace, "--html", &page], "").text();
    std::fs::remove_file(&trace).expect("the trace can be removed");
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in ["180 requests in 255 s", "fixed:2 514 0 s 0 s 2 0 0", "× the pod-seconds"] {
        assert!(words.contains(expected), "{text}");
    }
    let page = take_page(&page);
    assert!(page.contains("a&amp;b.csv") && !page.contains("a&b"));
    assert_eq!((page.matches("role=\"img\"").count(), page.matches("<polyline").count()), (3, 7));
}

#[test]
fn the_chart_of_pods_reaches_the_peak_of_the_table() {
    // Each step of the chart covers 20 s, and the peak is shorter.
    let (page, trace) = (scratch("peak.html"), bursts() + "10000,1\n");
    let line = run(MODEL, &["--policy", "adaptive", "-o", "json", "--html", &page], &trace).lines().remove(0);
    assert!(take_page(&page).contains(&format!("adaptive, up to {}<", line["peak_pods"])), "{line}");
}

#[test]
fn an_hpa_never_sleeps_and_keeps_its_place_among_the_policies() {
    let flags = ["--policy", "fixed:1,hpa,knative,hpa", "--set", "max-scale=2", "-o", "json"];
    let lines = run(MODEL, &flags, &bursts()).lines();
    assert_eq!(
        Vec::from_iter(lines.iter().map(|line| &line["policy"])),
        ["fixed:1", "hpa", "knative", "hpa"]
    );
    // One pod throughout, and a second from the first decision at 15 s until the last response.
    assert_eq!(
        (number(&lines[1], "pod_seconds"), number(&lines[1], "cold_starts")),
        (2.0 * 256.75 - 15.0, 0.0)
    );
    assert!(lines[1] == lines[3] && number(&lines[2], "cold_starts") > 0.0);
}

#[test]
fn an_hpa_with_a_delay_rises_by_the_rules_of_a_behavior() {
    let trace = format!("timestamp,duration\n{}", "0,20.5\n".repeat(70));
    for (flags, peak) in [("", 4.0), (" --set scale-down-delay=5m", 5.0)] {
        let lines = run(&format!("- --policy hpa --set target=10 -o json{flags}"), &[], &trace).lines();
        assert_eq!(number(&lines[0], "peak_pods"), peak, "{flags}");
    }
}
