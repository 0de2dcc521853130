//! The connections to one pod or peer.

use std::{net::SocketAddr, time::Duration};

use http::{Request, Response, Version};
use hyper::{
    body::Incoming,
    client::conn::{TrySendError, http1, http2},
};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::{
    net::TcpStream,
    time::{Instant, timeout},
};

/// It leaves time to send a lost SYN once more.
const CONNECT_WITHIN: Duration = Duration::from_millis(1500);
/// Servers close idle connections after as little as 2 s, and a request that crosses such a close
/// is lost. So no connection is used again after this long.
const IDLE_FOR: Duration = Duration::from_secs(1);
/// How often a shared connection with requests on it is checked for a pod that has vanished.
const PING_EVERY: Duration = Duration::from_secs(300);

/// An HTTP/1 connection.
pub(crate) type Connection = http1::SendRequest<Incoming>;

pub(crate) struct Upstream {
    pub(crate) address: SocketAddr,
    /// The most recently used one last.
    idle: Mutex<Vec<(Instant, Connection)>>,
    shared: tokio::sync::Mutex<Option<http2::SendRequest<Incoming>>>,
}

pub(crate) enum Failure {
    /// Nothing was sent, so another pod may be tried.
    Unsent(Box<Request<Incoming>>),
    /// The pod may have acted on the request.
    Broken(hyper::Error),
}

impl From<TrySendError<Request<Incoming>>> for Failure {
    fn from(mut error: TrySendError<Request<Incoming>>) -> Self {
        error.take_message().map_or_else(|| Self::Broken(error.into_error()), |it| Self::Unsent(it.into()))
    }
}

impl Upstream {
    pub(crate) fn new(address: SocketAddr) -> Self {
        Self { address, idle: Mutex::default(), shared: tokio::sync::Mutex::default() }
    }

    /// Sends `request` by its version. An HTTP/1 connection comes with the response, to be
    /// [kept](Self::keep) when that has ended.
    pub(crate) async fn send(
        &self,
        mut request: Request<Incoming>,
    ) -> Result<(Response<Incoming>, Option<Connection>), Failure> {
        if request.version() == Version::HTTP_2 {
            return Ok((Box::pin(self.send_shared(request)).await?, None));
        }
        loop {
            let kept = self.take_idle();
            let is_new = kept.is_none();
            let connection = if is_new { Box::pin(self.connect()).await } else { kept };
            let Some(mut connection) = connection else { return Err(Failure::Unsent(request.into())) };
            match connection.try_send_request(request).await.map_err(Failure::from) {
                Ok(response) => return Ok((response, Some(connection))),
                Err(Failure::Unsent(unsent)) if !is_new => request = *unsent,
                Err(failure) => return Err(failure),
            }
        }
    }

    async fn send_shared(&self, request: Request<Incoming>) -> Result<Response<Incoming>, Failure> {
        let sender = async {
            let mut shared = self.shared.lock().await;
            if shared.as_ref().is_none_or(http2::SendRequest::is_closed) {
                let mut builder = http2::Builder::new(TokioExecutor::new());
                // A window for each stream that the connection's cannot run out of, so that one
                // client that stops reading stalls no other.
                builder.initial_stream_window_size(256 << 10).initial_connection_window_size(1 << 30);
                builder.timer(TokioTimer::new()).keep_alive_interval(PING_EVERY);
                let (sender, connection) = builder.handshake(self.dial().await?).await.ok()?;
                tokio::spawn(connection);
                *shared = Some(sender);
            }
            shared.clone()
        };
        match timeout(CONNECT_WITHIN, sender).await.ok().flatten() {
            Some(mut sender) => Ok(sender.try_send_request(request).await?),
            None => Err(Failure::Unsent(request.into())),
        }
    }

    async fn dial(&self) -> Option<TokioIo<TcpStream>> {
        let stream = timeout(CONNECT_WITHIN, TcpStream::connect(self.address)).await.ok()?.ok()?;
        stream.set_nodelay(true).ok()?;
        Some(TokioIo::new(stream))
    }

    async fn connect(&self) -> Option<Connection> {
        let (sender, connection) = http1::handshake(self.dial().await?).await.ok()?;
        tokio::spawn(connection.with_upgrades());
        Some(sender)
    }

    /// One that is not ready is still sending a request whose response has ended, or has closed.
    fn take_idle(&self) -> Option<Connection> {
        let mut idle = self.idle.lock();
        let at = idle.iter().rposition(|(_, connection)| connection.is_ready())?;
        let (since, connection) = idle.remove(at);
        (since.elapsed() < IDLE_FOR).then_some(connection)
    }

    pub(crate) fn keep(&self, connection: Connection) {
        if !connection.is_closed() {
            self.idle.lock().push((Instant::now(), connection));
        }
    }

    pub(crate) fn close_idle(&self, now: Instant) {
        self.idle.lock().retain(|(since, _)| now < *since + IDLE_FOR);
    }
}
