//! From what the adaptive policy remembers to counts of pods.

use std::time::Duration;

use super::{
    demand::Demand,
    parameters::{BACKLOG_FACTOR, FIRST_START_PODS, Parameters},
    state::Adaptive,
};
use crate::{
    Estimate, Learned, Limit, Load, Observation, PolicyName, Settings, Time,
    decision::{Count, pods},
};

/// The level has to pass a count by this many standard errors to raise it.
const NOISE_STANDARD_ERRORS: f64 = 2.5;
/// There are slots for this many standard deviations above the level. A small load needs more than a target leaves.
const NOISE_DEVIATIONS: f64 = 1.75;
/// Pods on their way are called off this long after the demand for them. They have yet to cost the
/// start-up that makes a ready pod worth keeping.
const CANCEL_STARTING_AFTER: Duration = Duration::from_secs(4);
/// The share of the next start-up time for which a pod on its way will serve. It is under a half,
/// because while a backlog grows most such pods have only just been asked for.
const STARTING_SHARE: f64 = 0.25;

/// What the adaptive policy makes of one instant.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Advice {
    pub(crate) estimate: Estimate,
    /// The pods for the level, and the same without a rise that noise explains.
    level: u32,
    lasting: u32,
    /// As many of those as there are requests for, and so are worth keeping across a gap.
    earned: u32,
    /// Whether no pod has run a request yet, so that the demand rests on an assumption.
    is_blind: bool,
    /// Whether it rests on a guess of how long requests take.
    is_guess: bool,
    gap: Option<(u32, Time)>,
    /// The pods that are kept for bursts, and those that leave room for noise.
    bursts: u32,
    noise: u32,
    backlog: u32,
    starting: u32,
}

impl Adaptive {
    pub(crate) fn advise(
        &self,
        now: Time,
        settings: &Settings,
        load: Load,
        seen: &Observation,
        startup: Duration,
    ) -> Advice {
        let parameters = Parameters::new(settings, startup);
        let (demand, trend) = self.present(settings, &parameters);
        let stepped = trend.rose_within(parameters.window);
        // A fading mean never quite arrives at zero or at any other constant. The stable window does.
        let is_constant = load.stable == load.panic && !stepped && !self.has_seen_backlog(now, settings);
        // No more load than this is bought for on speculation. Beyond a first start's pods, doubt counts against it.
        let first_start = f64::from(FIRST_START_PODS) * settings.target();
        let certain = BACKLOG_FACTOR * trend.least(&demand) * demand.certain_share();
        let ceiling = certain.max(first_start.min(BACKLOG_FACTOR * trend.mean().max(demand.load)));
        let (level, noise, error) = if self.unit.is_none() || load.stable <= 0.0 || is_constant {
            (load.stable, 0.0, 0.0)
        } else {
            let growth = trend.growth(&demand, parameters.startup, parameters.window);
            let level = trend.level(&demand);
            let level = level.max((level + growth).min(ceiling));
            let level = (level * 1e6).round().max(1.0) / 1e6;
            (level, trend.noise(level), trend.error(&demand))
        };
        let most = if demand.is_blind() { self.blind_pods } else { u32::MAX };
        let for_load = |load: f64| pods(load / settings.target()).min(most);
        // Doubt may use up half of the room that the target leaves.
        let doubt = (NOISE_STANDARD_ERRORS * error).min(level * (1.0 - settings.utilization) / 2.0);
        let for_noise = pods((level + NOISE_DEVIATIONS * noise) / parameters.slots).min(most);
        let lasting = self.lasting.max(for_noise).min(for_load(level)).max(for_load(level - doubt));

        let held = |time| self.recent.highest(now, time).filter(|_| settings.reachable);
        // No pod goes while requests wait for one or the demand is a guess, if there are requests enough to fill it.
        let is_waiting = demand.backlog > 0.0 || demand.is_guess();
        let of_use = if is_waiting { seen.replicas.min(for_load(demand.in_flight)) } else { 0 };
        let awaited = match held(CANCEL_STARTING_AFTER) {
            _ if seen.replicas <= seen.ready => 0,
            _ if demand.is_guess() && load.stable > 0.0 => seen.replicas,
            _ if demand.backlog > 0.0 => of_use,
            recent => recent.map_or(0, |(count, _)| count.min(seen.replicas)),
        };
        let backlog = match settings.container_concurrency {
            // Without a limit, the first pod to turn ready takes all that waits.
            None => 0,
            Some(_) if demand.is_blind() && demand.remembered.is_none() => for_load(demand.in_flight),
            Some(_) => backlog_pods(&demand, level.max(demand.load), settings, seen, &parameters)
                .min(for_load(ceiling.min(demand.in_flight))),
        };
        Advice {
            estimate: Estimate {
                demand: level,
                backlog: demand.backlog,
                service_time: if demand.is_blind() { demand.remembered } else { demand.proven_time() },
                startup: parameters.startup,
                stepped,
            },
            level: for_load(level),
            lasting,
            earned: match demand.is_guess() && demand.remembered.is_none() {
                true => seen.replicas.min(FIRST_START_PODS).min(for_load(load.stable.max(demand.in_flight))),
                false => lasting.min(for_load(demand.in_flight)),
            },
            is_blind: demand.is_blind(),
            is_guess: demand.is_guess(),
            bursts: if settings.reachable {
                self.reserve.pods().max(self.crowding.pods(&parameters))
            } else {
                0
            },
            noise: for_noise,
            gap: held(parameters.gap()).map(|(count, until)| (count.min(seen.ready), until)),
            backlog: backlog.max(of_use.min(seen.ready)),
            starting: awaited,
        }
    }

    /// Remembers the advice that a decision has followed.
    pub(crate) fn accept(
        &mut self,
        now: Time,
        settings: &Settings,
        advice: &Advice,
        startup: Duration,
        learned: &mut Learned,
    ) {
        let parameters = Parameters::new(settings, startup);
        self.lasting = advice.lasting;
        // A revision that is on its way out has no traffic to learn from.
        if settings.policy == PolicyName::Adaptive && settings.reachable {
            let rise = self.rises.follow(now, advice.needed(), advice.is_guess, &parameters);
            rise.into_iter().for_each(|rise| learned.note_rise(rise));
            if learned.note_demand(advice.needed()) {
                self.reserve.remember(learned.reserve(), &parameters);
            } else {
                learned.note_reserve(advice.bursts);
            }
            learned.fit(settings);
        }
        if advice.earned > 0 {
            self.recent.record(now, advice.earned, parameters.gap());
        }
    }
}

/// The pods that it pays to have for the backlog that will be left when new ones could be ready.
///
/// With k slots beyond the `load`, q requests of s seconds each wait q²s / 2k seconds in all, and
/// those slots cost a start-up each. The sum is least at k = q √(wait cost × s / 2 start-ups).
fn backlog_pods(
    demand: &Demand,
    load: f64,
    settings: &Settings,
    seen: &Observation,
    parameters: &Parameters,
) -> u32 {
    if demand.backlog <= 0.0 {
        return 0;
    }
    let Some(service_time) = demand.cautious_time() else { return pods(load / parameters.slots) };
    let starting = f64::from(seen.replicas.saturating_sub(seen.ready));
    let serving = (f64::from(seen.ready) + starting * STARTING_SHARE) * parameters.slots;
    let left = demand.backlog - (serving - load).max(0.0) * parameters.startup / service_time;
    if left <= 0.0 {
        return 0;
    }
    let share = (parameters.wait_cost * service_time / (2.0 * parameters.startup)).sqrt().min(1.0);
    pods(load / settings.target() + left * share / parameters.slots)
}

impl Advice {
    /// The pods that the demand is known to need, without any for a backlog or on an assumption.
    pub(crate) fn needed(&self) -> u32 {
        if self.is_blind { self.lasting.min(1) } else { self.lasting }
    }

    /// Takes `count` from what the stable average asks for to what the demand does, but not below `floor`.
    pub(crate) fn follow_demand(&self, count: &mut Count, floor: u32) {
        if self.lasting.max(floor) != count.value {
            let is_step = self.estimate.stepped && self.level > count.value;
            count.set(self.level.max(floor), if is_step { Limit::Step } else { Limit::Demand }, None);
            count.set(self.lasting.max(floor), Limit::Noise, None);
        }
    }

    /// Adds the pods that the present demand does not explain.
    pub(crate) fn provide(&self, count: &mut Count) {
        count.at_least(self.bursts.max(self.noise), Limit::Bursts);
        if let Some((floor, until)) = self.gap {
            count.hold(floor, Limit::Gap, Some(until));
        }
        count.at_least(self.backlog, Limit::Backlog);
        count.at_least(self.starting, Limit::Starting);
    }
}
