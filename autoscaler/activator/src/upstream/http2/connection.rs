//! One HTTP/2 connection to a pod or peer, and a request's place on it.

use std::{
    future::poll_fn,
    net::SocketAddr,
    pin::Pin,
    sync::{Arc, OnceLock},
    task::{Context, Poll, Waker},
    time::Duration,
};

use bytes::Bytes;
use h2::client::{Builder, ResponseFuture, SendRequest};
use hyper::body::Body as _;
use tokio::{
    task::AbortHandle,
    time::{Instant, timeout},
};

use crate::{
    budget::Budget,
    frames,
    socket::Socket,
    upstream::{attempt::Outgoing, dial::dial},
    workers,
};

/// What a pod may send of a response before it is read.
const STREAM_WINDOW: u32 = 64 << 10;
/// A stream whose response waits for a slow reader: its window, and what has been taken out of that.
pub(crate) const REQUEST_BYTES: usize = STREAM_WINDOW as usize + (32 << 10);
/// A connection with its buffers and tables.
const CONNECTION_BYTES: usize = 64 << 10;
/// The most requests on one connection, whatever the pod allows.
const MAX_STREAMS: usize = 100;
/// It holds all streams' windows at once, so a client that stops reading stalls no other. h2 also
/// derives from it how many small frames may wait unread.
const CONNECTION_WINDOW: u32 = 32 << 20;
const MAX_HEADER_BYTES: u32 = 256 << 10;
/// How long a pod that has taken a connection gets to say how many streams it allows.
const SETTINGS_WITHIN: Duration = Duration::from_secs(10);

/// A connection as its pool has it.
pub(super) struct Pooled {
    /// Each clone but this stands for a stream.
    pub(super) connection: Arc<Connection>,
    /// The index of the worker that runs its task.
    pub(super) worker: usize,
    pub(super) opened_at: Instant,
    pub(super) used_at: Instant,
}

pub(super) struct Connection {
    sender: SendRequest<Bytes>,
    /// From then on it takes no more requests.
    retired_at: OnceLock<Instant>,
}

/// Why no connection was opened.
pub(super) enum Unopened {
    Unreachable,
    /// The pod took it, and closed it before its settings.
    Cut,
    /// The pod answered in another protocol.
    NotHttp2,
}

/// The one clone of a connection that stands for a stream.
struct Slot(Arc<Connection>);

/// A request's place on a connection. Dropping it ends the upload, unless it is [finished](Self::finish).
pub(crate) struct Lease {
    /// Shared with the upload, which may outlast the response.
    slot: Arc<Slot>,
    upload: Option<AbortHandle>,
}

impl Lease {
    pub(super) fn new(connection: Arc<Connection>) -> Self {
        Self { slot: Arc::new(Slot(connection)), upload: None }
    }

    pub(crate) fn finish(mut self) {
        self.upload = None;
    }

    /// Gives the time at which the connection was first retired.
    pub(super) fn retire(&self) -> Instant {
        *self.slot.0.retired_at.get_or_init(Instant::now)
    }

    /// Sends the head, and leaves the body to a task.
    pub(super) fn start(&mut self, outgoing: &mut Outgoing) -> Result<ResponseFuture, h2::Error> {
        let (head, body) = outgoing.attempt(true);
        let is_empty = body.is_end_stream();
        let (response, stream) = self.slot.0.sender.clone().send_request(head, is_empty)?;
        if !is_empty {
            let slot = self.slot.clone();
            let upload = tokio::spawn(async move {
                frames::send(body, stream).await;
                drop(slot);
            });
            self.upload = Some(upload.abort_handle());
        }
        Ok(response)
    }

    pub(super) fn is_usable(&self) -> bool {
        let ready = self.slot.0.sender.clone().poll_ready(&mut Context::from_waker(Waker::noop()));
        !matches!(ready, Poll::Ready(Err(_)))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.upload.iter().for_each(AbortHandle::abort);
    }
}

impl Pooled {
    pub(super) fn is_retired(&self) -> bool {
        self.connection.retired_at.get().is_some()
    }

    pub(super) fn streams(&self) -> usize {
        Arc::strong_count(&self.connection) - 1
    }

    pub(super) fn has_stream_to_spare(&self) -> bool {
        self.streams() < MAX_STREAMS.min(self.connection.sender.current_max_send_streams())
    }

    /// Opens a connection, and waits for the pod's settings.
    pub(super) async fn open(address: SocketAddr, budget: &Arc<Budget>) -> Result<Self, Unopened> {
        let stream = dial(address, None, budget.charge(CONNECTION_BYTES)).await;
        let socket = Socket::new(stream.ok_or(Unopened::Unreachable)?);
        socket.leave_http1();
        // Settings begin with the high byte of their length, which is zero.
        let ended =
            || if matches!(socket.first_byte(), Some(1..)) { Unopened::NotHttp2 } else { Unopened::Cut };
        let mut builder = Builder::new();
        builder.initial_max_send_streams(0).enable_push(false).max_header_list_size(MAX_HEADER_BYTES);
        builder.initial_window_size(STREAM_WINDOW).initial_connection_window_size(CONNECTION_WINDOW);
        let (sender, mut connection) = builder.handshake(socket.clone()).await.map_err(|_| ended())?;
        let settings = poll_fn(|context| {
            let end = Pin::new(&mut connection).poll(context);
            match (sender.current_max_send_streams(), end) {
                (0, Poll::Pending) => Poll::Pending,
                (_, Poll::Pending) => Poll::Ready(Ok(())),
                (_, Poll::Ready(_)) => Poll::Ready(Err(ended())),
            }
        });
        timeout(SETTINGS_WITHIN, settings).await.unwrap_or(Err(Unopened::Unreachable))?;
        tokio::spawn(connection);
        let (connection, now) =
            (Arc::new(Connection { sender, retired_at: OnceLock::new() }), Instant::now());
        Ok(Self { connection, worker: workers::current(), opened_at: now, used_at: now })
    }
}
