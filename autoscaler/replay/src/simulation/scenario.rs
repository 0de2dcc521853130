//! The things that can set the number of pods, and a run under each.

use std::time::Duration;

use bellows_policy::{Settings, Time};

use super::{
    controller::{self, Controller},
    hpa::{self, Hpa},
    ideal,
    outcome::{MAX_PODS, Outcome, SimulationError},
    run::{Order, Run},
    setup::{Model, Setup},
};
use crate::Trace;

/// Where a trace starts if its own dates play no part: Monday, 1 January 2001, 00:00 UTC.
const ORIGIN: Time = Time(978_307_200_000);

/// What sets the number of pods.
#[derive(Clone, Debug, PartialEq)]
pub enum Scaler {
    /// The controller's policy.
    Policy(Box<Settings>),
    /// Nothing: this many are ready throughout.
    Fixed(u32),
}

impl From<Settings> for Scaler {
    fn from(settings: Settings) -> Self {
        Self::Policy(Box::new(settings))
    }
}

/// Whatever can set the number of pods in a comparison.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Contender {
    /// The controller's policy.
    Policy(Box<Settings>),
    /// Kubernetes' HorizontalPodAutoscaler, as in [`simulate_hpa`].
    Hpa(Box<Settings>),
    /// This many pods are ready throughout.
    Fixed(u32),
    /// This many pods are asked for when the first request comes, and then stay.
    FixedCold(u32),
    /// The cheapest plan that was found with knowledge of the whole trace.
    Ideal,
}

impl From<Scaler> for Contender {
    fn from(scaler: Scaler) -> Self {
        match scaler {
            Scaler::Policy(settings) => Self::Policy(settings),
            Scaler::Fixed(pods) => Self::Fixed(pods),
        }
    }
}

/// Sends `trace` to a simulated workload. The same arguments always give the same outcome.
pub fn simulate(trace: &Trace, model: &Model, scaler: &Scaler) -> Result<Outcome, SimulationError> {
    let settings = match scaler {
        Scaler::Policy(settings) => settings,
        Scaler::Fixed(_) => &Settings::default(),
    };
    Setup::new(trace, model, settings).run(trace, &scaler.clone().into())
}

/// The same under Kubernetes' HorizontalPodAutoscaler. Of the `settings` it takes the metric, the
/// target, the bounds and the scale-down delay.
pub fn simulate_hpa(trace: &Trace, model: &Model, settings: &Settings) -> Result<Outcome, SimulationError> {
    Setup::new(trace, model, settings).run(trace, &Contender::Hpa(Box::new(settings.clone())))
}

impl Setup {
    /// Sends `trace` to the workload. The same arguments always give the same outcome.
    pub fn run(&self, trace: &Trace, contender: &Contender) -> Result<Outcome, SimulationError> {
        match contender {
            Contender::Policy(settings) => self.under_policy(trace, settings, true),
            Contender::Hpa(settings) => {
                let pods = self.initial_pods(settings).max(hpa::fewest(settings));
                Run::new(trace, self, pods)?.under_hpa(Hpa::new(settings, pods))
            }
            &Contender::Fixed(pods) => Run::new(trace, self, pods)?.following(&[]),
            &Contender::FixedCold(replicas) => {
                let at = trace.arrivals().next().map_or(0, |first| first.arrival.cast_signed());
                Run::new(trace, self, 0)?.following(&[Order { at, replicas }])
            }
            Contender::Ideal => {
                let fixed = Contender::Fixed(self.cheapest_count(trace, Contender::Fixed));
                ideal::run(trace, self, self.run(trace, &fixed).ok())
            }
        }
    }

    /// The cheapest count for `fixed`, which is [`Contender::Fixed`] or [`Contender::FixedCold`].
    pub fn cheapest_count(&self, trace: &Trace, fixed: fn(u32) -> Contender) -> u32 {
        // Each pod saves less waiting than the one before it, so the cost has one lowest point.
        let cost = |pods| self.run(trace, &fixed(pods)).map_or(f64::INFINITY, |outcome| outcome.cost);
        let is_enough = |pods| Some(cost(pods)).is_some_and(|own| own.is_finite() && own <= cost(pods + 1));
        let busy = trace.work() / self.slots / trace.span().max(Duration::from_secs(1)).as_secs_f64();
        fewest_pods(busy as u32, is_enough)
    }

    fn initial_pods(&self, settings: &Settings) -> u32 {
        self.model.initial_pods.min(settings.max_scale.unwrap_or(u32::MAX))
    }

    pub(super) fn under_policy(
        &self,
        trace: &Trace,
        settings: &Settings,
        may_rest: bool,
    ) -> Result<Outcome, SimulationError> {
        // The run starts on a tick, so that moving a trace in time does not change the outcome.
        let own = u64::try_from(trace.start() / 2_000_000 * 2000).ok().filter(|_| self.model.on_calendar);
        let origin =
            own.map_or(ORIGIN, |own| if own < ORIGIN.0 / 2 { Time(ORIGIN.0 + own) } else { Time(own) });
        let pods = controller::resting_pods(origin, settings, self).max(self.initial_pods(settings));
        Run::new(trace, self, pods)?.under_policy(Controller::new(origin, settings, self, pods, may_rest))
    }
}

/// The fewest pods that are enough, where more are too. The search starts at `guess`.
pub(crate) fn fewest_pods(guess: u32, is_enough: impl Fn(u32) -> bool) -> u32 {
    let (mut too_few, mut enough) = (0, guess.clamp(1, MAX_PODS));
    while enough < MAX_PODS && !is_enough(enough) {
        (too_few, enough) = (enough, (enough * 2).min(MAX_PODS));
    }
    while too_few + 1 < enough {
        let middle = too_few.midpoint(enough);
        *if is_enough(middle) { &mut enough } else { &mut too_few } = middle;
    }
    enough
}
