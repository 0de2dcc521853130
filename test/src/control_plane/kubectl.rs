//! The real kubectl, run as the administrator.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tokio::io::AsyncWriteExt;

use super::ControlPlane;
use crate::assets;
use crate::wait::seconds;

impl ControlPlane {
    /// Runs kubectl and gives its stdout. The error of a failed run carries its stderr.
    pub async fn kubectl(&self, args: &[&str]) -> Result<String> {
        self.kubectl_with_input(args, "").await
    }

    /// Runs `kubectl apply` on YAML or JSON.
    pub async fn apply(&self, manifest: impl ToString) -> Result<String> {
        self.kubectl_with_input(&["apply", "-f", "-"], &manifest.to_string()).await
    }

    /// Applies CustomResourceDefinitions and waits until they are established.
    pub async fn install_crds(&self, manifest: impl ToString) -> Result<()> {
        let manifest = manifest.to_string();
        let names = self.kubectl_with_input(&["apply", "-o", "name", "-f", "-"], &manifest).await?;
        let api = self.namespace("default");
        for name in names.lines().filter_map(|line| Some(line.split_once('/')?.1)) {
            api.wait_for("customresourcedefinitions", name, "Established", "True", seconds(60)).await?;
        }
        Ok(())
    }

    /// Runs kubectl with `input` on its stdin.
    pub async fn kubectl_with_input(&self, args: &[&str], input: &str) -> Result<String> {
        let mut command = Command::new(assets::program("kubectl").await?);
        command.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.dir().join("kubectl-cache"));
        command.args(args);
        output(command, input).await.with_context(|| format!("kubectl {}", args.join(" ")))
    }
}

/// Runs a short-lived command and gives its stdout, or fails with its stderr.
pub(crate) async fn output(command: Command, input: &str) -> Result<String> {
    let mut child = tokio::process::Command::from(command)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()?;
    let mut stdin = child.stdin.take().context("no stdin")?;
    // If the command exits without reading, its stderr says more than the broken pipe would.
    let feed = async move { stdin.write_all(input.as_bytes()).await.ok() };
    let run = async { tokio::join!(feed, child.wait_with_output()).1 };
    let output = tokio::time::timeout(seconds(120), run).await??;
    ensure!(output.status.success(), "{}: {}", output.status, String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8(output.stdout)?)
}
