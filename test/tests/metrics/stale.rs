//! Exactly the series of what has gone are removed, and all others stay.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use bellows_test::{Load, Metric, Metrics, Sandbox, Workload, config_map, eventually, run};

use crate::support::{
    CREATED, Labels, POOL, SOON, TERMINATED, add_node, add_pod, add_watched, brisk, expect, expect_none,
    named, observe, read_nodes, series,
};

const CONFIGURATION: &str = "serving.knative.dev/configuration";

/// Every series of `page` that matches none of `filters`.
fn all_but(page: &Metrics, filters: &[Labels]) -> BTreeSet<String> {
    filters.iter().fold(series(page, &[]), |rest, filter| &rest - &series(page, filter))
}

#[test]
fn a_deleted_revision_takes_its_series_and_the_last_one_its_configurations() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        let _routes = sandbox.serverless_services();
        let bellows = sandbox.bellows().swapped().start().await?;
        for name in ["shop-00001", "shop-00002", "blog-00001"] {
            sandbox.pods(name).set_load(Load::concurrency(4.0));
            sandbox.create(brisk(Workload::revision(name))).await?;
        }
        let settled = [("kn_revision_concurrency_stable", 12.0), ("bellows_applied_replicas", 3.0)];
        let before = expect(&bellows, &[], &settled).await?;
        assert_eq!(series(&before, &named("shop-00001")).len(), 27);

        // The garbage collector may take half a minute to remove a Metric.
        let delete = async |name| {
            sandbox.delete("podautoscalers", name).await?;
            // Until Bellows has seen that, it would make the Metric again.
            eventually("the end of its scaling", SOON, async || {
                ensure!(bellows.metrics().await?.value("bellows_applied_replicas", &named(name)).is_err());
                Ok(())
            })
            .await?;
            sandbox.kubectl(&["delete", "metric", name, "--ignore-not-found"]).await
        };
        delete("shop-00001").await?;
        let after = expect_none(&bellows, &named("shop-00001")).await?;
        assert_eq!(series(&after, &[]), all_but(&before, &[&named("shop-00001")]));

        delete("shop-00002").await?;
        let shop = [("kn_configuration_name", "shop")];
        let after = expect_none(&bellows, &shop).await?;
        assert_eq!(
            series(&after, &[]),
            all_but(&before, &[&named("shop-00001"), &named("shop-00002"), &shop])
        );
        Ok(())
    })
}

#[test]
fn a_change_of_metric_swaps_only_the_load_series() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        let _routes = sandbox.serverless_services();
        let bellows = sandbox.bellows().swapped().start().await?;
        for name in ["shop-00001", "blog-00001"] {
            sandbox.pods(name).set_load(Load::concurrency(4.0).with_rps(8.0));
            sandbox.create(brisk(Workload::revision(name))).await?;
        }
        let settled = [("kn_revision_concurrency_stable", 8.0), ("bellows_applied_replicas", 2.0)];
        let before = series(&expect(&bellows, &[], &settled).await?, &[]);

        sandbox.set("shop-00001", "metric", "rps").await?;
        let rps = [
            ("kn_revision_rps_panic_per_second", 8.0),
            ("kn_revision_rps_stable_per_second", 8.0),
            ("kn_revision_rps_target_per_second", 10.0),
        ];
        let after = series(&expect(&bellows, &named("shop-00001"), &rps).await?, &[]);
        for (changed, prefix) in
            [(&before - &after, "kn_revision_concurrency_"), (&after - &before, "kn_revision_rps_")]
        {
            assert_eq!(changed.len(), 3, "{changed:?}");
            assert!(
                changed.iter().all(|it| it.starts_with(prefix) && it.contains("shop-00001")),
                "{changed:?}"
            );
        }
        Ok(())
    })
}

#[test]
fn series_follow_the_leases_to_another_replica() -> Result<()> {
    const HELD: &str = "bellows_lease_held";
    run(async {
        let sandbox = Sandbox::new().await?;
        sandbox.create(config_map("config-leader-election", &[("buckets", "4")])).await?;
        sandbox.create(Workload::plain("web").without_autoscaler()).await?;
        let names: Vec<_> = (0..32).map(|index| format!("m{index}")).collect();
        for name in &names {
            sandbox.create(Metric::new(name).scrape_target("web").label(CONFIGURATION, name)).await?;
        }
        let (ours, everything) =
            ([("k8s_namespace_name", sandbox.name())], [(HELD, 4.0), ("kn_revision_pods_count", 32.0)]);
        let first = sandbox.bellows().start().await?;
        let alone = series(&expect(&first, &[], &everything).await?, &ours);

        let second = sandbox.bellows().start().await?;
        eventually("an even split", SOON, async || {
            let pages = [first.metrics().await?, second.metrics().await?];
            ensure!(pages[0].value(HELD, &[])? == 2.0 && pages[1].value(HELD, &[])? == 2.0);
            let [kept, moved] = pages.each_ref().map(|page| series(page, &ours));
            ensure!(!kept.is_empty() && !moved.is_empty() && kept.is_disjoint(&moved), "they overlap");
            ensure!(&kept | &moved == alone, "{} and {} series of {}", kept.len(), moved.len(), alone.len());
            for name in &names {
                ensure!(pages.iter().any(|page| series(page, &named(name)).is_empty()), "{name} is on both");
            }
            Ok(())
        })
        .await?;

        first.terminate().await?;
        assert_eq!(series(&expect(&second, &[], &everything).await?, &ours), alone);
        Ok(())
    })
}

#[test]
fn a_pool_loses_its_series_only_when_it_has_neither_pods_nor_nodes() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        observe(&sandbox, &[("metrics.extra-labels", "node-pool"), ("metrics.extra-labels-retention", "3s")])
            .await?;
        let mut nodes = Vec::new();
        for pool in ["busy", "vacant", "retired"] {
            nodes.push((pool, add_node(&sandbox, pool, &[(POOL, pool)]).await?));
        }
        let bellows = sandbox.bellows().allow(read_nodes()).start().await?;
        for workload in ["api", "web"] {
            add_watched(&sandbox, workload).await?;
            expect(&bellows, &named(workload), &[("kn_revision_pods_count", 0.0)]).await?;
            for (pool, node) in &nodes {
                add_pod(&sandbox, workload, &format!("{workload}-{pool}"), node, "main").await?;
            }
        }
        expect(&bellows, &[], &[(CREATED, 6.0), ("kn_revision_pods_count", 6.0)]).await?;
        for pod in ["api-vacant", "web-vacant", "api-retired", "web-retired"] {
            sandbox.delete("pods", pod).await?;
        }
        let (before, retired) =
            (expect(&bellows, &[], &[(TERMINATED, 4.0)]).await?, [("node_pool", "retired")]);
        assert_eq!(series(&before, &retired).len(), 4);

        sandbox.delete("nodes", &nodes[0].1).await?;
        sandbox.delete("nodes", &nodes[2].1).await?;
        let after = expect_none(&bellows, &retired).await?;
        assert_eq!(series(&after, &[]), all_but(&before, &[&retired]));
        assert_eq!(after.value(TERMINATED, &[("node_pool", "vacant")])?, 2.0);
        Ok(())
    })
}
