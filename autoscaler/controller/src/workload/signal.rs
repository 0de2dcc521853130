//! A workload's own signal: its scrapes and its activators' reports, on their way into its windows.

use std::{sync::Arc, time::Duration};

use bellows_collector::{Report, Source, Stat, Target};
use bellows_crds::Condition;
use bellows_diagnostics::{BySource, Gap, ScrapeTime};
use bellows_policy::{Load, ScalingMetric, Time};
use bellows_window::ByMetric;

use super::{
    health::{Health, has_left},
    reports::{self, AtPods, Reports},
    samples::Samples,
    spec::SignalSpec,
};
use crate::{index::Front, io::Effect, outbox::Outbox};

/// What a scrape showed stands for this many seconds, until the next one returns.
const SCRAPE_HOLDS_SECONDS: u32 = 2;
/// Every scrape has returned or timed out this many seconds after its own.
const SCRAPE_ENDS_SECONDS: u32 = 5;
/// A pod that is seen this many seconds after it turned ready has missed a scrape.
const SEEN_LATE_SECONDS: u32 = 2;
/// After a revision's last pod has gone, the network may take this many seconds to turn to the activators.
const REROUTE_SECONDS: u32 = 5;
/// A round that takes this long has waited for a pod.
const SLOW_ROUND: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(super) struct Signal {
    /// What the collector knows it by.
    pub(super) id: u64,
    pub(super) samples: Samples,
    pub(super) health: Health,
    pub(super) reports: Reports,
    /// What the collector is scraping.
    target: Option<Box<Target>>,
    /// What the pods added to each of the last two seconds, by the second's parity.
    scraped: [(u32, f64); 2],
    /// What the pods of a revision showed, and in which second.
    at_pods: (u32, AtPods),
    /// The second in which a pod last left the target.
    last_leaver: u32,
    /// The last second in which the pods showed any load.
    last_loaded: u32,
    /// The second in which this replica began to listen. Activators may have reported it elsewhere.
    first_second: u32,
    /// The second in which the collector was given a target after having none, until a scrape returns.
    first_asked: Option<u32>,
    /// Whether there are pods whose load counts, of which no scrape has returned yet.
    awaits_scrape: bool,
    /// Since when nothing has counted the requests that go straight to pods, until something does.
    uncounted_since: Option<u32>,
    scrape_time: Option<Arc<ScrapeTime>>,
}

impl Signal {
    pub(super) fn new(id: u64, now: Time) -> Self {
        Self { id, first_second: now.second(), ..Self::default() }
    }

    /// Follows the spec and the pods. Returns whether samples were dropped for being in another unit.
    pub(super) fn configure(
        &mut self,
        now: Time,
        front: Front,
        spec: &SignalSpec,
        target: Result<Target, Condition>,
        scrape_time: impl FnOnce() -> Arc<ScrapeTime>,
        outbox: &mut Outbox,
    ) -> bool {
        let is_reset = self.samples.configure(now, spec);
        if let (Ok(new), Some(old)) = (&target, &self.target)
            && old.pods.iter().any(|pod| has_left(&pod.name, new))
        {
            self.last_leaver = now.second();
            if (self.health.answered as usize) < old.pods.len()
                && has_idle_leaver(self.health.loads.iter(), new)
            {
                let second = self.last_scraped();
                self.samples.mark_unknown(second..=second, Gap::PodsUnwatched);
            }
        }
        self.health.follow(target.as_ref().map_err(Condition::clone), self.target.as_deref());
        let target = target.ok();
        let last_scraped = self.last_scraped();
        if self.target.is_some() && target.is_none() && last_scraped > 0 && last_scraped + 1 < now.second() {
            // The collector marks the seconds that it has missed at its next round, and there will be none.
            self.samples.mark_unknown(last_scraped + 1..=now.second() - 1, Gap::NotScraped);
        }
        match (self.target.as_deref(), &target) {
            // The pods may have been on their way out, unseen, for as long as they have shown no load.
            (Some(_), None) if front == Front::None => {
                self.uncounted_since = Some(now.second().min(self.last_loaded + 1));
            }
            (Some(_), None) if self.had_direct_load(now.second(), front) => {
                (self.uncounted_since, self.last_leaver) = (Some(now.second()), now.second());
            }
            (_, None) if self.awaits_scrape => _ = self.uncounted_since.get_or_insert(now.second()),
            (None, Some(_)) => {
                self.first_asked = Some(now.second());
                self.mark_uncounted(now.second());
            }
            _ => {}
        }
        if target.as_ref() != self.target.as_deref() || is_reset {
            self.target = target.clone().map(Box::new);
            outbox.push(match target.and_then(|target| Some((target, self.samples.open()?.clone()))) {
                Some((target, series)) => {
                    self.scrape_time.get_or_insert_with(scrape_time);
                    Effect::Scrape { id: self.id, target, series }
                }
                None => Effect::StopScraping(self.id),
            });
        }
        is_reset
    }

    pub(super) fn stop(&self, outbox: &mut Outbox) {
        self.target.iter().for_each(|_| outbox.push(Effect::StopScraping(self.id)));
    }

    /// Notes pods that have been ready since the second `since`, and are only now going to be scraped.
    pub(super) fn note_ready_pods(&mut self, now: Time, since: u32) {
        if self.target.is_some() && since + SEEN_LATE_SECONDS <= now.second() {
            self.samples.mark_unknown(since..=now.second(), Gap::PodsUnwatched);
        }
    }

    /// Notes, before [`configure`](Self::configure), whether there are ready pods whose load counts, and
    /// whether they can be scraped.
    pub(super) fn expect_scrapes(&mut self, has_pods: bool, has_target: bool) {
        self.awaits_scrape = has_pods && (self.awaits_scrape || self.target.is_none() || !has_target);
    }

    /// Takes an activator's report, of which `load` counts.
    pub(super) fn take_stat(&mut self, second: u32, stat: &Stat, load: ByMetric) {
        self.mark_unreported(second);
        let more = match self.reports.take(second, stat, load) {
            true => self.reports.count(second, self.at_pods(second)),
            // It may be in that second already.
            false => reports::beyond(load, self.samples.so_far(second)),
        };
        self.add(second, more, stat.is_busy());
        let is_rerouting = self.uncounted_since.is_some() && second < self.last_leaver + REROUTE_SECONDS;
        self.mark_uncounted(second);
        if second <= self.first_second && stat.is_busy() {
            self.samples.mark_unknown(second..=self.first_second, Gap::ActivatorSilent);
        } else if second <= self.first_second && self.target.is_some() {
            self.samples.mark_unknown(second..=self.first_second, Gap::NotScraped);
        }
        if self.awaits_scrape {
            self.samples.mark_unknown(second..=second, Gap::NotScraped);
        }
        if self.target.is_none() && (self.awaits_scrape || is_rerouting) {
            self.uncounted_since = Some(second);
        }
    }

    pub(super) fn take_report(&mut self, now: Time, report: Report, metric: ScalingMetric) {
        self.scrape_time.iter().for_each(|histogram| histogram.observe(report.duration));
        let Some(target) = &self.target else { return };
        let (pods, is_of_queue_proxies) = (target.pods.len(), target.source == Source::QueueProxy);
        let (second, total) = (report.second, report.load());
        self.awaits_scrape = false;
        // The collector marks the seconds between two rounds, and knows nothing of those before its first.
        if let Some(asked) = self.first_asked.take().filter(|asked| asked + 1 < second) {
            self.samples.mark_unknown(asked + 1..=second - 1, Gap::NotScraped);
        }
        self.scraped[second as usize % 2] = (second, self.samples.pick(total));
        if total != ByMetric::default() {
            self.last_loaded = self.last_loaded.max(second);
        }
        let sum: f64 = report.answers.iter().map(|(_, load)| load).sum();
        let mean = (!report.answers.is_empty()).then(|| sum / report.answers.len() as f64);
        // A pod that has left is not among the failures, even if the round waited for it in vain.
        let may_miss_leaver = report.duration >= SLOW_ROUND && self.last_leaver >= second;
        if mean
            .is_some_and(|mean| may_miss_leaver || self.health.misses_busy_pods(&report, mean, metric, pods))
        {
            self.samples.mark_unknown(second..=second, Gap::BusyPodsSilent);
        }
        if !report.through_service
            && has_idle_leaver(report.answers.iter().map(|(pod, load)| (pod, load)), target)
        {
            self.samples.mark_unknown(second..=second, Gap::PodsUnwatched);
        }
        self.health.take_report(report, target, now);
        if let Some(mean) = mean.filter(|_| is_of_queue_proxies) {
            let proxied = (mean * pods as f64 - total.concurrency).max(0.0);
            self.take_ways(second, AtPods { direct: total.concurrency, proxied });
        }
        let more = self.reports.count(second, self.at_pods(second));
        if more != ByMetric::default() {
            self.add(second, more, true);
        }
    }

    /// Takes the ways by which the requests on a revision's pods have come.
    fn take_ways(&mut self, second: u32, pods: AtPods) {
        if !self.reports.account_for(second, pods) {
            self.samples.mark_unknown(second..=second, Gap::ActivatorSilent);
        }
        // Pods and activators measure at different moments, and so may both miss what moves between them.
        if pods.have_moved(self.at_pods(second)) {
            // A move may take two scrapes to show, after the activators' reports have already fallen.
            let earliest = second.saturating_sub(SCRAPE_HOLDS_SECONDS);
            let is_short =
                self.samples.at(earliest).is_some() && pods.exceed(self.samples.so_far(earliest).concurrency);
            self.samples.mark_unknown(earliest + u32::from(!is_short)..=second, Gap::RequestsMoved);
        }
        self.doubt_last_ways(second, false);
        self.at_pods = (second, pods);
    }

    /// If activators reported less than the pods last showed, the rest may have moved to the direct way. Only
    /// the next second's scrape can tell, and by `second` that may be overdue. There is no waiting for it if the
    /// revision `is_served` directly by now, since the requests are then bound to move.
    fn doubt_last_ways(&mut self, second: u32, is_served: bool) {
        let (scraped, pods) = self.at_pods;
        let is_moving = is_served && pods.proxied > 0.0;
        if second > scraped + u32::from(!is_moving)
            && self.samples.at(scraped).is_some()
            && pods.exceed(self.samples.so_far(scraped).concurrency)
        {
            self.samples.mark_unknown(scraped..=scraped, Gap::RequestsMoved);
        }
    }

    /// Whether the pods have just had requests that no activator counted, and that are now to come to one.
    fn had_direct_load(&self, second: u32, front: Front) -> bool {
        match front {
            Front::Standby => second <= self.last_loaded + SCRAPE_HOLDS_SECONDS,
            _ => self.at_pods(second).direct > 0.0,
        }
    }

    /// The latest second whose scrape has returned, or 0.
    fn last_scraped(&self) -> u32 {
        self.scraped[0].0.max(self.scraped[1].0)
    }

    fn at_pods(&self, second: u32) -> AtPods {
        let (scraped, pods) = self.at_pods;
        if second <= scraped + SCRAPE_HOLDS_SECONDS { pods } else { AtPods::default() }
    }

    fn add(&mut self, second: u32, load: ByMetric, is_busy: bool) {
        let is_deferred =
            matches!(self.target.as_deref(), Some(Target { source: Source::QueueProxyAndSignal(_), .. }));
        self.samples.add(second, load, is_busy, is_deferred);
    }

    fn mark_uncounted(&mut self, through: u32) {
        if let Some(since) = self.uncounted_since.take() {
            self.samples.open();
            self.samples.mark_unknown(since..=through.max(since), Gap::NotScraped);
        }
    }

    fn mark_unreported(&mut self, before: u32) {
        if let Some(seconds) = self.reports.unreported(before) {
            self.samples.open();
            self.samples.mark_unknown(seconds, Gap::ActivatorSilent);
        }
    }

    /// See [`Samples::read`]. A revision `is_served` if its traffic is to go straight to the pods.
    pub(super) fn read(&mut self, now: Time, blind_since: Option<Time>, is_served: bool) -> Option<Load> {
        self.mark_unreported(now.second());
        if self.target.is_some() {
            self.doubt_last_ways(now.second(), is_served);
            // After a pause, this may come before the round in which the collector marks what it has missed.
            let last = self.first_asked.unwrap_or(self.last_scraped());
            if last + SCRAPE_ENDS_SECONDS < now.second() {
                self.samples.mark_unknown(last + 1..=now.second() - 1, Gap::NotScraped);
            }
        }
        let load = self.samples.read(now, blind_since, self.target.is_some());
        if load.is_none() && self.target.is_none() {
            self.samples.close();
        }
        load
    }

    /// The load of the last closed second, or of the open one if that is the first.
    pub(super) fn by_source(&self, now: Time) -> Option<BySource> {
        let seconds = [now.second().saturating_sub(1), now.second()];
        let (second, total) =
            seconds.into_iter().find_map(|second| Some((second, self.samples.at(second)?)))?;
        let pods =
            self.scraped.iter().find(|(at, _)| *at == second).map_or(0.0, |&(_, pods)| pods.min(total));
        Some(BySource { pods, activators: ((total - pods) * 1e6).round() / 1e6 })
    }
}

/// Whether a pod that is no longer in `target` showed no load beside others that did. It may have been on its
/// way out, and then a sample with it stands for too little.
fn has_idle_leaver<'a>(
    mut loads: impl Iterator<Item = (&'a Arc<str>, &'a f64)> + Clone,
    target: &Target,
) -> bool {
    loads.clone().any(|(pod, &load)| load == 0.0 && has_left(pod, target))
        && loads.any(|(_, &load)| load > 0.0)
}
