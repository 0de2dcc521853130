//! The activator's port for probes and Prometheus.

use bellows_activator::Activator;
use http::{Response, StatusCode};
use prometheus_client::{encoding::text::encode, registry::Registry};

use crate::{
    diagnostics::{OPENMETRICS, ProcessMetrics},
    http::{Body, respond, text},
};

/// Readiness does not depend on the autoscaler: without it, pods that are there can still be served.
pub(super) fn answer(path: &str, activator: &Activator, is_ready: bool) -> Response<Body> {
    match path {
        "/readyz" if !is_ready => text(StatusCode::SERVICE_UNAVAILABLE, "starting or draining"),
        "/readyz" | "/healthz" => text(StatusCode::OK, "ok"),
        "/metrics" => {
            let (mut registry, mut page) = (Registry::default(), String::new());
            activator.register(&mut registry);
            registry.register_collector(Box::new(ProcessMetrics));
            match encode(&mut page, &registry) {
                Ok(()) => respond(StatusCode::OK, OPENMETRICS, page),
                Err(error) => text(StatusCode::INTERNAL_SERVER_ERROR, &error.to_string()),
            }
        }
        _ => text(StatusCode::NOT_FOUND, "this port has /metrics, /healthz and /readyz"),
    }
}
