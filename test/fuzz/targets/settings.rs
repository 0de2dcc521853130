//! Annotations and ConfigMaps. Each line is `key=value`, and `---` starts their next version.
//!
//! A key of one character stands for a real one, so that the fuzzer spends its time on the values.

#![no_main]

use std::collections::BTreeMap;

use bellows_crds::{
    PodAutoscalerSpec,
    settings::{Annotations, Config, PREFIX, resolve},
};

fn data(text: &str, prefix: &str, names: &[&str]) -> BTreeMap<String, String> {
    let pair = |(key, value): (&str, &str)| match key.as_bytes() {
        &[index] => (format!("{prefix}{}", names[usize::from(index) % names.len()]), value.to_owned()),
        _ => (format!("{prefix}{key}"), value.to_owned()),
    };
    text.lines().filter_map(|line| line.split_once('=')).map(pair).collect()
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (annotation_names, config_names) =
        (Vec::from_iter(Annotations::names()), Vec::from_iter(Config::names()));
    let (mut annotations, mut config) = (Annotations::default(), Config::default());
    for version in text.split("---").take(3) {
        annotations =
            Annotations::accept(&data(version, PREFIX, &annotation_names), &annotations, |_| Ok(()));
        let mut problems = config.set_autoscaler(&data(version, "", &config_names));
        problems.extend(config.set_deployment(&data(version, "", &["progress-deadline"])));
        for is_revision in [false, true] {
            problems
                .extend(resolve(&PodAutoscalerSpec::default(), &annotations, &config, is_revision).problems);
        }
        assert!(problems.iter().chain(annotations.problems()).all(|problem| !problem.to_string().is_empty()));

        // The values in force are saved on the Metric, and must come back whole after a restart.
        let restored = Annotations::accept(&annotations.to_map(), &Annotations::default(), |_| Ok(()));
        assert!(restored.has_same_values(&annotations), "{annotations:?} came back as {restored:?}");
    }
});
