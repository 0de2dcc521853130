//! A workload's load between two reports.

use std::time::Duration;

use bellows_collector::Stat;
use tokio::time::Instant;

#[derive(Debug)]
pub(crate) struct Meter {
    in_flight: u32,
    began: Instant,
    counted: Instant,
    /// The requests in flight, and those of them that were held, summed over time.
    areas: [Duration; 2],
    arrivals: u32,
    /// Whether the autoscaler has last heard of no request.
    is_quiet: bool,
    has_news: bool,
}

impl Meter {
    pub(crate) fn new(now: Instant) -> Self {
        let areas = [Duration::ZERO; 2];
        Self { in_flight: 0, began: now, counted: now, areas, arrivals: 0, is_quiet: true, has_news: false }
    }

    pub(crate) fn in_flight(&self) -> u32 {
        self.in_flight
    }

    /// Counts the time up to `now`, during which `held` requests waited. Call it before any change.
    pub(crate) fn advance(&mut self, now: Instant, held: usize) {
        let elapsed = now.saturating_duration_since(self.counted);
        self.counted = self.counted.max(now);
        self.areas[0] += elapsed * self.in_flight;
        self.areas[1] += elapsed * held as u32;
    }

    /// Returns whether this is a first request, which cannot wait for the next report.
    pub(crate) fn arrive(&mut self) -> bool {
        self.in_flight += 1;
        self.arrivals = self.arrivals.saturating_add(1);
        self.has_news |= self.is_quiet;
        std::mem::take(&mut self.is_quiet)
    }

    pub(crate) fn leave(&mut self) {
        self.in_flight -= 1;
    }

    /// The report of a first request. One that found a pod may be over in a moment, so only held
    /// ones count as concurrency.
    pub(crate) fn news(&mut self, held: usize) -> Option<Stat> {
        std::mem::take(&mut self.has_news).then(|| Stat {
            concurrency: held as f64,
            held_concurrency: held as f64,
            requests: self.arrivals.max(1).into(),
            ..Stat::default()
        })
    }

    /// The averages since the last call: two requests of 250 ms in a second give 0.5 and 2.
    pub(crate) fn close(&mut self) -> Stat {
        let length = self.counted.saturating_duration_since(self.began).as_secs_f64().max(1e-3);
        let [concurrency, held_concurrency] = self.areas.map(|area| area.as_secs_f64() / length);
        let requests = f64::from(self.arrivals) / length.max(0.5);
        let stat = Stat { concurrency, held_concurrency, requests, ..Stat::default() };
        let is_quiet = !stat.is_busy() && self.in_flight == 0;
        *self = Self { in_flight: self.in_flight, is_quiet, ..Self::new(self.counted) };
        stat
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn concurrency_is_weighted_by_time_and_only_a_first_request_is_news() {
        let start = Instant::now();
        let at = |millis| start + Duration::from_millis(millis);
        let mut meter = Meter::new(start);
        meter.advance(at(250), 0);
        assert_eq!([meter.arrive(), meter.arrive()], [true, false]);
        meter.advance(at(500), 1);
        meter.leave();
        meter.advance(at(1000), 0);
        let stat = meter.close();
        assert_eq!((stat.concurrency, stat.held_concurrency, stat.requests), (1.0, 0.25, 2.0));

        meter.leave();
        meter.advance(at(2000), 0);
        assert!(!meter.close().is_busy());
        assert!(meter.arrive());
    }
}
