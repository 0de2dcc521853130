//! `--samples`: a recording or a conformance case, decided again.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use bellows_replay::{Decided, Decisions, Recording, report::figures};
use serde::Serialize;
use serde_json::Number;

use super::{
    options::{Candidate, Options},
    settings::{Changes, MIN_AWAKE, POLICY, note_unused},
    text,
};
use crate::commands::files::{name, note, open, print};
use crate::commands::terminal::{self, Output, printable};

/// One line of `-o json`, with the columns of a conformance case.
#[derive(Serialize)]
struct Line {
    t: Option<Number>,
    stable: Option<f64>,
    panic: Option<f64>,
    valid: bool,
    desired: Option<u32>,
    panicking: bool,
    ebc: Option<i32>,
}

impl Line {
    fn new(Decided { t, decision, panicking, .. }: &Decided) -> Self {
        let decision = decision.as_ref();
        Self {
            t: match t.subsec_millis() {
                0 => Some(t.as_secs().into()),
                _ => Number::from_f64(t.as_millis() as f64 / 1e3),
            },
            stable: decision.map(|it| it.load.stable),
            panic: decision.map(|it| it.load.panic),
            valid: decision.is_some(),
            desired: decision.map(|it| it.desired),
            panicking: *panicking,
            ebc: decision.map(|it| it.excess_burst_capacity),
        }
    }
}

pub(super) fn run(options: &Options, path: &Path, changes: &Changes) -> Result<()> {
    let changes = match options.policy[..] {
        [] => changes.clone(),
        [Candidate::Policy(policy)] => changes.with([(POLICY, policy.into())]),
        _ => bail!("with --samples, --policy takes one name: knative or adaptive"),
    };
    let mut recording =
        Recording::from_reader(open(path, Recording::MAX_BYTES)?).with_context(|| name(path))?;
    let resolve =
        |changes: &Changes| recording.inputs().map(|it| changes.resolve(it)).collect::<Result<Vec<_>>>();
    let recorded = resolve(&Changes::default()).with_context(|| name(path))?;
    let changed = resolve(&changes).context("--set")?;
    note_unused(changes.without_effect(recording.inputs()));

    let before = recording.decide(&recorded, &recorded);
    if before.are_live == Some(false) {
        note(
            "unchanged, this file does not give its live decisions: it was edited, or another release made it",
        );
    }
    let min_awake = recording.inputs().next().filter(|_| changes.annotations.contains_key(MIN_AWAKE));
    let min_awake = min_awake.map(|inputs| changes.min_awake(inputs));
    if let Some(pods) = min_awake {
        ensure!(recording.set_min_awake(pods), "--set {MIN_AWAKE}: a conformance case has no way to zero");
    }
    let after = (changed != recorded || min_awake.is_some()).then(|| recording.decide(&recorded, &changed));
    print(&match options.output {
        Output::Json => {
            let decisions = after.as_ref().unwrap_or(&before).list.iter();
            decisions.map(|decided| terminal::json(&Line::new(decided))).collect::<Result<_, _>>()?
        }
        Output::Text => render(recording.name(), &before, after.as_ref()),
    })
}

/// The decisions that changed something. With other settings, beside the pods that were wanted before.
fn render(name: &str, before: &Decisions, after: Option<&Decisions>) -> String {
    let list = &after.unwrap_or(before).list;
    let count = |count: Option<u32>| count.map_or_else(|| "-".into(), |count| count.to_string());
    let headings =
        ["T", "STABLE", "PANIC", "READY", "DESIRED", "PODS"].into_iter().chain(after.map(|_| "WAS"));
    let mut rows = vec![Vec::from_iter(headings.chain([""]).map(String::from))];
    let mut last = None;
    for Decided { t, decision, panicking, pods } in list {
        let earlier = &before.list[..before.list.partition_point(|it| it.t <= *t)];
        let was = after.map(|_| earlier.last().and_then(|it| it.pods));
        let (ready, desired) = decision.as_ref().map(|it| (it.ready, it.desired)).unzip();
        let outcome = (desired, *pods, was, *panicking);
        if last.replace(outcome) == Some(outcome) {
            continue;
        }
        let averages =
            decision.as_ref().map(|it| [it.load.stable, it.load.panic].map(|it| format!("{it:.2}")));
        let mut row = vec![figures::short(t.as_secs_f64(), 3)];
        row.extend(averages.unwrap_or_else(|| ["-".into(), "-".into()]));
        row.extend([ready, desired, *pods].into_iter().chain(was).map(count));
        row.extend(
            [(decision.is_none(), "no data"), (*panicking, "panicking")]
                .iter()
                .find(|it| it.0)
                .map(|it| it.1.into()),
        );
        rows.push(row);
    }

    let (name, shown, remark) = (printable(name), rows.len() - 1, rows[0].len() - 1);
    let lead = if name.is_empty() { name } else { name + ": " };
    let ending = match after {
        Some(after) => format!(
            "\nThese settings want {} pods on average, and the recorded ones {}.\n",
            mean(after),
            mean(before)
        ),
        None if before.are_live == Some(true) => {
            "\nThese are the decisions that the controller made.\n".into()
        }
        None => String::new(),
    };
    let table = text::table(&rows, |column| column == remark);
    format!("{lead}{} decisions, of which {shown} changed something.\n\n{table}{ending}", list.len())
}

/// The pods that were wanted, averaged over time.
fn mean(decisions: &Decisions) -> String {
    let spans = decisions
        .list
        .windows(2)
        .filter_map(|pair| Some((pair[0].pods?, (pair[1].t - pair[0].t).as_secs_f64())));
    let (area, time) =
        spans.fold((0.0, 0.0), |(area, time), (pods, span)| (area + f64::from(pods) * span, time + span));
    figures::short(area / time.max(1e-3), 1)
}
