//! Signals on pages: another Service's, and the workload's own.

use anyhow::{Result, ensure};
use bellows_test::*;
use serde_json::json;

use crate::{SOON, reaches, ready, worker};

fn text(page: &str) -> Behavior {
    Behavior::Text(page.into())
}

#[test]
fn each_signal_shows_in_kubectl_explain_and_prometheus_until_it_is_removed() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        let bellows = sandbox.bellows().start().await?;
        sandbox.create(Workload::plain("mq").without_autoscaler()).await?;
        sandbox.pods("mq").set_all(text("queued{queue=\"a\"} 14\nqueued{queue=\"b\"} 99\n"));
        sandbox.pods("web").set_all(text("threads 8\nfree_threads 6\n"));
        let backlog = "- {name: backlog, service: mq, series: 'queued{queue=\"a\"}', target: 5}\n";
        let list = format!("{backlog}- {{name: threads, series: threads - free_threads, target: 4}}");
        sandbox.create(worker("web", &list).replicas(0).stateful_set()).await?;

        let rows = async || {
            let table = sandbox.kubectl(&["get", "metrics", "--no-headers"]).await?;
            Ok(Vec::from_iter(
                table.lines().map(|row| Vec::from_iter(row.split_whitespace().take(4)).join(" ")),
            ))
        };
        let expected = ["web True Stable 0", "web--backlog True Stable 14", "web--threads True Stable 6"];
        eventually_eq("the table", SOON, expected, rows).await?;
        let kubeconfig = sandbox.plane().kubeconfig().to_string_lossy();
        let command = ["explain", "web--threads", "-n", sandbox.name(), "--kubeconfig", &kubeconfig];
        let explanation = Profile::Debug.output(&command).await?;
        assert!(explanation.starts_with("web wants 3 pods"), "{explanation}");
        assert!(explanation.contains("14 at 5 a pod; asks for 3 pods; it wins"), "{explanation}");
        assert!(
            bellows
                .diagnostics(&format!("/workloads/{}/web", sandbox.name()))
                .await?
                .contains("scaled by backlog")
        );
        let stable = async |signal| {
            Ok::<_, anyhow::Error>(
                bellows.metrics().await?.value("bellows_signal_stable", &[("signal", signal)]).ok(),
            )
        };
        assert_eq!(stable("threads").await?, Some(6.0));

        sandbox.set("web", "bellows-signals", backlog).await?;
        eventually_eq("the table", SOON, &expected[..2], rows).await?;
        assert_eq!([stable("backlog").await?, stable("threads").await?], [Some(14.0), None]);
        Ok(())
    })
}

#[test]
fn a_revision_has_listed_signals_under_knatives_permissions() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        let (_bellows, _routes) = (sandbox.bellows().swapped().start().await?, sandbox.serverless_services());
        sandbox.create(Workload::plain("mq").without_autoscaler()).await?;
        sandbox.pods("mq").set_all(text("queued 20\n"));
        let list = "- {name: backlog, service: mq, series: queued, target: 5}\n- {name: cpu, cpu: 1}";
        sandbox.create(Workload::revision("web-00001").setting("bellows-signals", list)).await?;
        reaches(&sandbox, "web-00001-deployment", 4).await?;
        assert!(ready(&sandbox, "web-00001--cpu", "Forbidden").await?.contains("config/knative/usage.yaml"));
        sandbox.set("web-00001", "bellows-signals", None).await?;
        eventually_eq("the Metrics", SOON, 1, async || Ok(sandbox.list("metrics").await?.len())).await
    })
}

#[test]
fn the_real_replica_set_removes_only_the_idle_pods() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        let pods = sandbox.pods("web");
        pods.set_all(text("jobs_running 0\n"));
        sandbox
            .create(worker("web", "- {name: busy, series: jobs_running, keep-busy: true}").replicas(6))
            .await?;
        let mut busy =
            Vec::from_iter(pods.wait_ready(6, SOON).await?.into_iter().skip(3).map(|pod| pod.name));
        busy.iter().for_each(|pod| pods.set_behavior(pod, text("jobs_running 1\n")));
        let _bellows = sandbox.bellows().start().await?;
        let names = async || Ok(Vec::from_iter(pods.ready().into_iter().map(|pod| pod.name)));
        eventually_eq("the pods", SOON, busy.clone(), names).await?;
        consistently_eq("the pods", seconds(5), busy.clone(), names).await?;

        pods.set_behavior(&busy.remove(0), text("jobs_running 0\n"));
        eventually_eq("the pods", SOON, busy, names).await
    })
}

#[test]
fn a_service_in_another_namespace_is_read_only_while_it_allows_that() -> Result<()> {
    run(async {
        let cluster = Cluster::start(Options::default()).await?;
        cluster.install_bellows_crds().await?;
        let (shop, infra) = (
            cluster.plane().create_namespace("shop").await?,
            cluster.plane().create_namespace("infra").await?,
        );
        let _bellows = Bellows::on(cluster.plane()).echo_log().start().await?;
        infra.create(Workload::plain("mq").without_autoscaler().port("queues", 9419)).await?;
        let broker = cluster.node().pods("infra", "mq");
        broker.set_all(text("queued 2\n"));
        broker.set_page(Page { path: "/queues".into(), ..Page::default() });
        shop.create(worker("web", "- {name: a, service: infra/mq, series: queued, target: 1}").replicas(0))
            .await?;
        let annotate = async |key: &str, value: &str| {
            let annotations = json!({format!("autoscaling.knative.dev/bellows-{key}"): value});
            infra.patch("services", "mq", json!({"metadata": {"annotations": annotations}})).await
        };
        annotate("readers", "shop-2").await?;
        annotate("port", "queues").await?;
        annotate("path", "/queues").await?;
        ready(&shop, "web--a", "ReaderNotAllowed").await?;
        ensure!(broker.scrapes() == 0);

        annotate("readers", "shop-2, shop").await?;
        reaches(&shop, "web", 2).await?;
        let scrape = broker.last_scrape().expect("a scrape");
        assert!(
            scrape.uri.path() == "/queues" && scrape.headers["host"].as_bytes().ends_with(b":9419"),
            "{scrape:?}"
        );

        annotate("readers", "").await?;
        ready(&shop, "web--a", "ReaderNotAllowed").await.map(drop)
    })
}

#[test]
fn the_redis_sample_does_not_take_a_redis_that_is_down_for_an_empty_list() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        let _bellows = sandbox.bellows().start().await?;
        let exporter = sandbox.pods("redis-exporter");
        exporter.set_all(text("redis_up 1\nredis_key_size{db=\"db0\",key=\"jobs\"} 12\n"));
        sandbox.create(Workload::plain("worker").replicas(0).scale_target()).await?;
        sandbox.apply(shipped::read("config/samples/redis.yaml")?).await?;
        reaches(&sandbox, "worker", 3).await?;
        // The signal fails too until its Service exists.
        ready(&sandbox, "worker--backlog", "True").await?;
        exporter.set_all(text("redis_up 0\n"));
        assert!(ready(&sandbox, "worker--backlog", "False").await?.ends_with("the signal divides by zero"));
        exporter.set_all(text("redis_up 1\n"));
        ready(&sandbox, "worker--backlog", "True").await.map(drop)
    })
}
