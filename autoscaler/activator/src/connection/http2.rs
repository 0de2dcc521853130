//! Serves cleartext HTTP/2, with h2.

use std::{
    future::poll_fn,
    sync::Arc,
    task::{Context, Poll, ready},
    time::SystemTime,
};

use bytes::Bytes;
use h2::{
    RecvStream,
    server::{Builder, Connection, SendResponse},
};
use http::{
    HeaderValue, Request, Response,
    header::{CONTENT_LENGTH, DATE},
};
use hyper::body::Body as _;
use tokio::time::timeout;

use super::timeouts::{Drive, drive};
use crate::{
    client::{Busy, Client},
    frames::{self, Frames},
    headers,
    hold_limit::MAX_UNREAD_BYTES,
    interim::{Interim, Responder},
    proxy,
    shared::Shared,
    socket::Socket,
    upload::Upload,
    upstream::Outgoing,
};

/// The requests that one connection may have open.
const MAX_STREAMS: u32 = 1000;
/// A connection with its buffers and tables, without a head that is still arriving.
const CONNECTION_BYTES: usize = 48 << 10;
/// A stream with its task, without its head and body.
const STREAM_BYTES: usize = 4 << 10;

pub(super) async fn serve(shared: Arc<Shared>, client: Arc<Client>) {
    let limits = shared.limits;
    let bytes = CONNECTION_BYTES + limits.header_bytes as usize;
    // Connections must not take the memory that requests are sent with.
    if shared.budget.free_for_waiting() < bytes {
        shared.totals.memory_refusals.inc();
        return;
    }
    client.socket.leave_http1();
    client.socket.set_charge(bytes);
    let mut builder = Builder::new();
    builder.max_header_list_size(limits.header_bytes).max_concurrent_streams(MAX_STREAMS);
    // The connection's window holds all streams' at once. Otherwise the unread bodies of held
    // requests would stall those of other workloads behind the same Ingress.
    builder
        .initial_window_size(MAX_UNREAD_BYTES)
        .initial_connection_window_size(MAX_UNREAD_BYTES * MAX_STREAMS);
    if let Ok(Ok(connection)) = timeout(limits.header_time, builder.handshake(client.socket.clone())).await {
        drive(Streams { connection, bytes, shared: &shared, client: &client }, &client, &shared).await;
    }
}

/// Gives each stream a task.
struct Streams<'a> {
    connection: Connection<Socket, Bytes>,
    /// What the connection is charged.
    bytes: usize,
    shared: &'a Arc<Shared>,
    client: &'a Arc<Client>,
}

impl Drive for Streams<'_> {
    fn poll_end(&mut self, context: &mut Context<'_>) -> Poll<()> {
        while let Some(Ok((request, stream))) = ready!(self.connection.poll_accept(context)) {
            tokio::spawn(self.answer(request, stream));
        }
        Poll::Ready(())
    }

    fn finish(&mut self) {
        self.connection.graceful_shutdown();
    }
}

impl Streams<'_> {
    fn answer(
        &self,
        request: Request<RecvStream>,
        stream: SendResponse<Bytes>,
    ) -> impl Future<Output = ()> + use<> {
        let target = request.uri().path_and_query().map_or(0, |target| target.as_str().len());
        let bytes = STREAM_BYTES + target + headers::memory(request.headers());
        let (charge, responder) = (self.shared.budget.charge(bytes), Responder::new(stream));
        // h2 holds the body to this length.
        let length = request.headers().get(CONTENT_LENGTH).and_then(|it| it.to_str().ok()?.parse().ok());
        let request = request.map(|body| Upload::new(Frames::Http2(body), length, self.client));
        let outgoing = Outgoing::new(request, Interim::Http2(responder.clone()));
        let (shared, busy) = (self.shared.clone(), Busy::new(self.client));
        // The connection counts towards the shares of the workloads that keep it open.
        let bytes = bytes + self.bytes / self.client.open_requests().max(1);
        async move {
            let _charge = charge;
            let (body, stream) = {
                let (mut head, body) = tokio::select! {
                    biased;
                    _ = poll_fn(|context| responder.lock().stream.poll_reset(context)) => return,
                    response = proxy::handle(shared, busy, None, outgoing, bytes) => response.into_parts(),
                };
                if !head.headers.contains_key(DATE) {
                    let now = HeaderValue::try_from(httpdate::fmt_http_date(SystemTime::now()));
                    head.headers.extend(now.ok().map(|now| (DATE, now)));
                }
                if let Some(length @ 1..) = body.size_hint().exact() {
                    head.headers.entry(CONTENT_LENGTH).or_insert_with(|| length.into());
                }
                let stream = responder
                    .lock()
                    .stream
                    .send_response(Response::from_parts(head, ()), body.is_end_stream());
                (body, stream)
            };
            if let (Ok(stream), false) = (stream, body.is_end_stream()) {
                frames::send(body, stream).await;
            }
        }
    }
}
