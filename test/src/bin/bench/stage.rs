//! A control plane, a fleet and the autoscaler under test.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use bellows_test::knative::{ServerlessServices, Services};
use bellows_test::{Bellows, Cluster, Launch, Options, Pods, Writes, config_map, eventually, seconds};
use chrono::{DateTime, Utc};
use tokio::time::sleep;

use crate::figure::Figure;
use crate::fleet::{self, Member};
use crate::isolate::PEER_IP;
use crate::progress::Progress;
use crate::report::Side;
use crate::size::Size;
use crate::watch::Watch;

/// Where the harness tells an autoscaler to find its ConfigMaps and leases.
const SYSTEM_NAMESPACE: &str = "default";
/// A number that three replicas can share evenly.
const SHARED_BUCKETS: usize = 24;
/// How long without a write counts as rest. It is longer than the 2 s between decisions.
const QUIET: Duration = seconds(3);

/// One program's run of one scenario.
pub(crate) struct Trial<'a> {
    pub(crate) program: &'a Path,
    pub(crate) side: Side,
    pub(crate) size: Size,
    pub(crate) progress: Progress,
    /// What has been measured so far, which is reported even if a later step fails.
    pub(crate) figures: Vec<Figure>,
}

/// Everything that a trial runs. It all stops on drop.
pub(crate) struct Stage {
    pub(crate) autoscalers: Vec<Bellows>,
    pub(crate) members: Vec<Member>,
    pub(crate) replicas: Watch,
    /// When the autoscaler was first seen to hold a lease.
    pub(crate) leading_since: Instant,
    pods: Vec<Pods>,
    services: Services,
    _serverless_services: ServerlessServices,
    pub(crate) cluster: Cluster,
}

impl Stage {
    /// Creates the fleet, starts `copies` of the program and waits until they hold their leases.
    pub(crate) async fn start(trial: &Trial<'_>, members: Vec<Member>, copies: usize) -> Result<Self> {
        trial.progress.show("starting the control plane", 0, 1);
        let cluster = Cluster::start(Options { controller_manager: false }).await?;
        let plane = cluster.plane();
        fleet::create(&cluster, &members, trial.size.stable_window, &trial.progress).await?;
        configure(&cluster, trial.size, copies).await?;

        trial.progress.show("starting the autoscaler", 0, copies);
        let replicas = Watch::replicas(plane.client()).await?;
        let serverless_services = ServerlessServices::start(plane.client(), cluster.node(), None);
        let services = Services::start(cluster.node())?;
        let mut stage = Self {
            autoscalers: Vec::new(),
            pods: members.iter().map(|member| member.fake_pods(&cluster)).collect(),
            members,
            replicas,
            leading_since: Instant::now(),
            services,
            _serverless_services: serverless_services,
            cluster,
        };
        let launch = stage.launch(trial);
        stage.autoscalers = futures::future::try_join_all((0..copies).map(|_| launch.start())).await?;
        let share = if copies == 1 { 1 } else { SHARED_BUCKETS / copies };
        eventually("an even share of the leases", seconds(600), async || {
            stage.ensure_running()?;
            let held = stage.buckets().await?;
            ensure!(held.iter().all(|&count| count >= share), "the replicas hold {held:?}");
            Ok(())
        })
        .await?;
        stage.leading_since = Instant::now();
        Ok(stage)
    }

    /// How a copy of the program is started.
    pub(crate) fn launch(&self, trial: &Trial<'_>) -> Launch<'_> {
        let launch =
            Bellows::on(self.cluster.plane()).swapped().program(trial.program).services(&self.services);
        if trial.side == Side::Peer { launch.env("POD_IP", PEER_IP) } else { launch }
    }

    /// How many buckets each copy holds.
    pub(crate) async fn buckets(&self) -> Result<Vec<usize>> {
        let mut leases = self.cluster.plane().namespace(SYSTEM_NAMESPACE).list("leases").await?;
        leases.retain(|lease| {
            lease["metadata"]["name"].as_str().is_some_and(|name| name.starts_with("autoscaler-bucket-"))
        });
        let held = |autoscaler: &Bellows| {
            let holders =
                leases.iter().filter_map(|lease| lease["spec"]["holderIdentity"].as_str()?.split_once('_'));
            holders.filter(|(name, _)| *name == autoscaler.name()).count()
        };
        Ok(self.autoscalers.iter().map(held).collect())
    }

    /// Fails, with its log, if a copy has exited.
    pub(crate) fn ensure_running(&self) -> Result<()> {
        self.autoscalers.iter().try_for_each(|autoscaler| autoscaler.ensure_running())
    }

    pub(crate) fn pod_count(&self) -> u32 {
        self.members.iter().map(|member| member.pods).sum()
    }

    /// How many scrapes the pods have served.
    pub(crate) fn scrapes(&self) -> u64 {
        self.pods.iter().map(Pods::scrapes).sum()
    }

    /// The autoscaler's write requests since `time`, other than those for leases.
    pub(crate) fn writes_since(&self, time: DateTime<Utc>) -> Result<Writes> {
        Ok(self.cluster.plane().writes()?.except("leases").since(time))
    }

    /// Waits until `earliest`, and then until the pods are being scraped and nothing is being written.
    /// Gives false if that has not happened within a time that grows with the fleet.
    pub(crate) async fn settle(&self, earliest: Instant, progress: &Progress) -> Result<bool> {
        let start = Instant::now();
        let wait = earliest.saturating_duration_since(start);
        self.pass(wait, "warming up", progress).await?;
        let patience = 20 + self.members.len() / 60;
        for second in 0..patience {
            progress.show("waiting for rest", second, patience);
            let before = self.scrapes();
            self.ensure_running()?;
            sleep(seconds(1)).await;
            let scraping = (self.scrapes() - before) as f64 >= 0.8 * f64::from(self.pod_count());
            if scraping && self.writes_since(Utc::now() - QUIET)?.is_empty() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Lets `time` pass.
    pub(crate) async fn pass(&self, time: Duration, phase: &'static str, progress: &Progress) -> Result<()> {
        let start = Instant::now();
        while let Some(left) = time.checked_sub(start.elapsed()) {
            progress.show(phase, start.elapsed().as_secs() as usize, time.as_secs() as usize);
            self.ensure_running()?;
            sleep(left.min(seconds(1))).await;
        }
        Ok(())
    }
}

/// Writes the ConfigMaps without which Knative's autoscaler exits. They leave its metrics off.
async fn configure(cluster: &Cluster, size: Size, copies: usize) -> Result<()> {
    let (window, buckets) = (format!("{}s", size.stable_window.as_secs()), SHARED_BUCKETS.to_string());
    let shared = [("bellows-buckets", buckets.as_str())];
    let system = cluster.plane().namespace(SYSTEM_NAMESPACE);
    for map in [
        config_map("config-autoscaler", &[("stable-window", &window)]),
        config_map("config-deployment", &[("queue-sidecar-image", "none")]),
        config_map("config-leader-election", if copies > 1 { &shared } else { &[] }),
        config_map("config-logging", &[]),
        config_map("config-network", &[]),
        config_map("config-observability", &[]),
    ] {
        system.create(map).await?;
    }
    Ok(())
}
