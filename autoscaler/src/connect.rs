//! Finds the cluster.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result};
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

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
    pub(crate) async fn client(&self) -> Result<Client> {
        let choice =
            KubeConfigOptions { context: self.context.clone(), cluster: self.cluster.clone(), user: None };
        let mut config = match &self.kubeconfig {
            Some(path) => {
                let file =
                    Kubeconfig::read_from(path).with_context(|| format!("cannot read {}", path.display()))?;
                Config::from_custom_kubeconfig(file, &choice).await.context("the kubeconfig is not usable")?
            }
            None if self.context.is_some() || self.cluster.is_some() => {
                Config::from_kubeconfig(&choice).await.context("the kubeconfig is not usable")?
            }
            None => Config::infer().await.context("no cluster found; set KUBECONFIG or pass --kubeconfig")?,
        };
        config.cluster_url = self.server.clone().unwrap_or(config.cluster_url);
        // Each caller has its own deadline and retries.
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(5));
        // Longer than a watch lasts, so that it only ends one whose peer has vanished.
        config.read_timeout = Some(Duration::from_secs(60));
        Client::try_from(config).context("cannot set up the Kubernetes client")
    }
}
