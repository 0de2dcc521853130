//! `bellows-schedule`: a min-scale by weekday and time of day.

use std::{fmt, str::FromStr};

use chrono::Weekday;
use jiff::{
    SignedDuration, Timestamp, ToSpan,
    civil::Date,
    tz::{AmbiguousOffset, TimeZone, TimeZoneDatabase},
};
use serde::{Deserialize, Serialize};

use crate::Time;

const MAX_RANGES: usize = 32;
const MAX_BYTES: usize = 4096;
const DAY_MINUTES: u16 = 24 * 60;
const EVERY_DAY: u8 = 0x7f;

/// Ranges such as `Mon-Fri 08:00-18:00 Europe/Berlin = 5`, separated by `;` or line breaks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Schedule {
    text: Box<str>,
    ranges: Box<[Range]>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Range {
    /// The days on which it begins, a bit for each from Monday.
    days: u8,
    /// Minutes from that day's midnight, by the wall clock. The end may lie in the next day.
    minutes: (u16, u16),
    zone: TimeZone,
    pods: u32,
}

/// One occurrence of a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    /// When it begins.
    pub from: Time,
    /// When it ends.
    pub until: Time,
    /// The fewest pods in between.
    pub pods: u32,
}

impl Schedule {
    /// The period under way that asks for the most pods.
    pub fn current(&self, now: Time) -> Option<Period> {
        self.periods(now).filter(|it| it.from <= now).max_by_key(|it| (it.pods, it.until))
    }

    /// The next period to begin, of a range that is not under way.
    pub fn upcoming(&self, now: Time) -> Option<Period> {
        self.periods(now).filter(|it| it.from > now).min_by_key(|it| (it.from, u32::MAX - it.pods))
    }

    pub(crate) fn next_change(&self, now: Time) -> Option<Time> {
        self.periods(now).map(|it| if it.from > now { it.from } else { it.until }).min()
    }

    fn periods(&self, now: Time) -> impl Iterator<Item = Period> {
        self.ranges.iter().filter(|range| range.pods > 0).filter_map(move |range| range.period(now))
    }
}

impl Range {
    /// The first occurrence that has not ended.
    fn period(&self, now: Time) -> Option<Period> {
        let today = self.zone.to_datetime(Timestamp::from_second(now.second().into()).ok()?).date();
        // Two weeks, since the clocks may skip one occurrence whole.
        let days = today.yesterday().ok()?.series(1.day()).take(16);
        days.filter(|day| self.days & (1 << day.weekday().to_monday_zero_offset()) != 0).find_map(|day| {
            let ((from, _), (_, until)) =
                (self.instants(day, self.minutes.0)?, self.instants(day, self.minutes.1)?);
            (until > now.max(from)).then_some(Period { from, until, pods: self.pods })
        })
    }

    /// The first and the last instant at which the wall clock shows this time. They differ when
    /// the clocks go back. A time that they skip stands for the instant of the change.
    fn instants(&self, day: Date, minute: u16) -> Option<(Time, Time)> {
        let time = |instant: Timestamp| Time(instant.as_millisecond().try_into().unwrap_or(0));
        (minute..=minute + DAY_MINUTES).find_map(|minute| {
            let local = day.at(0, 0, 0, 0).checked_add(SignedDuration::from_mins(minute.into())).ok()?;
            let found = Some(self.zone.to_ambiguous_timestamp(local))
                .filter(|it| !matches!(it.offset(), AmbiguousOffset::Gap { .. }))?;
            Some((time(found.earlier().ok()?), time(found.later().ok()?)))
        })
    }
}

fn bit(day: Weekday) -> u8 {
    1 << day.num_days_from_monday()
}

impl FromStr for Schedule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("must be at most {MAX_BYTES} bytes"));
        }
        let ranges = text.split([';', '\n']).map(str::trim).filter(|range| !range.is_empty()).zip(1..);
        let ranges =
            ranges.map(|(range, number)| parse_range(range).map_err(|why| format!("range {number} {why}")));
        let ranges: Box<[Range]> = ranges.collect::<Result<_, _>>()?;
        if ranges.len() > MAX_RANGES {
            return Err(format!("must have at most {MAX_RANGES} ranges"));
        }
        Ok(Self { text: text.into(), ranges })
    }
}

fn parse_range(text: &str) -> Result<Range, String> {
    const EXAMPLE: &str = "Mon-Fri 08:00-18:00 Europe/Berlin = 5";
    let (when, pods) = text.split_once('=').ok_or(format!("must end in = and a count, as in {EXAMPLE}"))?;
    let pods = pods.trim().parse::<i32>().ok().and_then(|pods| pods.try_into().ok());
    let pods = pods.ok_or("must have a whole number, 0 or more, after =, and ; before the next range")?;
    let (mut days, mut minutes, mut zone) = (0, None, None);
    for word in when.split([' ', '\t', ',']).filter(|word| !word.is_empty()) {
        let shown = String::from_iter(word.chars().take(40));
        if word.starts_with(|c: char| c.is_ascii_digit()) {
            let times = parse_times(word)
                .ok_or(format!("has {shown:?} for two different times such as 08:00-18:00"))?;
            minutes.replace(times).map_or(Ok(()), |_| Err("has two spans of time; give each a range"))?;
        } else if let Some(more) = parse_days(word) {
            days |= more;
        } else {
            let named = TimeZoneDatabase::bundled().get(word).ok().filter(|it| !it.is_unknown()).ok_or_else(|| {
                format!("has {shown:?}, which is neither days such as Mon-Fri nor a time zone such as Europe/Berlin")
            })?;
            zone.replace(named).map_or(Ok(()), |_| Err("has two time zones"))?;
        }
    }
    if days == 0 && minutes.is_none() {
        return Err(format!("must have days or times, as in {EXAMPLE}"));
    }
    Ok(Range {
        days: if days == 0 { EVERY_DAY } else { days },
        minutes: minutes.unwrap_or((0, DAY_MINUTES)),
        zone: zone.unwrap_or(TimeZone::UTC),
        pods,
    })
}

/// `Sat`, `Mon-Fri` or `Fri-Mon`.
fn parse_days(word: &str) -> Option<u8> {
    let (first, last) = word.split_once('-').unwrap_or((word, word));
    let (first, last): (Weekday, Weekday) = (first.parse().ok()?, last.parse().ok()?);
    let days = std::iter::successors(Some(first), |&day| (day != last).then(|| day.succ()));
    Some(days.map(bit).sum())
}

/// `08:00-18:00`, `22:00-06:00` or `00:00-24:00`.
fn parse_times(word: &str) -> Option<(u16, u16)> {
    let minute = |text: &str| {
        let (hour, minute) = text.split_once(':').filter(|(_, minute)| minute.len() == 2)?;
        let (hour, minute) = (u16::from(hour.parse::<u8>().ok()?), u16::from(minute.parse::<u8>().ok()?));
        Some(hour * 60 + minute).filter(|&total| minute < 60 && total <= DAY_MINUTES)
    };
    let (from, until) = word.split_once('-')?;
    let (from, until) = (minute(from)?, minute(until)?);
    (from != until && from < DAY_MINUTES)
        .then_some((from, if until < from { until + DAY_MINUTES } else { until }))
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl TryFrom<String> for Schedule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Schedule> for String {
    fn from(schedule: Schedule) -> Self {
        schedule.text.into()
    }
}
