//! An activator that keeps reporting, and reconnects, by itself.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use tokio::sync::Notify;
use tokio::time::{Instant, MissedTickBehavior, interval, interval_at, sleep};

use super::activator::Activator;
use crate::node::{Key, Load};
use crate::runtime::{Task, lock};
use crate::wire::WireStatMessage;

const PING_PERIOD: Duration = Duration::from_millis(3333);
const RECONNECT_PAUSE: Duration = Duration::from_millis(100);

/// Reports the load of its revisions once a second, until dropped.
pub struct Reporter {
    shared: Arc<Shared>,
    _task: Task,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    first_request: Notify,
}

#[derive(Default)]
struct State {
    replicas: Vec<SocketAddr>,
    connected: Option<SocketAddr>,
    connections: usize,
    revisions: BTreeMap<Key, (Load, Stage)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// The first request has yet to be announced.
    New,
    /// It has been, so the next report leaves it out.
    Announced,
    Steady,
}

impl Reporter {
    /// Connects to the first of `replicas`, and to the next whenever a connection fails or ends.
    pub fn start(replicas: impl IntoIterator<Item = SocketAddr>) -> Self {
        let shared = Arc::new(Shared::default());
        lock(&shared.state).replicas.extend(replicas);
        Self { _task: Task::spawn(shared.clone().run()), shared }
    }

    /// Replaces the replicas to choose from at the next reconnection.
    pub fn set_replicas(&self, replicas: impl IntoIterator<Item = SocketAddr>) {
        lock(&self.shared.state).replicas = replicas.into_iter().collect();
    }

    /// Sets a revision's load. A new revision is announced at once with one request. One without
    /// concurrency is reported one last time and then forgotten.
    pub fn set_load(&self, namespace: &str, name: &str, load: Load) {
        let stage = if load.concurrency == 0.0 { Stage::Steady } else { Stage::New };
        let mut state = lock(&self.shared.state);
        state.revisions.entry((namespace.into(), name.into())).or_insert((load, stage)).0 = load;
        self.shared.first_request.notify_one();
    }

    /// The replica that it is connected to now.
    pub fn connected(&self) -> Option<SocketAddr> {
        lock(&self.shared.state).connected
    }

    /// How many connections it has made.
    pub fn connections(&self) -> usize {
        lock(&self.shared.state).connections
    }
}

impl Shared {
    async fn run(self: Arc<Self>) {
        for attempt in 0.. {
            let replica = {
                let replicas = &lock(&self.state).replicas;
                usize::checked_rem(attempt, replicas.len()).map(|index| replicas[index])
            };
            if let Some(replica) = replica {
                let _ = self.report_to(replica).await;
                lock(&self.state).connected = None;
            }
            sleep(RECONNECT_PAUSE).await;
        }
    }

    async fn report_to(&self, replica: SocketAddr) -> Result<()> {
        let mut activator = Activator::connect(replica).await?;
        {
            let mut state = lock(&self.state);
            state.connected = Some(replica);
            state.connections += 1;
        }
        // Reports go out mid-second, so that jitter never puts two of them in one Unix second.
        let until_middle = (1500 - u64::from(chrono::Utc::now().timestamp_subsec_millis() % 1000)) % 1000;
        let mut reports =
            interval_at(Instant::now() + Duration::from_millis(until_middle), Duration::from_secs(1));
        reports.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let mut pings = interval(PING_PERIOD);
        loop {
            let batch = tokio::select! {
                _ = activator.ended() => return Ok(()),
                () = self.first_request.notified() => lock(&self.state).announce(),
                _ = reports.tick() => lock(&self.state).report(),
                _ = pings.tick() => {
                    activator.ping().await?;
                    continue;
                }
            };
            if !batch.is_empty() {
                activator.send(batch).await?;
            }
        }
    }
}

impl State {
    fn announce(&mut self) -> Vec<WireStatMessage> {
        let new = self.revisions.iter_mut().filter(|(_, (_, stage))| *stage == Stage::New);
        new.map(|((namespace, name), (_, stage))| {
            *stage = Stage::Announced;
            WireStatMessage::new(namespace, name, 1.0, 1.0)
        })
        .collect()
    }

    fn report(&mut self) -> Vec<WireStatMessage> {
        let mut batch = Vec::new();
        self.revisions.retain(|(namespace, name), (load, stage)| {
            let announced =
                if std::mem::replace(stage, Stage::Steady) == Stage::Announced { 1.0 } else { 0.0 };
            let rest = |value: f64| (value - announced).max(0.0);
            batch.push(WireStatMessage::new(namespace, name, rest(load.concurrency), rest(load.rps)));
            load.concurrency != 0.0
        });
        batch
    }
}
