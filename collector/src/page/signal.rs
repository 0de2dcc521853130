//! The syntax of `bellows-signal`.

use std::{str::FromStr, sync::Arc};

use promql_parser::{
    label::{METRIC_NAME, MatchOp, Matcher},
    parser::{self, Expr},
};

use super::Sample;
use crate::failure::is_load;

const MAX_BYTES: usize = 1024;
const MAX_TERMS: usize = 8;

/// A sum of series on a pod's page, such as `running + rate(done_total{queue="a"}) - 1`.
#[derive(Clone, Debug, PartialEq)]
pub struct Signal {
    pub(super) terms: Vec<Term>,
    pub(super) baseline: f64,
}

/// A selector, or the rate of one.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Term {
    /// The selector as the user wrote it.
    pub(super) selector: Arc<str>,
    pub(super) name: String,
    matchers: Vec<Matcher>,
    pub(super) rate: bool,
}

/// Why a text is not a signal.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SignalError {
    /// It is over one of its limits.
    #[error("a signal may have {MAX_TERMS} terms and {MAX_BYTES} bytes at most")]
    TooLong,
    /// Nothing stands before or after an operator.
    #[error("a term is empty")]
    EmptyTerm,
    /// Something other than a number is subtracted.
    #[error("only a number from 0 to 1e9 can be subtracted, once, at the end")]
    Baseline,
    /// A selector has a range.
    #[error("leave out the [range]: rates are taken between scrapes, and the windows average them")]
    Range,
    /// A selector names no metric.
    #[error("each term needs a metric name")]
    Nameless,
    /// It is PromQL, but more than a selector.
    #[error("a term must be a selector or rate(selector); its series are summed without sum()")]
    Unsupported,
    /// It is not PromQL.
    #[error("not a PromQL selector ({0})")]
    Syntax(String),
}

impl FromStr for Signal {
    type Err = SignalError;

    fn from_str(text: &str) -> Result<Self, SignalError> {
        if text.len() > MAX_BYTES {
            return Err(SignalError::TooLong);
        }
        let (mut terms, mut rest) = (Vec::new(), text);
        while terms.len() < MAX_TERMS {
            let (term, tail) = rest.split_at(next_operator(rest).unwrap_or(rest.len()));
            terms.push(term.trim().parse()?);
            match tail.split_at_checked(1) {
                None => return Ok(Self { terms, baseline: 0.0 }),
                Some(("+", more)) => rest = more,
                Some((_, number)) => {
                    let baseline = number.trim().parse().ok().filter(|&baseline| is_load(baseline));
                    return Ok(Self { terms, baseline: baseline.ok_or(SignalError::Baseline)? });
                }
            }
        }
        Err(SignalError::TooLong)
    }
}

/// The first `+` or `-` outside quotes. The whole signal cannot go to the PromQL parser, which
/// demands a range in `rate()`.
fn next_operator(text: &str) -> Option<usize> {
    unquoted(text, &['+', '-'])
}

/// Where the first of `marks` stands outside quotes.
fn unquoted(text: &str, marks: &[char]) -> Option<usize> {
    quoting(text).find(|(_, c, quote)| quote.is_none() && marks.contains(c)).map(|(at, ..)| at)
}

/// Each character with its position, and the quote that is open before it.
fn quoting(text: &str) -> impl Iterator<Item = (usize, char, Option<char>)> {
    let (mut quote, mut escaped) = (None, false);
    text.char_indices().map(move |(at, c)| {
        let before = quote;
        match (quote, c) {
            _ if escaped => escaped = false,
            (Some('"' | '\''), '\\') => escaped = true,
            (Some(open), _) if c == open => quote = None,
            (None, '"' | '\'' | '`') => quote = Some(c),
            _ => {}
        }
        (at, c, before)
    })
}

/// Refuses all but a name and its braces. The PromQL parser must not see more, because it panics on
/// some durations, as in `a offset 1e30`.
fn check_shape(selector: &str) -> Result<(), SignalError> {
    if let Some(at) = unquoted(selector, &['(', '[', '#']) {
        return Err(if selector[at..].starts_with('[') {
            SignalError::Range
        } else {
            SignalError::Unsupported
        });
    }
    let name = selector[..unquoted(selector, &['{']).unwrap_or(selector.len())].trim_end();
    let is_name = !name.starts_with(|c: char| c.is_ascii_digit() || c == '.')
        && name.chars().all(|c| c.is_alphanumeric() || "_:.".contains(c));
    let ends = unquoted(selector, &['}']).is_none_or(|at| at + 1 == selector.len());
    if is_name && ends { Ok(()) } else { Err(SignalError::Unsupported) }
}

/// Rewrites raw strings with double quotes, since the PromQL parser takes their `\` for an escape.
fn without_raw_strings(selector: &str) -> String {
    let mut text = String::new();
    for (_, c, quote) in quoting(selector) {
        match (quote, c) {
            (None | Some('`'), '`') => text.push('"'),
            (Some('`'), '\\' | '"' | '\n') => text.extend(c.escape_default()),
            _ => text.push(c),
        }
    }
    text
}

impl FromStr for Term {
    type Err = SignalError;

    fn from_str(text: &str) -> Result<Self, SignalError> {
        let rated =
            text.strip_prefix("rate").and_then(|call| call.trim_start().strip_prefix('(')?.strip_suffix(')'));
        let selector = rated.unwrap_or(text).trim();
        if selector.is_empty() {
            return Err(SignalError::EmptyTerm);
        }
        check_shape(selector)?;
        let Expr::VectorSelector(parsed) =
            parser::parse(&without_raw_strings(selector)).map_err(SignalError::Syntax)?
        else {
            return Err(SignalError::Unsupported);
        };
        if !parsed.matchers.or_matchers.is_empty() {
            return Err(SignalError::Unsupported);
        }
        let (names, matchers): (Vec<_>, Vec<_>) =
            parsed.matchers.matchers.into_iter().partition(|matcher| matcher.name == METRIC_NAME);
        let name = match (parsed.name, &names[..]) {
            (Some(name), []) => name,
            (None, [Matcher { op: MatchOp::Equal, value, .. }]) if !value.is_empty() => value.clone(),
            _ => return Err(SignalError::Nameless),
        };
        Ok(Self { selector: selector.into(), name, matchers, rate: rated.is_some() })
    }
}

impl Signal {
    /// Whether it takes two scrapes to read.
    pub fn has_rate(&self) -> bool {
        self.terms.iter().any(|term| term.rate)
    }
}

impl Term {
    pub(super) fn named(name: &str, rate: bool) -> Self {
        Self { selector: name.into(), name: name.into(), matchers: Vec::new(), rate }
    }

    /// As in PromQL, a missing label has the empty value.
    pub(super) fn selects(&self, sample: &Sample) -> bool {
        sample.name == self.name
            && self.matchers.iter().all(|matcher| matcher.is_match(sample.label(&matcher.name)))
    }
}
