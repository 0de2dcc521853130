//! `config/chart`.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use bellows_test::*;
use serde_json::Value;

use crate::support::*;

/// Runs `helm VERB` on the chart in the sandbox, with an image and these values.
async fn helm(sandbox: &Sandbox, verb: &str, values: &[&str]) -> Result<String> {
    let image = format!("--set=image={IMAGE}");
    let mut args = vec![verb, "bellows", "--namespace", sandbox.name()];
    if verb != "uninstall" {
        args.extend(["config/chart", &image]);
    }
    args.extend(values.iter().flat_map(|value| ["--set", value]));
    execute(sandbox.plane(), std::env::var_os("HELM").context("set HELM")?, &args).await
}

fn by_name(manifest: &str) -> Result<BTreeMap<String, Value>> {
    let objects = shipped::objects(manifest)?.into_iter().filter(|object| object["kind"] != "Namespace");
    Ok(objects.map(|object| (format!("{} {}", object["kind"], object["metadata"]["name"]), object)).collect())
}

#[test]
#[ignore = "needs HELM"]
fn it_gives_the_same_objects_as_config_standalone() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        for (components, values) in [
            (&[][..], &[][..]),
            (
                &["single-namespace", "service-monitor"],
                &["singleNamespace=true", "serviceMonitor.enabled=true"],
            ),
        ] {
            let standalone = by_name(&standalone(sandbox.plane(), sandbox.name(), components).await?)?;
            let chart = by_name(&helm(&sandbox, "template", values).await?)?;
            assert_eq!(Vec::from_iter(chart.keys()), Vec::from_iter(standalone.keys()));
            for (name, object) in standalone {
                assert_eq!(chart[&name], object, "{name}");
            }
        }
        Ok(())
    })
}

#[test]
#[ignore = "needs HELM"]
fn it_installs_upgrades_and_goes_without_touching_workloads_or_crds() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        // As a team with no rights outside its namespace would.
        let values = ["singleNamespace=true", "knativeNamespace=", "rbac.deletionCost=false"];
        assert!(!helm(&sandbox, "template", &values).await?.contains("Cluster"));
        helm(&sandbox, "install", &values).await?;
        let _bellows = start_as_installed(&sandbox, sandbox.name()).await?;
        scales(&sandbox).await?;

        let changes = ["activator.enabled=false", "configMaps.config-autoscaler.min-scale=4"];
        helm(&sandbox, "upgrade", &[&values[..], &changes].concat()).await?;
        eventually_eq("the replicas", SOON, 4, async || sandbox.replicas("web").await).await?;
        assert!(!sandbox.exists("deployments", "bellows-activator").await?);

        helm(&sandbox, "uninstall", &[]).await?;
        assert!(!sandbox.exists("deployments", "bellows-autoscaler").await?);
        assert!(sandbox.exists("podautoscalers", "web").await?);
        Ok(())
    })
}

#[test]
#[ignore = "needs HELM"]
fn a_misspelt_missing_or_harmful_value_is_refused() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        for (value, complaint) in [
            ("activator.replica=3", "replica"),
            ("autoscaler.replicas=0", "minimum"),
            ("configMaps.autoscaler.min-scale=1", "config-autoscaler"),
            ("image=", "--set image="),
            (&format!("knativeNamespace={}", sandbox.name()), "docs/migrating.md"),
        ] {
            let error = helm(&sandbox, "template", &[value]).await.unwrap_err().to_string();
            let (_, said) = error.split_once("]: ").context("no message")?;
            assert!(said.contains(complaint), "{error}");
        }
        Ok(())
    })
}
