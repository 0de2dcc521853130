//! What Bellows keeps in a Metric's `status.annotations`: the printer columns, a snapshot for
//! `bellows explain`, the state that the policy resumes from, and what it has learned.

use std::{collections::BTreeMap, time::Duration};

use bellows_policy::{Learned, Load, Saved, sizing::UsageHistory};

use crate::{
    Fingerprint, Snapshot, Traffic,
    format::{figure, span},
    stored::{HISTORY, READING, SNAPSHOT, STATE, USAGE, read, write},
};

/// What is read back from the annotations. Anything unreadable, or of a later version, is absent.
#[derive(Debug, Default)]
pub struct Published {
    pub fingerprint: Option<Fingerprint>,
    pub saved: Option<Box<Saved>>,
    pub learned: Option<Box<Learned>>,
    pub usage: Option<Box<UsageHistory>>,
}

impl Published {
    pub fn read(annotations: &BTreeMap<String, String>) -> Self {
        Self {
            fingerprint: read(annotations.get(SNAPSHOT).or(annotations.get(READING))),
            saved: read(annotations.get(STATE)),
            learned: read(annotations.get(HISTORY)),
            usage: read(annotations.get(USAGE)),
        }
    }
}

/// What a later process resumes from.
#[derive(Clone, Copy, Debug, Default)]
pub struct Stored<'a> {
    pub saved: Option<&'a Saved>,
    pub learned: Option<&'a Learned>,
    /// Without one, the stored history stays, so that turning `bellows-resources` off loses nothing.
    pub usage: Option<&'a UsageHistory>,
}

/// The annotations of a workload's own Metric, for a merge patch.
pub fn publish(snapshot: &Snapshot, Stored { saved, learned, usage }: Stored) -> BTreeMap<String, String> {
    let (load, target) = (snapshot.fingerprint.load, snapshot.settings.map(|settings| settings.target));
    let scraped = snapshot.is_scraped().then_some((snapshot.scraped, snapshot.pods.ready));
    let stored = [
        (SNAPSHOT, serde_json::to_string(snapshot).unwrap_or_default()),
        (STATE, write(saved)),
        (HISTORY, write(learned)),
    ];
    let all = columns(snapshot.mode, load, target, snapshot.windows, scraped).into_iter().chain(stored);
    all.chain(usage.map(|_| (USAGE, write(usage)))).map(|(key, value)| (key.to_owned(), value)).collect()
}

/// Those of a listed signal's Metric. `scraped` is the pods that answered, and those that were asked.
pub fn publish_signal(
    fingerprint: &Fingerprint,
    mode: Traffic,
    target: Option<f64>,
    windows: Option<(u32, u32)>,
    scraped: Option<(u32, u32)>,
) -> BTreeMap<String, String> {
    let all = columns(mode, fingerprint.load, target, windows, scraped).into_iter();
    all.chain([(READING, write(Some(fingerprint)))]).map(|(key, value)| (key.to_owned(), value)).collect()
}

fn columns(
    mode: Traffic,
    load: Option<Load>,
    target: Option<f64>,
    windows: Option<(u32, u32)>,
    scraped: Option<(u32, u32)>,
) -> [(&'static str, String); 6] {
    let (load, seconds) =
        (load.unwrap_or_default(), |seconds: u32| span(Duration::from_secs(seconds.into())));
    [
        ("bellows-mode", format!("{mode:?}")),
        ("bellows-stable", figure(load.stable)),
        ("bellows-panic", figure(load.panic)),
        ("bellows-target", target.map(figure).unwrap_or_default()),
        (
            "bellows-windows",
            windows.map(|(a, b)| format!("{}/{}", seconds(a), seconds(b))).unwrap_or_default(),
        ),
        (
            "bellows-scraped",
            scraped.map(|(answered, asked)| format!("{answered}/{asked}")).unwrap_or_default(),
        ),
    ]
}
