//! One workload's state machine: the rule, the bounds and the handshake, in that order.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    Activity, Decision, Learned, Lifecycle, Limit, Load, Mode, Observation, Plan, PolicyName, Route,
    RouteMode, RoutePlan, Rule, Saved, Settings, Time, Waker, Zero,
    adaptive::Adaptive,
    bounds::{Bounds, Floor},
    decision::Count,
    learned::Meters,
    rollout::{Rollout, Share},
    rule::{Evidence, excess_burst_capacity},
    signals::{self, SignalState},
};

/// The fewest activators that a revision is given.
const MIN_ACTIVATORS: u32 = 2;
/// The time that activators get to report to a new process before the count may first fall.
#[doc(hidden)]
pub const FIRST_FALL: Duration = Duration::from_secs(3);

/// Everything that is remembered about one workload between steps.
///
/// Step it after each sample, after each change to its settings or objects, and at [`Plan::next`].
/// Any step may raise the count, but only the first in each even second's tick may lower it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Policy {
    rule: Rule,
    bounds: Bounds,
    lifecycle: Lifecycle,
    next_tick: Time,
    /// Activators may take a moment to report to a new process. Until this time the load may read
    /// low, which must not take them out of the path.
    settled: Time,
    #[serde(default)]
    learned: Learned,
    #[serde(default)]
    meters: Meters,
    /// Under the `knative` policy it is present only around a backlog, to keep that out of what is learned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    adaptive: Option<Box<Adaptive>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rollout: Option<Box<Rollout>>,
}

impl Policy {
    /// Starts on a workload, from `saved` if an earlier process left any state.
    pub fn resume(
        now: Time,
        settings: &Settings,
        seen: &Observation,
        lifecycle: Lifecycle,
        saved: Option<&Saved>,
    ) -> Self {
        let held = if lifecycle.is_inactive() { 0 } else { seen.replicas };
        let is_new = !lifecycle.initialized && lifecycle.since >= now && seen.ready == 0;
        Self {
            rule: match saved {
                Some(saved) => Rule::resume(now, settings, saved, held),
                None => Rule::take_over(now, seen.ready, held),
            },
            bounds: Bounds { easing: saved.and_then(|saved| saved.easing).map(|floor| floor.min(held)) },
            lifecycle: Lifecycle { since: lifecycle.since.min(now), ..lifecycle },
            next_tick: now + FIRST_FALL,
            settled: if lifecycle.initialized { now + settings.panic_window } else { now },
            learned: Learned::default(),
            meters: if is_new { Meters::from_nothing() } else { Meters::default() },
            adaptive: None,
            rollout: (saved.and_then(Saved::rollout))
                .map(|it| Box::new(it.resumed(now, settings, lifecycle.initialized.then_some(held)))),
        }
    }

    /// Carries on from what an earlier process has [`learned`](Self::learned).
    #[must_use]
    pub fn knowing(self, now: Time, learned: Learned) -> Self {
        Self { learned: learned.resumed(now, self.rule.standing), ..self }
    }

    /// Follows `bellows-min-awake`, the fewest pods while there is any. Returns whether that has changed.
    pub fn set_min_awake(&mut self, pods: u32) -> bool {
        let pods = (pods > 1).then_some(pods);
        std::mem::replace(&mut self.rule.min_awake, pods) != pods
    }

    /// Follows what the Routes have in store for a new revision. Returns whether that has changed anything.
    #[doc(hidden)]
    pub fn inherit(&mut self, now: Time, settings: &Settings, share: Share) -> bool {
        let old = self.rollout();
        let new = Rollout::follow(old, now, settings, share, self.lifecycle.initialized);
        (new != old).then(|| self.rollout = new.map(Box::new)).is_some()
    }

    /// The size that a new revision has inherited, while that holds.
    #[doc(hidden)]
    pub fn rollout(&self) -> Option<Rollout> {
        self.rollout.as_deref().copied()
    }

    /// The workload's long memory.
    pub fn learned(&self) -> &Learned {
        &self.learned
    }

    /// The state to hand to [`resume`](Self::resume) after a restart.
    pub fn saved(&self, settings: &Settings) -> Saved {
        let saved = Saved::of(self.rule.panic(), self.rule.delay(), settings, self.bounds.easing);
        Saved { rollout: self.rollout.clone().filter(|it| it.wanted > 0), ..saved }
    }

    /// Works out what should be true now.
    pub fn step(&mut self, now: Time, settings: &Settings, seen: &Observation) -> Plan {
        self.step_with(now, settings, seen, &[])
    }

    /// As [`step`](Self::step), with the workload's listed signals.
    #[doc(hidden)]
    pub fn step_with(
        &mut self,
        now: Time,
        settings: &Settings,
        seen: &Observation,
        signals: &[SignalState],
    ) -> Plan {
        if seen.waker == Waker::Pending {
            self.lifecycle.advance(now, None, 0, self.need(now, settings));
            let route = Some(RoutePlan { mode: RouteMode::Proxy, activators: MIN_ACTIVATORS });
            return Plan { route, ..self.plan() };
        }
        if !self.lifecycle.initialized && seen.is_asleep() {
            self.lifecycle = Lifecycle { activity: Activity::Inactive, since: now, initialized: true };
        }
        let need = self.need(now, settings);
        if !self.lifecycle.initialized && seen.ready >= need {
            self.lifecycle.initialized = true;
            self.rule.keep(now, settings, settings.initial_scale);
            if seen.load.is_none() {
                // A decision from before the pods were there must not take them away.
                self.rule.forget_decision();
            }
            // A tick ahead of its time is for the initial pods. Others it could take away on a part of the load.
            if seen.replicas <= seen.ready.min(settings.initial_scale.max(1)) {
                self.next_tick = now;
            }
        }
        let initialized = self.lifecycle.initialized;
        self.rollout =
            self.rollout.take().and_then(|it| it.after(now, settings, seen, initialized)).map(Box::new);
        self.learn(now, settings, seen);
        let keeps_ticking = self.decide(now, settings, seen, signals);

        let mut plan = self.bound(now, settings, seen);
        let activity = self.lifecycle.activity;
        self.lifecycle.advance(now, plan.want, seen.ready, need);
        if plan.want.is_none() && self.lifecycle.activity != activity {
            // The new activity has its own timers, and no other step may come to set them.
            plan = self.bound(now, settings, seen);
        }
        if matches!(plan.zero, Some(Zero::Starting(_))) && self.lifecycle.initialized && seen.replicas == 0 {
            // Nothing is starting, and nothing asks for a pod.
            (self.lifecycle.activity, self.lifecycle.since) = (Activity::Inactive, now);
            plan = self.bound(now, settings, seen);
        }
        plan.lifecycle = self.lifecycle;
        if let Waker::Knative(route) = seen.waker {
            plan.route = Some(self.route(now, settings, seen, route, plan.want));
        }
        if let Some(want) =
            plan.want.filter(|_| plan.decision.as_ref().is_some_and(|it| !it.load.poor_coverage))
        {
            let needed = self.rule.needed.min(want);
            self.learned.record(now, needed, if self.is_surging(settings) { needed } else { 0 });
        }
        if settings.mode == Mode::Off {
            plan.replicas = None;
        }
        self.rule.current = plan.replicas;
        let holds = plan.adjustments.iter().map(|adjustment| adjustment.until);
        let schedule = settings.schedule.as_ref().filter(|_| settings.reachable);
        let timers = [
            keeps_ticking.then_some(self.next_tick),
            plan.zero.and_then(Zero::until),
            schedule.and_then(|schedule| schedule.next_change(now)),
            self.learned.next_change(now, settings),
            self.rollout().and_then(|it| it.next(now)),
        ];
        plan.next = holds.chain(timers).flatten().min();
        plan
    }

    /// The ready pods that it takes to count as active.
    fn need(&self, now: Time, settings: &Settings) -> u32 {
        let need = self.lifecycle.need(settings).max(self.rollout().map_or(0, |it| it.need(now)));
        if self.lifecycle.initialized || need == 0 { need } else { need.max(self.rule.min_awake(settings)) }
    }

    fn learn(&mut self, now: Time, settings: &Settings, seen: &Observation) {
        // With `rollout-duration`, traffic goes on moving over from another revision for longer than a window.
        let own = Observation { load: seen.load.filter(|_| self.rollout.is_none()), ..*seen };
        self.meters.observe(now, settings, &own, &mut self.learned);
        let is_adaptive = settings.policy == PolicyName::Adaptive;
        let is_cold = seen.ready == 0 && seen.load.is_some_and(|load| load.stable > 0.0);
        let may_queue = is_cold || self.rule.panic().is_some_and(|panic| panic.cause.is_some());
        let has_queued = self.adaptive.as_ref().is_some_and(|it| it.has_seen_backlog(now, settings));
        if is_adaptive || (may_queue && seen.sample.is_some()) || (has_queued && seen.load.is_some()) {
            let startup = self.meters.startup(now, &self.learned);
            let inherited = self.rollout().map_or(0, |it| it.pods);
            self.adaptive.get_or_insert_default().observe(
                now,
                settings,
                seen,
                startup,
                inherited,
                &mut self.learned,
            );
        } else {
            self.adaptive = None;
        }
        if !is_adaptive {
            self.learned.note_demand(self.rule.needed);
            self.learned.note_reserve(0);
        }
    }

    /// Whether the load has outrun the pods: a panic, or what the adaptive policy has in its place.
    fn is_surging(&self, settings: &Settings) -> bool {
        // A queue that grows behind too few pods is backlog and no step, so it has to count by itself.
        let outruns =
            |it: &Decision| f64::from(it.panic_pods) >= f64::from(it.ready.max(1)) * settings.panic_threshold;
        let adapts =
            |it: &Decision| it.estimate.as_ref().is_some_and(|estimate| estimate.stepped || outruns(it));
        self.rule.panic().is_some() || self.rule.decision().is_some_and(adapts)
    }

    /// Runs the rule if there is data, and says whether a later tick could change its outcome.
    fn decide(
        &mut self,
        now: Time,
        settings: &Settings,
        seen: &Observation,
        signals: &[SignalState],
    ) -> bool {
        let desired = |rule: &Rule| rule.decision().map(|decision| decision.desired);
        // With no pod to scrape, silence from the activators is all the evidence there will be.
        // Without activators, silence proves nothing.
        let holds_pods = desired(&self.rule) > Some(0) || self.bounds.easing.is_some();
        let abandoned = seen.ready == 0 && seen.can_wake() && holds_pods;
        let listed = signals::highest(signals, seen.replicas, || self.could_sleep(now, settings, seen));
        let unknown = (listed.stable > 0).then(|| Load { poor_coverage: seen.ready > 0, ..Load::default() });
        let Some(mut load) = seen.load.or((!seen.scraped || abandoned).then(Load::default)).or(unknown)
        else {
            return false;
        };
        // With a list of signals and no activator, nothing is meant to count requests.
        let is_uncounted = !seen.scraped && (signals.is_empty() || seen.waker != Waker::None);
        load.poor_coverage |= listed.is_unknown || ((seen.ready == 0 || is_uncounted) && !seen.can_wake());
        let startup = self.meters.startup(now, &self.learned);
        let advice = self.adaptive.as_ref().map(|it| it.advise(now, settings, load, seen, startup));
        let followed = advice.filter(|_| settings.policy == PolicyName::Adaptive);
        let evidence = Evidence {
            load,
            ready: seen.ready,
            advice: followed,
            listed: (!signals.is_empty()).then_some(listed),
        };
        let decided = if now >= self.next_tick {
            self.next_tick = now.next_tick();
            let wanted = self.rule.decide_on(now, settings, evidence).stable_pods;
            // The way down from an emergency waits while something else forbids any fall.
            if !load.poor_coverage && !self.rule.is_refilling(now) && settings.mode != Mode::Emergency {
                self.bounds.ease(self.rule.current);
                self.bounds.easing = self.bounds.easing.filter(|&floor| floor > wanted);
            }
            true
        } else {
            self.rule.decide_if_rising(now, settings, evidence)
        };
        if let Some((adaptive, advice)) = self.adaptive.as_mut().zip(advice).filter(|_| decided) {
            adaptive.accept(now, settings, &advice, startup, &mut self.learned);
            if adaptive.has_seen_backlog(now, settings) || seen.ready == 0 {
                let needed = advice.needed().max(listed.stable).max(1).saturating_add(settings.spare_pods);
                self.rule.needed = self.rule.needed.min(needed);
            }
        }
        seen.load.is_some() || desired(&self.rule) != Some(0) || self.bounds.easing.is_some()
    }

    /// Whether no request and no floor keeps the workload awake.
    fn could_sleep(&self, now: Time, settings: &Settings, seen: &Observation) -> bool {
        let (floor, ..) = self.floor(now, settings, seen);
        floor == 0 && settings.scale_to_zero && !seen.load.is_some_and(|load| load.is_present())
    }

    /// The fewest pods, whatever the present load.
    fn floor(&self, now: Time, settings: &Settings, seen: &Observation) -> Floor {
        let learned = self.learned.bounds(now, settings);
        let set = Bounds::lower(now, settings, learned, self.lifecycle.initialized, seen.can_wake());
        let inherited = self.rollout().map(|it| it.floor(now));
        let expected = self.learned.due(now, settings).map(|it| (it.pods, Limit::Bursts, Some(it.until)));
        let others = inherited.into_iter().chain(expected);
        others.fold(set, |highest, floor| if floor.0 > highest.0 { floor } else { highest })
    }

    /// Applies the bounds and the handshake to the standing decision.
    fn bound(&mut self, now: Time, settings: &Settings, seen: &Observation) -> Plan {
        let learned = self.learned.bounds(now, settings);
        let lower = self.floor(now, settings, seen);
        let decided = self.rule.decision().map(|decision| decision.desired);
        // Pods that were started ahead of their load are there for that reason, and not for lack of data.
        let is_early = matches!(lower.1, Limit::Bursts | Limit::Schedule) && lower.0 >= seen.replicas;
        let mut count = Count::new(decided.unwrap_or(if is_early { 0 } else { seen.replicas }));
        let learned_max =
            Bounds::learned_max(settings, learned, lower.0).filter(|_| !self.is_surging(settings));
        // The learned maximum is a guess, and so takes no pods away while the load is unknown.
        let is_known = self.rule.decision().is_some_and(|it| !it.load.poor_coverage);
        if let Some(max) = learned_max {
            count.at_most(if is_known { max } else { max.max(seen.replicas) }, Limit::LearnedMax);
        }
        self.rollout().inspect(|it| it.trim(&mut count, seen, lower.0));
        self.bounds.apply(&mut count, settings, lower);

        let (activity, min_awake) = (self.lifecycle.activity, self.rule.min_awake(settings));
        if activity == Activity::Active && count.value > 0 {
            count.at_least(min_awake, Limit::ActivationScale);
        }
        if decided.is_none() && count.adjustments.is_empty() && lower.0 == 0 && self.bounds.easing.is_none() {
            // With no data the replicas stay as they are, unless they never start.
            if matches!(activity, Activity::Active | Activity::Inactive) {
                return self.plan();
            }
            count = Count::new(0);
        }

        let mut zero = None;
        if count.value == 0 && seen.can_wake() {
            let established = self.lifecycle.since + settings.stable_window;
            if !settings.scale_to_zero {
                count.at_least(decided.map_or(seen.replicas, |_| 1).max(1), Limit::ScaleToZeroDisabled);
            } else if activity == Activity::Active && now < established && !seen.is_asleep() {
                count.hold(1, Limit::RecentlyActive, Some(established));
            } else {
                zero = Some(Zero::stage(now, settings, self.lifecycle, seen));
            }
        }
        if matches!(zero, Some(Zero::Starting(_))) && (1..min_awake).contains(&seen.replicas) {
            (count, zero) = (Count::new(seen.replicas), None);
        }
        if count.value > 0 {
            count.at_least(min_awake, Limit::ActivationScale);
        }
        let (want, replicas) = match zero {
            None | Some(Zero::Clear) => (Some(count.value), Some(count.value)),
            Some(Zero::Starting(_)) => (None, None),
            Some(_) => (Some(0), None),
        };
        Plan {
            adjustments: count.adjustments,
            floor: lower.0,
            learned_max,
            want,
            replicas,
            zero,
            ..self.plan()
        }
    }

    fn route(
        &self,
        now: Time,
        settings: &Settings,
        seen: &Observation,
        route: Route,
        want: Option<u32>,
    ) -> RoutePlan {
        let serves = |excess: i32| want > Some(0) && excess >= 0;
        let serving = route.mode == RouteMode::Serve;
        let serve = match self.rule.decision() {
            Some(decision) => {
                let trusted = now >= self.settled && !decision.load.poor_coverage;
                serves(decision.excess_burst_capacity) && (serving || trusted)
            }
            None if self.lifecycle.activity == Activity::Active => serving,
            None => serves(excess_burst_capacity(settings, settings.initial_scale, 0.0)),
        };
        let capacity = f64::from(seen.ready) * settings.total + settings.target_burst_capacity.max(0.0);
        let activators = match settings.target_burst_capacity {
            0.0 => 0,
            _ => ((capacity / settings.activator_capacity).ceil() as i32).unsigned_abs(),
        };
        RoutePlan {
            mode: if serve { RouteMode::Serve } else { RouteMode::Proxy },
            activators: activators.max(MIN_ACTIVATORS),
        }
    }

    /// The plan that changes nothing.
    fn plan(&self) -> Plan {
        Plan {
            decision: self.rule.decision().cloned(),
            panic: self.rule.panic(),
            adjustments: Vec::new(),
            floor: 0,
            learned_max: None,
            want: None,
            replicas: None,
            zero: None,
            lifecycle: self.lifecycle,
            route: None,
            next: None,
        }
    }
}
