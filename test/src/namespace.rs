//! Reads and writes objects as JSON, by resource name.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use http::{Method, Request, header};
use kube::Client;
use serde_json::{Value, json};

use crate::fixtures::{Fixture, setting_key};
use crate::wait::eventually;

/// The resources that go by their plural name alone, by API version.
const KNOWN: [(&str, &[&str]); 9] = [
    ("v1", &["configmaps", "events", "namespaces", "nodes", "pods", "resourcequotas", "services"]),
    ("apps/v1", &["deployments", "replicasets", "statefulsets"]),
    ("apiextensions.k8s.io/v1", &["customresourcedefinitions"]),
    ("autoscaling/v2", &["horizontalpodautoscalers"]),
    ("autoscaling.internal.knative.dev/v1alpha1", &["metrics", "podautoscalers"]),
    ("coordination.k8s.io/v1", &["leases"]),
    ("discovery.k8s.io/v1", &["endpointslices"]),
    ("networking.internal.knative.dev/v1alpha1", &["serverlessservices"]),
    ("serving.knative.dev/v1", &["routes"]),
];

const CLUSTER_WIDE: [&str; 6] = [
    "clusterrolebindings",
    "clusterroles",
    "customresourcedefinitions",
    "namespaces",
    "nodes",
    "subjectaccessreviews",
];

/// The objects of one namespace, and the cluster-wide ones.
///
/// A `resource` is a plural name with an optional subresource: `pods`, `deployments/scale`. Write an
/// uncommon one as `plural.version.group`. An error from the API server downcasts to [`kube::Error`].
#[derive(Clone)]
pub struct Namespace {
    client: Client,
    name: String,
}

impl Namespace {
    /// The namespace `name`, as `client` sees it.
    pub fn new(client: Client, name: &str) -> Self {
        Self { client, name: name.into() }
    }

    /// The namespace's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Creates a fixture's objects, in order.
    pub async fn create(&self, fixture: impl Fixture) -> Result<()> {
        for object in fixture.objects() {
            self.post(&object).await?;
        }
        Ok(())
    }

    /// Creates one object and gives it as stored.
    pub async fn post(&self, object: &Value) -> Result<Value> {
        let version = object["apiVersion"].as_str().context("the object has no apiVersion")?;
        let kind = object["kind"].as_str().context("the object has no kind")?;
        let path = self.collection(version, &format!("{}s", kind.to_lowercase()));
        self.send(Method::POST, path, Some(object)).await
    }

    /// Reads an object.
    pub async fn get(&self, resource: &str, name: &str) -> Result<Value> {
        self.send(Method::GET, self.path(resource, Some(name))?, None).await
    }

    /// Whether an object exists.
    pub async fn exists(&self, resource: &str, name: &str) -> Result<bool> {
        match self.get(resource, name).await {
            Ok(_) => Ok(true),
            Err(error) if is_not_found(&error) => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// Reads every object of a resource.
    pub async fn list(&self, resource: &str) -> Result<Vec<Value>> {
        let mut list = self.send(Method::GET, self.path(resource, None)?, None).await?;
        Ok(serde_json::from_value(list["items"].take())?)
    }

    /// Applies a JSON merge patch and gives the result.
    pub async fn patch(&self, resource: &str, name: &str, patch: Value) -> Result<Value> {
        self.send(Method::PATCH, self.path(resource, Some(name))?, Some(&patch)).await
    }

    /// Deletes an object, without waiting for its dependents.
    pub async fn delete(&self, resource: &str, name: &str) -> Result<()> {
        self.send(Method::DELETE, self.path(resource, Some(name))?, None).await.map(drop)
    }

    /// Sets `autoscaling.knative.dev/<key>` on a PodAutoscaler, or removes it for `None`.
    pub async fn set(&self, name: &str, key: &str, value: impl Into<Option<&str>>) -> Result<()> {
        let patch = json!({"metadata": {"annotations": {setting_key(key): value.into()}}});
        self.patch("podautoscalers", name, patch).await.map(drop)
    }

    /// A Deployment's `spec.replicas`.
    pub async fn replicas(&self, deployment: &str) -> Result<i64> {
        self.get("deployments", deployment).await?["spec"]["replicas"].as_i64().context("no spec.replicas")
    }

    /// Sets a Deployment's `spec.replicas`.
    pub async fn scale(&self, deployment: &str, replicas: i64) -> Result<()> {
        self.patch("deployments/scale", deployment, json!({"spec": {"replicas": replicas}})).await.map(drop)
    }

    /// Waits until the condition `kind` has `expected` as its status or its reason, and gives it.
    pub async fn wait_for(
        &self,
        resource: &str,
        name: &str,
        kind: &str,
        expected: &str,
        timeout: Duration,
    ) -> Result<Value> {
        eventually(&format!("{kind}={expected} on {resource}/{name}"), timeout, async || {
            let object = self.get(resource, name).await?;
            let found = condition(&object, kind);
            let met = found["status"] == expected || found["reason"] == expected;
            ensure!(met, "the status is {:#}", object["status"]);
            Ok(found.clone())
        })
        .await
    }

    fn path(&self, resource: &str, name: Option<&str>) -> Result<String> {
        let (resource, subresource) =
            resource.split_once('/').map_or((resource, None), |(a, b)| (a, Some(b)));
        let collection = match resource.splitn(3, '.').collect::<Vec<_>>()[..] {
            [plural, version, group] => self.collection(&format!("{group}/{version}"), plural),
            _ => match KNOWN.iter().find(|(_, plurals)| plurals.contains(&resource)) {
                Some((version, _)) => self.collection(version, resource),
                None => bail!("unknown resource {resource}; write it as plural.version.group"),
            },
        };
        Ok([Some(collection.as_str()), name, subresource].into_iter().flatten().collect::<Vec<_>>().join("/"))
    }

    fn collection(&self, api_version: &str, plural: &str) -> String {
        let root = if api_version.contains('/') { "apis" } else { "api" };
        if CLUSTER_WIDE.contains(&plural) {
            format!("/{root}/{api_version}/{plural}")
        } else {
            format!("/{root}/{api_version}/namespaces/{}/{plural}", self.name)
        }
    }

    async fn send(&self, method: Method, path: String, body: Option<&Value>) -> Result<Value> {
        let content_type =
            if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = Request::builder()
            .method(&method)
            .uri(&path)
            .header(header::CONTENT_TYPE, content_type)
            .body(body.map(serde_json::to_vec).transpose()?.unwrap_or_default())?;
        let reply = tokio::time::timeout(Duration::from_secs(60), self.client.request(request)).await;
        let describe = || format!("{method} {path}");
        reply.with_context(describe)?.with_context(describe)
    }
}

/// The entry of `status.conditions` with this type, or null.
pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

pub(crate) fn is_not_found(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(kube::Error::Api(status)) if status.code == 404)
}

/// The present moment, as Kubernetes writes times.
pub(crate) fn timestamp() -> String {
    chrono::Utc::now().to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}
