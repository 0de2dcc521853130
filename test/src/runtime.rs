//! The one runtime that every test in a process shares.
//!
//! Pooled connections and background tasks die with the runtime that made them, so a cluster cannot
//! be shared between the short-lived runtimes of `#[tokio::test]`.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use tokio::runtime::{Handle, Runtime};
use tokio::task::JoinHandle;

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("starting the shared runtime"));

/// Runs `future` on the calling thread, inside the shared runtime. Many threads may call it at once.
pub fn run<T>(future: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    RUNTIME.block_on(future)
}

/// Whether the caller is inside [`run`].
pub(crate) fn is_shared() -> bool {
    Handle::current().id() == RUNTIME.handle().id()
}

/// A background task that ends when this handle is dropped.
#[derive(Debug)]
pub(crate) struct Task(JoinHandle<()>);

impl Task {
    pub(crate) fn spawn(future: impl Future<Output = ()> + Send + 'static) -> Self {
        Self(tokio::spawn(future))
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// Locks `mutex`, ignoring poison so that one test's panic does not fail the others.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
