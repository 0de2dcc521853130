//! Accepts connections, and drains them at the end.

use std::{sync::atomic::Ordering::Relaxed, time::Duration};

use tokio::{net::TcpListener, time::sleep};

use crate::{
    activator::Activator,
    client::Admission,
    connection::{self, CONNECTION_BYTES},
    workers::Workers,
};

const ACCEPT_AGAIN_AFTER: Duration = Duration::from_millis(20);

impl Activator {
    /// Serves until `stop`, and then until the last request and WebSocket has ended.
    pub async fn serve(&self, listener: TcpListener, stop: impl Future<Output = ()>) {
        tokio::select! {
            () = self.accept(listener, None) => {}
            () = stop => {}
        }
        self.0.is_closing.store(true, Relaxed);
        let _ = self.0.connections.acquire_many(self.0.limits.connections as u32).await;
    }

    /// Accepts connections on a front port until it is dropped. Those are drained by [`serve`](Self::serve).
    #[doc(hidden)]
    pub async fn serve_port(self, port: u16, listener: TcpListener) {
        self.accept(listener, Some(port)).await;
    }

    /// The permit is taken after the connection, or thousands of quiet ports would each hold one.
    async fn accept(&self, listener: TcpListener, port: Option<u16>) {
        loop {
            let Ok((stream, address)) = listener.accept().await else {
                // Out of file descriptors, most likely.
                sleep(ACCEPT_AGAIN_AFTER).await;
                continue;
            };
            let Ok(permit) = self.0.connections.clone().acquire_owned().await else { return };
            while self.0.budget.free() < CONNECTION_BYTES {
                sleep(ACCEPT_AGAIN_AFTER).await;
            }
            let (ip, charge) = (address.ip().to_canonical(), self.0.budget.charge(CONNECTION_BYTES));
            let serve = |stream, worker| {
                let admission = Admission { _permit: permit, _worker: worker };
                connection::serve(self.0.clone(), stream, (ip, port), admission, charge)
            };
            match self.0.workers.get().map(Workers::least_busy) {
                // A connection that the kernel has no room to watch is closed, as one that is being accepted is.
                Some(worker) => drop(worker.adopt(stream, |stream, worker| serve(stream, Some(worker)))),
                None => drop(tokio::spawn(serve(stream, None))),
            }
        }
    }

    /// Fails load balancers' health checks from now on, as [`drain`](Self::drain) does too.
    pub fn fail_health_checks(&self) {
        self.0.is_leaving.store(true, Relaxed);
    }

    /// Asks clients to open their next connection elsewhere, and leaves the limits that this replica
    /// keeps to its peers. It goes on serving.
    pub fn drain(&self) {
        self.fail_health_checks();
        self.0.is_draining.store(true, Relaxed);
        self.0.hand_over();
    }
}
