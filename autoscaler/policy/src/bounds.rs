//! The bounds that the user sets on a count, whatever the load.

use crate::{Limit, Mode, Settings, decision::Count};

/// The share of its pods that a workload keeps with each step down from an emergency.
const EASING: f64 = 0.95;

#[derive(Clone, Debug, Default)]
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

    /// The fewest pods that the settings allow, and the setting that says so.
    pub(crate) fn lower(settings: &Settings, initialized: bool, can_wake: bool) -> (u32, Limit) {
        // An initial scale of 1 is no bound, so that a first pod that never starts can time out.
        let initial = !initialized && settings.reachable && settings.initial_scale > 1;
        let floors = [
            (u32::from(!can_wake), Limit::NoActivator),
            (if initial { settings.initial_scale } else { 0 }, Limit::InitialScale),
            (settings.effective_min_scale(), Limit::MinScale),
        ];
        floors.into_iter().max_by_key(|&(floor, _)| floor).unwrap_or((0, Limit::MinScale))
    }

    pub(crate) fn apply(&mut self, count: &mut Count, settings: &Settings, (floor, limit): (u32, Limit)) {
        count.at_least(floor, limit);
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
