//! One workload as the activator sees it: its pods, and where each of its ports leads.

use std::net::SocketAddr;

use bellows_activator::{Backend, Front, FrontPort, PortKind};
use bellows_controller::{
    Key,
    front::Ports,
    index::{Autoscaler, Chooser, Cluster, Pods, Protocol, Service, ServicePort, TARGET_SELECTOR, Topic},
};
use bellows_crds::{HEALTHY, NO_POD_WANTED, Truth, settings::Annotations};

/// A PodAutoscaler that has hosts or a front Service, or still has the ports of one.
pub(super) struct Entry {
    autoscaler: Box<Autoscaler>,
    annotations: Annotations,
    pods: Pods,
    pub(super) topics: Vec<Topic>,
    /// The front ports that are open for it.
    pub(super) ports: Vec<u16>,
}

impl Entry {
    pub(super) fn new(autoscaler: Box<Autoscaler>, old: Option<Self>) -> Self {
        let annotations = Annotations::for_routing(&autoscaler.annotations.map(), &autoscaler.status);
        let (pods, topics, ports) = old.map(|old| (old.pods, old.topics, old.ports)).unwrap_or_default();
        Self { autoscaler, annotations, pods, topics, ports }
    }

    /// Whether its annotations ask for the activator.
    pub(super) fn is_wanted(&self) -> bool {
        !self.autoscaler.hosts.is_empty() || self.annotations.front().is_some()
    }

    /// Finds its pods, and works out its routes. What those depend on is added to `topics`.
    pub(super) fn route(
        &mut self,
        key: &Key,
        (cluster, ports): (&Cluster, &Ports),
        crowd: impl Fn(&Topic) -> usize,
        topics: &mut Vec<Topic>,
    ) -> (Backend, Front) {
        let Self { autoscaler, annotations, pods, .. } = self;
        // A Service that has just ceased to be the front is served until the network has followed.
        let former = ports.of(key).next().filter(|_| autoscaler.hosts.is_empty()).map(|(_, it)| &*it.service);
        let front = annotations.front();
        let name = annotations.service().or(front).or(former).unwrap_or(autoscaler.service(annotations));
        let selector = autoscaler.status.annotations.get(TARGET_SELECTOR).filter(|it| !it.is_empty());
        let selector =
            selector.filter(|_| !cluster.service(&key.sibling(name)).is_some_and(Service::has_selector));
        let chooser =
            selector.map_or(Chooser::Service(name), |selector| Chooser::Labels { selector, service: name });
        let service = pods.select(key, chooser, cluster, crowd, topics);
        let finds_pods = selector.is_some() || service.is_some_and(Service::has_selector);

        let this = &*self;
        let has_hosts = !this.autoscaler.hosts.is_empty();
        let request_port = service.and_then(|service| service.main_port(has_hosts, &this.annotations));
        let mut backend = this.backend(request_port);
        backend.problem = this.problem(service, finds_pods, request_port).or(backend.problem);

        let front_ports = ports.of(key).filter_map(|(number, holder)| {
            let topic = Topic::object(key.namespace(), "Service", &holder.service);
            topics.extend((!topics.contains(&topic)).then_some(topic));
            let service = cluster.service(&key.sibling(&holder.service))?;
            let port = service.tcp_ports().find(|port| port.name == holder.name)?;
            let is_front = this.annotations.front() == Some(&holder.service);
            (is_front || finds_pods).then(|| this.front_port(number, (service, port), request_port, &backend))
        });
        let front = Front {
            ports: front_ports.collect(),
            is_standby: this
                .annotations
                .front()
                .is_none_or(|name| cluster.service(&key.sibling(name)).is_some_and(Service::has_selector)),
            health_paths: this.annotations.health_paths(),
            has_waiting_page: this.annotations.has_waiting_page(),
            is_unhealthy: this
                .autoscaler
                .status
                .conditions
                .get(HEALTHY)
                .is_some_and(|it| it.status == Truth::False),
        };
        (backend, front)
    }

    /// `main` is the workload's own backend, which leads to `request_port`.
    fn front_port(
        &self,
        number: u16,
        (service, port): (&Service, &ServicePort),
        request_port: Option<&ServicePort>,
        main: &Backend,
    ) -> FrontPort {
        let protocol = service.protocol(port, &self.annotations);
        let is_request_port = service.front_request_port(&self.annotations) == Some(port);
        let is_main = request_port.is_some_and(|it| it.target_port == port.target_port);
        let own = self.backend(Some(port));
        let own = Backend {
            limit: own.limit.filter(|_| is_request_port || is_main),
            http2: protocol == Protocol::H2c || (own.http2 && is_request_port),
            problem: own.problem.or(main.problem),
            ..own
        };
        let kind = match protocol {
            Protocol::Http | Protocol::H2c => PortKind::Http,
            Protocol::Tcp => PortKind::Tcp,
            Protocol::Metrics => PortKind::Metrics,
        };
        FrontPort { number, kind, backend: Some(own).filter(|own| !is_main || own.http2 != main.http2) }
    }

    fn backend(&self, port: Option<&ServicePort>) -> Backend {
        let Autoscaler { spec, status, .. } = &*self.autoscaler;
        let ready = self.pods.ready().filter_map(|pod| Some(SocketAddr::new(pod.ip?, pod.port_for(port?)?)));
        let pods = Vec::from_iter(ready);
        Backend {
            limit: spec
                .container_concurrency
                .and_then(|limit| limit.try_into().ok())
                .filter(|&limit| limit > 0),
            http2: spec.protocol_type == "h2c"
                || port.is_some_and(|it| *it.app_protocol == *"kubernetes.io/h2c"),
            is_awake: self.is_wanted() && self.pods.all.iter().any(|pod| pod.is_live()),
            is_leaving: status.conditions.get("ScaleToZero").is_some_and(|it| it.reason == NO_POD_WANTED),
            problem: (pods.len() < self.pods.counts.ready as usize)
                .then_some("the pods lack the Service's targetPort"),
            pods,
        }
    }

    fn problem(
        &self,
        service: Option<&Service>,
        finds_pods: bool,
        port: Option<&ServicePort>,
    ) -> Option<&'static str> {
        match service {
            None => Some("the workload's Service does not exist"),
            Some(_) if !finds_pods => Some("the workload's Service has no selector"),
            Some(_) if port.is_some() => None,
            Some(_) if self.annotations.request_port().is_some() => {
                Some("the workload's Service lacks the port in bellows-request-port")
            }
            Some(_) => Some("the workload's Service has no TCP port"),
        }
    }
}
