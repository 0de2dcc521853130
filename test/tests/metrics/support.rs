//! Fixtures and page readers that the modules share.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bellows_test::{Bellows, Metric, Metrics, Rule, Sandbox, Workload, config_map, eventually, seconds};
use serde_json::{Value, json};

pub(crate) const SOON: Duration = seconds(90);
pub(crate) const CREATED: &str = "bellows_pods_created_total";
pub(crate) const TERMINATED: &str = "bellows_pods_terminated_total";
pub(crate) const POOL: &str = "karpenter.sh/nodepool";

pub(crate) type Labels<'a> = &'a [(&'a str, &'a str)];

pub(crate) fn named(workload: &str) -> [(&str, &str); 1] {
    [("kn_revision_name", workload)]
}

/// Ten requests for each pod, over a short window.
pub(crate) fn brisk(workload: Workload) -> Workload {
    workload.setting("target", "10").setting("target-utilization-percentage", "100").setting("window", "6s")
}

pub(crate) fn project_file(path: &str) -> Result<String> {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path))
        .context(path.to_owned())
}

/// Each series that has all of `labels`, as its name and labels. Histogram buckets count singly.
pub(crate) fn series(page: &Metrics, labels: Labels) -> BTreeSet<String> {
    let has = |series: &str, (key, value): &(&str, &str)| {
        ['{', ','].iter().any(|before| series.contains(&format!("{before}{key}=\"{value}\"")))
    };
    page.text
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|line| Some(line.rsplit_once(' ')?.0.to_owned()))
        .filter(|series| labels.iter().all(|label| has(series, label)))
        .collect()
}

/// The value of the series that is written exactly so, which is the way to read one bucket.
pub(crate) fn exact(page: &Metrics, series: &str) -> Result<f64> {
    let value = page.text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
    Ok(value.with_context(|| format!("the page has no {series}"))?.parse()?)
}

/// Waits for one page on which each metric, summed under `labels`, has its value.
pub(crate) async fn expect(bellows: &Bellows, labels: Labels<'_>, values: &[(&str, f64)]) -> Result<Metrics> {
    eventually(&format!("the values under {labels:?}"), SOON, async || {
        let page = bellows.metrics().await?;
        for &(name, expected) in values {
            let seen = page.value(name, labels)?;
            ensure!(seen == expected, "{name} is {seen}, not {expected}");
        }
        Ok(page)
    })
    .await
}

/// Waits for a page that has no series with all of `labels`.
pub(crate) async fn expect_none(bellows: &Bellows, labels: Labels<'_>) -> Result<Metrics> {
    eventually(&format!("the end of {labels:?}"), SOON, async || {
        let page = bellows.metrics().await?;
        let left = series(&page, labels);
        ensure!(left.is_empty(), "{} are left, such as {:?}", left.len(), left.first());
        Ok(page)
    })
    .await
}

pub(crate) async fn expect_log(bellows: &Bellows, text: &str) -> Result<()> {
    eventually(text, SOON, async || bellows.log().contains(text).then_some(()).context("not logged")).await
}

/// Replaces `config-observability`.
pub(crate) async fn observe(sandbox: &Sandbox, data: Labels<'_>) -> Result<()> {
    sandbox.apply(config_map("config-observability", data)).await.map(drop)
}

pub(crate) fn read_nodes() -> Rule {
    Rule::new("", &["nodes"], &["list", "watch"])
}

/// Creates a Node and gives its full name, since all sandboxes share the nodes.
pub(crate) async fn add_node(sandbox: &Sandbox, name: &str, labels: Labels<'_>) -> Result<String> {
    let name = format!("{}-{name}", sandbox.name());
    let labels: Value = labels.iter().copied().collect();
    sandbox
        .create(json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}}))
        .await?;
    Ok(name)
}

/// Binds a pod's spec to a node. No kubelet would end its grace period, so it gets none.
pub(crate) fn bind(spec: &mut Value, node: &str) {
    spec["nodeName"] = node.into();
    spec["terminationGracePeriodSeconds"] = 0.into();
}

/// A Service and a Metric whose pods the test makes one by one, with [`add_pod`].
pub(crate) async fn add_watched(sandbox: &Sandbox, name: &str) -> Result<()> {
    sandbox.create(Workload::plain(name).service()).await?;
    sandbox.create(Metric::new(name)).await
}

/// Creates the pod `name` for `workload`, with the label `track`.
pub(crate) async fn add_pod(
    sandbox: &Sandbox,
    workload: &str,
    name: &str,
    node: &str,
    track: &str,
) -> Result<()> {
    let mut pod = Workload::plain(workload).label("track", track).pods().next().context("no pod")?;
    pod["metadata"]["name"] = name.into();
    bind(&mut pod["spec"], node);
    sandbox.create(pod).await
}
