//! The long memory of a workload, and what it recommends.

use std::{sync::Arc, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    patterns::{Expected, Rise},
    traffic::Traffic,
    week::{self, Week, differ},
};
use crate::{PolicyName, Settings, Time, decision::pods};

/// The share of a burst that is left after a day.
const BURST_FADE: f64 = 0.95;
/// No target below a tenth of a pod's capacity is proposed.
pub(super) const LARGEST_BURST: f64 = 10.0;
/// A pod that takes longer was stuck rather than slow.
pub(super) const LONGEST_STARTUP: Duration = Duration::from_secs(1800);

/// The start-up time until one has been measured.
pub(super) const ASSUMED_STARTUP: Duration = Duration::from_secs(10);

/// The long memory of one workload. It outlives restarts, and is empty until there has been load.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Learned {
    /// Shared between copies until it changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    week: Option<Arc<Week>>,
    /// How long pods take to turn ready, in milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) startup: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) burst: Option<Burst>,
    /// Shared likewise.
    #[serde(skip_serializing_if = "Option::is_none")]
    traffic: Option<Arc<Traffic>>,
}

/// The largest factor by which the load has grown within one start-up time, and when.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Burst {
    pub(super) factor: f32,
    pub(super) second: u32,
}

impl Burst {
    pub(super) fn faded(self, now: Time) -> f64 {
        let days = f64::from(now.second().saturating_sub(self.second) / 86_400);
        (f64::from(self.factor) * BURST_FADE.powf(days)).clamp(1.0, LARGEST_BURST)
    }
}

/// The settings that a workload's past suggests for the present hour.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Recommendation {
    /// The most pods that the load has needed in this hour of the week, faded.
    pub peak: f64,
    /// Half of that.
    pub min_scale: u32,
    /// Twice that, or what the load needed as the hour began or in a panic since, and never 0.
    pub max_scale: u32,
    /// How many hours the history goes back.
    pub hours: u32,
    /// Whether that is a week, which `bellows-bounds: learned` waits for.
    pub is_complete: bool,
    /// The largest factor by which the load has grown within one start-up time.
    pub burst: Option<f64>,
}

impl Recommendation {
    /// The load on each pod that leaves room for such a burst, if one can carry `total`.
    pub fn target(&self, total: f64) -> Option<f64> {
        self.burst.map(|burst| total / burst)
    }
}

impl Learned {
    /// Whether there has never been any load.
    pub fn is_empty(&self) -> bool {
        self.week.is_none()
    }

    /// How long pods take to turn ready, once some have been seen to.
    pub fn startup(&self) -> Option<Duration> {
        self.startup.map(|millis| Duration::from_millis(millis.into()).min(LONGEST_STARTUP))
    }

    /// What to set for the hour of `now`.
    pub fn recommend(&self, now: Time) -> Option<Recommendation> {
        let week = self.week.as_ref()?;
        let peak = week.peak(now);
        Some(Recommendation {
            peak,
            min_scale: pods((peak / 2.0).round()),
            max_scale: pods((peak * 2.0).max(week.panic_peak(now).into())).max(1),
            hours: week.hours(now),
            is_complete: week.is_complete(now),
            burst: self.burst.map(|burst| burst.faded(now)),
        })
    }

    /// Whether `stored` has to be replaced. The mere passing of time never makes it so.
    pub fn differs(&self, stored: &Self, now: Time) -> bool {
        let Some((week, stored_week)) = self.week.as_ref().zip(stored.week.as_ref()) else {
            return !self.is_empty();
        };
        let figures = |it: &Self| [it.startup().map(|it| it.as_secs_f64()), it.burst.map(|it| it.faded(now))];
        let moved = |(a, b): (Option<f64>, Option<f64>)| a.zip(b).map_or(a.is_some(), |(a, b)| differ(a, b));
        figures(self).into_iter().zip(figures(stored)).any(moved)
            || week.differs(stored_week)
            || self.traffic != stored.traffic
    }

    /// Takes a stored history to `now`, for a workload that is found with `replicas`.
    pub(crate) fn resumed(mut self, now: Time, replicas: u32) -> Self {
        self.week.iter_mut().for_each(|week| Arc::make_mut(week).resume(now, replicas));
        self.traffic.iter_mut().for_each(|traffic| Arc::make_mut(traffic).patterns.resume(now));
        self
    }

    /// What a new revision takes over. It may get only a part of the traffic, so it starts no pods on this
    /// until its own demand has reached half of the present one.
    #[doc(hidden)]
    #[must_use]
    pub fn inherited(mut self) -> Self {
        let count = self.week.as_ref().map_or(0, |week| week.count());
        self.traffic_mut().dormant_below = count.div_ceil(2).max(1);
        self
    }

    /// The most pods that the load has needed in any hour.
    pub(crate) fn most_pods(&self) -> f64 {
        self.week.as_ref().map_or(0.0, |week| week.highest())
    }

    /// Notes the pods that the load needs, and those that a `surge` has been given, if there is one.
    pub(crate) fn record(&mut self, now: Time, count: u32, surge: u32) {
        if self.week.as_ref().map_or(count > 0, |week| week.is_news(now, count, surge)) {
            let week = self.week.get_or_insert_with(|| Arc::new(Week::new(now)));
            Arc::make_mut(week).record(now, count, surge);
        }
    }

    /// The recommendation, if it is to be applied.
    pub(crate) fn bounds(&self, now: Time, settings: &Settings) -> Option<Recommendation> {
        (settings.learned_bounds && !self.is_dormant())
            .then(|| self.recommend(now))?
            .filter(|it| it.is_complete)
    }

    /// When [`bounds`](Self::bounds) or [`due`](Self::due) may next change.
    pub(crate) fn next_change(&self, now: Time, settings: &Settings) -> Option<Time> {
        let has_bounds = settings.learned_bounds && settings.reachable && !self.is_empty();
        let patterns = self.awaited(now, settings).map(|it| if it.from > now { it.from } else { it.until });
        patterns.chain(has_bounds.then(|| week::next_hour(now))).min()
    }
}

/// The part that the adaptive policy adds.
impl Learned {
    /// The next load of each pattern that the adaptive policy has found, for as long as that lasts.
    pub fn expected(&self, now: Time) -> impl Iterator<Item = Expected> {
        let startup = self.startup().unwrap_or(ASSUMED_STARTUP);
        self.active().into_iter().flat_map(move |traffic| traffic.patterns.expected(now, startup))
    }

    /// Those of them that pods are started for.
    fn awaited(&self, now: Time, settings: &Settings) -> impl Iterator<Item = Expected> {
        self.expected(now).filter(|_| settings.policy == PolicyName::Adaptive && settings.reachable)
    }

    /// The largest load that pods are kept for at `now`.
    pub(crate) fn due(&self, now: Time, settings: &Settings) -> Option<Expected> {
        self.awaited(now, settings).filter(|it| it.from <= now).max_by_key(|it| it.pods)
    }

    pub(crate) fn service_time(&self) -> Option<f64> {
        self.traffic.as_ref()?.service_time.map(f64::from).filter(|time| time.is_finite() && *time > 0.0)
    }

    pub(crate) fn reserve(&self) -> u32 {
        self.active().map_or(0, |traffic| traffic.reserve)
    }

    fn traffic_mut(&mut self) -> &mut Traffic {
        Arc::make_mut(self.traffic.get_or_insert_default())
    }

    fn is_dormant(&self) -> bool {
        self.traffic.as_ref().is_some_and(|it| it.dormant_below > 0)
    }

    fn active(&self) -> Option<&Traffic> {
        self.traffic.as_deref().filter(|_| !self.is_dormant())
    }

    /// Follows a change of the metric or of a pod's capacity.
    pub(crate) fn fit(&mut self, settings: &Settings) {
        let unit = (settings.metric, settings.total);
        self.traffic
            .iter_mut()
            .filter(|it| it.unit != Some(unit))
            .for_each(|it| Arc::make_mut(it).convert(unit));
    }

    /// Takes the pods that the demand needs. Returns whether that has woken what a predecessor had learned.
    pub(crate) fn note_demand(&mut self, pods: u32) -> bool {
        let dormant = self.traffic.as_mut().filter(|it| (1..=pods).contains(&it.dormant_below));
        dormant.map(|it| Arc::make_mut(it).dormant_below = 0).is_some()
    }

    pub(crate) fn note_service_time(&mut self, seconds: f64) {
        let seconds = seconds.clamp(1e-6, 1e9);
        if Traffic::is_new_service_time(self.service_time(), seconds) {
            self.traffic_mut().service_time = Some(seconds as f32);
        }
    }

    pub(crate) fn note_reserve(&mut self, pods: u32) {
        if !self.is_dormant() && Traffic::is_new_reserve(self.reserve(), pods) {
            self.traffic_mut().reserve = pods;
        }
    }

    pub(crate) fn note_rise(&mut self, rise: Rise) {
        self.traffic_mut().patterns.add(rise);
    }
}
