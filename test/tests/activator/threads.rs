//! Clients whose connections are on different threads.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::{Result, ensure};
use bellows_test::{Sandbox, run};
use futures::future::try_join_all;
use h2::server::Builder;
use http::{Request, Response};
use tokio::{io::AsyncWriteExt, net::TcpStream, sync::Barrier, time::timeout};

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
        // One that has been idle for a second is replaced, which a loaded machine may bring about.
        ensure!(connections <= TURNS / 4, "the pod got {connections} connections");
        Ok(())
    })
}

#[test]
fn an_http2_pod_gets_one_connection_while_it_is_quiet_and_one_from_each_thread_when_it_is_busy() -> Result<()>
{
    run(async {
        let sandbox = Sandbox::new().await?;
        let activator = alone(&sandbox, &["--threads=2"]).await?;
        let pod = ScriptedPod::opened(&sandbox, &activator, app("web").spec("protocolType", "h2c")).await?;
        let together = Arc::new(Barrier::new(4));
        pod.serve(move |stream, number| {
            let together = together.clone();
            let answer = move |request: Request<_>, mut respond: h2::server::SendResponse<_>| {
                let together = together.clone();
                async move {
                    if request.uri().path() == "/together" {
                        together.wait().await;
                    }
                    respond.send_response(
                        Response::builder().header("connection-number", number).body(())?,
                        true,
                    )?;
                    Ok(())
                }
            };
            async move { serve_http2(stream, &Builder::new(), answer).await }
        });
        let mut clients = Vec::new();
        for _ in 0..4 {
            clients.push(connect_http2(&activator).await?);
        }
        let connection_for = async |client: usize, path| {
            let request = Request::get(format!("http://web.example{path}")).body(())?;
            let response = timeout(TIMEOUT, clients[client].clone().send_request(request, true)?.0).await??;
            anyhow::Ok(response.headers()["connection-number"].to_str()?.parse::<usize>()?)
        };
        for client in 0..4 {
            assert_eq!(connection_for(client, "/").await?, 0);
            shows(&activator, "requests_in_flight", "web", 0).await?;
        }
        let busy = try_join_all((0..4).map(|client| connection_for(client, "/together"))).await?;
        assert_eq!(BTreeSet::from_iter(busy), [0, 1].into());
        Ok(())
    })
}
