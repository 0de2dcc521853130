//! Answers one request, with what its pod says or with a refusal.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use http::{HeaderValue, Method, Response, StatusCode, Version, header::CONNECTION};

use crate::{
    body::Body,
    client::{Busy, Client},
    headers,
    parking::Parking,
    refusal::Refusal,
    routing::{Answer, Routing},
    shared::Shared,
    stream::SMALL_READ,
    tunnel,
    upstream::{Connection, Outgoing},
};

/// Answers a request that takes `bytes` so far, with its part of the connection and without its body.
/// Only an HTTP/1 connection has a `parking`.
pub(crate) async fn handle(
    shared: Arc<Shared>,
    busy: Busy,
    parking: Option<Arc<Parking>>,
    mut outgoing: Box<Outgoing>,
    bytes: usize,
) -> Response<Body> {
    let (client, request) = (busy.client(), &mut outgoing.request);
    let (version, is_head) = (request.version(), request.method() == Method::HEAD);
    let upgrade = headers::upgrade(request.headers()).filter(|_| version == Version::HTTP_11);
    let switch = upgrade.is_some().then(|| hyper::upgrade::on(request));
    let answer = match Routing::new(&shared, client, parking.as_deref(), &mut outgoing, upgrade) {
        Ok(routing) => routing.run(&mut outgoing, bytes).await,
        Err(refusal) => Err(refusal),
    };
    if outgoing.was_resent {
        shared.totals.resent.inc();
    }
    let mut should_close = shared.is_draining.load(Relaxed);
    let mut response = match answer {
        Ok((response, _, source)) if response.status() == StatusCode::SWITCHING_PROTOCOLS => {
            return tunnel::open(response, switch, source, busy);
        }
        Ok((response, ..)) if headers::has_other_coding(response.headers()) => {
            Refusal::Unasked.response().map(Body::text)
        }
        Ok(answer) => pass_on(answer, version, client),
        Err(refusal) => {
            shared.totals.note(&refusal);
            match (&refusal, version) {
                (Refusal::NoMemory, Version::HTTP_2) => client.dismiss(),
                (Refusal::NoMemory, _) => should_close = true,
                _ => {}
            }
            refusal.response().map(|text| if is_head { Body::default() } else { Body::text(text) })
        }
    };
    // Its next connection may go straight to a pod, or to whatever has the Service now.
    let is_detour = |entrance| shared.table.read().behind(entrance).is_none_or(|route| route.is_standby);
    if client.entrance.as_ref().is_some_and(is_detour) {
        should_close = true;
        client.speaks_http2.then(|| client.send_away());
    }
    if should_close && version != Version::HTTP_2 {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response.body_mut().busy = Some(busy);
    response
}

fn pass_on(
    (mut response, connection, mut source): Answer,
    version: Version,
    client: &Client,
) -> Response<Body> {
    headers::strip_hop_by_hop(response.headers_mut());
    *response.version_mut() = version;
    let (head_bytes, mut connection) = (headers::memory(response.headers()), Some(connection));
    if head_bytes > SMALL_READ {
        // The buffers on both sides have grown for it. A pool does not pay for such a connection.
        client.socket.pay_for_head(head_bytes);
        source.visit().resize(|sent| sent + 2 * head_bytes);
        connection.take_if(|it| matches!(it, Connection::Http1(_)) && head_bytes > 4 * SMALL_READ);
    }
    response.map(|frames| Body::stream(frames, connection, source))
}
