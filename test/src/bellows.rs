//! The product, run as a process.

use std::ffi::OsString;
use std::net::{Ipv4Addr, SocketAddr};
use std::ops::Deref;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result, anyhow, ensure};
use rustix::process::Signal;
use tokio::sync::OnceCell;

use crate::address::unique_address;
use crate::assets::{self, path_from};
use crate::control_plane::{ControlPlane, Rule, User, Writes, output};
use crate::knative::{self, Services};
use crate::metrics::Metrics;
use crate::process::Process;
use crate::wait::seconds;
use crate::{cargo, shipped, web};

const STATS_PORT: u16 = 8080;
const METRICS_PORT: u16 = 9090;
const DIAGNOSTICS_PORT: u16 = 8008;

/// Which build of `bellows` to use.
#[derive(Clone, Copy, Debug, Default)]
pub enum Profile {
    /// For tests.
    #[default]
    Debug,
    /// For benchmarks.
    Release,
}

impl Profile {
    /// The path in `BELLOWS_BIN`, or else this build, brought up to date once for each process.
    pub async fn binary(self) -> Result<PathBuf> {
        static BUILDS: [OnceCell<Result<PathBuf>>; 2] = [OnceCell::const_new(), OnceCell::const_new()];
        if let Some(path) = path_from("BELLOWS_BIN") {
            return Ok(path);
        }
        let is_in_test = std::env::current_exe()?.parent().is_some_and(|folder| folder.ends_with("deps"));
        let args: &[&str] = match self {
            // Naming a test turns on the dev-dependencies' features, so the build of `cargo test` is reused.
            Self::Debug if is_in_test => &["--profile", "test", "--bin", "bellows", "--test", "commands"],
            // The downloader is needed next, and takes the cores that this build would leave idle.
            Self::Debug if assets::are_missing() => {
                &["--bin", "bellows", "--bin", "bellows-fetch", cargo::ONCE]
            }
            Self::Debug => &["--bin", "bellows", cargo::ONCE],
            Self::Release => &["--release", "-p", "bellows-autoscaler"],
        };
        let built = BUILDS[self as usize].get_or_init(|| cargo::build("bellows", args)).await;
        built.as_ref().cloned().map_err(|error| anyhow!("{error:#}"))
    }

    /// Runs a command such as `crds` to its end and gives its stdout, or fails with its stderr.
    pub async fn output(self, args: &[&str]) -> Result<String> {
        let mut command = Command::new(self.binary().await?);
        command.args(args);
        output(command, "").await.with_context(|| format!("bellows {}", args.join(" ")))
    }

    /// Applies the output of `bellows crds` and waits until it is established.
    pub async fn install_crds(self, plane: &ControlPlane) -> Result<()> {
        plane.install_crds(self.output(&["crds"]).await?).await
    }
}

/// How to start the controller. Each start makes a new replica with its own name, address and user.
#[derive(Clone)]
pub struct Launch<'a> {
    plane: &'a ControlPlane,
    profile: Profile,
    program: Option<PathBuf>,
    /// In place of the shipped ones.
    rules: Option<Vec<Rule>>,
    more_rules: Vec<Rule>,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    echo_log: bool,
}

impl Launch<'_> {
    /// Uses this build.
    pub fn profile(mut self, profile: Profile) -> Self {
        self.profile = profile;
        self
    }

    /// Runs this program, without the argument `run`, in place of `bellows`.
    pub fn program(mut self, path: impl Into<PathBuf>) -> Self {
        self.program = Some(path.into());
        self
    }

    /// Watches only `namespace`, which is also the system namespace.
    pub fn namespace(self, namespace: &str) -> Self {
        self.env("BELLOWS_NAMESPACE", namespace).env("SYSTEM_NAMESPACE", namespace)
    }

    /// Dials `services` in place of any Service name.
    pub fn services(self, services: &Services) -> Self {
        self.env("BELLOWS_SERVICE_ADDRESS", services.address().to_string())
            .env("BELLOWS_SERVICE_PORT_OFFSET", Services::PORT_OFFSET.to_string())
    }

    /// Runs under these rules instead of the shipped ones.
    pub fn rules(mut self, rules: Vec<Rule>) -> Self {
        self.rules = Some(rules);
        self
    }

    /// Runs in the place of Knative's autoscaler, and so under Knative's RBAC, as revisions need.
    pub fn swapped(self) -> Self {
        self.rules(knative::rules())
    }

    /// Grants one more rule.
    pub fn allow(mut self, rule: Rule) -> Self {
        self.more_rules.push(rule);
        self
    }

    /// Adds an argument.
    pub fn arg(mut self, arg: impl Into<OsString>) -> Self {
        self.args.push(arg.into());
        self
    }

    /// Sets a variable, which wins over those that the harness sets.
    pub fn env(mut self, key: &str, value: impl Into<OsString>) -> Self {
        self.env.push((key.into(), value.into()));
        self
    }

    /// Prints the end of the log on drop. The test runner shows that only for a failed test.
    pub fn echo_log(mut self) -> Self {
        self.echo_log = true;
        self
    }

    /// Starts a replica and waits until it passes its probe.
    pub async fn start(&self) -> Result<Bellows> {
        let bellows = self.spawn().await?;
        bellows.wait_until_up(|| bellows.probe()).await?;
        Ok(bellows)
    }

    /// Starts a replica without waiting for it.
    pub async fn spawn(&self) -> Result<Bellows> {
        let ip = unique_address()?;
        let name = format!("bellows-{}", ip.to_string().replace('.', "-"));
        let user = self.plane.user(&name, &self.all_rules()?).await?;
        let mut command = match &self.program {
            Some(program) => Process::command(program),
            None => Process::command(self.profile.binary().await?),
        };
        command
            .args(self.program.is_none().then_some("run"))
            .args(&self.args)
            .env_remove("HTTPS_PROXY")
            .env_remove("https_proxy")
            .env("KUBECONFIG", &user.kubeconfig)
            .env("SYSTEM_NAMESPACE", "default")
            .env("POD_NAME", &name)
            .env("POD_IP", ip.to_string())
            .env("BELLOWS_BIND", ip.to_string())
            .envs(self.env.iter().cloned());
        let process =
            Process::spawn(&name, &mut command, Some(self.plane.dir().join(format!("{name}.log"))))?;
        Ok(Bellows { process, ip, user, http: web::http_client()?, echo_log: self.echo_log })
    }

    fn all_rules(&self) -> Result<Vec<Rule>> {
        let system = self.env.iter().rfind(|(key, _)| key == "SYSTEM_NAMESPACE");
        let system = system.and_then(|(_, value)| value.to_str()).unwrap_or("default");
        let rules = self.rules.clone().map_or_else(|| shipped::autoscaler_rules(system), Ok)?;
        Ok([rules, self.more_rules.clone()].concat())
    }
}

/// One running replica, killed on drop. Signals, the log and resource use come from [`Process`].
pub struct Bellows {
    process: Process,
    ip: Ipv4Addr,
    user: User,
    http: reqwest::Client,
    echo_log: bool,
}

impl Bellows {
    /// Prepares the debug build for all namespaces, under the shipped RBAC, with `default` as its
    /// system namespace. This installs no CRDs.
    pub fn on(plane: &ControlPlane) -> Launch<'_> {
        Launch {
            plane,
            profile: Profile::default(),
            program: None,
            rules: None,
            more_rules: Vec::new(),
            args: Vec::new(),
            env: Vec::new(),
            echo_log: false,
        }
    }

    /// Its `POD_NAME`, which is also the name of its user.
    pub fn name(&self) -> &str {
        &self.user.name
    }

    /// Its `POD_IP`, where all of its ports are.
    pub fn ip(&self) -> Ipv4Addr {
        self.ip
    }

    /// Where activators connect.
    pub fn stats_address(&self) -> SocketAddr {
        (self.ip, STATS_PORT).into()
    }

    /// Every write request that this replica has made.
    pub fn writes(&self) -> Result<Writes> {
        self.user.writes()
    }

    /// Probes it as a kubelet does.
    pub async fn probe(&self) -> Result<()> {
        let request = self.http.get(format!("http://{}/", self.stats_address()));
        let status = request.header("user-agent", "kube-probe/1").send().await?.status();
        ensure!(status == 200, "the probe got {status}");
        Ok(())
    }

    /// Its Prometheus page.
    pub async fn metrics(&self) -> Result<Metrics> {
        Metrics::parse(self.get(METRICS_PORT, "/metrics").await?)
    }

    /// A page from its diagnostics port.
    pub async fn diagnostics(&self, path: &str) -> Result<String> {
        self.get(DIAGNOSTICS_PORT, path).await
    }

    /// Sends SIGTERM and waits for it to exit.
    pub async fn terminate(&self) -> Result<ExitStatus> {
        self.signal(Signal::TERM)?;
        self.wait(seconds(30)).await
    }

    async fn get(&self, port: u16, path: &str) -> Result<String> {
        let response = self.http.get(format!("http://{}:{port}{path}", self.ip)).send().await?;
        Ok(response.error_for_status()?.text().await?)
    }
}

impl Deref for Bellows {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl Drop for Bellows {
    fn drop(&mut self) {
        if self.echo_log {
            eprintln!("{}", self.log_tail());
        }
    }
}
