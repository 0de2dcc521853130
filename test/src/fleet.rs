//! Creates workloads by the thousand, for benchmarks.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};

use crate::cluster::Cluster;
use crate::fixtures::Workload;
use crate::wait::seconds;

const PARALLEL_WRITES: usize = 32;

/// Creates each workload with its pods in the namespace beside it, making namespaces as needed, and
/// waits until the pods are ready. `progress` is told how many workloads exist so far.
///
/// The cluster must have no controller manager, which would make a second set of pods. So the pods
/// do not follow later changes to the replicas.
pub async fn create_fleet(
    cluster: &Cluster,
    workloads: &[(String, Workload)],
    mut progress: impl FnMut(usize),
) -> Result<()> {
    let plane = cluster.plane();
    ensure!(!plane.has_controller_manager(), "a fleet needs a cluster without a controller manager");
    for name in workloads.iter().map(|(namespace, _)| namespace).collect::<BTreeSet<_>>() {
        if !plane.namespace(name).exists("namespaces", name).await? {
            plane.create_namespace(name).await?;
        }
    }

    let mut creations = stream::iter(workloads)
        .map(async |(namespace, workload)| {
            let namespace = plane.namespace(namespace);
            for pod in workload.pods() {
                namespace.post(&pod).await?;
            }
            namespace.create(workload).await
        })
        .buffer_unordered(PARALLEL_WRITES)
        .enumerate()
        .map(|(index, created)| created.map(|()| index + 1));
    while let Some(count) = creations.try_next().await? {
        progress(count);
    }

    for (namespace, workload) in workloads {
        let pods = cluster.node().pods(namespace, workload.name());
        pods.wait_ready(workload.pods().count(), seconds(300)).await?;
    }
    Ok(())
}
