//! The flags of `bellows replay`.

use std::{fmt, path::PathBuf, time::Duration};

use bellows_crds::settings::parse_duration;
use bellows_replay::{Decimal, Layout, MAX_PODS, Spread, Trace, TraceOptions, Unit};
use clap::builder::PossibleValuesParser;

use crate::commands::terminal::Output;

const COLUMNS: &str = "Reading a trace";

#[derive(Debug, clap::Args)]
#[command(
    group(clap::ArgGroup::new("input").required(true).args(["trace", "samples"])),
    override_usage = "bellows replay [OPTIONS] <TRACE>\n       bellows replay [OPTIONS] --samples <FILE>",
    after_help = "Examples:
  bellows replay access.log.gz --only host=shop.example.com --skip path=/healthz --policy hpa,knative,adaptive
  bellows replay 'http://localhost:9090/api/v1/query_range?query=sum(rate(http_requests_total[1m]))' --duration 1s
  bellows replay trace.csv --startup 30s --container-concurrency 4 --policy knative,adaptive,fixed-cold,ideal
  bellows replay trace.csv --startup 30s --container-concurrency 4 --set window=3m --html report.html
  bellows replay trace.csv --startup 30s --container-concurrency 4 --sweep --p99-wait 2s
  bellows replay counts.csv --count-column value --duration 800ms --container-concurrency 4
  bellows replay --samples web.json --set target=20"
)]
pub(crate) struct Options {
    /// An access log, a load test's results, a table with `timestamp` and `duration` in seconds, or a
    /// Prometheus range query: a file, a URL, or - for standard input
    pub(super) trace: Option<PathBuf>,
    /// Decide a file from `bellows explain --record` again, in place of a trace
    #[arg(long, value_name = "FILE", conflicts_with_all = ["Columns", "startup", "scrapes", "html", "sweep"])]
    pub(super) samples: Option<PathBuf>,
    /// How long a pod takes to turn ready
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "10s")]
    pub(super) startup: Duration,
    /// The most requests that a pod takes at once [default: 0, no limit]
    #[arg(long, value_name = "N")]
    pub(super) container_concurrency: Option<u32>,
    /// Measure the load by scraping a sample of the pods, as for a Knative revision, and not at an activator
    #[arg(long)]
    pub(super) scrapes: bool,
    /// What to compare: knative, adaptive, hpa, ideal, a count such as fixed:6, or one that starts with the first
    /// request, such as fixed-cold:6; without a count, the cheapest [default: knative,adaptive]
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = policy)]
    pub(super) policy: Vec<Candidate>,
    /// Set an annotation, with or without its prefix, or a key of config-autoscaler; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = pair)]
    pub(super) set: Vec<(String, String)>,
    /// The output format
    #[arg(short, long, value_enum, default_value_t)]
    pub(super) output: Output,
    /// Also write a report with charts
    #[arg(long, value_name = "FILE")]
    pub(super) html: Option<PathBuf>,
    /// Search the settings that --set leaves open, and fixed counts, for waiting against cost
    #[arg(long)]
    pub(super) sweep: bool,
    /// With --sweep: the wait that 99 % of the requests may not exceed
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "sweep")]
    pub(super) p99_wait: Option<Duration>,
    /// With --sweep: the most runs for each policy [default: 200, and fewer for a long trace]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=5000), requires = "sweep")]
    pub(super) runs: Option<u16>,
    #[command(flatten)]
    pub(super) columns: Columns,
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = COLUMNS)]
pub(super) struct Columns {
    /// The trace's format, if its content does not show it
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(Trace::formats()))]
    format: Option<String>,
    /// Keep the rows whose host, path, agent, method, status or other field matches; * is any text; may be repeated
    #[arg(long, value_name = "FIELD=PATTERN", value_parser = test)]
    only: Vec<(String, String)>,
    /// Leave out the rows that match, such as path=/healthz; may be repeated
    #[arg(long, value_name = "FIELD=PATTERN", value_parser = test)]
    skip: Vec<(String, String)>,
    /// The column of arrivals [default: timestamp]
    #[arg(long, value_name = "NAME")]
    time_column: Option<String>,
    /// The column of the times at which requests ended
    #[arg(long, value_name = "NAME", conflicts_with = "count_column")]
    end_column: Option<String>,
    /// The unit of times that are numbers: ns, us, ms, s, min or days [default: s, or by a Unix time's size]
    #[arg(long, value_name = "UNIT")]
    time_unit: Option<Unit>,
    /// The form of times that are not ISO 8601, such as '%d/%m/%Y %H:%M:%S'
    #[arg(long, value_name = "FORMAT", conflicts_with = "time_unit")]
    time_format: Option<String>,
    /// The column of durations [default: duration]
    #[arg(long, value_name = "NAME")]
    duration_column: Option<String>,
    /// Their unit [default: the one that ends the column's name, the format's, or s]
    #[arg(long, value_name = "UNIT", conflicts_with_all = ["duration", "per_token"])]
    duration_unit: Option<Unit>,
    /// One duration for all requests, to which --per-token adds
    #[arg(long, value_parser = duration, conflicts_with = "duration_column")]
    duration: Option<Duration>,
    /// What each token of a column adds to the duration, such as GeneratedTokens=30ms; may be repeated
    #[arg(long, value_name = "NAME=DURATION", value_parser = per_token, conflicts_with = "duration_column")]
    per_token: Vec<(String, Duration)>,
    /// The column of requests in each interval [default: count, if there is one]
    #[arg(long, value_name = "NAME")]
    count_column: Option<String>,
    /// A column of requests a second, in the interval before each row's time; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with_all = ["count_column", "end_column"])]
    rate_column: Vec<String>,
    /// The length of a count's or a rate's interval [default: the most common step between rows]
    #[arg(long, value_name = "DURATION", value_parser = interval)]
    interval: Option<Duration>,
    /// How the requests of one interval arrive: random or even [default: random, the same in each run]
    #[arg(long, value_name = "HOW")]
    spread: Option<Spread>,
    /// The decimal mark, if the numbers leave it open: point or comma
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
}

impl Columns {
    pub(super) fn options(&self) -> TraceOptions {
        let mut options = TraceOptions::default();
        options.layout = self.layout();
        options.format.clone_from(&self.format);
        options.rate_columns.clone_from(&self.rate_column);
        (options.only, options.skip) = (self.only.clone(), self.skip.clone());
        options
    }

    fn layout(&self) -> Layout {
        Layout {
            time_column: self.time_column.clone(),
            end_column: self.end_column.clone(),
            time_unit: self.time_unit,
            time_format: self.time_format.clone(),
            duration_column: self.duration_column.clone(),
            duration_unit: self.duration_unit,
            duration: self.duration,
            per_token: self.per_token.clone(),
            count_column: self.count_column.clone(),
            interval: self.interval,
            spread: self.spread.unwrap_or_default(),
            decimal: self.decimal,
        }
    }
}

/// One entry of `--policy`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Candidate {
    /// A value of `bellows-policy`.
    Policy(&'static str),
    /// Kubernetes' HorizontalPodAutoscaler.
    Hpa,
    /// A count that is ready throughout. Without one it is the cheapest, or for a sweep any.
    Fixed(Option<u32>),
    /// A count that starts with the first request.
    FixedCold(Option<u32>),
    /// The cheapest plan that knows the whole trace.
    Ideal,
}

impl fmt::Display for Candidate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Policy(name) => f.write_str(name),
            Self::Hpa => f.write_str(HPA),
            Self::Fixed(None) => f.write_str("fixed"),
            Self::Fixed(Some(pods)) => write!(f, "fixed:{pods}"),
            Self::FixedCold(None) => f.write_str("fixed-cold"),
            Self::FixedCold(Some(pods)) => write!(f, "fixed-cold:{pods}"),
            Self::Ideal => f.write_str("ideal"),
        }
    }
}

pub(super) const POLICIES: [&str; 2] = ["knative", "adaptive"];
pub(super) const HPA: &str = "hpa";

fn policy(text: &str) -> Result<Candidate, String> {
    let text = text.trim().to_lowercase();
    let count = text.split_once(':').and_then(|(_, count)| count.parse().ok());
    let count = count.filter(|count| (1..=MAX_PODS).contains(count));
    let others = [Candidate::Hpa, Candidate::Ideal, Candidate::Fixed(count), Candidate::FixedCold(count)];
    let name = text.split(':').next().unwrap_or_default();
    let wanted = count.map_or(text.clone(), |count| format!("{name}:{count}"));
    POLICIES.map(Candidate::Policy).into_iter().chain(others).find(|it| it.to_string() == wanted).ok_or_else(
        || {
            format!(
                "must be knative, adaptive, hpa, ideal, fixed:N or fixed-cold:N, with N from 1 to {MAX_PODS}"
            )
        },
    )
}

/// Go's syntax, or a number of seconds, as in a trace.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let seconds = || Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let duration = parse_duration(text).or_else(seconds).filter(|it| *it <= Duration::from_secs(86_400));
    duration.ok_or("must be a duration such as 250ms, 30s or 5m, up to 24h")
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    Some(duration(text)?).filter(|it| it.as_millis() > 0).ok_or("must be at least 1ms")
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("must be KEY=VALUE, such as window=2m")?;
    Ok((key.trim().into(), value.trim().into()))
}

fn test(text: &str) -> Result<(String, String), &'static str> {
    pair(text).map_err(|_| "must be FIELD=PATTERN, such as host=shop.example.com or 'path=/api/*'")
}

fn per_token(text: &str) -> Result<(String, Duration), &'static str> {
    let (column, each) =
        text.rsplit_once('=').ok_or("must be NAME=DURATION, such as GeneratedTokens=30ms")?;
    Ok((column.into(), duration(each)?))
}
