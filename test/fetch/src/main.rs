//! `bellows-fetch DIR` fills `DIR` with etcd, kube-apiserver, kube-controller-manager and kubectl.
//!
//! The programs come from pinned conda-forge packages. `DIR` appears in one rename, so a directory
//! that exists is complete.

use std::fs::{self, File};
use std::io::{BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bzip2::bufread::BzDecoder;
use rattler_conda_types::{Channel, ChannelConfig, Subdir};
use reqwest::{Client, Url};
use ring::digest;
use ruzstd::decoding::StreamingDecoder;
use zip::ZipArchive;

struct Package {
    file: &'static str,
    sha256: &'static str,
    programs: &'static [&'static str],
}

/// When these change, rename the cache directory in `bellows_test::assets` too.
const PACKAGES: [Package; 3] = [
    Package {
        file: "etcd-3.4.16-ha8f183a_0.tar.bz2",
        sha256: "0ecaf7feef2caa0eb0d9f7fb5054c40a54d269167020ec870f8697617361e8a4",
        programs: &["etcd"],
    },
    Package {
        file: "kubernetes-client-1.34.3-h6950dcc_0.conda",
        sha256: "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e",
        programs: &["kubectl"],
    },
    Package {
        file: "kubernetes-server-1.34.3-h6950dcc_0.conda",
        sha256: "631a0431adb3dde7c9599b4dc0f8b8b2c53d2c7bb3b1dc558f66adef0024c907",
        programs: &["kube-apiserver", "kube-controller-manager"],
    },
];

const ATTEMPTS: u32 = 3;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let destination = PathBuf::from(std::env::args_os().nth(1).context("usage: bellows-fetch DIR")?);
    let destination = std::path::absolute(destination)?;
    ensure!(
        cfg!(all(target_os = "linux", target_arch = "x86_64")),
        "the pinned packages are for x86-64 Linux; elsewhere, set KUBEBUILDER_ASSETS to a directory with \
         etcd, kube-apiserver, kube-controller-manager and kubectl"
    );
    ensure!(!destination.exists(), "{} already exists", destination.display());

    let parent = destination.parent().context("the directory has no parent")?;
    fs::create_dir_all(parent).with_context(|| format!("creating {}", parent.display()))?;
    // Beside the destination, because a rename cannot cross file systems.
    let scratch = tempfile::tempdir_in(parent)?;
    let staged = scratch.path().join("staged");
    fs::create_dir(&staged)?;

    #[allow(deprecated, reason = "the workspace uses ring, which is quick to build everywhere")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let patience = Duration::from_secs(60);
    let client = Client::builder().connect_timeout(patience).read_timeout(patience).build()?;
    let channel = Channel::from_str("conda-forge", &ChannelConfig::default_with_root_dir(parent.into()))?;

    for package in &PACKAGES {
        let url = channel.platform_url(Subdir::Linux64).join(package.file)?;
        let archive = scratch.path().join(package.file);
        let mut attempt = 1;
        while let Err(error) = download(&client, &url, package, &archive).await {
            ensure!(attempt < ATTEMPTS, "downloading {url}: {error:#}");
            eprintln!("\n{error:#}; trying again");
            attempt += 1;
        }
        unpack(package, &archive, &staged).with_context(|| format!("unpacking {}", package.file))?;
    }

    fs::rename(&staged, &destination).with_context(|| format!("creating {}", destination.display()))?;
    eprintln!("The test control plane is in {}", destination.display());
    Ok(())
}

/// Saves `url` as `archive` and checks its sum, printing a dot for every 4 MiB.
async fn download(client: &Client, url: &Url, package: &Package, archive: &Path) -> Result<()> {
    const DOT: usize = 4 << 20;

    let mut response = client.get(url.clone()).send().await?.error_for_status()?;
    let size = response.content_length().map(|bytes| format!(" ({} MiB)", bytes >> 20));
    eprint!("Downloading {}{} ", package.file, size.unwrap_or_default());

    let mut file = File::create(archive)?;
    let mut hash = digest::Context::new(&digest::SHA256);
    let mut received = 0;
    while let Some(chunk) = response.chunk().await? {
        file.write_all(&chunk)?;
        hash.update(&chunk);
        eprint!("{}", ".".repeat((received + chunk.len()) / DOT - received / DOT));
        received += chunk.len();
    }

    let actual: String = hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
    ensure!(actual == package.sha256, "its SHA-256 is {actual}, not {}", package.sha256);
    eprintln!(" verified");
    Ok(())
}

/// Puts the package's wanted programs into `staged`.
fn unpack(package: &Package, archive: &Path, staged: &Path) -> Result<()> {
    eprintln!("Unpacking {}", package.programs.join(" and "));
    let file = BufReader::new(File::open(archive)?);
    match package.file.strip_suffix(".conda") {
        Some(name) => {
            let mut zip = ZipArchive::new(file)?;
            take_programs(
                StreamingDecoder::new(zip.by_name(&format!("pkg-{name}.tar.zst"))?)?,
                package,
                staged,
            )
        }
        None => take_programs(BzDecoder::new(file), package, staged),
    }
}

/// Reads no further than the last wanted program.
fn take_programs(tar: impl Read, package: &Package, staged: &Path) -> Result<()> {
    let (mut tar, mut missing) = (tar::Archive::new(tar), package.programs.to_vec());
    let mut entries = tar.entries()?;
    while !missing.is_empty() {
        let mut entry = entries.next().with_context(|| format!("it has no bin/{}", missing[0]))??;
        let path = entry.path()?.into_owned();
        if let Some(at) = missing.iter().position(|program| path == Path::new("bin").join(program)) {
            entry.unpack(staged.join(missing.remove(at)))?;
        }
    }
    Ok(())
}
