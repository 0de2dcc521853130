//! The HTTP/2 connections to one pod or peer.

use std::{
    future::poll_fn,
    net::SocketAddr,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, Waker},
    time::Duration,
};

use bytes::Bytes;
use h2::{
    Reason,
    client::{Builder, ResponseFuture, SendRequest},
};
use http::Response;
use hyper::body::Body as _;
use tokio::{
    sync::Mutex,
    task::AbortHandle,
    time::{Instant, timeout},
};

use super::{
    attempt::{Failure, Outgoing},
    dial::dial,
};
use crate::{
    budget::Budget,
    frames::{self, Error, Frames},
    socket::Socket,
    workers,
};

/// What a pod may send of a response before it is read.
const STREAM_WINDOW: u32 = 64 << 10;
/// A stream whose response waits for a slow reader: its window, and what has been taken out of that.
pub(super) const REQUEST_BYTES: usize = STREAM_WINDOW as usize + (32 << 10);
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
/// A pod that refuses a request this often is treated as one that takes no connection.
const MAX_REFUSALS: u32 = 3;
/// How long after an attempt to give a worker its own connection the next may start, unless that one succeeds.
const OWN_AGAIN_AFTER: Duration = Duration::from_secs(60);

pub(super) struct Pool {
    budget: Arc<Budget>,
    /// Held while a connection is opened, so that a burst opens no more than it needs.
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Each clone but these stands for a stream.
    connections: Vec<Arc<Connection>>,
    failed_at: Option<Instant>,
    own_tried_at: Option<Instant>,
}

struct Connection {
    sender: SendRequest<Bytes>,
    /// The index of the worker that runs its task.
    worker: usize,
    /// Whether it takes no more requests, whether it has broken off, and whether it has had one since idle
    /// connections were last closed. They order nothing.
    is_retired: AtomicBool,
    is_broken: AtomicBool,
    was_used: AtomicBool,
}

/// Why no connection was opened.
enum Unopened {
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
    pub(super) fn finish(mut self) {
        self.upload = None;
    }

    fn retire(&self) {
        self.slot.0.is_retired.store(true, Relaxed);
    }

    /// Sends the head, and leaves the body to a task.
    fn start(&mut self, outgoing: &mut Outgoing) -> Result<ResponseFuture, h2::Error> {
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

    fn is_usable(&self) -> bool {
        let ready = self.slot.0.sender.clone().poll_ready(&mut Context::from_waker(Waker::noop()));
        !matches!(ready, Poll::Ready(Err(_)))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.upload.iter().for_each(AbortHandle::abort);
    }
}

impl Pool {
    pub(super) fn new(budget: &Arc<Budget>) -> Self {
        Self { budget: budget.clone(), state: Arc::default() }
    }

    /// A pod that `serves_http1` and cuts connections is healthy, and must not be paused for that.
    pub(super) async fn send(
        &self,
        address: SocketAddr,
        serves_http1: bool,
        outgoing: &mut Outgoing,
    ) -> Result<(Response<Frames>, Lease), Failure> {
        let mut refusals = 0;
        while refusals < MAX_REFUSALS {
            let (connection, is_new) = self.take_stream(address).await.map_err(|why| match why {
                Unopened::Unreachable => Failure::Unsent,
                Unopened::Cut if serves_http1 => Failure::Broken(Error::Cut),
                Unopened::Cut => outgoing.cut(),
                Unopened::NotHttp2 => Failure::Broken(Error::NotHttp2),
            })?;
            let mut lease = Lease { slot: Arc::new(Slot(connection)), upload: None };
            let mut response = match lease.start(outgoing) {
                Ok(response) => response,
                Err(error) if lease.is_usable() => return Err(Failure::Broken(error.into())),
                Err(error) => {
                    lease.retire();
                    refusals += u32::from(is_new);
                    outgoing.rewind(error)?;
                    continue;
                }
            };
            while let Some(Ok(interim)) = poll_fn(|context| response.poll_informational(context)).await {
                outgoing.interim.pass_on(interim.status(), interim.headers());
            }
            let error = match response.await {
                Ok(response) => return Ok((response.map(Frames::Http2), lease)),
                Err(error) => error,
            };
            // By RFC 9113, section 8.7, these two promise that nothing was done. h2 gives a GOAWAY only
            // to the streams after the last one that it names.
            if error.is_remote() && (error.is_go_away() || error.reason() == Some(Reason::REFUSED_STREAM)) {
                lease.retire();
                refusals += 1;
                outgoing.rewind(error)?;
            } else if error.is_io() {
                lease.slot.0.is_broken.store(true, Relaxed);
                outgoing.resend(error)?;
            } else {
                return Err(Failure::Broken(error.into()));
            }
        }
        Err(Failure::Unsent)
    }

    /// A connection with a stream to spare, and whether it is new. A request beyond a pod's limit would
    /// be refused, or wait where nothing times it.
    async fn take_stream(&self, address: SocketAddr) -> Result<(Arc<Connection>, bool), Unopened> {
        let (asked_at, mut state) = (Instant::now(), self.state.lock().await);
        // The others have probably ended too, and a request is sent again only once.
        let is_doubted = state.connections.iter().any(|it| it.is_broken.load(Relaxed));
        state.connections.retain(|it| !is_doubted && !it.is_retired.load(Relaxed));
        let has_stream = |it: &&Arc<Connection>| {
            let count = Arc::strong_count(it);
            count <= MAX_STREAMS && count <= it.sender.current_max_send_streams()
        };
        let (worker, all) = (workers::current(), || state.connections.iter());
        let own = all().filter(|it| it.worker == worker).find(has_stream);
        if let Some(connection) = own.or_else(|| all().find(has_stream)).cloned() {
            connection.was_used.store(true, Relaxed);
            let has_other_streams = Arc::strong_count(&connection) > 2;
            if has_other_streams && all().all(|it| it.worker != worker) {
                self.open_own(address, &mut state);
            }
            return Ok((connection, false));
        }
        // Those who waited for an attempt share its failure, and do not each wait for their own.
        if state.failed_at.is_some_and(|time| time > asked_at) {
            return Err(Unopened::Unreachable);
        }
        let connected = match Box::pin(Connection::open(address, &self.budget)).await {
            // A pod that has just closed its port has cut this one too, and refuses the next.
            Err(Unopened::Cut) => Box::pin(Connection::open(address, &self.budget)).await,
            other => other,
        };
        let connection = connected.inspect_err(|failure| {
            if matches!(failure, Unopened::Unreachable) {
                state.failed_at = Some(Instant::now());
            }
        })?;
        state.connections.push(connection.clone());
        Ok((connection, true))
    }

    /// Workers that use one connection at once keep waking each other, so this one gets its own. No request
    /// waits for that, since the pod may take no further connection.
    fn open_own(&self, address: SocketAddr, state: &mut State) {
        if !self.budget.is_plentiful() || state.own_tried_at.is_some_and(|at| at.elapsed() < OWN_AGAIN_AFTER)
        {
            return;
        }
        state.own_tried_at = Some(Instant::now());
        let (budget, state) = (self.budget.clone(), self.state.clone());
        tokio::spawn(async move {
            if let Ok(connection) = Connection::open(address, &budget).await {
                let mut state = state.lock().await;
                state.connections.push(connection);
                state.own_tried_at = None;
            }
        });
    }

    /// Closes all that have had no stream since the last call, but for the first. Where memory is scarce, it
    /// closes all that have none now.
    pub(super) fn close_idle(&self) {
        if let Ok(mut state) = self.state.try_lock() {
            let (is_scarce, mut is_first) = (self.budget.is_scarce(), true);
            state.connections.retain(|it| {
                let is_wanted = it.was_used.swap(false, Relaxed) | std::mem::take(&mut is_first);
                Arc::strong_count(it) > 1 || (is_wanted && !is_scarce)
            });
        }
    }
}

impl Connection {
    /// Opens a connection, and waits for the pod's settings.
    async fn open(address: SocketAddr, budget: &Arc<Budget>) -> Result<Arc<Self>, Unopened> {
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
        let [is_retired, is_broken, was_used] = [false, false, true].map(AtomicBool::new);
        Ok(Arc::new(Self { sender, worker: workers::current(), is_retired, is_broken, was_used }))
    }
}
