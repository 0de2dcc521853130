//! Everything that Bellows writes for a workload goes through here, most urgent first.

mod events;
mod queue;
mod rate;
mod request;

pub(crate) use self::{
    events::{Event, EventLog, Subject},
    queue::{Lane, Lanes, Priority, Queue, Ticket},
    rate::Bucket,
    request::{Api, Request, Write, WriteError},
};
