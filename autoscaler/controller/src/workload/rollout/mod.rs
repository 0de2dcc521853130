//! What a new revision takes over from those before it: their history, and with `bellows-rollout: inherit`
//! its size.
//!
//! Other revisions are known only by their objects, which every replica has. So it makes no difference
//! which replica owns them.

mod estimate;
mod inheritor;
mod lineage;

pub(crate) use self::lineage::Lineage;
pub(super) use self::{estimate::Newcomer, inheritor::Inheritor};
