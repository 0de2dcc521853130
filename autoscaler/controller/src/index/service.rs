//! What is kept of a Service.

use bellows_crds::settings::{Annotations, PREFIX};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::Deserialize;

use crate::api::{Json, Raw, Unreadable};

#[derive(Debug, PartialEq)]
pub struct Service {
    pub selector: Json,
    pub ports: Box<[ServicePort]>,
    pub(crate) page: Option<Box<SharedPage>>,
    pub(crate) address: ServiceAddress,
    /// Whether its slices call every pod ready.
    pub(crate) publishes_unready: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ServiceSpec {
    selector: Json,
    ports: Box<[ServicePort]>,
    r#type: String,
    #[serde(rename = "clusterIP")]
    cluster_ip: String,
    ip_families: Vec<String>,
    publish_not_ready_addresses: bool,
}

/// What the Service's name resolves to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ServiceAddress {
    Ipv4,
    Ipv6,
    DualStack,
    Headless,
    ExternalName,
}

/// What a Service's annotations say of its pods' page.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct SharedPage {
    /// Other namespaces between commas, or `*`.
    pub(crate) readers: Option<String>,
    pub(crate) port: Option<String>,
    pub(crate) path: Option<String>,
}

/// How the activators carry a port of a front Service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Http,
    /// The pods get cleartext HTTP/2.
    H2c,
    Tcp,
    /// HTTP that never counts and never wakes.
    Metrics,
}

impl Service {
    pub(super) fn read(raw: Raw) -> Result<Self, Unreadable> {
        let mut annotations = raw.meta.annotations.map();
        let [readers, port, path] = ["readers", "port", "path"]
            .map(|key| Some(annotations.remove(&format!("{PREFIX}bellows-{key}"))?.trim().to_owned()));
        let page = Some(SharedPage { readers, port, path }).filter(|it| *it != SharedPage::default());
        let ServiceSpec { selector, ports, r#type, cluster_ip, ip_families, publish_not_ready_addresses } =
            raw.spec()?;
        let address = match &ip_families[..] {
            _ if r#type == "ExternalName" => ServiceAddress::ExternalName,
            _ if cluster_ip == "None" => ServiceAddress::Headless,
            [_, _] => ServiceAddress::DualStack,
            [only] if only == "IPv6" => ServiceAddress::Ipv6,
            _ => ServiceAddress::Ipv4,
        };
        Ok(Self {
            selector,
            ports,
            page: page.map(Box::new),
            address,
            publishes_unready: publish_not_ready_addresses,
        })
    }

    pub fn has_selector(&self) -> bool {
        !self.selector.labels().is_empty()
    }

    pub fn tcp_ports(&self) -> impl Iterator<Item = &ServicePort> {
        self.ports.iter().filter(|port| *port.protocol == *"TCP")
    }

    /// The ports that may be meant for requests.
    pub fn request_ports(&self) -> impl Iterator<Item = &ServicePort> {
        self.tcp_ports().filter(|port| !ServicePort::METRICS.contains(&&*port.name))
    }

    /// The port whose name or number is `choice`. Without a choice, it is the first that is not for
    /// metrics, or else the one that is.
    pub fn request_port(&self, choice: Option<&str>) -> Option<&ServicePort> {
        match choice {
            Some(choice) => self.tcp_ports().find(|it| *it.name == *choice || choice.parse() == Ok(it.port)),
            None => self.request_ports().chain(self.tcp_ports()).next(),
        }
    }

    /// The request port of a front Service. Unless it is chosen, that is never one for metrics.
    pub fn front_request_port(&self, annotations: &Annotations) -> Option<&ServicePort> {
        match annotations.request_port() {
            None => self.tcp_ports().find(|port| !port.says("metrics")),
            choice => self.request_port(choice),
        }
    }

    /// The port that activators send the requests of a workload to, which `has_hosts` or only a front Service.
    pub fn main_port(&self, has_hosts: bool, annotations: &Annotations) -> Option<&ServicePort> {
        match has_hosts {
            true => self.request_port(annotations.request_port()),
            false => self.front_request_port(annotations),
        }
    }

    /// How one of its TCP ports is carried, if it is a front Service.
    pub fn protocol(&self, port: &ServicePort, annotations: &Annotations) -> Protocol {
        let is_request_port = self.front_request_port(annotations) == Some(port);
        let is_page = annotations.port().is_some_and(|page| {
            *port.name == *page
                || match &port.target_port {
                    IntOrString::Int(number) => page.parse() == Ok(*number),
                    IntOrString::String(name) => name == page,
                }
        });
        match port.app_protocol.to_ascii_lowercase().trim_start_matches("kubernetes.io/") {
            _ if !is_request_port && (port.says("metrics") || is_page) => Protocol::Metrics,
            "http" | "ws" | "grpc-web" => Protocol::Http,
            "h2c" | "http2" | "grpc" => Protocol::H2c,
            "" if port.name.contains("grpc-web") => Protocol::Http,
            "" if ["h2c", "http2", "grpc"].into_iter().any(|word| port.says(word)) => Protocol::H2c,
            "" if is_request_port || port.says("http") => Protocol::Http,
            _ => Protocol::Tcp,
        }
    }
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServicePort {
    pub name: Box<str>,
    pub(crate) port: u16,
    pub target_port: IntOrString,
    pub protocol: Box<str>,
    pub app_protocol: Box<str>,
}

impl ServicePort {
    /// The names of a port with the metrics page, the better one first.
    pub const METRICS: [&str; 2] = ["metrics", "http-metrics"];

    /// Whether `word` is one of the parts of its name.
    pub(crate) fn says(&self, word: &str) -> bool {
        self.name.split('-').any(|part| part == word)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{Protocol::*, *};

    /// Each port is `NAME` or `NAME:APP_PROTOCOL`.
    fn protocols(ports: &[&str], settings: &[(&str, &str)]) -> Vec<Protocol> {
        let ports = ports.iter().zip(8000..).map(|(port, number)| {
            let (name, app_protocol) = port.split_once(':').unwrap_or((port, ""));
            json!({"name": name, "port": number, "targetPort": number, "protocol": "TCP", "appProtocol": app_protocol})
        });
        let raw = serde_json::from_str(&json!({"spec": {"ports": Vec::from_iter(ports)}}).to_string());
        let service = Service::read(raw.expect("it is an object")).expect("it is a Service");
        let settings =
            settings.iter().map(|(key, value)| (format!("{PREFIX}{key}"), (*value).into())).collect();
        let annotations = Annotations::accept(&settings, &Annotations::default(), |_| Ok(()));
        service.ports.iter().map(|port| service.protocol(port, &annotations)).collect()
    }

    #[test]
    fn the_request_port_and_ports_that_say_so_are_http_unless_app_protocol_says_otherwise() {
        assert_eq!(
            protocols(
                &["web", "redis", "http-admin", "grpc", "grpc-web", "https", "api:kubernetes.io/h2c"],
                &[]
            ),
            [Http, Tcp, Http, H2c, Http, Tcp, H2c]
        );
        assert_eq!(
            protocols(&["db:postgresql", "http:https", "live:kubernetes.io/ws", "a:HTTP"], &[]),
            [Tcp, Tcp, Http, Http]
        );
        assert_eq!(protocols(&["redis", "web"], &[("bellows-request-port", "web")]), [Tcp, Http]);
    }

    #[test]
    fn a_metrics_port_takes_requests_only_if_it_is_chosen() {
        assert_eq!(protocols(&["tcp-metrics", "web", "http-metrics:http"], &[]), [Metrics, Http, Metrics]);
        assert_eq!(protocols(&["web", "stats"], &[("bellows-port", "8001")]), [Http, Metrics]);
        assert_eq!(protocols(&["web"], &[("bellows-port", "web")]), [Http]);
        assert_eq!(protocols(&["metrics"], &[("bellows-request-port", "metrics")]), [Http]);
    }
}
