//! Finds the cluster.

use std::{path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow};
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig, KubeconfigError},
};

/// Unlike a plain `kubectl apply`, this fails rather than overwrite the CRDs of an existing Knative.
pub(crate) const INSTALL_CRDS: &str =
    "bellows crds | kubectl apply --server-side --field-manager=bellows -f -";
/// What to do about a permission that the controller lacks.
pub(crate) const GRANT: &str = "grant the roles in config/standalone, or keep to one --namespace";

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
                let file = Kubeconfig::read_from(path).map_err(unusable)?;
                Config::from_custom_kubeconfig(file, &choice).await.map_err(unusable)?
            }
            None if self.context.is_some() || self.cluster.is_some() => {
                Config::from_kubeconfig(&choice).await.map_err(unusable)?
            }
            // Outside a pod it is the kubeconfig's error that helps.
            None => match Config::from_kubeconfig(&choice).await {
                Ok(config) => config,
                Err(error) => Config::incluster().map_err(|_| unusable(error))?,
            },
        };
        config.apply_debug_overrides();
        config.cluster_url = self.server.clone().unwrap_or(config.cluster_url);
        // Each caller has its own deadline and retries.
        config.default_retry = false;
        config.connect_timeout = Some(Duration::from_secs(5));
        // Longer than a watch lasts, so that it only ends one whose peer has vanished.
        config.read_timeout = Some(Duration::from_secs(60));
        Client::try_from(config).context("cannot set up the Kubernetes client")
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
