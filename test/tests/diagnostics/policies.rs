//! The adaptive policy, spare pods, schedules and recommendations, in the running controller.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use bellows_test::{Bellows, Load, Sandbox, Workload, consistently_eq, eventually, run, seconds};
use serde_json::{Value, json};

use crate::operator::{Operator, SOON, event, has, quick, scaled_to};

fn now() -> Result<u64> {
    Ok(SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs())
}

async fn history(sandbox: &Sandbox) -> Result<Value> {
    let metric = sandbox.get("metrics", "web").await?;
    let text = metric["status"]["annotations"]["bellows-history"].as_str().context("no history")?;
    Ok(serde_json::from_str(text)?)
}

async fn gauges(bellows: &Bellows, expected: &[(&str, f64)]) -> Result<()> {
    eventually("the gauges", SOON, async || {
        let page = bellows.metrics().await?;
        expected.iter().try_for_each(|&(name, value)| {
            let seen = page.value(name, &[("kn_revision_name", "web")])?;
            ensure!(seen == value, "{name} is {seen}, not {value}");
            Ok(())
        })
    })
    .await
}

#[test]
fn the_adaptive_policy_jumps_on_a_step_and_says_why() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        let (bellows, operator) = (sandbox.bellows().start().await?, Operator::new(&sandbox).await?);
        sandbox.pods("web").set_load(Load::concurrency(5.0).with_rps(10.0));
        let workload =
            Workload::plain("web").setting("target", "10").setting("max-scale", "4").start_delay(seconds(1));
        sandbox.create(workload.setting("bellows-policy", "adaptive")).await?;
        operator
            .hears("web", &["wants 1 pod", "demand 5 if no request had to wait", "bellows-wait-cost=15"])
            .await?;

        sandbox.pods("web").set_load(Load::concurrency(50.0).with_rps(100.0));
        event(&sandbox, "Scaled", "a step in the demand to").await?;
        scaled_to(&sandbox, "web", 4).await?;
        operator.hears("web", &["Adaptive policy", "one request takes", "as measured"]).await?;
        has(&bellows.log(), &["a step in the demand to"])?;
        assert!(!bellows.log().contains("panic started"));
        Ok(())
    })
}

#[test]
fn a_schedule_wakes_a_revision_and_outlasts_a_bad_edit() -> Result<()> {
    run(async {
        const REVISION: &str = "api-00001";
        let sandbox = Sandbox::new().await?;
        let (_routes, operator) = (sandbox.serverless_services(), Operator::new(&sandbox).await?);
        sandbox
            .post(&bellows_test::config_map("config-autoscaler", &[("allow-zero-initial-scale", "true")]))
            .await?;
        let _bellows = sandbox.bellows().swapped().start().await?;
        let revision = Workload::revision(REVISION).replicas(0).setting("initial-scale", "0");
        let deployment = revision.target_name().to_owned();
        // Whole hours from now, on Tokyo's clock.
        let hour = now()? / 3600 + 9;
        let range = |from: u64, until: u64| {
            format!("{}:00-{}:00 Asia/Tokyo = 2", (hour + from) % 24, (hour + until) % 24)
        };
        sandbox.create(revision.setting("bellows-schedule", &range(3, 4))).await?;
        operator.hears(REVISION, &["is at zero", "no range applies", "next at least 2 pods from"]).await?;

        sandbox.set(REVISION, "bellows-schedule", range(23, 2).as_str()).await?;
        scaled_to(&sandbox, &deployment, 2).await?;
        sandbox.set(REVISION, "bellows-schedule", "Mon Asia/Tokio = 1").await?;
        event(&sandbox, "InvalidSetting", "range 1 has \"Asia/Tokio\"").await?;
        let parts = ["SettingsValid False", "wants 2 pods", "because bellows-schedule allows no fewer until"];
        operator.hears(REVISION, &parts).await.map(drop)
    })
}

#[test]
fn recommendations_outlive_a_restart_and_with_a_week_of_history_apply() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        let (bellows, operator) = (sandbox.bellows().start().await?, Operator::new(&sandbox).await?);
        sandbox.pods("web").set_load(Load::concurrency(5.0).with_rps(10.0));
        sandbox.create(quick("web").setting("bellows-bounds", "learned")).await?;
        let parts = ["max-scale 2, twice the peak", "bellows-bounds: learned waits for a week"];
        operator.hears("web", &parts).await?;
        gauges(&bellows, &[("bellows_proposed_max_scale", 2.0), ("bellows_applied_max_scale", 0.0)]).await?;
        bellows.terminate().await?;

        let mut history = history(&sandbox).await?;
        history["week"]["since"] = (now()? / 3600 - 200).into();
        history["week"]["peaks"] = "6*168".into();
        history["burst"] = json!({"factor": 2, "second": now()?});
        let patch = json!({"status": {"annotations": {"bellows-history": history.to_string()}}}).to_string();
        sandbox
            .kubectl(&["patch", "metric", "web", "--subresource=status", "--type=merge", "-p", &patch])
            .await?;
        let bellows = sandbox.bellows().start().await?;
        scaled_to(&sandbox, "web", 3).await?;
        let parts = [
            "wants 3 pods, not 1, because the learned min-scale",
            "min-scale 3, half the peak of 6",
            "target 5 a pod (50 % utilization)",
            "8 days; bellows-bounds: learned applies",
        ];
        operator.hears("web", &parts).await?;
        let expected = [
            ("bellows_proposed_min_scale", 3.0),
            ("bellows_applied_min_scale", 3.0),
            ("bellows_actual_min_scale", 0.0),
            ("bellows_proposed_max_scale", 12.0),
            ("bellows_applied_max_scale", 12.0),
            ("bellows_proposed_target", 5.0),
        ];
        gauges(&bellows, &expected).await
    })
}

mod long {
    use super::*;

    #[test]
    #[ignore = "waits up to two minutes for a range to begin"]
    fn a_range_that_begins_wakes_an_idle_workload_without_any_other_change() -> Result<()> {
        run(async {
            let sandbox = Sandbox::new().await?;
            let _bellows = sandbox.bellows().start().await?;
            let minute = (now()? + 30) / 60 + 1;
            let clock = |minute: u64| format!("{}:{:02}", minute / 60 % 24, minute % 60);
            let schedule = format!("{}-{} = 2", clock(minute), clock(minute + 10));
            let workload = quick("web").replicas(0).setting("bellows-hosts", "web.test");
            sandbox.create(workload.setting("bellows-schedule", &schedule)).await?;
            let before = seconds((minute * 60).saturating_sub(now()? + 10));
            consistently_eq("the replicas", before, 0, async || sandbox.replicas("web").await).await?;
            scaled_to(&sandbox, "web", 2).await?;
            assert!(now()? >= minute * 60);
            Ok(())
        })
    }
}
