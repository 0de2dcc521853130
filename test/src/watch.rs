//! Follows a collection of objects. `kube::runtime` has a watcher too, but this is all that the harness needs of that
//! crate, whose dependencies would lengthen the first build.

use std::pin::pin;
use std::time::Duration;

use futures::channel::mpsc::{self, Sender};
use futures::stream::{self, BoxStream};
use futures::{SinkExt, StreamExt, TryStreamExt};
use kube::api::{DynamicObject, ListParams, WatchEvent, WatchParams};
use kube::{Api, ResourceExt};

const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// What a [`watch`] has seen.
pub enum Event {
    /// All objects. This comes first, and again whenever the API server cannot resume the watch.
    Listed(Vec<DynamicObject>),
    /// An object was created or changed.
    Applied(DynamicObject),
    /// An object was deleted.
    Deleted(DynamicObject),
}

/// The events of `api`'s objects, without end. It outlasts a restart of the API server.
pub fn watch(api: Api<DynamicObject>) -> BoxStream<'static, Event> {
    let (mut sender, receiver) = mpsc::channel(0);
    let work = async move {
        let mut version = None;
        loop {
            if follow(&api, &mut version, &mut sender).await.is_err() {
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        }
    };
    stream::select(receiver, stream::once(work)).boxed()
}

/// Watches once from `version`, after a list if there is none, and leaves there the version from which to resume.
async fn follow(
    api: &Api<DynamicObject>,
    version: &mut Option<String>,
    sender: &mut Sender<Event>,
) -> anyhow::Result<()> {
    if version.is_none() {
        let list = api.list(&ListParams::default()).await?;
        *version = list.metadata.resource_version;
        sender.send(Event::Listed(list.items)).await?;
    }
    let mut events = pin!(api.watch(&WatchParams::default(), version.as_deref().unwrap_or_default()).await?);
    while let Some(event) = events.try_next().await? {
        match event {
            WatchEvent::Added(object) | WatchEvent::Modified(object) => {
                *version = object.resource_version();
                sender.send(Event::Applied(object)).await?;
            }
            WatchEvent::Deleted(object) => {
                *version = object.resource_version();
                sender.send(Event::Deleted(object)).await?;
            }
            WatchEvent::Bookmark(bookmark) => *version = Some(bookmark.metadata.resource_version),
            WatchEvent::Error(status) => {
                version.take_if(|_| status.code == 410);
                return Err(kube::Error::Api(status).into());
            }
        }
    }
    Ok(())
}
