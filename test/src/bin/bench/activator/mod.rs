//! The activator's throughput and latency beside nginx's, its wake-ups and bursts, and its memory.
//!
//! Every pod is the same nginx, which shares the first core with wrk. The proxy under test has the
//! last core and one thread.

mod burst;
mod tools;

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bellows_test::{
    Activator, Bellows, Cluster, Namespace, Options, Process, Workload, eventually, eventually_eq, seconds,
    shipped,
};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use self::tools::{HOST, PORT, Pace, Run, nginx, pin, wrk};
use crate::figure::{Figure, Unit};
use crate::size::grouped;
use crate::stage::Trial;
use crate::watch::Watch;

const NAMESPACE: &str = "default";
/// The proxies take turns, and each figure is the median of this many.
const ROUNDS: usize = 5;
const WAKE_SAMPLES: usize = 21;
const HELD: usize = 10_000;
const TIMEOUT: Duration = seconds(60);

struct Rig {
    cluster: Cluster,
    api: Namespace,
    activator: Activator,
    backend: SocketAddr,
}

pub(crate) async fn run(trial: &mut Trial<'_>) -> Result<()> {
    trial.progress.show("starting the control plane", 0, 1);
    let cluster = Cluster::start(Options { controller_manager: false }).await?;
    let plane = cluster.plane();
    for crd in ["metrics", "podautoscalers"] {
        plane.install_crds(shipped::read(&format!("config/crds/{crd}.yaml"))?).await?;
    }
    let bellows = Bellows::on(plane).program(trial.program).start().await?;
    let launch = Activator::on(plane, bellows.stats_address()).program(trial.program);
    let activator = launch.arg("--threads=1").start().await?;
    let (server, backend) = nginx(plane.dir(), None).await?;
    pin(&server, 0).await?;
    let rig = Rig { api: plane.namespace(NAMESPACE), cluster, activator, backend };
    rig.wake_ups(trial).await?;
    rig.throughput(trial).await?;
    rig.holding(trial).await?;
    let launch = Activator::on(rig.cluster.plane(), bellows.stats_address()).program(trial.program);
    rig.two_threads(trial, &launch.arg("--threads=2").start().await?).await?;
    burst::measure(&rig, trial).await
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

impl Rig {
    /// Creates a workload at zero with the host `<name>.example`, and one pod that waits for
    /// [`mark_ready`](Self::mark_ready).
    async fn create(&self, name: &str) -> Result<()> {
        let workload = Workload::plain(name).only_port("http", PORT).never_ready();
        let workload =
            workload.setting("bellows-hosts", &format!("{name}.example")).setting("max-scale", "1");
        self.api.create(workload.pods().next().context("the workload has no pod")?).await?;
        self.api.create(workload.replicas(0)).await?;
        self.api.wait_for("metrics", name, "Ready", "True", TIMEOUT).await?;
        eventually("the route", TIMEOUT, async || self.activator.gauge("ready_pods", name).await)
            .await
            .map(drop)
    }

    async fn mark_ready(&self, name: &str) -> Result<()> {
        let ip = self.backend.ip();
        let conditions = json!([{"type": "Ready", "status": "True"}]);
        let status =
            json!({"phase": "Running", "podIP": ip, "podIPs": [{"ip": ip}], "conditions": conditions});
        self.api.patch("pods/status", &format!("{name}-0"), json!({"status": status})).await.map(drop)
    }

    /// Opens a connection, and sends a request of a browser's size on it.
    async fn ask(&self, name: &str) -> Result<TcpStream> {
        let request =
            format!("GET / HTTP/1.1\r\nhost: {name}.example\r\ncookie: {}\r\n\r\n", "x".repeat(600));
        let mut stream = TcpStream::connect(self.activator.address()).await?;
        stream.write_all(request.as_bytes()).await?;
        Ok(stream)
    }

    async fn wake_ups(&self, trial: &mut Trial<'_>) -> Result<()> {
        let names =
            Vec::from_iter((0..trial.size.samples(WAKE_SAMPLES)).map(|index| format!("wake-{index}")));
        for name in &names {
            self.create(name).await?;
        }
        let replicas = Watch::replicas(self.cluster.plane().client()).await?;
        let (mut patched, mut forwarded) = (Vec::new(), Vec::new());
        for name in &names {
            trial.progress.show("waking", patched.len(), names.len());
            sleep(Duration::from_millis(fastrand::u64(200..700))).await;
            let (asked, key) = (Instant::now(), format!("{NAMESPACE}/{name}"));
            let mut stream = self.ask(name).await?;
            let rise = async || replicas.rise_after(&key, asked).context("the replicas are still 0");
            patched.push(eventually("the wake-up", TIMEOUT, rise).await?.as_secs_f64());
            // From before the pod's status is written until the answer is back, so it errs high.
            let marked = Instant::now();
            let answered = async { answer(&mut stream).await.map(|()| marked.elapsed().as_secs_f64()) };
            forwarded.push(tokio::try_join!(self.mark_ready(name), answered)?.1);
        }
        for (name, delays) in
            [("First request until replicas rise", patched), ("Pod Ready until the answer", forwarded)]
        {
            let longest = delays.iter().copied().fold(0.0, f64::max);
            trial
                .figures
                .push(Figure::new(&format!("{name}, median"), median(delays), Unit::Seconds).charted());
            trial.figures.push(Figure::new(&format!("{name}, the longest"), longest, Unit::Seconds));
        }
        Ok(())
    }

    async fn throughput(&self, trial: &mut Trial<'_>) -> Result<()> {
        let name = HOST.trim_end_matches(".example");
        self.create(name).await?;
        self.mark_ready(name).await?;
        let (dir, time) = (self.cluster.plane().dir(), trial.size.measure / 4 + seconds(1) / 4);
        let (other, other_address) = nginx(dir, Some(self.backend)).await?;
        let proxies: [(&str, &Process, _); 2] =
            [("activator", &self.activator, self.activator.address()), ("nginx", &other, other_address)];
        let mut flat: [Vec<(Run, f64)>; 2] = Default::default();
        for round in 0..ROUNDS {
            trial.progress.show("at full load", round, ROUNDS);
            for ((_, process, address), runs) in proxies.iter().zip(&mut flat) {
                pin(process, last_core()).await?;
                let before = process.cpu_seconds()?;
                let run = wrk(dir, *address, Pace::Flat, time).await?;
                runs.push((run, (process.cpu_seconds()? - before) / run.requests));
            }
        }
        let rates = flat.each_ref().map(|runs| median(runs.iter().map(|(run, _)| run.rate)));
        let mut paced: [Vec<Run>; 3] = Default::default();
        for round in 0..ROUNDS {
            trial.progress.show("at half load", round, ROUNDS);
            for (address, runs) in [proxies[0].2, proxies[1].2, self.backend].into_iter().zip(&mut paced) {
                runs.push(wrk(dir, address, Pace::Rate(rates[1] / 2.0), time).await?);
            }
        }
        let p99 = paced.each_ref().map(|runs| median(runs.iter().map(|run| run.p99)));
        for (index, (proxy, ..)) in proxies.into_iter().enumerate() {
            let (cpu, half) =
                (flat[index].iter().map(|(_, cpu)| *cpu), paced[index].iter().map(|run| run.rate));
            trial.figures.extend([
                Figure::count(&format!("Requests a second, {proxy}"), rates[index] as usize),
                Figure::new(&format!("CPU for each request, {proxy}"), median(cpu), Unit::Seconds),
                Figure::count(&format!("Requests a second at half load, {proxy}"), median(half) as usize),
                Figure::new(&format!("p99 at half load, {proxy}"), p99[index], Unit::Seconds).charted(),
            ]);
        }
        trial.figures.push(Figure::new("p99 at half load, no proxy", p99[2], Unit::Seconds).charted());
        trial.figures.push(Figure::new(
            "Requests a second, as a share of nginx's",
            rates[0] / rates[1],
            Unit::Share,
        ));
        Ok(())
    }

    /// Neither activator is kept to a core, so the `other` one's threads share both with wrk and the pod.
    async fn two_threads(&self, trial: &mut Trial<'_>, other: &Activator) -> Result<()> {
        let (dir, time) = (self.cluster.plane().dir(), trial.size.measure / 4 + seconds(1) / 4);
        pin(&self.activator, format!("0-{}", last_core())).await?;
        let mut costs = [Vec::new(), Vec::new()];
        for round in 0..ROUNDS {
            trial.progress.show("with two threads", round, ROUNDS);
            for (activator, costs) in [&self.activator, other].into_iter().zip(&mut costs) {
                let before = activator.cpu_seconds()?;
                let run = wrk(dir, activator.address(), Pace::Flat, time).await?;
                costs.push((activator.cpu_seconds()? - before) / run.requests);
            }
        }
        for (threads, costs) in ["one thread", "two threads"].into_iter().zip(costs) {
            let name = format!("CPU for each request on any core, {threads}");
            trial.figures.push(Figure::new(&name, median(costs), Unit::Seconds));
        }
        Ok(())
    }

    async fn holding(&self, trial: &mut Trial<'_>) -> Result<()> {
        let (count, mut streams) = (trial.size.samples(HELD), Vec::new());
        self.create("flood").await?;
        while streams.len() < count {
            trial.progress.show("holding", streams.len(), count);
            streams.push(self.ask("flood").await?);
        }
        let held = async || self.activator.gauge("requests_held", "flood").await;
        eventually_eq("the held requests", TIMEOUT, count as f64, held).await?;
        sleep(seconds(3)).await;
        let memory = self.activator.rss_bytes()? as f64 / f64::from(1 << 20);
        let name = format!("Resident memory with {} requests held", grouped(count));
        trial.figures.push(Figure::new(&name, memory, Unit::Mebibytes).charted());
        let marked = Instant::now();
        self.mark_ready("flood").await?;
        for stream in &mut streams {
            answer(stream).await?;
        }
        trial.figures.push(Figure::new(
            "Until all are answered",
            marked.elapsed().as_secs_f64(),
            Unit::Seconds,
        ));
        Ok(())
    }
}

fn last_core() -> usize {
    std::thread::available_parallelism().map_or(0, |cores| cores.get() - 1)
}

async fn answer(stream: &mut TcpStream) -> Result<()> {
    let mut status = [0; 12];
    timeout(TIMEOUT, stream.read_exact(&mut status)).await??;
    ensure!(status == *b"HTTP/1.1 200", "a held request got {}", String::from_utf8_lossy(&status));
    Ok(())
}
