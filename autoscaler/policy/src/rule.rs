//! Knative's decision rule: two averages in, a count out. The adaptive policy's advice, where there
//! is any, takes the place of the panic.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    Decision, Limit, Load, Panic, PanicCause, Saved, Settings, Time,
    adaptive::Advice,
    decision::{Count, pods},
    delay::Delay,
    signals::Ask,
};

/// The rule, and what it remembers between decisions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Rule {
    decision: Option<Decision>,
    panic: Option<Panic>,
    delay: Delay,
    /// The count to keep while coverage is poor: the last one decided, or the one found at the start.
    pub(crate) standing: u32,
    /// A floor, and its end, while the windows refill after a restart.
    restart: Option<(u32, Time)>,
    /// The count that the workload is heading for, if known. The scale-down rate slows a fall from
    /// there, but does not undo one because pods that were starting have turned ready.
    pub(crate) current: Option<u32>,
    /// The pods that the load itself needed at the last decision, whatever else held the count.
    pub(crate) needed: u32,
    /// `bellows-min-awake`, if it is above 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) min_awake: Option<u32>,
}

/// What one decision rests on.
#[derive(Clone, Copy)]
pub(crate) struct Evidence {
    pub(crate) load: Load,
    pub(crate) ready: u32,
    pub(crate) advice: Option<Advice>,
    /// What the listed signals ask for, if there are any.
    pub(crate) listed: Option<Ask>,
}

/// A decision that has not yet changed the rule's memory.
struct Proposal {
    decision: Decision,
    panic: Option<Panic>,
    undelayed: u32,
    needed: u32,
}

impl Rule {
    /// The rule for a workload without history. Several ready pods suggest load that the empty
    /// windows do not know of, so it starts in a panic that holds them for a stable window.
    pub fn new(now: Time, ready: u32) -> Self {
        let panic = Panic { since: now, last_over: Some(now), peak: ready, cause: None };
        Self { panic: (ready > 1).then_some(panic), standing: ready, ..Self::default() }
    }

    /// As [`new`](Self::new), where `replicas` may be more than are ready. They fall only on a tick
    /// and with good coverage.
    pub(crate) fn take_over(now: Time, ready: u32, replicas: u32) -> Self {
        Self { standing: replicas, ..Self::new(now, ready) }
    }

    /// Carries on from `saved`, holding `replicas` for a stable window. The state may be stale, so
    /// no count in it may exceed `replicas` and no time may lie ahead.
    pub(crate) fn resume(now: Time, settings: &Settings, saved: &Saved, replicas: u32) -> Self {
        let mut delay = Delay::default();
        for held in &saved.delay {
            let wanted = held.last_wanted.map_or(now, |time| time.min(now));
            delay.record(wanted, held.count.min(replicas), settings.scale_down_delay);
        }
        let panic = saved.panic.and_then(|panic| {
            let last_over = panic.last_over.map_or(now, |time| time.min(now));
            let (since, peak) = (panic.since.min(last_over), panic.peak.min(replicas));
            // Only a decision ends a panic, and a workload at zero may never have another.
            let lasts = peak > 0 && now.since(last_over) <= settings.stable_window;
            lasts.then_some(Panic { since, last_over: Some(last_over), peak, ..panic })
        });
        let restart = Some((replicas, now + settings.stable_window));
        Self { panic, delay, standing: replicas, restart, ..Self::default() }
    }

    /// The latest decision, which stands until there is data for another.
    pub fn decision(&self) -> Option<&Decision> {
        self.decision.as_ref()
    }

    /// The panic under way, if any.
    pub fn panic(&self) -> Option<Panic> {
        self.panic
    }

    pub(crate) fn delay(&self) -> &Delay {
        &self.delay
    }

    /// Whether the windows are still filling after a restart.
    pub(crate) fn is_refilling(&self, now: Time) -> bool {
        self.restart.is_some_and(|(_, until)| now < until)
    }

    /// The fewest pods while there is any. A revision that no traffic can reach is excused.
    pub(crate) fn min_awake(&self, settings: &Settings) -> u32 {
        self.min_awake.filter(|_| settings.reachable).unwrap_or(1).min(settings.max_scale.unwrap_or(u32::MAX))
    }

    pub(crate) fn forget_decision(&mut self) {
        self.decision = None;
    }

    /// Makes the scale-down delay count `pods` as wanted now.
    pub(crate) fn keep(&mut self, now: Time, settings: &Settings, pods: u32) {
        self.delay.record(now, pods, settings.scale_down_delay);
    }

    /// Decides, in either direction.
    pub fn decide(&mut self, now: Time, settings: &Settings, load: Load, ready: u32) -> &Decision {
        self.decide_on(now, settings, Evidence { load, ready, advice: None, listed: None })
    }

    pub(crate) fn decide_on(&mut self, now: Time, settings: &Settings, evidence: Evidence) -> &Decision {
        let proposal = self.propose(now, settings, evidence);
        self.accept(settings, proposal)
    }

    /// Decides only if that raises the count or starts a panic. The excess burst capacity stays,
    /// because it moves traffic and so changes on the clock alone. Returns whether it decided.
    pub(crate) fn decide_if_rising(&mut self, now: Time, settings: &Settings, evidence: Evidence) -> bool {
        let mut proposal = self.propose(now, settings, evidence);
        if let Some(previous) = &self.decision {
            let starts_panic = proposal.panic.is_some() && self.panic.is_none();
            let desired = proposal.decision.desired;
            if desired < previous.desired || (desired == previous.desired && !starts_panic) {
                return false;
            }
            proposal.decision.excess_burst_capacity = previous.excess_burst_capacity;
        } else if proposal.decision.desired < self.standing.max(1) {
            return false;
        }
        self.accept(settings, proposal);
        true
    }

    fn accept(&mut self, settings: &Settings, proposal: Proposal) -> &Decision {
        if settings.reachable {
            self.keep(proposal.decision.at, settings, proposal.undelayed);
        }
        (self.panic, self.needed) = (proposal.panic, proposal.needed);
        self.standing = proposal.decision.desired;
        self.decision.insert(proposal.decision)
    }

    fn propose(&self, now: Time, settings: &Settings, evidence: Evidence) -> Proposal {
        let Evidence { load, ready, advice, listed } = evidence;
        let (has_list, listed, target) = (listed.is_some(), listed.unwrap_or_default(), settings.target());
        let (stable, panic) = (pods(load.stable / target), pods(load.panic / target));
        let highest = Ask { stable, panic, panic_load: load.panic, is_unknown: false }.max(listed);
        let (stable_pods, panic_pods) = (highest.stable, highest.panic);
        // Under the adaptive policy, only a listed signal can cause a panic.
        let panicking = if advice.is_none() { Some(highest) } else { Some(listed).filter(|it| it.panic > 0) };
        let cause = panicking.map(|it| PanicCause { load: it.panic_load, pods: it.panic, ready });
        let mut panic = self.next_panic(now, settings, cause);

        let mut count = Count::new(stable_pods);
        if let Some(advice) = advice {
            advice.follow_demand(&mut count, listed.stable);
        }
        if let Some(cause) = cause.filter(|_| panic.is_some()) {
            count.at_least(cause.pods, Limit::PanicWindow);
        }
        let has_load = count.value > 0;
        let busy = count.value.max(load.requests_seen.into());
        if let Some(advice) = advice {
            advice.provide(&mut count);
        }

        let basis = f64::from(ready.max(1));
        let slowest = if settings.reachable { (basis / settings.max_scale_down_rate) as u32 } else { 0 };
        let slowest = slowest.min(self.current.unwrap_or(slowest));
        // The bounds raise any count to min-awake, so the step after that one has to be to zero.
        let is_last_step = self.min_awake.is_some() && ready <= self.min_awake(settings);
        let slowest = if is_last_step { 0 } else { slowest };
        // Knative's delay remembers this floor, and so passes once for each halving. With a list of signals it
        // passes once for the whole fall, as an HPA's does.
        count.at_least(if has_list { 0 } else { slowest }, Limit::ScaleDownRate);
        count.at_most(pods(settings.max_scale_up_rate * basis), Limit::ScaleUpRate);
        if let Some(floor) = settings.activation_scale.filter(|_| has_load) {
            count.at_least(floor, Limit::ActivationScale);
        }
        // Counted from the load, since the limits above start from pods that include the spare ones.
        let spare = if busy > 0 && settings.reachable { settings.spare_pods } else { 0 };
        let with_spare = pods(f64::from(count.value.max(1).min(busy)) + f64::from(spare));
        if spare > 0 {
            count.at_least(with_spare, Limit::SparePods);
        }
        if let Some(panic) = &mut panic {
            count.hold(panic.peak, Limit::PanicPeak, panic.last_over.map(|at| at + settings.stable_window));
            panic.peak = count.value;
        }
        if load.requests_seen {
            count.at_least(1, Limit::RequestsSeen);
        }
        let undelayed = count.value;
        self.hold_back(now, settings, load, &mut count);
        if has_list {
            count.at_least(slowest, Limit::ScaleDownRate);
        }

        let decision = Decision {
            at: now,
            load,
            ready,
            target,
            stable_pods,
            panic_pods,
            adjustments: count.adjustments,
            desired: count.value,
            excess_burst_capacity: excess_burst_capacity(settings, ready, load.panic),
            estimate: advice.map(|advice| Box::new(advice.estimate)),
        };
        Proposal { decision, panic, undelayed, needed: busy.max(with_spare) }
    }

    /// The floors that come from the past rather than from the load.
    fn hold_back(&self, now: Time, settings: &Settings, load: Load, count: &mut Count) {
        let delay = if settings.reachable { settings.scale_down_delay } else { Duration::ZERO };
        if let Some((floor, until)) = self.delay.highest(now, delay) {
            count.hold(floor, Limit::ScaleDownDelay, Some(until));
        }
        if let Some((floor, until)) = self.restart.filter(|_| self.is_refilling(now)) {
            count.hold(floor, Limit::Restart, Some(until));
        }
        if load.poor_coverage {
            count.at_least(self.standing, Limit::PoorCoverage);
        }
    }

    /// Without a possible `cause`, a panic that is under way runs out.
    fn next_panic(&self, now: Time, settings: &Settings, cause: Option<PanicCause>) -> Option<Panic> {
        let is_over =
            |it: &PanicCause| f64::from(it.pods) / f64::from(it.ready.max(1)) >= settings.panic_threshold;
        if let Some(cause) = cause.filter(is_over) {
            let fresh = Panic { since: now, last_over: None, peak: 0, cause: Some(cause) };
            let panic = self.panic.unwrap_or(fresh);
            return Some(Panic { last_over: None, cause: panic.cause.or(Some(cause)), ..panic });
        }
        let panic = self.panic?;
        let last_over = panic.last_over.or(self.decision.as_ref().map(|decision| decision.at)).unwrap_or(now);
        (now.since(last_over) <= settings.stable_window)
            .then_some(Panic { last_over: Some(last_over), ..panic })
    }
}

pub(crate) fn excess_burst_capacity(settings: &Settings, ready: u32, load: f64) -> i32 {
    match settings.target_burst_capacity {
        ..0.0 => -1,
        0.0 => 0,
        // The cast saturates, where Knative's wraps around to the most negative number.
        capacity => (f64::from(ready) * settings.total - capacity - load).floor() as i32,
    }
}
