//! One workload's front Service: the ports that it needs, where its EndpointSlice should lead, and what
//! keeps it from being fronted.

use std::time::Duration;

use bellows_crds::FRONTED;
use bellows_diagnostics::digest;
use bellows_policy::{Time, Zero};

use super::{listed::Interests, spec::Spec};
use crate::{
    api::{ApiError, Kind},
    front::{Endpoint, PortHolder, Route, Slice, SlicePort, slice_name},
    index::{Front, Pods, Protocol, Service, ServiceAddress, Topic},
    key::Key,
    reason::{Reason, Trouble},
    world::Observed,
};

const MAX_PORTS: usize = 16;
/// How long the slice of a Service that is no longer the front waits for a pod to take its place.
const LEAVES_WITHIN: Duration = Duration::from_secs(60);
/// How long trouble that often passes by itself may last before a sleeping workload is woken for it. An API server
/// that has just started may refuse a watch, and a replaced activator takes a moment.
const FORBIDDEN_FOR: Duration = Duration::from_secs(60);
const NO_ACTIVATOR_FOR: Duration = Duration::from_secs(15);
/// When a slice that was refused, and is then no longer wanted, may be tried again.
const REFUSED_FOR: Duration = Duration::from_secs(60);

/// Present while the workload has a front Service, or a slice is left of one.
#[derive(Debug, Default)]
pub(super) struct Fronting {
    /// Whether the slices and the Leases have been listed, and may be. Otherwise nothing is written.
    pub(super) is_known: bool,
    was_known: bool,
    /// Its slice, unless the Service cannot have one.
    pub(super) slice: Option<Key>,
    pub(super) ports: Vec<Port>,
    address_type: &'static str,
    /// The activators that can take its requests.
    pub(super) activators: Vec<Endpoint>,
    /// Whether the slice should lead to them now.
    leads: bool,
    /// Since when the stored slice has led to one of them, on every port.
    pub(super) routed_since: Option<Time>,
    /// Whether the Service leads straight to a ready pod.
    is_direct: bool,
    problem: Option<Trouble>,
    /// What becomes a problem at that time, unless it passes.
    pending: Option<(Trouble, Time)>,
    /// Why the API server has refused the latest write, and until when that holds.
    refusal: Option<(Trouble, Time)>,
    /// When the slices of earlier front Services go, whether or not a pod is ready.
    pub(super) leaves_at: Option<Time>,
    /// The time of the latest step.
    now: Time,
}

#[derive(Debug)]
pub(super) struct Port {
    pub(super) holder: PortHolder,
    /// The Service's own number for it.
    pub(super) service_port: u16,
    pub(super) protocol: Protocol,
    app_protocol: Box<str>,
    /// The activators' number for it, once it has one.
    pub(super) number: Option<u16>,
}

impl Fronting {
    /// Follows the caches. `lost` says why the workload's pods cannot be found.
    pub(super) fn follow(
        old: Option<Box<Self>>,
        (key, spec, pods, lost): (&Key, &Spec, &Pods, Option<&Trouble>),
        seen: Observed,
        interests: &mut Interests,
    ) -> Option<Box<Self>> {
        let (world, name) = (seen.world, spec.front_service());
        let autoscaler = seen.objects.autoscaler.as_deref().filter(|_| !world.is_shadow)?;
        // The annotation may have gone while no autoscaler ran.
        let was_fronted = autoscaler.status.conditions.get(FRONTED).is_some();
        if name.is_none() && !was_fronted && world.fronts.slices.owned_by(key).next().is_none() {
            return None;
        }
        let kinds = [Kind::EndpointSlice, Kind::Lease];
        interests.kinds.extend(kinds);
        let old = *old.unwrap_or_default();
        let denied = kinds.into_iter().find_map(|kind| world.watches.denied(kind));
        let is_known = denied.is_none() && kinds.into_iter().all(|kind| world.watches.is_synced(kind));
        let mut new = Self {
            is_known,
            was_known: is_known || old.was_known,
            now: seen.now,
            leads: old.leads,
            refusal: old.refusal,
            ..Self::default()
        };
        if let Some(name) = name {
            interests.topics.extend([Topic::object(key.namespace(), "Service", name), Topic::activators()]);
            new.problem = new.choose(key, name, spec, seen).err().or_else(|| lost.cloned());
            let pending = match denied {
                Some(denied) => {
                    let message = format!("{denied}, as the chart's rbac.fronts does");
                    let time = if new.was_known { FORBIDDEN_FOR } else { Duration::ZERO };
                    Some((Trouble::new(Reason::Forbidden, message), time))
                }
                None => {
                    (is_known && new.activators.is_empty()).then(|| (no_activator(name), NO_ACTIVATOR_FOR))
                }
            };
            new.pending = pending.map(|(trouble, time)| {
                let since = old.pending.filter(|(old, _)| old.reason == trouble.reason);
                (trouble, since.map_or(seen.now + time, |(_, at)| at))
            });
            interests.topics.extend(new.lacks_port().map(|_| Topic::free_port()));
        }
        let service = name.map(|name| key.sibling(name));
        new.is_direct = pods.counts.ready > 0 && service.is_some_and(|service| leads_to_pods(&service, seen));
        new.routed_since = new.is_routed(seen).then(|| old.routed_since.unwrap_or(seen.now));
        let is_leaving = new.earlier_slices(key, seen).next().is_some();
        new.leaves_at = is_leaving.then(|| old.leaves_at.unwrap_or(seen.now + LEAVES_WITHIN));
        Some(Box::new(new))
    }

    /// Chooses the slice, its ports and its activators, as far as it can. An error keeps the workload awake.
    fn choose(&mut self, key: &Key, name: &str, spec: &Spec, seen: Observed) -> Result<(), Trouble> {
        let (fronts, slice) = (&seen.world.fronts, key.sibling(&slice_name(name)));
        let service = frontable(key, name, seen)?;
        if fronts.slices.is_taken(&slice) {
            let message = format!("EndpointSlice {} exists and belongs to something else", slice.name());
            return Err(Trouble::new(Reason::NotOwned, message));
        }
        let ports = service.tcp_ports().take(MAX_PORTS).map(|port| {
            let holder = PortHolder { workload: key.clone(), service: name.into(), name: port.name.clone() };
            Port {
                number: fronts.ports.of(key).find(|(_, it)| **it == holder).map(|(number, _)| number),
                holder,
                service_port: port.port,
                protocol: service.protocol(port, &spec.annotations),
                app_protocol: port.app_protocol.clone(),
            }
        });
        // Prometheus would take the activators for pods that are down.
        self.ports =
            ports.filter(|it| it.protocol != Protocol::Metrics || spec.front != Front::Standby).collect();
        self.choose_activators(key, service, spec, seen);
        self.slice = Some(slice).filter(|_| !self.ports.is_empty());

        let other = fronts.slices.others_of(&key.sibling(name)).find(|&(_, is_ready)| is_ready);
        let (reason, message) = if let Some(port) = service.ports.iter().find(|it| *it.protocol != *"TCP") {
            let (number, protocol) = (port.port, &port.protocol);
            let why = format!("port {number} of Service {name} is {protocol}, which cannot be fronted");
            (Reason::UnsupportedProtocol, why + "; move it to another Service")
        } else if service.ports.len() > MAX_PORTS {
            let count = service.ports.len();
            (
                Reason::TooManyPorts,
                format!("Service {name} has {count} ports, and a front Service may have {MAX_PORTS}"),
            )
        } else if service.publishes_unready && service.has_selector() {
            let why = format!(
                "Service {name} has publishNotReadyAddresses, and so leads to pods that are starting"
            );
            (Reason::PublishesNotReady, why + "; remove that, or the selector")
        } else if self.ports.iter().all(|port| port.protocol == Protocol::Metrics) {
            (Reason::PortNotFound, format!("Service {name} has no port but for metrics, which never wakes"))
        } else if let Some((other, _)) = other.filter(|_| !service.has_selector()) {
            let why = format!("EndpointSlice {} leads past the activators", other.name());
            let advice = format!("if it is left from an earlier selector, delete it and Endpoints {name}");
            (Reason::OtherEndpoints, format!("{why}; {advice}"))
        } else if self.lacks_port().is_some_and(|holder| self.is_known && fronts.free_port(holder).is_none())
        {
            let (first, last) = fronts.range.clone().into_inner();
            let why = format!("the activators' ports {first} to {last} are all taken, or were until lately");
            (Reason::OutOfPorts, why + "; widen the autoscaler's --front-ports")
        } else {
            return Ok(());
        };
        Err(Trouble::new(reason, message))
    }

    fn choose_activators(&mut self, key: &Key, service: &Service, spec: &Spec, seen: Observed) {
        let live = seen.world.fronts.activators.live();
        let is_ipv6 = |it: &Endpoint| it.ip().is_some_and(|ip| ip.is_ipv6());
        let wants_ipv6 = match service.address {
            ServiceAddress::DualStack => live.first().is_some_and(is_ipv6),
            address => address == ServiceAddress::Ipv6,
        };
        self.address_type = if wants_ipv6 { "IPv6" } else { "IPv4" };
        let usable = live.iter().filter(|it| is_ipv6(it) == wants_ipv6).cloned();
        // Activators pass each other requests to keep a limit, but no connections. So those all go to one.
        let is_limited =
            seen.objects.autoscaler.as_ref().is_some_and(|it| it.spec.container_concurrency > Some(0));
        let request_port = service.front_request_port(&spec.annotations).filter(|_| is_limited);
        self.activators = match request_port.map(|port| service.protocol(port, &spec.annotations)) {
            Some(Protocol::Tcp) => Vec::from_iter(usable.max_by_key(|it| digest((it.ip(), key)))),
            _ => usable.collect(),
        };
    }

    /// A port of the Service that has none on the activators yet.
    pub(super) fn lacks_port(&self) -> Option<&PortHolder> {
        self.ports.iter().find(|port| port.number.is_none()).map(|port| &port.holder)
    }

    pub(super) fn stored<'a>(&self, seen: Observed<'a>) -> Option<&'a Slice> {
        seen.world.fronts.slices.get(self.slice.as_ref()?)
    }

    /// Whether the stored slice has every port.
    pub(super) fn has_ports(&self, seen: Observed) -> bool {
        self.lacks_port().is_none()
            && self.stored(seen).is_some_and(|it| it.route.ports == self.route().ports)
    }

    fn is_routed(&self, seen: Observed) -> bool {
        let is_live =
            |stored: &Endpoint| stored.is_ready() && self.activators.iter().any(|it| it.ip() == stored.ip());
        self.has_ports(seen) && self.stored(seen).is_some_and(|it| it.route.endpoints.iter().any(is_live))
    }

    /// Where the slice should lead.
    pub(super) fn route(&self) -> Route {
        let ports = self.ports.iter().filter_map(|it| {
            Some(SlicePort {
                name: it.holder.name.clone(),
                port: it.number?,
                app_protocol: it.app_protocol.clone(),
            })
        });
        let endpoints = if self.leads { self.activators.clone() } else { Vec::new() };
        Route { address_type: self.address_type.into(), ports: ports.collect(), endpoints }
    }

    /// The workload's slices for Services that are no longer its front.
    pub(super) fn earlier_slices<'a>(
        &'a self,
        key: &Key,
        seen: Observed<'a>,
    ) -> impl Iterator<Item = (&'a Key, &'a Slice)> {
        seen.world.fronts.slices.owned_by(key).filter(|(it, _)| Some(*it) != self.slice.as_ref())
    }

    /// Returns whether a write may have fallen due.
    pub(super) fn pass_time(&mut self, now: Time) -> bool {
        let before = std::mem::replace(&mut self.now, now);
        let is_due = self.timers().into_iter().flatten().any(|at| before < at && at <= now);
        self.refusal.take_if(|(_, until)| !self.leads && *until <= now).is_some() || is_due
    }

    /// Follows the plan, by which the last pod `is_going` or not. Returns whether a write may have fallen due.
    pub(super) fn step(&mut self, front: Front, is_going: bool) -> bool {
        let leads = front != Front::Standby || !self.is_direct || is_going;
        std::mem::replace(&mut self.leads, leads) != leads
    }

    pub(super) fn timers(&self) -> [Option<Time>; 3] {
        [self.leaves_at, self.pending.as_ref().map(|it| it.1), self.refusal.as_ref().map(|it| it.1)]
    }

    /// What the last pod has to wait for. The network has `grace` to follow a slice that it did not use before.
    pub(super) fn stage(&self, now: Time, front: Front, grace: Duration) -> Option<Zero> {
        match self.routed_since {
            None => Some(Zero::Probing),
            Some(since) if front == Front::Standby && now < since + grace => {
                Some(Zero::GracePeriod(since + grace))
            }
            Some(_) => None,
        }
    }

    /// Takes the outcome of a write of its slice or of a port's Lease.
    pub(super) fn written(&mut self, now: Time, error: Option<&ApiError>) {
        if error.is_none_or(|error| error.is_refusal() && error.code != 404) {
            self.refusal =
                error.map(|error| (Trouble::new(Reason::FrontRefused, error.to_string()), now + REFUSED_FOR));
        }
    }

    /// What keeps the Service from being fronted.
    pub(super) fn problem(&self) -> Option<&Trouble> {
        let lasting = self.pending.as_ref().filter(|(_, at)| *at <= self.now);
        let refusal = self.refusal.as_ref().filter(|_| self.routed_since.is_none());
        self.problem.as_ref().or(lasting.or(refusal).map(|(trouble, _)| trouble))
    }
}

pub(super) fn no_activator(service: &str) -> Trouble {
    let message =
        format!("no activator is running that has POD_IP set, in the IP family of Service {service}");
    Trouble::new(Reason::NoActivator, message)
}

/// Whether a Service's own slices show a ready pod, so that the activators can leave without a gap.
pub(super) fn leads_to_pods(service: &Key, seen: Observed) -> bool {
    seen.world.fronts.slices.others_of(service).any(|(_, is_ready)| is_ready)
}

/// The Service `name`, if it can have a slice for the workload `key`.
fn frontable<'a>(key: &Key, name: &str, seen: Observed<'a>) -> Result<&'a Service, Trouble> {
    let (world, namespace) = (seen.world, key.namespace());
    let (claims, topic) = (&world.cluster.claims, Topic::object(namespace, "Service", name));
    // Whoever has the slice keeps it, so that a line that is pasted into an older workload moves no traffic.
    let holder = world.fronts.slices.get(&key.sibling(&slice_name(name))).and_then(|it| it.owner.as_ref());
    let holder = holder.map(|(key, _)| key).filter(|key| claims.has(&topic, key));
    let winner = holder.or(claims.winner(&topic).map(|it| &it.key));
    let (reason, message) = match world.cluster.services.get(&key.sibling(name)) {
        None => (Reason::ServiceNotFound, format!("Service {name} does not exist in {namespace}")),
        Some(_) if let Some(other) = winner.filter(|it| *it != key) => (
            Reason::ServiceTaken,
            format!("Service {name} is already the front of PodAutoscaler {}", other.name()),
        ),
        Some(Service { address: ServiceAddress::Headless, .. }) => (
            Reason::HeadlessService,
            format!(
                "Service {name} is headless and cannot be fronted, since its clients choose the port themselves"
            ),
        ),
        Some(Service { address: ServiceAddress::ExternalName, .. }) => (
            Reason::ExternalNameService,
            format!("Service {name} is an ExternalName and cannot be fronted, since it has no endpoints"),
        ),
        Some(service) => return Ok(service),
    };
    Err(Trouble::new(reason, message))
}
