//! One client's connection: in HTTP/1, in cleartext HTTP/2, or in whatever a TCP port speaks.

mod http1;
mod http2;
mod tcp;
mod timeouts;

use std::{net::IpAddr, sync::Arc};

use http::HeaderValue;
use tokio::{net::TcpStream, time::timeout};

pub(crate) use self::http1::CONNECTION_BYTES;
use crate::{
    budget::Charge,
    client::{Admission, Client},
    front::{Entrance, PortKind},
    shared::Shared,
    stream::Stream,
};

/// Serves a client at `ip`, which has come to a front `port` or else to the one for hosts. `charge` is for
/// [`CONNECTION_BYTES`].
pub(crate) async fn serve(
    shared: Arc<Shared>,
    tcp: TcpStream,
    (ip, port): (IpAddr, Option<u16>),
    admission: Admission,
    charge: Charge,
) {
    let mut entrance = None;
    if let Some(port) = port {
        let Some(route) = shared.table.read().port(port).cloned() else { return };
        let here = Entrance { port, key: route.gate.key.clone() };
        if route.kind == PortKind::Tcp {
            return Box::pin(tcp::serve(shared, Stream::new(tcp, charge), here)).await;
        }
        entrance = Some(here);
    }
    let mut start = [0; 4];
    let Ok(Ok(length @ 1..)) = timeout(shared.limits.header_time, tcp.peek(&mut start)).await else { return };
    let Ok(ip_text) = HeaderValue::try_from(ip.to_string()) else { return };
    let speaks_http2 = start[..length] == *b"PRI ";
    let client = Client::new((ip, ip_text), entrance, Stream::new(tcp, charge), speaks_http2, admission);
    if speaks_http2 {
        Box::pin(http2::serve(shared, client)).await;
    } else {
        http1::serve(shared, client).await;
    }
}
