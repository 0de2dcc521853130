//! The HTTP plumbing that the harness's servers and clients share.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::{Pin, pin};
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use futures::FutureExt;
use http::{HeaderValue, Request, StatusCode, header};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::server::conn::{http1, http2};
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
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

/// Serves one kept-alive connection until the client leaves, or `stop` cuts it.
pub(crate) async fn serve<F>(
    stream: TcpStream,
    stop: impl Future<Output = ()>,
    handle: impl Fn(Request<Incoming>) -> F,
) where
    F: Future<Output = Response>,
{
    let service = service_fn(move |request| handle(request).map(Ok::<_, Infallible>));
    tokio::select! {
        _ = http1::Builder::new().serve_connection(TokioIo::new(stream), service) => {}
        () = stop => {}
    }
}

/// As [`serve`], in either version of HTTP and with upgrades. After `stop` the requests in flight
/// run to their end. Where `handle` gives no response, the request is cut.
pub(crate) async fn serve_fully<F>(
    stream: TcpStream,
    stop: impl Future<Output = ()>,
    handle: impl Fn(Request<Incoming>) -> F,
) where
    F: Future<Output = Option<Response>> + Send + 'static,
{
    let service = service_fn(move |request| handle(request).map(|response| response.ok_or("cut")));
    let mut start = [0; 4];
    if stream.peek(&mut start).await.is_ok() && start == *b"PRI " {
        let connection =
            http2::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service);
        drain(connection, stop, |connection| connection.graceful_shutdown()).await;
    } else {
        let connection =
            http1::Builder::new().serve_connection(TokioIo::new(stream), service).with_upgrades();
        drain(connection, stop, |connection| connection.graceful_shutdown()).await;
    }
}

async fn drain<C: Future>(connection: C, stop: impl Future<Output = ()>, finish: impl FnOnce(Pin<&mut C>)) {
    let mut connection = pin!(connection);
    tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        () = stop => finish(connection.as_mut()),
    }
    connection.await;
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
