//! One run of a replica: the loop around the controller.

use std::{rc::Rc, sync::Arc};

use bellows_controller::{
    Controller, Effect, Input, Options, Pushed,
    api::{ApiError, Kind},
    election::{Directory, Holder},
};
use tracing::debug;

use super::{collector::Collector, connection::Connection, peers};
use crate::{
    api::{ApiServer, Change, Object},
    app::Apps,
    env::Env,
    event::{Address, Event, Message},
    fact::{Fact, Shown, Witness},
    fault::Fault,
    time::{Clock, Millis, millis},
};

/// A controller that asks this many times in a row to be woken at once is never going to stop.
const MAX_SPINS: u32 = 100;

pub(crate) struct Process {
    pub(crate) address: Address,
    pub(crate) controller: Controller,
    pub(crate) directory: Directory,
    pub(crate) clock: Clock,
    pub(super) has_stopped: bool,
    connection: Connection,
    collector: Collector,
    /// The latest state of each PodAutoscaler that it has been shown.
    autoscalers: Rc<Shown>,
    /// The earliest alarm on the agenda.
    alarm: Option<Millis>,
    spins: u32,
}

impl Process {
    pub(super) fn start(address: Address, options: Options, clock: Clock, now: Millis) -> Self {
        Self {
            address,
            controller: Controller::new(clock.read(now), options, Arc::default()),
            directory: Directory::all(Holder::Nobody),
            clock,
            has_stopped: false,
            connection: Connection::new(address),
            collector: Collector::new(address),
            autoscalers: Rc::default(),
            alarm: None,
            spins: 0,
        }
    }

    /// Whether it has no fault, and none has left it a dead connection or a request that waits in vain.
    pub(crate) fn is_well(&self, env: &Env) -> bool {
        env.faults_on(self.address.replica).next().is_none() && self.connection.is_sound(env.now)
    }

    pub(crate) fn is_scraping(&self, app: usize) -> bool {
        self.collector.is_scraping(app)
    }

    pub(crate) fn scraped_targets(&self) -> usize {
        self.collector.len()
    }

    pub(crate) fn autoscaler(&self, name: &str) -> Option<&Object> {
        self.autoscalers.get(name).map(Rc::as_ref)
    }

    pub(crate) fn publish(&mut self, change: &Change, env: &mut Env) {
        self.connection.publish(change, env);
    }

    pub(crate) fn end_watch(&mut self, id: u64, server: &ApiServer, env: &mut Env) {
        self.connection.end_watch(id, server, env);
    }

    pub(super) fn suffer(&mut self, fault: Fault, env: &mut Env) {
        self.connection.suffer(fault, env);
    }

    /// Gives the controller the input that `message` makes, if any.
    pub(super) fn take(&mut self, message: Message, apps: &Apps, env: &mut Env) {
        let now = self.clock.read(env.now);
        let input = match message {
            Message::Alarm => {
                self.alarm.take_if(|at| *at <= env.now);
                self.spins += 1;
                self.controller.poll_timeout().filter(|&at| at <= now).map(|_| Input::Timeout)
            }
            Message::Watch(kind, id, reply) => {
                if kind == Kind::PodAutoscaler && self.connection.is_latest(id) {
                    for object in reply.objects() {
                        Rc::make_mut(&mut self.autoscalers).insert(object.id.name.clone(), object.clone());
                    }
                }
                Some(Input::Watch(kind, id, reply.into_event()))
            }
            Message::Answer(id, deadline, _) if deadline <= now => {
                Some(Input::Answer(id, Err(ApiError::timeout())))
            }
            Message::Answer(id, _, answer) => Some(Input::Answer(id, answer)),
            Message::Stats { stats, is_forwarded } => {
                let stats = peers::receive(now, stats, is_forwarded);
                env.facts.extend(stats.iter().filter_map(|pushed| self.note(pushed, apps)));
                Some(Input::Stats(stats))
            }
            Message::StartRound(id) => self
                .collector
                .start_round(id, self.clock, apps, env)
                .map(|report| Input::Scraped(vec![report])),
            Message::EndRound => self.collector.end_round(env).map(|report| Input::Scraped(vec![report])),
            Message::Input(input) => Some(input),
        };
        input.into_iter().for_each(|input| self.controller.handle(now, input));
    }

    /// What a stat tells this replica, if it is the workload's owner.
    fn note(&self, Pushed { key, second, stat, .. }: &Pushed, apps: &Apps) -> Option<Fact> {
        debug!(
            "hears {:.1} for {key} in second {} from activator {}",
            stat.concurrency,
            second % 1000,
            stat.pod_name
        );
        let app = apps.named(key.name()).filter(|_| stat.is_busy())?;
        let (replica, witness) = (self.address.replica, Witness::Activator(stat.pod_name.parse().ok()?));
        (*self.directory.holder(key.as_str()) == Holder::Me).then(|| Fact::Told {
            replica,
            app,
            witness,
            seen: millis(stat.uptime),
        })
    }

    /// Performs the controller's effects, and sets its alarm.
    pub(super) fn act(&mut self, server: &ApiServer, apps: &Apps, env: &mut Env) {
        while let Some(effect) = self.controller.poll() {
            self.perform(effect, server, apps, env);
        }
        let Some(due) = self.controller.poll_timeout().map(|at| self.clock.when(at)) else { return };
        self.spins = if due <= env.now { self.spins } else { 0 };
        if self.spins == MAX_SPINS {
            env.facts.push(Fact::Spins { replica: self.address.replica });
        }
        if self.alarm.is_none_or(|alarm| due < alarm) {
            self.alarm = Some(due.max(env.now));
            env.at(due, Event::Deliver(self.address, Message::Alarm));
        }
    }

    fn perform(&mut self, effect: Effect, server: &ApiServer, apps: &Apps, env: &mut Env) {
        let behind = |host: &str| {
            let service = host.split('.').next().unwrap_or_default().trim_end_matches("-private");
            apps.named(service)
        };
        match effect {
            Effect::Watch(effect) => self.connection.perform(effect, server, env),
            Effect::Send { id, request, deadline } => {
                let (replica, request) = (self.address.replica, Rc::new(request));
                env.facts.push(Fact::Sent {
                    replica,
                    request: request.clone(),
                    shown: self.autoscalers.clone(),
                });
                self.connection.send(id, request, deadline, self.clock, env)
            }
            Effect::Scrape { id, target, series } => {
                let app = behind(&target.service).expect("each Service is a workload's");
                self.collector.scrape(id, app, target, series);
                self.collector.schedule(id, self.clock, env);
            }
            Effect::StopScraping(id) => self.collector.stop(id),
            Effect::ReadPage(read) => {
                let (answer, delay) = env.sources.read_page(&read);
                env.send_after(delay, self.address, Message::Input(Input::PageRead(read.id, answer)));
            }
            Effect::ForgetPage(_) => {}
            Effect::Query { id, query } => {
                let (answer, delay) = env.sources.query(query);
                env.send_after(delay, self.address, Message::Input(Input::Queried(id, answer)));
            }
            Effect::Probe { id, host, .. } => {
                let is_activator = behind(&host).is_some_and(|app| apps[app].route.is_proxied);
                debug!(is_activator, "probes {host}");
                env.send(self.address, Message::Input(Input::Probed(id, is_activator)));
            }
            Effect::Forward { urls, stats } => {
                peers::forward((self.address, self.clock.read(env.now)), &urls, stats, server, env);
            }
            Effect::Announce(ip, takeover) => peers::announce(self.address.replica, ip, takeover, env),
            Effect::Directory(directory) => self.directory = directory,
            Effect::SetLogLevel(_) => {}
            Effect::Stopped => self.has_stopped = true,
        }
    }
}
