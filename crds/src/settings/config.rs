//! The cluster-wide defaults in `config-autoscaler`, and one key of `config-deployment`.

use std::{collections::BTreeMap, time::Duration};

use super::{
    annotations::{self as annotation, Annotations},
    key::{Key, above, boolean, duration, number, whole_seconds},
    values::{Problem, Review, Table, Values},
};

const CLASS: Key<()> = Key::new("pod-autoscaler-class", "a class name", |_| Some(()));
pub(super) const CONCURRENCY_TARGET: Key<f64> =
    annotation::TARGET.named("container-concurrency-target-default");
pub(super) const RPS_TARGET: Key<f64> = annotation::TARGET.named("requests-per-second-target-default");
pub(super) const UTILIZATION: Key<f64> =
    Key::new("container-concurrency-target-percentage", "a number above 0, up to 100", |text| {
        above(text, 0.0).filter(|&percentage| percentage <= 100.0)
    });
pub(super) const BURST_CAPACITY: Key<f64> = annotation::BURST_CAPACITY.named("target-burst-capacity");
pub(super) const WINDOW: Key<Duration> = annotation::WINDOW.named("stable-window");
pub(super) const PANIC_WINDOW: Key<f64> = annotation::PANIC_WINDOW.named("panic-window-percentage");
pub(super) const PANIC_THRESHOLD: Key<f64> =
    Key::new("panic-threshold-percentage", "a number above 0", |text| above(text, 0.0));
pub(super) const SCALE_DOWN_DELAY: Key<Duration> =
    Key::new("scale-down-delay", "a duration in whole seconds", |text| whole_seconds(text, ..));
pub(super) const MIN_SCALE: Key<u32> = annotation::MIN_SCALE.named("min-scale");
pub(super) const MAX_SCALE: Key<u32> = annotation::MAX_SCALE.named("max-scale");
pub(super) const MAX_SCALE_LIMIT: Key<u32> = MAX_SCALE.named("max-scale-limit");
pub(super) const INITIAL_SCALE: Key<u32> = annotation::INITIAL_SCALE.named("initial-scale");
pub(super) const ROLLOUT: Key<bool> = annotation::ROLLOUT.named("bellows-rollout");
pub(super) const ALLOW_ZERO_INITIAL_SCALE: Key<bool> =
    Key::new("allow-zero-initial-scale", "true or false", boolean);
pub(super) const RETENTION: Key<Duration> =
    Key::new("scale-to-zero-pod-retention-period", "a duration", |text| duration(text, ..));
pub(super) const SCALE_TO_ZERO: Key<bool> = ALLOW_ZERO_INITIAL_SCALE.named("enable-scale-to-zero");
pub(super) const GRACE_PERIOD: Key<Duration> =
    Key::new("scale-to-zero-grace-period", "a duration above 0s", |text| {
        duration(text, Duration::from_nanos(1)..)
    });
pub(super) const UP_RATE: Key<f64> =
    Key::new("max-scale-up-rate", "a number above 1", |text| above(text, 1.0));
pub(super) const DOWN_RATE: Key<f64> = UP_RATE.named("max-scale-down-rate");
pub(super) const ACTIVATOR_CAPACITY: Key<f64> =
    Key::new("activator-capacity", "a number, 1 or more", |text| number(text, 1.0..));

const PROMETHEUS_URL: Key<()> = Key::new(
    "bellows-prometheus-url",
    "a URL that starts with http:// or https://, without ? or #",
    |text| {
        let rest = text.strip_prefix("http://").or(text.strip_prefix("https://"))?;
        (!rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_graphic() && !b"?#".contains(&byte)))
            .then_some(())
    },
);
const PROMETHEUS_TOKEN_FILE: Key<()> =
    Key::new("bellows-prometheus-token-file", "a path that starts with /", |text| {
        text.starts_with('/').then_some(())
    });
const PROMETHEUS_CA_FILE: Key<()> = PROMETHEUS_TOKEN_FILE.named("bellows-prometheus-ca-file");
const PROMETHEUS_TENANT: Key<()> = Key::new("bellows-prometheus-tenant", "a name without spaces", |text| {
    (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic())).then_some(())
});
const PROMETHEUS_NAMESPACES: Key<()> =
    Key::new("bellows-prometheus-namespaces", "names of namespaces between commas, or *", |text| {
        let mut names = text.split(',').map(str::trim).filter(|name| !name.is_empty());
        names.all(|name| name == "*" || annotation::is_name(name, 63)).then_some(())
    });

const AUTOSCALER: Table = Table {
    prefix: "",
    keys: &[
        &CLASS,
        &CONCURRENCY_TARGET,
        &RPS_TARGET,
        &UTILIZATION,
        &BURST_CAPACITY,
        &WINDOW,
        &PANIC_WINDOW,
        &PANIC_THRESHOLD,
        &SCALE_DOWN_DELAY,
        &MIN_SCALE,
        &MAX_SCALE,
        &MAX_SCALE_LIMIT,
        &INITIAL_SCALE,
        &ROLLOUT,
        &ALLOW_ZERO_INITIAL_SCALE,
        &RETENTION,
        &SCALE_TO_ZERO,
        &GRACE_PERIOD,
        &UP_RATE,
        &DOWN_RATE,
        &ACTIVATOR_CAPACITY,
        &PROMETHEUS_URL,
        &PROMETHEUS_TOKEN_FILE,
        &PROMETHEUS_CA_FILE,
        &PROMETHEUS_TENANT,
        &PROMETHEUS_NAMESPACES,
    ],
};
const DEPLOYMENT: Table = Table { prefix: "", keys: &[&annotation::PROGRESS_DEADLINE] };

/// The valid cluster-wide settings. The default value is that of a cluster without ConfigMaps.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Config {
    pub(super) autoscaler: Values,
    pub(super) deployment: Values,
}

impl Config {
    /// The name of every key of `config-autoscaler`.
    pub fn names() -> impl Iterator<Item = &'static str> {
        AUTOSCALER.keys.iter().map(|key| key.name())
    }

    /// The values of `config-autoscaler` in force, as its data again.
    pub fn to_map(&self) -> BTreeMap<String, String> {
        self.autoscaler.iter().map(|(name, text)| (name.into(), text.into())).collect()
    }

    /// Whether `bellows-rollout` is `inherit` for a revision with these annotations.
    #[doc(hidden)]
    pub fn inherits_size(&self, annotations: &Annotations) -> bool {
        annotations
            .values
            .get(&annotation::ROLLOUT)
            .or_else(|| self.autoscaler.get(&ROLLOUT))
            .unwrap_or(false)
    }

    /// Takes the data of `config-autoscaler`. A key with a bad value keeps its last good one.
    pub fn set_autoscaler(&mut self, data: &BTreeMap<String, String>) -> Vec<Problem> {
        let mut review = Review::new(&AUTOSCALER, data, &self.autoscaler);
        review.order(&MAX_SCALE, &MAX_SCALE_LIMIT);
        review.order(&MIN_SCALE, &MAX_SCALE);
        if review.values.get(&INITIAL_SCALE) == Some(0)
            && review.values.get(&ALLOW_ZERO_INITIAL_SCALE) != Some(true)
        {
            review.refuse(INITIAL_SCALE.name, format!("0 needs {}", ALLOW_ZERO_INITIAL_SCALE.name));
        }
        let Review { values, mut problems, .. } = review;
        for problem in &mut problems {
            // The URL may hold a password.
            if let Problem::Invalid { key, value, kept, .. } = problem
                && key == PROMETHEUS_URL.name
            {
                std::iter::once(value)
                    .chain(kept)
                    .for_each(|url| url.replace_range(..url.rfind('@').unwrap_or(0), ""));
            }
        }
        self.autoscaler = values;
        problems
    }

    /// Takes the data of `config-deployment`, whose other keys are for Knative's controller.
    pub fn set_deployment(&mut self, data: &BTreeMap<String, String>) -> Vec<Problem> {
        let Review { values, mut problems, .. } = Review::new(&DEPLOYMENT, data, &self.deployment);
        self.deployment = values;
        problems.retain(|problem| matches!(problem, Problem::Invalid { .. }));
        problems
    }
}
