//! Turns annotations, config and `--set` into settings, as the controller does.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use bellows_crds::{
    PodAutoscalerSpec,
    settings::{self, Annotations, Config, PREFIX, Problem, Resolved, excerpt},
};
use bellows_policy::Settings;
use bellows_replay::Inputs;

use crate::commands::files::note;

pub(super) const POLICY: &str = "bellows-policy";
pub(super) const MIN_AWAKE: &str = "bellows-min-awake";

/// What `--set` and `--container-concurrency` change. An empty value removes its key.
#[derive(Clone, Debug, Default)]
pub(super) struct Changes {
    /// By their current names, without the prefix.
    pub(super) annotations: BTreeMap<&'static str, String>,
    pub(super) config: BTreeMap<&'static str, String>,
    pub(super) container_concurrency: Option<u32>,
}

/// A name without case and dashes, which makes `minScale` the same as `min-scale`.
fn folded(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

impl Changes {
    /// A name that both have, such as `min-scale`, is the annotation, since that is the one that wins.
    pub(super) fn new(pairs: &[(String, String)], container_concurrency: Option<u32>) -> Result<Self> {
        let mut changes = Self { container_concurrency, ..Self::default() };
        for (key, value) in pairs {
            let name = key.strip_prefix(PREFIX).unwrap_or(key);
            let is_it = |known: &&str| folded(known) == folded(name);
            let config = || Config::names().filter(|_| name == key);
            if let Some(known) = Annotations::names().find(is_it) {
                changes.annotations.insert(known, value.clone());
            } else if let Some(known) = config().find(is_it) {
                changes.config.insert(known, value.clone());
            } else if is_it(&"container-concurrency") {
                bail!("--set {key}: that is not a setting; use --container-concurrency");
            } else {
                let name = excerpt(name).to_lowercase();
                let likeness = |known: &str| strsim::sorensen_dice(&name, known) + strsim::jaro(&name, known);
                let nearest =
                    config().chain(Annotations::names()).max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
                bail!(
                    "--set {}: that is not a setting; did you mean {}?",
                    excerpt(key),
                    nearest.unwrap_or_default()
                );
            }
        }
        Ok(changes)
    }

    pub(super) fn with(&self, annotations: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        let mut changes = self.clone();
        changes.annotations.extend(annotations);
        changes
    }

    /// Each key and value.
    pub(super) fn pairs(&self) -> impl Iterator<Item = (&'static str, &str)> {
        self.annotations.iter().chain(&self.config).map(|(key, value)| (*key, value.as_str()))
    }

    /// The settings of a workload with `inputs` and these changes. Any bad value is an error, but for
    /// one that only the config rules out and that the controller has run with.
    pub(super) fn resolve(&self, inputs: &Inputs) -> Result<Settings> {
        let ((resolved, problems), (recorded, _)) = (self.apply(inputs), Self::default().apply(inputs));
        let added = resolved.problems.into_iter().filter(|problem| !recorded.problems.contains(problem));
        match problems.into_iter().chain(added).next() {
            None => Ok(resolved.settings),
            Some(Problem::Invalid { key, value, why, .. }) => {
                Err(anyhow!("{} is {:?}: {why}", key.strip_prefix(PREFIX).unwrap_or(&key), excerpt(&value)))
            }
            Some(unknown) => Err(anyhow!("{unknown}")),
        }
    }

    /// `bellows-min-awake`, which is no part of the settings.
    pub(super) fn min_awake(&self, inputs: &Inputs) -> u32 {
        let sources = self.apply(inputs).0.sources;
        sources.iter().find(|it| it.key == MIN_AWAKE).and_then(|it| it.value.parse().ok()).unwrap_or(1)
    }

    /// Also gives the values that are bad by themselves.
    fn apply(&self, inputs: &Inputs) -> (Resolved, Vec<Problem>) {
        let Inputs { mut config, mut annotations, container_concurrency, reachability, plain } =
            inputs.clone();
        for (map, changes, prefix) in
            [(&mut annotations, &self.annotations, PREFIX), (&mut config, &self.config, "")]
        {
            for (name, value) in changes {
                let key = format!("{prefix}{name}");
                map.retain(|old, _| folded(old) != folded(&key));
                map.extend((!value.is_empty()).then(|| (key, value.clone())));
            }
        }
        let container_concurrency = Some(self.container_concurrency.unwrap_or(container_concurrency).into());
        let spec = PodAutoscalerSpec { container_concurrency, reachability, ..PodAutoscalerSpec::default() };
        let (data, mut config) = (config, Config::default());
        let mut problems = config.set_autoscaler(&data);
        let annotations = Annotations::accept(&annotations, &Annotations::default(), |_| Ok(()));
        problems.extend_from_slice(annotations.problems());
        (settings::resolve(&spec, &annotations, &config, !plain), problems)
    }

    /// The keys without which the settings would be the same for all of `inputs`.
    pub(super) fn without_effect<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a Inputs>,
    ) -> Vec<&'static str> {
        let mut keys = Vec::from_iter(self.pairs().map(|(key, _)| key).filter(|&key| key != POLICY));
        for inputs in inputs {
            keys.retain(|key| {
                let mut others = self.clone();
                others.annotations.remove(key);
                others.config.remove(key);
                others.resolve(inputs).ok() == self.resolve(inputs).ok()
                    && others.min_awake(inputs) == self.min_awake(inputs)
            });
        }
        keys
    }
}

pub(super) fn note_unused(keys: impl IntoIterator<Item = &'static str>) {
    for key in keys {
        note(&format!("--set {key} changes nothing: that is its value already, or another setting wins"));
    }
}
