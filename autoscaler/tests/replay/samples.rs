use std::path::PathBuf;

use serde_json::{Value, json};

use crate::{number, run};

const JSON: &str = "--samples - -o json";
const OUTPUTS: [&str; 6] = ["stable", "panic", "valid", "desired", "panicking", "ebc"];
const RECORDING: &str = include_str!("../../replay/tests/recording-v1.json");

fn cases() -> impl Iterator<Item = Value> {
    let folder = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("../test/conformance");
    let paths = folder.read_dir().expect("the cases' folder").map(|entry| entry.expect("an entry").path());
    let texts = paths.filter(|path| path.extension().is_some_and(|end| end == "json")).map(std::fs::read);
    texts.map(|text| serde_json::from_slice(&text.expect("a readable case")).expect("a valid case"))
}

fn case(name: &str) -> Value {
    cases().find(|case| case["name"] == name).expect("the case exists")
}

fn without_outputs(mut case: Value) -> Value {
    case.as_object_mut().expect("an object").remove("resolved");
    for update in case.get_mut("updates").and_then(Value::as_array_mut).into_iter().flatten() {
        update.as_object_mut().expect("an object").remove("resolved");
    }
    case["columns"].as_array_mut().expect("columns").truncate(4);
    for row in case["rows"].as_array_mut().expect("rows") {
        row.as_array_mut().expect("a row").truncate(4);
    }
    case
}

#[test]
fn conformance_cases_give_knatives_decisions_with_or_without_their_outputs() {
    assert_eq!(cases().count(), 28);
    for case in cases() {
        let lines = run(JSON, &[], &case.to_string()).lines();
        assert_eq!(run(JSON, &[], &without_outputs(case.clone()).to_string()).lines(), lines);
        let rows =
            Vec::from_iter(case["rows"].as_array().expect("rows").iter().filter(|row| row.get(9).is_some()));
        assert_eq!(lines.len(), rows.len());
        if case["name"].as_str().is_some_and(|name| name.starts_with("quirk-")) {
            continue;
        }
        for (line, row) in lines.iter().zip(rows) {
            assert!(line["t"] == row[0] && line.as_object().is_some_and(|keys| keys.len() == 7));
            for (key, column) in OUTPUTS.into_iter().zip(4..) {
                let numbers = line[key].as_f64().zip(row[column].as_f64());
                let is_close = numbers
                    .is_some_and(|(ours, theirs)| (ours - theirs).abs() <= 1e-9 * theirs.abs().max(1.0));
                assert!(is_close || line[key] == row[column], "{}: {line} for {row}", case["name"]);
            }
        }
    }
}

#[test]
fn set_gives_the_decisions_of_a_case_that_had_those_settings_throughout() {
    let mut edited = case("update-window");
    let set =
        run(JSON, &["--set", "window=30s", "--set", "max-scale-down-rate=1.1"], &edited.to_string()).lines();
    assert_ne!(set, run(JSON, &[], &edited.to_string()).lines());
    edited["annotations"]["autoscaling.knative.dev/window"] = json!("30s");
    edited["config"]["max-scale-down-rate"] = json!(1.1);
    edited["updates"] = json!([]);
    assert_eq!(set, run(JSON, &[], &edited.to_string()).lines());

    let adaptive = run(JSON, &["--policy", "adaptive"], &case("step").to_string()).lines();
    assert!(adaptive.iter().all(|line| line["panicking"] == false));
    assert!(adaptive.iter().any(|line| number(line, "desired") > 5.0 * number(&adaptive[0], "desired")));
}

#[test]
fn a_recording_says_whether_it_gives_the_live_decisions() {
    let ran = run("--samples -", &[], &format!("\u{feff}{}", RECORDING.replace('\n', "\r\n")));
    assert_eq!(ran.stderr, "");
    assert!(ran.text().ends_with("These are the decisions that the controller made.\n"));
    let changed = run("--samples - --set target=1", &[], RECORDING).text();
    assert!(changed.contains("PODS  WAS") && changed.contains("These settings want"), "{changed}");
    let awake = run("--samples - --set bellows-min-awake=50", &[], RECORDING).text();
    assert!(awake.contains("These settings want 50 pods"), "{awake}");
    let edited = run(JSON, &[], &RECORDING.replace(",40.0,", ",400.0,"));
    assert!(edited.succeeded && edited.stderr.contains("does not give its live decisions"));
}

#[test]
fn a_file_that_makes_no_sense_is_refused_with_its_cause() {
    let cases = [
        ("timestamp,duration", "not a recording or a conformance case"),
        (r#"{"version": 3, "rows": {}}"#, "it has version 3"),
        ("{}", "missing field `rows`"),
        (r#"{"rows": []}"#, "it has no rows"),
        (r#"{"rows": [[1, 1, 1, 1], [2, -1, 1, 1]]}"#, "row 2: concurrency must be"),
        (r#"{"rows": [[1, 1, 1]]}"#, "row 1: ready must be"),
        (r#"{"rows": [[1e9, 1, 1, 1]]}"#, "row 1: t must be"),
        (r#"{"rows": [[1, 1, 1, 1], [1, 2, 2, 1]]}"#, "two rows have t = 1"),
        (r#"{"rows": [[1, 1, 1, 1]], "config": {"stable-window": "1s"}}"#, "stable-window is \"1s\""),
        (r#"{"rows": [], "steps": [{"t": 2}, {"t": 1}]}"#, "entry 2 of steps"),
        (r#"{"rows": [], "steps": [{"t": 2, "rows": [2]}]}"#, "names a row that is not there"),
        (r#"{"rows": [], "steps": [{"t": 2}]}"#, "steps need a state"),
    ];
    for (file, expected) in cases {
        run(JSON, &[], file).fails_with(expected);
    }
}
