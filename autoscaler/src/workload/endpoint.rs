//! Where on a pod its metrics page is.

use std::sync::Arc;

use bellows_collector::PagePort;
use bellows_crds::settings::{Annotations, excerpt};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use crate::cluster::{Pod, Service};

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
    let of_pod = |name: &str| pod.named_ports.iter().find(|(it, _)| **it == *name).map(|&(_, port)| port);
    let resolve = |target: &IntOrString| match target {
        IntOrString::Int(port) => u16::try_from(*port).ok(),
        IntOrString::String(name) => of_pod(name),
    };
    let ports = service.map_or(&[][..], |service| &service.ports);
    let of_service = |name: &str| ports.iter().find(|port| *port.name == *name);

    if let Some(given) = annotations.port().or(pod.prometheus_port.as_deref()) {
        let port =
            given.parse().ok().or_else(|| of_pod(given)).or_else(|| resolve(&of_service(given)?.target_port));
        return port.ok_or_else(|| format!("it has no port named {:?}", excerpt(given)));
    }
    let port = match (service, ports) {
        (None, _) => of_pod(USER_PORT),
        (_, [only]) => resolve(&only.target_port),
        _ => of_service("metrics").or(of_service("http-metrics")).and_then(|port| resolve(&port.target_port)),
    };
    port.ok_or_else(|| {
        "cannot tell which port has the metrics page; set autoscaling.knative.dev/bellows-port".into()
    })
}
