//! Requests to a Service by name, each on a new connection.

use std::{net::IpAddr, time::Duration};

/// How long any request to a pod or a Service may take.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(3);

/// A client for Services. It uses no proxy and follows no redirect.
#[derive(Clone, Debug)]
pub struct Services {
    client: reqwest::Client,
    detour: Option<(IpAddr, u16)>,
}

impl Services {
    /// With a `detour`, every request goes to that address in place of the name's, on its port plus
    /// that offset. This lets tests run without cluster DNS or root.
    pub fn new(detour: Option<(IpAddr, u16)>) -> reqwest::Result<Self> {
        use_ring();
        let client = reqwest::Client::builder()
            .tls_certs_only([])
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .pool_max_idle_per_host(0)
            .timeout(TIMEOUT)
            .build()?;
        Ok(Self { client, detour })
    }

    /// A `GET` of `path` from `host`.
    pub fn get(&self, host: &str, port: u16, path: &str) -> reqwest::RequestBuilder {
        let Some((ip, offset)) = self.detour else {
            return self.client.get(format!("http://{host}:{port}{path}"));
        };
        let address = std::net::SocketAddr::new(ip, port.saturating_add(offset));
        self.client
            .get(format!("http://{address}{path}"))
            .header(http::header::HOST, format!("{host}:{port}"))
    }
}

/// Makes ring the process's TLS provider, which reqwest needs even for plain HTTP.
#[allow(deprecated, reason = "the other provider doubles the build time and the binary")]
pub fn use_ring() {
    // An error means that the process has a provider already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}
