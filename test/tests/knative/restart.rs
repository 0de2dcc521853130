//! Restarts that nobody notices.

use anyhow::Result;
use bellows_test::*;
use serde_json::json;

use crate::stage::*;

async fn successor(stage: &Stage) -> Result<Bellows> {
    let bellows = stage.bellows().start().await?;
    eventually("the take-over", SOON, async || bellows.metrics().await?.value("kn_revision_pods_count", &[]))
        .await?;
    Ok(bellows)
}

async fn is_panicking(stage: &Stage, bellows: &Bellows) -> Result<bool> {
    Ok(bellows.metrics().await?.revision("kn_revision_panic_mode", stage.name(), "web")? == 1.0)
}

#[test]
fn a_calm_restart_changes_nothing_and_load_still_raises_the_count() -> Result<()> {
    run(async {
        let stage = Stage::new().await?;
        let first = stage.bellows().start().await?;
        stage.pods("web").set_load(Load::concurrency(25.0));
        stage.create(revision("web").setting("target-burst-capacity", "0")).await?;
        stage.shows("podautoscalers", "web", "/status/actualScale", 3).await?;
        stage.saves("web", |state| *state == json!({"version": 1})).await?;
        stage.set("web", "window", "60s").await?;
        stage.shows("metrics", "web", "/spec/stableWindow", 60_000_000_000_i64).await?;
        // Or else the successor would have to write that the edit has been seen.
        let generation = stage.get("metrics", "web").await?["metadata"]["generation"].take();
        stage.shows("metrics", "web", "/status/observedGeneration", generation).await?;
        stage.turns("web", "Ready", "True").await?;
        stop(&first).await?;

        let second = successor(&stage).await?;
        consistently_eq("the panic", seconds(8), false, async || is_panicking(&stage, &second).await).await?;
        assert_eq!(stage.modes("web"), ["Proxy", "Serve"]);
        // Only the figures in the Metric's status may be refreshed.
        assert_eq!(*work(&second)?.except("metrics/status"), []);
        assert!(work(&second)?.len() <= 1, "{:?}", work(&second)?);

        stage.pods("web").set_load(Load::concurrency(75.0));
        stage.reaches("web", 8).await
    })
}
