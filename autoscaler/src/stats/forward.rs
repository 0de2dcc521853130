//! Sends stats on to the replica that holds their bucket.

use std::{collections::HashMap, sync::Arc, time::Duration};

use bellows_collector::{Clock, Stat, WireStatMessage, WireStatMessages};
use chrono::Utc;
use futures::{SinkExt, StreamExt};
use prost::Message as _;
use tokio::{
    net::TcpStream,
    sync::mpsc::{self, error::TrySendError},
    time::{MissedTickBehavior, interval, sleep, timeout},
};
use tokio_tungstenite::{
    MaybeTlsStream, WebSocketStream, connect_async_with_config,
    tungstenite::{Message, protocol::WebSocketConfig},
};
use tracing::debug;

use super::Pushed;
use crate::shard::{Directory, Holder};

const PATIENCE: Duration = Duration::from_millis(500);
/// Pings keep the peer from closing a connection that has nothing to carry.
const PING_EVERY: Duration = Duration::from_secs(3);
const MAX_QUEUED_BATCHES: usize = 256;

type Urls = Arc<[String]>;
type Socket = WebSocketStream<MaybeTlsStream<TcpStream>>;

/// One task and one connection for each peer that stats have been sent to.
pub(crate) struct Forwarder {
    clock: Clock,
    peers: HashMap<String, mpsc::Sender<(Urls, Vec<Pushed>)>>,
    /// Stats that could not be delivered go back here, to be routed afresh.
    returns: mpsc::Sender<Vec<Pushed>>,
}

impl Forwarder {
    pub(crate) fn new(clock: Clock, returns: mpsc::Sender<Vec<Pushed>>) -> Self {
        Self { clock, peers: HashMap::new(), returns }
    }

    /// Returns how many stats had to be dropped.
    pub(crate) fn send(&mut self, urls: Urls, stats: Vec<Pushed>) -> usize {
        let peer = self.peers.entry(urls.first().cloned().unwrap_or_default()).or_insert_with(|| {
            let (sender, batches) = mpsc::channel(MAX_QUEUED_BATCHES);
            tokio::spawn(carry(self.clock, batches, self.returns.clone()));
            sender
        });
        peer.try_send((urls, stats))
            .map_err(TrySendError::into_inner)
            .err()
            .map_or(0, |(_, stats)| stats.len())
    }

    /// Hangs up on peers that no longer hold anything.
    pub(crate) fn retain(&mut self, directory: &Directory) {
        let holds =
            |holder: &Holder, url: &String| matches!(holder, Holder::Peer(urls) if urls.first() == Some(url));
        self.peers.retain(|url, _| directory.holders.iter().any(|holder| holds(holder, url)));
    }
}

async fn carry(
    clock: Clock,
    mut batches: mpsc::Receiver<(Urls, Vec<Pushed>)>,
    returns: mpsc::Sender<Vec<Pushed>>,
) {
    let (mut socket, mut pings, mut awaits_pong) = (None::<Socket>, interval(PING_EVERY), false);
    pings.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        let is_connected = socket.is_some();
        tokio::select! {
            biased;
            message = async { socket.as_mut()?.next().await?.ok() }, if is_connected => match message {
                None | Some(Message::Close(_)) => socket = None,
                Some(_) => awaits_pong = false,
            },
            _ = pings.tick(), if is_connected => {
                if std::mem::replace(&mut awaits_pong, true) {
                    socket = None;
                }
                send(&mut socket, Message::Ping(Default::default())).await;
            }
            batch = batches.recv() => {
                let Some((urls, mut stats)) = batch else { return };
                if !is_connected {
                    (socket, awaits_pong) = (connect(&urls).await, false);
                }
                if !send(&mut socket, encode(&stats, clock.second())).await {
                    sleep(PATIENCE).await;
                    while let Ok((_, more)) = batches.try_recv() {
                        stats.extend(more);
                    }
                    let _ = returns.try_send(stats);
                }
            }
        }
    }
}

async fn connect(urls: &[String]) -> Option<Socket> {
    let config = WebSocketConfig::default().read_buffer_size(1024).max_message_size(Some(1024));
    for url in urls {
        match timeout(PATIENCE, connect_async_with_config(url, Some(config), true)).await {
            Ok(Ok((socket, _))) => return Some(socket),
            Ok(Err(error)) => debug!("cannot forward stats to {url}: {error}"),
            Err(_) => debug!("cannot forward stats to {url}: it does not answer"),
        }
    }
    None
}

/// Drops the connection if the message does not go out.
async fn send(socket: &mut Option<Socket>, message: Message) -> bool {
    if let Some(open) = socket
        && !matches!(timeout(PATIENCE, open.send(message)).await, Ok(Ok(())))
    {
        *socket = None;
    }
    socket.is_some()
}

/// A stat that has waited is stamped with the wall clock's time for its second. A fresh one goes
/// unstamped, so that it counts however far the two replicas' clocks are apart.
fn encode(stats: &[Pushed], now: u32) -> Message {
    let offset = Utc::now().timestamp() - i64::from(now);
    let stamp = |second: u32| if second < now { i64::from(second) + offset } else { 0 };
    let messages = stats.iter().map(|Pushed { key, second, stat }| WireStatMessage {
        namespace: key.namespace().into(),
        name: key.name().into(),
        stat: Some(Stat { timestamp: stamp(*second), ..stat.clone() }),
    });
    Message::binary(WireStatMessages { messages: messages.collect() }.encode_to_vec())
}
