//! The bytes with which a pod is asked.

use std::net::SocketAddr;

use http::{HeaderValue, uri::PathAndQuery};

/// The start of each request to one port of one pod.
pub(super) struct Request(Box<[u8]>);

impl Request {
    /// With a `mesh_host`, a mesh is asked to pass it to the very pod that it addresses.
    pub(super) fn new(address: SocketAddr, path: &PathAndQuery, mesh_host: Option<&HeaderValue>) -> Self {
        let host = match mesh_host {
            Some(host) => [host.as_bytes(), b"\r\nknative-direct-lb: true"].concat(),
            None => address.to_string().into_bytes(),
        };
        Self([format!("GET {path} HTTP/1.1\r\nhost: ").as_bytes(), &host].concat().into())
    }

    pub(super) fn for_stat(&self) -> Vec<u8> {
        [&self.0[..], b"\r\naccept: application/protobuf\r\n\r\n"].concat()
    }

    pub(super) fn for_page(&self, accept: &str, wants_gzip: bool) -> Vec<u8> {
        let encoding: &[u8] = if wants_gzip { b"gzip" } else { b"identity" };
        let (agent, end) = (b"\r\nuser-agent: bellows\r\naccept: ", b"\r\n\r\n");
        [&self.0[..], agent, accept.as_bytes(), b"\r\naccept-encoding: ", encoding, end].concat()
    }
}
