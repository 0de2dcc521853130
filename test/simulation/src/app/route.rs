//! Knative's ServerlessService controller, and the network that follows it.

use std::ops::RangeInclusive;

use tracing::debug;

use crate::{
    api::{ApiServer, Json, Resource},
    env::Env,
    event::{AppEvent, Event},
    time::{Millis, timestamp},
};

/// How long the network takes to follow a change of a Service's endpoints.
const PROGRAMMING_TIME: RangeInclusive<Millis> = 10..=1500;

/// Where a workload's requests go. They change their way for a revision, and for a front Service.
#[derive(Debug)]
pub(crate) struct Route {
    app: usize,
    /// Whether they go through the activators.
    pub(crate) is_proxied: bool,
    /// When that has changed, in order.
    changes: Vec<Millis>,
    /// Whether the Service's endpoints are the activators, and since when.
    published: (bool, Millis),
    /// When the network will have caught up with the endpoints.
    programmed: Millis,
}

impl Route {
    pub(super) fn new(app: usize, is_proxied: bool, now: Millis) -> Self {
        Self { app, is_proxied, changes: Vec::new(), published: (is_proxied, now), programmed: now }
    }

    /// Points the Service at the activators if the spec says so or no pod is ready, and writes the status.
    pub(super) fn sync(&mut self, name: &str, has_ready_pod: bool, server: &mut ApiServer, env: &mut Env) {
        let Some(service) = server.get(Resource::ServerlessService, name) else { return };
        let is_proxied = service.spec.value()["mode"] == "Proxy" || !has_ready_pod;
        self.publish(is_proxied, env);
        let (generation, since) = (service.generation, timestamp(self.published.1));
        let populated = if is_proxied { "True" } else { "False" };
        let ready = if has_ready_pod { "True" } else { "Unknown" };
        let status = format!(
            r#"{{"observedGeneration":{generation},"serviceName":"{name}","privateServiceName":"{name}-private",
            "conditions":[{{"type":"Ready","status":"{ready}"}},
            {{"type":"ActivatorEndpointsPopulated","status":"{populated}","lastTransitionTime":"{since}"}}]}}"#
        );
        server.update(Resource::ServerlessService, name, |service| service.status = Json::from_text(status));
    }

    /// Notes where the Service's endpoints are, and has the network follow.
    pub(super) fn publish(&mut self, is_proxied: bool, env: &mut Env) {
        if is_proxied != self.published.0 {
            self.published = (is_proxied, env.now);
            self.programmed = self.programmed.max(env.now + env.rng.u64(PROGRAMMING_TIME));
            env.at(self.programmed, Event::App(self.app, AppEvent::Reroute { is_proxied }));
        }
    }

    pub(super) fn take_effect(&mut self, is_proxied: bool, now: Millis) {
        debug!(
            "requests now go {}",
            if is_proxied { "through the activators" } else { "straight to the pods" }
        );
        self.changes.extend((self.is_proxied != is_proxied).then_some(now));
        self.is_proxied = is_proxied;
    }

    /// The share of the time from `since` to `now` in which requests went through the activators.
    pub(super) fn proxied_share(&self, since: Millis, now: Millis) -> f64 {
        if since >= now {
            return self.is_proxied.into();
        }
        let (mut until, mut is_proxied, mut proxied) = (now, self.is_proxied, 0);
        for from in self.changes.iter().rev().copied().take_while(|&at| at > since).chain([since]) {
            proxied += if is_proxied { until - from } else { 0 };
            (until, is_proxied) = (from, !is_proxied);
        }
        proxied as f64 / (now - since) as f64
    }
}
