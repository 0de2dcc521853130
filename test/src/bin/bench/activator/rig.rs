//! The cluster and the activator that the measurements share.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use bellows_test::{Activator, Cluster, Namespace, Workload, eventually, seconds};
use serde_json::json;

use super::tools::PORT;

pub(super) const NAMESPACE: &str = "default";
pub(super) const TIMEOUT: Duration = seconds(60);

pub(super) struct Rig {
    pub(super) cluster: Cluster,
    pub(super) api: Namespace,
    pub(super) activator: Activator,
    pub(super) backend: SocketAddr,
}

impl Rig {
    /// Creates a workload at zero with the host `<name>.example`, and one pod that waits for
    /// [`mark_ready`](Self::mark_ready).
    pub(super) async fn create(&self, name: &str) -> Result<()> {
        let workload = Workload::plain(name).only_port("http", PORT).never_ready();
        let workload =
            workload.setting("bellows-hosts", &format!("{name}.example")).setting("max-scale", "1");
        self.api.create(workload.pods().next().context("the workload has no pod")?).await?;
        self.api.create(workload.replicas(0)).await?;
        self.api.wait_for("metrics", name, "Ready", "True", TIMEOUT).await?;
        eventually("the route", TIMEOUT, async || self.activator.gauge("ready_pods", name).await)
            .await
            .map(drop)
    }

    pub(super) async fn mark_ready(&self, name: &str) -> Result<()> {
        let ip = self.backend.ip();
        let conditions = json!([{"type": "Ready", "status": "True"}]);
        let status =
            json!({"phase": "Running", "podIP": ip, "podIPs": [{"ip": ip}], "conditions": conditions});
        self.api.patch("pods/status", &format!("{name}-0"), json!({"status": status})).await.map(drop)
    }
}

pub(super) fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}
