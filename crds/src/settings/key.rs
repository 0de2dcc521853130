//! Typed keys, and the Go-style value syntax that Knative's settings use.

use std::{ops::RangeBounds, time::Duration};

pub(super) const HOUR: Duration = Duration::from_secs(3600);

/// A setting whose valid values are `T`s.
pub(super) struct Key<T> {
    pub(super) name: &'static str,
    /// An older spelling, which counts when `name` is absent.
    pub(super) legacy: Option<&'static str>,
    /// Completes "must be …".
    pub(super) expects: &'static str,
    pub(super) parse: fn(&str) -> Option<T>,
}

impl<T> Key<T> {
    pub(super) const fn new(name: &'static str, expects: &'static str, parse: fn(&str) -> Option<T>) -> Self {
        Self { name, legacy: None, expects, parse }
    }

    pub(super) const fn formerly(self, legacy: &'static str) -> Self {
        Self { legacy: Some(legacy), ..self }
    }

    /// The same values under another name.
    pub(super) const fn named(self, name: &'static str) -> Self {
        Self { name, legacy: None, ..self }
    }
}

/// A key of any type, for tables of them.
pub(super) trait AnyKey {
    fn name(&self) -> &'static str;
    fn legacy(&self) -> Option<&'static str>;
    fn check(&self, text: &str) -> Result<(), String>;
}

impl<T> AnyKey for Key<T> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn legacy(&self) -> Option<&'static str> {
        self.legacy
    }

    fn check(&self, text: &str) -> Result<(), String> {
        (self.parse)(text).map(drop).ok_or_else(|| format!("must be {}", self.expects))
    }
}

/// Reads a duration in Go's syntax, such as `90s`, `1m30s` or `1.5m`. Negative ones are refused.
pub fn parse_duration(text: &str) -> Option<Duration> {
    // kube's parser takes an empty text, or a lone sign, for zero.
    let parsed: kube::core::Duration =
        text.parse().ok().filter(|_| text.contains(|c: char| c.is_ascii_digit()))?;
    (!parsed.is_negative()).then(|| parsed.into())
}

pub(super) fn duration(text: &str, range: impl RangeBounds<Duration>) -> Option<Duration> {
    parse_duration(text).filter(|duration| range.contains(duration))
}

pub(super) fn whole_seconds(text: &str, range: impl RangeBounds<Duration>) -> Option<Duration> {
    duration(text, range).filter(|duration| duration.subsec_nanos() == 0)
}

pub(super) fn number(text: &str, range: impl RangeBounds<f64>) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite() && range.contains(number))
}

pub(super) fn above(text: &str, bound: f64) -> Option<f64> {
    number(text, ..).filter(|&number| number > bound)
}

pub(super) fn count(text: &str) -> Option<u32> {
    text.parse::<i32>().ok()?.try_into().ok()
}

pub(super) fn boolean(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}
