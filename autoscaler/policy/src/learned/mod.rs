//! What Bellows learns of every workload, under either policy, and recommends from it.

mod memory;
mod meters;
mod patterns;
mod traffic;
mod week;

pub use self::{
    memory::{Learned, Recommendation},
    patterns::Expected,
};
pub(crate) use self::{meters::Meters, patterns::Rise};
