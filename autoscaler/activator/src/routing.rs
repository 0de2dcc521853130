//! One request's way to a pod or a peer.

use std::{future::pending, sync::Arc, time::Duration};

use http::{HeaderValue, Method, Response, header::HOST, uri::Authority};

use crate::{
    body::Source,
    client::Client,
    counts::Outcome,
    frames::Frames,
    front::PortKind,
    gate::{Footprint, Gate, Turn, Visit},
    headers,
    hold::Hold,
    hold_limit,
    parking::{Parked, Parking, Resumed},
    peers::{HOP, Other},
    refusal::Refusal,
    shared::Shared,
    table::Route,
    upstream::{Connection, Failure, Outgoing, Upstream},
};

/// How long a browser is held before it gets the waiting page.
const WAITING_PAGE_AFTER: Duration = Duration::from_secs(2);
/// The pods that are tried for a request that is never held.
const UNCOUNTED_ATTEMPTS: usize = 3;

pub(crate) type Answer = (Response<Frames>, Connection, Source);

/// What is known of a request while it is routed.
pub(crate) struct Routing<'a> {
    shared: &'a Shared,
    client: &'a Client,
    authority: Authority,
    /// Whether it has to go over HTTP/2 or must not, whatever the workload speaks.
    http2: Option<bool>,
    is_from_peer: bool,
    hold: Hold,
    /// Where it may be parked, until something is done with it that reading it again would undo.
    parking: Option<&'a Parking>,
    resumed: Option<Box<Resumed>>,
}

impl<'a> Routing<'a> {
    pub(crate) fn new(
        shared: &'a Shared,
        client: &'a Client,
        parking: Option<&'a Parking>,
        outgoing: &mut Outgoing,
        upgrade: Option<HeaderValue>,
    ) -> Result<Self, Refusal> {
        let (request, resumed) = (&mut outgoing.request, parking.and_then(|it| it.resumed.lock().take()));
        if request.method() == Method::CONNECT {
            return Err(Refusal::Unsupported("CONNECT"));
        }
        // A front port needs no host, and simple health checks send none. A pod may still insist on one.
        if client.entrance.is_some() && request.uri().authority().is_none() {
            request.headers_mut().entry(HOST).or_insert(HeaderValue::from_static("localhost"));
        }
        let authority = headers::authority(request)?;
        let is_from_peer =
            request.headers_mut().remove(HOP).is_some_and(|it| it == shared.peers.read().token);
        outgoing.expects_continue =
            !request.body().is_empty() && headers::expects_continue(request.headers());
        headers::take_over(request, &authority, (!is_from_peer).then_some(&client.address))?;
        let http2 = if upgrade.is_some() { Some(false) } else { headers::is_grpc(request).then_some(true) };
        if let Some(protocol) = upgrade {
            headers::set_upgrade(request.headers_mut(), protocol);
        }
        Ok(Self {
            shared,
            client,
            authority,
            http2,
            is_from_peer,
            hold: Hold::default(),
            parking: parking.filter(|_| resumed.is_none()),
            resumed,
        })
    }

    fn route(&self) -> Result<Route, Refusal> {
        if let Some(resumed) = &self.resumed {
            return Ok(Route { gate: resumed.visit.gate.clone(), kind: PortKind::Http, is_standby: false });
        }
        let table = self.shared.table.read();
        let Some(entrance) = &self.client.entrance else {
            let gate = table.find(&headers::host(&self.authority)).ok_or(Refusal::UnknownHost)?.clone();
            return Ok(Route { gate, kind: PortKind::Http, is_standby: false });
        };
        table.behind(entrance).cloned().ok_or(Refusal::UnknownPort)
    }

    pub(crate) async fn run(mut self, outgoing: &mut Outgoing, bytes: usize) -> Result<Answer, Refusal> {
        let request = &mut outgoing.request;
        let Route { mut gate, kind, .. } = self.route().map_err(|refusal| match refusal {
            Refusal::UnknownHost
                if !self.is_from_peer && headers::is_health_check(request, &self.authority) =>
            {
                if self.shared.is_ready() { Refusal::Ready } else { Refusal::Unready }
            }
            refusal => refusal,
        })?;
        let is_health_path = self.http2.is_none()
            && self.resumed.is_none()
            && [Method::GET, Method::HEAD].contains(request.method())
            && gate.is_health_path(request.uri().path());
        let (has_body, length) = (!request.body().is_empty(), request.body().length());
        headers::address(
            request,
            &self.authority,
            self.http2.unwrap_or_else(|| gate.speaks_http2()),
            has_body,
        );
        let footprint = Footprint {
            places: hold_limit::places(length),
            arrived: bytes + hold_limit::unread_bytes(length),
            sent: Upstream::bytes_to_send(request.version()),
        };
        if is_health_path || kind == PortKind::Metrics {
            return match Box::pin(bypass(&gate, footprint, outgoing)).await {
                Err(Refusal::Asleep) if !is_health_path => Err(Refusal::NoPod),
                answer => answer,
            };
        }
        loop {
            let keeper = self.shared.keeper(&gate).filter(|_| self.resumed.is_none());
            // A peer's request goes no further, in case the two disagree on who keeps the limit.
            let answer = match keeper.filter(|_| !std::mem::take(&mut self.is_from_peer)) {
                Some(peer) => Box::pin(self.pass(gate.pass(footprint), peer, outgoing)).await?,
                None => self.visit(gate, footprint, outgoing).await?,
            };
            if let Some(answer) = answer {
                return Ok(answer);
            }
            outgoing.request.headers_mut().remove(HOP);
            self.parking = None;
            gate = self.route()?.gate;
        }
    }

    /// Passes the request to `peer`. Without an answer, it has to be routed again.
    async fn pass(
        &mut self,
        mut visit: Visit,
        peer: Arc<Other>,
        outgoing: &mut Outgoing,
    ) -> Result<Option<Answer>, Refusal> {
        self.shared.news.note(&visit);
        while !visit.start_at_peer() {
            // One that has been held here is not refused just because its queue has moved.
            if !self.hold.has_begun() {
                return Err(visit.refuse(Outcome::Full, Refusal::NoMemory));
            }
            self.hold.pause(self.shared, &mut visit).await?;
        }
        outgoing.request.headers_mut().insert(HOP, peer.token.clone());
        let upstream = peer.upstream(self.client.entrance.as_ref().map(|it| it.port), &self.shared.budget);
        match upstream.send(outgoing).await {
            Ok((response, connection)) => Ok(Some((response, connection, Source::Peer(upstream, visit)))),
            Err(Failure::Broken(error)) => Err(Refusal::Broken(error)),
            Err(Failure::Unsent) => {
                peer.pass_over();
                visit.outcome = None;
                Ok(None)
            }
        }
    }

    /// Takes the request through `gate` to a pod. Without an answer, it has to be routed again.
    async fn visit(
        &mut self,
        gate: Arc<Gate>,
        footprint: Footprint,
        outgoing: &mut Outgoing,
    ) -> Result<Option<Answer>, Refusal> {
        let (mut visit, mut turn) = match self.resumed.take().map(|resumed| *resumed) {
            Some(Resumed { visit, hold, turn, .. }) => {
                self.hold = hold;
                (visit, turn?)
            }
            None => {
                let (visit, turn) = gate.enter(footprint);
                self.shared.news.note(&visit);
                (visit, turn)
            }
        };
        if let (Turn::Wait, Some(parking)) = (&turn, self.parking)
            && self.client.socket.park()
        {
            let is_browser = headers::is_navigation(&outgoing.request);
            let charge =
                self.client.budget.charge(hold_limit::unread_bytes(outgoing.request.body().length()));
            *parking.parked.lock() = Some(Box::new(Parked { visit, is_browser, charge }));
            return pending().await;
        }
        loop {
            turn = match turn {
                Turn::Wait => {
                    let is_browser = headers::is_navigation(&outgoing.request);
                    self.hold.wait(self.shared, &mut visit, check_held(self.client, is_browser)).await?
                }
                Turn::Refused(refusal) => return Err(visit.refuse(Outcome::Full, refusal)),
                Turn::Elsewhere => {
                    visit.outcome = None;
                    self.is_from_peer = false;
                    return Ok(None);
                }
                // Boxed, so that a held request does not pay for the size of this future.
                Turn::Go(pod) => match Box::pin(pod.upstream.send(outgoing)).await {
                    Ok((response, connection)) => {
                        visit.outcome = Some(Outcome::Answered);
                        return Ok(Some((response, connection, Source::Pod(pod, visit))));
                    }
                    Err(Failure::Broken(error)) => {
                        return Err(visit.refuse(Outcome::Broken, Refusal::Broken(error)));
                    }
                    Err(Failure::Unsent) => self.hold.retry(self.shared, &mut visit)?,
                },
            };
        }
    }
}

/// Ends the wait of a request that has been held for some time, if its client has left or is to get the waiting page.
pub(crate) fn check_held(
    client: &Client,
    is_browser: bool,
) -> impl Fn(&mut Visit, Duration) -> Result<(), Refusal> {
    move |visit, time| {
        if client.socket.is_closed() {
            Err(Refusal::Left)
        } else if is_browser && time >= WAITING_PAGE_AFTER && visit.gate.shows_waiting_page() {
            Err(visit.refuse(Outcome::WaitingPage, Refusal::Starting))
        } else {
            Ok(())
        }
    }
}

/// Sends a request that is no load to a ready pod, if there is one.
async fn bypass(gate: &Arc<Gate>, footprint: Footprint, outgoing: &mut Outgoing) -> Result<Answer, Refusal> {
    for _ in 0..UNCOUNTED_ATTEMPTS {
        let (pod, visit) = gate.bypass(footprint)?;
        match pod.upstream.send(outgoing).await {
            Ok((response, connection)) => return Ok((response, connection, Source::Pod(pod, visit))),
            Err(Failure::Broken(error)) => return Err(Refusal::Broken(error)),
            Err(Failure::Unsent) => gate.shun(&pod),
        }
    }
    Err(Refusal::Unreachable)
}
