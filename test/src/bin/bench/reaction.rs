//! How long an autoscaler takes to act, from the cause until a watch shows the effect.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use bellows_test::knative::{Activator, rules};
use bellows_test::wire::WireStatMessage;
use bellows_test::{Load, Namespace, seconds};
use futures::{StreamExt, TryStreamExt, stream};
use kube::Client;
use tokio::time::sleep;

use crate::figure::{Figure, Unit};
use crate::fleet::{LOAD_PER_POD, Member, PARALLEL_WRITES};
use crate::progress::Progress;
use crate::stage::{Stage, Trial};
use crate::watch::Watch;

/// How long after the last cause an effect is given up on.
const LIMIT: Duration = seconds(60);

/// What should make a revision's replicas rise.
pub(crate) enum Cause {
    /// Its pods report ten times the load from now on.
    Step,
    /// An activator reports its first request.
    Wake(Box<Activator>),
    /// A client with an autoscaler's permissions sets them itself, which is the least that a wake-up takes.
    Patch(Client),
}

impl Cause {
    /// Connects an activator.
    pub(crate) async fn wake(stage: &Stage) -> Result<Self> {
        Ok(Self::Wake(Box::new(Activator::connect(stage.autoscalers[0].stats_address()).await?)))
    }

    /// Makes such a client, and opens its connection.
    pub(crate) async fn patch(stage: &Stage) -> Result<Self> {
        let client = stage.cluster.plane().user("patcher", &rules()).await?.client().await?;
        client.apiserver_version().await?;
        Ok(Self::Patch(client))
    }

    /// Applies this to one revision after another, with pauses long enough that ten writes a second keep up.
    ///
    /// A step waits for the next scrape, so its delay depends mostly on where in the second it falls. The
    /// steps are spread evenly over the second. At random moments their median would vary by a fifth.
    pub(crate) async fn one_by_one(
        &mut self,
        stage: &Stage,
        members: &[Member],
        progress: &Progress,
    ) -> Result<Delays> {
        let mut causes = Vec::new();
        for member in members {
            progress.show("one by one", causes.len(), members.len());
            let pause = match self {
                Self::Step => {
                    scraped(stage, member).await?;
                    Duration::from_secs_f64((causes.len() as f64 + 0.5) / members.len() as f64)
                }
                Self::Wake(_) | Self::Patch(_) => Duration::from_micros(fastrand::u64(200_000..800_000)),
            };
            sleep(pause).await;
            causes.push((member.deployment(), self.apply(stage, member).await?));
        }
        Delays::collect(stage, &stage.replicas, &causes, Instant::now() + LIMIT, progress).await
    }

    /// Applies this to all the revisions at once, after the writes for earlier causes have ended.
    pub(crate) async fn at_once(
        &mut self,
        stage: &Stage,
        members: &[Member],
        progress: &Progress,
    ) -> Result<Delays> {
        stage.settle(Instant::now() + Duration::from_millis(fastrand::u64(..2000)), progress).await?;
        if matches!(self, Self::Wake(_)) {
            // The autoscaler closes a connection that has been silent for as long as that may take.
            *self = Self::wake(stage).await?;
        }
        if let (Self::Step, Some(first)) = (&self, members.first()) {
            // The worst moment for the first revision.
            scraped(stage, first).await?;
            sleep(Duration::from_millis(20)).await;
        }
        let mut causes = Vec::new();
        for member in members {
            causes.push((member.deployment(), self.apply(stage, member).await?));
        }
        Delays::collect(stage, &stage.replicas, &causes, Instant::now() + LIMIT, progress).await
    }

    async fn apply(&mut self, stage: &Stage, member: &Member) -> Result<Instant> {
        let at = Instant::now();
        match self {
            Self::Step => {
                let load = Load::concurrency(10.0 * LOAD_PER_POD * f64::from(member.pods));
                member.fake_pods(&stage.cluster).set_load(load);
            }
            Self::Wake(activator) => {
                let stat = WireStatMessage::new(&member.namespace, member.workload.name(), 1.0, 1.0);
                activator.send([stat]).await?;
            }
            Self::Patch(client) => {
                Namespace::new(client.clone(), &member.namespace)
                    .scale(member.workload.target_name(), 1)
                    .await?;
            }
        }
        Ok(at)
    }
}

/// Waits until one of the member's pods is next scraped.
async fn scraped(stage: &Stage, member: &Member) -> Result<()> {
    let (pods, deadline) = (member.fake_pods(&stage.cluster), Instant::now() + LIMIT);
    let before = pods.scrapes();
    while pods.scrapes() == before {
        ensure!(Instant::now() < deadline, "the pods of {} are not scraped", member.deployment());
        sleep(Duration::from_millis(2)).await;
    }
    Ok(())
}

/// Creates every member's PodAutoscaler, and times their Metrics from the first creation.
pub(crate) async fn admit(stage: &Stage, trial: &mut Trial<'_>) -> Result<()> {
    let plane = stage.cluster.plane();
    let ready = Watch::ready_metrics(plane.client()).await?;
    let start = Instant::now();
    let causes: Vec<_> = (stage.members.iter())
        .map(|member| (format!("{}/{}", member.namespace, member.workload.name()), start))
        .collect();
    let creations = stream::iter(&stage.members)
        .map(async |member| plane.namespace(&member.namespace).create(member.workload.autoscaler()).await)
        .buffer_unordered(PARALLEL_WRITES)
        .try_collect::<()>();
    let collection = Delays::collect(stage, &ready, &causes, start + LIMIT, &trial.progress);
    let ((), delays) = tokio::try_join!(creations, collection)?;

    let in_time = delays.0.iter().filter(|(missed, _)| !missed).count();
    trial.figures.push(delays.quantile("Until all Metrics are Ready", 1.0));
    trial.figures.push(Figure::count(&format!("Metrics Ready within {} s", LIMIT.as_secs()), in_time));
    Ok(())
}

/// For each cause, whether its effect was given up on and how long it was waited for. Sorted.
pub(crate) struct Delays(Vec<(bool, Duration)>);

impl Delays {
    async fn collect(
        stage: &Stage,
        watch: &Watch,
        causes: &[(String, Instant)],
        deadline: Instant,
        progress: &Progress,
    ) -> Result<Self> {
        loop {
            stage.ensure_running()?;
            let mut delays: Vec<_> = (causes.iter())
                .map(|(key, at)| {
                    watch.rise_after(key, *at).map_or((true, at.elapsed()), |took| (false, took))
                })
                .collect();
            let seen = delays.iter().filter(|(missed, _)| !missed).count();
            if seen == causes.len() || Instant::now() >= deadline {
                delays.sort();
                return Ok(Self(delays));
            }
            progress.show("waiting for the effects", seen, causes.len());
            sleep(Duration::from_millis(250)).await;
        }
    }

    /// The delay at this rank: 0.99 of 200 samples is the 198th. A lower bound if it never ended.
    pub(crate) fn quantile(&self, name: &str, fraction: f64) -> Figure {
        let rank = (fraction * self.0.len() as f64).ceil() as usize;
        let (missed, delay) = self.0[rank.max(1) - 1];
        Figure { at_least: missed, ..Figure::new(name, delay.as_secs_f64(), Unit::Seconds).charted() }
    }
}
