//! Where on a pod its metrics page is.

use std::sync::Arc;

use bellows_collector::PagePort;
use bellows_crds::settings::{Annotations, excerpt};

use crate::cluster::{Pod, Service, ServicePort};

/// What Knative names the port of a revision's own container.
const USER_PORT: &str = "user-port";

/// The annotations win, then the pod's `prometheus.io` ones, then the Service. A revision has no
/// `service`, and falls back on its container's port.
pub(super) fn page(
    pod: &Pod,
    annotations: &Annotations,
    service: Option<&Service>,
) -> Result<PagePort, Arc<str>> {
    let path = annotations.path().or(pod.prometheus_path.as_deref()).unwrap_or("/metrics");
    let parsed = path.parse().ok().filter(|_| path.starts_with('/'));
    let path = parsed.ok_or_else(|| format!("{:?} is not a URL path", excerpt(path)))?;
    Ok(PagePort { port: port(pod, annotations, service)?, path })
}

fn port(pod: &Pod, annotations: &Annotations, service: Option<&Service>) -> Result<u16, String> {
    let ports = service.map_or(&[][..], |service| &service.ports);
    let of_service = |name: &str| ports.iter().find(|port| *port.name == *name);

    if let Some(given) = annotations.port().or(pod.prometheus_port.as_deref()) {
        let port =
            given.parse().ok().or_else(|| pod.named_port(given)).or_else(|| pod.port_for(of_service(given)?));
        return port.ok_or_else(|| format!("it has no port named {:?}", excerpt(given)));
    }
    let port = match (service, ports) {
        (None, _) => pod.named_port(USER_PORT),
        (_, [only]) => pod.port_for(only),
        _ => ServicePort::METRICS.into_iter().find_map(of_service).and_then(|port| pod.port_for(port)),
    };
    port.ok_or_else(|| {
        "cannot tell which port has the metrics page; set autoscaling.knative.dev/bellows-port".into()
    })
}
