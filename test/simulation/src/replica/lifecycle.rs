//! A replica's pod, in which the process starts, freezes, stops and starts again.

use std::{collections::BTreeMap, ops::RangeInclusive};

use bellows_controller::{
    ConfigNames, Input, Options,
    election::{Election, Membership},
};
use tracing::debug;

use super::{peers::identity, process::Process};
use crate::{
    api::ApiServer,
    app::Apps,
    env::Env,
    event::{Address, Event, Message},
    fault::Fault,
    time::{Clock, Millis, SECOND},
    workload::NAMESPACE,
};

/// How long a process that is told to stop waits for its Leases to be released.
const RELEASE_TIME: Millis = 20 * SECOND;

pub(crate) struct Replica {
    index: usize,
    buckets: usize,
    front_ports: RangeInclusive<u16>,
    clock: Clock,
    runs: u32,
    pub(crate) process: Option<Process>,
    /// What has come while the process is frozen.
    backlog: Vec<Message>,
}

impl Replica {
    /// It starts with its first [`Event::Recover`].
    pub(crate) fn new(index: usize, buckets: usize, front_ports: RangeInclusive<u16>, clock: Clock) -> Self {
        Self { index, buckets, front_ports, clock, runs: 0, process: None, backlog: Vec::new() }
    }

    pub(crate) fn process_at(&mut self, address: Address) -> Option<&mut Process> {
        self.process.as_mut().filter(|process| process.address == address)
    }

    pub(crate) fn deliver(
        &mut self,
        to: Address,
        message: Message,
        server: &ApiServer,
        apps: &Apps,
        env: &mut Env,
    ) {
        let Some(process) = self.process_at(to) else { return };
        if env.has(to.replica, Fault::Pause) {
            return self.backlog.push(message);
        }
        process.take(message, apps, env);
        process.act(server, apps, env);
        if process.has_stopped {
            self.kill(to, env);
        }
    }

    pub(crate) fn kill(&mut self, address: Address, env: &mut Env) {
        if self.process.take_if(|process| process.address == address).is_some() {
            debug!("has ended");
            self.backlog.clear();
            env.listeners[self.index] = None;
            env.within(100..=500, Event::Recover(self.index));
        }
    }

    /// Does what a fault does when it begins.
    pub(crate) fn suffer(&mut self, fault: Fault, env: &mut Env) {
        self.set_clock(env);
        let Some(process) = &mut self.process else { return };
        let address = process.address;
        match fault {
            Fault::Crash => self.kill(address, env),
            Fault::Restart => {
                env.send(address, Message::Input(Input::Stop));
                env.at(env.now + RELEASE_TIME, Event::Kill(address));
            }
            _ => process.suffer(fault, env),
        }
    }

    /// Starts the process or lets it go on, unless another fault is still in the way.
    pub(crate) fn recover(&mut self, server: &ApiServer, apps: &Apps, env: &mut Env) {
        self.set_clock(env);
        if self.process.is_none()
            && !env.has(self.index, Fault::Crash)
            && !env.has(self.index, Fault::Restart)
        {
            self.start(env);
        }
        let Some(address) = self.process.as_ref().map(|process| process.address) else { return };
        // The driver takes its channels in any order, and each channel's messages in theirs.
        let mut ranks = [0, 1, 2, 3];
        env.rng.shuffle(&mut ranks);
        let mut backlog = std::mem::take(&mut self.backlog);
        backlog.push(Message::Alarm);
        backlog.sort_by_key(|message| match message {
            Message::Alarm => ranks[0],
            Message::Watch(..) => ranks[1],
            Message::Stats { .. } => ranks[2],
            _ => ranks[3],
        });
        backlog.into_iter().for_each(|message| self.deliver(address, message, server, apps, env));
    }

    fn set_clock(&mut self, env: &Env) {
        let drift = env
            .faults_on(self.index)
            .find_map(|it| if let Fault::ClockDrift(it) = it { Some(it) } else { None });
        self.clock.drift(env.now, drift.unwrap_or(0));
        self.process.iter_mut().for_each(|process| process.clock = self.clock);
    }

    fn start(&mut self, env: &mut Env) {
        debug!("starts");
        self.runs += 1;
        let election = Election { buckets: self.buckets, ..Election::from_config(&BTreeMap::new()) };
        let options = Options {
            namespace: None,
            system_namespace: NAMESPACE.into(),
            cluster_domain: "cluster.local".into(),
            config_names: ConfigNames::default(),
            membership: Membership::Leases {
                identity: identity(self.index),
                election,
                knative_namespace: None,
            },
            rate_limit: (200.0, 400.0),
            front_ports: self.front_ports.clone(),
            seed: env.rng.u64(..),
        };
        let address = Address { replica: self.index, run: self.runs };
        let mut process = Process::start(address, options, self.clock, env.now);
        env.faults_on(self.index)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|fault| process.suffer(fault, env));
        (self.process, env.listeners[self.index]) = (Some(process), Some(address));
    }
}
