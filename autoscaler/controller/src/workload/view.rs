//! All that is known of a workload at one instant. Statuses, rows and Events are functions of it.

use std::{ops::Deref, time::Duration};

use bellows_crds::{Condition, Truth, settings::Problem};
use bellows_diagnostics::{Denied, Traffic, Winners};
use bellows_policy::{
    Learned, Load, Plan, Settings, Time,
    signals::{Readability, SignalState},
    sizing::LOADED,
};

use super::{
    fronting::Fronting,
    history::History,
    listed::{Followed, Listed},
    reports::Reports,
    scaler::Scaler,
    signal::Signal,
    sizer::Sizer,
    spec::Spec,
    symptoms::Symptoms,
};
use crate::{
    api::Kind,
    index::{Front, Pods},
    key::Key,
    reason::Reason,
    signal_list::Source,
    world::Observed,
    write::Lane,
};

/// A new owner leaves the old one's figures alone for this long, until it has its own.
const HANDOVER: Duration = Duration::from_secs(4);

/// What a workload remembers.
#[derive(Debug)]
pub(crate) struct State {
    pub(super) key: Key,
    pub(super) adopted: Time,
    /// Whether an earlier owner left a status on the Metric.
    pub(super) is_inherited: bool,
    pub(super) spec: Spec,
    pub(super) pods: Pods,
    /// That of the Metric with the workload's own name.
    pub(super) signal: Signal,
    /// Present if it has listed signals, or its pods are sized.
    pub(super) listed: Option<Box<Listed>>,
    pub(super) sizer: Option<Box<Sizer>>,
    pub(super) fronting: Option<Box<Fronting>>,
    /// That of its own signal, at the last step.
    pub(super) load: Option<Load>,
    pub(super) scaler: Option<Box<Scaler>>,
    pub(super) symptoms: Symptoms,
    /// Absent while there is nothing to show.
    pub(super) history: Option<Box<History>>,
    /// The writes that were refused for want of a permission, each with when to forget that.
    pub(super) refused: Vec<(Lane, Denied, Time)>,
    /// The listed signals' Metrics whose latest write has not succeeded, the latest last.
    pub(super) failed_metrics: Vec<Box<str>>,
}

#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(super) state: &'a State,
    pub(super) seen: Observed<'a>,
}

impl Deref for View<'_> {
    type Target = State;

    fn deref(&self) -> &State {
        self.state
    }
}

impl<'a> View<'a> {
    /// The signal of the Metric with the workload's own name.
    pub(super) fn signal(self) -> &'a Signal {
        &self.state.signal
    }

    pub(super) fn listed_signals(self) -> impl Iterator<Item = (&'a Followed, &'a SignalState)> {
        self.state.listed.iter().flat_map(|listed| listed.signals.iter().zip(&listed.states))
    }

    pub(super) fn winners(self) -> Option<&'a Winners> {
        Some(&self.state.scaler.as_ref()?.winners)
    }

    /// The pods that `keep-busy` keeps, if the plan wants fewer.
    pub(super) fn kept_busy(self) -> Option<u32> {
        let (floor, want) = (self.scaler.as_ref()?.target.busy_floor, self.plan()?.want?);
        (want < floor).then_some(floor)
    }

    /// The share of its target load that each ready pod has, by the signal that gives the highest, if
    /// all of them are known.
    pub(super) fn share_of_target(self) -> Option<f64> {
        let (ready, level) =
            (f64::from(self.pods.counts.ready.max(1)), |load: Load| load.stable.max(load.panic));
        let listed = self.listed_signals().filter(|(_, it)| !it.rule.is_usage).map(|(signal, it)| {
            let share = it.rule.target.map(|target| level(it.load) / target / ready);
            // One message keeps a worker as busy as five do, and a query may be of a queue too.
            match (&signal.spec.source, share) {
                (Source::Query(_), Some(share)) if share < LOADED => share,
                (Source::Query(_), Some(_)) => 1.0,
                (source, Some(share)) if !source.is_outside() => share,
                _ => f64::from(level(it.load) > 0.0),
            }
        });
        let shares = listed.chain(self.load.map(|load| level(load) / self.spec.signal.per_pod / ready));
        let is_uncounted = self.spec.has_only_listed_signals();
        let is_known = match self.load {
            Some(load) => !load.poor_coverage,
            // Activators say nothing of an idle revision.
            None => is_uncounted || (!self.spec.is_scraped() && self.seen.now >= self.handover_end()),
        };
        let are_known =
            self.listed_signals().all(|(_, it)| it.rule.is_usage || it.readability == Readability::Readable);
        // A workload that scales on its use alone is at its target by that.
        let share = shares.reduce(f64::max).unwrap_or(f64::from(is_uncounted));
        (is_known && are_known).then_some(share)
    }

    pub(super) fn settings(self) -> Option<&'a Settings> {
        self.state.spec.settings.as_deref()
    }

    pub(super) fn plan(self) -> Option<&'a Plan> {
        self.state.scaler.as_ref()?.plan.as_ref()
    }

    pub(super) fn learned(self) -> Option<&'a Learned> {
        Some(self.state.scaler.as_ref()?.policy.as_ref()?.learned())
    }

    pub(super) fn replicas(self) -> Option<u32> {
        self.scaler.as_ref()?.target.replicas
    }

    pub(super) fn wanted(self) -> Option<u32> {
        self.scaler.as_ref()?.target.wanted
    }

    /// The pods that an unfinished rollout keeps, if the plan wants fewer.
    pub(super) fn kept_for_rollout(self) -> Option<u32> {
        let (floor, want) = (self.scaler.as_ref()?.target.rollout_floor, self.plan()?.want?);
        (want < floor).then_some(floor)
    }

    /// The reports of Bellows's own activators, for a workload that has them in front.
    pub(super) fn activators(self) -> Option<&'a Reports> {
        self.spec.front.has_activators().then_some(&self.signal().reports)
    }

    /// Why its front Service keeps it from sleeping, if it does.
    pub(super) fn kept_awake(self) -> Option<(Reason, String)> {
        let name = self.spec.front_service()?;
        if let Some(problem) = self.fronting.as_ref()?.problem() {
            return Some((Reason::NotFronted, problem.message.to_string()));
        }
        let is_unread = self.spec.is_scraped() && self.ready().status == Truth::False;
        let message = format!(
            "requests go straight to the pods of Service {name}, and no signal shows them; set bellows-signal, \
             or use a Service with no selector"
        );
        let is_blind = self.spec.front == Front::Standby && (is_unread || !self.spec.has_request_signal());
        is_blind.then_some((Reason::NoRequestSignal, message))
    }

    pub(super) fn mode(self) -> Traffic {
        match self.load {
            _ if self.plan().is_some_and(|plan| plan.panic.is_some()) => Traffic::Panic,
            Some(load) if load.is_present() => Traffic::Stable,
            _ if self.listed_signals().any(|(_, signal)| signal.load.requests_seen) => Traffic::Stable,
            _ => Traffic::Idle,
        }
    }

    pub(super) fn handover_end(self) -> Time {
        self.adopted + HANDOVER
    }

    pub(super) fn is_handing_over(self) -> bool {
        self.is_inherited && self.seen.now < self.handover_end()
    }

    fn kinds_watched(self) -> impl Iterator<Item = Kind> {
        [Kind::Deployment].iter().chain(self.seen.objects.kinds_needed()).copied()
    }

    /// Whether the objects that it depends on have all been listed. Until then nothing is decided.
    pub(super) fn is_listed(self) -> bool {
        self.kinds_watched().all(|kind| self.seen.world.watches.is_synced(kind))
    }

    /// The permissions that its watches and its writes lack.
    pub(crate) fn denied(self) -> impl Iterator<Item = &'a Denied> {
        let kinds = self.kinds_watched().chain(self.spec.front_service().map(|_| Kind::EndpointSlice));
        let watches = kinds.filter_map(move |kind| self.seen.world.watches.denied(kind));
        let usage = self.state.listed.as_ref().and_then(|listed| listed.denied());
        watches.chain(self.state.refused.iter().map(|(_, denied, _)| denied)).chain(usage)
    }

    /// The Metric's `Ready`. What an earlier scrape found stands until the next one returns.
    pub(super) fn ready(self) -> Condition {
        if let Err(problem) = self.spec.annotations.signal() {
            return Reason::InvalidSignal.makes("Ready", Truth::False, problem.to_string());
        }
        let published = self.seen.objects.metric.as_ref().filter(|metric| metric.is_observed());
        let standing =
            self.signal().health.ready.as_deref().or(published.and_then(|it| it.conditions.get("Ready")));
        let waiting = || Reason::Collecting.makes("Ready", Truth::Unknown, "waiting for the first scrape");
        standing.cloned().unwrap_or_else(waiting)
    }

    /// The condition `kind` as false, if one of its children belongs to something else.
    pub(super) fn not_owned(self, kind: &str) -> Option<Condition> {
        let child = self.seen.objects.not_owned()?.resource().kind;
        let message = format!("{child} {} exists and belongs to something else", self.key.name());
        Some(Reason::NotOwned.makes(kind, Truth::False, message))
    }

    /// The warning about bad and unknown annotations, if there are any.
    pub(super) fn settings_valid(self) -> Option<Condition> {
        let problems = &self.spec.problems;
        let is_invalid = problems.iter().any(|problem| matches!(problem, Problem::Invalid { .. }));
        let message = problems.iter().map(Problem::to_string).reduce(|all, next| format!("{all}. {next}"))?;
        Some(
            if is_invalid { Reason::InvalidSetting } else { Reason::UnknownSetting }
                .warns("SettingsValid", message),
        )
    }

    /// The warning about a missing permission, if there is one.
    pub(super) fn permitted(self) -> Option<Condition> {
        Some(Reason::Forbidden.warns("Permitted", self.denied().min()?.to_string()))
    }
}
