//! The sockets of the front ports, which come and go with their workloads.

use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use bellows_activator::Activator;
use tokio::{runtime::Handle, sync::watch, task::AbortHandle, time::sleep};
use tracing::{info, warn};

use crate::listen::bind;

const BIND_AGAIN_AFTER: Duration = Duration::from_secs(1);

pub(super) struct Listeners {
    activator: Activator,
    ip: IpAddr,
    /// The worker that has all listeners.
    accepting: Handle,
    /// All of them close when this turns true.
    closing: watch::Receiver<bool>,
    tasks: HashMap<u16, AbortHandle>,
}

impl Listeners {
    pub(super) fn new(
        activator: Activator,
        ip: IpAddr,
        accepting: Handle,
        closing: watch::Receiver<bool>,
    ) -> Self {
        Self { activator, ip, accepting, closing, tasks: HashMap::new() }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    /// The port takes connections once this returns, unless something else has it.
    pub(super) fn open(&mut self, port: u16) {
        if self.tasks.contains_key(&port) {
            return;
        }
        let (address, _on_worker) = (SocketAddr::new(self.ip, port), self.accepting.enter());
        let (activator, mut closing, first) = (self.activator.clone(), self.closing.clone(), bind(address));
        let serve = async move {
            let listener = match first {
                Ok(listener) => listener,
                Err(error) => {
                    warn!(
                        "cannot listen on front port {port}, so its Service loses requests; still trying: {error}"
                    );
                    loop {
                        sleep(BIND_AGAIN_AFTER).await;
                        if let Ok(listener) = bind(address) {
                            info!("listening on front port {port}");
                            break listener;
                        }
                    }
                }
            };
            activator.serve_port(port, listener).await;
        };
        let task = self.accepting.spawn(async move {
            tokio::select! {
                () = serve => {}
                _ = closing.wait_for(|&is_closing| is_closing) => {}
            }
        });
        self.tasks.insert(port, task.abort_handle());
    }

    /// Its connections run on.
    pub(super) fn close(&mut self, port: u16) {
        self.tasks.remove(&port).inspect(AbortHandle::abort);
    }
}
