//! Feeds a workload's policy, and keeps track of its scale target.

use std::time::Duration;

use bellows_crds::{Condition, ScaleTargetRef, Truth, settings::excerpt};
use bellows_policy::{Mode, Observation, Plan, Policy, Probe, Route, RouteMode, Settings, Time, Waker, Zero};

use super::{
    Context, autoscaler_status,
    journal::Note,
    metric_status::stored_history,
    probe::ProbeState,
    recording::{Basis, Tape},
};
use crate::{
    cluster::{Autoscaler, Claim, Topic},
    key::Key,
    time::from_date,
    write::{Priority, WriteError},
};

/// Only Deployments are watched. Other kinds are read this often, and when their ready pods change.
const REREAD_AFTER: Duration = Duration::from_secs(30);
const MAX_UNSEEN: usize = 4;
/// How long an edit of the replicas by someone else stays in the status.
const EDIT_SHOWN_FOR: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub(super) struct Scaling {
    /// A digest of the `scaleTargetRef` that all this is about.
    pub(super) target: u32,
    pub(super) settings: Settings,
    pub(super) policy: Option<Policy>,
    pub(super) plan: Option<Plan>,
    /// The target's `spec.replicas`, once known.
    pub(super) replicas: Option<u32>,
    /// The counts that were sent and have not been seen yet. A write that timed out may still land.
    sent: Vec<u32>,
    /// The count that the API server last accepted from this process.
    pub(super) applied: Option<u32>,
    /// Since when the plan has differed from the replicas.
    pub(super) differs_since: Option<Time>,
    /// When to read a target that is not watched.
    read_at: Option<Time>,
    /// What keeps Bellows from writing the replicas, as the `AbleToScale` condition.
    obstacle: Option<Box<Condition>>,
    refusal: Option<Box<Condition>>,
    /// The latest edit by someone else, and until when to show it.
    pub(super) edit: Option<(Box<str>, Time)>,
    pub(super) probe: ProbeState,
    ready: u32,
    pub(super) tape: Tape,
}

fn is_deployment(target: &ScaleTargetRef) -> bool {
    target.api_version == "apps/v1" && target.kind == "Deployment"
}

fn unable(reason: &str, message: String) -> Option<Box<Condition>> {
    Some(Box::new(Condition::new("AbleToScale", Truth::False).because(reason, message)))
}

impl Scaling {
    pub(super) fn new(target: u32, settings: Settings) -> Self {
        Self {
            target,
            settings,
            policy: None,
            plan: None,
            replicas: None,
            sent: Vec::new(),
            applied: None,
            differs_since: None,
            read_at: None,
            obstacle: None,
            refusal: None,
            edit: None,
            probe: ProbeState::Idle,
            ready: 0,
            tape: Tape::default(),
        }
    }

    pub(super) fn refresh(
        &mut self,
        key: &Key,
        autoscaler: &Autoscaler,
        settings: Settings,
        context: Context,
    ) -> Option<Note> {
        self.settings = settings;
        let target = &autoscaler.spec.scale_target_ref;
        self.obstacle = obstacle(key, target, context);
        if !is_deployment(target) {
            self.read_at.get_or_insert(context.now);
            return None;
        }
        self.read_at = None;
        let found = context.cluster.deployments.get(&key.sibling(&target.name));
        self.observe(found.map(|replicas| replicas.count), context)
    }

    /// Takes the target's replicas, and notices a count that is neither the old one nor ours.
    pub(super) fn observe(&mut self, replicas: Option<u32>, context: Context) -> Option<Note> {
        let before = std::mem::replace(&mut self.replicas, replicas);
        self.read_at = self.read_at.map(|_| context.now + REREAD_AFTER);
        if before.is_none() && replicas.is_some_and(|replicas| replicas != self.ready) {
            // The policy was resumed with the ready pods standing in for the replicas.
            self.policy = None;
        }
        let (before, count, planned) = (before?, replicas?, self.plan.as_ref()?.replicas?);
        let is_ours =
            self.sent.iter().position(|&sent| sent == count).map(|at| self.sent.drain(..=at)).is_some();
        if is_ours || count == before || count == planned || self.obstacle.is_some() || context.outlets.shadow
        {
            return None;
        }
        let message = format!(
            "something else set the replicas from {before} to {count}, and Bellows sets them to {planned}; \
             use min-scale, max-scale or bellows-mode instead"
        );
        self.edit = Some((message.as_str().into(), context.now + EDIT_SHOWN_FOR));
        Some(Note::warning("ReplicasEdited", message))
    }

    pub(super) fn sending(&mut self, count: u32) {
        self.sent.retain(|&sent| sent != count);
        self.sent.drain(..self.sent.len().saturating_sub(MAX_UNSEEN - 1));
        self.sent.push(count);
    }

    /// Takes the outcome of a read or write of the scale subresource.
    pub(super) fn answered(&mut self, error: Option<&WriteError>) {
        self.refusal = match error {
            None => None,
            Some(error) if error.code == 404 => {
                unable("TargetNotFound", format!("spec.scaleTargetRef: {error}"))
            }
            Some(error) if error.is_refusal() => unable("ScaleRefused", error.to_string()),
            Some(_) => self.refusal.take(),
        };
    }

    /// Whether Bellows is about to remove the last pod, or has.
    pub(super) fn is_letting_go(&self) -> bool {
        let zero = self.plan.as_ref().and_then(|plan| plan.zero);
        matches!(zero, Some(Zero::Notice(_) | Zero::Clear))
            && self.settings.mode != Mode::Off
            && self.obstacle.is_none()
    }

    pub(super) fn unable(&self) -> Option<&Condition> {
        self.obstacle.as_deref().or(self.refusal.as_deref())
    }

    /// Completes `seen` with the replicas and a revision's route, and plans. Returns whether the plan
    /// changed in a way that is written.
    pub(super) fn step(
        &mut self,
        key: &Key,
        id: u64,
        mut seen: Observation,
        basis: Basis,
        context: Context,
    ) -> bool {
        let Context { now, objects, .. } = context;
        let Some(autoscaler) = objects.autoscaler.as_deref().filter(|_| objects.not_owned().is_none()) else {
            (self.policy, self.probe) = (None, ProbeState::Idle);
            return self.plan.take().is_some();
        };
        if std::mem::replace(&mut self.ready, seen.ready) != seen.ready {
            self.read_at = self.read_at.map(|_| now);
        }
        seen.replicas = self.replicas.unwrap_or(seen.ready);
        if autoscaler.meta.is_revision {
            seen.waker = self.waker(context);
        } else if self.replicas.is_none() {
            // A target that has not been found yet must not pass for one that is asleep.
            seen.waker = Waker::None;
        }
        let policy = self.policy.get_or_insert_with(|| {
            self.tape.is_resumed = true;
            let saved = objects.metric.as_ref().and_then(|metric| metric.published.saved.as_deref());
            Policy::resume(
                now,
                &self.settings,
                &seen,
                autoscaler_status::lifecycle(&autoscaler.status, now),
                saved,
            )
            .knowing(now, stored_history(context).cloned().unwrap_or_default())
        });
        let plan = self.tape.step(policy, &self.settings, &seen, basis, context);

        match (plan.zero, &self.probe, &objects.route) {
            (Some(Zero::Probing), ProbeState::Idle, Some(route)) => {
                let service = key.sibling(&route.status.service_name);
                self.probe = context.outlets.prober.start(id, &service, &autoscaler.spec.protocol_type);
            }
            (Some(Zero::Probing | Zero::Clear), ..) => {}
            _ => self.probe = ProbeState::Idle,
        }
        let differs = plan.replicas.zip(self.replicas).is_some_and(|(planned, replicas)| planned != replicas);
        self.differs_since = differs.then(|| self.differs_since.unwrap_or(now));
        if !differs && self.replicas.is_some() && self.read_at.is_none() {
            self.refusal = None;
        }

        let outline = |plan: &Plan| (plan.want, plan.replicas, plan.zero, plan.lifecycle, plan.route);
        let changed = self.plan.as_ref().map(outline) != Some(outline(&plan));
        self.plan = Some(plan);
        changed
            | self.edit.take_if(|(_, until)| *until <= now).is_some()
            | self.read_at.is_some_and(|at| at <= now)
    }

    fn waker(&self, context: Context) -> Waker {
        let Some(route) = context.objects.route.as_deref().filter(|route| route.has_services()) else {
            return Waker::Pending;
        };
        let proxied =
            route.status.conditions.get("ActivatorEndpointsPopulated").filter(|it| it.status == Truth::True);
        Waker::Knative(Route {
            mode: route.spec.mode.unwrap_or(RouteMode::Serve),
            proxied_since: proxied.and_then(|proxied| proxied.last_transition_time).map(from_date),
            probe: if context.outlets.shadow { Probe::Passed } else { self.probe.outcome() },
        })
    }

    pub(super) fn next(&self) -> Option<Time> {
        let timers = [
            self.plan.as_ref()?.next,
            self.read_at.filter(|_| self.replicas.is_some()),
            self.edit.as_ref().map(|edit| edit.1),
            self.tape.expiry(),
        ];
        timers.into_iter().flatten().min()
    }

    /// The count to write and how urgent that is. No count stands for a read.
    pub(super) fn due(&self, now: Time) -> Option<(Option<u32>, Priority)> {
        let change =
            self.plan.as_ref()?.replicas.zip(self.replicas).filter(|(planned, replicas)| planned != replicas);
        match (change, self.obstacle.as_deref()) {
            // An HPA does nothing at zero, so the wake-up is still ours.
            (Some((planned, 0)), obstacle) if obstacle.is_none_or(|it| it.reason == "ScaledByHPA") => {
                Some((Some(planned), Priority::Wake))
            }
            (_, Some(_)) => None,
            (Some((planned, replicas)), _) if planned > replicas => Some((Some(planned), Priority::Up)),
            (Some((planned, _)), _) => Some((Some(planned), Priority::Routine)),
            (None, _) => self.read_at.filter(|&at| at <= now).map(|_| (None, Priority::Routine)),
        }
    }
}

fn obstacle(key: &Key, target: &ScaleTargetRef, context: Context) -> Option<Box<Condition>> {
    let ScaleTargetRef { api_version, kind, name } = target;
    // These go into a URL.
    let is_plain = |text: &str| {
        text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.len() <= 253
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-".contains(&byte))
    };
    let fields = [
        ("apiVersion", api_version, api_version.splitn(2, '/').all(is_plain)),
        ("kind", kind, is_plain(kind)),
        ("name", name, is_plain(name)),
    ];
    if let Some((field, value, _)) = fields.into_iter().find(|(.., is_valid)| !is_valid) {
        return unable(
            "InvalidTarget",
            format!("spec.scaleTargetRef.{field} cannot be {:?}", excerpt(value)),
        );
    }
    if is_deployment(target) && !context.cluster.deployments.contains_key(&key.sibling(name)) {
        return unable("TargetNotFound", format!("Deployment {name} does not exist in {}", key.namespace()));
    }
    match context.cluster.winner(&Topic::target(key.namespace(), target))? {
        Claim { created: None, key: hpa } => unable(
            "ScaledByHPA",
            format!("HorizontalPodAutoscaler {} scales {kind} {name}; remove one of the two", hpa.name()),
        ),
        Claim { key: winner, .. } if winner != key => unable(
            "DuplicateAutoscaler",
            format!("the older PodAutoscaler {} scales {kind} {name}", winner.name()),
        ),
        _ => None,
    }
}
