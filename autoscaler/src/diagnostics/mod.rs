//! Everything that shows what Bellows decided and why. It renders the policy's reasons, and never
//! decides anything again.

mod explanation;
mod exposition;
#[cfg(test)]
mod golden;
mod hints;
mod history;
mod instruments;
mod outlook;
mod page;
mod pod_ledger;
mod prometheus;
mod row;
mod scrape_time;
mod site;
mod snapshot;
mod wording;

pub(crate) use self::{
    explanation::{Explanation, Section},
    exposition::Exposition,
    history::{Change, Cycle, History, Point},
    instruments::{Instruments, ProcessMetrics},
    pod_ledger::{PodLabels, PodLedger, PodSeries},
    prometheus::{OPENMETRICS, serve_metrics},
    row::{Detail, Overview, Phase, Row, tally},
    scrape_time::{ScrapeTime, ScrapeTimes},
    site::serve_site_on,
    snapshot::{
        AtActivators, BySource, Digest, Effective, FailingPod, Gist, Published, Snapshot, Traffic,
        Unreadable, VERSION, digest, publish,
    },
    wording::{panic_cause, summary},
};
