//! `--sweep`: which settings are searched, and the annotations of the best choice.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use bellows_crds::settings::PREFIX;
use bellows_policy::Settings;
use bellows_replay::{
    Axis, Choice, Sweep, Trace, Trial,
    report::{self, figures},
};
use serde::Serialize;

use super::{
    compare::Line,
    options::{Candidate, HPA, Options},
    settings::{Changes, POLICY},
    study::Study,
    text,
};
use crate::commands::files::{print, save};
use crate::commands::terminal::{self, Output};

/// The requests and seconds that one policy's runs may simulate in all: about a minute of one core.
const BUDGET: u64 = 50_000_000;

#[derive(Serialize)]
struct Found<'a> {
    #[serde(flatten)]
    line: Line<'a>,
    meets_goal: bool,
    chosen: bool,
    annotations: BTreeMap<String, String>,
}

pub(super) fn run(options: &Options, study: &Study) -> Result<()> {
    let goal = options.p99_wait.map(|wait| wait.as_secs_f64());
    let mut sweep = Sweep::with_setup(&study.trace, study.setup, goal);
    let enough = sweep.enough_pods();
    let runs = options.runs.map_or_else(|| affordable(&study.trace), usize::from);
    for candidate in &study.candidates {
        match *candidate {
            Candidate::Fixed(Some(pods)) => sweep.try_fixed([pods]),
            Candidate::Fixed(None) => sweep.try_fixed((4..=12).map(|eighths| (enough * eighths).div_ceil(8))),
            Candidate::FixedCold(_) | Candidate::Ideal => {
                bail!("--sweep has no settings to search for {candidate}")
            }
            Candidate::Policy(_) | Candidate::Hpa => {
                let name = candidate.to_string();
                let changes = changes_for(&study.changes, &name);
                let mut axes = axes(&name, enough);
                // `window` would win over a `stable-window` that was asked for.
                axes.retain(|(key, _)| changes.pairs().all(|(set, _)| !is_same(set, key)));
                let settings = |choice: &Choice| {
                    let settings = changes.with(choice.clone()).resolve(&study.inputs).ok()?;
                    // Equal bounds would leave the policy nothing to do. That is a fixed count.
                    (choice.is_empty() || settings.max_scale != Some(settings.min_scale)).then_some(settings)
                };
                let searched = match candidate {
                    Candidate::Hpa => sweep.search_hpa(&name, &axes, runs, settings),
                    _ => sweep.search(&name, &axes, runs, |choice| settings(choice).map(Into::into)),
                };
                searched.with_context(|| format!("cannot simulate {name}"))?;
            }
        }
    }

    let advice = sweep.cheapest().map(|trial| advice(study, trial)).transpose()?;
    if let Some(path) = &options.html {
        save(path, &report::sweep(&study.subject, &sweep, advice.as_deref()))?;
    }
    let shown = sweep.highlights();
    print(&match options.output {
        Output::Json => {
            let found = shown.iter().map(|&trial| Found {
                line: Line::new(&trial.policy, &trial.outcome, None),
                meets_goal: sweep.meets(trial),
                chosen: sweep.cheapest() == Some(trial),
                annotations: annotations(&study.changes, trial),
            });
            found.map(|found| terminal::json(&found)).collect::<Result<_, _>>()?
        }
        Output::Text => {
            let rows = shown.iter().map(|it| (&*it.policy, &it.outcome, Some(figures::settings(&it.choice))));
            let ending = match (goal.map(figures::span), &advice) {
                (Some(goal), Some(advice)) => {
                    format!("\nThe cheapest choice with a p99 wait of at most {goal}:\n\n{advice}")
                }
                (Some(_), None) => format!("\n{}\n", report::shortfall(&sweep).unwrap_or_default()),
                (None, _) => {
                    "\nWith --p99-wait, the cheapest choice that meets it is printed as annotations.\n".into()
                }
            };
            let (heading, chart, runs) = (&study.heading, text::chart(&sweep, goal), sweep.trials().len());
            format!("{heading}\n{chart}\nThe best of {runs} runs:\n{}{ending}", text::outcomes(rows))
        }
    })?;
    match goal {
        Some(goal) if advice.is_none() => {
            bail!("no choice that was tried has a p99 wait of at most {}", figures::span(goal))
        }
        _ => Ok(()),
    }
}

/// What is set for a run of `policy`.
fn changes_for(changes: &Changes, policy: &str) -> Changes {
    changes.with((policy != HPA).then(|| (POLICY, policy.into())))
}

fn affordable(trace: &Trace) -> usize {
    (BUDGET / (trace.requests() / 4 + trace.span().as_secs() + 1)).clamp(40, 200) as usize
}

/// Whether a key that is set is the annotation `name`, or the config key behind it.
fn is_same(set: &str, name: &str) -> bool {
    set == name
        || [
            ("stable-window", "window"),
            ("container-concurrency-target-percentage", "target-utilization-percentage"),
        ]
        .contains(&(set, name))
}

/// What to try for a policy. The bounds are tried around the fixed count that is `enough`.
fn axes(policy: &str, enough: u32) -> Vec<Axis> {
    let listed = |key, values: &str| (key, values.split(' ').map(Into::into).collect());
    let shares = |key, quarters: &[u32]| {
        (key, quarters.iter().map(|quarters| (enough * quarters).div_ceil(4).max(1).to_string()).collect())
    };
    let mut axes = vec![
        shares("min-scale", &[0, 1, 2, 3, 4]),
        shares("max-scale", &[4, 6, 8, 16]),
        listed("target-utilization-percentage", "30 50 60 80 90 100"),
    ];
    if policy == "adaptive" {
        axes.insert(0, listed("bellows-wait-cost", "2 5 10 30 60 150 500"));
    } else if policy == HPA {
        axes.push(listed("scale-down-delay", "30s 2m 15m"));
    } else {
        axes.extend([
            listed("window", "10s 30s 2m 5m 10m"),
            listed("scale-down-delay", "30s 2m 5m 15m"),
            listed("panic-threshold-percentage", "130 400 1000"),
        ]);
    }
    axes
}

/// All that a workload needs to behave as in `trial`.
fn annotations(changes: &Changes, trial: &Trial) -> BTreeMap<String, String> {
    let mut all = trial.choice.clone();
    if trial.policy != "fixed" {
        all.extend(changes_for(changes, &trial.policy).annotations);
    }
    let set = all.into_iter().filter(|(_, value)| !value.is_empty());
    set.map(|(key, value)| (format!("{PREFIX}{key}"), value)).collect()
}

fn advice(study: &Study, trial: &Trial) -> Result<String> {
    let changes = &study.changes;
    if trial.policy == HPA {
        return Ok(hpa_advice(&changes.with(trial.choice.clone()).resolve(&study.inputs)?, trial));
    }
    let quoted = |value: &str| terminal::json(&value).unwrap_or_default();
    let mut text = String::from("annotations:\n");
    for (key, value) in annotations(changes, trial) {
        text += &format!("  {key}: {}", quoted(&value));
    }
    for (key, value) in changes.config.iter().filter(|_| trial.policy != "fixed") {
        text += &format!("# and in config-autoscaler, {key}: {}", quoted(value));
    }
    Ok(text)
}

/// An HPA has no annotations, so these are its own fields.
fn hpa_advice(settings: &Settings, trial: &Trial) -> String {
    let most = settings.max_scale.map_or(trial.outcome.peak_pods, u64::from);
    let mut text = format!(
        "# a HorizontalPodAutoscaler that aims for {} % of a full pod's use\n",
        figures::short(settings.utilization * 100.0, 1)
    );
    text += &format!("spec:\n  minReplicas: {}\n  maxReplicas: {most}\n", settings.min_scale.max(1));
    if let delay @ 1.. = settings.scale_down_delay.as_secs() {
        text += &format!("  behavior: {{scaleDown: {{stabilizationWindowSeconds: {delay}}}}}\n");
    }
    text
}
