//! `bellows explain`: why a workload has the pods that it has, from its Metric alone.

mod options;
mod record;

use std::io::{Write, stdout};

use anyhow::{Result, anyhow, ensure};
use bellows_controller::{api::INSTALL_CRDS, index::SIGNAL_LABEL};
use bellows_crds::{Condition, HEALTHY, Metric, MetricStatus, PodAutoscaler, Truth};
use bellows_diagnostics::{
    Explanation, Section, Snapshot, Unhealthy, Unreadable, VERSION,
    format::{from_date, moment},
};
use bellows_policy::Time;
use kube::{Api, ResourceExt, api::ListParams};
use serde_json::json;

pub(crate) use self::options::Options;
use super::{
    api,
    terminal::{self, Output, paragraph},
};

const MAX_WIDTH: usize = 110;
/// The most Metrics to search for a similar name.
const MAX_SEARCHED: u32 = 2000;

pub(crate) async fn run(options: Options) -> Result<()> {
    if let Some(path) = &options.record {
        return record::run(&options, path).await;
    }
    ensure!(
        !options.source.is_given(),
        "--from and --pod are for --record; an explanation comes from the Metric"
    );
    let (client, name) = (options.connection.client().await?, options.name);
    let namespace = options.namespace.unwrap_or_else(|| client.default_namespace().into());
    let metrics = Api::namespaced(client.clone(), &namespace);
    let found = find(&metrics, &namespace, &name).await?;
    // This has the verdict even if the Metric cannot be written. Whoever may not read it gets the Metric's.
    let of_autoscaler = api::call(Api::<PodAutoscaler>::namespaced(client, &namespace).get(&name)).await.ok();
    let of_autoscaler = of_autoscaler.and_then(|it| it.status?.conditions.get(HEALTHY).cloned());
    let in_words =
        |healthy: Option<&Condition>, name: &str| Some(Unhealthy::of(healthy?)?.sentences(&namespace, name));
    let or_verdict = |error| match in_words(of_autoscaler.as_ref(), &name) {
        Some(sentences) => anyhow!("{}", terminal::printable(&sentences.join(" "))),
        None => error,
    };
    let mut metric = found.map_err(or_verdict)?;
    // A listed signal is explained with its workload.
    if let Some(owner) =
        metric.owner_references().first().filter(|_| metric.labels().contains_key(SIGNAL_LABEL))
    {
        metric = find(&metrics, &namespace, &owner.name).await??;
    }
    let name = metric.name_any();
    let status = metric.status.clone().unwrap_or_default();
    let healthy = of_autoscaler.as_ref().or(status.conditions.get(HEALTHY));
    let unhealthy = in_words(healthy, &name);
    let snapshot = Snapshot::read(&status.annotations).map_err(|error| match error {
        Unreadable::Absent if status.conditions.is_empty() => {
            anyhow!("Metric {name} has no status yet; is Bellows running, and watching {namespace}?")
        }
        Unreadable::Absent => anyhow!(
            "Metric {name} has no snapshot, so another autoscaler, such as Knative's, runs it; \
             `bellows run --shadow` shows what Bellows would do"
        ),
        Unreadable::Later(version) => anyhow!(
            "Metric {name} has a snapshot of version {version}, and this program reads version {VERSION}; \
             use the same release as the controller"
        ),
        Unreadable::Malformed(error) => anyhow!(
            "cannot read the snapshot of Metric {name} ({error}); use the same release as the controller"
        ),
    }).map_err(or_verdict)?;

    let now = from_date(chrono::Utc::now());
    let mut explanation = Explanation::new(&name, &snapshot, now);
    let problems = problems(&metric, &status, snapshot.fingerprint.at);
    if !problems.lines.is_empty() {
        explanation.sections.insert(0, problems);
    }
    let text = match options.output {
        Output::Text => render(unhealthy.as_ref(), &explanation, snapshot.fingerprint.at, now),
        Output::Json => terminal::json(&json!({
            "namespace": namespace, "name": name, "ageSeconds": now.since(snapshot.fingerprint.at).as_secs(),
            "verdict": explanation.verdict, "hints": explanation.hints, "sections": explanation.sections,
            "conditions": status.conditions, "snapshot": snapshot,
            "healthy": healthy.map(|_| unhealthy.is_none()), "advice": unhealthy.as_ref().map(|[_, advice]| advice),
        }))?,
    };
    Ok(stdout().write_all(text.as_bytes())?)
}

/// The inner error says that there is no such Metric.
async fn find(metrics: &Api<Metric>, namespace: &str, name: &str) -> Result<Result<Metric>> {
    Err(match api::call(metrics.get(name)).await {
        Ok(metric) => return Ok(Ok(metric)),
        Err(kube::Error::Api(status)) if status.code == 403 => {
            anyhow!("you need the permission to get metrics.autoscaling.internal.knative.dev in {namespace}")
        }
        // The answer names the object only if the API server knows its kind.
        Err(kube::Error::Api(status)) if status.code == 404 => {
            if status.details.is_none_or(|details| details.name.is_empty()) {
                anyhow!("this cluster has no Metric CRD; install it with `{INSTALL_CRDS}`")
            } else {
                let advice = match similar(metrics, name).await {
                    Some(names) => format!("did you mean {names}?"),
                    None => "name another namespace with -n".into(),
                };
                return Ok(Err(anyhow!("there is no Metric {name} in {namespace}; {advice}")));
            }
        }
        Err(error) => api::short_error(error),
    })
}

/// The newest revisions of a Knative Service called `name`, or else the closest name.
async fn similar(metrics: &Api<Metric>, name: &str) -> Option<String> {
    let all = api::call(metrics.list_metadata(&ListParams::default().limit(MAX_SEARCHED))).await.ok()?.items;
    let revisions = all
        .iter()
        .rev()
        .filter(|it| it.labels().get("serving.knative.dev/service").is_some_and(|service| service == name));
    let closest = || {
        let scored = all.iter().map(ResourceExt::name_any).map(|it| (strsim::jaro_winkler(&it, name), it));
        scored.filter(|&(score, _)| score > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, it)| it)
    };
    revisions
        .take(3)
        .map(ResourceExt::name_any)
        .reduce(|all, next| format!("{all} or {next}"))
        .or_else(closest)
}

/// The conditions that are not well, and any sign that the snapshot from `at` no longer holds.
fn problems(metric: &Metric, status: &MetricStatus, at: Time) -> Section {
    let mut section = Section::new("Problems");
    // After a rollback, Knative's autoscaler leaves the last snapshot in place.
    let successor = metric.managed_fields().iter().find_map(|entry| {
        let is_later = entry.time.as_ref()?.0.as_second() > i64::from(at.second());
        let manager = entry.manager.as_deref().filter(|&manager| manager != "bellows")?;
        (is_later && entry.subresource.as_deref() == Some("status")).then_some(manager)
    });
    if let Some(manager) = successor {
        section.add(
            "out of date",
            format!("{manager:?} has written the status since; another autoscaler may run it"),
        );
    } else if status.observed_generation != metric.metadata.generation {
        section
            .add("out of date", "the Metric has changed since; if this lasts, check that Bellows is running");
    }
    for condition in status
        .conditions
        .iter()
        .filter(|it| !matches!(&*it.kind, "Panicking" | HEALTHY) && it.status != Truth::True)
    {
        let Condition { kind, status, reason, message, .. } = condition;
        section.add(kind, format!("{status:?} ({reason}): {message}"));
    }
    section
}

fn render(unhealthy: Option<&[String; 2]>, explanation: &Explanation, at: Time, now: Time) -> String {
    // Without a terminal each fact stays on one line, for grep.
    let width = terminal::size().map_or(usize::MAX, |(width, _)| width.min(MAX_WIDTH));
    let mut text = unhealthy.map_or_else(String::new, |[trouble, advice]| {
        paragraph("", trouble, width) + &paragraph("What to do: ", advice, width) + "\n"
    });
    text += &paragraph("", &explanation.verdict, width);
    text += &paragraph("", &format!("As of {}, the last material change.", moment(at, now)), width);
    for hint in &explanation.hints {
        text = text + "\n" + &paragraph("Hint: ", &hint.text, width);
    }
    for section in &explanation.sections {
        text = text + "\n" + &paragraph("", &section.title, width);
        for (label, line) in &section.lines {
            text += &paragraph(&format!("  {label:14}  "), line, width);
        }
    }
    text
}
