//! What the elector tells the rest of the process.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::Instant;

use super::Buckets;

/// The longest that any write may take.
const WRITE_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Holder {
    /// This replica, as far as it knows. It keeps collecting even while it cannot renew, so that an
    /// outage of the API server costs no history.
    Me,
    /// The websocket URLs at which another replica takes stats, best first.
    Peer(Arc<[String]>),
    Nobody,
}

/// Who holds each bucket.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Directory {
    pub(crate) buckets: Buckets,
    pub(crate) holders: Vec<Holder>,
}

impl Directory {
    pub(crate) fn all(holder: Holder) -> Self {
        Self { buckets: Buckets::leases(1), holders: vec![holder] }
    }

    pub(crate) fn holder(&self, key: &str) -> &Holder {
        self.holders.get(self.buckets.of(key)).unwrap_or(&Holder::Nobody)
    }

    /// Each bucket's name, and whether this replica holds it.
    pub(crate) fn held(&self) -> impl Iterator<Item = (&str, bool)> {
        self.buckets
            .names()
            .iter()
            .zip(&self.holders)
            .map(|(name, holder)| (name.as_str(), *holder == Holder::Me))
    }
}

#[derive(Clone, Debug, Default)]
struct Gate {
    /// When writes may last start, and when they must have ended.
    term: Option<(Instant, Instant)>,
    /// Each write in flight holds a clone.
    writers: Arc<()>,
}

/// Decides, on the monotonic clock, whether a write may start. A process that was frozen past its
/// lease thus writes nothing when it wakes, even before it has heard of its successor.
#[derive(Clone, Debug)]
pub(crate) struct Fence(Option<Arc<Mutex<Vec<Gate>>>>);

/// Leave to write. A bucket is not released while one exists.
pub(crate) struct Permit {
    end: Instant,
    _writer: Arc<()>,
}

impl Permit {
    /// How long the write may take from now.
    pub(crate) fn limit(&self) -> Duration {
        self.end.duration_since(Instant::now()).min(WRITE_LIMIT)
    }
}

impl Fence {
    pub(super) fn new(buckets: usize) -> Self {
        Self(Some(Arc::new(Mutex::new((0..buckets).map(|_| Gate::default()).collect()))))
    }

    /// For ownership that does not rest on leases.
    pub(crate) fn none() -> Self {
        Self(None)
    }

    fn gates(&self) -> Option<MutexGuard<'_, Vec<Gate>>> {
        self.0.as_ref().map(|gates| gates.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) fn permit(&self, bucket: usize) -> Option<Permit> {
        let Some(gates) = self.gates() else {
            return Some(Permit { end: Instant::now() + WRITE_LIMIT, _writer: Arc::default() });
        };
        let gate = gates.get(bucket)?;
        let (_, end) = gate.term.filter(|&(deadline, _)| Instant::now() < deadline)?;
        Some(Permit { end, _writer: gate.writers.clone() })
    }

    pub(super) fn set(&self, bucket: usize, term: Option<(Instant, Instant)>) {
        if let Some(gate) = self.gates().as_mut().and_then(|gates| gates.get_mut(bucket)) {
            gate.term = term;
        }
    }

    pub(super) fn has_writers(&self, bucket: usize) -> bool {
        self.gates()
            .is_some_and(|gates| gates.get(bucket).is_some_and(|gate| Arc::strong_count(&gate.writers) > 1))
    }
}
