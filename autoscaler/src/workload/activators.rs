//! What Bellows's own activators say of a plain workload that has hosts.
//!
//! Each reports once a second while the workload has pods, even with nothing in flight. A report
//! thus shows that an activator is connected and routes to it, also through another replica.

use std::collections::HashMap;

use bellows_collector::Stat;
use bellows_crds::{Condition, NO_POD_WANTED, Truth};
use bellows_policy::Time;

use super::{Context, Workload};
use crate::diagnostics::AtActivators;

/// An activator counts as connected for this many seconds after a report.
const FRESH_SECONDS: u32 = 4;
/// One that falls silent with requests in flight may still have them for this long.
const MISSED_SECONDS: u32 = 120;
const MAX_ACTIVATORS: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Activators {
    latest: HashMap<Box<str>, Latest>,
    /// Whether an activator is connected, and none is missed.
    pub(super) heard: bool,
}

#[derive(Debug, Default)]
struct Latest {
    second: u32,
    /// What it has added to that second's concurrency and requests.
    counted: [f64; 2],
    in_flight: f64,
    held: f64,
}

impl Activators {
    /// Returns the load that `stat` adds to `second`. A first request is reported ahead of its
    /// second's report, so of two in one second the larger counts. If the pods are `scraped`, they
    /// tell of the requests that have reached them, and only those that are held count.
    pub(super) fn take(&mut self, second: u32, stat: &Stat, scraped: bool) -> [f64; 2] {
        // What one activator passes to another is that one's to count.
        let own = [stat.concurrency - stat.proxied_concurrency, stat.requests - stat.proxied_requests];
        let load = if scraped { [stat.held_concurrency, 0.0] } else { own.map(|load| load.max(0.0)) };
        if self.latest.len() >= MAX_ACTIVATORS && !self.latest.contains_key(&*stat.pod_name) {
            return load;
        }
        let latest = self.latest.entry(stat.pod_name.as_str().into()).or_default();
        if second < latest.second {
            return load;
        }
        let before = if second == latest.second { latest.counted } else { [0.0; 2] };
        let counted = [0, 1].map(|metric| load[metric].max(before[metric]));
        *latest = Latest { second, counted, in_flight: own[0].max(0.0), held: stat.held_concurrency };
        [0, 1].map(|metric| counted[metric] - before[metric])
    }

    /// Brings [`heard`](Self::heard) up to date, and says whether that changed it.
    pub(super) fn review(&mut self, now: Time) -> bool {
        let age = |latest: &Latest| now.second().saturating_sub(latest.second);
        self.latest
            .retain(|_, it| age(it) <= if it.in_flight > 0.0 { MISSED_SECONDS } else { FRESH_SECONDS });
        let heard = !self.latest.is_empty() && self.latest.values().all(|it| age(it) <= FRESH_SECONDS);
        std::mem::replace(&mut self.heard, heard) != heard
    }

    pub(super) fn tally(&self, now: Time) -> AtActivators {
        let mut tally = AtActivators::default();
        for latest in self.latest.values() {
            if now.second().saturating_sub(latest.second) > FRESH_SECONDS {
                tally.missed += 1;
            } else {
                tally.reporting += 1;
                tally.in_flight += latest.in_flight;
                tally.held += latest.held;
            }
        }
        tally
    }
}

impl Workload {
    /// `ScaleToZero`, for a plain workload.
    pub(super) fn zero_condition(&self, context: Context) -> Condition {
        let condition = |status| Condition::new("ScaleToZero", status).with_severity("Info");
        let stays = |why: &str| {
            condition(Truth::False).because("NoActivator", format!("{why}, so it keeps at least one pod"))
        };
        let is_asleep = self.scaling.as_ref().is_some_and(|scaling| scaling.target.replicas == Some(0));
        match self.activators.as_deref() {
            None => stays("nothing can wake this workload without bellows-hosts"),
            Some(_) if self.scaling.as_ref().is_some_and(|scaling| scaling.is_letting_go()) => {
                condition(Truth::True).because(NO_POD_WANTED, "the last pod is going, or has gone")
            }
            Some(activators) if activators.heard || is_asleep => condition(Truth::True),
            Some(activators) if activators.tally(context.now).missed > 0 => {
                stays("an activator fell silent with requests in flight for this workload")
            }
            Some(_) => stays("no connected activator routes to this workload"),
        }
    }

    /// `HostsRouted`, if the PodAutoscaler has hosts.
    pub(super) fn hosts_condition(&self, context: Context) -> Option<Condition> {
        let hosts = &context.objects.autoscaler.as_ref().filter(|it| !it.hosts.is_empty())?.hosts;
        let mut lost = hosts.iter().filter_map(|(host, _)| {
            Some((host, context.cluster.hosts.owner(host).filter(|&owner| *owner != self.key)?))
        });
        let condition = |status| Condition::new("HostsRouted", status).with_severity("Warning");
        let Some((host, owner)) = lost.next() else { return Some(condition(Truth::True)) };
        let message = match lost.count() {
            0 => format!("{host} goes to {owner}, whose claim is older"),
            more => format!("{host} goes to {owner}, whose claim is older; {more} more are taken too"),
        };
        Some(condition(Truth::False).because("HostTaken", message))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stat(name: &str, concurrency: f64, held_concurrency: f64) -> Stat {
        Stat { pod_name: name.into(), concurrency, held_concurrency, ..Stat::default() }
    }

    #[test]
    fn a_first_request_counts_once_and_activators_add_up() {
        let mut activators = Activators::default();
        let reports = [(10, "a", 1.0), (10, "a", 3.0), (10, "b", 2.0), (10, "a", 0.5), (11, "a", 3.0)];
        let added =
            reports.map(|(second, name, load)| activators.take(second, &stat(name, load, 0.0), false)[0]);
        assert_eq!(added, [1.0, 2.0, 2.0, 0.0, 3.0]);
    }

    #[test]
    fn beside_a_signal_only_held_requests_count() {
        assert_eq!(Activators::default().take(10, &stat("a", 10.0, 4.0), true), [4.0, 0.0]);
    }

    #[test]
    fn an_activator_that_falls_silent_is_missed_only_if_it_had_requests() {
        let heard_at = |in_flight, second| {
            let mut activators = Activators::default();
            activators.take(10, &stat("gone", in_flight, 0.0), false);
            activators.take(second, &stat("here", 0.0, 0.0), false);
            activators.review(Time::from_second(second));
            activators.heard
        };
        assert_eq!([heard_at(0.0, 20), heard_at(1.0, 20), heard_at(1.0, 131)], [true, false, true]);
    }
}
