//! Steps a workload's policy.

use bellows_crds::{NO_POD_WANTED, PodAutoscalerStatus, ScaleTargetRef, Truth};
use bellows_diagnostics::{Inheritance, Winners, digest, format::from_date};
use bellows_policy::{
    Activity, FIRST_FALL, Learned, Lifecycle, Load, Mode, Observation, Plan, Policy, PolicyName, Probe,
    Route, RouteMode, Saved, Settings, Time, Waker, Zero,
    rollout::{Rollout, Share},
    signals::SignalState,
};

use super::{
    fronting::Fronting,
    keep_busy::Hold,
    listed::Listed,
    notice::Notice,
    probe::Prober,
    recording::{Basis, Steps},
    rollout::{Inheritor, Lineage, Newcomer},
    signal::Signal,
    spec::Spec,
    target::{Footing, Target},
};
use crate::{
    feed::Subscription,
    index::{Autoscaler, Front, Pods},
    key::Key,
    outbox::Outbox,
    reason::Reason,
    world::Observed,
};

pub(super) const ACTIVE: &str = "Active";
pub(super) const SCALE_TO_ZERO: &str = "ScaleToZero";
pub(super) const INITIALIZED: &str = "ScaleTargetInitialized";

/// What a step rests on, besides the objects.
#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    pub(super) id: u64,
    pub(super) key: &'a Key,
    pub(super) spec: &'a Spec,
    pub(super) pods: &'a Pods,
    pub(super) signal: &'a Signal,
    pub(super) load: Option<Load>,
    pub(super) listed: Option<&'a Listed>,
    pub(super) fronting: Option<&'a Fronting>,
}

impl<'a> Evidence<'a> {
    fn signals(self) -> &'a [SignalState] {
        self.listed.map_or(&[], |listed| &listed.states)
    }
}

/// The part of a workload that only one with a PodAutoscaler has.
#[derive(Debug, Default)]
pub(super) struct Scaler {
    /// A digest of the `scaleTargetRef` that all this is about.
    reference: u32,
    pub(super) target: Target,
    notice: Notice,
    pub(super) policy: Option<Policy>,
    /// When the policy started.
    started: Time,
    pub(super) plan: Option<Plan>,
    /// Since when a fall has been waiting for the watch of the pods to prove current.
    fall_waits_since: Option<Time>,
    /// As [`rollout_floor`] gave it at the last refresh.
    rollout_floor: u32,
    pub(super) winners: Winners,
    pub(super) hold: Option<Box<Hold>>,
    pub(super) prober: Prober,
    pub(super) steps: Steps,
    /// What an earlier revision has learned, until the policy has been started with it.
    inherited_history: Option<Box<Learned>>,
    pub(super) inheritor: Option<Box<Inheritor>>,
}

impl Scaler {
    /// Keeps `scaler` if it is about the same target.
    pub(super) fn of(target: &ScaleTargetRef, scaler: Option<Box<Self>>) -> Box<Self> {
        let reference = digest(target);
        scaler
            .filter(|it| it.reference == reference)
            .unwrap_or_else(|| Box::new(Self { reference, ..Self::default() }))
    }

    /// Follows the caches. Returns whether someone else has edited the replicas.
    pub(super) fn refresh(
        &mut self,
        key: &Key,
        autoscaler: &Autoscaler,
        pods: &Pods,
        seen: Observed,
    ) -> bool {
        if pods.newly_ready_since.is_some() {
            self.notice.void();
        }
        self.rollout_floor = rollout_floor(key, autoscaler, pods, seen);
        self.target.refresh(key, &autoscaler.spec.scale_target_ref, seen)
    }

    /// Its activity, if it has yet to be initialized.
    fn early_activity(&self, seen: Observed) -> Option<Activity> {
        let stored = || seen.objects.autoscaler.as_ref().map(|it| lifecycle(&it.status, seen.now));
        let lifecycle = self.plan.as_ref().map(|plan| plan.lifecycle).or_else(stored)?;
        (!lifecycle.initialized).then_some(lifecycle.activity)
    }

    /// Whether its first pods are awaited. One that has been called inactive must not be made to wait for any,
    /// or Knative would take it for failed.
    fn is_new(&self, seen: Observed) -> bool {
        self.early_activity(seen) == Some(Activity::Activating)
    }

    /// Looks among a new revision's kin for a history with which to start its policy.
    pub(super) fn inherit_history(&mut self, new: Newcomer) {
        let seen = new.seen;
        let is_starting = self.policy.is_none() || self.target.footing == Footing::Mistaken;
        let is_early = || self.early_activity(seen).is_some_and(|it| it != Activity::TimedOut);
        if is_starting && is_early() && stored_history(seen).is_none() {
            let history = Lineage::of(seen.objects).and_then(|lineage| lineage.history(new.kin()));
            self.inherited_history = history.cloned().map(Box::new);
        }
    }

    /// Follows `bellows-rollout`. Returns its interest in the Routes, if it has any.
    pub(super) fn inherit_size(
        &mut self,
        new: Newcomer,
        pods: &Pods,
        outbox: &mut Outbox,
    ) -> Option<Subscription> {
        let Newcomer { key, settings, annotations, seen, .. } = new;
        let is_set = seen.world.cluster.config.inherits_size(annotations);
        let inheritor = self.inheritor.take();
        if !is_set || settings.mode == Mode::Off || seen.world.is_shadow {
            return None;
        }
        let rollout = self.policy.as_ref().map_or_else(|| stored_state(seen)?.rollout(), Policy::rollout);
        let (is_new, is_held) = (self.is_new(seen), rollout.is_some_and(|it| it.pods > 0));
        // One that has failed and tries again has had its rollout.
        let created =
            seen.objects.autoscaler.as_ref().map_or(0, |it| it.created.clamp(0, u32::MAX.into()) as u32);
        let is_young = seen.now <= Time::from_second(created) + settings.progress_deadline;
        if !(is_held || (is_new && is_young)) {
            return None;
        }
        let inheritor = inheritor.unwrap_or_else(|| Box::new(Inheritor::new(seen.now, rollout, outbox)));
        let inheritor = self.inheritor.insert(inheritor);
        inheritor.estimate(new, !is_new);
        inheritor.follow_pods(key, pods, seen);
        inheritor.subscription(seen.now, key, rollout)
    }

    fn rollout(&self) -> Option<Rollout> {
        self.policy.as_ref()?.rollout()
    }

    pub(super) fn inheritance(&self) -> Option<Inheritance> {
        Some(self.inheritor.as_ref()?.describe(self.rollout()))
    }

    /// Follows a step. Returns the Event for what it has decided of the size, if that is news.
    pub(super) fn announce_inheritance(&mut self, seen: Observed) -> Option<(Reason, String)> {
        self.inheritor.as_ref()?;
        let rollout = self.rollout();
        if rollout.is_none() && seen.objects.autoscaler.as_ref()?.status.conditions.is_true(INITIALIZED) {
            self.inheritor = None;
        }
        self.inheritor.as_mut()?.announce(rollout)
    }

    /// Whether the status should tell activators to stay away from the last pod.
    pub(super) fn gives_notice(&self, settings: &Settings) -> bool {
        self.is_letting_go(settings) && self.notice != Notice::Void
    }

    /// Whether Bellows is about to remove the last pod, or has.
    fn is_letting_go(&self, settings: &Settings) -> bool {
        matches!(self.zero(), Some(Zero::Notice(_) | Zero::Clear)) && self.may_let_go(settings)
    }

    /// Whether a front Service has to lead to the activators, although a pod may look ready.
    pub(super) fn is_last_pod_going(&self, now: Time, settings: &Settings) -> bool {
        let waits_for_front = matches!(self.zero(), Some(Zero::Probing | Zero::GracePeriod(_)));
        self.is_letting_go(settings)
            || (waits_for_front && self.may_let_go(settings))
            || self.target.is_emptying(now)
            || self.target.replicas == Some(0)
    }

    fn zero(&self) -> Option<Zero> {
        self.plan.as_ref()?.zero
    }

    fn may_let_go(&self, settings: &Settings) -> bool {
        settings.mode != Mode::Off
            && self.target.obstacle.is_none()
            && self.target.rollout_floor == 0
            && self.target.busy_floor == 0
    }

    pub(super) fn awaits_pods(&self) -> bool {
        self.fall_waits_since.is_some()
    }

    pub(super) fn timers(&self) -> impl Iterator<Item = Option<Time>> {
        let plan = self.plan.as_ref().and_then(|plan| plan.next);
        [
            plan,
            self.prober.next(),
            self.notice.end(),
            self.steps.expiry(),
            self.inheritor.as_ref().and_then(|it| it.next()),
            self.hold.as_ref().and_then(|it| it.resend_at()),
        ]
        .into_iter()
        .chain(self.target.timers())
    }

    /// The adaptive policy remembers loads, which are of no use in another unit.
    pub(super) fn change_unit(&mut self, settings: &Settings) {
        self.policy.take_if(|_| settings.policy == PolicyName::Adaptive);
    }

    /// Makes a new plan. Returns whether anything has changed that is written.
    pub(super) fn step(&mut self, evidence: Evidence, seen: Observed, outbox: &mut Outbox) -> bool {
        let Evidence { id, key, spec, pods, .. } = evidence;
        let counts = [pods.counts.ready, pods.counts.not_ready];
        let autoscaler = seen.objects.autoscaler.as_deref().filter(|_| seen.objects.not_owned().is_none());
        let Some((autoscaler, settings)) = autoscaler.zip(spec.settings.as_deref()) else {
            (self.policy, self.prober, self.fall_waits_since) = (None, Prober::Idle, None);
            self.hold = None;
            self.target.follow(seen.now, None, [0; 2], false, counts);
            return self.plan.take().is_some();
        };
        let outline = |plan: &Plan| (plan.want, plan.replicas, plan.zero, plan.lifecycle, plan.route);
        let before = self.plan.as_ref().map(outline);
        self.plan = self.decide(evidence, autoscaler, settings, seen).or(self.plan.take());
        if let Some(route) = self.plan.as_mut().and_then(|plan| plan.route.as_mut())
            && self.target.is_emptying(seen.now)
        {
            route.mode = RouteMode::Proxy;
        }
        let is_due =
            self.is_letting_go(settings) && self.target.replicas > Some(0) && spec.front_service().is_some();
        let stage = evidence
            .fronting
            .filter(|_| is_due)
            .and_then(|it| it.stage(seen.now, spec.front, settings.grace_period));
        if let Some((plan, stage)) = self.plan.as_mut().zip(stage) {
            (plan.zero, plan.replicas) = (Some(stage), None);
            plan.next = plan.next.into_iter().chain(stage.until()).min();
        }
        let zero = self.zero();
        self.prober.follow(zero, settings.grace_period, seen);
        if zero == Some(Zero::Probing) {
            self.prober.ask(id, key.namespace(), seen, outbox);
        }
        let floor = if settings.reachable {
            self.rollout_floor.min(settings.max_scale.unwrap_or(u32::MAX))
        } else {
            0
        };
        let fall = self
            .plan
            .as_ref()
            .and_then(|plan| plan.replicas)
            .filter(|&want| Some(want) < self.target.replicas);
        let fall = fall.filter(|_| self.target.obstacle.is_none()).zip(evidence.listed);
        let (old, is_stateful) = (self.hold.take(), autoscaler.spec.scale_target_ref.kind == "StatefulSet");
        // A fall that has waited rests on an old decision, which an unknown load cannot confirm.
        let is_unconfirmed = evidence.signals().iter().any(|it| !it.rule.is_usage && it.ask(0).is_unknown)
            && settings.max_scale.is_none_or(|max| self.target.replicas <= Some(max));
        self.hold = fall.and_then(|(want, listed)| match old {
            Some(mut old) if is_unconfirmed => {
                old.freeze();
                Some(old)
            }
            old => Hold::follow(old, seen.now, listed, pods, want, is_stateful),
        });
        let floors = [floor, self.hold.as_ref().map_or(0, |hold| hold.floor)];
        let is_stored =
            autoscaler.status.conditions.get(SCALE_TO_ZERO).is_some_and(|it| it.reason == NO_POD_WANTED);
        let has_notice_changed = self.notice.follow(seen.now, is_stored, self.is_letting_go(settings));
        let may_empty = !spec.front.has_activators() || seen.world.is_shadow || self.notice == Notice::Served;
        self.target.follow(seen.now, self.plan.as_ref(), floors, may_empty, counts)
            || self.hold.as_ref().is_some_and(|hold| !hold.costs.is_empty())
            || has_notice_changed
            || before != self.plan.as_ref().map(outline)
    }

    /// Steps the policy, unless that would lower the count on the word of pods that may not be all.
    fn decide(
        &mut self,
        evidence: Evidence,
        autoscaler: &Autoscaler,
        settings: &Settings,
        seen: Observed,
    ) -> Option<Plan> {
        let (Evidence { spec, signal, .. }, now) = (evidence, seen.now);
        let observation = self.observe(evidence, seen);
        if self.target.footing == Footing::Mistaken {
            (self.policy, self.plan) = (None, None);
        }
        let may_fall = self.may_fall(evidence, settings, &observation, seen);
        let policy = self.policy.get_or_insert_with(|| {
            (self.steps.is_resumed, self.started, self.target.footing) = (true, now, Footing::Found);
            let mut lifecycle = lifecycle(&autoscaler.status, now);
            // The status follows a wake-up, and the owner that made one may not have got that far.
            if lifecycle.activity == Activity::Inactive && observation.replicas > observation.ready.max(1) {
                (lifecycle.activity, lifecycle.since) = (Activity::Activating, now);
            }
            let inherited = self.inherited_history.take().map(|it| it.inherited());
            Policy::resume(now, settings, &observation, lifecycle, stored_state(seen))
                .knowing(now, stored_history(seen).cloned().or(inherited).unwrap_or_default())
        });
        // A recording has it as a part of the policy's state.
        self.steps.is_resumed |= policy.set_min_awake(spec.annotations.min_awake());
        let share = self.inheritor.as_mut().map_or(Share::Nothing, |inheritor| inheritor.share(now));
        self.steps.is_resumed |= policy.inherit(now, settings, share);
        let signals = evidence.signals();
        let basis = Basis {
            annotations: &spec.annotations,
            front: spec.front,
            series: signal.samples.series(),
            signals,
        };
        let desired = |plan: &Plan| plan.decision.as_ref().map(|decision| decision.desired);
        let lowers = |plan: Plan| match plan.want {
            Some(want) => Some(want) < self.target.standing(),
            // While pods are starting, a lower decision waits to be carried out once one is ready.
            None => {
                desired(&plan).zip(self.plan.as_ref().and_then(desired)).is_some_and(|(new, old)| new < old)
            }
        };
        if !may_fall && lowers(policy.clone().step_with(now, settings, &observation, signals)) {
            self.fall_waits_since.get_or_insert(now);
            return None;
        }
        self.fall_waits_since = None;
        self.steps.observed(policy, settings, &observation, basis, seen);
        let plan = policy.step_with(now, settings, &observation, signals);
        let decided = self.plan.as_ref().and_then(|plan| plan.decision.as_ref());
        if plan.decision.as_ref().is_none_or(|it| it.at == now && Some(it) != decided) {
            let winners = plan
                .decision
                .as_ref()
                .map(|it| Winners::of(it, signals, observation.replicas, spec.has_only_listed_signals()));
            self.winners = winners.unwrap_or_default();
        }
        if plan
            .decision
            .as_ref()
            .is_some_and(|it| !it.load.poor_coverage && it.at >= self.started + FIRST_FALL)
        {
            self.target.footing = Footing::Decided;
        }
        self.steps.planned(&plan);
        Some(plan)
    }

    /// A pod that is missing from the cache takes load that nobody scrapes. So a fall that rests on scrapes
    /// waits until the watch of the pods has proved current. One that has proved stale makes coverage poor.
    fn may_fall(
        &self,
        evidence: Evidence,
        settings: &Settings,
        observation: &Observation,
        seen: Observed,
    ) -> bool {
        let (spec, watches, kind) = (evidence.spec, &seen.world.watches, evidence.spec.front.pods());
        let is_above_bound = settings.max_scale.is_some_and(|max| self.target.standing() > Some(max));
        let is_checked = self.fall_waits_since.is_some_and(|since| watches.current_at(kind) >= since);
        // Most steps are under a load that needs the pods, and are spared a trial on a copy of the policy.
        let needed = observation.load.map_or(0.0, |load| (load.stable / settings.target()).ceil());
        let needed = if settings.policy == PolicyName::Knative { needed as u32 } else { 0 };
        let needed =
            evidence.signals().iter().fold(needed, |most, it| most.max(it.ask(observation.replicas).stable));
        let is_needed = Some(needed.max(settings.min_scale)) >= self.target.standing();
        is_needed
            || (!observation.scraped && spec.list().iter().all(|signal| signal.source.is_outside()))
            || self.plan.is_none()
            // No Route sends traffic to a revision that is not initialized.
            || (self.inheritor.is_some() && self.is_new(seen))
            || is_above_bound
            || is_checked
            || watches.is_stale(kind)
    }

    fn observe(&self, evidence: Evidence, seen: Observed) -> Observation {
        let Evidence { spec, pods, signal, load, fronting, .. } = evidence;
        let is_unfronted = fronting.is_some_and(|it| it.problem().is_some());
        let waker = match spec.front {
            Front::Knative => self.knative_waker(seen),
            // Its Service works without activators, as long as it has a pod.
            Front::Standby if is_unfronted || !spec.has_request_signal() => Waker::None,
            // A target that has not been found yet must not pass for one that is asleep.
            Front::Activator | Front::Standby if self.target.replicas.is_some() => {
                Waker::Bellows { heard: signal.reports.heard && !is_unfronted }
            }
            Front::None if self.target.replicas.is_some() && spec.has_outside_signal() => {
                Waker::Bellows { heard: true }
            }
            Front::Activator | Front::Standby | Front::None => Waker::None,
        };
        // Pods that seem to be starting may have turned ready unseen.
        let is_blind = spec.is_scraped()
            && self.target.replicas > Some(0)
            && seen.world.watches.is_stale(spec.front.pods());
        Observation {
            load: load.or(is_blind.then(|| Load { poor_coverage: true, ..Load::default() })),
            sample: signal.samples.sample(seen.now),
            // Without pods, only an outside signal can tell whether any are needed.
            scraped: spec.is_scraped()
                && !(spec.front == Front::None && pods.counts.ready == 0 && spec.has_outside_signal()),
            replicas: self.target.replicas.unwrap_or(pods.counts.ready),
            ready: pods.counts.ready,
            waker,
        }
    }

    fn knative_waker(&self, seen: Observed) -> Waker {
        let Some(routed) = seen.objects.routed() else { return Waker::Pending };
        let proxied =
            routed.status.conditions.get("ActivatorEndpointsPopulated").filter(|it| it.status == Truth::True);
        Waker::Knative(Route {
            mode: routed.spec.mode.unwrap_or(RouteMode::Serve),
            proxied_since: proxied.and_then(|proxied| proxied.last_transition_time).map(from_date),
            probe: if seen.world.is_shadow { Probe::Passed } else { self.prober.outcome() },
        })
    }
}

/// The fewest replicas that keep a pod from before an unfinished rollout, or 0 without one. At zero,
/// only pods of the new template would come back, and those may never start.
fn rollout_floor(key: &Key, autoscaler: &Autoscaler, pods: &Pods, seen: Observed) -> u32 {
    let target = &autoscaler.spec.scale_target_ref;
    match target.is_deployment() {
        true => {
            seen.world.cluster.deployments.get(&key.sibling(&target.name)).map_or(0, |it| it.rollout_floor)
        }
        // A fall would remove a StatefulSet's new pods, and it would then replace the next old one.
        false if pods.are_rolling(&target.name) => u32::MAX,
        false => 0,
    }
}

/// What the Metric's status holds for the policy to resume from.
fn stored_state(seen: Observed<'_>) -> Option<&Saved> {
    seen.objects.metric.as_ref()?.published.saved.as_deref()
}

/// What the Metric's status holds of the workload's past.
pub(super) fn stored_history(seen: Observed<'_>) -> Option<&Learned> {
    seen.objects.metric.as_ref()?.published.learned.as_deref()
}

/// Where an earlier process, ours or Knative's, left the workload.
pub(super) fn lifecycle(status: &PodAutoscalerStatus, now: Time) -> Lifecycle {
    let Some(active) = status.conditions.get(ACTIVE) else { return Lifecycle::new(now) };
    Lifecycle {
        activity: match active.status {
            Truth::True => Activity::Active,
            Truth::False if active.reason == Reason::TimedOut.name() => Activity::TimedOut,
            Truth::False if active.reason != Reason::NotOwned.name() => Activity::Inactive,
            Truth::False | Truth::Unknown => Activity::Activating,
        },
        since: active.last_transition_time.map_or(now, from_date),
        initialized: status.conditions.is_true(INITIALIZED),
    }
}
