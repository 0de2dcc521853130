//! The PodAutoscaler's status.

use std::collections::BTreeMap;

use bellows_crds::{Condition, Conditions, PodAutoscalerStatus, Truth};
use bellows_diagnostics::format::to_date;
use bellows_policy::{Activity, Lifecycle};

use super::{
    route_status,
    scaler::{self, ACTIVE, INITIALIZED, SCALE_TO_ZERO, Scaler},
    signal_metrics::signals_readable,
    target::Target,
    verdict::{stored_or_healthy, while_unlisted},
    view::View,
};
use crate::{
    index::{Autoscaler, Front, ServerlessService, TARGET_SELECTOR},
    reason::Reason,
};

/// The status, if it differs from the observed one.
pub(super) fn status(view: View) -> Option<PodAutoscalerStatus> {
    let autoscaler = view.seen.objects.autoscaler.as_deref()?;
    let old = &autoscaler.status;
    let status = match view.scaler.as_deref().filter(|_| view.is_listed()) {
        Some(scaler) => whole(view, autoscaler, scaler),
        None => PodAutoscalerStatus { conditions: while_unlisted(view, &old.conditions), ..old.clone() },
    };
    (status != *old).then_some(status)
}

fn whole(view: View, autoscaler: &Autoscaler, scaler: &Scaler) -> PodAutoscalerStatus {
    let (old, now, objects) = (&autoscaler.status, view.seen.now, view.seen.objects);
    let lifecycle = view.plan().map_or_else(|| scaler::lifecycle(old, now), |plan| plan.lifecycle);
    let active = active(view, lifecycle, old);
    let unable = scaler.target.unable().map(|it| it.reason.makes("AbleToScale", Truth::False, &it.message));
    let mut conditions = Vec::with_capacity(8);
    let [service_name, metrics_service_name] = match view.spec.front {
        Front::Knative => {
            // The names come out only once the policy has seen both Services, and so in the same write as
            // `ScaleTargetInitialized` for an initial scale of zero.
            let routed = objects.routed().filter(|_| objects.not_owned().is_none());
            conditions.extend([active, serverless_service_ready(routed)]);
            // Knative's controller fails a revision whose Ready is false, so only Active may make it so.
            conditions.extend(unable.map(|it| it.with_severity("Warning")).into_iter().chain(rollout(view)));
            routed
                .map(|it| [it.status.service_name.clone(), it.status.private_service_name.clone()])
                .unwrap_or_default()
        }
        Front::Activator | Front::Standby | Front::None => {
            let collecting =
                Condition { kind: "MetricReady".into(), last_transition_time: None, ..view.ready() };
            // Activators take a moment to report to a new owner.
            let zero = rollout(view).unwrap_or_else(|| scale_to_zero(view, scaler, old));
            let is_early = zero.status == Truth::False && view.is_handing_over();
            let zero = old.conditions.get(SCALE_TO_ZERO).filter(|_| is_early).cloned().unwrap_or(zero);
            conditions.extend(unable.into_iter().chain([active, collecting, zero]));
            conditions.extend(route_status::conditions(view, autoscaler));
            [view.spec.service.to_string(), view.spec.signal.metric_spec.scrape_target.clone()]
        }
    };
    conditions
        .push(Condition::new(INITIALIZED, if lifecycle.initialized { Truth::True } else { Truth::Unknown }));
    conditions.push(ready(&conditions));
    let edit = scaler
        .target
        .edit
        .as_ref()
        .map(|(message, _)| Reason::ReplicasEdited.warns("SoleWriter", &**message));
    conditions.extend(
        [
            signals_readable(view),
            view.settings_valid(),
            view.permitted(),
            edit,
            stored_or_healthy(view, &old.conditions),
        ]
        .into_iter()
        .flatten(),
    );

    // Without an opinion the last one stands, unless the pods that it asked for have been taken away.
    let standing =
        old.desired_scale.map(|count| if view.replicas() == Some(0) { count.min(0) } else { count });
    // -1 says "no opinion", and is what Knative leaves on a revision that starts at zero.
    let has_fallen_asleep = lifecycle.initialized
        && lifecycle.activity == Activity::Inactive
        && view.replicas() == Some(0)
        && view.settings().is_some_and(|settings| settings.initial_scale > 0)
        && !(old.conditions.is_true(INITIALIZED)
            && scaler::lifecycle(old, now).activity == Activity::Inactive);
    let standing = has_fallen_asleep.then_some(0).or(standing);
    let mut annotations = old.annotations.clone();
    autoscaler.hosts.record(now.0, &mut annotations);
    view.spec.annotations.record_routing(&mut annotations);
    record_selector(view, autoscaler, scaler, &mut annotations);
    PodAutoscalerStatus {
        actual_scale: Some(view.pods.counts.ready.cast_signed()),
        annotations,
        conditions: Conditions::following(&old.conditions, to_date(now), conditions),
        desired_scale: view.plan().and_then(|plan| plan.want).map(u32::cast_signed).or(standing).or(Some(-1)),
        observed_generation: Some(autoscaler.meta.generation),
        metrics_service_name,
        service_name,
    }
}

/// Activators do not read targets. So for a front Service with no selector, they find the target's here.
fn record_selector(
    view: View,
    autoscaler: &Autoscaler,
    scaler: &Scaler,
    annotations: &mut BTreeMap<String, String>,
) {
    let selector = match view.spec.front == Front::Activator && view.spec.follows_selector() {
        true => {
            Target::selector(Some(&scaler.target), &view.key, &autoscaler.spec.scale_target_ref, view.seen)
        }
        // A merge patch cannot leave a key out.
        false => annotations.contains_key(TARGET_SELECTOR).then_some(None),
    };
    annotations.extend(selector.map(|it| (TARGET_SELECTOR.into(), it.unwrap_or_default().into())));
}

fn active(view: View, lifecycle: Lifecycle, old: &PodAutoscalerStatus) -> Condition {
    let dated = |condition| Condition { last_transition_time: Some(to_date(lifecycle.since)), ..condition };
    let new = match (view.not_owned(ACTIVE), lifecycle.activity) {
        (Some(not_owned), _) => not_owned,
        (_, Activity::Active) => dated(Condition::new(ACTIVE, Truth::True)),
        (_, Activity::Activating) => {
            dated(Reason::Queued.makes(ACTIVE, Truth::Unknown, "waiting for pods to turn ready"))
        }
        (_, Activity::Inactive) => {
            dated(Reason::NoTraffic.makes(ACTIVE, Truth::False, "there is no traffic"))
        }
        (_, Activity::TimedOut) => dated(Reason::TimedOut.makes(
            ACTIVE,
            Truth::False,
            "no pod turned ready within the progress deadline",
        )),
    };
    // Knative's wording stays where it says the same, so that a swap rewrites no idle revision.
    match old.conditions.get(ACTIVE).filter(|old| (old.status, &old.reason) == (new.status, &new.reason)) {
        Some(same) => Condition { message: same.message.clone(), ..new },
        None => new,
    }
}

/// `Ready` for these conditions: like the first that is false, or else the first that is unknown.
fn ready(conditions: &[Condition]) -> Condition {
    let first = |status| conditions.iter().find(|it| it.severity.is_empty() && it.status == status);
    match first(Truth::False).or(first(Truth::Unknown)) {
        Some(cause) => Condition::new("Ready", cause.status).because(&cause.reason, &cause.message),
        None => Condition::new("Ready", Truth::True),
    }
}

fn serverless_service_ready(routed: Option<&ServerlessService>) -> Condition {
    let unready = |message: &str| Reason::NotReady.makes("SKSReady", Truth::Unknown, message);
    let Some(routed) = routed else { return unready("the ServerlessService has no Services yet") };
    let is_current = routed.status.observed_generation == Some(routed.meta.generation);
    match routed.status.conditions.get("Ready") {
        Some(ready) if ready.status == Truth::True && is_current => Condition::new("SKSReady", Truth::True),
        ready => unready(ready.map_or("", |ready| &ready.message)),
    }
}

fn rollout(view: View) -> Option<Condition> {
    let message = "a rollout is unfinished, and only its new pods would come back from zero, so a pod that works \
                   stays; finish the rollout or undo it";
    view.kept_for_rollout()
        .map(|_| Reason::RolloutUnfinished.makes(SCALE_TO_ZERO, Truth::False, message).with_severity("Info"))
}

fn scale_to_zero(view: View, scaler: &Scaler, old: &PodAutoscalerStatus) -> Condition {
    // A void notice need not be taken back while there is no pod to remove, so a new owner rewrites no sleeper.
    let stands = old.conditions.get(SCALE_TO_ZERO).is_some_and(|it| it.reason == Reason::NoPodWanted.name())
        && view.replicas() == Some(0)
        && view.plan().is_none_or(|plan| plan.want <= Some(0));
    let stays = |why: &str| {
        Reason::NoActivator.makes(SCALE_TO_ZERO, Truth::False, format!("{why}, so it keeps at least one pod"))
    };
    let condition = match view.activators() {
        None if view.spec.has_outside_signal() => Condition::new(SCALE_TO_ZERO, Truth::True),
        None => stays("nothing can wake this workload without bellows-front or bellows-hosts"),
        Some(_) if let Some((reason, message)) = view.kept_awake() => {
            reason.makes(SCALE_TO_ZERO, Truth::False, message)
        }
        Some(_) if stands || view.settings().is_some_and(|settings| scaler.gives_notice(settings)) => {
            Reason::NoPodWanted.makes(SCALE_TO_ZERO, Truth::True, "the last pod is going, or has gone")
        }
        Some(activators) if activators.heard || view.replicas() == Some(0) => {
            Condition::new(SCALE_TO_ZERO, Truth::True)
        }
        Some(activators) if activators.tally(view.seen.now).missed > 0 => {
            stays("an activator fell silent with requests in flight for this workload")
        }
        Some(_) => stays("no connected activator routes to this workload"),
    };
    condition.with_severity("Info")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reason_that_activators_look_for_is_the_one_that_is_written() {
        assert_eq!(Reason::NoPodWanted.name(), bellows_crds::NO_POD_WANTED);
    }
}
