//! A workload's view in the forms that the diagnostics render.

use std::{collections::BTreeMap, time::Duration};

use bellows_crds::settings::{Origin, PREFIX, resolve};
use bellows_diagnostics::{
    Cycle, Detail, Digest, Effective, FailingPod, Fingerprint, FrontService, Inheritance, Phase, Row,
    SignalRow, Snapshot, Unhealthy, VERSION, Winner, digest,
};
use bellows_policy::{Mode, Time, Zero};

use super::{
    route_status::fronted, signal_metrics::readiness, sizes::sizes, spec::Unit, verdict::healthy, view::View,
};
use crate::index::Front;

/// The most failing pods that a snapshot names.
const MAX_FAILING: usize = 5;

/// Whether a gauge has stood still above zero for a whole window in which no request was seen.
fn is_gauge_flat(view: View) -> bool {
    let age = view.seen.now.since(view.adopted);
    let is_watched =
        view.signal().samples.windows.is_some_and(|(stable, _)| age > Duration::from_secs(stable.into()));
    let is_flat = view.load.is_some_and(|load| {
        !load.requests_seen && load.stable > 0.0 && (load.stable - load.panic).abs() <= load.stable / 100.0
    });
    is_flat && is_watched && view.signal().health.counts_requests
}

/// Since when requests that Bellows counts have been open with no new one, if that is long and keeps a pod.
fn open_since(view: View) -> Option<Time> {
    let is_kept = view.spec.signal.unit == Unit::Requests && view.plan()?.floor == 0 && view.load.is_some();
    view.history.as_ref()?.pace.open_since(view.seen.now).filter(|_| is_kept)
}

/// In mode `off` nothing would be written anyway, and what Bellows would do is the point.
fn is_blocked(view: View) -> bool {
    view.scaler.as_ref().is_some_and(|it| it.target.unable().is_some())
        && view.settings().is_some_and(|it| it.mode != Mode::Off)
}

fn cycle(view: View) -> Option<Cycle> {
    view.history.as_ref()?.cycle(view.seen.now)
}

fn effective(view: View) -> Option<Effective> {
    let settings = view.settings()?;
    Some(Effective {
        total: settings.total,
        utilization: settings.utilization,
        target: settings.target(),
        panic_threshold: settings.panic_threshold,
        min_scale: settings.min_scale,
        max_scale: settings.max_scale,
        mode: settings.mode,
    })
}

/// What of the snapshot decides on a write. It is cheap, since it is taken after each sample.
pub(super) fn fingerprint(view: View) -> Fingerprint {
    let (now, replicas) = (view.seen.now, view.replicas());
    // A restart forgets the decision that took a revision to zero, which is no reason to write.
    let plan = view.plan().filter(|plan| plan.want.or(replicas) != Some(0) || replicas != Some(0));
    let stage = plan.map(|plan| {
        (plan.want.or(replicas), plan.lifecycle.activity, plan.zero.filter(|&it| it != Zero::Clear))
    });
    let adjustments = plan
        .iter()
        .flat_map(|plan| plan.decision.iter().flat_map(|it| &it.adjustments).chain(&plan.adjustments));
    let limits = adjustments.fold(0, |all, adjustment| digest((all, adjustment.limit)));
    let health = &view.signal().health;
    let details = (limits, replicas, view.pods.counts.ready, health.answered, health.through_service);
    // At zero, activators stop reporting, which is no news.
    let activators = view.activators().filter(|_| replicas != Some(0)).map(|it| it.tally(now));
    let activators = activators.map(|it| (it.reporting, it.missed, it.held >= 1.0));
    let hints = (is_gauge_flat(view), cycle(view).is_some());
    let urgent = digest((view.mode(), stage, view.spec.digest)) ^ view.kept_for_rollout().unwrap_or(0);
    let listed = view.listed.as_ref().map_or(Digest { urgent: 0, other: 0 }, |_| listed_digest(view));
    Fingerprint {
        at: now,
        digest: Digest {
            urgent: urgent ^ listed.urgent ^ inheritance(view).map_or(0, digest),
            other: digest((details, hints, activators))
                ^ listed.other
                ^ front(view).map_or(0, digest)
                ^ u32::from(open_since(view).is_some())
                ^ (u32::from(is_blocked(view)) << 1),
        },
        load: view.load,
    }
}

fn inheritance(view: View) -> Option<Inheritance> {
    view.scaler.as_ref()?.inheritance()
}

fn front(view: View) -> Option<FrontService> {
    Some(FrontService { state: fronted(view)?.message, kept_awake: view.kept_awake().map(|(_, why)| why) })
}

/// An average or a size counts as the same within a band that is a tenth wide.
fn listed_digest(view: View) -> Digest {
    let band = |amount: f64| (amount.ln() * 10.0).round() as i32;
    let figures = view.listed_signals().fold(0, |all, (signal, state)| {
        let pods = state.ask(view.replicas().unwrap_or(0)).stable;
        digest((all, pods, band(state.load.stable), signal.reading.is_absent, state.readability))
    });
    let other = sizes(view).iter().fold(figures, |all, size| {
        digest((
            all,
            [size.proposed, size.applied, size.actual].map(|it| it.map(band)),
            size.is_early,
            &size.note,
        ))
    });
    Digest { urgent: digest((winner(view).map(|it| &it.name), view.kept_busy())), other }
}

fn winner(view: View<'_>) -> Option<&Winner> {
    view.winners()?.of_plan(view.plan()?)
}

fn signals(view: View) -> Vec<SignalRow> {
    let rows = readiness(view).map(|(signal, state, ready)| SignalRow {
        state: state.clone(),
        source: signal.spec.source.describe(),
        is_outside: signal.spec.source.is_outside(),
        pods: state.ask(view.replicas().unwrap_or(0)).stable,
        is_absent: signal.reading.is_absent,
        ready: ready.status,
        reason: ready.reason,
        message: ready.message,
    });
    rows.collect()
}

/// Each effective setting's key and text, by origin.
fn sources(view: View) -> BTreeMap<Origin, BTreeMap<String, String>> {
    let (annotations, autoscaler) = (&view.spec.annotations, view.seen.objects.autoscaler.as_ref());
    let mut sources = BTreeMap::<_, BTreeMap<_, _>>::new();
    let ours = annotations
        .to_map()
        .into_iter()
        .filter_map(|(key, value)| Some((key.strip_prefix(PREFIX)?.to_owned(), value)));
    for (key, value) in
        ours.filter(|(key, _)| autoscaler.is_none() || (key.starts_with("bellows-") && key != "bellows-mode"))
    {
        // The list has a section of its own.
        let value =
            if key == "bellows-signals" { format!("a list of {}", view.spec.list().len()) } else { value };
        sources.entry(Origin::Annotation).or_default().insert(key, value);
    }
    // Kept, these would cost each workload a kilobyte.
    let resolved = autoscaler.map(|it| {
        resolve(&it.spec, annotations, &view.seen.world.cluster.config, it.front == Front::Knative)
    });
    for source in resolved.into_iter().flat_map(|resolved| resolved.sources) {
        sources.entry(source.origin).or_default().insert(source.key, source.value);
    }
    sources
}

pub(super) fn snapshot(view: View) -> Snapshot {
    let (now, signal) = (view.seen.now, view.signal());
    let failing = signal.health.failing.iter().take(MAX_FAILING);
    Snapshot {
        version: VERSION,
        fingerprint: fingerprint(view),
        mode: view.mode(),
        is_revision: view.spec.front == Front::Knative,
        metric: view.spec.signal.metric,
        windows: signal.samples.windows,
        by_source: signal.by_source(now),
        activators: view.activators().map(|activators| activators.tally(now)),
        front: front(view),
        pods: view.pods.counts,
        scraped: signal.health.answered,
        through_service: signal.health.through_service,
        failing_count: signal.health.failing.len() as u32,
        failing: failing
            .map(|(pod, cause)| FailingPod { pod: pod.to_string(), cause: cause.to_string() })
            .collect(),
        replicas: view.replicas(),
        plan: view.plan().cloned(),
        settings: effective(view),
        sources: sources(view),
        cycle: cycle(view),
        learned: view.learned().cloned().unwrap_or_default(),
        is_retired: view.spec.settings.as_ref().is_some_and(|settings| !settings.reachable),
        kept_for_rollout: view.kept_for_rollout(),
        gap: signal.samples.gap(now).filter(|_| view.load.is_some_and(|load| load.poor_coverage)),
        flat_gauge: is_gauge_flat(view),
        open_since: open_since(view),
        is_blocked: is_blocked(view),
        signals: signals(view),
        winners: view.winners().cloned().unwrap_or_default(),
        kept_busy: view.kept_busy(),
        sizes: sizes(view),
        inheritance: inheritance(view),
    }
}

pub(crate) fn row(view: View) -> Row {
    let labels = view.seen.objects.subject().map(|subject| subject.labels.labels()).unwrap_or_default();
    let label = |name| labels.get(name).copied().unwrap_or_default().into();
    let (plan, ready, replicas) = (view.plan(), view.ready(), view.replicas());
    let (decision, load) = (plan.and_then(|plan| plan.decision.as_ref()), view.load.unwrap_or_default());
    let proposed = view.wanted().or(replicas);
    let writes =
        !view.seen.world.is_shadow && view.settings().is_some_and(|settings| settings.mode != Mode::Off);
    let in_place = replicas.filter(|_| writes && replicas == proposed);
    Row {
        namespace: view.key.namespace().into(),
        name: view.key.name().into(),
        service: label("serving.knative.dev/service"),
        configuration: label("serving.knative.dev/configuration"),
        unhealthy: Unhealthy::of(&healthy(view)),
        open_since: open_since(view),
        is_blocked: is_blocked(view),
        ready: ready.status,
        reason: ready.reason,
        mode: view.mode(),
        phase: Phase::of(plan, replicas),
        metric: view.spec.signal.metric,
        stable: load.stable,
        panic: load.panic,
        pods: view.pods.counts,
        scraped: view.signal().health.answered,
        failing: view.signal().health.failing.len() as u32,
        desired: decision.map(|decision| decision.desired),
        excess_burst_capacity: decision.map(|decision| decision.excess_burst_capacity),
        proposed,
        applied: view.scaler.as_ref().and_then(|scaler| scaler.target.applied.or(in_place)),
        replicas,
        floor: plan.filter(|_| writes).map(|plan| plan.floor),
        learned_max: plan.and_then(|plan| plan.learned_max),
        recommended: view.learned().and_then(|learned| learned.recommend(view.seen.now)),
        kept_for_rollout: view.kept_for_rollout(),
        settings: effective(view),
        signals: signals(view),
        winner: winner(view).cloned(),
        kept_busy: view.kept_busy(),
        sizes: sizes(view),
    }
}

pub(crate) fn detail(view: View) -> Detail {
    let (points, changes) = view.history.as_ref().map(|it| it.contents()).unwrap_or_default();
    Detail { workload: row(view), snapshot: snapshot(view), points, changes }
}
