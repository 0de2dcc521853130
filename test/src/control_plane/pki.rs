//! The control plane's certificate authority, and the kubeconfigs that it signs.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use serde_json::json;

/// Signs for one API server, and keeps its files in one directory.
pub(super) struct Authority {
    issuer: Issuer<'static, KeyPair>,
    dir: PathBuf,
    server: SocketAddr,
}

impl Authority {
    /// Writes `ca.crt`, `server.crt` and `server.key` into `dir`. rustls refuses a server whose
    /// certificate is its own authority, so there are two.
    pub(super) fn create(dir: &Path, server: SocketAddr) -> Result<Self> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "Bellows test authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        let key = KeyPair::generate()?;
        fs::write(dir.join("ca.crt"), params.self_signed(&key)?.pem())?;
        let authority = Self { issuer: Issuer::new(params, key), dir: dir.into(), server };

        let mut params = CertificateParams::new([server.ip().to_string()])?;
        params.distinguished_name.push(DnType::CommonName, "kube-apiserver");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        authority.sign("server", &params)?;
        Ok(authority)
    }

    /// Writes a kubeconfig that authenticates as `user`, a member of `group`.
    pub(super) fn kubeconfig(&self, user: &str, group: &str) -> Result<PathBuf> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, user);
        params.distinguished_name.push(DnType::OrganizationName, group);
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        let (certificate, key) = self.sign(&format!("user-{user}"), &params)?;

        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": user}}],
            "clusters": [{"name": "test", "cluster": {
                "server": format!("https://{}", self.server),
                "certificate-authority": self.dir.join("ca.crt"),
            }}],
            "users": [{"name": user, "user": {"client-certificate": certificate, "client-key": key}}],
        });
        let path = self.dir.join(format!("{user}.kubeconfig"));
        fs::write(&path, config.to_string())?;
        Ok(path)
    }

    fn sign(&self, stem: &str, params: &CertificateParams) -> Result<(PathBuf, PathBuf)> {
        let key = KeyPair::generate()?;
        let paths = (self.dir.join(format!("{stem}.crt")), self.dir.join(format!("{stem}.key")));
        fs::write(&paths.0, params.signed_by(&key, &self.issuer)?.pem())?;
        fs::write(&paths.1, key.serialize_pem())?;
        Ok(paths)
    }
}
