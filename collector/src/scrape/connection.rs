//! Kept-alive HTTP/1.1 connections to one port of one pod.
//!
//! A connection has no task of its own. The scrape that uses it drives it, so an idle one costs no
//! wake-up and a scrape costs one write and one read.

use std::{cell::RefCell, net::SocketAddr, pin::pin, sync::Arc};

use bytes::Bytes;
use futures::future::{Either, select};
use http::{Request, Response};
use http_body_util::Empty;
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use tokio::{
    net::TcpStream,
    sync::{OwnedSemaphorePermit, Semaphore},
};

use crate::Failure;

/// The most that hyper buffers for one connection, which also limits a response's headers.
const MAX_BUFFER_BYTES: usize = 64 << 10;

/// The file descriptors that scrapes may use.
pub(super) struct Budget {
    permits: Arc<Semaphore>,
    /// With fewer than this free, connections are closed after use, so that every pod gets a turn.
    reserve: usize,
}

impl Budget {
    pub(super) fn new(connections: usize) -> Self {
        let connections = connections.clamp(1, Semaphore::MAX_PERMITS);
        Self { permits: Arc::new(Semaphore::new(connections)), reserve: connections.div_ceil(4) }
    }

    /// Waits for a descriptor, which is free again when the permit is dropped.
    pub(super) async fn connect(
        &self,
        address: SocketAddr,
    ) -> Result<(TcpStream, OwnedSemaphorePermit), Failure> {
        let permit = self.permits.clone().acquire_owned().await.map_err(|_| Failure::Protocol)?;
        let stream = TcpStream::connect(address).await;
        Ok((stream.map_err(|error| Failure::Connect(address.port(), error.kind()))?, permit))
    }

    /// Whether a connection may stay open after use.
    pub(super) fn has_spare(&self) -> bool {
        self.permits.available_permits() >= self.reserve
    }
}

struct Connection {
    sender: http1::SendRequest<Empty<Bytes>>,
    /// `None` once the peer has closed it.
    driver: Option<http1::Connection<TokioIo<TcpStream>, Empty<Bytes>>>,
    _permit: OwnedSemaphorePermit,
}

impl Connection {
    async fn open(address: SocketAddr, budget: &Budget) -> Result<Box<Self>, Failure> {
        let (stream, permit) = budget.connect(address).await?;
        let handshake = http1::Builder::new().max_buf_size(MAX_BUFFER_BYTES).handshake(TokioIo::new(stream));
        let (sender, driver) = handshake.await.map_err(|_| Failure::Protocol)?;
        Ok(Box::new(Self { sender, driver: Some(driver), _permit: permit }))
    }

    async fn send(&mut self, request: Request<Empty<Bytes>>) -> Result<Response<Incoming>, Failure> {
        let Self { sender, driver, .. } = self;
        let exchange = async {
            sender.ready().await?;
            sender.send_request(request).await
        };
        drive(driver, exchange).await.map_err(|_| Failure::Protocol)
    }
}

/// Runs `work` while moving the connection's bytes.
async fn drive<T>(driver: &mut Option<impl Future + Unpin>, work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    if let Some(running) = driver {
        if let Either::Right((result, _)) = select(running, &mut work).await {
            return result;
        }
        // Dropping it fails the work, unless the whole response has already been read.
        *driver = None;
    }
    work.await
}

/// Holds one idle connection. Scrapes that overlap, because a pod is slow, open more.
#[derive(Default)]
pub(super) struct Pool(RefCell<Option<Box<Connection>>>);

impl Pool {
    /// Sends a request and gives the response to `read`.
    pub(super) async fn fetch<T>(
        &self,
        address: SocketAddr,
        budget: &Budget,
        request: impl Fn() -> Request<Empty<Bytes>>,
        read: impl AsyncFnOnce(Response<Incoming>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut idle = self.0.take();
        let (mut connection, response) = loop {
            let reused = idle.is_some();
            let mut connection = match idle.take() {
                Some(connection) => connection,
                None => Box::pin(Connection::open(address, budget)).await?,
            };
            match connection.send(request()).await {
                Ok(response) => break (connection, response),
                // The pod may have closed it while it was idle.
                Err(_) if reused => {}
                Err(failure) => return Err(failure),
            }
        };
        let result = drive(&mut connection.driver, read(response)).await?;
        if connection.driver.is_some() && budget.has_spare() {
            self.0.replace(Some(connection));
        }
        Ok(result)
    }
}
