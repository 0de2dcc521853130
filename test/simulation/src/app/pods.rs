//! Kubernetes's part: keeps as many pods as the replicas say, which take time to start and to stop.

use std::ops::RangeInclusive;

use tracing::debug;

use crate::{
    api::{ApiServer, Content, Json, Resource},
    env::Env,
    event::{AppEvent, Event, PodId},
    time::{Millis, timestamp},
    workload::Workload,
};

const STOP_TIME: RangeInclusive<Millis> = 100..=1500;
const QUOTA_FAILURE: &str = r#""conditions":[{"type":"ReplicaFailure","status":"True","reason":"FailedCreate","message":"exceeded quota"}],"#;
const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Starting,
    Ready,
    Terminating,
}

#[derive(Debug)]
pub(crate) struct Pod {
    pub(crate) id: PodId,
    name: String,
    /// The number in its name, which a StatefulSet uses again.
    ordinal: u32,
    phase: Phase,
    /// Until then it takes the load of others too, and answers no scrape.
    pub(crate) overloaded_until: Millis,
}

#[derive(Debug)]
pub(crate) struct Pods {
    app: usize,
    /// The oldest first.
    all: Vec<Pod>,
    next_id: PodId,
}

impl Pods {
    pub(super) fn new(app: usize) -> Self {
        Self { app, all: Vec::new(), next_id: 0 }
    }

    pub(crate) fn ready(&self) -> impl Iterator<Item = &Pod> {
        self.all.iter().filter(|pod| pod.phase == Phase::Ready)
    }

    pub(super) fn is_ready(&self, id: PodId) -> bool {
        self.ready().any(|pod| pod.id == id)
    }

    /// The pod with this name, if it has started and has not gone.
    pub(crate) fn running(&self, name: &str) -> Option<&Pod> {
        self.all.iter().find(|pod| pod.name == name && pod.phase != Phase::Starting)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    fn live(&self) -> impl Iterator<Item = &Pod> {
        self.all.iter().filter(|pod| pod.phase != Phase::Terminating)
    }

    /// Gives half of the ready pods the load of the other half, unless some have it already.
    pub(crate) fn overload(&mut self, now: Millis, until: Millis) {
        let is_even = self.ready().all(|pod| pod.overloaded_until <= now);
        let half = if is_even { self.ready().count().div_ceil(2) } else { 0 };
        let ready = self.all.iter_mut().filter(|pod| pod.phase == Phase::Ready);
        ready.take(half).for_each(|pod| pod.overloaded_until = until);
    }

    /// Makes the pods with which the workload is found.
    pub(super) fn populate(&mut self, workload: &Workload, server: &mut ApiServer) {
        for ordinal in (0..workload.replicas).filter(|_| !workload.is_cold) {
            let status = self.ready_status(self.next_id, server.now);
            self.add(ordinal, Phase::Ready, status, workload, server);
        }
    }

    pub(super) fn reconcile(&mut self, workload: &Workload, server: &mut ApiServer, env: &mut Env) {
        let wanted = server.get(workload.target, workload.name).map_or(0, |target| target.replicas());
        let (surplus, missing) = match workload.target {
            Resource::StatefulSet => (
                self.live().filter(|pod| pod.ordinal >= wanted).map(|pod| pod.id).collect(),
                (0..wanted).filter(|&ordinal| self.all.iter().all(|pod| pod.ordinal != ordinal)).collect(),
            ),
            _ => {
                let lacking = (wanted as usize).saturating_sub(self.live().count());
                (self.least_useful(wanted, server), Vec::from_iter((self.next_id..).take(lacking)))
            }
        };
        surplus.into_iter().for_each(|id| self.terminate(id, server, env));
        let allowed = workload.quota.saturating_sub(self.all.len());
        let failure = if missing.len() > allowed { QUOTA_FAILURE } else { "" };
        for ordinal in missing.into_iter().take(allowed) {
            if self.live().count() < workload.room {
                let start_time = workload.start_time..=workload.start_time * 6 / 5;
                env.within(start_time, Event::App(self.app, AppEvent::PodReady(self.next_id)));
            }
            self.add(ordinal, Phase::Starting, Json::from_text(r#"{"phase":"Pending"}"#), workload, server);
        }
        let (live, ready) = (self.live().count(), self.ready().count());
        let status =
            format!(r#"{{{failure}"readyReplicas":{ready},"replicas":{live},"updatedReplicas":{live}}}"#);
        server.update(workload.target, workload.name, |target| target.status = Json::from_text(status));
    }

    /// Those that a ReplicaSet removes to be left with `wanted`: the unready, the cheap, and then the new.
    fn least_useful(&self, wanted: u32, server: &ApiServer) -> Vec<PodId> {
        let Some(surplus @ 1..) = self.live().count().checked_sub(wanted as usize) else { return Vec::new() };
        let cost = |pod: &Pod| -> Option<i32> {
            server.get(Resource::Pod, &pod.name)?.annotations.value()[DELETION_COST].as_str()?.parse().ok()
        };
        let mut pods = Vec::from_iter(self.live());
        pods.sort_by_key(|pod| (pod.phase, cost(pod).unwrap_or(0), std::cmp::Reverse(pod.id)));
        pods.into_iter().take(surplus).map(|pod| pod.id).collect()
    }

    fn add(&mut self, ordinal: u32, phase: Phase, status: Json, workload: &Workload, server: &mut ApiServer) {
        let name = format!("{}-{ordinal}", workload.name);
        debug!("pod {name} is {phase:?}");
        server.create(
            Resource::Pod,
            &name,
            Content {
                labels: workload.labels(),
                spec: workload.pod_spec.clone(),
                status,
                ..Content::default()
            },
        );
        self.all.push(Pod { id: self.next_id, name, ordinal, phase, overloaded_until: 0 });
        self.next_id += 1;
    }

    fn ready_status(&self, id: PodId, now: Millis) -> Json {
        // Two pods can share an address only with over 255 workloads, one of which has had over 255 pods.
        let subnet = (self.app / 255 + id as usize / 256) % 256;
        let (ip, now) = (format!("10.{}.{subnet}.{}", self.app % 255 + 1, id % 256), timestamp(now));
        let ready = format!(r#"{{"type":"Ready","status":"True","lastTransitionTime":"{now}"}}"#);
        Json::from_text(format!(
            r#"{{"phase":"Running","podIP":"{ip}","startTime":"{now}","conditions":[{ready}]}}"#
        ))
    }

    /// Moves a pod on to `phase`, and gives its name, unless it is that far already.
    fn advance(&mut self, id: PodId, phase: Phase) -> Option<&str> {
        let pod = self.all.iter_mut().find(|pod| pod.id == id && pod.phase < phase)?;
        debug!("pod {} is {phase:?}", pod.name);
        pod.phase = phase;
        Some(&pod.name)
    }

    pub(super) fn turn_ready(&mut self, id: PodId, server: &mut ApiServer) {
        let status = self.ready_status(id, server.now);
        if let Some(name) = self.advance(id, Phase::Ready) {
            server.update(Resource::Pod, name, |pod| pod.status = status);
        }
    }

    pub(super) fn terminate(&mut self, id: PodId, server: &mut ApiServer, env: &mut Env) {
        let deleted = Json::from_text(format!("{:?}", timestamp(env.now)));
        if let Some(name) = self.advance(id, Phase::Terminating) {
            server.update(Resource::Pod, name, |pod| pod.deletion_timestamp = deleted);
            env.within(STOP_TIME, Event::App(self.app, AppEvent::PodGone(id)));
        }
    }

    pub(super) fn remove(&mut self, id: PodId, server: &mut ApiServer) {
        for pod in self.all.extract_if(.., |pod| pod.id == id) {
            server.delete(Resource::Pod, &pod.name);
        }
    }
}
