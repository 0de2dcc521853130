//! How soon a held request wakes its workload and is answered, and the memory that many of them take.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bellows_test::{eventually, eventually_eq, seconds};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use super::rig::{NAMESPACE, Rig, TIMEOUT, median};
use crate::figure::{Figure, Unit};
use crate::size::grouped;
use crate::stage::Trial;
use crate::watch::Watch;

const WAKE_SAMPLES: usize = 21;
const HELD: usize = 10_000;

pub(super) async fn wake_ups(rig: &Rig, trial: &mut Trial<'_>) -> Result<()> {
    let names = Vec::from_iter((0..trial.size.samples(WAKE_SAMPLES)).map(|index| format!("wake-{index}")));
    for name in &names {
        rig.create(name).await?;
    }
    let replicas = Watch::replicas(rig.cluster.plane().client()).await?;
    let (mut patched, mut forwarded) = (Vec::new(), Vec::new());
    for name in &names {
        trial.progress.show("waking", patched.len(), names.len());
        sleep(Duration::from_millis(fastrand::u64(200..700))).await;
        let (asked, key) = (Instant::now(), format!("{NAMESPACE}/{name}"));
        let mut stream = ask(rig, name).await?;
        let rise = async || replicas.rise_after(&key, asked).context("the replicas are still 0");
        patched.push(eventually("the wake-up", TIMEOUT, rise).await?.as_secs_f64());
        // From before the pod's status is written until the answer is back, so it errs high.
        let marked = Instant::now();
        let answered = async { answer(&mut stream).await.map(|()| marked.elapsed().as_secs_f64()) };
        forwarded.push(tokio::try_join!(rig.mark_ready(name), answered)?.1);
    }
    for (name, delays) in
        [("First request until replicas rise", patched), ("Pod Ready until the answer", forwarded)]
    {
        let longest = delays.iter().copied().fold(0.0, f64::max);
        trial.figures.push(Figure::new(&format!("{name}, median"), median(delays), Unit::Seconds).charted());
        trial.figures.push(Figure::new(&format!("{name}, the longest"), longest, Unit::Seconds));
    }
    Ok(())
}

pub(super) async fn flood(rig: &Rig, trial: &mut Trial<'_>) -> Result<()> {
    let (count, mut streams) = (trial.size.samples(HELD), Vec::new());
    rig.create("flood").await?;
    while streams.len() < count {
        trial.progress.show("holding", streams.len(), count);
        streams.push(ask(rig, "flood").await?);
    }
    let held = async || rig.activator.gauge("requests_held", "flood").await;
    eventually_eq("the held requests", TIMEOUT, count as f64, held).await?;
    sleep(seconds(3)).await;
    let memory = rig.activator.rss_bytes()? as f64 / f64::from(1 << 20);
    let name = format!("Resident memory with {} requests held", grouped(count));
    trial.figures.push(Figure::new(&name, memory, Unit::Mebibytes).charted());
    let marked = Instant::now();
    rig.mark_ready("flood").await?;
    for stream in &mut streams {
        answer(stream).await?;
    }
    trial.figures.push(Figure::new("Until all are answered", marked.elapsed().as_secs_f64(), Unit::Seconds));
    Ok(())
}

/// Opens a connection, and sends a request of a browser's size on it.
async fn ask(rig: &Rig, name: &str) -> Result<TcpStream> {
    let request = format!("GET / HTTP/1.1\r\nhost: {name}.example\r\ncookie: {}\r\n\r\n", "x".repeat(600));
    let mut stream = TcpStream::connect(rig.activator.address()).await?;
    stream.write_all(request.as_bytes()).await?;
    Ok(stream)
}

async fn answer(stream: &mut TcpStream) -> Result<()> {
    let mut status = [0; 12];
    timeout(TIMEOUT, stream.read_exact(&mut status)).await??;
    ensure!(status == *b"HTTP/1.1 200", "a held request got {}", String::from_utf8_lossy(&status));
    Ok(())
}
