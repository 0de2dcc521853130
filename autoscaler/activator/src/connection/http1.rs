//! Serves HTTP/1, with hyper.

use std::{
    future::poll_fn,
    io::{self, ErrorKind},
    pin::{Pin, pin},
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use futures::{
    FutureExt,
    future::{Either, err, select},
};
use http::{Request, Response, Version};
use hyper::{
    body::{Body as _, Incoming},
    server::conn::http1::{Builder, UpgradeableConnection},
    service::{Service, service_fn},
};
use hyper_util::rt::TokioIo;
use tokio::time::timeout;

use super::timeouts::{Drive, drive};
use crate::{
    body::Body,
    client::{Busy, Client},
    frames::Frames,
    hold::Hold,
    interim::Interim,
    parking::{Parked, Parking, Resumed},
    proxy,
    refusal::Refusal,
    routing::check_held,
    shared::Shared,
    socket::Socket,
    upload::Upload,
    upstream::Outgoing,
};

/// A connection with its task, its two buffers and one request. While that is parked, the buffers stay paid for.
pub(crate) const CONNECTION_BYTES: usize = 18 << 10;
/// How long a closing connection is read on. Closed with bytes unread, it would be reset, and a
/// client that is still sending would lose the answer.
const LINGER: Duration = Duration::from_secs(2);

pub(super) async fn serve(shared: Arc<Shared>, client: Arc<Client>) {
    let parking = Arc::default();
    loop {
        Box::pin(serve_with_hyper(&shared, &client, &parking)).await;
        let Some(parked) = parking.parked.lock().take() else { break };
        client.socket.unpark();
        let (Parked { mut visit, is_browser, charge }, mut hold) = (*parked, Hold::default());
        let turn = tokio::select! {
            turn = hold.wait(&shared, &mut visit, check_held(&client, is_browser)) => turn,
            () = poll_fn(|context| client.socket.poll_end(context)) => break,
        };
        *parking.resumed.lock() = Some(Box::new(Resumed { visit, hold, turn, _charge: charge }));
    }
    // A tunnel goes on using the socket.
    if !client.is_busy() {
        Box::pin(linger(&client.socket, &shared)).await;
    }
}

/// Ends with the connection, or when a request has been parked.
async fn serve_with_hyper(shared: &Arc<Shared>, client: &Arc<Client>, parking: &Arc<Parking>) {
    let (state, owner, place) = (shared.clone(), client.clone(), parking.clone());
    let service = service_fn(move |request: Request<Incoming>| {
        let length = request.body().size_hint().exact();
        let Some(bytes) = owner.socket.begin_request(length) else {
            return Either::Left(err(io::Error::from(ErrorKind::InvalidData)));
        };
        let interim = if request.version() == Version::HTTP_11 {
            Interim::Http1(owner.socket.clone())
        } else {
            Interim::Nowhere
        };
        let request = request.map(|body| Upload::new(Frames::Http1(body), length, &owner));
        let (busy, outgoing) = (Busy::new(&owner), Outgoing::new(request, interim));
        Either::Right(proxy::handle(state.clone(), busy, Some(place.clone()), outgoing, bytes).map(Ok))
    });
    let connection = {
        let (mut builder, most) = (Builder::new(), shared.limits.header_bytes as usize);
        // Without `half_close`, hyper would take a second buffer for each request just to notice that the
        // client has left, and would read past a request before it is answered.
        builder.max_header_size(most).max_buf_size(most).half_close(true);
        Box::pin(builder.serve_connection(TokioIo::new(client.socket.clone()), service).with_upgrades())
    };
    // Requests run inside the connection, so one can only have been parked when that has just been polled.
    let is_parked =
        |_: &mut Context| parking.parked.lock().as_ref().map_or(Poll::Pending, |_| Poll::Ready(()));
    select(pin!(drive(connection, client, shared)), poll_fn(is_parked)).await;
}

async fn linger(socket: &Socket, shared: &Shared) {
    socket.set_charge(CONNECTION_BYTES);
    let mut last_words = String::new();
    if socket.has_refused_head() {
        shared.totals.memory_refusals.inc();
        last_words = Refusal::NoMemory.in_http1();
    }
    let _ = timeout(LINGER, socket.clone().discard_the_rest(last_words.as_bytes())).await;
}

impl<S> Drive for Pin<Box<UpgradeableConnection<TokioIo<Socket>, S>>>
where
    S: Service<Request<Incoming>, Response = Response<Body>, Error = io::Error>,
{
    fn poll_end(&mut self, context: &mut Context<'_>) -> Poll<()> {
        self.as_mut().poll(context).map(drop)
    }

    fn finish(&mut self) {
        self.as_mut().graceful_shutdown();
    }
}
