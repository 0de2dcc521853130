//! Everything that shows what Bellows decided and why. It renders the policy's reasons, and never
//! decides anything again.

mod exposition;
mod history;
mod instruments;
mod pod_ledger;
mod prometheus;
mod row;
mod scrape_time;
mod site;
mod snapshot;
mod wording;

pub(crate) use self::{
    exposition::Exposition,
    history::{Change, Cycle, History, Point},
    instruments::Instruments,
    pod_ledger::{PodLabels, PodLedger, PodSeries},
    prometheus::serve_metrics,
    row::{Detail, Overview, Phase, Row},
    scrape_time::{ScrapeTime, ScrapeTimes},
    site::serve_site,
    snapshot::{
        BySource, Digest, Effective, FailingPod, Gist, Published, Snapshot, Traffic, VERSION, digest, publish,
    },
    wording::{panic_cause, summary},
};
