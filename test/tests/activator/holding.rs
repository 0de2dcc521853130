//! The queue, the choice of pod, and `containerConcurrency`.

use std::collections::BTreeSet;

use anyhow::Result;
use bellows_test::{Behavior, Sandbox, consistently_eq, http_client, run, seconds};
use tokio::{io::AsyncWriteExt, net::TcpStream};

use crate::{
    all, alone, answer, app, create, knows_peers,
    scripted::{ScriptedPod, read_message},
    shows, sleep_on, with_autoscaler,
};

#[test]
fn held_requests_are_served_in_order_and_clients_that_leave_free_their_places() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        let activator = alone(&sandbox, &[]).await?;
        create(&sandbox, &activator, app("web").spec("containerConcurrency", 1), 0).await?;
        let mut leavers = Vec::new();
        // The second has more of a body than is read before a pod wants it.
        for length in [0, 40_000] {
            let head = format!("POST / HTTP/1.1\r\nhost: web.example\r\ncontent-length: {length}\r\n\r\n");
            let mut stream = TcpStream::connect(activator.address()).await?;
            stream.write_all(&[head.as_bytes(), &vec![b'x'; length]].concat()).await?;
            leavers.push(stream);
        }
        let mut requests = Vec::new();
        for held in 2..8 {
            shows(&activator, "requests_held", "web", held).await?;
            requests.push(sleep_on(&activator, "web", 20));
        }
        shows(&activator, "requests_held", "web", 8).await?;
        drop(leavers);
        shows(&activator, "requests_held", "web", 6).await?;

        sandbox.scale("web", 1).await?;
        let served = all(requests).await?.into_iter().map(|it| (it.number, it.in_flight));
        assert_eq!(Vec::from_iter(served), Vec::from_iter((1..=6).map(|number| (number, 1))));
        let page = activator.metrics().await?;
        assert_eq!(page.value("bellows_activator_requests_total", &[("outcome", "client_left")])?, 2.0);
        Ok(())
    })
}

/// A held request may be read twice, so it is sent in each form that could be cut at the wrong place.
#[test]
fn held_requests_arrive_whole_and_once_with_those_that_follow_them() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        let activator = alone(&sandbox, &[]).await?;
        create(&sandbox, &activator, app("awake"), 1).await?;
        let pod = ScriptedPod::new(&sandbox, &activator, app("web")).await?;
        pod.serve(async |mut stream, _| {
            loop {
                let (head, body) = read_message(&mut stream).await?;
                let seen = [head.lines().next().unwrap_or_default().as_bytes(), &body].concat();
                let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", seen.len());
                stream.write_all(&[head.as_bytes(), &seen].concat()).await?;
            }
        });
        let mut clients = Vec::new();
        for length in [0, 1, 3000, 3930, 4000, 9000, 60_000] {
            for (is_reused, is_split) in [(false, false), (true, false), (false, true)] {
                let mut stream = TcpStream::connect(activator.address()).await?;
                if is_reused {
                    stream.write_all(b"GET / HTTP/1.1\r\nhost: awake.example\r\n\r\n").await?;
                    read_message(&mut stream).await?;
                }
                let body = String::from_iter(('a'..='w').cycle().take(length));
                let head =
                    format!("POST /<a> HTTP/1.1\r\nhost: web.example\r\ncontent-length: {length}\r\n\r\n");
                let text = format!("{head}{body}GET /next HTTP/1.1\r\nhost: web.example\r\n\r\n");
                let (start, rest) =
                    text.split_at(if is_split { head.len() + length / 2 } else { text.len() });
                stream.write_all(start.as_bytes()).await?;
                shows(&activator, "requests_held", "web", clients.len() as u32 + 1).await?;
                stream.write_all(rest.as_bytes()).await?;
                clients.push((stream, body));
            }
        }
        // The bodies stay charged, wherever they are meanwhile.
        let least: usize = clients.iter().map(|(_, body)| (18 << 10) + body.len()).sum();
        assert!(
            activator.metrics().await?.value("bellows_activator_memory_used_bytes", &[])? >= least as f64
        );
        pod.open(&sandbox, &activator).await?;
        for (stream, body) in &mut clients {
            for expected in [format!("POST /%3Ca%3E HTTP/1.1{body}"), "GET /next HTTP/1.1".into()] {
                let seen = read_message(stream).await?.1;
                assert!(seen == expected.as_bytes(), "a body of {} bytes has changed", body.len());
            }
        }
        shows(&activator, "requests_in_flight", "web", 0).await?;
        let page = activator.metrics().await?;
        let count = |outcome| {
            page.value(
                "bellows_activator_requests_total",
                &[("kn_revision_name", "web"), ("outcome", outcome)],
            )
        };
        assert_eq!([count("answered")?, count("client_left")?], [2.0 * clients.len() as f64, 0.0]);
        Ok(())
    })
}

#[test]
fn requests_avoid_a_busy_pod_and_reuse_their_connections() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        let activator = alone(&sandbox, &[]).await?;
        create(&sandbox, &activator, app("web"), 3).await?;
        let _slow = [(); 2].map(|()| sleep_on(&activator, "web", 600_000));
        let mut pods = BTreeSet::new();
        for _ in 0..20 {
            shows(&activator, "requests_in_flight", "web", 2).await?;
            let served = sleep_on(&activator, "web", 0).await??;
            assert_eq!(served.in_flight, 1);
            pods.insert(served.pod);
        }
        assert_eq!(pods.len(), 1);
        assert!(sandbox.pods("web").connections() < 20);
        Ok(())
    })
}

#[test]
fn another_pod_is_tried_only_if_nothing_was_sent() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        let activator = alone(&sandbox, &[]).await?;
        create(&sandbox, &activator, app("web"), 2).await?;
        let pods = sandbox.pods("web");
        let refusing = pods.wait_ready(2, crate::TIMEOUT).await?.remove(0);
        pods.set_behavior(&refusing.name, Behavior::Refuse);
        while TcpStream::connect((refusing.ip, bellows_test::PAGE_PORT)).await.is_ok() {
            tokio::task::yield_now().await;
        }
        all((0..10).map(|_| sleep_on(&activator, "web", 50))).await?;
        assert!(activator.metrics().await?.value("bellows_activator_retries_total", &[])? > 0.0);

        let crash = http_client()?.post(format!("http://{}/crash", activator.address()));
        let response = crash.header("host", "web.example").timeout(crate::TIMEOUT).send().await?;
        let (status, body) = (response.status(), response.text().await?);
        assert!(status == 502 && body.contains("no valid response"), "{status}: {body}");
        // Ten, the one that crashed, and this one.
        assert_eq!(sleep_on(&activator, "web", 0).await??.number, 12);
        Ok(())
    })
}

#[test]
fn replicas_share_the_limit_even_of_one_request_on_one_pod() -> Result<()> {
    run(async {
        let sandbox = Sandbox::new().await?;
        let mut activators = Vec::new();
        for _ in 0..3 {
            activators.push(alone(&sandbox, &[]).await?);
        }
        create(&sandbox, &activators[0], app("web").spec("containerConcurrency", 1), 1).await?;
        for activator in &activators {
            knows_peers(activator, 2).await?;
            shows(activator, "ready_pods", "web", 1).await?;
        }
        let served = all(activators.iter().cycle().take(30).map(|it| sleep_on(it, "web", 20))).await?;
        assert!(served.iter().all(|it| it.in_flight == 1), "{served:?}");
        for activator in &activators {
            let (_, head) = answer(activator, "web.example", "/headers").await?;
            let head: serde_json::Value = serde_json::from_str(&head)?;
            assert!(
                head["bellows-peer"].is_null() && !head["x-forwarded-for"].to_string().contains(','),
                "{head}"
            );
        }

        // Whichever kept the limit, the last one carries on when the others are killed.
        activators.truncate(1);
        tokio::time::sleep(seconds(2)).await;
        let served = all((0..5).map(|_| sleep_on(&activators[0], "web", 20))).await?;
        assert!(served.iter().all(|it| it.in_flight == 1), "{served:?}");
        knows_peers(&activators[0], 0).await
    })
}

#[test]
fn requests_keep_their_pod_when_the_replica_that_keeps_the_limit_cannot_report() -> Result<()> {
    run(async {
        let (sandbox, _bellows, heard) = with_autoscaler().await?;
        let mute = alone(&sandbox, &[]).await?;
        knows_peers(&heard, 1).await?;
        // Each replica keeps about half of all workloads.
        for name in (0..30).map(|index| format!("web-{index}")) {
            create(&sandbox, &mute, app(&name).spec("containerConcurrency", 1), 0).await?;
            shows(&heard, "ready_pods", &name, 0).await?;
            let _request = sleep_on(&heard, &name, 600_000);
            shows(&mute, "ready_pods", &name, 1).await?;
            if mute.gauge("requests_in_flight", &name).await? == 1.0 {
                return consistently_eq("the replicas", seconds(14), 1, async || {
                    sandbox.replicas(&name).await
                })
                .await;
            }
        }
        anyhow::bail!("one replica keeps every limit")
    })
}
