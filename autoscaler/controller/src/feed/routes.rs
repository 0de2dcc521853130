//! Where Knative's Routes in one namespace send their traffic, and where they are going to.

use bellows_crds::settings::excerpt;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use crate::api::{Answer, ApiError, Method, Request, collection};

#[derive(Debug, Default)]
pub(crate) struct Routes(pub(crate) Vec<Route>);

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Route {
    pub(crate) metadata: Metadata,
    pub(crate) spec: Split,
    /// Each target here names a revision, and the revision is ready or has been.
    pub(crate) status: Split,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Metadata {
    pub(crate) name: Box<str>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Split {
    pub(crate) traffic: Vec<TrafficTarget>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct TrafficTarget {
    pub(crate) revision_name: Box<str>,
    /// Stands for its latest ready revision, if there is no `revision_name`.
    pub(crate) configuration_name: Box<str>,
    pub(crate) latest_revision: bool,
    pub(crate) percent: u8,
}

#[derive(Deserialize)]
struct List<'a> {
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

impl Route {
    /// Whether its spec has this revision by name.
    pub(crate) fn names(&self, revision: &str) -> bool {
        self.spec.traffic.iter().any(|target| *target.revision_name == *revision)
    }
}

impl Split {
    /// The percentage that goes to the targets that `picks` picks.
    pub(crate) fn percent(&self, picks: impl Fn(&TrafficTarget) -> bool) -> u8 {
        let picked = self.traffic.iter().filter(|target| picks(target));
        picked.fold(0, |sum: u8, target| sum.saturating_add(target.percent)).min(100)
    }
}

impl Routes {
    pub(super) fn request(namespace: &str) -> Request {
        // The API server answers this from its cache, and spares etcd.
        let path = collection("serving.knative.dev/v1", "routes", Some(namespace)) + "?resourceVersion=0";
        Request::new(Method::Get, path, Value::Null)
    }

    /// A Route that cannot be read is left out.
    pub(super) fn read(answer: Answer) -> Result<Self, ApiError> {
        let body = answer.map_err(|error| {
            let message = match error.code {
                403 => "Bellows may not list routes.serving.knative.dev".into(),
                404 => "this cluster does not serve routes.serving.knative.dev".into(),
                _ => format!("the Routes cannot be listed: {}", excerpt(&error.message)),
            };
            ApiError { message, ..error }
        })?;
        let List { items } = serde_json::from_slice(&body)
            .map_err(|error| ApiError::new(0, format!("the list of Routes cannot be read: {error}")))?;
        Ok(Self(items.into_iter().flatten().filter_map(|it| serde_json::from_str(it.get()).ok()).collect()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_bad_route_hides_no_other_and_no_share_exceeds_the_whole() {
        let route = |percent: i64| json!({"spec": {"traffic": [{"percent": percent}, {"percent": 200}, {}]}});
        let list = json!({"items": [route(-1), route(200), {"spec": 7}]}).to_string();
        let Routes(routes) = Routes::read(Ok(list.into())).unwrap();
        assert_eq!(Vec::from_iter(routes.iter().map(|route| route.spec.percent(|_| true))), [100]);
        assert!(Routes::read(Ok("<html>".into())).is_err());
    }
}
