//! Load that comes at regular times, such as a call every 15 minutes or each morning's rise.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Time;

const DAY: u32 = 86_400;
/// Anything more frequent is a case for the reserve.
const SHORTEST_PERIOD: u32 = 60;
const LONGEST_PERIOD: u32 = 8 * DAY;
/// A rise is on time within this share of the period, or these seconds.
const TOLERANCE: f64 = 0.03;
const LEAST_TOLERANCE: u32 = 5;
const DAYS_TOLERANCE: u32 = 600;
/// It must also be this many times closer than rises at random are to each other, or those would keep a pattern alive.
const CLOSER_THAN_CHANCE: u32 = 40;
/// The fewest rises that make a pattern, and the most that chance may explain them.
const FEWEST_RISES: usize = 3;
const CHANCE: f64 = 0.002;
/// A pattern ends when it has failed this often in a row. So a weekday's outlasts the weekend.
const MISSES: u32 = 3;
/// The pods are asked for this many seconds earlier than seems needed, and stay this long after the load was due.
const LEAD: u32 = 5;
const LINGER: u32 = 30;
/// A pattern that keeps its times to within these seconds is always worth its pods.
const PUNCTUAL: u32 = 15;
const MAX_RISES: usize = 40;
const MAX_PATTERNS: usize = 12;

/// A moment at which the demand rose. It is stored as three numbers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[u32; 3]", into = "[u32; 3]")]
pub(crate) struct Rise {
    pub(crate) second: u32,
    /// The pods that the demand then asked for.
    pub(crate) pods: u32,
    /// For how many seconds they could have idled for the price of the waiting that they would have saved.
    pub(crate) worth: u32,
}

impl From<[u32; 3]> for Rise {
    fn from([second, pods, worth]: [u32; 3]) -> Self {
        Self { second, pods, worth }
    }
}

impl From<Rise> for [u32; 3] {
    fn from(rise: Rise) -> Self {
        [rise.second, rise.pods, rise.worth]
    }
}

/// Rises that have come at regular times. All times are in seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Pattern {
    /// When the latest was due.
    last: u32,
    period: u32,
    /// How early or late they have lately been.
    slack: u32,
    pods: u32,
    worth: u32,
    seen: u32,
}

/// Load that a pattern foretells.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Expected {
    /// The pods that it needs.
    pub pods: u32,
    /// When it is due.
    pub due: Time,
    /// When the pods are asked for, and when they may go again.
    pub from: Time,
    /// See `from`.
    pub until: Time,
    /// The time from one rise to the next.
    pub period: Duration,
    /// How often it has come.
    pub seen: u32,
    /// How often it has failed to since.
    pub missed: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Patterns {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    known: Vec<Pattern>,
    /// Those that belong to none yet, the oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    rises: Vec<Rise>,
}

fn are_alike(a: u32, b: u32) -> bool {
    a.max(b) <= a.min(b).saturating_mul(2)
}

fn tolerance(period: u32) -> u32 {
    ((f64::from(period) * TOLERANCE) as u32).max(LEAST_TOLERANCE)
}

impl Pattern {
    /// The times at which it may come again, each with the misses before it.
    fn dues(self) -> impl Iterator<Item = (u32, u32)> {
        (0..MISSES)
            .map(move |missed| (self.last.saturating_add(self.period.saturating_mul(missed + 1)), missed))
    }

    /// When `rise` was due, if it is one of these and no more than `most` seconds off.
    fn due_of(self, rise: Rise, most: u32) -> Option<u32> {
        // A machine keeps its times, and people's days vary more.
        let least = if self.period == DAY { DAYS_TOLERANCE } else { LEAST_TOLERANCE };
        let usual = self.slack.saturating_mul(3).saturating_add(least).min(tolerance(self.period)).min(most);
        let mut dues = self.dues().map(|(due, _)| due).filter(|_| are_alike(self.pods, rise.pods));
        dues.find(|due| due.abs_diff(rise.second) <= usual)
    }

    fn next(self, now: Time, startup: Duration) -> Option<Expected> {
        let Self { period, slack, pods, seen, .. } = self;
        let lead = slack.saturating_add(LEAD + startup.as_secs_f64().ceil() as u32);
        let expected = |(due, missed): (u32, u32)| Expected {
            pods,
            due: Time::from_second(due),
            from: Time::from_second(due.saturating_sub(lead)),
            until: Time::from_second(due.saturating_add(slack).saturating_add(LINGER)),
            period: Duration::from_secs(period.into()),
            seen,
            missed,
        };
        self.dues().map(expected).find(|it| it.until > now)
    }
}

impl Patterns {
    /// Keeps a stored copy, which may hold anything, within the limits.
    pub(super) fn resume(&mut self, now: Time) {
        let is_past = |second: u32, period| second <= now.second().saturating_add(tolerance(period));
        self.known.retain(|it| {
            (SHORTEST_PERIOD..=LONGEST_PERIOD).contains(&it.period)
                && it.slack <= tolerance(it.period)
                && is_past(it.last, it.period)
        });
        self.known.truncate(MAX_PATTERNS);
        self.rises.retain(|it| it.second <= now.second());
        self.rises.truncate(MAX_RISES);
        self.rises.sort_by_key(|it| it.second);
    }

    /// The pods of each pattern and each rise.
    pub(super) fn counts(&mut self) -> impl Iterator<Item = &mut u32> {
        self.known.iter_mut().map(|it| &mut it.pods).chain(self.rises.iter_mut().map(|it| &mut it.pods))
    }

    /// The next load of each pattern that has not ended, and is not too vague to wait for.
    pub(super) fn expected(&self, now: Time, startup: Duration) -> impl Iterator<Item = Expected> {
        let worthwhile = self.known.iter().filter(|it| it.slack <= it.worth.max(PUNCTUAL));
        worthwhile.filter_map(move |pattern| pattern.next(now, startup))
    }

    pub(super) fn add(&mut self, rise: Rise) {
        self.known
            .retain(|it| it.dues().any(|(due, _)| rise.second <= due.saturating_add(tolerance(it.period))));
        let others =
            Vec::from_iter(self.rises.iter().filter(|it| are_alike(it.pods, rise.pods)).rev().take(8));
        let apart =
            others.last().map(|oldest| rise.second.saturating_sub(oldest.second) / others.len() as u32);
        let most = apart.map_or(u32::MAX, |apart| (apart / CLOSER_THAN_CHANCE).max(LEAST_TOLERANCE));
        let matches = self.known.iter_mut().filter_map(|it| Some((it.due_of(rise, most)?, it)));
        if let Some((due, pattern)) = matches.min_by_key(|(due, _)| due.abs_diff(rise.second)) {
            pattern.slack = due.abs_diff(rise.second).max(pattern.slack - pattern.slack.div_ceil(5));
            pattern.last = due.midpoint(rise.second);
            pattern.pods = rise.pods.max(pattern.pods.midpoint(rise.pods));
            pattern.worth = pattern.worth.midpoint(rise.worth);
            pattern.seen = pattern.seen.saturating_add(1);
        } else if let Some((pattern, run)) = self.discover(rise).filter(|_| self.known.len() < MAX_PATTERNS) {
            self.rises.retain(|it| !run.contains(it));
            self.known.push(pattern);
        } else {
            self.rises.push(rise);
        }
        if self.rises.len() > MAX_RISES {
            // Frequent small rises must not push out the rare large ones.
            let crowd = |it: &Rise| self.rises.iter().filter(|other| are_alike(other.pods, it.pods)).count();
            let oldest = self.rises.iter().enumerate().rev().max_by_key(|(_, it)| crowd(it));
            self.rises.remove(oldest.map_or(0, |(index, _)| index));
        }
    }

    /// The pattern that `rise` completes, and the rises that it is made of.
    fn discover(&self, rise: Rise) -> Option<(Pattern, Vec<Rise>)> {
        let alike = Vec::from_iter(self.rises.iter().filter(|it| are_alike(it.pods, rise.pods)).copied());
        let gaps = alike.iter().rev().map(|it| rise.second.saturating_sub(it.second));
        let others = gaps.filter(|&gap| {
            (SHORTEST_PERIOD..=LONGEST_PERIOD).contains(&gap) && gap.abs_diff(DAY) > tolerance(DAY)
        });
        let mut periods = Vec::from_iter(others.chain([DAY]));
        periods.sort_unstable();
        periods.into_iter().find_map(|period| {
            let before = |later: &Rise| {
                let due = later.second.checked_sub(period)?;
                let nearest = alike.iter().min_by_key(|it| it.second.abs_diff(due))?;
                (nearest.second.abs_diff(due) <= tolerance(period)).then_some(*nearest)
            };
            let run = Vec::from_iter(std::iter::successors(Some(rise), before));
            let first = run.last().filter(|_| run.len() >= FEWEST_RISES)?.second;
            let gaps = run.windows(2).map(|pair| pair[0].second - pair[1].second);
            let slack = gaps.map(|gap| gap.abs_diff(period)).max()?;
            // How likely it is that a rise at random falls as close. Any period but the day was picked, from
            // as many as there are rises, to fit its first gap.
            let (span, fits) = (rise.second - first, run.len() as i32 - 1);
            let rises = alike.iter().filter(|it| it.second >= first).count() as f64;
            let close = (2.0 * f64::from(slack) + 1.0) * rises / f64::from(span);
            let chance =
                if period == DAY { close.powi(fits) } else { close.powi(fits - 1) * alike.len() as f64 };
            let period = if period == DAY { DAY } else { (f64::from(span) / f64::from(fits)).round() as u32 };
            let pods = run[0].pods.max(run[1].pods);
            let pattern =
                Pattern { last: rise.second, period, slack, pods, worth: rise.worth, seen: run.len() as u32 };
            (chance <= CHANCE).then_some((pattern, run))
        })
    }
}
