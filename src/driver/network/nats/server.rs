//! A community's stream and bucket, over one connection.

use std::time::SystemTime;

use async_nats::jetstream::consumer::push::{Ordered, OrderedConfig};
use async_nats::jetstream::consumer::{AckPolicy, DeliverPolicy};
use async_nats::jetstream::context::{CreateStreamErrorKind, GetStreamErrorKind, PublishErrorKind};
use async_nats::jetstream::kv::{Store, UpdateErrorKind};
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::stream::{self, LastRawMessageErrorKind, Stream};
use async_nats::jetstream::{self, Context};
use async_nats::{Client, HeaderMap};
use futures_util::StreamExt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::connection::PATIENCE;
use super::roll::{Member, Taker};
use super::subjects::{Subjects, Topic};

/// Room in a payload for its headers.
const HEADERS: usize = 256;

pub enum Fault {
    /// Another connection may fare better.
    Outage(String),
    /// The node cannot go on.
    Fatal(String),
}

impl<E: std::error::Error> From<E> for Fault {
    fn from(error: E) -> Fault {
        Fault::Outage(error.to_string())
    }
}

pub type Result<T> = std::result::Result<T, Fault>;

pub struct Server {
    pub client: Client,
    pub context: Context,
    pub subjects: Subjects,
    pub stream: Stream,
    pub bucket: Store,
}

/// A value in the bucket.
#[derive(Clone)]
pub struct Kept<T> {
    pub key: String,
    pub revision: u64,
    pub value: T,
}

/// A program that takes mail through a durable consumer.
pub struct Stranger {
    pub name: String,
    pub taker: Taker,
    pub is_connected: bool,
}

impl Server {
    /// Makes the stream and the bucket if need be.
    pub async fn open(client: Client, community: &str) -> Result<Server> {
        let (mut context, subjects) = (jetstream::new(client.clone()), Subjects::new(community));
        context.set_timeout(PATIENCE);
        if !client.server_info().jetstream {
            return Err(no_jetstream());
        }
        let name = format!("tila-{community}");
        let config = stream::Config {
            name: name.clone(),
            description: Some(fresh_name()),
            subjects: vec![subjects.every()],
            ..Default::default()
        };
        let stream = make(&context, config).await?;
        // The client's `create_key_value` first asks for figures that servers before 2.10 do not give.
        let config = stream::Config {
            name: format!("KV_{name}"),
            subjects: vec![format!("$KV.{name}.>")],
            max_messages_per_subject: 1,
            discard: stream::DiscardPolicy::New,
            allow_rollup: true,
            allow_direct: true,
            deny_delete: true,
            ..Default::default()
        };
        make(&context, config).await?;
        let bucket = context.get_key_value(name).await?;
        Ok(Server { client, context, subjects, stream, bucket })
    }

    /// Makes nothing. `None` if the server does not have them.
    pub async fn find(client: Client, community: &str) -> Result<Option<Server>> {
        let (context, name) = (jetstream::new(client.clone()), format!("tila-{community}"));
        if !client.server_info().jetstream {
            return Err(no_jetstream());
        }
        // The bucket is made last.
        match context.get_stream(format!("KV_{name}")).await {
            Err(error) if matches!(error.kind(), GetStreamErrorKind::JetStream(it) if it.code() == 404) => {
                return Ok(None);
            }
            found => drop(found?),
        }
        let (stream, bucket) = (context.get_stream(name.clone()).await?, context.get_key_value(name).await?);
        Ok(Some(Server { client, context, subjects: Subjects::new(community), stream, bucket }))
    }

    pub fn identity(&self) -> &str {
        self.stream.cached_info().config.description.as_deref().unwrap_or_default()
    }

    pub fn max_payload(&self) -> usize {
        self.client.max_payload().saturating_sub(HEADERS).max(1)
    }

    /// The position before the first payload that the stream holds, and that of its last.
    pub async fn extent(&self) -> Result<(u64, u64)> {
        let state = self.stream.get_info().await?.state;
        Ok((state.first_sequence.saturating_sub(1), state.last_sequence))
    }

    /// The payloads after a position. It may repeat earlier ones.
    pub async fn payloads(&self, after: u64) -> Result<Ordered> {
        self.follow(&self.stream, String::new(), after).await
    }

    /// The values whose keys start with these parts, and then their changes.
    pub async fn watch(&self, prefix: &str) -> Result<Ordered> {
        self.follow(&self.bucket.stream, self.subject_of(&format!("{prefix}.*")), 0).await
    }

    async fn follow(&self, stream: &Stream, filter_subject: String, after: u64) -> Result<Ordered> {
        let config = OrderedConfig {
            deliver_subject: self.client.new_inbox(),
            filter_subject,
            deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: after + 1 },
            ..Default::default()
        };
        Ok(stream.create_consumer(config).await?.messages().await?)
    }

    /// False if `if_last` is no longer the last position.
    pub async fn announce(&self, topic: &Topic, text: String, if_last: Option<u64>) -> Result<bool> {
        let message = PublishMessage::build().payload(text.into());
        let message = if_last.into_iter().fold(message, PublishMessage::expected_last_sequence);
        match self.context.send_publish(self.subjects.of(topic), message).await?.await {
            Err(error) if error.kind() == PublishErrorKind::WrongLastSequence => Ok(false),
            stored => Ok(stored.map(|_| true)?),
        }
    }

    pub fn subject_of(&self, key: &str) -> String {
        format!("{}{key}", self.bucket.prefix)
    }

    /// Unlike the bucket's own `get`, this asks the leader, so the answer is never stale.
    pub async fn bytes(&self, key: &str) -> Result<Option<Kept<Vec<u8>>>> {
        match self.bucket.stream.get_last_raw_message_by_subject(&self.subject_of(key)).await {
            Ok(it) => Ok(Some(Kept { key: key.into(), revision: it.sequence, value: it.payload.into() })),
            Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// The value is `None` if it has been deleted, and the revision 0 if there never was one.
    pub async fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Kept<Option<T>>> {
        let (revision, bytes) = self.bytes(key).await?.map_or((0, Vec::new()), |it| (it.revision, it.value));
        let foreign =
            |error| Fault::Fatal(format!("its key `{key}` is not from this release of Tila: {error}"));
        let value =
            (!bytes.is_empty()).then(|| serde_json::from_slice(&bytes)).transpose().map_err(foreign)?;
        Ok(Kept { key: key.into(), revision, value })
    }

    /// The new revision, or `None` if the key is no longer at the given one.
    pub async fn update(&self, key: &str, value: &impl Serialize, revision: u64) -> Result<Option<u64>> {
        match self.bucket.update(key, serde_json::to_vec(value)?.into(), revision).await {
            Err(error) if error.kind() == UpdateErrorKind::WrongLastRevision => Ok(None),
            updated => Ok(Some(updated?)),
        }
    }

    pub async fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        let mut subjects =
            self.bucket.stream.info_with_subjects(self.subject_of(&format!("{prefix}.*"))).await?;
        let mut keys = Vec::new();
        while let Some(subject) = subjects.next().await {
            keys.extend(subject?.0.strip_prefix(&self.bucket.prefix).map(String::from));
        }
        Ok(keys)
    }

    /// In the order of their latest changes.
    pub async fn members(&self, era: &str) -> Result<Vec<Kept<Member>>> {
        let mut members = Vec::new();
        for key in self.keys(&format!("{era}.node")).await? {
            let Kept { key, revision, value } = self.get(&key).await?;
            members.extend(value.map(|value| Kept { key, revision, value }));
        }
        members.sort_by_key(|member| member.revision);
        Ok(members)
    }

    pub async fn strangers(&self) -> Result<Vec<Stranger>> {
        let (last, mut consumers, mut strangers) =
            (self.extent().await?.1, self.stream.consumers(), Vec::new());
        while let Some(consumer) = consumers.next().await.transpose()? {
            if consumer.config.durable_name.is_some() {
                let position = match consumer.config.ack_policy {
                    _ if consumer.num_pending == 0 && consumer.num_ack_pending == 0 => last,
                    AckPolicy::None => consumer.delivered.stream_sequence,
                    _ => consumer.ack_floor.stream_sequence,
                };
                let hosting = self.subjects.hosted_by(&consumer.config.filter_subject).into_iter().collect();
                let is_connected = consumer.push_bound || consumer.num_waiting > 0;
                strangers.push(Stranger {
                    name: consumer.name,
                    taker: Taker { hosting, position },
                    is_connected,
                });
            }
        }
        Ok(strangers)
    }
}

async fn make(context: &Context, config: stream::Config) -> Result<Stream> {
    let name = config.name.clone();
    match context.get_or_create_stream(config).await {
        Ok(stream) => Ok(stream),
        Err(error) if error.kind() == CreateStreamErrorKind::JetStreamUnavailable => Err(no_jetstream()),
        // Another node may just have made it.
        Err(error) => Ok(context.get_stream(name).await.map_err(|_| error)?),
    }
}

fn no_jetstream() -> Fault {
    Fault::Outage("it has no JetStream; start it with -js".into())
}

/// The next payload or value of a consumer, with its position.
pub async fn next(consumer: &mut Ordered) -> Result<(u64, async_nats::Message)> {
    let message = consumer.next().await.ok_or(Fault::Outage("it has ended a consumer".into()))??;
    let position = message.info().map_err(|error| Fault::Outage(error.to_string()))?.stream_sequence;
    Ok((position, message.message))
}

/// Says who has sent a payload, which of its payloads it is, and whether its last line goes on in the next.
pub struct Stamp {
    pub sender: u32,
    pub number: u64,
    pub continues: bool,
}

impl Stamp {
    pub const HEADER: &str = "Tila-Stamp";

    pub fn of(headers: Option<&HeaderMap>) -> Option<Stamp> {
        let (sender, rest) = headers?.get(Stamp::HEADER)?.as_str().split_once(' ')?;
        let number = rest.trim_end_matches('+').parse().ok()?;
        Some(Stamp { sender: sender.parse().ok()?, number, continues: rest.ends_with('+') })
    }

    pub fn on(&self, bytes: Vec<u8>) -> PublishMessage {
        let text = format!("{} {}{}", self.sender, self.number, if self.continues { "+" } else { "" });
        PublishMessage::build().payload(bytes.into()).header(Stamp::HEADER, text)
    }
}

pub fn fresh_name() -> String {
    let nanoseconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    format!("{nanoseconds:x}-{:x}", std::process::id())
}
