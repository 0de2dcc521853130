//! Finds the cluster.

mod kubeconfig;
mod no_proxy;
mod proxy;

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow};
use kube::{
    Client, Config,
    config::{KubeConfigOptions, KubeconfigError},
};

use self::proxy::Proxy;

const NO_CLIENT: &str = "cannot set up the Kubernetes client";

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct Connection {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context to use
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// The kubeconfig's cluster to use
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// The API server, in place of the kubeconfig's
    #[arg(long, value_name = "URL")]
    server: Option<http::Uri>,
}

impl Connection {
    /// A client for a command, which gives up on a server that has been silent for a minute.
    pub(crate) async fn client(&self) -> Result<Client> {
        self.build(Some(Duration::from_secs(60))).await
    }

    /// A client for callers that give each request a deadline. A read timeout would only cost them a second
    /// wake-up after every read, when its timer is stopped.
    pub(crate) async fn client_without_read_timeout(&self) -> Result<Client> {
        self.build(None).await
    }

    async fn build(&self, read_timeout: Option<Duration>) -> Result<Client> {
        let choice =
            KubeConfigOptions { context: self.context.clone(), cluster: self.cluster.clone(), user: None };
        let is_chosen = self.kubeconfig.is_some() || self.context.is_some() || self.cluster.is_some();
        let (config, proxy_url) = match kubeconfig::load(self.kubeconfig.as_deref(), &choice).await {
            Ok(found) => found,
            Err(error) if is_chosen => return Err(unusable(error)),
            // Outside a pod it is the kubeconfig's error that helps.
            Err(error) => {
                let config = self.adjust(Config::incluster().map_err(|_| unusable(error))?, read_timeout);
                // Proxy variables that are set on all pods are meant for the way out of the cluster.
                return Client::try_from(config).context(NO_CLIENT);
            }
        };
        let config = self.adjust(config, read_timeout);
        match Proxy::choose(&config.cluster_url, proxy_url)? {
            Some(proxy) => proxy.client(&config).context(NO_CLIENT),
            None => Client::try_from(config).context(NO_CLIENT),
        }
    }

    fn adjust(&self, mut config: Config, read_timeout: Option<Duration>) -> Config {
        config.apply_debug_overrides();
        config.cluster_url = self.server.clone().unwrap_or(config.cluster_url);
        // Each caller has its own deadline and retries.
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(5));
        config.read_timeout = read_timeout;
        config
    }
}

/// The first line of kube's message has the cause. The rest quotes the file, which holds credentials.
fn unusable(error: KubeconfigError) -> anyhow::Error {
    let error = error.to_string();
    anyhow!(
        "no cluster found; set KUBECONFIG or pass --kubeconfig ({})",
        error.lines().next().unwrap_or_default()
    )
}
