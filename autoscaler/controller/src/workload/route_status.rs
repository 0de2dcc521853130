//! The conditions that say how requests find a workload: by its front Service, or by its hosts.

use bellows_crds::{Condition, FRONTED, Truth};

use super::{
    fronting::{Port, no_activator},
    view::View,
};
use crate::{
    index::{Autoscaler, Front, Protocol},
    key::Key,
    reason::{Reason, Trouble},
};

/// The usual ports of TLS, mail, databases and brokers.
const SELDOM_HTTP: [u16; 14] =
    [22, 25, 443, 587, 1433, 1883, 3306, 4222, 5432, 5672, 6379, 9092, 11_211, 27_017];

pub(super) fn conditions(view: View, autoscaler: &Autoscaler) -> impl Iterator<Item = Condition> {
    let hosts = [hosts_routed(view, autoscaler), hosts_qualified(view, autoscaler)];
    hosts.into_iter().chain([request_port_known(view, autoscaler), fronted(view)]).flatten()
}

pub(super) fn fronted(view: View) -> Option<Condition> {
    let (name, fronting) = view.spec.front_service().zip(view.fronting.as_ref())?;
    let is_false = |it: &Trouble| it.reason.makes(FRONTED, Truth::False, &*it.message);
    let condition = match fronting.problem() {
        Some(problem) => is_false(problem),
        None if !fronting.is_known => {
            view.seen.objects.autoscaler.as_ref()?.status.conditions.get(FRONTED)?.clone()
        }
        None if fronting.activators.is_empty() => is_false(&no_activator(name)),
        None if !fronting.has_ports(view.seen) => {
            Reason::NotReady.makes(FRONTED, Truth::Unknown, "its EndpointSlice is being written")
        }
        None => {
            let when = if view.spec.front == Front::Standby { " while no pod is ready" } else { "" };
            let ports = Vec::from_iter(fronting.ports.iter().map(describe)).join(", ");
            let message = format!("Service {name} leads to the activators{when}: {ports}");
            Condition { message, ..Condition::new(FRONTED, Truth::True) }
        }
    };
    Some(condition.with_severity("Warning"))
}

fn describe(port: &Port) -> String {
    let protocol = match port.protocol {
        Protocol::Http => "HTTP",
        Protocol::H2c => "HTTP/2",
        Protocol::Tcp => "TCP",
        Protocol::Metrics => "metrics",
    };
    format!("port {} as {protocol}", port.service_port)
}

pub(super) fn hosts_routed(view: View, autoscaler: &Autoscaler) -> Option<Condition> {
    autoscaler.hosts.iter().next()?;
    let owner = |host| view.seen.world.cluster.hosts.owner(host).filter(|&owner| *owner != view.key);
    let mut lost = autoscaler.hosts.iter().filter_map(|(host, _)| Some((host, owner(host)?)));
    let Some((host, owner)) = lost.next() else {
        return Some(Condition::new("HostsRouted", Truth::True).with_severity("Warning"));
    };
    let message = match lost.count() {
        0 => format!("{host} goes to {owner}, whose claim is older"),
        more => format!("{host} goes to {owner}, whose claim is older; {more} more are taken too"),
    };
    Some(Reason::HostTaken.warns("HostsRouted", message))
}

/// The warning about a host that callers in other namespaces use for something else. Hosts are shared by all.
fn hosts_qualified(view: View, autoscaler: &Autoscaler) -> Option<Condition> {
    let (reason, why) = autoscaler.hosts.iter().find_map(|(host, _)| {
        if !host.contains('.') {
            let why = format!("{host} has no dot, so callers in every namespace reach this workload by it");
            return Some((Reason::HostHasNoDot, why));
        }
        let whose = match namespace_of(host, view).filter(|&it| it != view.key.namespace())? {
            "*" => "every namespace".into(),
            namespace => format!("the namespace {namespace}"),
        };
        Some((Reason::HostOfOtherNamespace, format!("{host} is a cluster name of {whose}")))
    })?;
    Some(
        reason
            .warns("HostsQualified", format!("{why}; for callers in the cluster, use bellows-front instead")),
    )
}

/// The namespace in which the cluster's DNS has `host`, if it does.
fn namespace_of<'a>(host: &'a str, view: View) -> Option<&'a str> {
    let world = view.seen.world;
    let in_cluster = host.strip_suffix(&*world.cluster_domain).and_then(|it| it.strip_suffix('.'));
    match Vec::from_iter(in_cluster.unwrap_or(host).split('.'))[..] {
        [.., namespace, "svc"] => Some(namespace),
        ["*"] => Some("*"),
        // Only the Service tells `cart.shop` from a public name.
        [name, namespace] => {
            world.cluster.services.contains_key(&Key::new(namespace, name)).then_some(namespace)
        }
        _ => None,
    }
}

/// The warning that it is in doubt which of the Service's ports takes the requests, or in which protocol.
fn request_port_known(view: View, autoscaler: &Autoscaler) -> Option<Condition> {
    view.activators()?;
    let (annotations, has_hosts) = (&view.spec.annotations, !autoscaler.hosts.is_empty());
    let name = view.spec.front_service().filter(|_| !has_hosts).unwrap_or(&view.spec.service);
    let service = view.seen.world.cluster.services.get(&view.key.sibling(name))?;
    let guessed = service.front_request_port(annotations).filter(|port| {
        port.app_protocol.is_empty()
            && !port.says("http")
            && service.protocol(port, annotations) == Protocol::Http
    });
    let (reason, message) = match (
        service.request_port(annotations.request_port()),
        annotations.request_port(),
    ) {
        (None, Some(choice)) => (
            Reason::PortNotFound,
            format!("Service {name} has no TCP port {choice}, which bellows-request-port names"),
        ),
        (Some(port), None) if has_hosts && service.request_ports().count() > 1 => (
            Reason::SeveralPorts,
            format!(
                "Service {name} has several ports, and requests go to the first, {}; choose one with bellows-request-port",
                port.name
            ),
        ),
        _ if !has_hosts && let Some(port) = guessed.filter(|port| SELDOM_HTTP.contains(&port.port)) => (
            Reason::ProtocolGuessed,
            format!(
                "port {} of Service {name} is the request port, and so is taken for HTTP; give it appProtocol: tcp \
                 if it is not, or else appProtocol: http",
                port.port
            ),
        ),
        _ => return None,
    };
    Some(reason.warns("RequestPortKnown", message))
}
