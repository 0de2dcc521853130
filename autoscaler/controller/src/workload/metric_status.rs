//! The Metric's status, and when it is worth writing.

use std::time::Duration;

use bellows_crds::{Condition, Conditions, MetricStatus, Truth};
use bellows_diagnostics::{Fingerprint, Stored, format::to_date, panic_cause, publish};
use bellows_policy::{Learned, Saved, Time};

use super::{
    rows::{fingerprint, snapshot},
    scaler::stored_history,
    signal_metrics::signals_readable,
    sizes::unsaved_usage,
    verdict::{stored_or_healthy, while_unlisted},
    view::View,
};
use crate::{index::Metric, reason::Reason, write::Priority};

/// The least time between two writes that only refresh figures.
const REFRESH_AFTER: Duration = Duration::from_secs(10);
/// Unsaved state this old no longer waits for the budget of refreshes.
const STATE_OVERDUE: Duration = Duration::from_secs(60);

pub(super) fn status(view: View) -> Option<MetricStatus> {
    let metric = view.seen.objects.metric.as_deref()?;
    let conditions = conditions(view, metric);
    if !view.is_listed() {
        // A merge patch leaves the rest as it is.
        return Some(MetricStatus { conditions, ..MetricStatus::default() });
    }
    let history = unsaved_history(view).or(stored_history(view.seen));
    let annotations = publish(
        &snapshot(view),
        Stored { saved: saved(view).as_ref(), learned: history, usage: unsaved_usage(view) },
    );
    Some(MetricStatus { annotations, conditions, observed_generation: Some(metric.meta.generation) })
}

fn conditions(view: View, metric: &Metric) -> Conditions {
    let (previous, now) = (&metric.conditions, to_date(view.seen.now));
    if !view.is_listed() {
        return while_unlisted(view, previous);
    }
    let panicking = view.plan().map(|plan| match plan.panic {
        Some(panic) => {
            let reason = if panic.cause.is_some() { Reason::LoadOverThreshold } else { Reason::NoHistory };
            reason.makes("Panicking", Truth::True, panic_cause(&panic))
        }
        None => Condition::new("Panicking", Truth::False),
    });
    let trouble = view.signal().health.trouble(view.pods.counts.ready);
    let conditions = [
        Some(view.ready()),
        panicking.map(|condition| condition.with_severity("Info")),
        trouble.map(|trouble| Reason::PodsFailing.warns("AllPodsScraped", trouble)),
        signals_readable(view),
        view.settings_valid(),
        view.permitted(),
        stored_or_healthy(view, previous),
    ];
    Conditions::following(previous, now, conditions.into_iter().flatten())
}

/// How urgently the status has to be written. Without `thorough`, conditions are taken to be as they
/// were at the last call.
pub(super) fn due(view: View, thorough: bool) -> Option<Priority> {
    let (now, metric) = (view.seen.now, view.seen.objects.metric.as_deref()?);
    if !view.is_listed() {
        return (conditions(view, metric) != metric.conditions).then_some(Priority::Routine);
    }
    if thorough && !(metric.is_observed() && view.is_handing_over()) {
        let conditions = conditions(view, metric);
        if !metric.is_observed() || conditions.get("Ready") != metric.conditions.get("Ready") {
            return Some(Priority::Routine);
        } else if conditions != metric.conditions {
            return Some(Priority::Report);
        }
    }
    if view.is_handing_over() {
        return None;
    }
    let Some(published) = &metric.published.fingerprint else { return Some(Priority::Report) };
    let (present, age) = (fingerprint(view), now.since(published.at));
    if present.digest.urgent != published.digest.urgent || (age >= STATE_OVERDUE && has_unsaved_state(view)) {
        return Some(Priority::Report);
    }
    // Another replica's clock may be ahead.
    let is_old = age >= REFRESH_AFTER || published.at > now + REFRESH_AFTER;
    (is_old && has_drifted(view, &present, published)).then_some(Priority::Refresh)
}

/// When a write that is being held back becomes due.
pub(super) fn next(view: View) -> Option<Time> {
    if view.is_handing_over() {
        return Some(view.handover_end());
    }
    let published = view.seen.objects.metric.as_ref()?.published.fingerprint.as_ref()?;
    // With load there is a timer anyway.
    let waits = view.load.is_none() && has_drifted(view, &fingerprint(view), published);
    waits.then_some(published.at + REFRESH_AFTER)
}

fn has_drifted(view: View, present: &Fingerprint, published: &Fingerprint) -> bool {
    present.digest.other != published.digest.other
        || present.load_differs(published, view.spec.signal.per_pod)
        || has_unsaved_state(view)
}

fn saved(view: View) -> Option<Saved> {
    Some(view.scaler.as_ref()?.policy.as_ref()?.saved(view.settings()?))
}

fn has_unsaved_state(view: View) -> bool {
    saved(view).as_ref()
        != view.seen.objects.metric.as_ref().and_then(|metric| metric.published.saved.as_deref())
        || unsaved_history(view).is_some()
        || unsaved_usage(view).is_some()
}

/// What has been learned, if the Metric's copy is materially out of date.
fn unsaved_history(view: View<'_>) -> Option<&Learned> {
    let nothing = Learned::default();
    view.learned().filter(|it| it.differs(stored_history(view.seen).unwrap_or(&nothing), view.seen.now))
}
