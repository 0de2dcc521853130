//! The probe that shows an activator in a revision's path before its last pod goes.

use std::{cell::Cell, time::Duration};

use bellows_collector::Services;
use bellows_policy::Probe;
use http::header::USER_AGENT;
use http_body_util::{BodyExt, Limited};
use tokio::{sync::mpsc, task::AbortHandle};

use crate::key::Key;

const RETRY: Duration = Duration::from_secs(1);

pub(crate) struct Prober {
    services: Services,
    domain: String,
    /// Takes the workload's id and the attempt when a probe has passed.
    passes: mpsc::UnboundedSender<(u64, u64)>,
    attempts: Cell<u64>,
}

impl Prober {
    pub(crate) fn new(services: Services, domain: String, passes: mpsc::UnboundedSender<(u64, u64)>) -> Self {
        Self { services, domain, passes, attempts: Cell::new(0) }
    }

    /// Probes `service` each second until an activator answers.
    pub(super) fn start(&self, id: u64, service: &Key, protocol: &str) -> ProbeState {
        self.attempts.update(|attempts| attempts + 1);
        let (services, passes, attempt) = (self.services.clone(), self.passes.clone(), self.attempts.get());
        let host = format!("{}.{}.svc.{}", service.name(), service.namespace(), self.domain);
        let port = if protocol == "h2c" { 81 } else { 80 };
        let task = tokio::spawn(async move {
            while is_activator(&services, &host, port).await != Some(true) {
                tokio::time::sleep(RETRY).await;
            }
            let _ = passes.send((id, attempt));
        });
        ProbeState::Running(attempt, Task(task.abort_handle()))
    }
}

async fn is_activator(services: &Services, host: &str, port: u16) -> Option<bool> {
    let request = services.get(host, port, "/healthz").header("K-Network-Probe", "activator");
    let response =
        http::Response::from(request.header(USER_AGENT, "Knative-Autoscaling-Probe").send().await.ok()?);
    Some(
        response.status() == 200
            && Limited::new(response.into_body(), 64).collect().await.ok()?.to_bytes() == "activator",
    )
}

/// Ends its task when dropped.
#[derive(Debug)]
pub(super) struct Task(AbortHandle);

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

#[derive(Debug, Default)]
pub(super) enum ProbeState {
    #[default]
    Idle,
    Running(u64, #[expect(dead_code, reason = "held for its drop")] Task),
    Passed,
}

impl ProbeState {
    /// A pass counts only for the attempt under way, since traffic may have come back in between.
    pub(super) fn pass(&mut self, attempt: u64) {
        if matches!(self, Self::Running(running, _) if *running == attempt) {
            *self = Self::Passed;
        }
    }

    pub(super) fn outcome(&self) -> Probe {
        if matches!(self, Self::Passed) { Probe::Passed } else { Probe::Unconfirmed }
    }
}
