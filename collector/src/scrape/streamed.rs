//! Has hyper read an answer that is large, chunked or otherwise unusual.
//!
//! hyper's connection holds 16 kB of buffers, so it lives only for this one answer. It takes none without
//! having sent a request, so it is given one that goes nowhere.

use std::{
    io::{self, Cursor},
    pin::{Pin, pin},
    task::{Context, Poll},
};

use bytes::Bytes;
use futures::{
    FutureExt,
    future::{Either, select},
};
use http::Request;
use http_body_util::Empty;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, ReadBuf},
    net::TcpStream,
};

use super::answer::{Answer, Body};
use crate::Failure;

/// The most that hyper buffers, which also limits a response's headers.
const MAX_BUFFER_BYTES: usize = 64 << 10;

/// Gives `read` the answer that begins with `start` and goes on in `stream`. Also returns whether the
/// stream can take another request.
pub(super) async fn read<T>(
    stream: &mut TcpStream,
    start: &[u8],
    read: impl AsyncFnOnce(Answer) -> Result<T, Failure>,
) -> Result<(T, bool), Failure> {
    let io = TokioIo::new(Answered { answer: Cursor::new(start).chain(stream), is_asked: false });
    let handshake = http1::Builder::new().max_buf_size(MAX_BUFFER_BYTES).handshake(io);
    let (mut sender, driver) = handshake.await.map_err(|_| Failure::Protocol)?;
    let (mut driver, response) = (Some(driver), sender.send_request(Request::new(Empty::<Bytes>::new())));
    let reading = async {
        let response = response.await.map_err(|_| Failure::Protocol)?;
        read(response.map(Body::Right).into()).await
    };
    let result = drive(&mut driver, reading).await?;
    let is_idle = drive(&mut driver, sender.ready()).now_or_never().is_some_and(|ready| ready.is_ok());
    Ok((result, is_idle && driver.is_some()))
}

/// Runs `work` while moving the connection's bytes. The driver is taken away once the connection has ended.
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

/// Drops what is written, and gives the answer once something has been.
struct Answered<R> {
    answer: R,
    is_asked: bool,
}

impl<R: AsyncRead + Unpin> AsyncRead for Answered<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.is_asked { Pin::new(&mut self.answer).poll_read(context, buffer) } else { Poll::Pending }
    }
}

impl<R: Unpin> AsyncWrite for Answered<R> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.is_asked = true;
        context.waker().wake_by_ref();
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
