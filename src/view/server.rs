//! Serves the page on the loopback interface. Each request is vetted on a thread of its own, and only a
//! well-formed call reaches the thread of the community, which it interrupts if that is running.

use std::io::{self, Read};
use std::net::{Ipv4Addr, TcpListener};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use tiny_http::{Header, Method, Request, Response};

use super::calls::{Call, Tool};
use super::{Answer, Shown, page};

/// The bytes of one call.
const MAX_CALL: u64 = 1 << 20;

pub struct Server {
    http: tiny_http::Server,
    port: u16,
    token: String,
    page: String,
}

/// What the threads of requests share.
struct Door {
    server: Server,
    calls: Sender<(Call, Sender<Answer>)>,
    /// Whether the community runs by itself. At other times an interrupt would cut a call short.
    is_running: Mutex<bool>,
    interrupt: Arc<AtomicBool>,
}

/// An HTTP status, and the reason.
type Refusal = (u16, String);

impl Server {
    /// With port 0 the system picks a free one.
    pub fn bind(port: u16) -> io::Result<Server> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let port = listener.local_addr()?.port();
        let http = tiny_http::Server::from_listener(listener, None).map_err(io::Error::other)?;
        Ok(Server { http, port, token: page::secret()?, page: page::html(None)? })
    }

    /// The token is in the fragment, which a browser sends nowhere.
    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/#token={}", self.port, self.token)
    }

    /// Runs the community and answers the page, for as long as the process lives.
    pub fn serve(self, viewer: &mut dyn Shown) -> ! {
        let (calls, incoming) = mpsc::channel();
        let door = Door { server: self, calls, is_running: false.into(), interrupt: viewer.interrupt() };
        let door = &*Box::leak(Box::new(door));
        thread::spawn(move || {
            for request in door.server.http.incoming_requests() {
                // If there is no thread to be had, the dropped request answers with an error.
                _ = thread::Builder::new().spawn(move || door.respond(request));
            }
        });
        loop {
            let mut is_running = door.lock();
            let waiting = incoming.try_recv().ok();
            *is_running = waiting.is_none();
            door.interrupt.store(false, Ordering::Relaxed);
            drop(is_running);
            let call = waiting.or_else(|| {
                let rest = viewer.run();
                *door.lock() = false;
                incoming.recv_timeout(rest.unwrap_or(Duration::MAX)).ok()
            });
            if let Some((call, reply)) = call {
                door.interrupt.store(false, Ordering::Relaxed);
                _ = reply.send(viewer.answer(call));
            }
        }
    }

    /// Another name for this address is how a foreign page would get at it (DNS rebinding).
    fn is_own(&self, authority: &str) -> bool {
        let (host, port) = authority.rsplit_once(':').unwrap_or((authority, "80"));
        (host == "127.0.0.1" || host.eq_ignore_ascii_case("localhost")) && port == self.port.to_string()
    }

    /// It takes as long wherever the first difference is.
    fn is_token(&self, given: &str) -> bool {
        let differences =
            given.bytes().zip(self.token.bytes()).fold(0, |all, (one, other)| all | one ^ other);
        given.len() == self.token.len() && differences == 0
    }
}

impl Door {
    fn lock(&self) -> MutexGuard<'_, bool> {
        self.is_running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn respond(&self, mut request: Request) {
        let (status, content_type, body) = match self.route(&mut request) {
            Ok((content_type, body)) => (200, content_type, body),
            Err((status, reason)) => (status, "text/plain; charset=utf-8", reason),
        };
        let mut response =
            Response::from_string(body).with_status_code(status).with_chunked_threshold(usize::MAX);
        let headers = [
            ("Content-Type", content_type),
            ("Cache-Control", "no-store"),
            ("X-Content-Type-Options", "nosniff"),
            ("Content-Security-Policy", "frame-ancestors 'none'"),
        ];
        headers
            .iter()
            .flat_map(|&(name, value)| Header::from_bytes(name, value))
            .for_each(|it| response.add_header(it));
        // A page that has been closed is no fault.
        _ = request.respond(response);
    }

    /// Gives the type of the content, and the content.
    fn route(&self, request: &mut Request) -> Result<(&'static str, String), Refusal> {
        let server = &self.server;
        let values = |name| -> Vec<&str> {
            request.headers().iter().filter(|it| it.field.equiv(name)).map(|it| it.value.as_str()).collect()
        };
        if !matches!(values("Host")[..], [host] if server.is_own(host)) {
            return Err((
                403,
                format!("this server answers only as 127.0.0.1:{0} or localhost:{0}", server.port),
            ));
        }
        if !values("Origin").iter().all(|it| it.strip_prefix("http://").is_some_and(|it| server.is_own(it))) {
            return Err((403, "this server answers only its own page".into()));
        }
        let has_token = matches!(values("X-Tila-Token")[..], [token] if server.is_token(token));
        match (request.method(), request.url()) {
            (Method::Get | Method::Head, "/") => Ok(("text/html; charset=utf-8", server.page.clone())),
            (Method::Post, "/call") if has_token => Ok(("application/json", self.call(request)?.to_string())),
            (Method::Post, "/call") => Err((
                401,
                "the token is missing or wrong; open the address that `tila view` has printed".into(),
            )),
            _ => Err((404, "there is nothing here".into())),
        }
    }

    fn call(&self, request: &mut Request) -> Result<serde_json::Value, Refusal> {
        let mut body = Vec::new();
        request.as_reader().take(MAX_CALL + 1).read_to_end(&mut body).map_err(|it| (400, it.to_string()))?;
        if body.len() as u64 > MAX_CALL {
            return Err((413, "a call may have 1 MiB".into()));
        }
        let call: Call =
            serde_json::from_slice(&body).map_err(|it| (400, format!("this is no call: {it}")))?;
        // It must not queue behind the call that it is to cut short.
        if let Tool::Interrupt = call.tool {
            self.interrupt.store(true, Ordering::Relaxed);
            return Ok(serde_json::Value::Null);
        }
        let (reply, answer) = mpsc::channel();
        let is_running = self.lock();
        if *is_running {
            self.interrupt.store(true, Ordering::Relaxed);
        }
        _ = self.calls.send((call, reply));
        drop(is_running);
        answer.recv().map_err(|_| (500, "the run has gone".to_string()))?.map_err(|reason| (422, reason))
    }
}
