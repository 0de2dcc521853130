//! The activator's reports and the controller's policy, on the simulation's clock.

use std::time::Duration;

use bellows_policy::{Activity, Lifecycle, Observation, Plan, Policy, Saved, Settings, Time, Waker};

use super::{gauge::Gauge, pods::Pods};
use crate::{
    trace::{Micros, SECOND},
    windows::Windows,
};

/// The real windows and policy, fed as `bellows activator` feeds them.
pub(super) struct Controller<'a> {
    settings: &'a Settings,
    /// The policy's time at the start of the run, which is that of a tick.
    origin: Time,
    policy: Policy,
    windows: Windows,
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
    /// The first second whose report of zero was left out, during a rest.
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
fn at_rest(now: Time, settings: &Settings, pods: u32) -> Policy {
    let activity = if pods == 0 { Activity::Inactive } else { Activity::Active };
    let since = if pods == 0 { now } else { Time(now.0.saturating_sub(3_600_000)) };
    let lifecycle = Lifecycle { activity, since, initialized: true };
    Policy::resume(now, settings, &observation(pods, pods), lifecycle, Some(&Saved::default()))
}

/// The pods that such a workload has.
pub(super) fn resting_pods(now: Time, settings: &Settings) -> u32 {
    let floor = at_rest(now, settings, 0).step(now, settings, &observation(0, 0)).want.unwrap_or(0);
    floor.max((!settings.scale_to_zero).into())
}

impl<'a> Controller<'a> {
    pub(super) fn new(origin: Time, settings: &'a Settings, pods: u32, may_rest: bool) -> Self {
        Self {
            settings,
            origin,
            policy: at_rest(origin, settings, pods),
            windows: Windows::new(settings),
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

    /// Counts an arrival. Returns whether that was reported at once, and so calls for a step.
    pub(super) fn arrive(&mut self, now: Micros, in_flight: &Gauge) -> bool {
        self.arrivals += 1;
        if !std::mem::take(&mut self.is_idle) {
            return false;
        }
        self.end_rest(now);
        self.report(now, [in_flight.value as f64, 1.0]);
        true
    }

    /// Makes up for the reports of zero that were left out and are still within the window.
    fn end_rest(&mut self, now: Micros) {
        let second = self.time(now).second();
        if let Some(since) = self.resting_since.take() {
            let oldest = second.saturating_sub(self.settings.stable_window.as_secs() as u32 + 1);
            (since.max(oldest)..=second).for_each(|second| self.windows.raise(second, [0.0; 2]));
        }
    }

    fn report(&mut self, now: Micros, load: [f64; 2]) {
        let second = self.time(now).second();
        self.windows.raise(second, load);
        self.report_at = Some((now / SECOND + 1) * SECOND);
        if load != [0.0; 2] {
            self.last_request = second;
        }
    }

    /// Makes the report of the past second if that is due, and returns whether to step.
    pub(super) fn poll(&mut self, now: Micros, in_flight: &Gauge, pods: &Pods) -> bool {
        if self.report_at.take_if(|at| *at <= now).is_none() {
            return self.step_at.is_some_and(|at| at <= now);
        }
        let area = in_flight.area(now) - std::mem::replace(&mut self.reported, in_flight.area(now));
        let load = [area as f64 / SECOND as f64, std::mem::take(&mut self.arrivals) as f64];
        self.is_idle = load == [0.0; 2] && in_flight.value == 0;
        if !self.is_idle || pods.replicas() > 0 {
            self.report(now, load);
        }
        true
    }

    /// Steps the policy, and returns the count that it writes.
    pub(super) fn step(&mut self, now: Micros, pods: &Pods) -> Option<u32> {
        let (time, settings) = (self.time(now), self.settings);
        let requests_seen = u64::from(time.second() - self.last_request) < settings.stable_window.as_secs();
        let load = self.resting_since.is_none().then(|| self.windows.read(time, settings, requests_seen));
        let seen = Observation {
            load: load.flatten(),
            sample: self.windows.sample(time),
            ..observation(pods.ready(), pods.replicas())
        };
        let plan = self.policy.step(time, settings, &seen);

        let is_panicking = plan.panic.is_some_and(|panic| panic.cause.is_some());
        self.panics += u64::from(is_panicking && !self.is_panicking);
        self.is_panicking = is_panicking;
        self.step_at = plan.next.map(|next| (next.0.saturating_sub(self.origin.0)).saturating_mul(1000));
        self.step_at = self.step_at.map(|at| at.max(now + 1000));

        let replicas = plan.replicas.unwrap_or(seen.replicas);
        if replicas == 0 {
            self.end_rest(now);
        } else if self.may_rest && self.is_idle && !requests_seen && is_settled(&plan, &seen) {
            // Nothing but a timer or a request can change the count now, so the zeros can wait.
            self.resting_since.get_or_insert(time.second() + 1);
            self.report_at = None;
        } else if self.resting_since.is_none() || !self.may_rest {
            self.end_rest(now);
            self.report_at.get_or_insert((now / SECOND + 1) * SECOND);
        }
        plan.replicas
    }
}

/// Whether the load asks for nothing, and the pods that remain are all there.
fn is_settled(plan: &Plan, seen: &Observation) -> bool {
    plan.panic.is_none()
        && plan.decision.as_ref().is_some_and(|decision| decision.desired == 0)
        && plan.replicas.is_none_or(|replicas| replicas == seen.ready && replicas == seen.replicas)
}
