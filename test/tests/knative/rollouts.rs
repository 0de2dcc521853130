//! `bellows-rollout: inherit`, where the API server and Kubernetes's controllers decide the outcome.

use anyhow::{Context, Result, ensure};
use bellows_test::{knative::rules_without, *};
use serde_json::{Value, json};

use crate::stage::*;

const OLD: &str = "web-00001";
const NEW: &str = "web-00002";

fn generation(name: &str, generation: &str) -> Workload {
    revision(name).label("serving.knative.dev/configurationGeneration", generation)
}

fn heir() -> Workload {
    generation(NEW, "2").setting("bellows-rollout", "inherit").start_delay(seconds(2))
}

/// A definition of Route that accepts any spec and status.
fn route_crd() -> Value {
    let mut crd = knative::serverless_service_crd();
    crd["metadata"]["name"] = "routes.serving.knative.dev".into();
    crd["spec"]["group"] = "serving.knative.dev".into();
    crd["spec"]["names"] = json!({"kind": "Route", "plural": "routes"});
    crd["spec"]["versions"][0]["name"] = "v1".into();
    crd
}

/// A stage with the Route `web`, which follows the latest revision and leads to the old one.
async fn routed() -> Result<Stage> {
    static DEFINED: tokio::sync::OnceCell<()> = tokio::sync::OnceCell::const_new();
    let stage = Stage::new().await?;
    DEFINED.get_or_try_init(|| stage.plane().install_crds(route_crd())).await?;
    let spec = json!({"traffic": [{"configurationName": "web", "latestRevision": true, "percent": 100}]});
    stage
        .create(json!({"apiVersion": "serving.knative.dev/v1", "kind": "Route", "metadata": {"name": "web"}, "spec": spec}))
        .await?;
    lead_to(&stage, OLD).await?;
    Ok(stage)
}

async fn lead_to(stage: &Stage, name: &str) -> Result<()> {
    let traffic = json!([{"revisionName": name, "latestRevision": true, "percent": 100}]);
    stage.patch("routes/status", "web", json!({"status": {"traffic": traffic}})).await.map(drop)
}

/// Has the old revision carry a load that needs 6 pods, and waits until its Metric says so.
async fn serve(stage: &Stage) -> Result<()> {
    stage.pods(OLD).set_load(Load::concurrency(55.0));
    stage.create(generation(OLD, "1")).await?;
    // Pods that were created later would use up a quota that is meant for the new revision.
    stage.shows("deployments", &format!("{OLD}-deployment"), "/status/replicas", 6).await?;
    eventually("the published load", SOON, async || {
        let metric = stage.get("metrics", OLD).await?;
        let load: f64 =
            metric["status"]["annotations"]["bellows-stable"].as_str().context("none")?.parse()?;
        ensure!(load > 50.0, "it is {load}");
        Ok(())
    })
    .await
}

/// Waits for an Event on the new revision, and gives its message.
async fn announces(stage: &Stage, reason: &str) -> Result<String> {
    eventually(&format!("the Event {reason}"), SOON, async || {
        let events = stage.list("events").await?;
        let event = events.iter().find(|it| it["reason"] == reason && it["involvedObject"]["name"] == NEW);
        Ok(event.and_then(|it| it["message"].as_str()).context("there is none")?.to_owned())
    })
    .await
}

#[test]
fn knatives_own_role_is_enough_to_start_at_full_size() -> Result<()> {
    run(async {
        let stage = routed().await?;
        let _bellows = stage.bellows().rules(knative::rules_until_1_21()).start().await?;
        serve(&stage).await?;
        stage.create(heir()).await?;
        stage.turns(NEW, "ScaleTargetInitialized", "True").await?;
        assert_eq!(stage.get("podautoscalers", NEW).await?["status"]["actualScale"], 6);
        assert!(announces(&stage, "SizeInherited").await?.contains("100 % of Route web"));
        // That is longer than its window.
        stage.stays(NEW, 6, seconds(10)).await?;

        stage.pods(NEW).set_load(Load::concurrency(15.0));
        lead_to(&stage, NEW).await?;
        stage.reaches(NEW, 2).await
    })
}

#[test]
fn a_quota_leaves_no_failure_on_the_deployment() -> Result<()> {
    run(async {
        let stage = routed().await?;
        let _bellows = stage.bellows().start().await?;
        serve(&stage).await?;
        // No controller keeps a quota's status here, and admission goes by that.
        let hard = json!({"pods": "4"});
        let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "pods"}, "spec": {"hard": hard}});
        stage.create(quota).await?;
        let status = json!({"status": {"hard": hard, "used": {"pods": "0"}}});
        stage.patch("resourcequotas/status", "pods", status).await?;

        stage.create(heir()).await?;
        let message = announces(&stage, "SizeNotReached").await?;
        assert!(message.contains("4 of 6 pods") && message.contains("exceeded quota"), "{message}");
        stage.turns(NEW, "ScaleTargetInitialized", "True").await?;
        // Knative fails a revision whose Deployment has this condition.
        eventually("the failure to go", SOON, async || {
            let deployment = stage.get("deployments", &format!("{NEW}-deployment")).await?;
            ensure!(condition(&deployment, "ReplicaFailure").is_null());
            Ok(())
        })
        .await?;
        stage.stays(NEW, 4, seconds(3)).await
    })
}

#[test]
fn without_the_permission_for_routes_it_starts_at_its_initial_scale() -> Result<()> {
    run(async {
        let stage = routed().await?;
        let _bellows = stage.bellows().rules(rules_without("list", "routes")).start().await?;
        stage.create(heir().setting("window", "60s")).await?;
        assert!(announces(&stage, "RoutesUnreadable").await?.contains("may not list routes"));
        stage.turns(NEW, "Ready", "True").await?;
        assert_eq!(stage.scale_of(NEW).await?, 1);
        Ok(())
    })
}
