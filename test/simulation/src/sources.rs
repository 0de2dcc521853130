//! What listed signals read: pages, Prometheus and `metrics.k8s.io`. Each says what a script last set.

use std::collections::BTreeMap;

use bellows_collector::{
    Failure,
    listed::{PageAnswer, PageRead, Query, QueryFailure, Value},
};
use bellows_controller::api::{Answer, ApiError, Request};

use crate::time::{Millis, SECOND};

/// How long a page that does not answer is waited for.
const PAGE_TIMEOUT: Millis = 3 * SECOND;

/// The world outside the workloads.
#[derive(Debug, Default)]
pub struct Sources {
    /// What every signal finds on a page, by the pod's name or else by its workload's. The rest refuse.
    pub pages: BTreeMap<String, Result<Value, Failure>>,
    /// The answer to each query, by its text. The rest never get one.
    pub queries: BTreeMap<String, Result<f64, QueryFailure>>,
    /// The answer of `metrics.k8s.io`. Without one, it is not installed.
    pub usage: Option<Answer>,
    /// What a list of the Routes fails with. Without it, the API server answers.
    pub routes_error: Option<ApiError>,
    /// How many such lists have been asked for.
    pub route_lists: usize,
    /// How many pages have been asked for.
    pub page_reads: usize,
    /// The queries so far.
    pub asked: Vec<Query>,
}

impl Sources {
    /// The answer, and how much longer than usual it takes.
    pub(crate) fn read_page(
        &mut self,
        PageRead { endpoint, signals, .. }: &PageRead,
    ) -> (PageAnswer, Millis) {
        self.page_reads += 1;
        let workload = endpoint.name.rsplit_once('-').map_or("", |(workload, _)| workload);
        match self.pages.get(&*endpoint.name).or(self.pages.get(workload)).cloned() {
            Some(Ok(value)) => (Ok(vec![value; signals.members().len()]), 0),
            Some(Err(Failure::Timeout)) => (Err(Failure::Timeout), PAGE_TIMEOUT),
            Some(Err(failure)) => (Err(failure), 0),
            None => (Err(Failure::Connect(80, std::io::ErrorKind::ConnectionRefused)), 0),
        }
    }

    /// Likewise.
    pub(crate) fn query(&mut self, query: Query) -> (Result<f64, QueryFailure>, Millis) {
        let answer = self.queries.get(&*query.text).cloned();
        self.asked.push(query);
        answer.map_or((Err(QueryFailure::Failed("no answer within 5 s".into())), 5 * SECOND), |it| (it, 0))
    }

    /// The answer, if the request is for `metrics.k8s.io`, or is for the Routes and fails.
    pub(crate) fn answer(&mut self, request: &Request) -> Option<Answer> {
        if request.path.starts_with("/apis/serving.knative.dev/") {
            self.route_lists += 1;
            return self.routes_error.clone().map(Err);
        }
        let absent = || Err(ApiError::new(404, "the server could not find the requested resource"));
        request.path.starts_with("/apis/metrics.k8s.io/").then(|| self.usage.clone().unwrap_or_else(absent))
    }
}
