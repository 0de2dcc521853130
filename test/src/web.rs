//! The HTTP plumbing that the harness's servers and clients share.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use http::{HeaderValue, Request, StatusCode, header};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};

pub(crate) type Body = UnsyncBoxBody<Bytes, Infallible>;
pub(crate) type Response = http::Response<Body>;

/// A client for plain HTTP on loopback: no proxy, no certificates and a 10 s timeout.
pub fn http_client() -> Result<reqwest::Client> {
    install_crypto();
    Ok(reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(10)).build()?)
}

pub(crate) fn install_crypto() {
    // An error means that a provider is already installed.
    #[allow(deprecated, reason = "the workspace uses ring, which is quick to build everywhere")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

pub(crate) fn listen(address: SocketAddr) -> Result<TcpListener> {
    let listener = std::net::TcpListener::bind(address).with_context(|| format!("binding {address}"))?;
    listener.set_nonblocking(true)?;
    Ok(TcpListener::from_std(listener)?)
}

/// The next connection. Errors, such as running out of descriptors, are waited out.
pub(crate) async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                let _ = stream.set_nodelay(true);
                return stream;
            }
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

/// What becomes of a request in flight when its server stops.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Ending {
    Cut,
    Drain,
}

/// Serves one kept-alive connection until the client leaves or `stop` resolves.
pub(crate) async fn serve<F>(
    stream: TcpStream,
    stop: impl Future<Output = Ending>,
    handle: impl Fn(Request<Incoming>) -> F,
) where
    F: Future<Output = Response>,
{
    let service = service_fn(move |request| {
        let response = handle(request);
        async move { Ok::<_, Infallible>(response.await) }
    });
    let mut connection =
        std::pin::pin!(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    let ending = tokio::select! {
        _ = connection.as_mut() => return,
        ending = stop => ending,
    };
    if ending == Ending::Drain {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

pub(crate) fn ok(content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(body.into()).boxed_unsync());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

pub(crate) fn status(status: StatusCode) -> Response {
    let mut response = ok("text/plain", status.canonical_reason().unwrap_or_default());
    *response.status_mut() = status;
    response
}
