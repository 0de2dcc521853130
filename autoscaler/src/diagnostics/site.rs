//! Port 8008: the live state as JSON.

use http::{Method, Request, Response, StatusCode};
use hyper::body::Incoming;
use serde::Serialize;

use crate::{
    engine::Inspector,
    http::{Body, respond, text},
};

pub(crate) async fn serve_site(request: Request<Incoming>, inspector: Inspector) -> Response<Body> {
    if request.method() != Method::GET {
        return text(StatusCode::METHOD_NOT_ALLOWED, "this port is read-only");
    }
    let path = request.uri().path();
    match path.strip_prefix("/api/workloads/").map(str::to_owned) {
        Some(key) => match inspector.ask(move |engine| engine.detail(&key)).await {
            Some(None) => text(StatusCode::NOT_FOUND, "this replica owns no such workload"),
            detail => json(detail),
        },
        None if path == "/api/workloads" => json(inspector.ask(|engine| engine.overview()).await),
        None => text(StatusCode::NOT_FOUND, "no such page"),
    }
}

fn json(value: Option<impl Serialize>) -> Response<Body> {
    match value.and_then(|value| serde_json::to_vec(&value).ok()) {
        Some(body) => respond(StatusCode::OK, "application/json", body),
        None => text(StatusCode::SERVICE_UNAVAILABLE, "this replica is starting or stopping"),
    }
}
