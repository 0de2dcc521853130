//! Builds the workspace's programs on demand.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::process::Process;

/// For a program that most people build once. Saving what an incremental build needs takes a quarter of the time.
pub(crate) const ONCE: &str = "--config=profile.dev.incremental=false";

/// Runs `cargo build` with `args` and gives the path of the program `name`. Cargo writes to the real
/// stderr, so its progress shows even while a test's output is captured.
pub(crate) async fn build(name: &str, args: &[&str]) -> Result<PathBuf> {
    let mut messages = tempfile::tempfile()?;
    let mut command = Process::command(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command
        .current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))
        .args(["build", "--message-format=json-render-diagnostics"])
        .args(args)
        .stdout(messages.try_clone()?);
    // Cargo sets these for the running test. Some build scripts watch them, and would rebuild.
    for (key, _) in std::env::vars_os() {
        if key.to_str().is_some_and(|key| key.starts_with("CARGO_PKG_") || key.starts_with("CARGO_MANIFEST_"))
        {
            command.env_remove(key);
        }
    }
    let status = Process::spawn("cargo", &mut command, None)?.wait(Duration::MAX).await?;
    ensure!(status.success(), "`cargo build {}` failed", args.join(" "));

    let mut text = String::new();
    messages.rewind()?;
    messages.read_to_string(&mut text)?;
    text.lines()
        .filter_map(|line| serde_json::from_str::<Value>(line).ok())
        .filter(|message| message["target"]["name"] == name)
        .find_map(|message| message["executable"].as_str().map(PathBuf::from))
        .with_context(|| format!("cargo built no program called {name}"))
}
