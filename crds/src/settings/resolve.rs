//! Merges annotations, ConfigMap keys and defaults, in that order of precedence.

use std::{sync::Arc, time::Duration};

use bellows_policy::{Mode, PolicyName, ScalingMetric, Settings};
use serde::{Deserialize, Serialize};

use super::{Annotations, Config, PREFIX, Problem, annotations as annotation, config, key::Key};
use crate::PodAutoscalerSpec;

/// Where a value came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Origin {
    /// An annotation.
    Annotation,
    /// The PodAutoscaler's spec.
    Spec,
    /// A ConfigMap.
    Config,
    /// Nowhere.
    Default,
}

/// One effective setting.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Source {
    /// Its name at its origin.
    pub key: String,
    /// Its value as written there.
    pub value: String,
    /// Its origin.
    pub origin: Origin,
}

/// The result of [`resolve`].
#[derive(Clone, Debug, PartialEq)]
pub struct Resolved {
    /// What the policy takes.
    pub settings: Settings,
    /// Where each setting came from.
    pub sources: Vec<Source>,
    /// Annotations that are valid alone, but not under this config.
    pub problems: Vec<Problem>,
}

struct Resolver<'a> {
    annotations: Annotations,
    config: &'a Config,
    sources: Vec<Source>,
    problems: Vec<Problem>,
}

impl Resolver<'_> {
    fn note(&mut self, key: &str, value: &str, origin: Origin) {
        self.sources.push(Source { key: key.into(), value: value.into(), origin });
    }

    fn annotation<T>(&mut self, key: &Key<T>) -> Option<T> {
        let text = self.annotations.values.text(key.name)?.to_owned();
        self.note(key.name, &text, Origin::Annotation);
        (key.parse)(&text)
    }

    /// Notes a default under the name of the key that would replace it.
    fn default<T: Default>(&mut self, key: &Key<T>, text: &str) -> T {
        self.note(key.name, text, Origin::Default);
        (key.parse)(text).unwrap_or_default()
    }

    fn configured<T>(&mut self, key: &Key<T>) -> Option<T> {
        let text = self.config.autoscaler.text(key.name).or(self.config.deployment.text(key.name))?;
        self.note(key.name, text, Origin::Config);
        (key.parse)(text)
    }

    fn config<T: Default>(&mut self, key: &Key<T>, default: &str) -> T {
        self.configured(key).unwrap_or_else(|| self.default(key, default))
    }

    fn either<T: Default>(&mut self, annotation: &Key<T>, config: &Key<T>, default: &str) -> T {
        let set = self.annotation(annotation).or_else(|| self.configured(config));
        set.unwrap_or_else(|| self.default(annotation, default))
    }

    fn refuse(&mut self, name: &'static str, why: &str) {
        let value = self.annotations.values.text(name).unwrap_or_default().to_owned();
        self.annotations.values.set(name, None);
        self.problems.push(Problem::Invalid {
            key: format!("{PREFIX}{name}"),
            value,
            why: why.into(),
            kept: None,
        });
    }

    /// One pod's capacity, and the share of it to aim for.
    fn capacity(&mut self, metric: ScalingMetric, spec: &PodAutoscalerSpec) -> (f64, f64) {
        let limit = spec.container_concurrency.filter(|&limit| limit > 0).map(|limit| limit as f64);
        let target = self.annotations.values.get(&annotation::TARGET);
        let total = match (metric, limit) {
            (ScalingMetric::Rps, _) => self.either(&annotation::TARGET, &config::RPS_TARGET, "200"),
            (_, Some(limit)) if target.is_none_or(|target| target > limit) => {
                self.note("containerConcurrency", &limit.to_string(), Origin::Spec);
                limit
            }
            _ => self.either(&annotation::TARGET, &config::CONCURRENCY_TARGET, "100"),
        };
        let annotated = self.annotation(&annotation::UTILIZATION).map(|percentage| percentage / 100.0);
        // The config key is for concurrency alone, and takes 0.8 as well as 80.
        let configured = annotated.or_else(|| {
            let share =
                (metric == ScalingMetric::Concurrency).then(|| self.configured(&config::UTILIZATION))??;
            Some(if share > 1.0 { share / 100.0 } else { share })
        });
        (total, configured.unwrap_or_else(|| self.default(&annotation::UTILIZATION, "70") / 100.0))
    }

    /// Min-scale and max-scale.
    fn bounds(&mut self, is_revision: bool) -> (u32, Option<u32>) {
        // For a revision the limit is the webhook's to enforce, and only at admission.
        let limit =
            self.config.autoscaler.get(&config::MAX_SCALE_LIMIT).filter(|&limit| limit > 0 && !is_revision);
        let annotated = |resolver: &Self, key| resolver.annotations.values.get(key);
        if let Some((limit, max)) = limit.zip(annotated(self, &annotation::MAX_SCALE))
            && !(1..=limit).contains(&max)
        {
            self.refuse(annotation::MAX_SCALE.name, &format!("must be from 1 to max-scale-limit ({limit})"));
        }
        let min = self.either(&annotation::MIN_SCALE, &config::MIN_SCALE, "0");
        let max = Some(self.either(&annotation::MAX_SCALE, &config::MAX_SCALE, "0")).filter(|&max| max > 0);
        // An annotated minimum beats a configured maximum.
        let floor = if annotated(self, &annotation::MAX_SCALE).is_none() { min } else { 0 };
        (min, max.map(|max| max.max(floor)).into_iter().chain(limit).min())
    }

    fn initial_scale(&mut self) -> u32 {
        let allowed = self.config.autoscaler.get(&config::ALLOW_ZERO_INITIAL_SCALE) == Some(true);
        if !allowed && self.annotations.values.get(&annotation::INITIAL_SCALE) == Some(0) {
            self.refuse(
                annotation::INITIAL_SCALE.name,
                "0 needs allow-zero-initial-scale in config-autoscaler",
            );
        }
        self.either(&annotation::INITIAL_SCALE, &config::INITIAL_SCALE, "1")
    }

    fn mode(&mut self, max_scale: Option<u32>) -> Mode {
        if max_scale.is_none() && self.annotations.values.get(&annotation::MODE) == Some(Mode::Emergency) {
            self.refuse(annotation::MODE.name, "needs a max-scale to go to");
        }
        self.annotation(&annotation::MODE).unwrap_or_default()
    }

    /// The knob of the adaptive policy, which is an effective setting under that policy alone.
    fn wait_cost(&mut self, policy: PolicyName) -> f64 {
        let default = Settings::default().wait_cost;
        self.annotation(&annotation::WAIT_COST).unwrap_or_else(|| match policy {
            PolicyName::Adaptive => self.default(&annotation::WAIT_COST, &default.to_string()),
            PolicyName::Knative => default,
        })
    }

    fn progress_deadline(&mut self) -> Duration {
        let Some(deadline) = self.annotations.progress_deadline else {
            return self.config(&annotation::PROGRESS_DEADLINE, "600s");
        };
        self.note(
            annotation::PROGRESS_DEADLINE.name,
            &format!("{}s", deadline.as_secs()),
            Origin::Annotation,
        );
        deadline
    }
}

/// The settings of a PodAutoscaler with this spec and these annotations.
pub fn resolve(
    spec: &PodAutoscalerSpec,
    annotations: &Annotations,
    config: &Config,
    is_revision: bool,
) -> Resolved {
    let mut from =
        Resolver { annotations: annotations.clone(), config, sources: Vec::new(), problems: Vec::new() };
    let metric = from
        .annotation(&annotation::METRIC)
        .unwrap_or_else(|| from.default(&annotation::METRIC, "concurrency"));
    let (total, utilization) = from.capacity(metric, spec);
    let stable_window = from.either(&annotation::WINDOW, &config::WINDOW, "60s");
    let panic_percentage = from.either(&annotation::PANIC_WINDOW, &config::PANIC_WINDOW, "10");
    let panic_seconds = (stable_window.as_secs_f64() * panic_percentage / 100.0).round().max(1.0);
    let (min_scale, max_scale) = from.bounds(is_revision);
    let policy = from.annotation(&annotation::POLICY).unwrap_or_default();
    let settings = Settings {
        metric,
        algorithm: from.annotation(&annotation::ALGORITHM).unwrap_or_default(),
        total,
        utilization,
        stable_window,
        panic_window: Duration::from_secs(panic_seconds as u64),
        panic_threshold: from.either(&annotation::PANIC_THRESHOLD, &config::PANIC_THRESHOLD, "200") / 100.0,
        min_scale,
        max_scale,
        initial_scale: from.initial_scale(),
        activation_scale: from.annotation(&annotation::ACTIVATION_SCALE),
        scale_down_delay: from.either(&annotation::SCALE_DOWN_DELAY, &config::SCALE_DOWN_DELAY, "0s"),
        max_scale_up_rate: from.config(&config::UP_RATE, "1000"),
        max_scale_down_rate: from.config(&config::DOWN_RATE, "2"),
        target_burst_capacity: from.either(&annotation::BURST_CAPACITY, &config::BURST_CAPACITY, "211"),
        scale_to_zero: from.config(&config::SCALE_TO_ZERO, "true"),
        grace_period: from.config(&config::GRACE_PERIOD, "30s"),
        retention: from.either(&annotation::RETENTION, &config::RETENTION, "0s"),
        progress_deadline: from.progress_deadline(),
        activator_capacity: from.config(&config::ACTIVATOR_CAPACITY, "100"),
        reachable: spec.reachability != "Unreachable",
        mode: from.mode(max_scale),
        policy,
        wait_cost: from.wait_cost(policy),
        container_concurrency: spec
            .container_concurrency
            .and_then(|limit| limit.try_into().ok())
            .filter(|&limit| limit > 0),
        spare_pods: from.annotation(&annotation::SPARE_PODS).unwrap_or(0),
        schedule: from.annotation(&annotation::SCHEDULE).and_then(Result::ok).map(Arc::new),
        learned_bounds: from.annotation(&annotation::LEARNED_BOUNDS).unwrap_or(false),
    };
    from.annotation(&annotation::MIN_AWAKE);
    if is_revision {
        from.annotation(&annotation::ROLLOUT).or_else(|| from.configured(&config::ROLLOUT));
    }
    Resolved { settings, sources: from.sources, problems: from.problems }
}
