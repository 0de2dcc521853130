//! Who subscribes to which feed, and when each is read.
//!
//! A subscriber hears only of a reading that differs from its last. So a thousand sleeping workers cost one
//! read of their broker's page, and none of them is looked at.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use bellows_collector::listed::{Member, PageAnswer, Query, QueryFailure};
use bellows_policy::Time;

use super::{
    page::{PageFeed, PageSource},
    query,
    reading::Reading,
    routes::Routes,
    usage::Usage,
};
use crate::{
    api::{Answer, ApiError, RequestId},
    io::Effect,
    outbox::Outbox,
};

/// Reads start at multiples of this many milliseconds, so that those of many feeds share a wake-up.
const GRID_MILLIS: u64 = 125;
/// A new subscriber gets a read this soon after the last one, however long the interval.
const LEAST_INTERVAL: Duration = Duration::from_secs(1);
/// The least time between two queries of one namespace.
const QUERY_GAP: Duration = Duration::from_millis(20);
const LIST_TIMEOUT: Duration = Duration::from_secs(8);
/// A read that starts this late shows that the process was paused, and the last one no longer stands.
const LATE: Duration = Duration::from_secs(3);

/// One signal's interest in a feed.
#[derive(Debug)]
pub(crate) struct Subscription {
    /// A signal takes a new one whenever it changes what it reads.
    pub(crate) id: u64,
    /// Subscriptions with the same name share their reads.
    pub(crate) feed: Arc<str>,
    pub(crate) interval: Duration,
    pub(crate) wanted: Wanted,
}

#[derive(Debug)]
pub(crate) enum Wanted {
    Page { source: PageSource, member: Member, wants_idle_pods: bool },
    Query { namespace: Box<str>, query: Query, missing_is_zero: bool },
    Usage { namespace: Box<str> },
    Routes { namespace: Box<str> },
}

/// For the subscription with the id `to`, which belongs to `workload`.
#[derive(Debug)]
pub(crate) struct News {
    pub(crate) workload: u64,
    pub(crate) to: u64,
    pub(crate) reading: Reading,
    /// The list, after a read of the usage that has succeeded.
    pub(crate) usage: Option<Arc<Usage>>,
}

#[derive(Debug)]
enum Kind {
    Page(PageFeed),
    Query { namespace: Box<str>, query: Query, missing_is_zero: bool, has_slot: bool },
    Usage { namespace: Box<str> },
    Routes { namespace: Box<str> },
}

#[derive(Debug)]
struct Subscriber {
    workload: u64,
    interval: Duration,
    last: Reading,
}

#[derive(Debug)]
struct Feed {
    kind: Kind,
    subscribers: BTreeMap<u64, Subscriber>,
    started: Time,
    due: Time,
    /// The query or the list under way.
    in_flight: Option<u64>,
}

impl Feed {
    /// Tells each subscriber whose reading has changed.
    fn publish(&mut self, news: &mut Vec<News>, mut read: impl FnMut(&mut Kind, u64) -> Reading) {
        for (&id, Subscriber { workload, last, .. }) in &mut self.subscribers {
            let reading = read(&mut self.kind, id).after(last);
            if reading != *last {
                last.clone_from(&reading);
                news.push(News { workload: *workload, to: id, reading, usage: None });
            }
        }
    }

    fn publish_pages(&mut self, now: Time, news: &mut Vec<News>) {
        if let Kind::Page(pages) = &mut self.kind
            && std::mem::take(&mut pages.has_news)
        {
            self.publish(news, |kind, id| match kind {
                Kind::Page(pages) => pages.reading(now, id),
                _ => Reading::default(),
            });
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Feeds {
    feeds: HashMap<Arc<str>, Feed>,
    timers: BTreeSet<(Time, Arc<str>)>,
    /// Each workload's subscriptions, by its id.
    subscribed: HashMap<u64, Vec<(u64, Arc<str>)>>,
    /// The feed of each read under way.
    reads: HashMap<u64, Arc<str>>,
    /// The namespaces that have lately queried, each with the first time at which it may again.
    query_slots: HashMap<Box<str>, Time>,
    /// For the controller to pass on.
    pub(crate) news: Vec<News>,
    /// Likewise: each list of Routes, by the id of the workload that it is for.
    pub(crate) routes: Vec<(u64, Result<Arc<Routes>, ApiError>)>,
}

fn on_grid(time: Time) -> Time {
    Time(time.0.next_multiple_of(GRID_MILLIS))
}

impl Feeds {
    /// Gives a workload these subscriptions in place of those that it had.
    pub(crate) fn follow(
        &mut self,
        now: Time,
        workload: u64,
        subscriptions: Vec<Subscription>,
        outbox: &mut Outbox,
    ) {
        let new = Vec::from_iter(subscriptions.iter().map(|it| (it.id, it.feed.clone())));
        subscriptions
            .into_iter()
            .for_each(|subscription| self.subscribe(now, workload, subscription, outbox));
        for (id, name) in
            self.subscribed.remove(&workload).into_iter().flatten().filter(|it| !new.contains(it))
        {
            self.unsubscribe(id, &name, outbox);
        }
        if !new.is_empty() {
            self.subscribed.insert(workload, new);
        }
    }

    fn subscribe(&mut self, now: Time, workload: u64, subscription: Subscription, outbox: &mut Outbox) {
        let Subscription { id, feed: name, interval, wanted } = subscription;
        let feed = self.feeds.entry(name.clone()).or_insert_with(|| Feed {
            kind: Kind::Page(PageFeed::default()),
            subscribers: BTreeMap::new(),
            started: Time::default(),
            due: Time(u64::MAX),
            in_flight: None,
        });
        let has_slot = matches!(feed.kind, Kind::Query { has_slot: true, .. });
        match (wanted, &mut feed.kind) {
            (Wanted::Page { source, member, wants_idle_pods }, Kind::Page(pages)) => {
                pages.add(member, wants_idle_pods);
                pages.follow(source, outbox).iter().for_each(|read| drop(self.reads.remove(read)));
            }
            (Wanted::Page { .. }, _) => {}
            (Wanted::Query { namespace, query, missing_is_zero }, kind) => {
                *kind = Kind::Query { namespace, query, missing_is_zero, has_slot };
            }
            (Wanted::Usage { namespace }, kind) => *kind = Kind::Usage { namespace },
            (Wanted::Routes { namespace }, kind) => *kind = Kind::Routes { namespace },
        }
        if let Some(known) = feed.subscribers.get_mut(&id) {
            known.interval = interval;
            return;
        }
        feed.subscribers.insert(id, Subscriber { workload, interval, last: Reading::default() });
        // A new pod has no usage yet, so the list keeps its pace.
        let least = if let Kind::Usage { .. } = feed.kind { interval } else { LEAST_INTERVAL };
        let soon = on_grid(now.max(feed.started + least));
        if soon < feed.due && !has_slot {
            self.timers.remove(&(std::mem::replace(&mut feed.due, soon), name.clone()));
            self.timers.insert((soon, name));
        }
    }

    fn unsubscribe(&mut self, id: u64, name: &Arc<str>, outbox: &mut Outbox) {
        let Some(feed) = self.feeds.get_mut(name) else { return };
        feed.subscribers.remove(&id);
        if let Kind::Page(pages) = &mut feed.kind {
            pages.remove(id);
            if feed.subscribers.is_empty() {
                pages
                    .follow(PageSource::default(), outbox)
                    .iter()
                    .for_each(|read| drop(self.reads.remove(read)));
            }
        }
        if feed.subscribers.is_empty() {
            self.timers.remove(&(feed.due, name.clone()));
            feed.in_flight.and_then(|read| self.reads.remove(&read));
            self.feeds.remove(name);
        }
    }

    pub(crate) fn poll_timeout(&self) -> Option<Time> {
        self.timers.first().map(|&(at, _)| at)
    }

    /// Starts the reads that are due.
    pub(crate) fn start_due(&mut self, now: Time, outbox: &mut Outbox) {
        while self.poll_timeout().is_some_and(|at| at <= now)
            && let Some((due, name)) = self.timers.pop_first()
            && let Some(feed) = self.feeds.get_mut(&name)
        {
            if now.since(due) > LATE && !matches!(feed.kind, Kind::Usage { .. } | Kind::Routes { .. }) {
                if let Kind::Page(pages) = &mut feed.kind {
                    pages.forget_answers();
                }
                feed.publish(&mut self.news, |_, _| Reading::default());
            }
            if let Kind::Page(pages) = &mut feed.kind {
                pages.note_slow_pods(now);
            }
            // A pod that is slow to answer holds up the others' news only until now.
            feed.publish_pages(now, &mut self.news);
            let interval = feed.subscribers.values().map(|it| it.interval).min().unwrap_or(LEAST_INTERVAL);
            (feed.started, feed.due) = (now, on_grid((due + interval).max(now + interval / 2)));
            let mut started = |read| {
                self.reads.insert(read, name.clone());
                read
            };
            match &mut feed.kind {
                Kind::Page(pages) => pages.start_round(now, outbox, |read| _ = started(read)),
                _ if feed.in_flight.is_some() => {}
                Kind::Query { namespace, query, has_slot, .. } => {
                    let slot = if *has_slot { now } else { take_slot(&mut self.query_slots, now, namespace) };
                    *has_slot = slot > now;
                    if *has_slot {
                        feed.due = slot;
                    } else {
                        let id = started(outbox.next_id());
                        feed.in_flight = Some(id);
                        outbox.push(Effect::Query { id, query: query.clone() });
                    }
                }
                Kind::Usage { namespace } => {
                    feed.in_flight =
                        Some(started(outbox.send(Usage::request(namespace), now + LIST_TIMEOUT).0));
                }
                Kind::Routes { namespace } => {
                    feed.in_flight =
                        Some(started(outbox.send(Routes::request(namespace), now + LIST_TIMEOUT).0));
                }
            }
            self.timers.insert((feed.due, name));
        }
    }

    /// The feed whose read has ended, if anyone still wants it, and where its news go.
    fn end(&mut self, read: u64) -> Option<(&mut Feed, &mut Vec<News>)> {
        let feed = self.feeds.get_mut(&self.reads.remove(&read)?)?;
        feed.in_flight = None;
        Some((feed, &mut self.news))
    }

    pub(crate) fn take_page(&mut self, now: Time, read: u64, answer: PageAnswer) {
        if let Some((feed, news)) = self.end(read)
            && let Kind::Page(pages) = &mut feed.kind
            && pages.take(read, answer)
        {
            feed.publish_pages(now, news);
        }
    }

    pub(crate) fn take_query(&mut self, read: u64, answer: &Result<f64, QueryFailure>) {
        if let Some((feed, news)) = self.end(read)
            && let Kind::Query { missing_is_zero, .. } = feed.kind
        {
            feed.publish(news, |_, _| query::reading(answer, missing_is_zero));
        }
    }

    pub(crate) fn is_waiting_for(&self, request: RequestId) -> bool {
        self.reads.contains_key(&request.0)
    }

    pub(crate) fn take_list(&mut self, request: RequestId, answer: Answer) {
        let Some((feed, news)) = self.end(request.0) else { return };
        if let Kind::Routes { .. } = feed.kind {
            let routes = Routes::read(answer).map(Arc::new);
            let news = Vec::from_iter(feed.subscribers.values().map(|it| (it.workload, routes.clone())));
            return self.routes.extend(news);
        }
        match Usage::read(answer).map(Arc::new) {
            Ok(usage) => {
                news.extend(feed.subscribers.iter_mut().map(|(&to, Subscriber { workload, last, .. })| {
                    *last = Reading::default();
                    News { workload: *workload, to, reading: Reading::default(), usage: Some(usage.clone()) }
                }))
            }
            Err(trouble) => feed.publish(news, |_, _| Reading::failed(trouble.clone())),
        }
    }

    /// How many things are kept for subscribers. With none left, that has to be zero.
    pub(crate) fn footprint(&self) -> usize {
        self.feeds.len() + self.timers.len() + self.subscribed.len() + self.reads.len()
    }
}

/// Reserves the namespace's next time for a query.
fn take_slot(slots: &mut HashMap<Box<str>, Time>, now: Time, namespace: &str) -> Time {
    if slots.len() == slots.capacity() {
        slots.retain(|_, free| *free > now);
    }
    let free = slots.entry(namespace.into()).or_default();
    let slot = now.max(*free);
    *free = slot + QUERY_GAP;
    slot
}
