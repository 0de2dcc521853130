//! The command line.

use std::{ffi::OsString, path::Path};

use clap::{Parser, Subcommand};

use crate::{
    commands::{explain, probe, top},
    run,
};

/// A Knative-style autoscaler for Kubernetes that explains its decisions
#[derive(Debug, Parser)]
#[command(name = "bellows", version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    run: run::Options,
}

/// Explains the decisions of the Bellows autoscaler
#[derive(Debug, Parser)]
#[command(name = "bellows", bin_name = "kubectl bellows", version)]
struct Plugin {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Run the controller, as `bellows` alone does
    Run(Box<run::Options>),
    /// Say why a workload has this many pods, and what happens next
    Explain(explain::Options),
    /// Show every workload, live
    Top(top::Options),
    /// Print the CustomResourceDefinitions
    #[command(after_help = "Example:\n  bellows crds | kubectl apply -f -")]
    Crds,
    /// Try a signal on a metrics page, or list likely signals
    Probe(probe::Options),
}

/// The flags of Knative's autoscaler that Bellows has too.
const SHARED_FLAGS: [&str; 5] = ["kubeconfig", "server", "cluster", "kube-api-qps", "kube-api-burst"];
/// The flags of its logging library, which mean nothing here: those with a value, and switches.
const IGNORED_FLAGS: [&str; 8] = [
    "v",
    "vmodule",
    "log_dir",
    "log_file",
    "log_file_max_size",
    "log_backtrace_at",
    "stderrthreshold",
    "alsologtostderrthreshold",
];
const IGNORED_SWITCHES: [&str; 7] = [
    "logtostderr",
    "alsologtostderr",
    "add_dir_header",
    "skip_headers",
    "skip_log_headers",
    "one_output",
    "legacy_stderr_threshold_behavior",
];

pub(crate) fn parse() -> Command {
    let mut arguments = from_go_style(std::env::args_os());
    // kubectl runs this program through a link called `kubectl-bellows`. Someone who tries the bare
    // plugin out must not start a controller on their cluster.
    let program = arguments.first().and_then(|path| Path::new(path).file_name()?.to_str());
    if program.is_some_and(|name| name.starts_with("kubectl-")) {
        if arguments.len() == 1 {
            arguments.push("--help".into());
        }
        return Plugin::parse_from(arguments).command;
    }
    let cli = Cli::parse_from(arguments);
    cli.command.unwrap_or(Command::Run(Box::new(cli.run)))
}

/// Go programs take long flags with one dash too, and manifests written for Knative may use that.
fn from_go_style(arguments: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let (mut arguments, mut kept) = (arguments.into_iter(), Vec::new());
    while let Some(argument) = arguments.next() {
        let flag = argument
            .to_str()
            .and_then(|text| text.strip_prefix('-'))
            .unwrap_or_default()
            .trim_start_matches('-');
        let name = flag.split('=').next().unwrap_or_default();
        if SHARED_FLAGS.contains(&name) {
            kept.push(format!("--{flag}").into());
        } else if IGNORED_FLAGS.contains(&flag) {
            arguments.next();
        } else if !IGNORED_FLAGS.contains(&name) && !IGNORED_SWITCHES.contains(&name) {
            kept.push(argument);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knatives_flags_work_with_one_dash_and_its_log_flags_are_skipped() {
        let given = "bellows -kubeconfig k -v 2 --v=3 -logtostderr -kube-api-qps=5 -n team"
            .split(' ')
            .map(Into::into);
        let arguments = from_go_style(given);
        assert_eq!(arguments, ["bellows", "--kubeconfig", "k", "--kube-api-qps=5", "-n", "team"]);
        assert!(Cli::try_parse_from(arguments).is_ok());
    }
}
