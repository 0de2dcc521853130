//! What is shipped in `config` and shown in the manual, and what a newcomer meets first.

mod chart;
mod first_run;
mod knative;
mod samples;
mod standalone;
mod support;
