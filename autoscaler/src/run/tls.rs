//! TLS for the Prometheus page.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rustls::{
    RootCertStore, ServerConfig, SupportedProtocolVersion,
    crypto::CryptoProvider,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
};

use tokio_rustls::TlsAcceptor;

use super::options::variable;

static TLS13_ONLY: [&SupportedProtocolVersion; 1] = [&rustls::version::TLS13];

/// An acceptor, if Knative's variables ask for one. The files are read once.
pub(super) fn metrics_tls() -> Result<Option<TlsAcceptor>> {
    let setting = |name: &str| variable(&format!("METRICS_PROMETHEUS_TLS_{name}"));
    let certificates = |path: &str| {
        let all = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        all.with_context(|| format!("cannot read the certificates in {path}"))
    };
    let client_auth = setting("CLIENT_AUTH").map(|mode| mode.trim().to_lowercase());
    let client_auth = client_auth.filter(|mode| !mode.is_empty() && mode != "none");
    ensure!(
        client_auth.is_some() || setting("CLIENT_CA_FILE").is_none(),
        "METRICS_PROMETHEUS_TLS_CLIENT_CA_FILE needs METRICS_PROMETHEUS_TLS_CLIENT_AUTH to be optional or require"
    );
    let (chain, key) = match (setting("CERT"), setting("KEY")) {
        (None, None) if client_auth.is_some() => {
            bail!("METRICS_PROMETHEUS_TLS_CLIENT_AUTH needs METRICS_PROMETHEUS_TLS_CERT and its key")
        }
        (None, None) => return Ok(None),
        (Some(chain), Some(key)) => (chain, key),
        _ => bail!("set both METRICS_PROMETHEUS_TLS_CERT and METRICS_PROMETHEUS_TLS_KEY, or neither"),
    };
    let provider = CryptoProvider::get_default().context("no TLS provider is installed")?;
    let verifier = match client_auth.as_deref() {
        None => WebPkiClientVerifier::no_client_auth(),
        Some(mode @ ("optional" | "require")) => {
            let path = setting("CLIENT_CA_FILE")
                .context("client certificates need METRICS_PROMETHEUS_TLS_CLIENT_CA_FILE")?;
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(certificates(path.trim())?);
            let builder = WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider.clone());
            if mode == "optional" { builder.allow_unauthenticated() } else { builder }.build()?
        }
        Some(other) => {
            bail!("METRICS_PROMETHEUS_TLS_CLIENT_AUTH is {other:?}: must be none, optional or require")
        }
    };
    let key = PrivateKeyDer::from_pem_file(&key).with_context(|| format!("cannot read the key in {key}"))?;
    let versions = match setting("MIN_VERSION").as_deref() {
        None | Some("1.3") => &TLS13_ONLY[..],
        Some("1.2") => rustls::ALL_VERSIONS,
        Some(other) => bail!("METRICS_PROMETHEUS_TLS_MIN_VERSION is {other:?}: must be 1.2 or 1.3"),
    };
    let builder = ServerConfig::builder_with_provider(provider.clone()).with_protocol_versions(versions)?;
    let config = builder.with_client_cert_verifier(verifier).with_single_cert(certificates(&chain)?, key)?;
    Ok(Some(TlsAcceptor::from(Arc::new(config))))
}
