//! A sandbox that looks like a Knative installation, and the questions that tests ask of it.

use std::{ops::Deref, time::Duration};

use anyhow::{Context, Result, ensure};
use bellows_test::{knative::ServerlessServices, wire::WireStatMessage, *};
use serde_json::{Value, json};

/// Enough for anything that is due, on a loaded machine.
pub(crate) const SOON: Duration = seconds(60);
pub(crate) const ONLY_BUCKET: &str = "autoscaler-bucket-00-of-01";

/// A revision that wants one pod for each 10 requests in flight, over a window of 6 s.
pub(crate) fn revision(name: &str) -> Workload {
    Workload::revision(name)
        .setting("target", "10")
        .setting("target-utilization-percentage", "100")
        .setting("window", "6s")
}

/// A revision that starts at zero, and that one stat keeps awake for a minute.
pub(crate) fn sleeper(name: &str) -> Workload {
    revision(name).replicas(0).setting("initial-scale", "0").setting("window", "60s")
}

pub(crate) struct Stage {
    routes: ServerlessServices,
    sandbox: Sandbox,
}

impl Stage {
    /// With a grace period of 2 s, and with an initial scale of zero allowed.
    pub(crate) async fn new() -> Result<Self> {
        let stage = Self::bare().await?;
        let config = [("scale-to-zero-grace-period", "2s"), ("allow-zero-initial-scale", "true")];
        stage.create(config_map("config-autoscaler", &config)).await?;
        Ok(stage)
    }

    /// Without any ConfigMap.
    pub(crate) async fn bare() -> Result<Self> {
        let sandbox = Sandbox::new().await?;
        Ok(Self { routes: sandbox.serverless_services(), sandbox })
    }

    /// Prepares a Bellows in the place of Knative's autoscaler.
    pub(crate) fn bellows(&self) -> Launch<'_> {
        self.sandbox.bellows().swapped()
    }

    /// Sets one key of a ConfigMap, which is created if need be.
    pub(crate) async fn configure(&self, name: &str, key: &str, value: &str) -> Result<()> {
        if !self.exists("configmaps", name).await? {
            return self.create(config_map(name, &[(key, value)])).await;
        }
        self.patch("configmaps", name, json!({"data": {key: value}})).await.map(drop)
    }

    pub(crate) async fn scale_of(&self, name: &str) -> Result<i64> {
        self.replicas(&format!("{name}-deployment")).await
    }

    pub(crate) async fn reaches(&self, name: &str, count: i64) -> Result<()> {
        eventually_eq(&format!("the replicas of {name}"), SOON, count, async || self.scale_of(name).await)
            .await
    }

    pub(crate) async fn stays(&self, name: &str, count: i64, period: Duration) -> Result<()> {
        consistently_eq(&format!("the replicas of {name}"), period, count, async || self.scale_of(name).await)
            .await
    }

    /// Waits until a condition of the PodAutoscaler has this status or reason.
    pub(crate) async fn turns(&self, name: &str, kind: &str, expected: &str) -> Result<Value> {
        self.wait_for("podautoscalers", name, kind, expected, SOON).await
    }

    /// Waits until the field at this JSON pointer has the value.
    pub(crate) async fn shows(
        &self,
        resource: &str,
        name: &str,
        pointer: &str,
        value: impl Into<Value>,
    ) -> Result<()> {
        eventually_eq(&format!("{pointer} of {resource}/{name}"), SOON, value.into(), async || {
            Ok(self.get(resource, name).await?.pointer(pointer).cloned().unwrap_or_default())
        })
        .await
    }

    /// Waits until the state that a restart resumes from passes `check`, and gives it.
    pub(crate) async fn saves(&self, name: &str, check: impl Fn(&Value) -> bool) -> Result<Value> {
        eventually("the saved state", SOON, async || {
            let metric = self.get("metrics", name).await?;
            let text = metric["status"]["annotations"]["bellows-state"].as_str().context("there is none")?;
            let state = serde_json::from_str(text)?;
            ensure!(check(&state), "it is {state}");
            Ok(state)
        })
        .await
    }

    /// The modes that a ServerlessService has gone through.
    pub(crate) fn modes(&self, name: &str) -> Vec<String> {
        self.routes.modes(self.name(), name)
    }

    pub(crate) fn stat(&self, name: &str, concurrency: f64) -> WireStatMessage {
        WireStatMessage::new(self.name(), name, concurrency, 1.0)
    }

    /// The Leases of the set of `count` buckets.
    pub(crate) async fn buckets(&self, count: usize) -> Result<Vec<Value>> {
        let mut leases = self.list("leases").await?;
        leases.retain(|lease| {
            let name = lease["metadata"]["name"].as_str().unwrap_or_default();
            name.starts_with("autoscaler-bucket-") && name.ends_with(&format!("-of-{count:02}"))
        });
        Ok(leases)
    }

    /// How many of the set of `count` buckets a replica holds.
    pub(crate) async fn share(&self, replica: &Bellows, count: usize) -> Result<usize> {
        let leases = self.buckets(count).await?;
        Ok(leases.iter().filter(|lease| lease["spec"]["holderIdentity"] == identity(replica)).count())
    }

    /// Waits until the replicas hold these numbers of buckets, given in rising order.
    pub(crate) async fn spreads(&self, replicas: &[&Bellows], expected: &[usize]) -> Result<()> {
        eventually_eq("the shares", SOON, expected, async || {
            let mut shares = Vec::new();
            for replica in replicas {
                shares.push(self.share(replica, expected.iter().sum()).await?);
            }
            shares.sort_unstable();
            Ok(shares)
        })
        .await
    }
}

impl Deref for Stage {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

pub(crate) fn identity(replica: &Bellows) -> String {
    format!("{}_{}", replica.name(), replica.ip())
}

/// A replica's writes to anything but Leases.
pub(crate) fn work(replica: &Bellows) -> Result<Writes> {
    Ok(replica.writes()?.except("leases"))
}

pub(crate) async fn stop(replica: &Bellows) -> Result<()> {
    let status = replica.terminate().await?;
    ensure!(status.success(), "it ended with {status}");
    Ok(())
}
