//! Finds etcd, kube-apiserver, kube-controller-manager and kubectl, downloading them on first use.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use crate::cargo;
use crate::process::Process;

/// Named for the packages that `bellows-fetch` pins.
const RELEASE: &str = "kubernetes-1.34.3-etcd-3.4.16";

/// The directory that holds the programs: `KUBEBUILDER_ASSETS` if set, else the user's cache.
pub async fn directory() -> Result<PathBuf> {
    if let Some(directory) = path_from("KUBEBUILDER_ASSETS") {
        return Ok(directory);
    }
    let cache = cache()?;
    let directory = cache.join(RELEASE);
    if !directory.exists() {
        fs::create_dir_all(&cache).with_context(|| format!("creating {}", cache.display()))?;
        let file = File::create(cache.join("lock"))?;
        let _lock = tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await??;
        if !directory.exists() {
            download(&directory).await?;
        }
    }
    Ok(directory)
}

/// The path of one of the programs.
pub async fn program(name: &str) -> Result<PathBuf> {
    let path = directory().await?.join(name);
    ensure!(path.is_file(), "{} is missing", path.display());
    Ok(path)
}

/// Whether [`directory`] would have to download the programs.
pub(crate) fn are_missing() -> bool {
    path_from("KUBEBUILDER_ASSETS").is_none() && cache().is_ok_and(|cache| !cache.join(RELEASE).exists())
}

fn cache() -> Result<PathBuf> {
    let home = path_from("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    Ok(home.context("set KUBEBUILDER_ASSETS, XDG_CACHE_HOME or HOME")?.join("bellows"))
}

async fn download(directory: &Path) -> Result<()> {
    // Unlike `eprintln!`, this is not captured by the test runner.
    writeln!(io::stderr(), "Downloading the test control plane, once. Its downloader is built first.")?;
    let fetch = cargo::build("bellows-fetch", &["--bin", "bellows-fetch", cargo::ONCE]).await?;
    let process = Process::spawn("bellows-fetch", Process::command(fetch).arg(directory), None)?;
    ensure!(
        process.wait(Duration::MAX).await?.success(),
        "the download failed; to use programs that you already have, set KUBEBUILDER_ASSETS"
    );
    Ok(())
}

/// The path in an environment variable, unless it is unset or empty.
pub(crate) fn path_from(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}
