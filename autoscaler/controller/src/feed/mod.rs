//! The reads behind listed signals and rollouts. A *feed* is one thing that is read again and again, once for all the
//! workloads that subscribe to it: a page on some pods, a query, a namespace's use of CPU and memory, or its
//! Routes.

mod feeds;
mod page;
mod query;
mod reading;
mod routes;
mod usage;

pub(crate) use self::{
    feeds::{Feeds, News, Subscription, Wanted},
    page::{PageSource, Total},
    query::Servers,
    reading::Reading,
    routes::{Route, Routes},
    usage::Usage,
};
