//! Reaching a NATS server. Nothing here may show a secret, so nothing here derives `Debug`.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_nats::{Client, ConnectErrorKind, ConnectOptions, Event, ServerAddr, ServerError};
use percent_encoding::percent_decode_str;
use tokio::sync::watch;

/// How long a server may take to answer.
pub const PATIENCE: Duration = Duration::from_secs(5);

/// How a server is reached, as the user has given it.
#[derive(Clone, Default)]
pub struct Access {
    /// One URL, or several with commas between. It may hold a user and password, or a token.
    pub url: String,
    pub user: Option<String>,
    pub password: Option<String>,
    pub token: Option<String>,
    pub credentials: Option<PathBuf>,
    pub authority: Option<PathBuf>,
    /// With its key.
    pub certificate: Option<(PathBuf, PathBuf)>,
}

/// Makes connections. It shows as its servers' addresses.
#[derive(Clone)]
pub struct Dialler {
    servers: Vec<ServerAddr>,
    options: ConnectOptions,
}

pub struct Connection {
    pub client: Client,
    end: watch::Receiver<String>,
}

impl Dialler {
    pub fn new(access: Access) -> Result<Dialler, String> {
        let Access { url, mut user, mut password, mut token, credentials, authority, certificate } = access;
        let mut servers = Vec::new();
        for text in url.split(',') {
            // A password with a `/` or `#` in it would pass for the address, so nothing may follow that.
            let is_plain = |server: &ServerAddr| {
                let url = server.clone().into_inner();
                !server.host().is_empty()
                    && ["", "/"].contains(&url.path())
                    && url.query().or(url.fragment()).is_none()
            };
            let server = text.trim().parse().ok().filter(is_plain).filter(|it| !it.is_websocket());
            let is_cut = url.contains('@') && !url.split(',').next().is_some_and(|it| it.contains('@'));
            let server = server.filter(|_| !is_cut).ok_or(
                "a NATS server's URL looks like nats://HOST:4222 or tls://USER:PASSWORD@HOST:4222, \
                 with any sign in the password percent-encoded",
            )?;
            let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
            match (server.username().map(decoded), server.password().map(decoded)) {
                (Some(name), Some(secret)) => (user, password, token) = (Some(name), Some(secret), None),
                (Some(name), None) if password.is_some() => user = Some(name),
                (Some(secret), None) => token = Some(secret),
                (None, _) => {}
            }
            let mut bare = server.into_inner();
            _ = (bare.set_password(None), bare.set_username(""));
            servers.extend(ServerAddr::from_url(bare));
        }
        let mut options = ConnectOptions::new().name("tila").connection_timeout(PATIENCE);
        if let Some(user) = user {
            options = options.user_and_password(user, password.unwrap_or_default());
        }
        if let Some(token) = token {
            options = options.token(token);
        }
        let read = |path: &Path| crate::driver::read_text(path).map_err(|error| error.to_string());
        if let Some(path) = credentials {
            let unfit =
                |_| format!("{} is not a NATS credentials file, with a JWT and a seed", path.display());
            options = options.credentials(&read(&path)?).map_err(unfit)?;
        }
        let pem = |path: PathBuf| match read(&path)?.contains("-----BEGIN ") {
            true => Ok(path),
            false => Err(format!("{} is not a PEM file", path.display())),
        };
        if let Some(path) = authority {
            options = options.add_root_certificates(pem(path)?);
        }
        if let Some((certificate, key)) = certificate {
            options = options.add_client_certificate(pem(certificate)?, pem(key)?);
        }
        Ok(Dialler { servers, options })
    }

    pub async fn connect(&self) -> Result<Connection, String> {
        let (ends, end) = watch::channel(String::new());
        let ends = Arc::new(ends);
        let options = self.options.clone().event_callback(move |event| {
            match event {
                Event::Disconnected | Event::Closed => _ = ends.send("the connection has closed".into()),
                // Its words name no more than a subject, as when the account may not publish there.
                Event::ServerError(ServerError::Other(words)) => _ = ends.send(words),
                _ => {}
            }
            async {}
        });
        let client = options.connect(&self.servers[..]).await.map_err(|error| match error.kind() {
            ConnectErrorKind::AuthorizationViolation => "it refuses the login".into(),
            ConnectErrorKind::TimedOut => "it does not answer".into(),
            _ => error.to_string().trim_start_matches("IO error: ").escape_debug().to_string(),
        })?;
        Ok(Connection { client, end })
    }
}

impl Connection {
    /// Waits until it breaks, and says why.
    pub async fn ended(&mut self) -> String {
        _ = self.end.changed().await;
        self.end.borrow().clone()
    }
}

impl fmt::Display for Dialler {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let shown = self.servers.iter().map(|it| format!("{}:{}", it.host(), it.port()));
        write!(out, "the NATS server at {}", shown.collect::<Vec<_>>().join(" or "))
    }
}
