//! The peak count of each hour of the week.

use serde::{Deserialize, Serialize};

use crate::Time;

/// A figure is worth saving again when it has changed by this share.
const MATERIAL: f64 = 0.1;
const HOURS: u32 = 7 * 24;
const HOUR_SECONDS: u32 = 3600;
/// The share of a peak that is left after a week.
const FADE: f64 = 0.95;

/// Peaks by the hour in UTC. The count is taken to stand until another is recorded, so a copy can
/// be brought up to any later time: steady load needs no write, and rest needs no timer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Week {
    /// The first hour and the present one, counted from the Unix epoch.
    since: u32,
    hour: u32,
    /// The latest count, and the highest of the present hour.
    count: u32,
    peak: u32,
    /// The highest count that a panic has needed in the present hour, or else the one that the hour
    /// began with, so that a quiet hour's maximum takes no busy pod away.
    #[serde(default)]
    panic_peak: u32,
    peaks: Peaks,
}

fn hour_of(time: Time) -> u32 {
    time.second() / HOUR_SECONDS
}

pub(super) fn next_hour(now: Time) -> Time {
    Time((now.0 / 3_600_000).saturating_add(1).saturating_mul(3_600_000))
}

impl Week {
    pub(super) fn new(now: Time) -> Self {
        let (hour, peaks) = (hour_of(now), Peaks([Peak(0); HOURS as usize]));
        Self { since: hour, hour, count: 0, peak: 0, panic_peak: 0, peaks }
    }

    /// Takes a stored week, whose times may be anything, to `now`. Its count may be from long
    /// ago, and so stands for the time since only as far as the `replicas` bear it out.
    pub(super) fn resume(&mut self, now: Time, replicas: u32) {
        self.count = self.count.min(replicas);
        self.hour = self.hour.min(hour_of(now));
        self.advance(now);
    }

    pub(super) fn is_news(&self, now: Time, count: u32, surge: u32) -> bool {
        count != self.count || surge > self.panic_peak(now)
    }

    pub(super) fn record(&mut self, now: Time, count: u32, surge: u32) {
        self.advance(now);
        (self.count, self.peak) = (count, self.peak.max(count));
        self.panic_peak = self.panic_peak.max(surge);
    }

    fn advance(&mut self, now: Time) {
        let hour = hour_of(now);
        if hour > self.hour {
            for ahead in hour..hour + HOURS {
                self.peaks.0[(ahead % HOURS) as usize] = Peak::new(self.earlier(ahead, hour));
            }
            (self.hour, self.peak, self.panic_peak) = (hour, self.count, self.count);
        }
    }

    /// The peak that earlier weeks have left for `hour`, once the time is `present`.
    fn earlier(&self, hour: u32, present: u32) -> f64 {
        let stored = self.peaks.0[(hour % HOURS) as usize].pods();
        let first = self.hour.saturating_add((hour % HOURS + HOURS - self.hour % HOURS) % HOURS);
        let weeks = present.saturating_sub(first).div_ceil(HOURS);
        if weeks == 0 {
            return stored;
        }
        let after_first = (stored * FADE).max(if first == self.hour { self.peak } else { self.count }.into());
        (after_first * FADE.powf(f64::from(weeks - 1))).max(self.count.into())
    }

    /// The peak for this hour. In the first week, that is the peak so far.
    pub(super) fn peak(&self, now: Time) -> f64 {
        let hour = hour_of(now).max(self.hour);
        match (self.is_complete(now), hour == self.hour) {
            (true, _) => self.earlier(hour, hour),
            (false, true) => self.peak.into(),
            (false, false) => self.count.into(),
        }
    }

    /// The highest peak of any hour.
    pub(super) fn highest(&self) -> f64 {
        self.peaks.0.iter().map(|peak| peak.pods()).fold(self.peak.into(), f64::max)
    }

    /// The latest count.
    pub(super) fn count(&self) -> u32 {
        self.count
    }

    pub(super) fn panic_peak(&self, now: Time) -> u32 {
        if hour_of(now) > self.hour { self.count } else { self.panic_peak }
    }

    pub(super) fn hours(&self, now: Time) -> u32 {
        hour_of(now).saturating_sub(self.since)
    }

    pub(super) fn is_complete(&self, now: Time) -> bool {
        self.hours(now) >= HOURS
    }

    /// Whether `stored`, brought up to the present, would be materially wrong.
    pub(super) fn differs(&self, stored: &Self) -> bool {
        let hour = self.hour.max(stored.hour);
        let peak = |week: &Self| f64::from(if week.hour == hour { week.peak } else { week.count });
        // Other hours are as they were when the two last agreed.
        let mut passed = (self.hour.min(stored.hour)..hour).take(HOURS as usize);
        // A steady load on the edge between two counts goes back and forth between them.
        let is_edge = self.count.abs_diff(stored.count) == 1 && self.count.min(stored.count) > 0;
        (differ(self.count.into(), stored.count.into()) && !is_edge)
            || differ(peak(self), peak(stored))
            || passed.any(|at| differ(self.earlier(at, hour), stored.earlier(at, hour)))
    }
}

/// A count to four digits, in two bytes: hundredths up to 100, then tenths up to 1,000, and so on.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Peak(u16);

impl Peak {
    fn new(pods: f64) -> Self {
        let (mut digits, mut offset) = (pods * 100.0, 0.0);
        while digits >= 10_000.0 && offset < 54_000.0 {
            (digits, offset) = (digits / 10.0, offset + 9000.0);
        }
        // Downwards, or fading would stall, but for the error of a decimal fraction.
        Self((offset + digits.min(9999.0) + 1e-6) as u16)
    }

    fn pods(self) -> f64 {
        let decades = self.0.saturating_sub(1000) / 9000;
        f64::from(self.0 - decades * 9000) * f64::from(10_u32.pow(decades.into())) / 100.0
    }
}

/// From Thursday 00:00 UTC, where the epoch begins. As text, `0*8 4.75 12*159` is 8 hours at 0, one
/// at 4.75 and the rest at 12.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
struct Peaks([Peak; HOURS as usize]);

impl From<Peaks> for String {
    fn from(peaks: Peaks) -> Self {
        let runs = peaks.0.chunk_by(|a, b| a == b).map(|run| match run.len() {
            1 => run[0].pods().to_string(),
            hours => format!("{}*{hours}", run[0].pods()),
        });
        Vec::from_iter(runs).join(" ")
    }
}

impl TryFrom<String> for Peaks {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const EXPECTED: &str = "the peaks must be 168 counts";
        let mut peaks = Vec::new();
        for run in text.split(' ').take(HOURS as usize + 1) {
            let (pods, hours) = run.split_once('*').unwrap_or((run, "1"));
            let pods = pods.parse().ok().filter(|pods: &f64| pods.is_finite() && *pods >= 0.0);
            let (pods, hours) = pods.zip(hours.parse::<u8>().ok()).ok_or(EXPECTED)?;
            peaks.extend(std::iter::repeat_n(Peak::new(pods), hours.into()));
        }
        peaks.try_into().map(Self).map_err(|_| EXPECTED)
    }
}

pub(super) fn differ(a: f64, b: f64) -> bool {
    (a - b).abs() > a.max(b).max(1.0) * MATERIAL
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_peak_survives_its_text() {
        for code in 0..64_000 {
            assert_eq!(Peak::new(Peak(code).pods().to_string().parse().unwrap()), Peak(code));
        }
        assert_eq!([9.5, 1234.0, 12_345.0].map(|pods| Peak::new(pods).pods()), [9.5, 1234.0, 12_340.0]);
    }
}
