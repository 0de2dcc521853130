//! nginx and wrk, each kept to one core.

use std::fs;
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bellows_test::{Process, eventually, seconds, unique_address};
use tokio::net::TcpStream;
use tokio::process::Command;

pub(super) const PORT: u16 = 8081;
pub(super) const HOST: &str = "load.example";
/// The mean pause of a paced connection, in milliseconds.
const PAUSE_MILLIS: f64 = 10.0;
const SCRIPT: &str = r#"
function done(summary, latency)
  local e = summary.errors
  local errors = e.connect + e.read + e.write + e.status + e.timeout
  print("RESULT", summary.requests, summary.duration, latency:percentile(99), errors)
end
"#;
const PACE: &str = "function delay() return math.random(1, 19) end";

/// Keeps all threads of a process to one core, or to a range of them.
pub(super) async fn pin(process: &Process, cores: impl ToString) -> Result<()> {
    let args = ["--all-tasks", "--pid", "--cpu-list", &cores.to_string(), &process.id().to_string()];
    let output = Command::new("taskset").args(args).output().await.context("running taskset")?;
    ensure!(output.status.success(), "taskset: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

/// One nginx process: a keep-alive proxy for `backend`, or without one a server of short answers.
pub(super) async fn nginx(dir: &Path, backend: Option<SocketAddr>) -> Result<(Process, SocketAddr)> {
    let address = SocketAddr::from((unique_address()?, PORT));
    let (upstream, location) = match backend {
        None => (String::new(), r#"return 200 "Hello, world.\n";"#),
        Some(backend) => (
            format!("upstream pods {{ server {backend}; keepalive 1024; keepalive_requests 100000000; }}"),
            r#"proxy_pass http://pods; proxy_http_version 1.1; proxy_set_header Connection "";"#,
        ),
    };
    let temporary =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {it};"));
    // As root, nginx gives its folders to `user`, and the namespace of a run with a peer has no other.
    let config = format!(
        "user root root; daemon off; master_process off; pid {ip}.pid; error_log stderr;
         events {{ worker_connections 16000; }}
         http {{ access_log off; keepalive_requests 100000000; {} {upstream}
                server {{ listen {address} backlog=4096; location / {{ {location} }} }} }}",
        temporary.join(" "),
        ip = address.ip(),
    );
    let path = dir.join(format!("{}.conf", address.ip()));
    fs::write(&path, config)?;
    let mut command = Process::command("nginx");
    // Debian's is in a folder that only root's PATH has.
    command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap_or_default()));
    command.args(["-e", "stderr", "-p"]).arg(dir).arg("-c").arg(&path);
    let process = Process::spawn("nginx", &mut command, Some(path.with_extension("log")))?;
    eventually("nginx, which this scenario needs", seconds(5), async || {
        process.ensure_running()?;
        Ok(TcpStream::connect(address).await?)
    })
    .await?;
    Ok((process, address))
}

/// How wrk sends.
#[derive(Clone, Copy)]
pub(super) enum Pace {
    /// As fast as 64 connections are answered.
    Flat,
    /// About this many requests a second, from connections that pause at random.
    Rate(f64),
}

#[derive(Clone, Copy)]
pub(super) struct Run {
    pub(super) requests: f64,
    pub(super) rate: f64,
    /// In seconds.
    pub(super) p99: f64,
}

/// Runs wrk on the first core. Any failed request fails the run.
pub(super) async fn wrk(dir: &Path, address: SocketAddr, pace: Pace, time: Duration) -> Result<Run> {
    let (connections, pause) = match pace {
        Pace::Flat => (64.0, ""),
        // Each pause lasts up to a millisecond longer than wrk is asked for.
        Pace::Rate(rate) => ((rate * (PAUSE_MILLIS + 0.5) / 1000.0).ceil(), PACE),
    };
    let script = dir.join("wrk.lua");
    fs::write(&script, format!("{SCRIPT}{pause}"))?;
    let mut command = Command::new("taskset");
    command.args([
        "--cpu-list",
        "0",
        "wrk",
        "-t1",
        &format!("-c{connections}"),
        &format!("-d{}", time.as_secs()),
    ]);
    command.args(["-H", &format!("Host: {HOST}"), "-s"]).arg(script).arg(format!("http://{address}/"));
    let output = command.kill_on_drop(true).output().await.context("running taskset")?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let line = text.lines().find_map(|line| line.strip_prefix("RESULT")).unwrap_or_default();
    let numbers = Vec::from_iter(line.split_whitespace().filter_map(|word| word.parse::<f64>().ok()));
    let [requests, micros, p99, 0.0] = numbers[..] else {
        anyhow::bail!("wrk, which this scenario needs, said: {text}");
    };
    Ok(Run { requests, rate: requests / micros * 1e6, p99: p99 / 1e6 })
}
