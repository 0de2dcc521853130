//! Follows a collection of objects. `kube::runtime` has a watcher too, but this is all that the harness needs of that
//! crate, whose dependencies would lengthen the first build.

use std::collections::HashSet;
use std::mem;
use std::time::Duration;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use kube::api::{DynamicObject, ListParams, WatchEvent, WatchParams};
use kube::{Api, Error, ResourceExt};

const PAGE_SIZE: u32 = 500;
const RETRY_PAUSE: Duration = Duration::from_millis(200);

/// What a [`watch`] has seen.
pub enum Event {
    /// An object was listed, created or changed.
    Applied(DynamicObject),
    /// An object was deleted.
    Deleted(DynamicObject),
    /// A list has ended, and had the objects with these uids. There is a list at the start, and another whenever the
    /// API server cannot resume the watch.
    Listed(HashSet<String>),
}

enum State {
    Listing { next_page: Option<String>, uids: HashSet<String> },
    Resuming { version: String },
    Watching { version: String, events: BoxStream<'static, kube::Result<WatchEvent<DynamicObject>>> },
}

impl Default for State {
    fn default() -> Self {
        Self::Listing { next_page: None, uids: HashSet::new() }
    }
}

/// The events of `api`'s objects, without end. It outlasts a restart of the API server.
pub fn watch(api: Api<DynamicObject>) -> BoxStream<'static, Event> {
    let batches = stream::unfold((api, State::default()), |(api, mut state)| async move {
        let events = match advance(&api, &mut state).await {
            Ok(events) => events,
            Err(error) => {
                state = match state {
                    _ if matches!(error, Error::Api(status) if status.code == 410) => State::default(),
                    State::Watching { version, .. } => State::Resuming { version },
                    unchanged => unchanged,
                };
                tokio::time::sleep(RETRY_PAUSE).await;
                Vec::new()
            }
        };
        Some((stream::iter(events), (api, state)))
    });
    batches.flatten().boxed()
}

/// Reads one page or one event, or opens the watch.
async fn advance(api: &Api<DynamicObject>, state: &mut State) -> kube::Result<Vec<Event>> {
    let mut seen = Vec::new();
    match state {
        State::Listing { next_page, uids } => {
            let params = ListParams { continue_token: next_page.clone(), ..Default::default() };
            let page = api.list(&params.limit(PAGE_SIZE)).await?;
            uids.extend(page.items.iter().filter_map(ResourceExt::uid));
            seen.extend(page.items.into_iter().map(Event::Applied));
            *next_page = page.metadata.continue_.filter(|token| !token.is_empty());
            if next_page.is_none() {
                seen.push(Event::Listed(mem::take(uids)));
                *state = State::Resuming { version: page.metadata.resource_version.unwrap_or_default() };
            }
        }
        State::Resuming { version } => {
            let events = api.watch(&WatchParams::default(), version).await?.boxed();
            *state = State::Watching { version: mem::take(version), events };
        }
        State::Watching { version, events } => match events.try_next().await? {
            Some(WatchEvent::Added(object) | WatchEvent::Modified(object)) => {
                *version = object.resource_version().unwrap_or_default();
                seen.push(Event::Applied(object));
            }
            Some(WatchEvent::Deleted(object)) => {
                *version = object.resource_version().unwrap_or_default();
                seen.push(Event::Deleted(object));
            }
            Some(WatchEvent::Bookmark(bookmark)) => *version = bookmark.metadata.resource_version,
            Some(WatchEvent::Error(status)) => return Err(Error::Api(status)),
            None => *state = State::Resuming { version: mem::take(version) },
        },
    }
    Ok(seen)
}
