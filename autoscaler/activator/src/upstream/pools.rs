//! The connections to one pod or peer, in both versions of HTTP.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use http::{Response, Version};
use tokio::time::Instant;

use super::{
    attempt::{Failure, Outgoing},
    http1, http2,
};
use crate::{budget::Budget, frames::Frames};

/// What a request uses until its response has ended.
pub(crate) enum Connection {
    Http1(http1::Sender),
    Http2(http2::Lease),
}

pub(crate) struct Upstream {
    pub(crate) address: SocketAddr,
    http1: http1::Pool,
    http2: http2::Pool,
    /// Whether its last answer was in HTTP/1. It orders nothing.
    serves_http1: AtomicBool,
}

impl Upstream {
    pub(crate) fn new(address: SocketAddr, budget: &Arc<Budget>) -> Self {
        Self {
            address,
            http1: http1::Pool::new(budget),
            http2: http2::Pool::new(budget),
            serves_http1: AtomicBool::new(false),
        }
    }

    /// The memory that it takes to send a request and to read its response.
    pub(crate) fn bytes_to_send(version: Version) -> usize {
        if version == Version::HTTP_2 { http2::REQUEST_BYTES } else { http1::REQUEST_BYTES }
    }

    /// Sends a request by its version.
    pub(crate) async fn send(
        &self,
        outgoing: &mut Outgoing,
    ) -> Result<(Response<Frames>, Connection), Failure> {
        if outgoing.request.version() == Version::HTTP_2 {
            let serves_http1 = self.serves_http1.load(Relaxed);
            let (response, lease) = Box::pin(self.http2.send(self.address, serves_http1, outgoing)).await?;
            self.serves_http1.store(false, Relaxed);
            return Ok((response, Connection::Http2(lease)));
        }
        let (response, sender) = self.http1.send(self.address, outgoing).await?;
        self.serves_http1.store(true, Relaxed);
        Ok((response, Connection::Http1(sender)))
    }

    /// Takes back a connection whose response has ended.
    pub(crate) fn keep(&self, connection: Connection) {
        match connection {
            Connection::Http1(sender) => self.http1.keep(sender, Instant::now()),
            Connection::Http2(lease) => lease.finish(),
        }
    }

    pub(crate) fn close_idle(&self, now: Instant) {
        self.http1.close_idle(now);
        self.http2.close_idle(now);
    }
}
