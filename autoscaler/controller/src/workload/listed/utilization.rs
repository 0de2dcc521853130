//! The pods' use of CPU or memory, as one load.
//!
//! The load is the sum over the pods. An HPA multiplies their mean by the replicas instead, and so a reading
//! that stays the same while pods are added raises its count again. Here it asks for the same count.

use std::sync::Arc;

use bellows_policy::{Time, sizing::Resource};

use crate::{
    feed::{Reading, Usage},
    index::{Phase, Pod},
    reason::{Reason, Trouble},
};

/// For this long after its start, a pod's CPU counts only once it was measured while ready, as in an HPA.
const STARTING_SECONDS: u32 = 300;
/// An older reading counts as missing, and a pod of this age should have one.
const STALE_SECONDS: u32 = 180;

/// The use of a resource that a signal wants of each pod.
#[derive(Clone, Copy, Debug)]
pub(super) struct ResourceTarget {
    pub(super) resource: Resource,
    pub(super) is_share: bool,
    pub(super) target: f64,
    /// Those of the workload, if they are known. A rollout has more pods than that.
    pub(super) replicas: Option<u32>,
}

/// `departed` is the last second in which a pod stopped being ready.
pub(super) fn reading(
    now: Time,
    pods: &[Arc<Pod>],
    usage: &Usage,
    wanted: ResourceTarget,
    departed: u32,
) -> Reading {
    let (ResourceTarget { resource, is_share, target, replicas }, now) = (wanted, now.second());
    let (is_cpu, live) = (resource == Resource::Cpu, || pods.iter().filter(|pod| pod.is_live()));
    let is_starting = |pod: &Pod| is_cpu && now.saturating_sub(pod.started) < STARTING_SECONDS;
    let (mut measured, mut missing) = (Vec::new(), 0);
    for pod in live().filter(|pod| pod.phase != Phase::Pending) {
        let unit = match pod.request(resource) {
            _ if !is_share => resource.unit(),
            Ok(request) if request > 0.0 => request / 100.0,
            lacking => {
                let container = lacking.err().map(|name| format!("container {name} of ")).unwrap_or_default();
                let message = format!(
                    "{container}pod {} has no {} request to take a share of",
                    pod.name,
                    resource.name()
                );
                return Reading::blocked(Trouble::new(Reason::MissingRequest, message));
            }
        };
        // A StatefulSet's new pod has the name of its predecessor.
        let latest = usage
            .get(&pod.name)
            .filter(|it| it.to >= pod.started && now.saturating_sub(it.to) <= STALE_SECONDS);
        let used = latest.filter(|it| !it.containers.is_empty()).and_then(|it| {
            Some((
                it.from,
                it.containers.iter().map(|it| it.usage.get(resource)).sum::<Option<f64>>()? / unit,
            ))
        });
        match used {
            None => missing += 1,
            Some(_) if is_cpu && pod.phase != Phase::Ready && (is_starting(pod) || !pod.was_ready) => {}
            Some((from, _)) if is_starting(pod) && from < pod.ready_since => missing += 1,
            Some((from, used)) => measured.push((pod, from, used)),
        }
    }
    let Some(oldest) = measured.iter().map(|&(_, from, _)| from).min() else {
        let overdue = live()
            .find(|pod| pod.phase == Phase::Ready && now.saturating_sub(pod.ready_since) > STALE_SECONDS);
        return overdue.map_or_else(Reading::default, |pod| {
            let message = format!("metrics.k8s.io has no recent reading of any pod, such as {}", pod.name);
            Reading::blocked(Trouble::new(Reason::MetricsUnavailable, message))
        });
    };
    // The oldest reading still includes the work that later pods have taken over.
    missing += measured.extract_if(.., |(pod, ..)| is_starting(pod) && pod.ready_since > oldest).count();

    let (sum, count): (f64, _) = (measured.iter().map(|&(.., used)| used).sum(), live().count());
    let kept = replicas.map_or(count, |replicas| count.min(replicas.max(1) as usize));
    let (present, is_high) = (kept as f64 * target, sum >= measured.len() as f64 * target);
    // A rollout's extra pods share the same work, but each brings memory of its own.
    let sum = if is_cpu { sum } else { sum * (kept as f64 / measured.len() as f64).min(1.0) };
    // Pods without a reading count as idle for a rise and as full for a fall, and never turn one into the other.
    let value = match is_high {
        true => sum.max(present),
        false => {
            (sum + missing as f64 * if is_share { target.max(100.0) } else { target }).min(present.max(sum))
        }
    };
    let scraped = Some((measured.len() as u32, count as u32));
    // The work of a pod that has gone is in no reading yet.
    Reading::of(value).with(scraped, is_cpu && oldest < departed)
}
