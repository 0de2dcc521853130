//! Sends a request, once and with a deadline.

use std::{
    future::poll_fn,
    pin::pin,
    sync::{Arc, Mutex, PoisonError},
    task::Poll,
    time::Duration,
};

use bellows_controller::api::{Answer, ApiError, Method, Request};
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http_body_util::BodyExt;
use kube::{Client, client::Body};
use tokio::{
    sync::OnceCell,
    time::{Instant, timeout_at},
};

use crate::connect::Connection;

#[derive(Clone)]
pub(crate) struct ApiServer {
    connection: Arc<Connection>,
    /// A client owns its connections, so a new one is the way to be rid of them.
    client: Arc<Mutex<Arc<OnceCell<Client>>>>,
}

impl ApiServer {
    /// Starts with `client`, which was made from `connection`.
    pub(crate) fn new(connection: &Connection, client: Client) -> Self {
        Self {
            connection: Arc::new(connection.clone()),
            client: Arc::new(Mutex::new(Arc::new(client.into()))),
        }
    }

    pub(super) fn reconnect(&self) {
        *self.client.lock().unwrap_or_else(PoisonError::into_inner) = Arc::default();
    }

    /// Gives the body of a successful answer, as it arrives.
    pub(super) async fn open(
        &self,
        request: http::request::Builder,
        body: Vec<u8>,
    ) -> Result<Body, ApiError> {
        let request = request.body(body.into()).map_err(|error| ApiError::new(400, error))?;
        let client = self.client.lock().unwrap_or_else(PoisonError::into_inner).clone();
        let connect = || self.connection.client_without_read_timeout();
        let client = client.get_or_try_init(connect).await.map_err(no_answer)?;
        let (head, body) = client.send(request).await.map_err(no_answer)?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        let seconds = head.headers.get(RETRY_AFTER).and_then(|value| value.to_str().ok()?.parse().ok());
        Err(ApiError::from_response(
            head.status.as_u16(),
            &read(body).await?,
            seconds.map(Duration::from_secs),
        ))
    }

    /// Nothing is sent after `deadline`.
    pub(crate) async fn send(&self, request: Request, deadline: Instant) -> Answer {
        let limit = deadline.duration_since(Instant::now());
        if limit < Duration::from_millis(1) {
            return Err(ApiError::timeout());
        }
        let (method, content_type) = request.http();
        let head = http::Request::builder()
            .method(method)
            .uri(request.uri(limit))
            .header(CONTENT_TYPE, content_type);
        let body =
            if request.method == Method::Get { Vec::new() } else { request.body.to_string().into_bytes() };
        let mut exchange = pin!(async { read(self.open(head, body).await?).await });
        // The clock is read before each poll, so that a process that was frozen sends nothing late.
        let in_time = poll_fn(|context| match Instant::now() < deadline {
            true => exchange.as_mut().poll(context),
            false => Poll::Ready(Err(ApiError::timeout())),
        });
        timeout_at(deadline, in_time).await.unwrap_or_else(|_| Err(ApiError::timeout()))
    }
}

pub(super) async fn read(body: Body) -> Answer {
    Ok(body.collect().await.map_err(no_answer)?.to_bytes().into())
}

pub(super) fn no_answer(error: impl Into<anyhow::Error>) -> ApiError {
    ApiError::new(0, error.into().root_cause())
}
