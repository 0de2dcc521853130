//! `bellows-rollout: inherit`: a new revision starts at the size that its traffic is going to need.
//!
//! ```text
//! Reading ─▶ Starting ─▶ Waiting ─▶ Ready ─▶ Routed ─▶ Filling
//! └───────── not initialized ────┘  └────── initialized ─────┘
//! ```
//!
//! Every stage has an end, so that no missing pod and no Route can hold a rollout up for good.

use serde::{Deserialize, Serialize};

use crate::{Limit, Observation, Settings, Time, bounds::Floor, decision::Count};

/// The wait for the other pods, once one is ready, is the progress deadline divided by this. Kubernetes
/// fails a new Deployment that makes no progress for all of it, and Knative then fails the revision.
const WAITS_IN_DEADLINE: u32 = 5;

/// What the Routes have in store for a revision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Share {
    /// They are being read, until this time at the latest.
    Pending(Time),
    /// They cannot be read.
    Unknown,
    /// No load is going to come from them.
    Nothing,
    /// Load is going to come, or has.
    Load {
        /// The pods that it needs.
        pods: u32,
        /// The pods that exist, if the cluster refuses to create more.
        obtainable: Option<u32>,
        /// Whether the Routes already send the revision all of its share.
        is_routed: bool,
    },
}

/// What a rollout is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    /// The Routes.
    Reading,
    /// The first pod.
    Starting,
    /// The other pods.
    Waiting,
    /// The Routes to send it its whole share.
    Ready,
    /// The first request, since the network follows a Route's status with a delay.
    Routed,
    /// Its stable window to fill.
    Filling,
}

/// The size that a new revision has been given, for as long as that holds.
#[derive(Clone, Copy, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rollout {
    /// How far it has come.
    pub stage: Stage,
    /// When that stage ends at the latest.
    pub until: Time,
    /// The pods that its share needs, within max-scale.
    pub wanted: u32,
    /// The pods that it is held at, which are fewer if not all could be had.
    pub pods: u32,
    /// The pods that it waits for. That stands once the first is ready, or a growing queue at the old revision
    /// would keep the traffic there.
    pub awaited: u32,
}

impl Rollout {
    /// Whether it has given up on some of the pods.
    pub fn is_short(self) -> bool {
        self.pods < self.wanted
    }

    /// Carries on after a restart. The state may be stale, so it reaches no further ahead than a stage can,
    /// and adds nothing to the `replicas` of a revision that is initialized.
    pub(crate) fn resumed(self, now: Time, settings: &Settings, replicas: Option<u32>) -> Self {
        let longest = settings.progress_deadline.max(settings.stable_window);
        let pods = self.pods.min(replicas.unwrap_or(u32::MAX));
        let wanted = if self.is_short() { self.wanted } else { pods };
        Self { until: self.until.min(now + longest), wanted, pods, ..self }
    }

    /// What `old` becomes with this news of the Routes.
    pub(crate) fn follow(
        old: Option<Self>,
        now: Time,
        settings: &Settings,
        share: Share,
        is_initialized: bool,
    ) -> Option<Self> {
        let sized = old.filter(|it| it.stage != Stage::Reading);
        match share {
            Share::Nothing => None,
            Share::Pending(until) if !is_initialized => {
                sized.or(Some(Self { stage: Stage::Reading, until, wanted: 0, pods: 0, awaited: 0 }))
            }
            Share::Load { pods, obtainable, .. } if !is_initialized => {
                let wanted = pods.min(settings.max_scale.unwrap_or(u32::MAX));
                let most = sized.filter(|it| it.is_short()).map(|it| it.pods);
                let pods = most.into_iter().chain(obtainable).fold(wanted, u32::min);
                let start = (Stage::Starting, now + settings.progress_deadline);
                let (stage, until) = sized.map_or(start, |it| (it.stage, it.until));
                let awaited =
                    sized.filter(|_| stage > Stage::Starting).map_or(pods, |it| it.awaited.min(pods));
                (wanted > 0).then_some(Self { stage, until, wanted, pods, awaited })
            }
            Share::Unknown | Share::Load { is_routed: true, .. } => sized.map(|it| match it.stage {
                Stage::Ready => it.enter(Stage::Routed, now + settings.stable_window),
                _ => it,
            }),
            Share::Pending(_) | Share::Load { .. } => sized,
        }
    }

    fn enter(self, stage: Stage, until: Time) -> Self {
        Self { stage, until, ..self }
    }

    /// The ready pods that it takes to count as initialized.
    pub(crate) fn need(self, now: Time) -> u32 {
        match self.stage {
            Stage::Reading if now < self.until => u32::MAX,
            Stage::Starting | Stage::Waiting if now < self.until => self.awaited.min(self.pods),
            _ => 0,
        }
    }

    /// What is left of it at `now`.
    pub(crate) fn after(
        self,
        now: Time,
        settings: &Settings,
        seen: &Observation,
        is_initialized: bool,
    ) -> Option<Self> {
        let is_over = now >= self.until;
        let with_ready_pods = Self { pods: self.pods.min(seen.ready), ..self };
        match self.stage {
            Stage::Reading => (!is_over && !is_initialized).then_some(self),
            Stage::Starting | Stage::Waiting if is_initialized => {
                let kept = if is_over { with_ready_pods } else { self };
                Some(kept.enter(Stage::Ready, now + settings.progress_deadline))
            }
            Stage::Starting | Stage::Waiting if is_over => Some(with_ready_pods),
            Stage::Starting if seen.ready > 0 => {
                Some(self.enter(Stage::Waiting, now + settings.progress_deadline / WAITS_IN_DEADLINE))
            }
            Stage::Starting | Stage::Waiting => Some(self),
            Stage::Routed if has_requests(seen) => {
                Some(self.enter(Stage::Filling, now + settings.stable_window))
            }
            Stage::Ready | Stage::Routed | Stage::Filling => (!is_over).then_some(self),
        }
    }

    /// When to step again for its sake.
    pub(crate) fn next(self, now: Time) -> Option<Time> {
        (now < self.until).then_some(self.until)
    }

    /// Unlike the other floors, this holds for an unreachable revision too. Knative calls a new one that while
    /// no node or no quota is free for its pods, which may pass, and also once a later revision exists, although
    /// it still gets the traffic if it is ready first.
    pub(crate) fn floor(self, now: Time) -> Floor {
        (self.pods, Limit::InitialScale, self.next(now))
    }

    /// Takes back the pods that it no longer asks for, as long as there are no requests. While a Deployment
    /// lacks a pod that it may not create, Knative calls the revision failed, and sends it no traffic.
    pub(crate) fn trim(self, count: &mut Count, seen: &Observation, floor: u32) {
        let is_early = self.stage < Stage::Ready || (self.is_short() && self.stage < Stage::Filling);
        if is_early && self.pods > 0 && !has_requests(seen) {
            count.set(count.value.min(floor), Limit::InitialScale, Some(self.until));
        }
    }
}

fn has_requests(seen: &Observation) -> bool {
    seen.load.is_some_and(|load| load.stable > 0.0 || load.requests_seen)
}
