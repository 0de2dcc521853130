//! Tests of the harness itself. None of them needs the product.

use std::io::Read;
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bellows_test::knative::{self, Activator, Reporter, Services};
use bellows_test::wire::{Stat, WireStatMessage, WireStatMessages};
use bellows_test::{
    Behavior, Cluster, Event, Load, Metrics, Namespace, Options, PAGE_PORT, Process, STAT_PORT, Sandbox,
    Signal, Traffic, Workload, condition, config_map, create_fleet, eventually, eventually_eq, http_client,
    run, seconds, unique_address, watch,
};
use futures::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::ApiResource;
use kube::{Api, ResourceExt};
use prost::Message;
use serde_json::json;
use tokio::net::{TcpListener, TcpStream};
use tokio_tungstenite::tungstenite::protocol::CloseFrame;

const SOON: Duration = seconds(60);

async fn sandbox() -> Result<Sandbox> {
    Cluster::shared().await?.sandbox().await
}

async fn get(ip: Ipv4Addr, port: u16) -> reqwest::Result<reqwest::Response> {
    let client = http_client().expect("a client");
    client.get(format!("http://{ip}:{port}/metrics")).timeout(seconds(2)).send().await
}

async fn series(ip: Ipv4Addr, name: &str) -> Result<f64> {
    Metrics::parse(get(ip, PAGE_PORT).await?.text().await?)?.value(name, &[])
}

async fn listens(ip: Ipv4Addr) -> Result<bool> {
    Ok(TcpStream::connect((ip, PAGE_PORT)).await.is_ok())
}

#[test]
fn pods_turn_ready_share_the_load_and_stop_when_scaled_down() -> Result<()> {
    run(async {
        let sandbox = sandbox().await?;
        sandbox
            .create(Workload::plain("web").replicas(2).port("stat", STAT_PORT).without_autoscaler())
            .await?;
        sandbox.create(Workload::plain("stuck").never_ready().without_autoscaler()).await?;
        sandbox
            .create(Workload::plain("set").stateful_set().start_delay(seconds(1)).without_autoscaler())
            .await?;
        let pods = sandbox.pods("web");
        pods.set_load(Load::concurrency(10.0).with_rps(40.0).with_proxied(0.5));
        let ready = pods.wait_ready(2, SOON).await?;

        assert!(sandbox.kubectl(&["get", "pods", "-o", "wide"]).await?.contains(&ready[0].ip.to_string()));
        assert_eq!(series(ready[0].ip, "http_requests_in_flight").await?, 5.0);
        assert!(series(ready[0].ip, "http_requests_total").await? > 0.0);
        let stat = Stat::decode(get(ready[1].ip, STAT_PORT).await?.bytes().await?)?;
        assert_eq!(stat.pod_name, ready[1].name);
        assert_eq!((stat.average_proxied_concurrent_requests, stat.request_count), (2.5, 20.0));
        assert_eq!((pods.scrapes(), pods.connections()), (3, 3));

        sandbox.scale("web", 1).await?;
        let survivor = pods.wait_ready(1, SOON).await?.remove(0);
        let gone = ready.iter().find(|&pod| *pod != survivor).context("no pod went")?;
        eventually_eq("the closed port", SOON, false, async || listens(gone.ip).await).await?;
        assert_eq!(series(survivor.ip, "http_requests_in_flight").await?, 10.0);

        sandbox.pods("set").wait_ready(1, SOON).await?;
        assert_eq!(sandbox.pods("stuck").ready_count(), 0);
        Ok(())
    })
}

#[test]
fn a_pod_misbehaves_as_told_and_recovers() -> Result<()> {
    run(async {
        let sandbox = sandbox().await?;
        sandbox.create(Workload::plain("web").without_autoscaler()).await?;
        let pods = sandbox.pods("web");
        let pod = pods.wait_ready(1, SOON).await?.remove(0);
        let behave = |behavior| pods.set_behavior(&pod.name, behavior);

        behave(Behavior::NAN);
        assert!(get(pod.ip, PAGE_PORT).await?.text().await?.contains("http_requests_in_flight NaN"));
        behave(Behavior::Status(500));
        assert_eq!(get(pod.ip, PAGE_PORT).await?.status(), 500);
        behave(Behavior::Text("queue 7\n".into()));
        assert_eq!(series(pod.ip, "queue").await?, 7.0);
        behave(Behavior::Hang);
        assert!(get(pod.ip, PAGE_PORT).await.is_err_and(|error| error.is_timeout()));
        behave(Behavior::Drip);
        assert!(get(pod.ip, PAGE_PORT).await?.bytes().await.is_err_and(|error| error.is_timeout()));

        behave(Behavior::GzipBomb);
        let bomb =
            eventually("the bomb", SOON, async || Ok(get(pod.ip, PAGE_PORT).await?.bytes().await?)).await?;
        let expanded = flate2::read::GzDecoder::new(&bomb[..]).read_to_end(&mut Vec::new())?;
        assert!(bomb.len() < 1 << 20 && expanded > 16 << 20);

        behave(Behavior::Refuse);
        eventually_eq("the closed port", SOON, false, async || listens(pod.ip).await).await?;
        pods.set_all(Behavior::Normal);
        eventually_eq("the page", SOON, 0.0, async || series(pod.ip, "http_requests_in_flight").await).await
    })
}

#[test]
fn the_sample_app_reports_the_requests_in_flight() -> Result<()> {
    run(async {
        let sandbox = sandbox().await?;
        sandbox.create(Workload::plain("app").sample_app().replicas(2).without_autoscaler()).await?;
        let ip = sandbox.pods("app").wait_ready(2, SOON).await?[0].ip;
        let in_flight = async || series(ip, "http_requests_in_flight").await;

        let traffic = Traffic::new(sandbox.pods("app"), Duration::from_millis(200))?;
        traffic.set_concurrency(8);
        eventually_eq("one pod's half", SOON, 4.0, in_flight).await?;
        traffic.set_concurrency(0);
        eventually_eq("the last request", SOON, 0, async || Ok(traffic.in_flight())).await?;
        assert_eq!(in_flight().await?, 0.0);
        assert!(series(ip, "http_requests_total").await? >= 4.0);
        assert_eq!(traffic.failed(), 0);
        Ok(())
    })
}

#[test]
fn a_serverless_service_follows_its_mode_and_pods() -> Result<()> {
    const SKS: &str = "serverlessservices";
    const ACTIVATOR: &str = "ActivatorEndpointsPopulated";
    run(async {
        Cluster::shared().await?.install_knative_crds().await?;
        let sandbox = sandbox().await?;
        let controller = sandbox.serverless_services();
        sandbox.create(Workload::revision("web-00001").replicas(0).without_autoscaler()).await?;
        let object = json!({
            "apiVersion": "networking.internal.knative.dev/v1alpha1", "kind": "ServerlessService",
            "metadata": {"name": "web-00001"}, "spec": {"mode": "Proxy"},
        });
        sandbox.apply(object).await?;
        let proxied = sandbox.wait_for(SKS, "web-00001", ACTIVATOR, "True", SOON).await?;
        sandbox.wait_for(SKS, "web-00001", "Ready", "NoHealthyBackends", SOON).await?;

        tokio::time::sleep(seconds(1)).await;
        sandbox.scale("web-00001-deployment", 1).await?;
        sandbox.wait_for(SKS, "web-00001", "Ready", "True", SOON).await?;
        assert_eq!(*condition(&sandbox.get(SKS, "web-00001").await?, ACTIVATOR), proxied);

        sandbox.patch(SKS, "web-00001", json!({"spec": {"mode": "Serve"}})).await?;
        let served = sandbox.wait_for(SKS, "web-00001", ACTIVATOR, "False", SOON).await?;
        assert_ne!(served["lastTransitionTime"], proxied["lastTransitionTime"]);
        let status = sandbox.get(SKS, "web-00001").await?["status"].take();
        assert_eq!(status["privateServiceName"], "web-00001-private");
        assert_eq!(status["observedGeneration"], 2);
        assert_eq!(controller.modes(sandbox.name(), "web-00001"), ["Proxy", "Serve"]);
        Ok(())
    })
}

#[test]
fn services_answer_probes_and_reach_pods_in_a_mesh() -> Result<()> {
    run(async {
        let sandbox = sandbox().await?;
        sandbox.create(Workload::revision("web-00001").replicas(2).without_autoscaler()).await?;
        let (pods, services) = (sandbox.pods("web-00001"), sandbox.services());
        let ready = pods.wait_ready(2, SOON).await?;
        let url =
            |port: u16| format!("http://{}:{}/metrics", services.address(), port + Services::PORT_OFFSET);

        pods.set_mesh(true);
        assert_eq!(get(ready[0].ip, STAT_PORT).await?.status(), 503);
        let host = format!("web-00001-private.{}:9090", sandbox.name());
        let scrape = async || {
            let response = http_client()?.get(url(STAT_PORT)).header("host", &host).send().await?;
            anyhow::Ok(Stat::decode(response.bytes().await?)?.pod_name)
        };
        assert_ne!(scrape().await?, scrape().await?);

        let client = http_client()?;
        let probe = || client.get(url(80)).header("k-network-probe", "activator").send();
        assert_eq!(probe().await?.text().await?, "activator");
        services.fail_probes(true);
        assert_eq!(probe().await?.status(), 400);
        assert_eq!(services.probes().iter().map(|probe| probe.passed).collect::<Vec<_>>(), [true, false]);
        Ok(())
    })
}

#[test]
fn activators_report_reconnect_and_see_the_close_code() -> Result<()> {
    run(async {
        let listener = TcpListener::bind((unique_address()?, 0)).await?;
        let accept = async || anyhow::Ok(tokio_tungstenite::accept_async(listener.accept().await?.0).await?);

        let (mut activator, mut server) =
            tokio::try_join!(Activator::connect(listener.local_addr()?), accept())?;
        tokio::select! {
            pong = activator.ping() => pong?,
            _ = server.by_ref().count() => anyhow::bail!("the activator hung up"),
        }
        server.close(Some(CloseFrame { code: 1012.into(), reason: "Restarting".into() })).await?;
        assert_eq!(activator.closed(SOON).await?, Some((1012, "Restarting".into())));

        let reporter = Reporter::start([listener.local_addr()?]);
        drop(accept().await?);
        let mut server = accept().await?;
        reporter.set_load("default", "web", Load::concurrency(5.0).with_rps(9.0));
        let mut seen = Vec::new();
        while seen.last() != Some(&WireStatMessage::new("default", "web", 5.0, 9.0)) {
            let message =
                tokio::time::timeout(SOON, server.next()).await?.context("the reporter hung up")??;
            if message.is_binary() {
                seen.extend(WireStatMessages::decode(message.into_data())?.messages);
            }
        }
        let expected = [(1.0, 1.0), (4.0, 8.0), (5.0, 9.0)];
        assert_eq!(
            seen,
            expected.map(|(concurrency, rps)| WireStatMessage::new("default", "web", concurrency, rps))
        );
        Ok(())
    })
}

#[test]
fn a_user_is_held_to_its_rules_and_its_writes_are_counted() -> Result<()> {
    run(async {
        let sandbox = sandbox().await?;
        sandbox.create(Workload::plain("web").replicas(0).without_autoscaler()).await?;
        let user = sandbox.plane().user("counted", &knative::rules()).await?;
        let theirs = Namespace::new(user.client().await?, sandbox.name());

        assert!(theirs.get("deployments/scale", "web").await.is_err());
        assert_eq!(theirs.replicas("web").await?, 0);
        theirs.scale("web", 1).await?;
        theirs.scale("web", 2).await?;
        sandbox.scale("web", 0).await?;

        eventually_eq("the writes", SOON, 2, async || Ok(user.writes()?.len())).await?;
        let writes = user.writes()?.verb("patch").resource("deployments/scale").namespace(sandbox.name());
        assert_eq!(writes.name("web").len(), 2);
        let error = sandbox.kubectl(&["get", "deployment", "absent"]).await.expect_err("it does not exist");
        assert!(format!("{error:#}").contains("NotFound"));
        Ok(())
    })
}

#[test]
fn a_fleet_needs_no_controller_manager_and_outlasts_the_api_server() -> Result<()> {
    run(async {
        let cluster = Cluster::start(Options { controller_manager: false }).await?;
        let workload =
            |index| Workload::revision(&format!("w{index}-00001")).replicas(2).without_autoscaler();
        let fleet: Vec<_> = (0..50).map(|index| (format!("fleet-{}", index % 5), workload(index))).collect();
        create_fleet(&cluster, &fleet, |_| {}).await?;

        cluster.plane().stop_api_server().await;
        cluster.plane().start_api_server().await?;
        cluster.plane().namespace("fleet-0").delete("pods", "w0-00001-deployment-0").await?;
        cluster.node().pods("fleet-0", "w0-00001").wait_ready(1, SOON).await?;

        let dir = cluster.plane().dir().to_owned();
        drop(cluster);
        assert!(!dir.exists());
        Ok(())
    })
}

#[test]
fn a_watch_lists_more_than_a_page_and_then_follows_changes() -> Result<()> {
    run(async {
        let sandbox = sandbox().await?;
        for number in 0..501 {
            sandbox.create(config_map(&format!("map-{number}"), &[])).await?;
        }
        let resource = ApiResource::erase::<ConfigMap>(&());
        let events = watch(Api::namespaced_with(sandbox.plane().client(), sandbox.name(), &resource));
        let mut events = events.take_until(tokio::time::sleep(SOON)).boxed();
        for _ in 0..501 {
            assert!(matches!(events.next().await, Some(Event::Applied(_))));
        }
        assert!(matches!(events.next().await, Some(Event::Listed(uids)) if uids.len() == 501));

        sandbox.delete("configmaps", "map-7").await?;
        sandbox.create(config_map("late", &[])).await?;
        assert!(matches!(events.next().await, Some(Event::Deleted(map)) if map.name_any() == "map-7"));
        assert!(matches!(events.next().await, Some(Event::Applied(map)) if map.name_any() == "late"));
        Ok(())
    })
}

#[test]
fn a_process_can_be_measured_and_signalled() -> Result<()> {
    run(async {
        let process = Process::spawn("sleep", Process::command("sleep").arg("60"), None)?;
        eventually("its memory", SOON, async || {
            ensure!(process.rss_bytes()? > 0);
            Ok(())
        })
        .await?;
        assert!(process.cpu_seconds()? < 1.0);
        process.signal(Signal::TERM)?;
        assert!(!process.wait(SOON).await?.success());
        Ok(())
    })
}

#[test]
fn a_failed_wait_shows_the_last_value() {
    let error = run(eventually_eq("the count", Duration::ZERO, 3, async || Ok(2))).expect_err("2 is not 3");
    assert_eq!(format!("{error:#}"), "gave up on the count after 0ns: expected 3, last saw 2");
}
