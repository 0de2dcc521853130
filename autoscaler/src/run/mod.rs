//! `bellows run`: builds the parts, runs them, and stops them in order on a signal.

mod membership;
mod options;
mod startup;
mod tls;

use std::{future::ready, pin::pin, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use bellows_collector::{Clock, Collector, Services};
use bellows_controller::{
    ConfigNames, Controller, Input,
    election::{Directory, Holder},
};
use bellows_diagnostics::{Denied, Instruments, MissingPermissions};
use bellows_policy::Time;
use http::{HeaderValue, header};
use prometheus_client::registry::Registry;
use tokio::{
    net::TcpListener,
    sync::{mpsc, watch},
    time::{sleep, timeout},
};
use tracing::info;

pub(crate) use self::options::Options;
use self::{
    membership::membership,
    options::{cluster_domain, variable},
    startup::{Startup, config_name},
    tls::metrics_tls,
};
use crate::{
    api_server::ApiServer,
    driver::{Driver, Inspector, Links, Page, StatsServer, serve_metrics, serve_site_on},
    http::{metrics, serve},
    listen::Address,
    logging::LogLevel,
    os::{StopSignals, raise_file_limit},
};

/// How long stopping waits for the Leases to be released, and then for the websockets to close.
const RELEASE: Duration = Duration::from_secs(20);
const FAREWELL: Duration = Duration::from_secs(1);
/// Batches of stats that may wait for the controller.
const STATS_BACKLOG: usize = 512;

/// What exists before the API server has been reached.
struct Early {
    clock: Clock,
    log_level: LogLevel,
    instruments: Arc<Instruments>,
    directory: watch::Sender<Directory>,
    answers: (mpsc::UnboundedSender<Input>, mpsc::UnboundedReceiver<Input>),
    pushes: (mpsc::Sender<Input>, mpsc::Receiver<Input>),
}

pub(crate) async fn run(options: Options) -> Result<()> {
    let mut signals = StopSignals::new()?;
    let early = Early {
        clock: Clock::start(),
        log_level: LogLevel::start("autoscaler"),
        instruments: Arc::default(),
        directory: watch::Sender::new(Directory::all(Holder::Nobody)),
        answers: mpsc::unbounded_channel(),
        pushes: mpsc::channel(STATS_BACKLOG),
    };
    // First of all, because activators fail their own probes while they have no connection.
    let stats = StatsServer::new(
        early.clock,
        early.pushes.0.clone(),
        early.directory.subscribe(),
        early.instruments.clone(),
    );
    let listener = Address { host: options.bind.map(|ip| ip.to_string()), port: options.stats_port }
        .listen("--stats-port")?;
    let server = stats.clone();
    tokio::spawn(serve(listener, None, move |request| server.clone().handle(request)));

    let inputs = early.answers.0.clone();
    let mut stop = pin!(async {
        signals.next().await;
        info!("stopping");
    });
    let driver = tokio::select! {
        driver = build(&options, early) => Some(driver?),
        () = &mut stop => None,
    };
    if let Some(mut driver) = driver {
        let give_up = async {
            stop.await;
            let _ = inputs.send(Input::Stop);
            sleep(RELEASE).await;
        };
        tokio::select! {
            result = driver.run() => result?,
            () = give_up => {}
        }
        // Stats are passed on until their senders have gone.
        tokio::select! {
            result = driver.run() => result?,
            _ = timeout(FAREWELL, stats.close()) => {}
        }
    } else {
        let _ = timeout(FAREWELL, stats.close()).await;
    }
    Ok(())
}

async fn build(options: &Options, early: Early) -> Result<Driver> {
    let Early { clock, log_level, instruments, directory, answers, pushes } = early;
    let services = Services::new(options.service_address.map(|ip| (ip, options.service_port_offset)))?;
    let client = options.connection.client_without_read_timeout().await?;
    let config_names = ConfigNames {
        observability: config_name("CONFIG_OBSERVABILITY_NAME", "config-observability"),
        logging: config_name("CONFIG_LOGGING_NAME", "config-logging"),
    };
    let denied = watch::Sender::new(None);
    let startup = tokio::select! {
        startup = Startup::read(&client, options, &config_names.observability, &denied) => startup?,
        Err(error) = show_refusal(options, denied.subscribe()) => return Err(error),
    };
    let (inspector, questions) = Inspector::new();
    open_diagnostics(options, &startup, inspector, instruments.clone())?;

    let (failures, reports) = (instruments.clone(), answers.0.clone());
    let collector = Collector::start(bellows_collector::Options {
        clock,
        mesh: startup.mesh,
        services: services.clone(),
        activators_report: !options.shadow,
        max_connections: connection_budget(),
        on_reports: Box::new(move |batch| drop(reports.send(Input::Scraped(batch)))),
        on_failure: Box::new(move |failure| failures.scrape_failed(failure.cause())),
    });
    let collector = collector.context("cannot start the collector")?;
    let settings = bellows_controller::Options {
        namespace: options.namespace.clone(),
        membership: membership(options, &startup)?,
        system_namespace: startup.system_namespace,
        cluster_domain: cluster_domain(),
        config_names,
        rate_limit: options.rate_limit(),
        front_ports: options.front_ports.clone(),
        seed: fastrand::u64(..),
    };
    info!(
        version = env!("CARGO_PKG_VERSION"),
        system_namespace = settings.system_namespace,
        page = format!("http://{}/", options.diagnostics_address()),
        shadow = options.shadow,
        "Bellows has started"
    );
    let controller = Controller::new(Time(clock.millis()), settings, instruments.clone());
    let server = ApiServer::new(&options.connection, client);
    let links = Links {
        clock,
        server,
        collector,
        services,
        instruments,
        log_level,
        directory,
        answers,
        pushes,
        questions,
    };
    Ok(Driver::new(controller, links))
}

/// A ConfigMap may move the metrics port, so that opens only after the start. While the start waits for a
/// permission, this serves the gauge that says so.
async fn show_refusal(options: &Options, mut denied: watch::Receiver<Option<Denied>>) -> Result<()> {
    denied.wait_for(Option::is_some).await?;
    let answer = move |_| {
        let mut registry = Registry::default();
        registry.register_collector(Box::new(MissingPermissions(denied.borrow().iter().cloned().collect())));
        let mut page = metrics(&registry);
        // A connection that stayed open would keep reading this page after the start.
        page.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        ready(page)
    };
    serve(metrics_listener(options, None)?, metrics_tls()?, answer).await;
    Ok(())
}

fn metrics_listener(options: &Options, configured: Option<(String, u16)>) -> Result<TcpListener> {
    let (host, port) = configured.unzip();
    let mut hosts =
        [options.metrics_host.clone(), host, options.bind.map(|ip| ip.to_string())].into_iter().flatten();
    Address { host: hosts.find(|it| !it.is_empty()), port: options.metrics_port.or(port).unwrap_or(9090) }
        .listen("--metrics-port")
}

fn open_diagnostics(
    options: &Options,
    startup: &Startup,
    inspector: Inspector,
    instruments: Arc<Instruments>,
) -> Result<()> {
    // Knative up to 1.18, whose dashboards use the old names, cannot start without this variable.
    let page =
        Page { inspector: inspector.clone(), instruments, old_names: variable("METRICS_DOMAIN").is_some() };
    let listener = metrics_listener(options, startup.metrics_endpoint.clone())?;
    tokio::spawn(serve(listener, metrics_tls()?, move |request| serve_metrics(request, page.clone())));

    let address = options.diagnostics_address();
    let listener = Address { host: Some(address.ip().to_string()), port: address.port() }
        .listen("--diagnostics-port")?;
    tokio::spawn(serve(listener, None, move |request| {
        serve_site_on(address.ip(), request, inspector.clone())
    }));
    Ok(())
}

/// The scrapes' share of the open files: what is left after 1,024 or half of them, whichever is less.
fn connection_budget() -> usize {
    let limit = raise_file_limit();
    limit - (limit / 2).min(1024)
}
