//! The state machine itself: it passes each input to the part that it concerns, and then lets the parts
//! catch up in order.

use std::{ops::RangeInclusive, sync::Arc};

use bellows_diagnostics::{Dropped, Instruments};
use bellows_policy::Time;
use fastrand::Rng;
use tracing::{info, warn};

use crate::{
    api::{Answer, Kind, Raw, RequestId},
    config::ConfigNames,
    election::{Call, Membership, Ownership},
    feed::{Feeds, Servers},
    front::{Fronts, Janitor, Leftover, Ports},
    index::{Cluster, Topic},
    io::{Effect, Input},
    key::Key,
    outbox::Outbox,
    pod_ledger::PodLabels,
    reason::Reason,
    routing::Router,
    scrape_times::ScrapeTimes,
    stat::Pushed,
    store::Store,
    watch::{Change, Watches},
    workloads::{Stale, Turn, Workloads},
    world::World,
    write::{Bucket, Event, Lane, Origin, Queue, Subject, Writer},
};

#[derive(Clone, Debug)]
pub struct Options {
    /// The only namespace to scale in, if any.
    pub namespace: Option<String>,
    /// Where the ConfigMaps and the Leases are.
    pub system_namespace: String,
    pub cluster_domain: String,
    pub config_names: ConfigNames,
    pub membership: Membership,
    /// The most writes in a second, and at once after a quiet time.
    pub rate_limit: (f64, f64),
    /// The ports of the activators that may stand for front Services.
    pub front_ports: RangeInclusive<u16>,
    /// For the jitter of retries. The same seed and the same inputs give the same effects.
    pub seed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    /// The caches are not complete. A Lease taken now would keep its workloads from a replica that can
    /// scale them.
    Starting,
    Running,
    Stopping,
    Stopped,
}

/// Call [`handle`](Self::handle) with each input, then [`poll`](Self::poll) until it gives nothing, and
/// `handle` again with [`Input::Timeout`] at [`poll_timeout`](Self::poll_timeout). Time must not go back.
pub struct Controller {
    phase: Phase,
    /// Whether there has been an input since the parts last caught up.
    is_behind: bool,
    config_names: ConfigNames,
    /// When to drop the pod counters' series for labels that nothing has any more.
    next_sweep: Option<Time>,
    pub(crate) world: World,
    pub(crate) store: Store,
    pub(crate) workloads: Workloads,
    pub(crate) feeds: Feeds,
    pub(crate) ownership: Ownership,
    router: Router,
    janitor: Janitor,
    pub(crate) writer: Writer,
    outbox: Outbox,
}

impl Controller {
    pub fn new(now: Time, options: Options, instruments: Arc<Instruments>) -> Self {
        let Options {
            namespace,
            system_namespace,
            cluster_domain,
            config_names,
            membership,
            rate_limit,
            front_ports,
            seed,
        } = options;
        let mut rng = Rng::with_seed(seed);
        let mut watches = Watches::new(rng.fork());
        for kind in Kind::ESSENTIAL {
            watches.start(
                kind,
                if kind == Kind::ConfigMap { Some(&system_namespace) } else { namespace.as_deref() },
            );
        }
        let is_shadow = matches!(membership, Membership::Shadow);
        let ownership = Ownership::new(membership, &system_namespace, &cluster_domain, &mut watches);
        let mut outbox = Outbox::new(instruments, rng);
        outbox.push(Effect::Directory(ownership.directory.clone()));
        let (cluster, pod_labels, scrape_times) =
            (Cluster::default(), PodLabels::default(), ScrapeTimes::default());
        Self {
            phase: Phase::Starting,
            is_behind: true,
            config_names,
            next_sweep: None,
            world: World {
                now,
                cluster,
                fronts: Fronts::new(front_ports),
                watches,
                pod_labels,
                scrape_times,
                servers: Servers::default(),
                namespace,
                system_namespace,
                cluster_domain,
                is_shadow,
            },
            store: Store::default(),
            feeds: Feeds::default(),
            workloads: Workloads::default(),
            ownership,
            router: Router::default(),
            janitor: Janitor::default(),
            writer: Writer::new(Queue::new(Bucket::new(rate_limit.0, rate_limit.1))),
            outbox,
        }
    }

    pub fn handle(&mut self, now: Time, input: Input) {
        (self.world.now, self.is_behind) = (now, true);
        match input {
            Input::Timeout => self.handle_timeout(),
            Input::Watch(kind, id, event) => self.world.watches.handle(now, kind, id, event),
            Input::Answer(id, answer) => self.take_answer(id, answer),
            Input::Stats(stats) => self.route(stats),
            Input::Scraped(reports) => {
                for report in reports {
                    self.outbox.instruments.scrape_time.observe(report.duration.as_secs_f64());
                    if let Some((workload, _)) = self.workloads.touch(report.id) {
                        workload.take_report(now, report);
                    }
                }
            }
            Input::PageRead(id, answer) => self.feeds.take_page(now, id, answer),
            Input::Queried(id, answer) => self.feeds.take_query(id, &answer),
            Input::Probed(id, has_passed) => {
                if let Some((workload, _)) = self.workloads.touch(id.workload) {
                    workload.take_probe(now, id.attempt, has_passed);
                }
            }
            Input::Takeover(takeover) => self.ownership.take_takeover(now, takeover),
            Input::Stop if self.phase == Phase::Stopped => {}
            Input::Stop => self.phase = Phase::Stopping,
        }
        while let Some((kind, change)) = self.world.watches.poll_change() {
            self.take_change(kind, change);
        }
    }

    pub fn poll(&mut self) -> Option<Effect> {
        if std::mem::take(&mut self.is_behind) {
            self.elect();
            self.read_feeds();
            if self.world.review_activators() {
                self.workloads.mark_followers(&Topic::activators());
            }
            let (workloads, mut turn) = self.turn();
            workloads.reconcile(&mut turn);
            self.dispatch();
            if self.phase == Phase::Stopping && self.ownership.is_idle() {
                self.phase = Phase::Stopped;
                self.outbox.push(Effect::Stopped);
            }
        }
        // The watches come first, so that a request that follows a reconnection gets a new connection.
        self.world.watches.poll_effect(self.world.now).map(Effect::Watch).or_else(|| self.outbox.pop())
    }

    /// The next time at which something is due without another input.
    pub fn poll_timeout(&self) -> Option<Time> {
        let timers = [
            self.workloads.poll_timeout(self.world.now),
            self.world.watches.poll_timeout(),
            self.ownership.poll_timeout(),
            self.router.poll_timeout(),
            self.feeds.poll_timeout(),
            self.janitor.poll_timeout(),
            self.writer.queue.next_turn(),
            self.next_sweep,
        ];
        timers.into_iter().flatten().min()
    }

    fn turn(&mut self) -> (&mut Workloads, Turn<'_>) {
        let Self { workloads, world, ownership, writer, feeds, outbox, .. } = self;
        (workloads, Turn { world, feeds, directory: &ownership.directory, queue: &mut writer.queue, outbox })
    }

    /// Starts the reads that are due, and gives the workloads what has come of earlier ones.
    fn read_feeds(&mut self) {
        self.feeds.start_due(self.world.now, &mut self.outbox);
        for news in self.feeds.news.drain(..) {
            if let Some((workload, objects)) = self.workloads.touch(news.workload) {
                workload.take_news(news, self.world.with(objects));
            }
        }
        for (id, routes) in self.feeds.routes.drain(..) {
            if let Some(workload) = self.workloads.touch_objects(id) {
                workload.take_routes(routes);
            }
        }
    }

    fn handle_timeout(&mut self) {
        let now = self.world.now;
        self.world.watches.handle_timeout(now);
        self.workloads.handle_timeout(now);
        if self.router.poll_timeout().is_some_and(|at| at <= now) {
            self.reroute();
        }
        if self.janitor.poll_timeout().is_some_and(|at| at <= now) {
            self.delete_leftovers();
        }
        if self.next_sweep.is_some_and(|at| at <= now) {
            let labels = &self.world.pod_labels;
            let possible = labels.possible(&self.world.cluster);
            self.workloads.owned_mut().for_each(|workload| workload.ledger.sweep(labels, &possible, now));
            self.next_sweep = labels.sweep_period().map(|period| now + period);
        }
    }

    /// The holder of the first bucket does this for all.
    fn delete_leftovers(&mut self) {
        let Self { world, workloads, janitor, writer, outbox, .. } = self;
        let is_current =
            [Kind::PodAutoscaler, Kind::EndpointSlice].map(|kind| world.is_current(kind)) == [true; 2];
        let permit = self.ownership.permit(world.now, 0).filter(|_| is_current && !world.is_shadow);
        let Some(deadline) = permit else { return janitor.postpone(world.now) };
        let has_autoscaler =
            |key: &Key| workloads.get(key.as_str()).is_some_and(|it| it.objects.autoscaler.is_some());
        for Leftover { kind, key, deletion } in
            janitor.round(world.now, &world.fronts, &world.system_namespace, has_autoscaler)
        {
            if let Some(slice) = world.fronts.slices.get(&key).filter(|_| kind == Kind::EndpointSlice) {
                let message = format!(
                    "deleting this slice of Service {}, which has no PodAutoscaler any more",
                    slice.service
                );
                warn!(slice = %key, "{message}");
                let subject = Subject { kind, uid: slice.version.uid.clone() };
                writer.notify(key, Event { subject, reason: Reason::LeftBehind, message, at: world.now });
            }
            outbox.send(deletion, deadline);
        }
    }

    /// Gives the election a change of a Lease, or gives it back if it is about an activator or a port.
    fn take_lease(&mut self, kind: Kind, change: Change) -> Option<Change> {
        let now = self.world.now;
        match &change {
            _ if kind == Kind::KnativeLease => {}
            Change::Listed(key, _) | Change::Applied(key, _) | Change::Deleted(key) => {
                self.world.fronts.activators.tick(now);
                if Ports::number(key).is_some() {
                    self.world.watch(Kind::EndpointSlice);
                    self.janitor.look_soon(now);
                }
                if Fronts::has_lease(key) {
                    return Some(change);
                }
            }
            Change::Synced { is_first: false } => {
                self.store.relisted(kind, &mut self.world, &mut self.workloads)
            }
            Change::Synced { .. } | Change::Permission => self.workloads.mark_followers(&Topic::activators()),
            Change::Checked => {}
        }
        self.ownership.observe(now, kind, change);
        None
    }

    fn take_change(&mut self, kind: Kind, change: Change) {
        let is_lease = matches!(kind, Kind::Lease | Kind::KnativeLease);
        let Some(change) = (if is_lease { self.take_lease(kind, change) } else { Some(change) }) else {
            return;
        };
        let may_leave_slices =
            matches!(kind, Kind::PodAutoscaler | Kind::EndpointSlice) && !matches!(change, Change::Checked);
        if may_leave_slices && self.world.watches.is_synced(Kind::EndpointSlice) {
            self.janitor.look_soon(self.world.now);
        }
        let (key, raw) = match change {
            Change::Applied(key, raw)
                if !self.store.is_news(kind, &key, &raw, &self.world, &self.workloads) =>
            {
                return self.store.watched(kind, &key);
            }
            Change::Listed(key, raw) | Change::Applied(key, raw) => (key, Some(*raw)),
            Change::Deleted(key) => (key, None),
            Change::Synced { is_first: false } => {
                return self.store.relisted(kind, &mut self.world, &mut self.workloads);
            }
            Change::Synced { is_first: true } | Change::Permission => {
                self.workloads.mark_all();
                return self.reroute();
            }
            Change::Checked => return self.workloads.mark_awaiting_pods(),
        };
        self.store.watched(kind, &key);
        let uid = raw.as_ref().map(|raw| raw.meta.uid.clone());
        let problem = match kind {
            Kind::ConfigMap => self.take_config(&key, raw).map(|message| (Reason::InvalidSetting, message)),
            _ => self.store.set(kind, key.clone(), raw, &mut self.world, &mut self.workloads).map(
                |unreadable| {
                    warn!(kind = kind.resource().kind, object = %key, "{unreadable}");
                    (Reason::Unreadable, unreadable.to_string())
                },
            ),
        };
        // These objects have no status of ours to say it in.
        if let Some(((reason, message), uid)) = problem.zip(uid).filter(|_| !self.world.is_shadow) {
            self.writer
                .notify(key, Event { subject: Subject { kind, uid }, reason, message, at: self.world.now });
        }
    }

    /// Returns what is wrong with the ConfigMap, if anything.
    fn take_config(&mut self, key: &Key, raw: Option<Raw>) -> Option<String> {
        let data = raw.map(|raw| raw.data.map()).unwrap_or_default();
        let problems = self.config_names.apply(key.name(), &data, &mut self.world, &mut self.outbox)?;
        self.workloads.mark_all();
        self.next_sweep = self.world.pod_labels.sweep_period().map(|period| self.world.now + period);
        if self.world.pod_labels.needs_nodes() {
            self.world.watches.start(Kind::Node, None);
        } else {
            self.world.watches.stop(Kind::Node);
            self.world.cluster.nodes = Default::default();
        }
        (!problems.is_empty())
            .then(|| problems.join(". "))
            .inspect(|message| warn!(config = key.name(), "{message}"))
    }

    fn elect(&mut self) {
        let Self { world, ownership, writer, outbox, .. } = self;
        // Revisions that are left alone hold up no others.
        let is_complete = |kind| {
            let is_optional = kind == Kind::ServerlessService && world.watches.is_stale(kind);
            world.is_settled(kind) || is_optional || matches!(kind, Kind::Lease | Kind::KnativeLease)
        };
        if self.phase == Phase::Starting && world.watches.kinds().all(is_complete) {
            self.phase = Phase::Running;
            info!(workloads = self.workloads.len(), "the caches are complete");
        }
        let is_ready = self.phase == Phase::Running;
        let Some((calls, old)) =
            ownership.step(world.now, is_ready, &mut world.watches, |it| writer.is_writing(it))
        else {
            return;
        };
        for call in calls {
            outbox.push(match call {
                Call::Send(id, request, deadline) => Effect::Send { id, request, deadline },
                Call::Announce(address, takeover) => Effect::Announce(address, takeover),
            });
        }
        let new = &ownership.directory;
        if old != *new {
            if !old.held().filter(|&(_, held)| held).eq(new.held().filter(|&(_, held)| held)) {
                self.workloads.mark_all();
            }
            outbox.push(Effect::Directory(new.clone()));
            self.reroute();
        }
    }

    fn reroute(&mut self) {
        let waiting = self.router.take_waiting();
        self.route(waiting);
    }

    fn route(&mut self, stats: Vec<Pushed>) {
        let is_known = |key: &Key| self.workloads.is_known(key, &self.world);
        for pushed in
            self.router.route(self.world.now, stats, &self.ownership.directory, is_known, &mut self.outbox)
        {
            let (workloads, mut turn) = self.turn();
            // It may be waiting behind thousands of others to be adopted.
            workloads.hasten(&pushed.key, &mut turn);
            let Some((workload, objects)) = workloads.get_mut(&pushed.key) else {
                self.outbox.instruments.drop_stats(Dropped::UnknownWorkload, 1);
                continue;
            };
            workload.take_stat(&pushed, turn.world.with(objects));
            self.outbox.instruments.stats_received.inc();
            self.workloads.mark(pushed.key, Stale::Load);
        }
    }

    /// Starts the writes whose turn has come.
    fn dispatch(&mut self) {
        let now = self.world.now;
        while let Some(ticket) = self.writer.queue.pop(now) {
            // A write has to follow from the latest objects.
            let (workloads, mut turn) = self.turn();
            workloads.hasten(&ticket.key, &mut turn);
            let Some((workload, objects)) = self.workloads.get_mut(&ticket.key) else { continue };
            if !workload.lanes.redeem(&ticket) {
                continue;
            }
            let (key, lane) = (ticket.key, ticket.lane);
            let bucket = self.ownership.directory.buckets.of(key.as_str());
            let Some(deadline) = self.ownership.permit(now, bucket) else {
                workload.lanes.postpone(lane, now);
                self.workloads.mark(key, Stale::Load);
                continue;
            };
            let Some(write) = workload.write(lane, self.world.with(objects)) else {
                self.workloads.mark(key, Stale::Writes);
                continue;
            };
            workload.lanes.start(lane);
            let origin = Origin {
                object: write.object(&key),
                key,
                workload: workload.id,
                lane,
                bucket,
                is_retry: workload.lanes.failures(lane) > 0,
            };
            self.writer.start(now, origin, ticket.priority, write, deadline, &mut self.outbox);
        }
        self.writer.send_notices(|| self.ownership.permit(now, 0), &mut self.outbox);
    }

    fn take_answer(&mut self, id: RequestId, answer: Answer) {
        let now = self.world.now;
        if self.feeds.is_waiting_for(id) {
            return self.feeds.take_list(id, answer);
        }
        if answer.as_ref().is_err_and(|error| error.is_timeout) && self.writer.blames_connection(id) {
            self.world.watches.reconnect(now);
        }
        if self.ownership.is_waiting_for(id) {
            return self.ownership.take_answer(now, id, answer, &mut self.world.watches);
        }
        let permit = |bucket| self.ownership.permit(now, bucket);
        let Some((origin, result)) = self.writer.take_answer(now, id, answer, permit, &mut self.outbox)
        else {
            return;
        };
        let Origin { key, object, lane, .. } = origin;
        let Some((workload, objects)) =
            self.workloads.get_mut(&key).filter(|(it, _)| it.id == origin.workload)
        else {
            return;
        };
        let Some(result) = result else {
            workload.lanes.resume(lane);
            return self.workloads.mark(key, Stale::Writes);
        };
        workload.written(lane, result.as_ref(), self.world.with(objects), &mut self.outbox);
        // A watch may have brought something newer than the answer, so the replicas are read again.
        self.workloads.mark(key, if lane == Lane::Scale { Stale::Objects } else { Stale::Writes });
        self.store.answered(lane, object, result, &mut self.world, &mut self.workloads);
    }
}
