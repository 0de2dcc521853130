//! Kept-alive HTTP/1.1 connections to one port of one pod.
//!
//! An idle connection is a bare socket, with no task and no buffer. A scrape costs one write and, for a
//! small answer, one read onto the stack.

use std::{
    cell::RefCell,
    future::poll_fn,
    io::ErrorKind,
    mem::MaybeUninit,
    net::SocketAddr,
    pin::Pin,
    sync::Arc,
    task::{Poll, ready},
};

use bytes::Bytes;
use tokio::{
    io::{AsyncRead, AsyncWriteExt, ReadBuf},
    net::TcpStream,
    sync::{OwnedSemaphorePermit, Semaphore},
};

use super::{
    answer::{Answer, SMALL_ANSWER_BYTES},
    streamed,
};
use crate::Failure;

/// The file descriptors that scrapes may use.
pub(super) struct Budget {
    permits: Arc<Semaphore>,
    /// With fewer than this free, connections are closed after use, so that every pod gets a turn.
    reserve: usize,
}

/// Its descriptor is free again when the permit is dropped.
type Connection = (TcpStream, OwnedSemaphorePermit);

impl Budget {
    pub(super) fn new(connections: usize) -> Self {
        let connections = connections.clamp(1, Semaphore::MAX_PERMITS);
        Self { permits: Arc::new(Semaphore::new(connections)), reserve: connections.div_ceil(4) }
    }

    /// Waits for a descriptor.
    async fn connect(&self, address: SocketAddr) -> Result<Connection, Failure> {
        let permit = self.permits.clone().acquire_owned().await.map_err(|_| Failure::Protocol)?;
        let stream = TcpStream::connect(address).await;
        Ok((stream.map_err(|error| Failure::Connect(address.port(), error.kind()))?, permit))
    }

    /// Whether a connection may stay open after use.
    fn has_spare(&self) -> bool {
        self.permits.available_permits() >= self.reserve
    }
}

/// Holds one idle connection. Scrapes that overlap, because a pod is slow, open more.
#[derive(Default)]
pub(super) struct Pool(RefCell<Option<Connection>>);

impl Pool {
    /// Sends the bytes of a GET request and gives the answer to `read`.
    pub(super) async fn fetch<T>(
        &self,
        address: SocketAddr,
        budget: &Budget,
        request: &[u8],
        read: impl AsyncFnOnce(Answer) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut idle = self.0.take().filter(|(stream, _)| is_silent(stream));
        let (mut connection, start) = loop {
            let is_reused = idle.is_some();
            let mut connection = match idle.take() {
                Some(connection) => connection,
                None => Box::pin(budget.connect(address)).await?,
            };
            match exchange(&mut connection.0, request).await {
                Some(start) => break (connection, start),
                // The pod may have closed it just now.
                None if is_reused => {}
                None => return Err(Failure::Protocol),
            }
        };
        let (result, is_reusable) = match Answer::whole(&start) {
            Some((answer, is_reusable)) => (read(answer).await?, is_reusable),
            None => Box::pin(streamed::read(&mut connection.0, &start, read)).await?,
        };
        if is_reusable && budget.has_spare() {
            self.0.replace(Some(connection));
        }
        Ok(result)
    }
}

/// Whether the pod has neither closed an idle connection nor written to it, as some do with a 408.
fn is_silent(stream: &TcpStream) -> bool {
    stream.try_read(&mut [0]).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

/// Gives the first bytes of the answer, or `None` if the connection ends before them.
async fn exchange(stream: &mut TcpStream, request: &[u8]) -> Option<Bytes> {
    stream.write_all(request).await.ok()?;
    poll_fn(|context| {
        let mut bytes = [MaybeUninit::uninit(); SMALL_ANSWER_BYTES];
        let mut buffer = ReadBuf::uninit(&mut bytes);
        let result = ready!(Pin::new(&mut *stream).poll_read(context, &mut buffer));
        Poll::Ready(result.ok().map(|()| Bytes::copy_from_slice(buffer.filled())).filter(|it| !it.is_empty()))
    })
    .await
}
