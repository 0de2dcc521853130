//! Scrapes pods as the real collector does: a sample of them each second, into the workload's windows.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    io::ErrorKind,
    sync::Arc,
    time::Duration,
};

use bellows_collector::{Failure, Report, Series, Source, Target};
use bellows_policy::Time;
use bellows_window::ByMetric;
use tracing::debug;

use crate::{
    app::{App, Pod, Reading, SIGNAL_PER_REQUEST},
    env::Env,
    event::{Address, Event, Message},
    fact::{Fact, Witness},
    fault::Fault,
    time::{Clock, Millis, SECOND},
};

const TIMEOUT: Millis = 3 * SECOND;

struct Job {
    app: usize,
    target: Target,
    series: Arc<Series>,
    /// Where the next sample starts.
    cursor: usize,
    last_second: Option<u32>,
    /// The pods whose latest scrape failed.
    failing: BTreeMap<Arc<str>, Failure>,
    /// The scrapes that are going to time out, and when.
    hanging: Vec<(Arc<str>, Millis)>,
}

/// One second's scrapes of one target.
struct Round {
    report: Report,
    series: Arc<Series>,
    pods: usize,
    /// The sum of the answers.
    sum: Reading,
    is_busy: bool,
    /// The pods that have not answered in this round, though they may have in a later one by its end.
    silent: BTreeMap<Arc<str>, Failure>,
    /// What the controller will know once it has the report.
    facts: Vec<Fact>,
}

pub(super) struct Collector {
    owner: Address,
    jobs: BTreeMap<u64, Job>,
    /// The ids for which a round is on the agenda.
    scheduled: BTreeSet<u64>,
    /// The rounds that wait for a pod that hangs, the oldest first.
    waiting: VecDeque<Round>,
}

impl Collector {
    pub(super) fn new(owner: Address) -> Self {
        Self { owner, jobs: BTreeMap::new(), scheduled: BTreeSet::new(), waiting: VecDeque::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.jobs.len()
    }

    pub(super) fn is_scraping(&self, app: usize) -> bool {
        self.jobs.values().any(|job| job.app == app)
    }

    pub(super) fn scrape(&mut self, id: u64, app: usize, target: Target, series: Arc<Series>) {
        let (cursor, last_second, failing, hanging) = Default::default();
        let mut job = Job { app, target, series, cursor, last_second, failing, hanging };
        if let Some(old) = self.jobs.remove(&id) {
            (job.cursor, job.last_second) = (old.cursor, old.last_second);
            if old.target.source == job.target.source {
                (job.failing, job.hanging) = (old.failing, old.hanging);
            }
        }
        self.jobs.insert(id, job);
    }

    pub(super) fn stop(&mut self, id: u64) {
        self.jobs.remove(&id);
    }

    /// Puts the next round on the agenda, unless it is there. Each target has its place in the second.
    pub(super) fn schedule(&mut self, id: u64, clock: Clock, env: &mut Env) {
        if self.scheduled.insert(id) {
            let (Time(now), place) = (clock.read(env.now), 50 + id % 8 * 100);
            let next = Time((now + 1 - place).next_multiple_of(SECOND) + place);
            env.at(clock.when(next), Event::Deliver(self.owner, Message::StartRound(id)));
        }
    }

    /// Gives the report, unless the round has to wait for a pod.
    pub(super) fn start_round(
        &mut self,
        id: u64,
        clock: Clock,
        apps: &[App],
        env: &mut Env,
    ) -> Option<Report> {
        self.scheduled.remove(&id);
        self.jobs.contains_key(&id).then(|| self.schedule(id, clock, env));
        let job = self.jobs.get_mut(&id)?;
        let mut round = job.begin(id, clock.read(env.now).second())?;
        if job.ask(&mut round, self.owner.replica, &apps[job.app], env) {
            return Some(self.close(round, env));
        }
        round.report.duration = Duration::from_millis(TIMEOUT);
        self.waiting.push_back(round);
        env.at(env.now + TIMEOUT, Event::Deliver(self.owner, Message::EndRound));
        None
    }

    pub(super) fn end_round(&mut self, env: &mut Env) -> Option<Report> {
        self.waiting.pop_front().map(|round| self.close(round, env))
    }

    /// The pods that answered stand for the rest. With no answer, the second stays unknown.
    fn close(&mut self, round: Round, env: &mut Env) -> Report {
        let Round { mut report, series, pods, sum, is_busy, mut silent, facts } = round;
        if !report.answers.is_empty() {
            let scale = pods as f64 / report.answers.len() as f64;
            let total = (sum.load - sum.proxied).map(|direct| direct.max(0.0) * scale);
            ByMetric::new(series.concurrency(), series.rps()).zip_with(total, |windows, value| {
                windows.iter().for_each(|window| window.settle(report.second, value));
            });
            is_busy.then(|| series.add(report.second, [0.0; 2], true));
            (report.total, report.counts_requests) = (total.into(), true);
        }
        if let Some(job) = self.jobs.get_mut(&report.id) {
            job.time_out(env.now);
            silent.retain(|name, _| report.answers.iter().all(|(it, _)| it != name));
            let failure =
                |name: &Arc<str>| Some((name.clone(), job.failing.get(name).or(silent.get(name))?.clone()));
            report.failures = job.target.pods.iter().filter_map(|pod| failure(&pod.name)).collect();
            env.facts.extend(facts);
        }
        let (answers, failures) = (report.answers.len(), report.failures.len());
        debug!(pods, answers, failures, "scraped {:.1} for second {}", report.total[0], report.second % 1000);
        report
    }
}

impl Job {
    /// The round for `second`, unless it has had one. Seconds that a stalled process missed are unknown too.
    fn begin(&mut self, id: u64, second: u32) -> Option<Round> {
        let first = self.last_second.map_or(second, |last| last + 1);
        self.last_second = Some(second);
        for second in first.max(second - self.target.stable_window)..=second {
            self.series
                .concurrency()
                .iter()
                .chain(self.series.rps())
                .for_each(|window| window.expect(second));
        }
        (first <= second).then(|| Round {
            report: Report { id, second, ..Report::default() },
            series: self.series.clone(),
            pods: self.target.pods.len(),
            sum: Reading::default(),
            is_busy: false,
            silent: BTreeMap::new(),
            facts: Vec::new(),
        })
    }

    fn time_out(&mut self, now: Millis) {
        let due = self.hanging.extract_if(.., |(_, at)| *at <= now);
        self.failing.extend(due.map(|(name, _)| (name, Failure::Timeout)));
    }

    /// Asks a sample of the healthy pods, with another for each that refuses. Failing ones are tried
    /// again, but not waited for. Returns whether the round is over at once.
    fn ask(&mut self, round: &mut Round, replica: usize, app: &App, env: &mut Env) -> bool {
        self.time_out(env.now);
        let wanted = sample_size(self.target.pods.len());
        let names = self.target.pods.iter().map(|pod| pod.name.clone());
        let (mut failing, mut healthy): (Vec<_>, Vec<_>) =
            names.partition(|name| self.failing.contains_key(name));
        failing.retain(|name| self.hanging.iter().all(|(it, _)| it != name));
        for pods in [&mut healthy, &mut failing] {
            let offset = self.cursor.checked_rem(pods.len()).unwrap_or(0);
            pods.rotate_left(offset);
        }
        self.cursor += wanted;

        let hanging_before = self.hanging.len();
        let taken = healthy.into_iter().filter(|name| self.ask_pod(name, round, replica, app, env));
        taken.take(wanted).for_each(drop);
        let awaits_healthy = self.hanging.len() > hanging_before;
        failing.iter().take(wanted).for_each(|name| _ = self.ask_pod(name, round, replica, app, env));
        round.silent.clone_from(&self.failing);
        round
            .silent
            .extend(self.hanging[hanging_before..].iter().map(|(name, _)| (name.clone(), Failure::Timeout)));
        !awaits_healthy && (self.hanging.len() == hanging_before || !round.report.answers.is_empty())
    }

    /// Returns whether the pod has taken the connection.
    fn ask_pod(
        &mut self,
        name: &Arc<str>,
        round: &mut Round,
        replica: usize,
        app: &App,
        env: &mut Env,
    ) -> bool {
        let pod = app.pods.running(name);
        let refuses = |pod: &&Pod| {
            env.faults_on(replica)
                .any(|it| matches!(it, Fault::ScrapesRefused(every) if pod.id.is_multiple_of(every)))
        };
        let hangs = |pod: &Pod| {
            env.faults_on(replica)
                .any(|it| matches!(it, Fault::ScrapesHang(every) if pod.id.is_multiple_of(every)))
        };
        let Some(pod) = pod.filter(|pod| !refuses(pod)) else {
            self.failing.insert(name.clone(), Failure::Connect(8080, ErrorKind::ConnectionRefused));
            return false;
        };
        if pod.overloaded_until > env.now || hangs(pod) {
            self.hanging.push((name.clone(), env.now + TIMEOUT));
            return true;
        }
        self.failing.remove(name);
        let reading = app.read(pod, env.now);
        let Reading { load, proxied, .. } = as_shown(reading, &self.target.source);
        round.sum =
            Reading { load: round.sum.load + load, proxied: round.sum.proxied + proxied, ..round.sum };
        round.report.answers.push((name.clone(), load.concurrency));
        if reading.load != ByMetric::default() {
            round.is_busy = true;
            round.facts.push(Fact::Told {
                replica,
                app: self.app,
                witness: Witness::Pod(pod.id),
                seen: env.now,
            });
        }
        true
    }
}

/// What `source` shows of a pod's load.
fn as_shown(reading: Reading, source: &Source) -> Reading {
    let load = match source {
        Source::QueueProxy => return reading,
        Source::Concurrency => reading.load,
        Source::Rps => ByMetric::new(0.0, reading.load.rps),
        Source::Signal(_) => ByMetric::default().map(|()| reading.load.concurrency * SIGNAL_PER_REQUEST),
        Source::QueueProxyAndSignal(_) => panic!("the model does not cover a revision with bellows-signal"),
    };
    Reading { load, ..Reading::default() }
}

/// All of 4 pods, 7 of 10, and never more than 16.
fn sample_size(pods: usize) -> usize {
    const CONFIDENCE: f64 = 15.3664;
    (pods as f64 * CONFIDENCE / (pods as f64 + CONFIDENCE - 1.0) - 1e-9).ceil() as usize
}
