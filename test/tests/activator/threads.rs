//! Clients whose connections are on different threads.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use anyhow::{Result, ensure};
use bellows_test::{Activator, Sandbox, eventually_eq, run};
use bytes::Bytes;
use h2::{client::SendRequest, server::Builder};
use http::{Request, Response};
use tokio::{io::AsyncWriteExt, net::TcpStream, time::timeout};

use crate::{
    TIMEOUT, alone, app,
    scripted::{ScriptedPod, connect_http2, read_message, serve_http2},
    shows,
};

#[test]
fn clients_that_take_turns_share_the_connection_to_a_pod_that_serves_one_at_a_time() -> Result<()> {
    const TURNS: usize = 40;
    run(async {
        let sandbox = Sandbox::new().await?;
        let activator = alone(&sandbox, &["--threads=4"]).await?;
        let pod = ScriptedPod::opened(&sandbox, &activator, app("web")).await?;
        let serve = async {
            for number in 1..=TURNS {
                let mut stream = pod.accept().await?;
                while read_message(&mut stream).await.is_ok() {
                    let answer = format!("HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{number:02}");
                    stream.write_all(answer.as_bytes()).await?;
                }
            }
            anyhow::Ok(TURNS)
        };
        let take_turns = async {
            let (mut clients, mut connections) = (Vec::new(), 0);
            for _ in 0..4 {
                clients.push(TcpStream::connect(activator.address()).await?);
            }
            for turn in 0..TURNS {
                let client = &mut clients[turn % 4];
                client.write_all(b"GET / HTTP/1.1\r\nhost: web.example\r\n\r\n").await?;
                let (head, body) = read_message(client).await?;
                ensure!(head.starts_with("HTTP/1.1 200"), "{head}");
                connections = String::from_utf8(body)?.parse()?;
            }
            anyhow::Ok(connections)
        };
        let connections = tokio::select! { it = serve => it?, it = take_turns => it? };
        // A loaded machine may leave one idle for too long, or not have it ready in time.
        ensure!(connections <= 4, "the pod got {connections} connections");
        Ok(())
    })
}

/// An HTTP/2 pod, and a client on each of two threads.
async fn two_threads() -> Result<(Sandbox, Activator, ScriptedPod, [SendRequest<Bytes>; 2])> {
    let sandbox = Sandbox::new().await?;
    let activator = alone(&sandbox, &["--threads=2"]).await?;
    let pod = ScriptedPod::opened(&sandbox, &activator, app("web").spec("protocolType", "h2c")).await?;
    let clients = [connect_http2(&activator).await?, connect_http2(&activator).await?];
    Ok((sandbox, activator, pod, clients))
}

/// Answers with the connection's `number`. The answer to `/stream` never ends.
async fn say_number(stream: TcpStream, number: usize) -> Result<()> {
    serve_http2(stream, &Builder::new(), |request, mut respond| async move {
        let is_stream = request.uri().path() == "/stream";
        let _body =
            respond.send_response(Response::builder().header("number", number).body(())?, !is_stream)?;
        if is_stream { std::future::pending().await } else { Ok(()) }
    })
    .await
}

async fn get(client: &SendRequest<Bytes>, path: &str) -> Result<Response<h2::RecvStream>> {
    let request = Request::get(format!("http://web.example{path}")).body(())?;
    let response = timeout(TIMEOUT, client.clone().send_request(request, true)?.0).await??;
    ensure!(response.status() == 200, "{}", response.status());
    Ok(response)
}

/// The number of the pod's connection that a request takes.
async fn connection_for(client: &SendRequest<Bytes>) -> Result<usize> {
    Ok(get(client, "/").await?.headers()["number"].to_str()?.parse()?)
}

/// Keeps the first connection busy with the stream that it gives, until the second client has another.
async fn open_second_connection(
    [first, second]: &[SendRequest<Bytes>; 2],
) -> Result<Response<h2::RecvStream>> {
    let stream = get(first, "/stream").await?;
    eventually_eq("a second connection", TIMEOUT, true, async || Ok(connection_for(second).await? > 0))
        .await?;
    Ok(stream)
}

#[test]
fn an_http2_pod_gets_one_connection_while_it_is_quiet_and_one_from_each_thread_when_it_is_busy() -> Result<()>
{
    run(async {
        let (_sandbox, activator, pod, clients) = two_threads().await?;
        pod.serve(say_number);
        for client in clients.iter().cycle().take(6) {
            assert_eq!(connection_for(client).await?, 0);
            shows(&activator, "requests_in_flight", "web", 0).await?;
        }
        let _stream = open_second_connection(&clients).await?;
        assert_eq!(connection_for(&clients[0]).await?, 0);
        Ok(())
    })
}

#[test]
fn an_http2_pod_that_takes_only_one_connection_serves_all_threads_on_it() -> Result<()> {
    run(async {
        let (_sandbox, activator, pod, clients) = two_threads().await?;
        let serve = async { Ok(tokio::spawn(say_number(pod.accept().await?, 0))) };
        let (_stream, _first) = tokio::try_join!(get(&clients[0], "/stream"), serve)?;
        for client in clients.iter().cycle().take(6) {
            assert_eq!(connection_for(client).await?, 0);
        }
        assert_eq!(activator.metrics().await?.value("bellows_activator_retries_total", &[])?, 0.0);
        Ok(())
    })
}

#[test]
fn once_an_http2_connection_has_broken_no_request_takes_an_older_one() -> Result<()> {
    run(async {
        let (_sandbox, _activator, pod, clients) = two_threads().await?;
        let has_failed = Arc::new(AtomicBool::new(false));
        let failed = has_failed.clone();
        // A connection from before the failure is reset by its next request, as after a node's restart.
        pod.serve(move |stream, number| {
            let (failed, is_new) = (failed.clone(), failed.load(Relaxed));
            async move {
                let mut connection = Builder::new().handshake::<_, Bytes>(stream).await?;
                let mut bodies = Vec::new();
                while let Some((request, mut respond)) = connection.accept().await.transpose()? {
                    ensure!(is_new || !failed.load(Relaxed));
                    let response = Response::builder().header("number", number).body(())?;
                    bodies.push(respond.send_response(response, request.uri().path() != "/stream")?);
                }
                Ok(())
            }
        });
        let _stream = open_second_connection(&clients).await?;
        has_failed.store(true, Relaxed);
        assert!(connection_for(&clients[1]).await? > 1);
        // This could not be sent again.
        let post = Request::post("http://web.example/").body(())?;
        let response = timeout(TIMEOUT, clients[0].clone().send_request(post, true)?.0).await??;
        assert_eq!(response.status(), 200);
        Ok(())
    })
}
