//! An autoscaler's own Prometheus page.

use anyhow::{Context, Result};
use prometheus_parse::{Sample, Scrape, Value};

/// A parsed page.
#[derive(Clone, Debug)]
pub struct Metrics {
    /// The page as it was served.
    pub text: String,
    /// Its series.
    pub samples: Vec<Sample>,
}

impl Metrics {
    /// Parses the Prometheus text format.
    pub fn parse(text: String) -> Result<Self> {
        let samples = Scrape::parse(text.lines().map(|line| Ok(line.to_owned())))?.samples;
        Ok(Self { text, samples })
    }

    /// The sum of the gauges or counters called `name` that have all of `labels`. Fails if none does.
    pub fn value(&self, name: &str, labels: &[(&str, &str)]) -> Result<f64> {
        self.samples
            .iter()
            .filter(|sample| sample.metric == name)
            .filter(|sample| labels.iter().all(|(key, value)| sample.labels.get(key) == Some(value)))
            .filter_map(|sample| match sample.value {
                Value::Counter(value) | Value::Gauge(value) | Value::Untyped(value) => Some(value),
                Value::Histogram(_) | Value::Summary(_) => None,
            })
            .reduce(|sum, value| sum + value)
            .with_context(|| format!("the page has no {name} with the labels {labels:?}"))
    }

    /// The value of one workload's `kn_revision_*` gauge.
    pub fn revision(&self, name: &str, namespace: &str, revision: &str) -> Result<f64> {
        self.value(name, &[("k8s_namespace_name", namespace), ("kn_revision_name", revision)])
    }
}
