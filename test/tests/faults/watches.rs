//! Watches break, and objects change unseen.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use bellows_test::{Load, Sandbox, consistently, consistently_eq, eventually, eventually_eq, run, seconds};

use crate::history::History;
use crate::proxy::{Fault, Proxy};
use crate::scene::{self, A_WINDOW, RISING, SOON, STEADY, Scene};

const ROUTES: &str = "serverlessservices";

/// Breaks the watches of `resources`, and waits until Bellows has run into that for each.
async fn blind(proxy: &Proxy, resources: &'static [&'static str]) -> Result<()> {
    proxy.set(Fault::Blind(resources));
    eventually("the watches to break", SOON, async || {
        let refusals = proxy.refusals(503);
        ensure!(resources.iter().all(|it| refusals.iter().any(|refusal| refusal.path.ends_with(it))));
        Ok(())
    })
    .await
}

pub(crate) async fn expiry() -> Result<Duration> {
    const GONE: &str = "gone-00001";
    let scene = Scene::new().await?;
    let sandbox = &scene.sandbox;
    scene::create_loaded(sandbox, GONE, 1, 5.0).await?;
    let proxy = Proxy::start(sandbox).await?;
    let bellows = proxy.launch(sandbox.bellows()).await?;
    scene.settle(&bellows).await?;
    scene::wait_for_decision(sandbox, GONE, 1).await?;
    let is_scaled = async || {
        anyhow::Ok(
            bellows.metrics().await?.revision("bellows_applied_replicas", sandbox.name(), GONE).is_ok(),
        )
    };
    ensure!(is_scaled().await?);

    blind(&proxy, &["podautoscalers", "metrics", ROUTES, "pods", "deployments"]).await?;
    // The pods of `GONE` stay, so that any further scrape of them is seen.
    for resource in ["podautoscalers", "metrics", ROUTES] {
        // The garbage collector may have been first.
        let _ = sandbox.delete(resource, GONE).await;
        ensure!(!sandbox.exists(resource, GONE).await?);
    }
    sandbox.delete(ROUTES, STEADY).await?;
    let replaced = sandbox.pods(RISING).ready().remove(0);
    sandbox.delete("pods", &replaced.name).await?;
    eventually("the new pod", SOON, async || {
        ensure!(matches!(&sandbox.pods(RISING).ready()[..], [pod] if *pod != replaced));
        Ok(())
    })
    .await?;
    scene.strain();

    proxy.set(Fault::Expired);
    let expired = Instant::now();
    eventually("the deletions to be noticed", SOON, async || {
        ensure!(!is_scaled().await?, "the deleted revision is still scaled");
        ensure!(sandbox.exists(ROUTES, STEADY).await?, "the ServerlessService has not been made again");
        Ok(())
    })
    .await?;
    let time = scene.recovery("expired watches", expired).await?;
    eventually_eq("the pods of the revision", SOON, 5, async || {
        Ok(sandbox.get("podautoscalers", RISING).await?["status"]["actualScale"].take())
    })
    .await?;
    // If Bellows lists its children before the PodAutoscaler, it makes them again. The new Metric may
    // appear after the first series have gone, and is scraped until the garbage collector removes it.
    let scrapes = eventually("the deleted revision to be forgotten", SOON, async || {
        let scrapes = sandbox.pods(GONE).scrapes();
        consistently("its absence", seconds(3), async || {
            ensure!(!sandbox.exists("metrics", GONE).await?, "it has a Metric");
            ensure!(!bellows.metrics().await?.text.contains(GONE), "it has series");
            Ok(())
        })
        .await?;
        ensure!(sandbox.pods(GONE).scrapes() == scrapes, "it is still scraped");
        Ok(scrapes)
    })
    .await?;
    scene.check(&bellows).await?;
    ensure!(sandbox.pods(GONE).scrapes() == scrapes, "the deleted revision is still scraped");
    Ok(time)
}

#[test]
fn deletions_missed_by_an_expired_watch_are_noticed() -> Result<()> {
    run(expiry()).map(drop)
}

#[test]
fn a_child_that_came_and_went_unseen_is_made_again() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        let proxy = Proxy::start(&sandbox).await?;
        let _bellows = proxy.launch(sandbox.bellows()).await?;
        let has_route = async |name| {
            eventually_eq("the ServerlessService", SOON, true, async || sandbox.exists(ROUTES, name).await)
                .await
        };
        sandbox.create(scene::revision(STEADY)).await?;
        has_route(STEADY).await?;

        blind(&proxy, &[ROUTES]).await?;
        sandbox.create(scene::revision(RISING)).await?;
        has_route(RISING).await?;
        sandbox.delete(ROUTES, RISING).await?;
        proxy.set(Fault::Expired);
        has_route(RISING).await
    })
}

#[test]
fn no_scale_down_while_pods_cannot_be_watched() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        let _routes = sandbox.serverless_services();
        scene::create_loaded(&sandbox, RISING, 1, 5.0).await?;
        let proxy = Proxy::start(&sandbox).await?;
        let bellows = proxy.launch(sandbox.bellows()).await?;
        scene::wait_for_decision(&sandbox, RISING, 1).await?;
        let history = History::start(&sandbox).await?;

        // The new pods take four fifths of the load, and Bellows sees only the rest.
        blind(&proxy, &["pods"]).await?;
        sandbox.pods(RISING).set_load(Load::concurrency(33.0));
        sandbox.pods(RISING).wait_ready(5, SOON).await?;
        let has_fallen = async || Ok(!history.of(RISING).is_sorted());
        consistently_eq("no fall", A_WINDOW + seconds(6), false, has_fallen).await?;

        proxy.set(Fault::None);
        sandbox.pods(RISING).set_load(Load::concurrency(5.0));
        eventually_eq("the fall", SOON, 1, async || scene::replicas(&sandbox, RISING).await).await?;
        bellows.ensure_running()
    })
}

#[test]
fn a_revision_keeps_its_pods_while_its_serverless_service_is_made_again() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        let routes = sandbox.serverless_services();
        scene::create_loaded(&sandbox, STEADY, 3, 15.0).await?;
        let _bellows = sandbox.bellows().swapped().start().await?;
        scene::wait_for_decision(&sandbox, STEADY, 3).await?;
        let history = History::start(&sandbox).await?;
        // Past the panic in which a revision with several pods starts.
        tokio::time::sleep(A_WINDOW).await;

        // The new one has no status for half a window, and those seconds must not count as idle.
        drop(routes);
        sandbox.delete(ROUTES, STEADY).await?;
        tokio::time::sleep(seconds(3)).await;
        let _routes = sandbox.serverless_services();
        sandbox.wait_for(ROUTES, STEADY, "Ready", "True", SOON).await?;
        consistently_eq("the counts", A_WINDOW, [3], async || Ok(history.of(STEADY))).await
    })
}
