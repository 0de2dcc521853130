//! What the project ships, read from its files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::control_plane::Rule;

/// The file or folder at `relative` from the project's root.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(relative)
}

/// The text of a file of the project.
pub fn read(relative: &str) -> Result<String> {
    fs::read_to_string(path(relative)).with_context(|| format!("reading {relative}"))
}

/// The objects in a stream of YAML documents.
pub fn objects(yaml: &str) -> Result<Vec<Value>> {
    let documents: Vec<Value> = serde_saphyr::from_multiple(yaml)?;
    Ok(documents.into_iter().filter(|document| !document.is_null()).collect())
}

/// Exactly what `config/standalone` lets the autoscaler do, if installed in `system_namespace`.
pub fn autoscaler_rules(system_namespace: &str) -> Result<Vec<Rule>> {
    rules("autoscaler", system_namespace)
}

/// Exactly what `config/standalone` lets the activator do, if installed in `system_namespace`.
pub fn activator_rules(system_namespace: &str) -> Result<Vec<Rule>> {
    rules("activator", system_namespace)
}

fn rules(component: &str, system_namespace: &str) -> Result<Vec<Rule>> {
    let mut all = Vec::new();
    for mut object in objects(&read(&format!("config/standalone/{component}/rbac.yaml"))?)? {
        let rules: Option<Vec<Rule>> = serde_json::from_value(object["rules"].take())?;
        let is_local = object["kind"] == "Role";
        let scoped = |rule: Rule| if is_local { rule.only_in(system_namespace) } else { rule };
        all.extend(rules.into_iter().flatten().map(scoped));
    }
    Ok(all)
}
