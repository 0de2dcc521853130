//! The ConfigMaps that are followed while running.

use std::{sync::Arc, time::Duration};

use tracing::warn;

use super::Engine;
use crate::{
    cluster::{Kind, Raw},
    key::Key,
    write::{Event, EventLog, Subject},
};

impl Engine {
    /// Takes a ConfigMap of the system namespace. One that is deleted goes back to its defaults.
    pub(super) fn take_config(&mut self, key: &Key, raw: Option<Raw>) {
        let data = raw.as_ref().map(|raw| raw.data.map()).unwrap_or_default();
        let (name, config) = (key.name(), Arc::make_mut(&mut self.world.cluster.config));
        let problems: Vec<String> = if name == "config-autoscaler" {
            config.set_autoscaler(&data).iter().map(ToString::to_string).collect()
        } else if name == "config-deployment" {
            config.set_deployment(&data).iter().map(ToString::to_string).collect()
        } else if name == self.process.observability_config {
            let problems = self.world.outlets.pod_labels.configure(&data);
            self.next_sweep =
                self.world.outlets.pod_labels.sweep_period().map(|period| self.world.now + period);
            if self.world.outlets.pod_labels.needs_nodes() {
                self.watch(Kind::Node);
            } else {
                self.stop_watching_nodes();
            }
            problems
        } else if name == self.process.logging_config {
            return self.report(key, raw, Vec::from_iter(self.process.log_level.configure(&data).err()));
        } else {
            return;
        };
        self.mark_all();
        self.report(key, raw, problems);
    }

    /// A ConfigMap has no status, so its problems go into an Event on it.
    fn report(&self, key: &Key, raw: Option<Raw>, problems: Vec<String>) {
        let Some(raw) = raw.filter(|_| !problems.is_empty()) else { return };
        let message = problems.join(". ");
        warn!(config = key.name(), "{message}");
        let (subject, mut log) = (Subject { kind: Kind::ConfigMap, uid: raw.meta.uid }, EventLog::default());
        log.push(Event { subject, warning: true, reason: "InvalidSetting", message, at: self.world.now });
        if let Some(request) = log.next_request(key).filter(|_| !self.world.outlets.shadow) {
            let api = self.api.clone();
            tokio::spawn(async move { api.send(request, Duration::from_secs(10)).await.map(drop) });
        }
    }

    /// Drops the pod counters' series for labels that nothing has any more.
    pub(super) fn sweep(&mut self) {
        let labels = &self.world.outlets.pod_labels;
        let possible = labels.possible(&self.world.cluster);
        for workload in self.entries.values_mut().filter_map(|entry| entry.workload.as_mut()) {
            workload.ledger.sweep(labels, &possible, self.world.now);
        }
        self.next_sweep = labels.sweep_period().map(|period| self.world.now + period);
    }
}
