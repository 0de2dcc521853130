//! The Service through which peers reach a bucket's holder where a mesh blocks pod addresses.

use std::{net::IpAddr, time::Duration};

use serde_json::json;
use tracing::warn;

use crate::write::{Api, Request};

const PORT: u16 = 8080;

/// Points the Service named `bucket` at `ip`, and keeps trying unless that is refused.
pub(super) async fn publish(api: Api, namespace: String, bucket: String, ip: IpAddr) {
    let ports = json!([{"name": "http", "port": PORT, "protocol": "TCP"}]);
    let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": bucket}, "spec": {"ports": ports}});
    let slice = json!({
        "apiVersion": "discovery.k8s.io/v1",
        "kind": "EndpointSlice",
        "metadata": {"name": bucket, "labels": {"kubernetes.io/service-name": bucket}},
        "addressType": if ip.is_ipv4() { "IPv4" } else { "IPv6" },
        "endpoints": [{"addresses": [ip], "conditions": {"ready": true}}],
        "ports": ports,
    });
    let objects = [("/api/v1", "services", service), ("/apis/discovery.k8s.io/v1", "endpointslices", slice)];
    for (group, plural, object) in objects {
        let path = format!("{group}/namespaces/{namespace}/{plural}/{bucket}");
        loop {
            match api.send(Request::apply(path.clone(), object.clone()), Duration::from_secs(5)).await {
                Ok(_) => break,
                Err(error) if error.is_refusal() => {
                    return warn!(
                        "peers in a mesh may not reach {bucket}, as writing its {plural} failed: {error}"
                    );
                }
                Err(_) => tokio::time::sleep(Duration::from_secs(1)).await,
            }
        }
    }
}
