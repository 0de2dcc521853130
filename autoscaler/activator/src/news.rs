//! First requests and bursts, which cannot wait for the next report.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep_until},
};

use crate::gate::{Gate, Visit};

/// The workloads that the reporter is woken for.
#[derive(Default)]
pub(crate) struct News {
    gates: Mutex<Vec<Arc<Gate>>>,
    bell: Notify,
}

impl News {
    pub(crate) fn note(self: &Arc<Self>, visit: &Visit) {
        let Some(at) = visit.report_at else { return };
        if at <= Instant::now() {
            return self.add(visit.gate.clone());
        }
        let (news, gate) = (self.clone(), visit.gate.clone());
        tokio::spawn(async move {
            sleep_until(at).await;
            news.add(gate);
        });
    }

    fn add(&self, gate: Arc<Gate>) {
        self.gates.lock().push(gate);
        self.bell.notify_one();
    }

    pub(crate) async fn next(&self) -> Vec<Arc<Gate>> {
        self.bell.notified().await;
        std::mem::take(&mut self.gates.lock())
    }

    pub(crate) fn clear(&self) {
        self.gates.lock().clear();
    }
}
