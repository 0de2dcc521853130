//! Knative's protobuf messages, declared apart from the product's so that each checks the other.

/// One second of load, from queue-proxy or an activator.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Stat {
    /// Who measured it.
    #[prost(string, tag = "1")]
    pub pod_name: String,
    /// Requests in flight, on average.
    #[prost(double, tag = "2")]
    pub average_concurrent_requests: f64,
    /// The part of that which came through an activator.
    #[prost(double, tag = "3")]
    pub average_proxied_concurrent_requests: f64,
    /// Requests per second.
    #[prost(double, tag = "4")]
    pub request_count: f64,
    /// The part of that which came through an activator.
    #[prost(double, tag = "5")]
    pub proxied_request_count: f64,
    /// Seconds since the sender started.
    #[prost(double, tag = "6")]
    pub process_uptime: f64,
    /// Unix seconds, or 0 for the time of arrival.
    #[prost(int64, tag = "7")]
    pub timestamp: i64,
}

/// A [`Stat`] and the revision that it is about.
#[derive(Clone, PartialEq, prost::Message)]
pub struct WireStatMessage {
    /// The revision's namespace.
    #[prost(string, tag = "1")]
    pub namespace: String,
    /// The revision's name.
    #[prost(string, tag = "2")]
    pub name: String,
    /// The load.
    #[prost(message, optional, tag = "3")]
    pub stat: Option<Stat>,
}

impl WireStatMessage {
    /// An entry with the fields that an activator sets.
    pub fn new(namespace: &str, name: &str, concurrency: f64, rps: f64) -> Self {
        let stat = Stat {
            pod_name: "activator".into(),
            average_concurrent_requests: concurrency,
            request_count: rps,
            ..Stat::default()
        };
        Self { namespace: namespace.into(), name: name.into(), stat: Some(stat) }
    }

    /// Dates the stat, as a replica that forwards it does.
    pub fn at(mut self, unix_seconds: i64) -> Self {
        self.stat.get_or_insert_default().timestamp = unix_seconds;
        self
    }
}

/// One binary websocket message.
#[derive(Clone, PartialEq, prost::Message)]
pub struct WireStatMessages {
    /// The entries.
    #[prost(message, repeated, tag = "1")]
    pub messages: Vec<WireStatMessage>,
}
