//! What the requests on one client's connection have in common.

use std::{
    net::IpAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
};

use http::HeaderValue;
use tokio::sync::{Notify, OwnedSemaphorePermit};

use crate::{budget::Budget, front::Entrance, socket::Socket, stream::Stream, workers::Worker};

/// Counts a connection towards the limit and towards its worker's share, until it is dropped.
pub(crate) struct Admission {
    pub(crate) _permit: OwnedSemaphorePermit,
    pub(crate) _worker: Option<Worker>,
}

/// Lives as long as the connection or anything that came of it, such as a WebSocket.
pub(crate) struct Client {
    /// Its address, also as text.
    pub(crate) address: (IpAddr, HeaderValue),
    /// Absent on the port that routes by host.
    pub(crate) entrance: Option<Entrance>,
    pub(crate) socket: Socket,
    pub(crate) speaks_http2: bool,
    pub(crate) budget: Arc<Budget>,
    /// The requests that have begun and ended. They order nothing, and nor does `is_dismissed`.
    begun: AtomicU64,
    ended: AtomicU64,
    is_dismissed: AtomicBool,
    should_close: Notify,
    _admission: Admission,
}

impl Client {
    pub(crate) fn new(
        address: (IpAddr, HeaderValue),
        entrance: Option<Entrance>,
        stream: Stream,
        speaks_http2: bool,
        admission: Admission,
    ) -> Arc<Self> {
        let (budget, (begun, ended)) = (stream.charge.budget.clone(), Default::default());
        Arc::new(Self {
            address,
            entrance,
            socket: Socket::new(stream),
            speaks_http2,
            budget,
            begun,
            ended,
            is_dismissed: AtomicBool::new(false),
            should_close: Notify::new(),
            _admission: admission,
        })
    }

    /// A number that changes whenever a request begins.
    pub(crate) fn begun(&self) -> u64 {
        self.begun.load(Relaxed)
    }

    pub(crate) fn is_busy(&self) -> bool {
        self.open_requests() > 0
    }

    pub(crate) fn open_requests(&self) -> usize {
        self.begun().saturating_sub(self.ended.load(Relaxed)) as usize
    }

    /// Has the connection closed as soon as no request is open. To close it sooner would free nothing,
    /// and an Ingress would open another beside it.
    pub(crate) fn dismiss(&self) {
        self.is_dismissed.store(true, Relaxed);
    }

    /// Has the connection take no further request. Those that are open run on.
    pub(crate) fn send_away(&self) {
        self.should_close.notify_one();
    }

    /// Ends on [`send_away`](Self::send_away), or when the last request has after [`dismiss`](Self::dismiss).
    pub(crate) fn dismissal(&self) -> impl Future<Output = ()> {
        self.should_close.notified()
    }
}

/// Keeps a connection from counting as idle, until dropped.
pub(crate) struct Busy(Arc<Client>);

impl Busy {
    pub(crate) fn new(client: &Arc<Client>) -> Self {
        client.begun.fetch_add(1, Relaxed);
        Self(client.clone())
    }

    pub(crate) fn client(&self) -> &Client {
        &self.0
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.ended.fetch_add(1, Relaxed);
        if self.0.is_dismissed.load(Relaxed) && !self.0.is_busy() {
            self.0.should_close.notify_one();
        }
    }
}
