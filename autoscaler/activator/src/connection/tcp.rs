//! A connection to a port that is not HTTP. It is held like a request, and then joined to a pod.

use std::{mem::MaybeUninit, net::Shutdown, pin::pin, sync::Arc};

use futures::future::{Either, select};
use socket2::SockRef;
use tokio::{
    io::{Interest, copy},
    net::{
        TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    time::timeout,
};

use super::http1::CONNECTION_BYTES;
use crate::{
    counts::Outcome,
    front::Entrance,
    gate::{Footprint, Turn, Visit},
    hold::Hold,
    refusal::Refusal,
    shared::Shared,
    stream::Stream,
    tunnel::LAST_WORDS,
    upstream::{KEEPALIVE, dial_for_bulk},
};

/// The charge of the client's connection pays for the two buffers. On top comes what the kernel queues.
const FOOTPRINT: Footprint = Footprint { places: 1, arrived: CONNECTION_BYTES, sent: 48 << 10 };

/// A connection that gets no pod is reset, since no protocol is known in which to say why.
pub(super) async fn serve(shared: Arc<Shared>, mut near: Stream, entrance: Entrance) {
    // A client that vanishes would otherwise keep its workload awake for hours.
    let _ = SockRef::from(&near.tcp).set_tcp_keepalive(&KEEPALIVE);
    match connect(&shared, &near.tcp, &entrance).await {
        Ok((mut far, _visit)) => join(&mut near.tcp, &mut far.tcp).await,
        Err(refusal) => {
            shared.totals.note(&refusal);
            reset_on_close(&near.tcp);
        }
    }
}

async fn connect(shared: &Shared, near: &TcpStream, entrance: &Entrance) -> Result<(Stream, Visit), Refusal> {
    let mut hold = Hold::default();
    let is_there = |_: &mut Visit, _| if has_left(near) { Err(Refusal::Left) } else { Ok(()) };
    loop {
        let gate = shared.table.read().behind(entrance).ok_or(Refusal::UnknownPort)?.gate.clone();
        let (mut visit, mut turn) = gate.enter(FOOTPRINT);
        shared.news.note(&visit);
        loop {
            turn = match turn {
                Turn::Wait => hold.wait(shared, &mut visit, is_there).await?,
                Turn::Refused(refusal) => return Err(visit.refuse(Outcome::Full, refusal)),
                Turn::Elsewhere => break,
                Turn::Go(pod) => match Box::pin(dial_for_bulk(pod.upstream.address, &shared.budget)).await {
                    Some(far) => {
                        visit.outcome = Some(Outcome::Answered);
                        return Ok((far, visit));
                    }
                    None => hold.retry(shared, &mut visit)?,
                },
            };
        }
        visit.outcome = None;
    }
}

/// A client that has sent something and then closed its half may well be waiting for the answer.
fn has_left(client: &TcpStream) -> bool {
    let socket = SockRef::from(client);
    matches!(socket.take_error(), Ok(Some(_))) || matches!(socket.peek(&mut [MaybeUninit::uninit()]), Ok(0))
}

fn reset_on_close(stream: &TcpStream) {
    let _ = SockRef::from(stream).set_linger(Some(std::time::Duration::ZERO));
}

/// Passes bytes both ways. Either side may close its half and read on for as long as it likes.
async fn join(near: &mut TcpStream, far: &mut TcpStream) {
    let ((mut from_near, mut to_near), (mut from_far, mut to_far)) = (near.split(), far.split());
    let (up, down) = (pin!(carry(&mut from_near, &mut to_far)), pin!(carry(&mut from_far, &mut to_near)));
    // The first half to end says which connection it read from, since nobody reads that one any more.
    let (Either::Left((first, rest)) | Either::Right((first, rest))) = select(up, down).await;
    let mut rest = rest;
    if let Some(source) = first {
        tokio::select! {
            _ = &mut rest => return,
            _ = source.ready(Interest::ERROR) => {}
        }
    }
    let _ = timeout(LAST_WORDS, rest).await;
}

/// Gives the connection that was read from, if that has closed its half in good order. One that has broken
/// off has the other reset, so that its reader does not take a part for the whole.
async fn carry<'a>(from: &'a mut ReadHalf<'_>, to: &mut WriteHalf<'_>) -> Option<&'a TcpStream> {
    let is_whole = copy(from, to).await.is_ok();
    if is_whole {
        let _ = SockRef::from(to.as_ref()).shutdown(Shutdown::Write);
    } else {
        reset_on_close(to.as_ref());
        // This ends the other direction too, once it has passed on what had already arrived.
        let _ = SockRef::from(to.as_ref()).shutdown(Shutdown::Read);
    }
    is_whole.then_some((*from).as_ref())
}
