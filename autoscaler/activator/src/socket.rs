//! A client's socket, which hyper reads and writes while others look at its state.

use std::{
    io::{IoSlice, Result},
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll},
};

use futures::FutureExt;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, Interest, ReadBuf, copy, sink},
    net::TcpStream,
};

/// The flag says that bytes have been read, and orders nothing.
#[derive(Clone)]
pub(crate) struct Socket(Arc<(Mutex<TcpStream>, AtomicBool)>);

impl Socket {
    pub(crate) fn new(stream: TcpStream) -> Self {
        Self(Arc::new((Mutex::new(stream), AtomicBool::new(false))))
    }

    /// Whether the client has closed its side, even behind bytes that have not been read.
    pub(crate) fn is_closed(&self) -> bool {
        let ready = self.0.0.lock().ready(Interest::READABLE).now_or_never();
        ready.is_some_and(|ready| ready.map_or(true, |ready| ready.is_read_closed()))
    }

    /// Ready once the client has closed its side, and everything before that has been read.
    pub(crate) fn poll_end(&self, context: &mut Context<'_>) -> Poll<()> {
        match self.0.0.lock().poll_peek(context, &mut ReadBuf::new(&mut [0])) {
            Poll::Ready(Ok(0) | Err(_)) => Poll::Ready(()),
            Poll::Ready(Ok(_)) | Poll::Pending => Poll::Pending,
        }
    }

    /// Closes the sending half, and reads until the client has closed too.
    pub(crate) async fn discard_the_rest(mut self) -> Result<u64> {
        self.shutdown().await?;
        copy(&mut self, &mut sink()).await
    }

    /// Whether anything has been read since [`forget_reads`](Self::forget_reads).
    pub(crate) fn has_read(&self) -> bool {
        self.0.1.load(Relaxed)
    }

    pub(crate) fn forget_reads(&self) {
        self.0.1.store(false, Relaxed);
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<Result<()>> {
        let result = Pin::new(&mut *self.0.0.lock()).poll_read(context, buffer);
        if result.is_ready() {
            self.0.1.store(true, Relaxed);
        }
        result
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<Result<usize>> {
        Pin::new(&mut *self.0.0.lock()).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<Result<usize>> {
        Pin::new(&mut *self.0.0.lock()).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        Pin::new(&mut *self.0.0.lock()).poll_shutdown(context)
    }
}
