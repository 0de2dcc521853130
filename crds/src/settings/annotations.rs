//! The annotations of a PodAutoscaler or Metric.

use std::{collections::BTreeMap, time::Duration};

use bellows_policy::{Algorithm, Mode, PolicyName, ScalingMetric, Schedule};

use super::{
    key::{HOUR, Key, boolean, count, duration, number, whole_seconds},
    values::{Problem, Review, Table, Values},
};

/// What every autoscaling annotation starts with.
pub const PREFIX: &str = "autoscaling.knative.dev/";

const KPA_CLASS: &str = "kpa.autoscaling.knative.dev";
const COUNT: &str = "a whole number, 0 or more";
const PERCENTAGE: &str = "a number from 1 to 100";

/// A key of `config-deployment`, and also an annotation under the prefix of Knative Serving.
pub(super) const PROGRESS_DEADLINE: Key<Duration> =
    Key::new("progress-deadline", "a duration in whole seconds, 1s or more", |text| {
        whole_seconds(text, Duration::from_secs(1)..)
    })
    .formerly("progressDeadline");

const CLASS: Key<()> = Key::new("class", "a class name", |_| Some(()));
pub(super) const METRIC: Key<ScalingMetric> = Key::new("metric", "concurrency or rps", |text| match text {
    "concurrency" => Some(ScalingMetric::Concurrency),
    "rps" => Some(ScalingMetric::Rps),
    _ => None,
});
pub(super) const TARGET: Key<f64> = Key::new("target", "a number, 0.01 or more", |text| number(text, 0.01..));
pub(super) const UTILIZATION: Key<f64> =
    Key::new("target-utilization-percentage", PERCENTAGE, |text| number(text, 1.0..=100.0))
        .formerly("targetUtilizationPercentage");
pub(super) const BURST_CAPACITY: Key<f64> =
    Key::new("target-burst-capacity", "-1, or a number from 0 up", |text| {
        number(text, 0.0..).or(number(text, -1.0..=-1.0))
    })
    .formerly("targetBurstCapacity");
pub(super) const WINDOW: Key<Duration> =
    Key::new("window", "a duration in whole seconds from 6s to 1h", |text| {
        whole_seconds(text, Duration::from_secs(6)..=HOUR)
    });
pub(super) const PANIC_WINDOW: Key<f64> =
    UTILIZATION.named("panic-window-percentage").formerly("panicWindowPercentage");
pub(super) const PANIC_THRESHOLD: Key<f64> =
    Key::new("panic-threshold-percentage", "a number from 110 to 1000", |text| number(text, 110.0..=1000.0))
        .formerly("panicThresholdPercentage");
pub(super) const ALGORITHM: Key<Algorithm> =
    Key::new("metric-aggregation-algorithm", "linear or weighted-exponential", |text| match text {
        "linear" => Some(Algorithm::Linear),
        "weighted-exponential" | "weightedExponential" => Some(Algorithm::Weighted),
        _ => None,
    })
    .formerly("metricAggregationAlgorithm");
pub(super) const SCALE_DOWN_DELAY: Key<Duration> =
    Key::new("scale-down-delay", "a duration in whole seconds from 0s to 1h", |text| {
        whole_seconds(text, ..=HOUR)
    })
    .formerly("scaleDownDelay");
pub(super) const MIN_SCALE: Key<u32> = Key::new("min-scale", COUNT, count).formerly("minScale");
pub(super) const MAX_SCALE: Key<u32> = Key::new("max-scale", COUNT, count).formerly("maxScale");
pub(super) const INITIAL_SCALE: Key<u32> = Key::new("initial-scale", COUNT, count).formerly("initialScale");
pub(super) const ACTIVATION_SCALE: Key<u32> =
    Key::new("activation-scale", "a whole number, 2 or more", |text| count(text).filter(|&scale| scale >= 2));
pub(super) const RETENTION: Key<Duration> =
    Key::new("scale-to-zero-pod-retention-period", "a duration from 0s to 1h", |text| {
        duration(text, ..=HOUR)
    })
    .formerly("scaleToZeroPodRetentionPeriod");

const SIGNAL: Key<()> = Key::new("bellows-signal", "a signal", |_| Some(()));
const SIGNALS: Key<()> = SIGNAL.named("bellows-signals");
const RESOURCES: Key<()> = Key::new("bellows-resources", "off, propose or apply", |text| {
    matches!(text, "off" | "propose" | "apply").then_some(())
});
const SERVICE: Key<()> =
    Key::new("bellows-service", "the name of a Service", |text| is_name(text, 63).then_some(()));
const PORT: Key<()> = Key::new("bellows-port", "a port number or name", |text| {
    let is_named = is_name(text, 63) && text.contains(|c: char| c.is_ascii_lowercase());
    (is_named || text.parse::<u16>().is_ok_and(|port| port > 0)).then_some(())
});
const REQUEST_PORT: Key<()> = PORT.named("bellows-request-port");
const PATH: Key<()> = Key::new("bellows-path", "a URL path that starts with /", |text| {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic() && !b"#<>`\"".contains(&byte));
    (text.starts_with('/') && text.len() <= 1024 && is_plain).then_some(())
});
const HOSTS: Key<()> = Key::new(
    "bellows-hosts",
    "up to 64 names such as a.example.com or *.example.com, between commas, without scheme or port",
    |text| crate::host_names::parse(text).map(drop),
);
const FRONT: Key<()> = SERVICE.named("bellows-front");
const HEALTH_PATHS: Key<Vec<String>> = Key::new(
    "bellows-health-paths",
    "up to 16 URL paths such as /healthz, between commas, without a query or a wildcard",
    |text| {
        let paths = text.split(|c: char| c == ',' || c.is_whitespace()).filter(|path| !path.is_empty());
        let exact =
            |path: &str| (PATH.parse)(path).filter(|()| !path.contains(['?', '*'])).map(|()| path.into());
        paths.map(exact).collect::<Option<Vec<_>>>().filter(|paths| paths.len() <= 16)
    },
);
const WAITING_PAGE: Key<bool> = Key::new("bellows-waiting-page", "true or false", boolean);
pub(super) const MODE: Key<Mode> = Key::new("bellows-mode", "auto, off or emergency", |text| match text {
    "auto" => Some(Mode::Auto),
    "off" => Some(Mode::Off),
    "emergency" => Some(Mode::Emergency),
    _ => None,
});
pub(super) const POLICY: Key<PolicyName> =
    Key::new("bellows-policy", "knative or adaptive", |text| match text {
        "knative" => Some(PolicyName::Knative),
        "adaptive" => Some(PolicyName::Adaptive),
        _ => None,
    });
pub(super) const WAIT_COST: Key<f64> =
    Key::new("bellows-wait-cost", "a number from 1 to 1000", |text| number(text, 1.0..=1000.0));
pub(super) const SPARE_PODS: Key<u32> = Key::new("bellows-spare-pods", COUNT, count);
pub(super) const MIN_AWAKE: Key<u32> =
    Key::new("bellows-min-awake", "a whole number, 1 or more", |text| count(text).filter(|&pods| pods >= 1));
pub(super) const ROLLOUT: Key<bool> =
    Key::new("bellows-rollout", "initial-scale or inherit", |text| match text {
        "initial-scale" => Some(false),
        "inherit" => Some(true),
        _ => None,
    });
/// Any text passes here, so that [`Annotations::accept`] can say what is wrong with it.
pub(super) const SCHEDULE: Key<Result<Schedule, String>> =
    Key::new("bellows-schedule", "a schedule", |text| Some(text.parse()));
pub(super) const LEARNED_BOUNDS: Key<bool> =
    Key::new("bellows-bounds", "fixed or learned", |text| match text {
        "fixed" => Some(false),
        "learned" => Some(true),
        _ => None,
    });

const TABLE: Table = Table {
    prefix: PREFIX,
    keys: &[
        &CLASS,
        &METRIC,
        &TARGET,
        &UTILIZATION,
        &BURST_CAPACITY,
        &WINDOW,
        &PANIC_WINDOW,
        &PANIC_THRESHOLD,
        &ALGORITHM,
        &SCALE_DOWN_DELAY,
        &MIN_SCALE,
        &MAX_SCALE,
        &INITIAL_SCALE,
        &ACTIVATION_SCALE,
        &RETENTION,
        &SIGNAL,
        &SIGNALS,
        &RESOURCES,
        &SERVICE,
        &PORT,
        &PATH,
        &HOSTS,
        &FRONT,
        &HEALTH_PATHS,
        &WAITING_PAGE,
        &REQUEST_PORT,
        &MODE,
        &POLICY,
        &WAIT_COST,
        &SPARE_PODS,
        &MIN_AWAKE,
        &ROLLOUT,
        &SCHEDULE,
        &LEARNED_BOUNDS,
    ],
};

pub(super) fn is_name(text: &str, longest: usize) -> bool {
    let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    (1..=longest).contains(&text.len()) && text.bytes().all(allowed) && !text.starts_with('-')
}

/// The valid autoscaling annotations of one object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Annotations {
    pub(super) values: Values,
    /// `serving.knative.dev/progress-deadline`, which Knative's webhook checks.
    pub(super) progress_deadline: Option<Duration>,
    problems: Vec<Problem>,
}

impl Annotations {
    /// Checks `annotations`, falling back on `previous` for each bad one. Signals have a syntax of
    /// their own, which `check_signal` knows.
    pub fn accept(
        annotations: &BTreeMap<String, String>,
        previous: &Self,
        check_signal: impl FnOnce(&str) -> Result<(), String>,
    ) -> Self {
        let mut review = Review::new(&TABLE, annotations, &previous.values);
        if let Some(Err(why)) = review.values.text(SIGNAL.name).map(check_signal) {
            review.refuse(SIGNAL.name, why);
        }
        if let Some(Err(why)) = review.values.get(&SCHEDULE) {
            review.refuse(SCHEDULE.name, why);
        }
        review.order(&MIN_SCALE, &MAX_SCALE);
        review.order(&ACTIVATION_SCALE, &MAX_SCALE);
        review.order(&MIN_AWAKE, &MAX_SCALE);
        let deadline = annotations.get("serving.knative.dev/progress-deadline");
        Self {
            values: review.values,
            progress_deadline: deadline.and_then(|text| (PROGRESS_DEADLINE.parse)(text)),
            problems: review.problems,
        }
    }

    /// Falls back on `previous` for the values that [`resolve`](super::resolve) has refused.
    pub fn withdraw(&mut self, refused: Vec<Problem>, previous: &Self) {
        for mut problem in refused {
            if let Problem::Invalid { key, value, kept, .. } = &mut problem
                && let Some(name) = Self::names().find(|&name| key.strip_prefix(PREFIX) == Some(name))
            {
                *kept = self.values.keep_last_good(name, value, &previous.values);
            }
            self.problems.push(problem);
        }
    }

    /// Whether an object with these annotations is Bellows's to scale, and not another class's.
    pub fn is_kpa(annotations: &BTreeMap<String, String>) -> bool {
        annotations.get(&format!("{PREFIX}{}", CLASS.name)).is_none_or(|class| class == KPA_CLASS)
    }

    /// The name of every annotation, without the prefix.
    pub fn names() -> impl Iterator<Item = &'static str> {
        TABLE.keys.iter().map(|key| key.name())
    }

    /// The values in force, as annotations again.
    pub fn to_map(&self) -> BTreeMap<String, String> {
        self.values.iter().map(|(name, text)| (format!("{PREFIX}{name}"), text.to_owned())).collect()
    }

    /// Whether both have the same values in force.
    pub fn has_same_values(&self, other: &Self) -> bool {
        self.values == other.values
    }

    /// What was wrong with the others.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// `bellows-signal`, or the problem with it if there is no good one to fall back on.
    pub fn signal(&self) -> Result<Option<&str>, &Problem> {
        let lost = |problem: &&Problem| matches!(problem, Problem::Invalid { key, kept: None, .. } if key.ends_with(SIGNAL.name));
        self.problems.iter().find(lost).map_or(Ok(self.values.text(SIGNAL.name)), Err)
    }

    /// The text of `bellows-signals`, which is not checked here.
    pub fn signals(&self) -> Option<&str> {
        self.values.text(SIGNALS.name)
    }

    /// `bellows-resources`.
    pub fn resources(&self) -> Option<&str> {
        self.values.text(RESOURCES.name)
    }

    /// `bellows-min-awake`.
    pub fn min_awake(&self) -> u32 {
        self.values.get(&MIN_AWAKE).unwrap_or(1)
    }

    /// `bellows-service`.
    pub fn service(&self) -> Option<&str> {
        self.values.text(SERVICE.name)
    }

    /// `bellows-port`.
    pub fn port(&self) -> Option<&str> {
        self.values.text(PORT.name)
    }

    /// `bellows-hosts`.
    pub(crate) fn hosts(&self) -> Option<&str> {
        self.values.text(HOSTS.name)
    }

    /// `bellows-front`.
    #[doc(hidden)]
    pub fn front(&self) -> Option<&str> {
        self.values.text(FRONT.name)
    }

    /// `bellows-health-paths`.
    #[doc(hidden)]
    pub fn health_paths(&self) -> Vec<String> {
        self.values.get(&HEALTH_PATHS).unwrap_or_default()
    }

    /// `bellows-waiting-page`.
    #[doc(hidden)]
    pub fn has_waiting_page(&self) -> bool {
        self.values.get(&WAITING_PAGE).unwrap_or(false)
    }

    /// The text of the annotation `name`, which is given without the prefix.
    pub(crate) fn text(&self, name: &str) -> Option<&str> {
        self.values.text(name)
    }

    /// `bellows-request-port`.
    pub fn request_port(&self) -> Option<&str> {
        self.values.text(REQUEST_PORT.name)
    }

    /// `bellows-path`.
    pub fn path(&self) -> Option<&str> {
        self.values.text(PATH.name)
    }

    /// `metric`.
    pub fn metric(&self) -> ScalingMetric {
        self.values.get(&METRIC).unwrap_or_default()
    }

    /// `metric-aggregation-algorithm`.
    pub fn algorithm(&self) -> Algorithm {
        self.values.get(&ALGORITHM).unwrap_or_default()
    }
}
