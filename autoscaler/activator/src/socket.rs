//! A client's or an HTTP/2 pod's socket, which hyper or h2 reads and writes while others look at its state.

use std::{
    io::{ErrorKind, IoSlice, Result},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::{Buf, Bytes};
use futures::FutureExt;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt, Interest, ReadBuf, copy, sink};

use crate::{escape::Escaper, stream::Stream};

#[derive(Clone)]
pub(crate) struct Socket(Arc<Mutex<State>>);

struct State {
    stream: Stream,
    escaper: Escaper,
    /// What is left of an interim response. It goes out before anything else.
    interim: Bytes,
    /// Whether hyper has begun to write something, and not flushed it yet.
    is_writing: bool,
    /// Whether a head was not read on, for lack of memory.
    has_refused_head: bool,
    is_parked: bool,
}

impl Socket {
    pub(crate) fn new(stream: Stream) -> Self {
        let (escaper, interim) = Default::default();
        Self(Arc::new(Mutex::new(State {
            stream,
            escaper,
            interim,
            is_writing: false,
            has_refused_head: false,
            is_parked: false,
        })))
    }

    /// Whether the client has closed its side, even behind bytes that have not been read.
    pub(crate) fn is_closed(&self) -> bool {
        let ready = self.0.lock().stream.tcp.ready(Interest::READABLE).now_or_never();
        ready.is_some_and(|ready| ready.map_or(true, |ready| ready.is_read_closed()))
    }

    /// Ready once the client has closed its side, and everything before that has been read.
    pub(crate) fn poll_end(&self, context: &mut Context<'_>) -> Poll<()> {
        match self.0.lock().stream.tcp.poll_peek(context, &mut ReadBuf::new(&mut [0])) {
            Poll::Ready(Ok(0) | Err(_)) => Poll::Ready(()),
            Poll::Ready(Ok(_)) | Poll::Pending => Poll::Pending,
        }
    }

    /// Sends `last_words`, closes the sending half, and reads until the client has closed too.
    pub(crate) async fn discard_the_rest(mut self, last_words: &[u8]) -> Result<u64> {
        self.leave_http1();
        self.write_all(last_words).await?;
        self.shutdown().await?;
        copy(&mut self, &mut sink()).await
    }

    /// Whether an HTTP/1 head has begun to arrive, and not ended.
    pub(crate) fn is_in_head(&self) -> bool {
        self.0.lock().escaper.is_in_head()
    }

    /// See [`Stream::first_byte`].
    pub(crate) fn first_byte(&self) -> Option<u8> {
        self.0.lock().stream.first_byte()
    }

    pub(crate) fn has_refused_head(&self) -> bool {
        self.0.lock().has_refused_head
    }

    /// Notes that hyper has read a head, after which comes a body of this `length` or a chunked one.
    /// Returns what the connection is charged, or nothing if it cannot go on.
    pub(crate) fn begin_request(&self, length: Option<u64>) -> Option<usize> {
        let mut state = self.0.lock();
        state.escaper.expect_body(length).then(|| state.stream.charge.bytes())
    }

    /// Goes back to the start of the present request, if hyper could be dropped now with nothing lost, and
    /// then gives no byte until [`unpark`](Self::unpark).
    pub(crate) fn park(&self) -> bool {
        let mut state = self.0.lock();
        state.is_parked = !state.is_writing && state.interim.is_empty() && state.escaper.rewind();
        state.is_parked
    }

    pub(crate) fn unpark(&self) {
        self.0.lock().is_parked = false;
    }

    /// Takes nothing that comes from now on for an HTTP/1 request.
    pub(crate) fn leave_http1(&self) {
        self.0.lock().escaper.stop();
    }

    /// Replaces what the connection is charged, once hyper's buffers are gone.
    pub(crate) fn set_charge(&self, bytes: usize) {
        self.0.lock().stream.charge.set(bytes);
    }

    /// Pays for the buffer that a response's head of this size is written from.
    pub(crate) fn pay_for_head(&self, bytes: usize) {
        self.0.lock().stream.pay_for_head(bytes);
    }

    /// Writes an interim response past hyper, which cannot. It is left out for a client that has not
    /// even taken what came before, since it must not land in the middle of that.
    pub(crate) fn send_interim(&self, mut head: Bytes) {
        let mut state = self.0.lock();
        if !state.is_writing && state.interim.is_empty() {
            head.advance(state.stream.tcp.try_write(&head).unwrap_or(0));
            if !head.is_empty() {
                state.stream.pay_for_head(head.len());
                state.interim = head;
            }
        }
    }
}

impl State {
    fn poll_send_interim(&mut self, context: &mut Context<'_>) -> Poll<Result<()>> {
        while !self.interim.is_empty() {
            match ready!(Pin::new(&mut self.stream).poll_write(context, &self.interim))? {
                0 => return Poll::Ready(Err(ErrorKind::WriteZero.into())),
                written => self.interim.advance(written),
            }
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<Result<()>> {
        let State { stream, escaper, has_refused_head, is_parked, .. } = &mut *self.0.lock();
        if *is_parked {
            return Poll::Pending;
        }
        ready!(escaper.poll_read(buffer, |buffer| Pin::new(&mut *stream).poll_read(context, buffer)))?;
        if stream.pay_for_head(escaper.head_bytes()) && stream.charge.budget.free_for_waiting() == 0 {
            *has_refused_head = true;
            return Poll::Ready(Err(ErrorKind::OutOfMemory.into()));
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<Result<usize>> {
        let mut state = self.0.lock();
        state.is_writing = true;
        ready!(state.poll_send_interim(context))?;
        Pin::new(&mut state.stream).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    /// hyper calls this only when it has written all that it has.
    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        let mut state = self.0.lock();
        state.is_writing = false;
        state.poll_send_interim(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<()>> {
        Pin::new(&mut self.0.lock().stream).poll_shutdown(context)
    }
}
