//! Someone on call, who may only get Metrics and has kubectl and `bellows`.

use std::{collections::BTreeMap, ffi::OsStr, path::PathBuf, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use bellows_test::{Bellows, Profile, Rule, Sandbox, Workload, eventually, eventually_eq, seconds};
use serde_json::Value;
use tokio::process::Command;

pub(crate) const SOON: Duration = seconds(90);
pub(crate) const GROUP: &str = "autoscaling.internal.knative.dev";

/// A plain workload that aims for 7 requests on each pod, with windows of 6 s and 1 s.
pub(crate) fn quick(name: &str) -> Workload {
    Workload::plain(name).setting("target", "10").setting("window", "6s")
}

pub(crate) fn url(bellows: &Bellows) -> String {
    format!("http://{}:8008", bellows.ip())
}

pub(crate) async fn scaled_to(sandbox: &Sandbox, deployment: &str, replicas: i64) -> Result<()> {
    eventually_eq("the replicas", SOON, replicas, async || sandbox.replicas(deployment).await).await
}

/// Fails unless `text` has every one of `parts`, however much space is between their words.
pub(crate) fn has(text: &str, parts: &[&str]) -> Result<()> {
    let squeezed = Vec::from_iter(text.split_whitespace()).join(" ");
    parts.iter().try_for_each(|part| {
        ensure!(squeezed.contains(part), "{part:?} is not in:\n{text}");
        Ok(())
    })
}

/// The cells, by heading, of the line of an aligned table whose NAME is `name`.
pub(crate) fn row(table: &str, name: &str) -> Result<BTreeMap<String, String>> {
    let header = table.lines().next().context("no table")?;
    let starts = header.match_indices(|c| c != ' ').map(|(at, _)| at);
    let starts = Vec::from_iter(starts.filter(|&at| at == 0 || header[..at].ends_with(' ')));
    let cells = |line: &str| {
        let ends = starts.iter().skip(1).copied().chain([usize::MAX]);
        let cell = |(&start, end)| String::from_iter(line.chars().take(end).skip(start)).trim().to_owned();
        Vec::from_iter(starts.iter().zip(ends).map(cell))
    };
    let mut rows = table.lines().map(|line| BTreeMap::from_iter(cells(header).into_iter().zip(cells(line))));
    rows.find(|row| row["NAME"] == name).with_context(|| format!("{name} is not in:\n{table}"))
}

/// Waits until `kubectl get metrics -o wide` shows these cells.
pub(crate) async fn columns(sandbox: &Sandbox, name: &str, expected: &[(&str, &str)]) -> Result<()> {
    eventually("the columns", SOON, async || {
        let row = row(&sandbox.kubectl(&["get", "metrics", "-o", "wide"]).await?, name)?;
        ensure!(expected.iter().all(|&(heading, cell)| row[heading] == cell), "{row:?}");
        Ok(())
    })
    .await
}

/// Waits for an Event with this reason whose message has `part`.
pub(crate) async fn event(sandbox: &Sandbox, reason: &str, part: &str) -> Result<Value> {
    eventually(&format!("a {reason} Event with {part:?}"), SOON, async || {
        let mut events = sandbox.list("events").await?;
        events.retain(|event| event["reason"] == reason);
        let found = events.iter().find(|it| it["message"].as_str().is_some_and(|text| text.contains(part)));
        found.cloned().with_context(|| format!("{events:#?}"))
    })
    .await
}

pub(crate) struct Operator {
    kubeconfig: PathBuf,
    namespace: String,
}

impl Operator {
    pub(crate) async fn new(sandbox: &Sandbox) -> Result<Self> {
        Self::allowed(sandbox, &[Rule::new(GROUP, &["metrics"], &["get"])]).await
    }

    pub(crate) async fn allowed(sandbox: &Sandbox, rules: &[Rule]) -> Result<Self> {
        let user = sandbox.plane().user(&format!("operator-{:08x}", fastrand::u32(..)), rules).await?;
        Ok(Self { kubeconfig: user.kubeconfig, namespace: sandbox.name().into() })
    }

    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env("KUBECONFIG", &self.kubeconfig).kill_on_drop(true);
        for variable in ["HTTPS_PROXY", "https_proxy", "SYSTEM_NAMESPACE"] {
            command.env_remove(variable);
        }
        command
    }

    /// Runs `bellows ARGS -n NAMESPACE`, and gives its stdout or, if it fails, its stderr.
    async fn bellows(&self, args: &[&str]) -> Result<Result<String, String>> {
        let mut command = self.command(Profile::Debug.binary().await?);
        let output =
            tokio::time::timeout(SOON, command.args(args).args(["-n", &self.namespace]).output()).await??;
        let (stdout, stderr) = (String::from_utf8(output.stdout)?, String::from_utf8(output.stderr)?);
        Ok(if output.status.success() { Ok(stdout) } else { Err(stderr) })
    }

    pub(crate) async fn output(&self, args: &[&str]) -> Result<String> {
        eventually("the command", SOON, async || self.bellows(args).await?.map_err(anyhow::Error::msg)).await
    }

    pub(crate) async fn json(&self, args: &[&str]) -> Result<Value> {
        Ok(serde_json::from_str(&self.output(&[args, &["-o", "json"]].concat()).await?)?)
    }

    /// Waits until the command fails with one line that has `part`.
    pub(crate) async fn fails(&self, args: &[&str], part: &str) -> Result<()> {
        eventually("the error", SOON, async || match self.bellows(args).await? {
            Ok(stdout) => bail!("{args:?} succeeded with:\n{stdout}"),
            Err(stderr) if stderr.lines().count() != 1 => bail!("this is not one line:\n{stderr}"),
            Err(stderr) => has(&stderr, &[part]),
        })
        .await
    }

    /// Waits until `bellows explain` says all of `parts`, and gives what it says.
    pub(crate) async fn hears(&self, name: &str, parts: &[&str]) -> Result<String> {
        let text = eventually("the explanation", SOON, async || {
            let text = self.bellows(&["explain", name]).await?.unwrap_or_else(|stderr| stderr);
            if let Err(error) = has(&text, parts) {
                // Each try is a process, and many tests run at once.
                tokio::time::sleep(Duration::from_millis(400)).await;
                return Err(error);
            }
            Ok(text)
        })
        .await?;
        println!("{text}");
        Ok(text)
    }
}
