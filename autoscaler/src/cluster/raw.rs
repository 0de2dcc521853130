//! Any object as it comes from the API server, with only its identity parsed.
//!
//! So one watcher serves all kinds, `managedFields` is never built, and an object that does not fit
//! its type cannot fail the list that it is in.

use std::{borrow::Cow, collections::BTreeMap};

use chrono::{DateTime, Utc};
use kube::{
    Resource,
    api::{ApiResource, ObjectMeta},
    core::DynamicResourceScope,
};
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::value::RawValue;

use crate::key::Key;

/// A piece of JSON, kept as text until it is needed.
#[derive(Clone, Debug, Default, Deserialize)]
pub(crate) struct Json(Option<Box<RawValue>>);

impl Json {
    /// The value, or the default if it is absent or of another shape.
    pub(crate) fn parse<T: DeserializeOwned + Default>(&self) -> T {
        serde_json::from_str(self.text()).unwrap_or_default()
    }

    /// Labels or annotations.
    pub(crate) fn map(&self) -> BTreeMap<String, String> {
        self.parse()
    }

    /// Labels, whose characters never need escapes and so can be borrowed.
    pub(crate) fn labels(&self) -> BTreeMap<&str, &str> {
        serde_json::from_str(self.text()).unwrap_or_default()
    }

    fn text(&self) -> &str {
        self.0.as_deref().map_or("null", RawValue::get)
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct RawMeta {
    name: String,
    namespace: String,
    pub(crate) uid: Box<str>,
    resource_version: String,
    pub(crate) generation: i64,
    pub(crate) creation_timestamp: Option<DateTime<Utc>>,
    pub(crate) deletion_timestamp: Option<IgnoredAny>,
    pub(crate) labels: Json,
    pub(crate) annotations: Json,
    owner_references: Vec<Owner>,
}

#[derive(Clone, Debug, Deserialize)]
struct Owner {
    uid: Box<str>,
    #[serde(default)]
    controller: bool,
}

impl RawMeta {
    pub(crate) fn controller(&self) -> Option<Box<str>> {
        self.owner_references.iter().find(|owner| owner.controller).map(|owner| owner.uid.clone())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    metadata: RawMeta,
    spec: Json,
    status: Json,
    data: Json,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Fields")]
pub(crate) struct Raw {
    /// The part of the metadata that kube's watcher reads.
    identity: ObjectMeta,
    pub(crate) meta: RawMeta,
    pub(crate) spec: Json,
    pub(crate) status: Json,
    pub(crate) data: Json,
}

impl From<Fields> for Raw {
    fn from(Fields { metadata: meta, spec, status, data }: Fields) -> Self {
        let identity = ObjectMeta {
            name: Some(meta.name.clone()),
            resource_version: Some(meta.resource_version.clone()),
            ..ObjectMeta::default()
        };
        Self { identity, meta, spec, status, data }
    }
}

impl Raw {
    pub(crate) fn key(&self) -> Key {
        Key::new(&self.meta.namespace, &self.meta.name)
    }

    pub(crate) fn resource_version(&self) -> &str {
        &self.meta.resource_version
    }

    pub(crate) fn version(&self) -> Version {
        Version { uid: self.meta.uid.clone(), number: self.meta.resource_version.parse().unwrap_or(0) }
    }
}

/// One state of one object.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Version {
    pub(crate) uid: Box<str>,
    pub(crate) number: u64,
}

impl Version {
    /// Whether this is an earlier state of the same object. The answer to a write and the watch's
    /// event for it race, and the loser must not undo the winner.
    pub(crate) fn precedes(&self, other: &Self) -> bool {
        self.uid == other.uid && self.number < other.number
    }
}

impl Resource for Raw {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        resource.kind.as_str().into()
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        resource.group.as_str().into()
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        resource.version.as_str().into()
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        resource.plural.as_str().into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.identity
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.identity
    }
}
