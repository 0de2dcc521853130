//! The activator's reports and the controller's policy, on the simulation's clock.

use std::time::Duration;

use bellows_policy::{
    Activity, Decision, Lifecycle, Limit, Observation, Plan, Policy, Saved, Settings, Time, Waker,
};
use bellows_window::ByMetric;

use super::{gauge::Gauge, pods::Pods, scrapes::Scrapes, setup::Setup};
use crate::{
    trace::{Micros, SECOND},
    windows::{Reading, Second, Shape, Windows},
};

/// An activator reports in the middle of each second.
const REPORT_PHASE: Micros = SECOND / 2;

/// The real windows and policy, fed as an activator or the collector feeds them.
pub(super) struct Controller<'a> {
    settings: &'a Settings,
    /// The policy's time at the start of the run, which is that of a tick.
    origin: Time,
    policy: Policy,
    windows: Windows,
    scrapes: Option<Scrapes>,
    /// When the next report is due, unless they have stopped.
    report_at: Option<Micros>,
    step_at: Option<Micros>,
    /// The integral of the requests in flight at the last report, and the arrivals since.
    reported: u128,
    arrivals: u64,
    /// Whether no request was seen in the last report or has come since.
    is_idle: bool,
    /// The last second with a request.
    last_request: u32,
    /// During a rest, in which reports of zero are left out: the second of the first of them.
    resting_since: Option<u32>,
    may_rest: bool,
    is_panicking: bool,
    pub(super) panics: u64,
}

fn observation(ready: u32, replicas: u32) -> Observation {
    Observation {
        scraped: false,
        ready,
        replicas,
        waker: Waker::Bellows { heard: true },
        ..Observation::default()
    }
}

/// The policy of a workload that has long been running, and has had no request lately.
fn at_rest(now: Time, settings: &Settings, setup: &Setup, pods: u32) -> Policy {
    let activity = if pods == 0 { Activity::Inactive } else { Activity::Active };
    let since = if pods == 0 { now } else { Time(now.0.saturating_sub(3_600_000)) };
    let lifecycle = Lifecycle { activity, since, initialized: true };
    let mut policy =
        Policy::resume(now, settings, &observation(pods, pods), lifecycle, Some(&Saved::default()));
    policy.set_min_awake(setup.min_awake);
    policy
}

/// The pods that such a workload has.
pub(super) fn resting_pods(now: Time, settings: &Settings, setup: &Setup) -> u32 {
    let floor = at_rest(now, settings, setup, 0).step(now, settings, &observation(0, 0)).want.unwrap_or(0);
    floor.max((!settings.scale_to_zero).into())
}

fn next_report(now: Micros) -> Micros {
    (now + REPORT_PHASE) / SECOND * SECOND + REPORT_PHASE
}

impl<'a> Controller<'a> {
    pub(super) fn new(
        origin: Time,
        settings: &'a Settings,
        setup: &Setup,
        pods: u32,
        may_rest: bool,
    ) -> Self {
        Self {
            settings,
            origin,
            policy: at_rest(origin, settings, setup, pods),
            scrapes: setup.is_scraped.then(Scrapes::new),
            windows: Windows::lean(Shape::of(settings)),
            report_at: None,
            step_at: Some(0),
            reported: 0,
            arrivals: 0,
            is_idle: true,
            last_request: 0,
            // Pods that are there at the start have been reported idle for ever.
            resting_since: (pods > 0).then_some(0),
            may_rest,
            is_panicking: false,
            panics: 0,
        }
    }

    fn time(&self, now: Micros) -> Time {
        self.origin + Duration::from_micros(now)
    }

    /// When it next has something to do of its own accord.
    pub(super) fn next(&self) -> Option<Micros> {
        self.report_at.into_iter().chain(self.step_at).min()
    }

    /// Counts arrivals, after which `held` requests wait. Returns whether that was reported at once,
    /// and so calls for a step.
    pub(super) fn arrive(&mut self, now: Micros, arrivals: u64, held: u64) -> bool {
        self.arrivals += arrivals;
        let is_news = arrivals > 0 && std::mem::take(&mut self.is_idle);
        if is_news {
            self.end_rest(now);
            self.report(now, ByMetric::new(held as f64, arrivals as f64));
        }
        is_news
    }

    /// Makes up for the reports of zero that were left out and are still within the window.
    fn end_rest(&mut self, now: Micros) {
        if let Some(since) = self.resting_since.take() {
            let next = self.time(next_report(now)).second();
            let oldest = next.saturating_sub(Shape::of(self.settings).lengths[0] + 2);
            (since.max(oldest)..next).for_each(|second| self.windows.raise(second, Second::default()));
        }
    }

    fn report(&mut self, now: Micros, load: ByMetric) {
        let second = self.time(now).second();
        self.windows.raise(second, Second { load, unknown: false });
        self.report_at = Some(next_report(now));
        if load != ByMetric::default() {
            self.last_request = second;
        }
    }

    /// Makes the report of the past second if that is due, and returns whether to step.
    pub(super) fn poll(&mut self, now: Micros, in_flight: &Gauge, waiting: &Gauge, pods: &mut Pods) -> bool {
        if self.report_at.take_if(|at| *at <= now).is_none() {
            return self.step_at.is_some_and(|at| at <= now);
        }
        let area = in_flight.area(now) - std::mem::replace(&mut self.reported, in_flight.area(now));
        let load = ByMetric::new(area as f64 / SECOND as f64, std::mem::take(&mut self.arrivals) as f64);
        let seen = self.scrapes.as_mut().map_or(load, |it| it.next(now, load.rps, waiting.area(now), pods));
        self.is_idle = load + seen == ByMetric::default() && in_flight.value == 0;
        if !self.is_idle || pods.replicas() > 0 {
            self.report(now, seen);
        }
        true
    }

    /// Steps the policy, and returns the count that it writes.
    pub(super) fn step(&mut self, now: Micros, pods: &Pods) -> Option<u32> {
        let (time, settings) = (self.time(now), self.settings);
        let Reading { load, sample } = match self.resting_since {
            Some(_) => Reading::default(),
            None => self.windows.read(time, settings, self.last_request),
        };
        let scraped = self.scrapes.is_some() && self.resting_since.is_none();
        let seen = Observation { load, sample, scraped, ..observation(pods.ready(), pods.replicas()) };
        let plan = self.policy.step(time, settings, &seen);

        let is_panicking = plan.panic.is_some_and(|panic| panic.cause.is_some());
        self.panics += u64::from(is_panicking && !self.is_panicking);
        self.is_panicking = is_panicking;

        let mut next = plan.next;
        if plan.replicas.unwrap_or(seen.replicas) == 0 {
            self.end_rest(now);
        } else if self.may_rest && self.is_idle && is_settled(&plan, &seen) {
            // Nothing but a timer or a request can change the count now, so the zeros can wait.
            self.resting_since = self.resting_since.or(Some(self.time(next_report(now)).second()));
            self.report_at = None;
            // Without data a policy stops ticking, and so names only its timers.
            let blind = Observation { scraped: true, ..observation(seen.ready, seen.replicas) };
            next = self.policy.clone().step(time, settings, &blind).next;
        } else {
            self.end_rest(now);
            self.report_at.get_or_insert(next_report(now));
        }
        let next = next.map(|next| next.0.saturating_sub(self.origin.0).saturating_mul(1000));
        self.step_at = next.map(|at| at.max(now + 1000));
        plan.replicas
    }
}

/// Whether the load asks for nothing, and the pods that remain are all there.
fn is_settled(plan: &Plan, seen: &Observation) -> bool {
    // Under a min-scale of 4 the scale-down rate keeps the decision at 2 for good.
    let is_spent = |decision: &Decision| {
        decision.stable_pods == 0
            && decision.desired <= plan.floor
            && decision.adjustments.iter().all(|adjustment| adjustment.limit == Limit::ScaleDownRate)
    };
    plan.panic.is_none()
        && seen.load.is_none_or(|load| !load.requests_seen)
        && plan.decision.as_ref().is_some_and(is_spent)
        && plan.replicas.is_none_or(|replicas| replicas == seen.ready && replicas == seen.replicas)
}
