//! A revision's objects as an autoscaler leaves them once it has nothing more to write.
//!
//! Knative's autoscaler writes ten objects a second, so it would take minutes to get there itself.

use std::time::Duration;

use anyhow::Result;
use bellows_test::knative::{serverless_service_crd, serverless_service_status};
use bellows_test::{Fixture, Metric, Namespace, Workload};
use chrono::{SecondsFormat, TimeDelta, Utc};
use serde_json::{Value, json};

const AUTOSCALING: &str = "autoscaling.internal.knative.dev";
/// One pod's capacity and one activator's, by default.
const CAPACITY: u32 = 100;
const TARGET_BURST_CAPACITY: u32 = 211;

/// The three CRDs, with open schemas so that they come from neither program. Without
/// `status_subresource` an object can be created with its status, in one write instead of two.
pub(crate) fn definitions(status_subresource: bool) -> Value {
    let autoscaling = |kind: &str| {
        let (mut crd, plural) = (serverless_service_crd(), format!("{}s", kind.to_lowercase()));
        crd["metadata"]["name"] = format!("{plural}.{AUTOSCALING}").into();
        crd["spec"]["group"] = AUTOSCALING.into();
        crd["spec"]["names"] = json!({"kind": kind, "plural": plural});
        crd
    };
    let mut items = [autoscaling("Metric"), autoscaling("PodAutoscaler"), serverless_service_crd()];
    for crd in items.iter_mut().filter(|_| !status_subresource) {
        crd["spec"]["versions"][0]["subresources"] = json!({});
    }
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}

/// Creates the PodAutoscaler, Metric and ServerlessService of a revision with at most two pods, which
/// under the default burst capacity keeps its activators in the path.
pub(crate) async fn create_settled(api: &Namespace, workload: &Workload, window: Duration) -> Result<()> {
    let (name, pods) = (workload.name(), workload.pods().count() as u32);
    let private_service = format!("{name}-private");
    let mut autoscaler = workload.autoscaler();
    let always_proxied =
        autoscaler["metadata"]["annotations"]["autoscaling.knative.dev/target-burst-capacity"] == "-1";
    let burst_capacity = if always_proxied { 0 } else { TARGET_BURST_CAPACITY };

    let mut service = json!({
        "apiVersion": "networking.internal.knative.dev/v1alpha1", "kind": "ServerlessService",
        "metadata": autoscaler["metadata"],
        "spec": {
            "mode": "Proxy",
            "numActivators": (pods * CAPACITY + burst_capacity).div_ceil(CAPACITY).max(2),
            "objectRef": autoscaler["spec"]["scaleTargetRef"],
            "protocolType": autoscaler["spec"]["protocolType"],
        },
    });
    service["status"] = serverless_service_status(&service, pods > 0)?;

    let mut metric = Metric::new(name)
        .scrape_target(if always_proxied { "" } else { &private_service })
        .windows(window, Duration::from_secs((window.as_secs() + 5) / 10))
        .objects()
        .remove(0);
    metric["metadata"] = autoscaler["metadata"].clone();
    metric["status"] = json!({"observedGeneration": 1, "conditions": [condition("Ready", None)]});

    // Knative rewrites a status whose message is not its own.
    let idle = (pods == 0).then_some(("False", "NoTraffic", "The target is not receiving traffic."));
    let why_unready = bellows_test::condition(&service, "Ready")["message"].as_str();
    autoscaler["status"] = json!({
        "observedGeneration": 1,
        "desiredScale": pods,
        "actualScale": pods,
        "serviceName": name,
        "metricsServiceName": private_service,
        "conditions": [
            condition("Active", idle),
            condition("Ready", idle),
            condition("SKSReady", why_unready.map(|message| ("Unknown", "NotReady", message))),
            condition("ScaleTargetInitialized", None),
        ],
    });

    let owner = api.post(&autoscaler).await?;
    for mut child in [metric, service] {
        child["metadata"]["ownerReferences"] = json!([{
            "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": name,
            "uid": owner["metadata"]["uid"], "controller": true, "blockOwnerDeletion": true,
        }]);
        api.post(&child).await?;
    }
    Ok(())
}

/// A condition an hour old: true, or else with the status, reason and message in `unmet`.
fn condition(kind: &str, unmet: Option<(&str, &str, &str)>) -> Value {
    let since = (Utc::now() - TimeDelta::hours(1)).to_rfc3339_opts(SecondsFormat::Secs, true);
    let mut condition = json!({"type": kind, "status": "True", "lastTransitionTime": since});
    if let Some((status, reason, message)) = unmet {
        condition["status"] = status.into();
        condition["reason"] = reason.into();
        condition["message"] = message.into();
    }
    condition
}
