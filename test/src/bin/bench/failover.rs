//! How long a fleet goes without an autoscaler when its replica is killed.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use bellows_test::knative::Activator;
use bellows_test::wire::WireStatMessage;
use bellows_test::{eventually, seconds};
use rustix::process::Signal;
use tokio::time::sleep;

use crate::figure::{Figure, Unit};
use crate::stage::{Stage, Trial};

/// Starts a second replica, kills the first, and has a request wait for the last revision, which has to be asleep.
pub(crate) async fn measure(stage: &Stage, trial: &mut Trial<'_>) -> Result<()> {
    trial.progress.show("starting a second replica", 0, 1);
    let (started, heir) = (Instant::now(), stage.launch(trial).start().await?);
    eventually("the second replica's caches", seconds(600), async || {
        ensure!(heir.log().contains("the caches are complete"), "{}", heir.log_tail());
        Ok(())
    })
    .await?;
    let listing = started.elapsed().as_secs_f64();
    trial.figures.push(Figure::new("Until a new replica has listed everything", listing, Unit::Seconds));

    let sleeper = stage.members.last().filter(|it| it.pods == 0).context("no revision is asleep")?;
    let mut activator = Activator::connect(heir.stats_address()).await?;
    let killed = Instant::now();
    stage.autoscalers[0].signal(Signal::KILL)?;
    sleep(seconds(1)).await;
    let busy =
        Vec::from_iter(stage.members.iter().filter(|it| it.pods > 0).map(|it| it.fake_pods(&stage.cluster)));
    let before = Vec::from_iter(busy.iter().map(|pods| pods.scrapes()));
    let (mut woken, mut scraped) = (None, None);
    for tenth in 0..600 {
        if tenth % 10 == 0 {
            activator
                .send([WireStatMessage::new(&sleeper.namespace, sleeper.workload.name(), 1.0, 1.0)])
                .await?;
        }
        sleep(seconds(1) / 10).await;
        woken = stage.replicas.rise_after(&sleeper.deployment(), killed);
        let are_all_scraped = busy.iter().zip(&before).all(|(pods, &before)| pods.scrapes() > before);
        scraped = scraped.or(are_all_scraped.then(|| killed.elapsed()));
        if woken.is_some() && scraped.is_some() {
            break;
        }
    }
    for (name, time) in [("a sleeping revision wakes", woken), ("every busy one is scraped", scraped)] {
        let time = time.with_context(|| format!("a minute was not enough until {name}"))?.as_secs_f64();
        trial.figures.push(Figure::new(&format!("From a kill until {name}"), time, Unit::Seconds).charted());
    }
    Ok(())
}
