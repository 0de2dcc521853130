//! How big and how long a run is.

use std::time::Duration;

use bellows_test::seconds;

/// Turns full-size counts and times into those of this run.
#[derive(Clone, Copy)]
pub(crate) struct Size {
    pub(crate) scale: f64,
    /// How long cost is measured for.
    pub(crate) measure: Duration,
    /// The default of 60 s, except in a reduced run.
    pub(crate) stable_window: Duration,
    /// The least time between a start and a measurement. A first status may be refreshed 10 s later, which
    /// is part of the start.
    pub(crate) warm_up: Duration,
}

impl Size {
    pub(crate) fn new(scale: f64, measure: Option<Duration>) -> Self {
        let time = |full: u64, least: u64| seconds(((full as f64 * scale) as u64).clamp(least, full));
        Self {
            scale,
            measure: measure.unwrap_or(time(20, 3)),
            stable_window: time(60, 6),
            warm_up: time(15, 3),
        }
    }

    pub(crate) fn parse_scale(text: &str) -> Result<f64, &'static str> {
        let scale = text.parse().ok().filter(|scale| (0.001..=10.0).contains(scale));
        scale.ok_or("expected a number from 0.001 to 10")
    }

    /// A number of workloads, at least one.
    pub(crate) fn count(self, full: usize) -> usize {
        ((full as f64 * self.scale).ceil() as usize).max(1)
    }

    /// A number of samples, which is the same for every fleet of at least a quarter of the full size.
    pub(crate) fn samples(self, full: usize) -> usize {
        self.count(4 * full).min(full)
    }
}

/// Writes 10000 as `10,000`.
pub(crate) fn grouped(count: usize) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}
