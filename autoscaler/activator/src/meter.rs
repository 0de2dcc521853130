//! A workload's load between two reports.
//!
//! A request that is passed to a peer is the peer's to count. It is reported here as proxied, which
//! adds no load and still keeps the workload awake if the peer cannot report.

use std::time::Duration;

use bellows_collector::Stat;
use tokio::time::Instant;

use crate::burst::Bursts;

#[derive(Debug)]
pub(crate) struct Meter {
    /// All requests, and those of them that were passed on; so is the next field.
    in_flight: [u32; 2],
    arrivals: [u32; 2],
    began: Instant,
    counted: Instant,
    /// The requests in flight, passed on and held, each summed over time.
    areas: [Duration; 3],
    /// Whether the autoscaler has last heard of no request.
    is_quiet: bool,
    has_news: bool,
    bursts: Bursts,
}

impl Meter {
    pub(crate) fn new(now: Instant) -> Self {
        let (in_flight, arrivals, areas, bursts) = Default::default();
        Self { in_flight, arrivals, began: now, counted: now, areas, is_quiet: true, has_news: false, bursts }
    }

    /// The requests in flight that were not passed on.
    pub(crate) fn in_flight(&self) -> u32 {
        self.in_flight[0] - self.in_flight[1]
    }

    /// Counts the time up to `now`, during which `held` requests waited. Call it before any change.
    pub(crate) fn advance(&mut self, now: Instant, held: usize) {
        let elapsed = now.saturating_duration_since(self.counted);
        self.counted = self.counted.max(now);
        let [all, passed] = self.in_flight;
        self.areas
            .iter_mut()
            .zip([all, passed, held as u32])
            .for_each(|(area, count)| *area += elapsed * count);
        self.bursts.advance(elapsed, all - passed);
    }

    /// Returns when to ask for [`news`](Self::news), if this request cannot wait for the next report.
    pub(crate) fn arrive(&mut self, is_passed: bool) -> Option<Instant> {
        for index in 0..=usize::from(is_passed) {
            self.in_flight[index] += 1;
            self.arrivals[index] = self.arrivals[index].saturating_add(1);
        }
        self.has_news |= self.is_quiet;
        let rise = if is_passed { None } else { self.bursts.arrive(self.counted, self.in_flight()) };
        std::mem::take(&mut self.is_quiet).then_some(self.counted).or(rise)
    }

    pub(crate) fn leave(&mut self, was_passed: bool) {
        (0..=usize::from(was_passed)).for_each(|index| self.in_flight[index] -= 1);
    }

    /// The report of a burst, or of a first request. One that found a pod may be over in a moment, so only held
    /// ones count as concurrency.
    pub(crate) fn news(&mut self, held: usize) -> Option<Stat> {
        let ([requests, proxied_requests], held) = (self.arrivals.map(f64::from), held as f64);
        if let Some(burst) = self.bursts.judge(self.counted, self.in_flight()) {
            return Some(Stat { held_concurrency: held.min(burst.concurrency), ..burst });
        }
        let stat =
            Stat { concurrency: held, held_concurrency: held, requests, proxied_requests, ..Stat::default() };
        std::mem::take(&mut self.has_news).then_some(stat)
    }

    /// The averages since the last call: two requests of 250 ms in a second give 0.5 and 2.
    pub(crate) fn close(&mut self) -> Stat {
        let length = self.counted.saturating_duration_since(self.began).as_secs_f64().max(1e-3);
        let [concurrency, proxied_concurrency, held_concurrency] =
            self.areas.map(|it| it.as_secs_f64() / length);
        // A period that was cut short must not turn one request into many a second.
        let [requests, proxied_requests] = self.arrivals.map(|count| f64::from(count) / length.max(0.5));
        let stat = Stat {
            concurrency,
            proxied_concurrency,
            held_concurrency,
            requests,
            proxied_requests,
            ..Stat::default()
        };
        let is_quiet = !stat.is_busy() && self.in_flight[0] == 0;
        self.bursts.close(self.counted, self.in_flight(), &stat);
        let bursts = std::mem::take(&mut self.bursts);
        *self = Self { in_flight: self.in_flight, is_quiet, bursts, ..Self::new(self.counted) };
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
        assert_eq!([meter.arrive(false), meter.arrive(true)], [Some(at(250)), None]);
        meter.advance(at(500), 1);
        meter.leave(false);
        meter.advance(at(1000), 0);
        let stat = meter.close();
        assert_eq!((stat.concurrency, stat.held_concurrency, stat.requests), (1.0, 0.25, 2.0));
        assert_eq!((stat.proxied_concurrency, stat.proxied_requests), (0.75, 1.0));

        meter.leave(true);
        meter.advance(at(2000), 0);
        assert!(!meter.close().is_busy());
        assert_eq!(meter.arrive(false), Some(at(2000)));
    }
}
