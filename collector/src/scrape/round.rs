//! One second's scrape of one target.

use std::{cell::Cell, collections::HashMap, rc::Rc, sync::Arc, time::Duration};

use bellows_window::{ByMetric, sample_size};
use futures::{StreamExt, stream::FuturesUnordered};
use http::HeaderValue;
use tokio::time::{Instant, timeout_at};

use super::{mesh, pod::Pod, sampling::Tally, shared::Shared, turns::Turns};
use crate::{Failure, Mesh, Report, Series, Source, Target, series::Reading, services::TIMEOUT};

/// A pod that fails this soon is replaced by another in the same round.
const REPLACE_WITHIN: Duration = Duration::from_secs(1);
/// Seconds of scraping through the Service before the pods are tried directly again.
const DIRECT_RETRY_SECONDS: u32 = 10;

/// A target as it stands, with the state of its pods. A new list of pods makes a new job.
pub(super) struct Job {
    id: u64,
    target: Target,
    series: Arc<Series>,
    pods: Vec<Rc<Pod>>,
    turns: Rc<Turns>,
    /// Where the next sample starts. It moves on each round, so that every pod has its turn.
    cursor: Cell<usize>,
    /// The last second that had a round.
    last_second: Cell<Option<u32>>,
    /// Before this second, scrapes go through the Service.
    direct_from: Cell<u32>,
}

impl Job {
    /// Takes over the connections and counters of the pods that `previous` had too.
    pub(super) fn new(
        id: u64,
        target: Target,
        series: Arc<Series>,
        mesh: Mesh,
        previous: Option<&Job>,
    ) -> Self {
        let comparable = previous.filter(|job| job.target.source == target.source);
        let known: HashMap<_, _> =
            comparable.iter().flat_map(|job| &job.pods).map(|pod| (&pod.endpoint.name, pod)).collect();
        let mesh_host = HeaderValue::from_str(&target.service).ok().filter(|_| mesh == Mesh::Addressable);
        let pods = target.pods.iter().map(|endpoint| match known.get(&endpoint.name) {
            Some(&pod) if pod.endpoint == *endpoint => pod.clone(),
            _ => Rc::new(Pod::new(endpoint.clone(), mesh_host.as_ref())),
        });
        let pods = pods.collect();
        Self {
            id,
            target,
            series,
            pods,
            turns: previous.map(|job| job.turns.clone()).unwrap_or_default(),
            cursor: Cell::new(previous.map_or(0, |job| job.cursor.get())),
            last_second: Cell::new(previous.and_then(|job| job.last_second.get())),
            direct_from: Cell::new(previous.map_or(0, |job| job.direct_from.get())),
        }
    }

    /// The round for `second`, unless it has had one.
    pub(super) fn round(
        self: &Rc<Self>,
        second: u32,
        shared: &Rc<Shared>,
    ) -> Option<impl Future<Output = ()> + use<>> {
        let next = self.last_second.get().map_or(second, |last| last + 1);
        if second < next {
            return None;
        }
        self.last_second.set(Some(second));
        let counted = self.series.pushed(second);
        // Seconds that a stalled process missed are unknown too, or they would count as zeros.
        (next.max(second.saturating_sub(self.target.stable_window))..=second)
            .for_each(|s| self.series.expect(s));
        let round = Round {
            report: Report { id: self.id, second, ..Report::default() },
            tally: Tally::default(),
            silent: self.pods.iter().filter_map(|pod| pod.latest_failure()).collect(),
            started: Instant::now(),
            job: self.clone(),
            shared: shared.clone(),
            second,
            counted,
        };
        Some(round.run())
    }

    /// The pods in the order in which to ask them: first those that answered last time, and among
    /// them first those that have run for a stable window.
    fn candidates(&self, second: u32, wanted: usize) -> (Vec<&Rc<Pod>>, Vec<&Rc<Pod>>) {
        // A rate needs the same pod twice in a row, so its sample moves by one pod only.
        let stride =
            if self.target.source.query().is_some_and(|query| query.has_rate()) { 1 } else { wanted };
        let cursor = self.cursor.replace(self.cursor.get().wrapping_add(stride));
        let is_young =
            |pod: &&Rc<Pod>| second.saturating_sub(pod.endpoint.started) < self.target.stable_window;
        let (mut failing, healthy): (Vec<_>, Vec<_>) = self.pods.iter().partition(|pod| pod.is_failing());
        failing.retain(|pod| pod.scrapes_in_flight.get() == 0);
        let (mut young, mut seasoned): (Vec<_>, Vec<_>) = healthy.into_iter().partition(is_young);
        for pods in [&mut seasoned, &mut young, &mut failing] {
            let offset = cursor.checked_rem(pods.len()).unwrap_or(0);
            pods.rotate_left(offset);
        }
        seasoned.append(&mut young);
        (seasoned, failing)
    }
}

struct Round {
    job: Rc<Job>,
    shared: Rc<Shared>,
    second: u32,
    started: Instant,
    /// What had been pushed into this second when the round began.
    counted: ByMetric,
    tally: Tally,
    /// The pods that have failed this round or came into it failing. A later round may end first, and its
    /// answers say nothing of this second.
    silent: HashMap<Arc<str>, Failure>,
    report: Report,
}

impl Round {
    async fn run(mut self) {
        let (job, shared) = (self.job.clone(), self.shared.clone());
        let mesh = if job.target.source == Source::QueueProxy { shared.mesh } else { Mesh::Disabled };
        if mesh == Mesh::Enabled || self.second < job.direct_from.get() {
            Box::pin(self.ask_service()).await;
            return self.close();
        }

        let deadline = self.started + TIMEOUT;
        let wanted = sample_size(job.pods.len());
        let (healthy, failing) = job.candidates(self.second, wanted);
        let mut healthy = healthy.into_iter();
        let ask = |pod, awaited| attempt(pod, awaited, &job, &shared, deadline);
        let mut attempts: FuturesUnordered<_> =
            healthy.by_ref().take(wanted).map(|pod| ask(pod, true)).collect();
        // Failing pods are tried again, but not waited for: one that hangs would delay every round.
        let mut awaited = attempts.len();
        attempts.extend(failing.into_iter().take(wanted).map(|pod| ask(pod, false)));

        while awaited > 0 || self.report.answers.is_empty() {
            let Some((pod, was_awaited, reading)) = attempts.next().await else { break };
            awaited -= usize::from(was_awaited);
            match pod.latest_failure() {
                Some((name, failure)) => self.silent.insert(name, failure),
                None if self.silent.is_empty() => None,
                None => self.silent.remove(&pod.endpoint.name),
            };
            if let Some(reading) = reading {
                self.count(pod.endpoint.name.clone(), &reading);
            } else if was_awaited
                && pod.is_failing()
                && self.started.elapsed() < REPLACE_WITHIN
                && let Some(spare) = healthy.next()
            {
                attempts.push(ask(spare, true));
                awaited += 1;
            }
        }
        if mesh == Mesh::Auto && self.report.answers.is_empty() && self.is_blocked_by_mesh() {
            Box::pin(self.ask_service()).await;
            if self.report.through_service {
                job.direct_from.set(self.second + DIRECT_RETRY_SECONDS);
            }
        }
        self.close();
        while attempts.next().await.is_some() {}
    }

    fn is_blocked_by_mesh(&self) -> bool {
        self.job.pods.iter().all(|pod| matches!(*pod.failure.borrow(), Some(Failure::Status(502 | 503))))
    }

    async fn ask_service(&mut self) {
        let job = self.job.clone();
        match mesh::scrape(&self.shared.services, &job.target, self.started + TIMEOUT).await {
            Ok(stats) => {
                self.report.through_service = true;
                stats.iter().for_each(|stat| self.count(stat.pod_name.as_str().into(), &Reading::from(stat)));
            }
            Err(failure) => {
                self.report.service_failure = Some(failure);
                job.direct_from.set(0);
            }
        }
    }

    fn count(&mut self, pod: Arc<str>, reading: &Reading) {
        self.tally.add(reading);
        self.report.answers.push((pod, reading.load.concurrency));
    }

    /// Records the second and reports on it. With no answer the second stays unknown.
    fn close(self) {
        let Self { job, second, mut report, mut silent, .. } = self;
        let mut total = self.tally.total(job.pods.len());
        if let Some(total) = &mut total {
            if !self.shared.activators_report {
                total.proxied = ByMetric::default();
            }
            let is_signal = matches!(job.target.source, Source::QueueProxyAndSignal(_));
            let direct = (total.load - total.proxied).map(|direct| direct.max(0.0));
            report.total = if is_signal { total.load } else { direct }.into();
        }
        match (&job.target.source, &total) {
            (Source::QueueProxyAndSignal(_), total) => {
                job.series.settle_signal(second, total.as_ref(), self.counted)
            }
            (_, Some(total)) => job.series.settle(second, total),
            (_, None) => {}
        }
        if !report.through_service {
            let failure =
                |pod: &Rc<Pod>| pod.latest_failure().or_else(|| silent.remove_entry(&pod.endpoint.name));
            report.failures = job.pods.iter().filter_map(failure).collect();
        }
        report.counts_requests = total.is_some_and(|total| total.busy.is_some());
        report.duration = self.started.elapsed();
        self.shared.report(report);
    }
}

/// Scrapes one pod and notes on it how that went.
async fn attempt<'p>(
    pod: &'p Rc<Pod>,
    awaited: bool,
    job: &Job,
    shared: &Shared,
    deadline: Instant,
) -> (&'p Rc<Pod>, bool, Option<Reading>) {
    pod.scrapes_in_flight.update(|count| count + 1);
    let scrape = pod.scrape(&job.target.source, &shared.budget, &job.turns);
    let result = timeout_at(deadline, scrape).await.unwrap_or(Err(Failure::Timeout));
    pod.scrapes_in_flight.update(|count| count - 1);
    if let Err(failure) = &result {
        (shared.on_failure)(failure);
    }
    pod.failure.replace(result.as_ref().err().cloned());
    (pod, awaited, result.ok().flatten())
}
