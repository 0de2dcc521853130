//! Kubernetes Events, aggregated. They use the core API, which is the one that Knative's RBAC allows.

use std::{
    collections::VecDeque,
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use bellows_diagnostics::format::to_date;
use bellows_policy::Time;
use chrono::SecondsFormat;
use serde_json::json;

use crate::{
    api::{Kind, Method, Request},
    key::Key,
    reason::Reason,
};

/// A repeat within this time raises the count of the earlier Event.
const AGGREGATION: Duration = Duration::from_secs(600);
/// Different Events for one object in that time. Beyond it, those of one reason share one Event.
const MAX_DISTINCT: usize = 12;
/// Events that may wait for one object. Beyond it, the oldest is dropped.
const MAX_WAITING: usize = 6;

/// The object that an Event is about.
#[derive(Clone, Debug, Hash)]
pub(crate) struct Subject {
    pub(crate) kind: Kind,
    pub(crate) uid: Box<str>,
}

#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub(crate) subject: Subject,
    pub(crate) reason: Reason,
    pub(crate) message: String,
    pub(crate) at: Time,
}

#[derive(Debug)]
struct Sent {
    identity: u64,
    first: Time,
    count: u32,
}

/// One object's Events: those that wait, and those that a repeat would add to.
#[derive(Debug, Default)]
pub(crate) struct EventLog {
    waiting: VecDeque<Event>,
    sent: Vec<Sent>,
}

impl EventLog {
    /// Returns whether an older Event had to go.
    pub(crate) fn push(&mut self, event: Event) -> bool {
        self.waiting.push_back(event);
        self.waiting.len() > MAX_WAITING && self.waiting.pop_front().is_some()
    }

    pub(crate) fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// The request for the oldest waiting Event. One that fails is not sent again.
    pub(crate) fn next_request(&mut self, key: &Key) -> Option<Request> {
        let event = self.waiting.pop_front()?;
        self.waiting.shrink_to_fit();
        self.sent.retain(|sent| event.at.since(sent.first) < AGGREGATION);
        let identity = |message: &str| {
            let mut hasher = DefaultHasher::new();
            (&event.subject, event.reason, message).hash(&mut hasher);
            hasher.finish()
        };
        let find = |sent: &[Sent], identity| sent.iter().position(|sent| sent.identity == identity);
        let mut id = identity(&event.message);
        if find(&self.sent, id).is_none() && self.sent.len() >= MAX_DISTINCT {
            id = identity("");
        }
        let index = find(&self.sent, id).unwrap_or_else(|| {
            self.sent.push(Sent { identity: id, first: event.at, count: 0 });
            self.sent.len() - 1
        });
        self.sent[index].count += 1;
        Some(request(key, &event, &self.sent[index]))
    }
}

fn request(key: &Key, event: &Event, sent: &Sent) -> Request {
    let stamp = |time| to_date(time).to_rfc3339_opts(SecondsFormat::Secs, true);
    let resource = event.subject.kind.resource();
    let stem: String = key.name().chars().take(200).collect();
    let name =
        format!("{}.{:x}{:04x}", stem.trim_end_matches(['.', '-']), sent.first.0, sent.identity as u16);
    let body = json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": name},
        "involvedObject": {
            "apiVersion": resource.api_version,
            "kind": resource.kind,
            "namespace": key.namespace(),
            "name": key.name(),
            "uid": event.subject.uid,
        },
        "type": if event.reason.is_normal() { "Normal" } else { "Warning" },
        "reason": event.reason.name(),
        "message": event.message,
        "source": {"component": "bellows"},
        "reportingComponent": "bellows",
        "firstTimestamp": stamp(sent.first),
        "lastTimestamp": stamp(event.at),
        "count": sent.count,
    });
    // Applying makes the Event anew if it has expired or its first write failed.
    Request::new(Method::Apply, format!("/api/v1/namespaces/{}/events/{name}", key.namespace()), body)
}
