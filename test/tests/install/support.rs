//! Renders manifests, and runs programs against the cluster.

use std::{ffi::OsStr, fs, time::Duration};

use anyhow::{Context, Result, ensure};
use bellows_test::*;
use serde_json::{Value, json};
use tokio::process::Command;

/// Enough for anything that is due, on a loaded machine.
pub(crate) const SOON: Duration = seconds(60);
/// The test node pulls nothing.
pub(crate) const IMAGE: &str = "bellows:test";

/// Runs a program from the project's root, as the administrator with kubectl at hand.
pub(crate) async fn execute(
    plane: &ControlPlane,
    program: impl AsRef<OsStr>,
    args: &[&str],
) -> Result<String> {
    let path = format!("{}:{}", assets::directory().await?.display(), std::env::var("PATH")?);
    let mut command = Command::new(program);
    command.args(args).current_dir(shipped::path("")).kill_on_drop(true);
    command.env("PATH", path).env("KUBECONFIG", plane.kubeconfig());
    command.env("KUBECACHEDIR", plane.dir().join("kubectl-cache"));
    let output = tokio::time::timeout(SOON * 2, command.output()).await??;
    ensure!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// `config/standalone` in `namespace` with these components, as its comments say to set them.
pub(crate) async fn standalone(plane: &ControlPlane, namespace: &str, components: &[&str]) -> Result<String> {
    let copy = tempfile::tempdir()?;
    let folder = copy.path().to_str().context("the temporary folder's name")?;
    execute(plane, "cp", &["-R", "config/standalone/.", folder]).await?;
    for file in ["kustomization.yaml", "autoscaler/rbac.yaml"].map(|file| copy.path().join(file)) {
        let mut text = fs::read_to_string(&file)?.replace("bellows-system", namespace);
        for component in components {
            text = text.replace("# components:", "components:");
            text = text.replace(&format!("#   - {component}"), &format!("  - {component}"));
        }
        fs::write(file, text)?;
    }
    Ok(plane.kubectl(&["kustomize", folder]).await?.replace("YOUR_IMAGE", IMAGE))
}

/// Starts Bellows for the sandbox as the service account that is installed in `system_namespace`.
pub(crate) async fn start_as_installed(sandbox: &Sandbox, system_namespace: &str) -> Result<Bellows> {
    let plane = sandbox.plane();
    let token = plane.kubectl(&["-n", system_namespace, "create", "token", "bellows-autoscaler"]).await?;
    let mut config: Value = serde_json::from_str(&fs::read_to_string(plane.kubeconfig())?)?;
    config["users"][0]["user"] = json!({"token": token.trim()});
    let file = plane.dir().join(format!("{}-installed.kubeconfig", sandbox.name()));
    fs::write(&file, config.to_string())?;
    let launch = sandbox.bellows().rules(Vec::new()).env("KUBECONFIG", file);
    launch.env("SYSTEM_NAMESPACE", system_namespace).start().await
}

/// Shows that a Bellows is at work in the sandbox.
pub(crate) async fn scales(sandbox: &Sandbox) -> Result<()> {
    sandbox.pods("web").set_load(Load::concurrency(20.0));
    sandbox.create(Workload::plain("web").setting("target", "10")).await?;
    eventually_eq("the replicas", SOON, 3, async || sandbox.replicas("web").await).await?;
    sandbox.wait_for("podautoscalers", "web", "Ready", "True", SOON).await.map(drop)
}

/// Waits until the log has `part`, and gives the lines that do.
pub(crate) async fn says(bellows: &Bellows, part: &str) -> Result<Vec<String>> {
    eventually(&format!("{part:?} in the log"), SOON, async || {
        let lines: Vec<_> =
            bellows.log().lines().filter(|line| line.contains(part)).map(Into::into).collect();
        ensure!(!lines.is_empty());
        Ok(lines)
    })
    .await
}

/// A CRD of another project, which takes any content.
pub(crate) fn foreign_crd(group: &str, version: &str, kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
            "versions": [{
                "name": version, "served": true, "storage": true,
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            }],
        },
    })
}
