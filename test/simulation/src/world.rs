//! The whole cluster, which moves on by one event at a time.

use std::ops::RangeInclusive;

use bellows_controller::election::Buckets;
use serde_json::{Map, json};
use tracing::debug;

use crate::{
    api::{ApiServer, Content, Resource},
    app::{App, Apps},
    env::Env,
    event::{AppEvent, Event},
    fault::{Fault, Victim},
    replica::{self, Process, Replica},
    roster::Roster,
    time::{Clock, Millis, seconds},
    trace::{Actor, set_scene},
    workload::{Edit, NAMESPACE, Workload},
};

/// How Bellows is installed.
#[derive(Clone, Debug)]
pub struct Setup {
    /// For every delay and every choice that is left to chance.
    pub seed: u64,
    /// How many replicas of the controller there are.
    pub replicas: usize,
    /// How many buckets they share.
    pub buckets: usize,
    /// The most that a replica's clock is set wrong by, in milliseconds.
    pub clock_skew: i64,
    /// The most objects on one page of a list.
    pub page_size: usize,
    /// The activators' ports that may stand for front Services.
    pub front_ports: RangeInclusive<u16>,
}

impl Default for Setup {
    fn default() -> Self {
        Self { seed: 0, replicas: 1, buckets: 1, clock_skew: 0, page_size: 250, front_ports: 20_000..=29_999 }
    }
}

pub(crate) struct World {
    pub(crate) env: Env,
    pub(crate) server: ApiServer,
    pub(crate) apps: Apps,
    pub(crate) roster: Roster,
    pub(crate) buckets: Buckets,
    replicas: Vec<Replica>,
    /// Each replica's name in a Lease.
    holders: Vec<String>,
    /// The bucket of each workload.
    app_buckets: Vec<usize>,
    /// The resource version up to which watches have been told.
    published: u64,
    pub(crate) is_collection_due: bool,
}

impl World {
    pub(crate) fn new(setup: &Setup) -> Self {
        let (mut env, mut server) = (Env::new(setup.seed, setup.replicas), ApiServer::new(NAMESPACE));
        server.page_size = setup.page_size;
        let replicas = (0..setup.replicas).map(|index| {
            env.within(0..=200, Event::Recover(index));
            Replica::new(
                index,
                setup.buckets,
                setup.front_ports.clone(),
                Clock::ahead_by(env.rng.i64(-setup.clock_skew..=setup.clock_skew)),
            )
        });
        Self {
            replicas: replicas.collect(),
            env,
            server,
            apps: Apps::default(),
            roster: Roster::default(),
            buckets: Buckets::leases(setup.buckets),
            holders: (0..setup.replicas).map(|index| replica::identity(index).holder()).collect(),
            app_buckets: Vec::new(),
            published: 0,
            is_collection_due: false,
        }
    }

    pub(crate) fn app(&self, name: &str) -> usize {
        self.apps.named(name).unwrap_or_else(|| panic!("there is no workload {name}"))
    }

    /// The workload that an object of this name belongs to.
    pub(crate) fn app_with(&self, object: &str) -> Option<usize> {
        self.apps.owning(object).first().copied()
    }

    pub(crate) fn process(&self, replica: usize) -> Option<&Process> {
        self.replicas[replica].process.as_ref()
    }

    /// Each replica's, if it runs.
    pub(crate) fn processes(&self) -> impl Iterator<Item = Option<&Process>> {
        self.replicas.iter().map(|replica| replica.process.as_ref())
    }

    /// The replica that the API server has as the holder of a bucket's Lease.
    pub(crate) fn holder(&self, bucket: usize) -> Option<usize> {
        let lease = self.server.get(Resource::Lease, &self.buckets.names()[bucket])?;
        let holder = lease.spec.value()["holderIdentity"].as_str()?;
        self.holders.iter().position(|it| it == holder)
    }

    pub(crate) fn bucket_of(&self, app: usize) -> usize {
        self.app_buckets[app]
    }

    pub(crate) fn owner(&self, app: usize) -> Option<usize> {
        self.holder(self.bucket_of(app))
    }

    /// Takes the next event, or else moves the time to `limit` and returns `false`.
    pub(crate) fn step(&mut self, limit: Millis) -> bool {
        let next = self.env.agenda.next(limit);
        let now = next.as_ref().map_or(limit.max(self.env.now), |(at, _)| *at);
        (self.env.now, self.server.now) = (now, now);
        set_scene(now, next.as_ref().map_or(Actor::World, |(_, event)| self.actor(event)));
        let Some((_, event)) = next else { return false };
        let Self { env, server, apps, replicas, .. } = self;
        match event {
            Event::Deliver(to, message) => replicas[to.replica].deliver(to, message, server, apps, env),
            Event::Arrive(flight) => replica::arrive(flight, server, env),
            Event::EndWatch(of, id) => {
                replicas[of.replica].process_at(of).into_iter().for_each(|it| it.end_watch(id, server, env));
            }
            Event::Recover(replica) => replicas[replica].recover(server, apps, env),
            Event::Kill(address) => replicas[address.replica].kill(address, env),
            Event::CollectGarbage => {
                self.is_collection_due = false;
                server.collect_garbage();
            }
            Event::Renew(index) => self.roster.renew(index, server, env),
            Event::App(app, event) => apps[app].handle(event, server, env),
        }
        self.publish();
        true
    }

    fn actor(&self, event: &Event) -> Actor {
        match event {
            Event::Deliver(it, _) | Event::EndWatch(it, _) | Event::Kill(it) => Actor::Replica(it.replica),
            Event::Arrive(flight) => Actor::Replica(flight.from.replica),
            Event::Recover(replica) => Actor::Replica(*replica),
            Event::App(app, _) => Actor::Workload(self.apps[*app].workload.name),
            Event::CollectGarbage | Event::Renew(_) => Actor::World,
        }
    }

    /// Tells everyone who watches of the latest changes.
    pub(crate) fn publish(&mut self) {
        let Self { env, server, apps, replicas, published, .. } = self;
        for change in server.changes_after(std::mem::replace(published, server.version())) {
            let object = &change.object;
            replicas.iter_mut().filter_map(|it| it.process.as_mut()).for_each(|it| it.publish(change, env));
            apps.owning(&object.id.name).into_iter().for_each(|app| apps[app].notice(object, env));
            let may_leave_orphans = match change.is_deletion {
                true => object.id.resource == Resource::PodAutoscaler,
                false => !object.owners.is_null() && object.status.is_null(),
            };
            if may_leave_orphans && !std::mem::replace(&mut self.is_collection_due, true) {
                env.within(10..=500, Event::CollectGarbage);
            }
        }
    }

    pub(crate) fn create(&mut self, workload: Workload) {
        debug!("{workload:?}");
        let app = App::create(self.apps.len(), workload, &mut self.server, &mut self.env);
        self.app_buckets.push(self.buckets.of(app.key.as_str()));
        self.apps.push(app);
        self.publish();
    }

    pub(crate) fn edit(&mut self, app: usize, edit: &Edit) {
        debug!("EDIT of {}: {edit:?}", self.apps[app].workload.name);
        self.apps[app].edit(edit, &mut self.server, &mut self.env);
        self.publish();
    }

    pub(crate) fn set_load(&mut self, app: usize, load: f64) {
        debug!("the load of {} is now {load}", self.apps[app].workload.name);
        self.apps[app].traffic.constant = load;
    }

    /// Has a request arrive after `delay`, which takes a pod `duration`.
    pub(crate) fn request(&mut self, app: usize, delay: Millis, duration: Millis) {
        self.env.at(self.env.now + delay, Event::App(app, AppEvent::Request(duration)));
    }

    /// Replaces the data of a ConfigMap.
    pub(crate) fn configure(&mut self, name: &str, data: &[(&str, &str)]) {
        debug!("EDIT of {name}: {data:?}");
        let data = Map::from_iter(data.iter().map(|&(key, value)| (key.into(), value.into())));
        let content = Content { rest: json!({"data": data}).into(), ..Content::default() };
        if self.server.create(Resource::ConfigMap, name, content.clone()).is_none() {
            self.server.update(Resource::ConfigMap, name, |old| *old = content);
        }
        self.publish();
    }

    pub(crate) fn inject(&mut self, fault: Fault, victim: Victim, length: Millis) {
        let only = match victim {
            Victim::All => None,
            Victim::Replica(index) => Some(index),
            Victim::OwnerOf(name) => Some(self.owner(self.app(name)).unwrap_or(0)),
        };
        let (now, victims) = (self.env.now, only.map_or(0..self.replicas.len(), |only| only..only + 1));
        debug!("FAULT {fault:?} for {} s on replicas {:?}", seconds(length), Vec::from_iter(victims.clone()));
        match fault {
            Fault::WatchesExpire => self.server.compact(),
            Fault::BusyPodsHang => self.apps.iter_mut().for_each(|app| app.pods.overload(now, now + length)),
            _ => {}
        }
        for index in victims {
            self.env.faults.add(fault, index, now + length);
            self.env.at(now + length, Event::Recover(index));
            self.replicas[index].suffer(fault, &mut self.env);
        }
    }
}
