//! Scraping: the scheduler starts a round for each target every second, and a round asks its pods.

mod answer;
mod body;
mod connection;
mod mesh;
mod page_reader;
mod pod;
mod request;
mod round;
mod sampling;
mod scheduler;
mod shared;
mod streamed;
mod turns;

pub use scheduler::{Collector, Options};
