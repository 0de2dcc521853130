//! Tells a burst of requests, which the autoscaler should hear of at once, from a passing spike.
//!
//! The autoscaler takes a report for the load of a whole second. So a rise is reported early only if it is well
//! above the recent peaks, and has held long enough to show that it is no single batch of short requests.

use std::time::Duration;

use bellows_collector::Stat;
use tokio::time::Instant;

/// A rise begins at this many times the recent peak, and this many requests above it.
const FACTOR: f64 = 2.0;
const MARGIN: f64 = 5.0;
/// What is left of the recent peak after each report, which halves it in 23 s.
const PEAK_KEPT: f64 = 0.97;
/// A rise is watched for this long, or for twice the time that requests take.
const WATCHED_FOR: Duration = Duration::from_millis(50);
/// One batch of requests that take this many seconds fills most of a second, and need not be outlasted.
const LONG_REQUEST: f64 = 0.5;
/// A rise has held if this share of its mean is still in flight.
const HELD_SHARE: f64 = 0.9;

#[derive(Debug, Default)]
pub(crate) struct Bursts {
    /// The recent peak of the requests in flight, and their peak since the last report.
    known_peak: f64,
    peak: u32,
    /// How many seconds a request has lately taken. Until that is known, nothing is a burst.
    request_time: Option<f64>,
    /// The requests a second in the last report. An early one repeats it, so that no request is counted twice.
    rate: f64,
    rise: Option<Rise>,
}

#[derive(Debug)]
struct Rise {
    began: Instant,
    ends: Instant,
    /// The requests in flight, summed over the time since it began.
    area: Duration,
}

impl Bursts {
    /// Counts a stretch of time with so many requests `in_flight`.
    pub(crate) fn advance(&mut self, elapsed: Duration, in_flight: u32) {
        self.rise.iter_mut().for_each(|rise| rise.area += elapsed * in_flight);
    }

    /// Takes a request with which there are `in_flight`. If a rise begins, returns when to [`judge`](Self::judge) it.
    pub(crate) fn arrive(&mut self, now: Instant, in_flight: u32) -> Option<Instant> {
        self.peak = self.peak.max(in_flight);
        let time = self.request_time.filter(|_| self.rise.is_none() && self.is_high(in_flight.into()))?;
        let outlasted = Duration::from_secs_f64(if time < LONG_REQUEST { 2.0 * time } else { 0.0 });
        let ends = now + WATCHED_FOR.max(outlasted);
        self.rise = Some(Rise { began: now, ends, area: Duration::ZERO });
        Some(ends)
    }

    fn is_high(&self, in_flight: f64) -> bool {
        in_flight >= (FACTOR * self.known_peak).max(self.known_peak + MARGIN)
    }

    /// Ends a rise whose time is over, and gives its load if it has held.
    pub(crate) fn judge(&mut self, now: Instant, in_flight: u32) -> Option<Stat> {
        let rise = self.rise.take_if(|rise| now >= rise.ends)?;
        let seconds = (now - rise.began).as_secs_f64();
        let (mean, in_flight) = (rise.area.as_secs_f64() / seconds, f64::from(in_flight));
        let concurrency = mean.min(in_flight);
        if in_flight < HELD_SHARE * mean || !self.is_high(concurrency) {
            return None;
        }
        self.known_peak = concurrency;
        Some(Stat { concurrency, requests: self.rate, ..Stat::default() })
    }

    /// Follows a regular report.
    pub(crate) fn close(&mut self, now: Instant, in_flight: u32, stat: &Stat) {
        self.rise.take_if(|rise| now >= rise.ends);
        // A rise that is being watched is not yet what the load usually looks like.
        if self.rise.is_some() {
            return;
        }
        let peak = std::mem::replace(&mut self.peak, in_flight);
        self.known_peak = (self.known_peak * PEAK_KEPT).max(peak.into());
        let served = stat.concurrency - stat.proxied_concurrency - stat.held_concurrency;
        self.rate = stat.requests - stat.proxied_requests;
        if served > 0.0 && self.rate > 0.0 {
            self.request_time = Some(served / self.rate);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::meter::Meter;

    /// Plays requests, each a start and a length in milliseconds, for ten seconds. Gives the millisecond of each
    /// early report after the first second, with its requests in flight and its requests a second.
    fn early_reports(requests: &[(u64, u64)]) -> Vec<(u64, f64, f64)> {
        let start = Instant::now();
        let (mut meter, mut looks, mut reports) = (Meter::new(start), Vec::new(), Vec::new());
        for millis in 0..10_000 {
            let now = start + Duration::from_millis(millis);
            meter.advance(now, 0);
            requests.iter().filter(|(at, length)| at + length == millis).for_each(|_| meter.leave(false));
            for _ in requests.iter().filter(|(at, _)| *at == millis) {
                looks.extend(meter.arrive(false));
            }
            if looks.contains(&now) {
                let news = meter.news(0).filter(|_| millis > 1000);
                reports.extend(news.map(|it| (millis, it.concurrency.round(), it.requests.round())));
            }
            if millis % 1000 == 999 {
                meter.close();
            }
        }
        reports
    }

    /// `count` clients, each of which asks again as soon as it is answered.
    fn clients(count: u64, from: u64, length: u64) -> Vec<(u64, u64)> {
        let starts = (from..10_000).step_by(length as usize);
        starts.flat_map(|at| (0..count).map(move |_| (at, length))).collect()
    }

    #[test]
    fn a_tenfold_step_is_reported_once_and_at_its_true_size() {
        for (length, at, rate) in [(1000, 3150, 10.0), (20, 3150, 500.0), (200, 3500, 50.0)] {
            let requests = [clients(10, 0, length), clients(90, 3100, length)].concat();
            assert_eq!(early_reports(&requests), [(at, 100.0, rate)], "requests of {length} ms");
        }
    }

    #[test]
    fn a_step_just_before_a_regular_report_is_still_reported_early() {
        let requests = [clients(10, 0, 1000), clients(90, 3980, 1000)].concat();
        assert_eq!(early_reports(&requests), [(4030, 100.0, 10.0)]);
    }

    #[test]
    fn a_batch_after_a_quiet_time_adds_no_requests_to_those_that_are_reported_later() {
        let requests = [vec![(0, 10); 2], vec![(5100, 2000); 50]].concat();
        assert_eq!(early_reports(&requests).last(), Some(&(5150, 50.0, 0.0)));
    }

    #[test]
    fn one_batch_of_short_requests_is_no_burst() {
        for length in [5, 20, 80, 400] {
            let requests = [clients(10, 0, length), vec![(3100, length); 90]].concat();
            assert_eq!(early_reports(&requests), [], "requests of {length} ms");
        }
    }

    #[test]
    fn a_batch_that_is_being_worked_off_is_no_burst() {
        let queued = (0..90).map(|index| (3100, 20 + 2 * index));
        assert_eq!(early_reports(&[clients(5, 0, 20), queued.collect()].concat()), []);
    }

    #[test]
    fn only_the_first_of_repeated_batches_is_a_burst() {
        let batches = [3100, 5100, 7100].map(|at| vec![(at, 600); 90]).concat();
        let reports = early_reports(&[clients(10, 0, 600), batches].concat());
        assert_eq!(Vec::from_iter(reports.iter().map(|it| it.0)), [3150]);
    }
}
