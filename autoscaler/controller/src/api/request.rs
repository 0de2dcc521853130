//! One request to the API server, other than a list or a watch.

use std::time::Duration;

use serde_json::{Value, json};

use super::{kind::Kind, raw::Version};
use crate::key::Key;

/// Ties an answer to its request. It is never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Get,
    Create,
    MergePatch,
    /// Creates the object or takes over its fields.
    Apply,
    JsonPatch,
    /// A JSON patch of which nothing is stored.
    DryRun,
    Delete,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: Method,
    /// It may end in a query.
    pub path: String,
    pub body: Value,
}

impl Request {
    pub fn new(method: Method, path: String, body: Value) -> Self {
        Self { method, path, body }
    }

    pub fn delete(path: String) -> Self {
        Self::new(Method::Delete, path, json!({}))
    }

    /// Deletes an object only if it is still as it was seen.
    pub(crate) fn delete_version(kind: Kind, key: &Key, version: &Version) -> Self {
        let preconditions = json!({"uid": version.uid, "resourceVersion": version.number.to_string()});
        Self::new(
            Method::Delete,
            kind.path(key.namespace(), key.name()),
            json!({"preconditions": preconditions}),
        )
    }

    /// The HTTP method and the content type.
    pub fn http(&self) -> (&'static str, &'static str) {
        match self.method {
            Method::Get => ("GET", "application/json"),
            Method::Create => ("POST", "application/json"),
            Method::Delete => ("DELETE", "application/json"),
            Method::MergePatch => ("PATCH", "application/merge-patch+json"),
            Method::Apply => ("PATCH", "application/apply-patch+yaml"),
            Method::JsonPatch | Method::DryRun => ("PATCH", "application/json-patch+json"),
        }
    }

    /// The server gives up after `limit` as we do, so that a slow write cannot land under the next
    /// holder of the Lease.
    pub fn uri(&self, limit: Duration) -> String {
        let options = match self.method {
            Method::Apply => "&force=true",
            Method::DryRun => "&dryRun=All",
            _ => "",
        };
        let separator = if self.path.contains('?') { '&' } else { '?' };
        format!("{}{separator}fieldManager=bellows&timeout={}ms{options}", self.path, limit.as_millis())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uri_has_one_query() {
        let uri =
            |path: &str| Request::new(Method::Get, path.into(), Value::Null).uri(Duration::from_secs(2));
        assert_eq!(uri("/routes"), "/routes?fieldManager=bellows&timeout=2000ms");
        assert_eq!(uri("/routes?limit=1"), "/routes?limit=1&fieldManager=bellows&timeout=2000ms");
    }
}
