//! HTTP requests, each on a thread of its own while it lasts.

use std::collections::HashMap;
use std::io::Read;
use std::net::IpAddr;
use std::time::Duration;

use ureq::http::{self, HeaderName, HeaderValue, StatusCode, Uri, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, AsSendBody};

use super::command::text_of;
use super::pipes::printable;
use super::{MAX_OUTPUT, Shared, too_large};
use crate::runtime::exchange::{CallId, Data, HttpRequest, Trouble};
use crate::value::FailureKind;

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: u32 = 5;
/// How many bytes of its body an error status carries.
const BODY_SHOWN: u64 = 1000;

/// An `Agent` holds connections, and can only close them all. So each serves one request at a time.
#[derive(Default)]
pub struct Requests {
    busy: HashMap<CallId, Agent>,
    idle: Vec<Agent>,
}

impl Requests {
    pub fn start(&mut self, call: CallId, request: HttpRequest, shared: &mut Shared) -> Result<(), String> {
        let agent = self.idle.pop().unwrap_or_else(new_agent);
        let reply = shared.inbox().map_err(|error| error.to_string())?.reply(call);
        self.busy.insert(call, agent.clone());
        let thread = std::thread::Builder::new().spawn(move || reply.conclude(perform(&agent, request)));
        thread.map(drop).map_err(|error| format!("cannot start a request: {error}"))
    }

    pub fn running(&self) -> usize {
        self.busy.len()
    }

    pub fn finish(&mut self, call: CallId) {
        self.idle.extend(self.busy.remove(&call));
    }

    pub fn cancel(&mut self, call: CallId) {
        self.busy.remove(&call).into_iter().for_each(Agent::shutdown);
    }
}

#[expect(deprecated, reason = "the other provider, aws-lc, takes minutes to build")]
fn new_agent() -> Agent {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    let config = Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .timeout_connect(Some(CONNECT_LIMIT))
        .accept("application/json, */*;q=0.5")
        // Without this header, a server is free to compress.
        .accept_encoding("identity")
        .user_agent(concat!("tila/", env!("CARGO_PKG_VERSION")));
    config.build().new_agent()
}

fn perform(agent: &Agent, HttpRequest { method, url, headers, body }: HttpRequest) -> Result<Data, Trouble> {
    let uri = parse_url(&url).ok_or_else(|| {
        let start = url.split(['?', '#']).next().unwrap_or_default().rsplit('@').next().unwrap_or_default();
        Trouble::failed(format!("{start:?} is not an http:// or https:// URL"))
    })?;
    // A password or a query may be a secret.
    let host = uri.authority().and_then(|it| it.as_str().rsplit('@').next()).unwrap_or_default();
    let title = format!("{method} {}://{host}{}", uri.scheme_str().unwrap_or_default(), uri.path());
    let mut request = http::Request::builder().method(method).uri(uri);
    for (name, value) in &headers {
        let (Ok(checked), Ok(value)) =
            (HeaderName::try_from(name), HeaderValue::from_bytes(value.as_bytes()))
        else {
            return Err(Trouble::failed(format!(
                "{title}: the header {name:?} holds a character that no header may"
            )));
        };
        request = request.header(checked, value);
    }
    // A redirect could carry a header to another host, or turn a change into a GET that seems to succeed.
    let redirects = if method == "GET" && headers.is_empty() { MAX_REDIRECTS } else { 0 };
    let response = match body {
        None if matches!(method, "GET" | "DELETE") => send(agent, request, (), redirects),
        None => send(agent, request, "", redirects),
        Some(data) => {
            let (text, sort) = match data {
                Data::Json(text) => (text, "application/json"),
                text => (text.into_text(), "text/plain; charset=utf-8"),
            };
            if !headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
                request = request.header(header::CONTENT_TYPE, sort);
            }
            send(agent, request, text, redirects)
        }
    };
    answer_in(response.map_err(|error| broken(&title, &error))?, &title)
}

/// Escapes what people type into a URL but a URL cannot hold.
fn parse_url(url: &str) -> Option<Uri> {
    const UNFIT: &percent_encoding::AsciiSet =
        &percent_encoding::CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>');
    let uri: Uri = percent_encoding::utf8_percent_encode(url.trim(), UNFIT).to_string().parse().ok()?;
    (matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some_and(|it| !it.is_empty()))
        .then_some(uri)
}

fn send(
    agent: &Agent,
    request: http::request::Builder,
    body: impl AsSendBody,
    redirects: u32,
) -> Result<http::Response<ureq::Body>, ureq::Error> {
    let request = request.body(body)?;
    let host = request.uri().host().unwrap_or_default();
    let is_local =
        host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|it: IpAddr| it.is_loopback());
    let proxy = agent.config().proxy().filter(|_| !is_local).cloned();
    agent.run(agent.configure_request(request).max_redirects(redirects).proxy(proxy).build())
}

fn broken(title: &str, error: &dyn std::fmt::Display) -> Trouble {
    let cause = error.to_string();
    Trouble::failed(format!("{title} failed: {}", cause.strip_prefix("io: ").unwrap_or(&cause)))
}

fn answer_in(mut response: http::Response<ureq::Body>, title: &str) -> Result<Data, Trouble> {
    let packing = response.headers().get(header::CONTENT_ENCODING).map(|it| printable(it.as_bytes()));
    let (status, body, mut bytes) = (response.status(), response.body_mut(), Vec::new());
    let limit = if status.is_success() { MAX_OUTPUT as u64 + 1 } else { BODY_SHOWN };
    let read = body.as_reader().take(limit).read_to_end(&mut bytes);
    if !status.is_success() {
        let kind = match status {
            StatusCode::NOT_FOUND | StatusCode::GONE => FailureKind::Missing,
            StatusCode::REQUEST_TIMEOUT | StatusCode::GATEWAY_TIMEOUT => FailureKind::Timeout,
            _ if status.is_client_error() => FailureKind::Refused,
            _ => FailureKind::Failed,
        };
        let reason = match printable(&bytes).trim() {
            _ if status.is_redirection() => {
                format!("{title} answered {status}; only a GET without headers follows a redirect")
            }
            "" => format!("{title} answered {status}"),
            text => format!("{title} answered {status}: {text}"),
        };
        return Err(Trouble { kind, reason });
    }
    read.map_err(|error| broken(title, &error))?;
    if bytes.len() > MAX_OUTPUT {
        return Err(too_large(&format!("{title} gave an answer")));
    }
    let text = match body
        .charset()
        .and_then(|label| encoding_rs::Encoding::for_label(label.trim_matches('"').as_bytes()))
    {
        Some(encoding) if encoding != encoding_rs::UTF_8 => encoding.decode(&bytes).0.into_owned(),
        _ => text_of(bytes, title).map_err(|trouble| match packing.filter(|it| it != "identity") {
            Some(packing) => {
                Trouble::failed(format!("{title} answered in {packing}, which Tila does not unpack"))
            }
            None => trouble,
        })?,
    };
    Ok(if body.mime_type().is_some_and(|it| it.trim().ends_with("json")) {
        Data::Json(text)
    } else {
        Data::Text(text)
    })
}
