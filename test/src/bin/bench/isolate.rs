//! Moves the benchmark into a network namespace that has only loopback.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// The peer's `POD_IP`, which is on the loopback device in there. Knative's autoscaler exits unless
/// it can put its address in an EndpointSlice, and the API server refuses 127/8 for that.
pub(crate) const PEER_IP: &str = "192.0.2.2";

/// Names the namespace that the benchmark was started in, for the copy that runs inside.
const OUTER: &str = "BELLOWS_BENCH_OUTER_NETWORK";
const NEEDS: &str = "--peer runs only in a private network namespace, which takes `unshare --net \
                     --map-root-user` (util-linux, with user namespaces allowed) and `ip link set lo up`";

/// Returns only inside the private namespace. Outside, it replaces this process with a copy in
/// there, which is given `built` as `--autoscaler` so that it needs no cargo.
pub(crate) fn enter(built: Option<&PathBuf>) -> Result<()> {
    let current = fs::read_link("/proc/self/ns/net").context(NEEDS)?;
    if let Some(outer) = env::var_os(OUTER) {
        ensure!(current != outer, NEEDS);
        return Ok(());
    }
    let unshare = |script: &str| {
        let mut command = Command::new("unshare");
        command.args(["--net", "--map-root-user", "sh", "-c"]);
        let set_up = format!("ip link set lo up && ip address add {PEER_IP}/32 dev lo");
        command.arg(format!("(PATH=$PATH:/usr/sbin:/sbin; {set_up}) && {script}")).arg("sh");
        command
    };
    // A failure after `exec` could no longer be explained.
    ensure!(unshare("true").status().context(NEEDS)?.success(), NEEDS);

    let mut command = unshare(r#"exec "$@""#);
    command.arg(env::current_exe()?).args(env::args_os().skip(1)).env(OUTER, current);
    if let Some(path) = built {
        command.arg("--autoscaler").arg(path);
    }
    Err(command.exec()).context(NEEDS)
}
