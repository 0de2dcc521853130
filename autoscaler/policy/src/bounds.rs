//! The bounds that the user sets on a count, whatever the load.

use serde::{Deserialize, Serialize};

use crate::{Limit, Mode, Recommendation, Settings, Time, decision::Count};

/// The share of its pods that a workload keeps with each step down from an emergency.
const EASING: f64 = 0.95;

/// The fewest pods allowed, the setting that says so, and when that ends if only time holds it.
pub(crate) type Floor = (u32, Limit, Option<Time>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Bounds {
    /// The floor that an emergency has left behind.
    pub(crate) easing: Option<u32>,
}

impl Bounds {
    /// Lowers the emergency's floor by one step: 100, 95, 90, and from 20 down by one pod.
    /// The step starts from the `current` count, if another limit has held that above the floor.
    pub(crate) fn ease(&mut self, current: Option<u32>) {
        self.easing = self.easing.map(|floor| (f64::from(floor.max(current.unwrap_or(0))) * EASING) as u32);
    }

    /// The highest of the floors. Of equal ones, the most lasting is named.
    pub(crate) fn lower(
        now: Time,
        settings: &Settings,
        learned: Option<Recommendation>,
        initialized: bool,
        can_wake: bool,
    ) -> Floor {
        // An initial scale of 1 is no bound, so that a first pod that never starts can time out.
        let initial = !initialized && settings.reachable && settings.initial_scale > 1;
        let period = settings.schedule.as_ref().filter(|_| settings.reachable).and_then(|it| it.current(now));
        let learned = learned.filter(|_| settings.reachable).map_or(0, |it| it.min_scale);
        let floors = [
            (learned.min(settings.max_scale.unwrap_or(u32::MAX)), Limit::LearnedMin, None),
            (period.map_or(0, |it| it.pods), Limit::Schedule, period.map(|it| it.until)),
            (u32::from(!can_wake), Limit::NoActivator, None),
            (if initial { settings.initial_scale } else { 0 }, Limit::InitialScale, None),
            (settings.effective_min_scale(), Limit::MinScale, None),
        ];
        floors.into_iter().max_by_key(|&(floor, ..)| floor).unwrap_or((0, Limit::MinScale, None))
    }

    /// The learned max-scale, where it is below the user's own. It gives way to every floor.
    pub(crate) fn learned_max(
        settings: &Settings,
        learned: Option<Recommendation>,
        floor: u32,
    ) -> Option<u32> {
        let max = learned?.max_scale.max(floor).max(settings.activation_scale.unwrap_or(0));
        (settings.mode != Mode::Emergency && settings.max_scale.is_none_or(|own| max < own)).then_some(max)
    }

    pub(crate) fn apply(&mut self, count: &mut Count, settings: &Settings, (floor, limit, until): Floor) {
        count.hold(floor, limit, until);
        if let Some(max) = settings.max_scale.filter(|_| settings.mode == Mode::Emergency) {
            count.at_least(max, Limit::Emergency);
            self.easing = Some(max);
        } else {
            self.easing = self.easing.filter(|&floor| floor > 0);
            count.at_least(self.easing.unwrap_or(0), Limit::EasingDown);
        }
        count.at_most(settings.max_scale.unwrap_or(u32::MAX), Limit::MaxScale);
    }
}
