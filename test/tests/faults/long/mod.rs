//! Faults that take minutes. These assert the deadline for recovery, so give them a quiet machine.

mod churn;
mod recovery;
