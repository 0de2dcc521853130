//! The commands other than the controller.

pub(crate) mod crds;
pub(crate) mod probe;

/// The `-o` flag.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
enum Output {
    #[default]
    Text,
    Json,
}
