//! The condition `Healthy`, which names the first thing that keeps a workload from working.

use bellows_crds::{Condition, Conditions, HEALTHY, Truth};
use bellows_diagnostics::{digest, format::to_date};
use bellows_policy::{Mode, Settings};

use super::{
    route_status,
    signal_metrics::signals_readable,
    symptoms::{Sign, healthy_unless},
    view::View,
};
use crate::{
    index::{Replicas, Service},
    reason::{Reason, Trouble},
    write::Lane,
};

/// Causes come before their effects: pods that crash cannot be scraped either.
pub(super) fn healthy(view: View) -> Condition {
    let checks: [fn(View) -> Option<Condition>; 7] = [
        permission,
        |view| view.not_owned(HEALTHY),
        target,
        pods,
        route,
        |view| Some(view.ready()),
        signals_readable,
    ];
    // Without the permission for its watches, nothing else is known.
    let checks = checks.into_iter().take(if view.is_listed() { usize::MAX } else { 1 });
    healthy_unless(checks.filter_map(|check| check(view)).find(|it| it.status == Truth::False))
}

/// The same, or the `stored` one for as long as too little is known to call the workload healthy.
pub(super) fn stored_or_healthy(view: View, stored: &Conditions) -> Option<Condition> {
    let condition = healthy(view);
    let is_early = condition.status == Truth::True && (!view.is_listed() || view.is_handing_over());
    let stored = stored.get(HEALTHY).filter(|_| is_early).cloned();
    stored.or((view.is_listed() || !is_early).then_some(condition))
}

/// What the `stored` conditions become while nothing is known but the permission that is missing.
pub(super) fn while_unlisted(view: View, stored: &Conditions) -> Conditions {
    let others = stored.iter().filter(|it| it.kind != "Permitted" && it.kind != HEALTHY).cloned();
    let conditions = others.chain(view.permitted()).chain(stored_or_healthy(view, stored));
    Conditions::following(stored, to_date(view.seen.now), conditions)
}

fn permission(view: View) -> Option<Condition> {
    // It scales and wakes without these.
    let optional =
        view.refused.iter().filter(|it| matches!(it.0, Lane::Event | Lane::DeletionCost | Lane::Resize));
    let denied = view.denied().filter(|&denied| optional.clone().all(|it| it.1 != *denied)).min()?;
    Some(Reason::Forbidden.warns(HEALTHY, denied.to_string()))
}

fn target(view: View) -> Option<Condition> {
    let obstacle = view.scaler.as_ref()?.target.unable()?;
    // That is how Bellows is tried beside an HPA.
    let is_meant = obstacle.reason == Reason::ScaledByHPA && view.settings()?.mode == Mode::Off;
    (!is_meant).then(|| obstacle.reason.warns(HEALTHY, &obstacle.message))
}

fn pods(view: View) -> Option<Condition> {
    // Nothing can cure a revision that a later one has replaced, and nothing needs it.
    let is_retired = view.settings().is_some_and(|it| !it.reachable) && view.replicas() == Some(0);
    view.symptoms.trouble().filter(|_| !is_retired).map(|it| it.reason.warns(HEALTHY, &*it.message))
}

fn route(view: View) -> Option<Condition> {
    let autoscaler = view.seen.objects.autoscaler.as_deref().filter(|_| view.spec.front.has_activators())?;
    let lasting =
        view.fronting.as_ref().and_then(|it| it.problem()).map(|it| it.reason.warns(HEALTHY, &*it.message));
    let taken = || route_status::hosts_routed(view, autoscaler).filter(|it| it.status == Truth::False);
    lasting.or_else(taken).or_else(|| {
        let (name, service) = service(view)?;
        let message = match service.main_port(!autoscaler.hosts.is_empty(), &view.spec.annotations) {
            None => format!("Service {name} has no such port for requests"),
            Some(port) => {
                view.pods
                    .ready()
                    .next()
                    .filter(|_| view.pods.ready().all(|pod| pod.port_for(port).is_none()))?;
                format!("no ready pod has a port with the name that is the targetPort of Service {name}")
            }
        };
        Some(Reason::PortNotFound.warns(HEALTHY, message))
    })
}

/// The Service by which activators find the pods' port.
fn service(view: View<'_>) -> Option<(&str, &Service)> {
    let name = &*view.state.spec.service;
    Some((name, view.seen.world.cluster.services.get(&view.key.sibling(name))?))
}

fn deployment(view: View<'_>) -> Option<&Replicas> {
    let target = &view.seen.objects.autoscaler.as_ref()?.spec.scale_target_ref;
    view.seen
        .world
        .cluster
        .deployments
        .get(&view.key.sibling(&target.name))
        .filter(|_| target.is_deployment())
}

/// A digest of what a user would change to cure its pods.
pub(super) fn setup(view: View) -> u32 {
    let ports = service(view)
        .iter()
        .flat_map(|(_, service)| &service.ports)
        .fold(0, |all, port| digest((all, format!("{:?}", port.target_port))));
    digest((deployment(view).map(|it| it.template), ports, view.spec.annotations.request_port()))
}

/// What the pods and their target show now.
pub(super) fn sign_of_pods(view: View) -> Sign {
    let (counts, replicas) = (view.pods.counts, view.replicas().unwrap_or(0));
    let failure = match (deployment(view), view.seen.objects.autoscaler.as_deref()) {
        (Some(it), _) => it
            .failure
            .as_deref()
            .filter(|_| counts.ready < replicas)
            .map(|it| Trouble::new(Reason::FailedCreate, it)),
        // Other kinds tell why in Events alone. A StatefulSet creates no pod before the earlier ones are ready.
        (None, Some(it))
            if counts.not_ready == 0 && counts.ready < replicas && view.ready().status != Truth::False =>
        {
            let target = &it.spec.scale_target_ref;
            let message =
                format!("{} {} has {} of its {replicas} pods", target.kind, target.name, counts.ready);
            Some(Trouble::new(Reason::PodsMissing, message))
        }
        _ => None,
    };
    let deadline =
        view.settings().map_or_else(|| Settings::default().progress_deadline, |it| it.progress_deadline);
    Sign::of_pods(&view.pods, failure, view.seen.now, deadline)
}
