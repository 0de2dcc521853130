//! The scenarios: which fleet each one builds, and what it measures there.

use anyhow::Result;
use clap::ValueEnum;

use crate::cost::{self, FirstPanic};
use crate::fleet::{Kind, Member};
use crate::reaction::{self, Cause};
use crate::size::{Size, grouped};
use crate::stage::{Stage, Trial};
use crate::{activator, failover, fronts};

const NAMESPACES: usize = 100;
const AT_ONCE: usize = 200;
const STEP_SAMPLES: usize = 31;
const WAKE_SAMPLES: usize = 61;
const PAGE_BYTES: usize = 150_000;

/// One fleet and the rows that are measured on it.
#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Scenario {
    /// 1,000 revisions of 2 pods in 100 namespaces: cost, tenfold steps, and 200 steps at once
    Steady,
    /// 3,000 revisions at zero: cost, wake-ups, and 200 wake-ups at once
    Idle,
    /// 1,000 revisions of 2 pods in one namespace: cost
    OneNamespace,
    /// 1,000 new revisions until their Metrics are Ready, for at most 60 s
    New,
    /// 1,000 plain workloads of 2 pods: cost (no peer)
    Plain,
    /// 500 pods with a 150 kB Prometheus page: cost (no peer)
    Pages,
    /// 1,000 sleeping workers on one broker's page: cost (no peer)
    Workers,
    /// 1,000 sleeping workloads with front Services: cost, and how soon their slices follow (no peer)
    Fronts,
    /// 100 revisions of 2 pods: cost (no peer)
    Small,
    /// 1,000 revisions of 2 pods on three replicas: each one's share (no peer)
    Replicas,
    /// 30,000 revisions, 2,000 of them with 2 pods: cost, and a failover (no peer)
    Large,
    /// `bellows activator` beside nginx, under wrk: throughput, latency, wake-ups, bursts, held requests (no peer)
    Activator,
}

impl Scenario {
    /// What `--only` calls it.
    pub(crate) fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }

    pub(crate) fn has_peer(self) -> bool {
        matches!(self, Self::Steady | Self::Idle | Self::OneNamespace | Self::New)
    }

    /// How many workloads it has, and how many of them have pods.
    fn counts(self, size: Size) -> (usize, usize) {
        let all = |count| (count, count);
        // A revision serves for only one sample, so a tiny fleet still needs enough of them.
        let sampled = |samples| samples + size.count(AT_ONCE);
        match self {
            Self::Steady => all(size.count(1000).max(sampled(size.samples(STEP_SAMPLES)))),
            Self::Idle => (size.count(3000).max(sampled(3 * size.samples(WAKE_SAMPLES))), 0),
            Self::OneNamespace | Self::New | Self::Plain | Self::Replicas => all(size.count(1000)),
            Self::Pages => all(size.count(250)),
            Self::Workers | Self::Fronts => (size.count(1000), 0),
            Self::Small => all(size.count(100)),
            Self::Activator => all(0),
            Self::Large => (size.count(30_000), size.count(2000)),
        }
    }

    pub(crate) fn title(self, size: Size) -> String {
        let (total, active) = self.counts(size);
        let (count, namespaces) = (grouped(total), size.count(NAMESPACES));
        match self {
            Self::Steady => format!("{count} revisions × 2 pods in {namespaces} namespaces"),
            Self::Idle => format!("{count} revisions at zero"),
            Self::OneNamespace => format!("{count} revisions × 2 pods in one namespace"),
            Self::New => format!("{count} new revisions"),
            Self::Plain => format!("{count} plain workloads × 2 pods"),
            Self::Pages => format!("{} pods with a 150 kB Prometheus page", grouped(2 * total)),
            Self::Workers => format!("{count} sleeping workers on one broker's page"),
            Self::Fronts => format!("{count} sleeping workloads with front Services"),
            Self::Small => format!("{count} revisions × 2 pods"),
            Self::Replicas => format!("{count} revisions × 2 pods on three replicas"),
            Self::Activator => "The activator".into(),
            Self::Large => format!("{count} revisions, {} of them with 2 pods", grouped(active)),
        }
    }

    fn members(self, size: Size) -> Vec<Member> {
        let (total, active) = self.counts(size);
        let namespaces =
            if matches!(self, Self::OneNamespace | Self::Workers) { 1 } else { size.count(NAMESPACES) };
        let (kind, pods) = match self {
            Self::New => (Kind::New, 1),
            Self::Plain => (Kind::Plain { padding: 0 }, 2),
            Self::Pages => (Kind::Plain { padding: PAGE_BYTES }, 2),
            Self::Workers => (Kind::Worker, 0),
            _ => (Kind::Settled, 2),
        };
        let member = |index| {
            let member = Member::new(kind, index, namespaces, if index < active { pods } else { 0 });
            let is_known = self == Self::Idle && index < size.samples(WAKE_SAMPLES);
            if is_known { member.always_proxied() } else { member }
        };
        let broker = (self == Self::Workers).then(|| Member::new(Kind::Broker { queues: total }, 0, 1, 1));
        (0..total).map(member).chain(broker).collect()
    }

    /// Runs it and adds its figures to `trial`.
    pub(crate) async fn run(self, trial: &mut Trial<'_>) -> Result<()> {
        match self {
            Self::Activator => return activator::run(trial).await,
            Self::Fronts => return fronts::run(trial, self.counts(trial.size).0).await,
            _ => {}
        }
        let copies = if self == Self::Replicas { 3 } else { 1 };
        let stage = Stage::start(trial, self.members(trial.size), copies).await?;
        match self {
            Self::Steady => {
                cost::measure(&stage, trial, FirstPanic::WaitOut).await?;
                steps(&stage, trial).await
            }
            Self::Idle => {
                cost::measure(&stage, trial, FirstPanic::MayOverlap).await?;
                wake_ups(&stage, trial).await
            }
            Self::Large => {
                cost::measure(&stage, trial, FirstPanic::MayOverlap).await?;
                failover::measure(&stage, trial).await
            }
            Self::New => reaction::admit(&stage, trial).await,
            _ => cost::measure(&stage, trial, FirstPanic::MayOverlap).await,
        }
    }
}

async fn steps(stage: &Stage, trial: &mut Trial<'_>) -> Result<()> {
    let (singles, rest) = stage.members.split_at(trial.size.samples(STEP_SAMPLES));
    let crowd = &rest[..trial.size.count(AT_ONCE)];

    let delays = Cause::Step.one_by_one(stage, singles, &trial.progress).await?;
    trial.figures.push(delays.quantile("Tenfold step until replicas first rise, median", 0.5));
    let delays = Cause::Step.at_once(stage, crowd, &trial.progress).await?;
    trial.figures.push(delays.quantile(&format!("{} revisions step at once, the last", crowd.len()), 1.0));
    Ok(())
}

/// Knative acts on a stat at once only if its latest decision for that revision is zero, and after a
/// start it has made none for a revision without data. An always proxied revision gets that decision
/// without a minute and a half of scaling to zero, so a few of those stand for the usual case.
async fn wake_ups(stage: &Stage, trial: &mut Trial<'_>) -> Result<()> {
    let samples = trial.size.samples(WAKE_SAMPLES);
    let (known, rest) = stage.members.split_at(samples);
    let (untouched, rest) = rest.split_at(samples);
    let (patched, rest) = rest.split_at(samples);
    let crowd = &rest[..trial.size.count(AT_ONCE)];
    let mut wake = Cause::wake(stage).await?;

    let delays = wake.one_by_one(stage, untouched, &trial.progress).await?;
    trial.figures.push(delays.quantile("A revision's first wake-up after a start, median", 0.5));
    let delays = wake.one_by_one(stage, known, &trial.progress).await?;
    trial.figures.push(delays.quantile("Pushed stat until replicas leave zero, median", 0.5));
    let delays = Cause::patch(stage).await?.one_by_one(stage, patched, &trial.progress).await?;
    trial.figures.push(delays.quantile("A bare patch of the scale until it shows, median", 0.5));
    let delays = wake.at_once(stage, crowd, &trial.progress).await?;
    trial.figures.push(delays.quantile(&format!("{} woken at once, p99", crowd.len()), 0.99));
    Ok(())
}
