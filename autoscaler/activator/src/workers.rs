//! The threads that carry requests, and which of them gets a connection.
//!
//! Each has a runtime of its own. Threads that share one would wake each other several times in every request.

use std::{cell::Cell, future::pending, io::Result, iter::once, sync::Arc, thread};

use tokio::{
    net::TcpStream,
    runtime::{Builder, Handle},
};

thread_local! {
    static INDEX: Cell<usize> = const { Cell::new(0) };
}

/// The index of the worker that is running. Any other thread counts as the first.
pub(crate) fn current() -> usize {
    INDEX.get()
}

#[cfg(test)]
pub(crate) fn pretend_to_be(index: usize) {
    INDEX.set(index);
}

/// Threads that run until the process ends.
pub struct Workers {
    first: Worker,
    others: Vec<Worker>,
}

/// Each clone but the one in [`Workers`] stands for a client's connection.
#[derive(Clone)]
pub(crate) struct Worker(Arc<Runtime>);

struct Runtime {
    index: usize,
    handle: Handle,
}

impl Workers {
    /// Starts that many threads, and at least one.
    pub fn start(count: usize) -> Result<Self> {
        Ok(Self { first: Worker::start(0)?, others: (1..count).map(Worker::start).collect::<Result<_>>()? })
    }

    /// The runtime on which to listen. A connection need not change threads while that one has the fewest.
    pub fn first(&self) -> &Handle {
        &self.first.0.handle
    }

    /// The earliest of those with the fewest connections.
    pub(crate) fn least_busy(&self) -> Worker {
        let all = once(&self.first).chain(&self.others);
        all.min_by_key(|it| Arc::strong_count(&it.0)).unwrap_or(&self.first).clone()
    }
}

impl Worker {
    fn start(index: usize) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let handle = runtime.handle().clone();
        thread::Builder::new().name(format!("worker-{index}")).spawn(move || {
            INDEX.set(index);
            runtime.block_on(pending::<()>());
        })?;
        Ok(Self(Arc::new(Runtime { index, handle })))
    }

    /// Moves a stream here from the worker that is running, and has this one `serve` it.
    pub(crate) fn adopt<F>(
        self,
        mut stream: TcpStream,
        serve: impl FnOnce(TcpStream, Self) -> F,
    ) -> Result<()>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let handle = self.0.handle.clone();
        if self.0.index != current() {
            let _here = handle.enter();
            stream = TcpStream::from_std(stream.into_std()?)?;
        }
        handle.spawn(serve(stream, self));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpListener,
    };

    use super::*;

    #[test]
    fn a_connection_goes_to_the_worker_that_has_the_fewest() -> Result<()> {
        let workers = Workers::start(3)?;
        let open = |count| Vec::from_iter((0..count).map(|_| workers.least_busy()));
        let indices = |connections: &[Worker]| Vec::from_iter(connections.iter().map(|it| it.0.index));
        let mut connections = open(6);
        assert_eq!(indices(&connections), [0, 1, 2, 0, 1, 2]);
        connections.retain(|it| it.0.index != 1);
        assert_eq!(indices(&open(4)), [1, 1, 0, 1]);
        Ok(())
    }

    #[test]
    fn a_moved_connection_is_served_although_the_thread_that_accepted_it_has_stopped() -> Result<()> {
        let (workers, runtime) = (Workers::start(2)?, || Builder::new_current_thread().enable_all().build());
        let client = runtime()?.block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await?;
            let client = TcpStream::connect(listener.local_addr()?).await?;
            let _other = workers.least_busy();
            workers.least_busy().adopt(listener.accept().await?.0, async |mut stream, _| {
                let byte = stream.read_u8().await.unwrap();
                stream.write_all(&[byte, current() as u8]).await.unwrap();
            })?;
            client.into_std()
        })?;
        runtime()?.block_on(async {
            let (mut client, mut answer) = (TcpStream::from_std(client)?, Vec::new());
            client.write_u8(7).await?;
            client.read_to_end(&mut answer).await?;
            assert_eq!(answer, [7, 1]);
            Ok(())
        })
    }
}
