//! The answers to requests other than lists and watches.

use std::rc::Rc;

use bellows_controller::api::{Answer, ApiError, Method, Request};
use serde_json::{Value, json};

use super::{
    call::Call,
    json::Json,
    object::{Content, Object},
    resource::Resource,
    server::ApiServer,
};

const APPS: &str = r#"{"resources":[
    {"name":"deployments","kind":"Deployment","namespaced":true},
    {"name":"deployments/scale","kind":"Scale","namespaced":true},
    {"name":"statefulsets","kind":"StatefulSet","namespaced":true},
    {"name":"statefulsets/scale","kind":"Scale","namespaced":true}]}"#;

impl ApiServer {
    /// Carries out one request.
    pub fn answer(&mut self, request: &Request) -> Answer {
        match Call::of(request).filter(|call| *call.namespace == *self.namespace) {
            Some(call) if call.subresource == "scale" && call.resource.has_scale() => self.scale(call),
            // For most kinds, the answer to a deletion is a `Status`.
            Some(call)
                if call.method == Method::Delete
                    && matches!(call.resource, Resource::Metric | Resource::EndpointSlice) =>
            {
                self.write(call).map(|_| r#"{"kind":"Status","metadata":{},"status":"Success"}"#.into())
            }
            Some(call) => self.write(call).map(|object| object.text().into()),
            None if request.path.ends_with("/routes?resourceVersion=0") => {
                let items = Vec::from_iter(self.all(Resource::Route).map(|route| route.text()));
                Ok(format!(r#"{{"items":[{}]}}"#, items.join(",")).into())
            }
            None if request.path == "/apis/apps/v1" => Ok(APPS.into()),
            None => Err(ApiError::new(404, "the server could not find the requested resource")),
        }
    }

    fn write(&mut self, call: Call) -> Result<Rc<Object>, ApiError> {
        let Call { method, resource, name, subresource, body, .. } = call;
        let stored = self.get(resource, name).cloned();
        if method == Method::Create || (method == Method::Apply && stored.is_none()) {
            let mut content = Content::default();
            content.merge(body);
            content.status = if resource.has_status() { Json::default() } else { content.status };
            return self.create(resource, name, content).ok_or_else(|| refusal(409, call, "already exists"));
        }
        let is_served = subresource.is_empty()
            || (subresource, resource) == ("resize", Resource::Pod)
            || (subresource == "status" && resource.has_status());
        let stored = stored.filter(|_| is_served).ok_or_else(|| refusal(404, call, "not found"))?;
        let mut content = Content::clone(&stored);
        match method {
            Method::Get | Method::Create => return Ok(stored),
            Method::Delete => return Ok(self.delete(resource, name).unwrap_or(stored)),
            // Bellows always applies the same fields, and for those a merge is the same.
            Method::MergePatch | Method::Apply => {
                check_preconditions(call, &stored)?;
                content.merge(body);
            }
            Method::JsonPatch | Method::DryRun => {
                content = Content::default();
                content.merge(&json_patched(call, stored.to_value())?);
            }
        }
        let update = |old: &mut Content| match subresource {
            _ if method == Method::DryRun => {}
            "status" => old.status = content.status,
            _ if resource.has_status() => *old = Content { status: old.status.clone(), ..content },
            _ => *old = content,
        };
        Ok(self.update(resource, name, update).unwrap_or(stored))
    }

    fn scale(&mut self, call: Call) -> Answer {
        let Call { method, resource, name, .. } = call;
        let mut target = self.get(resource, name).ok_or_else(|| refusal(404, call, "not found"))?.clone();
        let mut count = target.replicas();
        if method != Method::Get {
            let patched = json_patched(call, json!({"spec": scale_spec(count)}))?;
            let wanted = patched["spec"].get("replicas").map_or(Some(0), |it| it.as_u64()?.try_into().ok());
            count = wanted.ok_or_else(|| refusal(422, call, "is invalid: spec.replicas"))?;
        }
        if call.is_write() {
            target = self.set_replicas(resource, name, count).unwrap_or(target);
        }
        let labels = target.spec.value()["selector"]["matchLabels"].as_object().into_iter().flatten();
        let selector =
            Vec::from_iter(labels.map(|(label, value)| format!("{label}={}", value.as_str().unwrap_or(""))));
        let status = json!({"selector": selector.join(",")}).into();
        let content = Content { spec: scale_spec(count).into(), status, ..Content::default() };
        Ok(Object::new(target.id.clone(), target.version, 0, content).text().into())
    }

    pub(crate) fn set_replicas(&mut self, resource: Resource, name: &str, count: u32) -> Option<Rc<Object>> {
        self.update(resource, name, |target| target.spec.merge(&json!({"replicas": count})))
    }
}

/// A Scale leaves out a zero.
fn scale_spec(count: u32) -> Value {
    if count == 0 { json!({}) } else { json!({"replicas": count}) }
}

fn check_preconditions(call: Call, stored: &Object) -> Result<(), ApiError> {
    let given = |field| call.body["metadata"][field].as_str();
    if given("resourceVersion").is_some_and(|version| version.parse() != Ok(stored.version)) {
        Err(refusal(409, call, "has been modified"))
    } else if call.subresource.is_empty() && given("uid").is_some_and(|uid| uid != stored.id.uid) {
        Err(refusal(422, call, "is invalid: metadata.uid: field is immutable"))
    } else {
        Ok(())
    }
}

fn json_patched(call: Call, mut document: Value) -> Result<Value, ApiError> {
    let patch: json_patch::Patch =
        serde_json::from_value(call.body.clone()).map_err(|error| ApiError::new(400, error))?;
    json_patch::patch(&mut document, &patch).map_err(|error| ApiError::new(422, error))?;
    Ok(document)
}

fn refusal(code: u16, call: Call, why: &str) -> ApiError {
    ApiError::new(code, format!("{} {:?} {why}", call.resource.plural(), call.name))
}
