//! Keeps each listed signal's latest reading, and turns those into what the policy is given.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use bellows_crds::{Condition, Truth};
use bellows_diagnostics::Denied;
use bellows_policy::{
    Time,
    signals::{Readability, SignalState},
};

use super::{
    rings::Rings,
    subscription::{self, Interests, Surroundings},
    utilization::{self, ResourceTarget},
};
use crate::{
    feed::{News, Reading, Subscription, Usage, Wanted},
    index::Pods,
    outbox::Outbox,
    reason::{Reason, Trouble},
    signal_list::{ListedSignal, Page, Source},
    workload::spec::SignalSpec,
};

/// metrics-server has a new reading about every 15 s.
const USAGE_INTERVAL: Duration = Duration::from_secs(10);

/// One signal.
#[derive(Debug)]
pub(in crate::workload) struct Followed {
    pub(in crate::workload) spec: ListedSignal,
    /// That of its subscription.
    id: u64,
    /// Whether its readings come from that.
    is_subscribed: bool,
    pub(in crate::workload) reading: Reading,
    /// Its Metric's `Ready`, or `None` until something is known.
    pub(in crate::workload) ready: Option<Condition>,
    rings: Rings,
}

impl Followed {
    fn new(spec: &ListedSignal, id: u64) -> Self {
        let (reading, ready, rings) = Default::default();
        Self { spec: spec.clone(), id, is_subscribed: false, reading, ready, rings }
    }

    /// Returns whether `Ready` has changed. One that is true outlasts a failure or two.
    fn take(&mut self, now: Time, reading: Reading) -> bool {
        self.rings.fill(now, &self.reading, self.spec.wake_above);
        let was_ready = self.ready.as_ref().is_some_and(|ready| ready.status == Truth::True);
        let trouble = if was_ready { reading.lasting_trouble() } else { reading.trouble.as_ref() };
        let ready = match reading.value {
            Some(_) => (!was_ready).then(|| Condition::new("Ready", Truth::True)),
            None => trouble.map(|it| it.reason.makes("Ready", Truth::False, &*it.message)),
        };
        self.reading = reading;
        ready
            .filter(|ready| self.ready.as_ref() != Some(ready))
            .map(|ready| self.ready = Some(ready))
            .is_some()
    }
}

/// The namespace's use of CPU and memory, as last heard.
#[derive(Debug, Default)]
struct UsageFeed {
    /// That of the subscription.
    id: u64,
    is_subscribed: bool,
    list: Option<Arc<Usage>>,
    /// What stands for the list while there is none.
    instead: Reading,
    /// The pods that were ready at the last refresh, and the last second in which one stopped being so.
    ready: Vec<Arc<str>>,
    departed: u32,
    /// Whether the signals' readings follow from the list and the pods as they are.
    is_measured: bool,
}

#[derive(Debug)]
pub(in crate::workload) struct Listed {
    pub(in crate::workload) signals: Vec<Followed>,
    /// One for each of them, as of the last step.
    pub(in crate::workload) states: Vec<SignalState>,
    usage: UsageFeed,
    has_changed: bool,
}

impl Listed {
    pub(in crate::workload) fn new(outbox: &mut Outbox) -> Self {
        let usage = UsageFeed { id: outbox.next_id(), ..UsageFeed::default() };
        Self { signals: Vec::new(), states: Vec::new(), usage, has_changed: false }
    }

    /// Follows the list, the pods and the Services.
    pub(in crate::workload) fn refresh(
        &mut self,
        around: Surroundings,
        interests: &mut Interests,
        outbox: &mut Outbox,
    ) {
        let (spec, now) = (around.spec, around.seen.now);
        let mut old = std::mem::take(&mut self.signals);
        // Knative keeps old revisions around, and they must not go on taking from a queue.
        let is_reachable = spec.settings.as_ref().is_some_and(|settings| settings.reachable);
        for listed in spec.list() {
            let reads_alike = |it: &mut Followed| {
                (&it.spec.name, &it.spec.source, it.spec.missing_is_zero)
                    == (&listed.name, &listed.source, listed.missing_is_zero)
            };
            let mut signal = old
                .extract_if(.., reads_alike)
                .next()
                .unwrap_or_else(|| Followed::new(listed, outbox.next_id()));
            signal.spec.clone_from(listed);
            spec.signal
                .metric_spec
                .window_seconds()
                .into_iter()
                .for_each(|windows| signal.rings.resize(now, windows));
            let need = match &listed.source {
                Source::Usage { .. } => None,
                source if source.is_outside() && !is_reachable => Some(Err(Reading::of(0.0))),
                Source::Query(text) => Some(subscription::query(listed, text, around)),
                Source::Page(page @ Page { service: Some(service), .. }) => {
                    Some(subscription::service_page(signal.id, listed, page, service, around, interests))
                }
                Source::Page(page) => Some(subscription::own_page(signal.id, listed, page, around)),
            };
            let was_subscribed = std::mem::replace(&mut signal.is_subscribed, matches!(need, Some(Ok(_))));
            match need {
                Some(Ok((feed, wanted))) => {
                    (!was_subscribed).then(|| signal.take(now, Reading::default()));
                    interests.subscriptions.push(Subscription {
                        id: signal.id,
                        feed: feed.into(),
                        interval: listed.interval,
                        wanted,
                    });
                }
                Some(Err(reading)) => _ = signal.take(now, reading),
                None => {}
            }
            self.signals.push(signal);
        }
        self.follow_usage(around, interests);
        self.usage.is_measured = false;
    }

    fn follow_usage(
        &mut self,
        Surroundings { key, spec, pods, lost, seen, .. }: Surroundings,
        interests: &mut Interests,
    ) {
        let usage = &mut self.usage;
        let before = std::mem::replace(&mut usage.ready, pods.ready().map(|pod| pod.name.clone()).collect());
        if before.iter().any(|name| usage.ready.binary_search(name).is_err()) {
            usage.departed = seen.now.second();
        }
        let is_needed = spec.annotations.resources().is_some_and(|it| it != "off")
            || spec.list().iter().any(|it| it.rule.is_usage);
        if is_needed && pods.all.iter().any(|pod| pod.is_live()) {
            let (feed, namespace) = (format!("usage {}", key.namespace()).into(), key.namespace().into());
            interests.subscriptions.push(Subscription {
                id: usage.id,
                feed,
                interval: USAGE_INTERVAL,
                wanted: Wanted::Usage { namespace },
            });
            if !std::mem::replace(&mut usage.is_subscribed, true) {
                usage.instead = Reading::default();
            }
        } else {
            usage.is_subscribed = false;
            (usage.list, usage.instead) = (None, lost.cloned().map_or(Reading::of(0.0), Reading::blocked));
        }
    }

    /// Works out CPU and memory from the latest list and the pods as they are.
    fn measure(&mut self, now: Time, pods: &Pods, replicas: Option<u32>) {
        let UsageFeed { list, instead, departed, .. } = &self.usage;
        for signal in &mut self.signals {
            let (Source::Usage { resource, is_share }, Some(target)) =
                (&signal.spec.source, signal.spec.rule.target)
            else {
                continue;
            };
            let wanted = ResourceTarget { resource: *resource, is_share: *is_share, target, replicas };
            let reading =
                list.as_ref().map(|list| utilization::reading(now, &pods.all, list, wanted, *departed));
            self.has_changed |= signal.take(now, reading.unwrap_or_else(|| instead.clone()));
        }
    }

    pub(in crate::workload) fn take_news(&mut self, now: Time, News { to, reading, usage, .. }: News) {
        if to == self.usage.id && self.usage.is_subscribed {
            (self.usage.list, self.usage.instead, self.has_changed) = (usage, reading, true);
            self.usage.is_measured = false;
        } else if let Some(signal) =
            self.signals.iter_mut().find(|signal| signal.id == to && signal.is_subscribed)
        {
            self.has_changed |= signal.take(now, reading);
        }
    }

    /// Why the use of CPU and memory is not known, if it is not.
    pub(in crate::workload) fn usage_trouble(&self) -> Option<&Trouble> {
        self.usage.instead.trouble.as_ref()
    }

    /// The permission to read that, if it is missing.
    pub(in crate::workload) fn denied(&self) -> Option<&'static Denied> {
        static DENIED: LazyLock<Denied> =
            LazyLock::new(|| Denied { verb: "list".into(), resource: "pods.metrics.k8s.io".into() });
        self.usage_trouble().filter(|trouble| trouble.reason == Reason::Forbidden).map(|_| &*DENIED)
    }

    /// Reads the windows. `is_blind` says that the watch of the pods is failing, so that some may be missing.
    /// Returns whether a condition may have changed.
    pub(in crate::workload) fn step(
        &mut self,
        now: Time,
        own: &SignalSpec,
        (pods, replicas): (&Pods, Option<u32>),
        is_blind: bool,
    ) -> bool {
        if !std::mem::replace(&mut self.usage.is_measured, true) {
            self.measure(now, pods, replicas);
        }
        let shape = (own.metric_spec.window_seconds().unwrap_or((1, 1)), own.algorithm);
        self.states.clear();
        for Followed { spec, reading, rings, .. } in &mut self.signals {
            let readability = match reading.readability() {
                Readability::Readable if is_blind && !spec.source.is_outside() => Readability::Unknown,
                readability => readability,
            };
            let load = rings.read(now, reading, spec.wake_above, shape);
            self.states.push(SignalState { name: spec.name.clone(), rule: spec.rule, load, readability });
        }
        std::mem::take(&mut self.has_changed)
    }

    /// Whether any windows are open, and so have to be read again within two seconds.
    pub(in crate::workload) fn is_active(&self) -> bool {
        self.signals.iter().any(|signal| signal.rings.is_open())
    }
}
