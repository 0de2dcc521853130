//! Objects observed from Knative, read from the folder in `KNATIVE_CAPTURES`.

use std::path::Path;

use bellows_crds::{Metric, PodAutoscaler, ServerlessService};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

fn round_trips<T: Serialize + DeserializeOwned>(file: &str) {
    let captures = std::env::var("KNATIVE_CAPTURES").expect("KNATIVE_CAPTURES is set");
    for state in ["active", "panicking", "zero"] {
        let text =
            std::fs::read_to_string(Path::new(&captures).join(state).join(file)).expect("a readable file");
        let original: Value = serde_saphyr::from_str(&text).expect("YAML");
        let typed: T = serde_json::from_value(original.clone()).expect("a valid object");
        assert_eq!(serde_json::to_value(typed).ok(), Some(original), "{state}/{file}");
    }
}

#[test]
#[ignore = "needs KNATIVE_CAPTURES"]
fn knatives_objects_round_trip_without_loss() {
    round_trips::<Metric>("metric.yaml");
    round_trips::<PodAutoscaler>("podautoscaler.yaml");
    round_trips::<ServerlessService>("serverlessservice.yaml");
}
