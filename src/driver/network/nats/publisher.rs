//! Publishes the outbox in order, many payloads ahead of their acknowledgements.

use std::convert::Infallible;

use async_nats::jetstream::context::{PublishAckFuture, PublishErrorKind};
use tokio::sync::mpsc::{self, Sender};

use super::desk::{MAX_OUTBOX, OVERHEAD, Shared};
use super::lines;
use super::server::{Fault, Result, Server, Stamp};
use super::subjects::{RECEIVERS, Topic, key_part};
use crate::driver::network::journal::Payload;

/// The most publications that wait for their acknowledgements.
const WINDOW: usize = 1024;

/// Starts from the first payload that has not been acknowledged.
pub async fn publish(server: &Server, shared: &Shared, era: &str, sender: u32) -> Result<Infallible> {
    shared.desk().sent = 0;
    let (pending, mut acknowledgements) = mpsc::channel(WINDOW);
    let send_all = async {
        let (notices, mut is_first) = (server.subjects.of(&Topic::Notices), true);
        loop {
            let payload = {
                let mut desk = shared.desk();
                let payload = desk.outbox.get(desk.sent).cloned();
                desk.sent += usize::from(payload.is_some());
                payload
            };
            let Some(payload) = payload else {
                shared.publisher.notified().await;
                continue;
            };
            if payload.subject == notices {
                file_notices(server, era, sender, &payload, &pending).await?;
            }
            let Payload { number, mut subject, bytes, continues } = payload;
            let mut message = Stamp { sender, number, continues }.on(bytes);
            if let Some(end) = subject.find(' ') {
                message = message.header(RECEIVERS, &subject[end + 1..]);
                subject.truncate(end);
            }
            let sent = server.context.send_publish(subject, message).await;
            let sent = sent.map_err(|error| match error.kind() {
                PublishErrorKind::MaxPayloadExceeded => {
                    Fault::Fatal("the server's max_payload has shrunk".into())
                }
                _ => error.into(),
            })?;
            _ = pending.send((sent, true)).await;
            // A reader takes any number from a sender that is new to it, so the first must not go missing.
            while is_first && shared.desk().sent > 0 {
                shared.publisher.notified().await;
            }
            is_first = false;
        }
    };
    let count_all = async {
        while let Some((sent, ends_payload)) = acknowledgements.recv().await {
            let position = sent.await?.sequence;
            if ends_payload {
                acknowledge(shared, position);
            }
        }
        Err(Fault::Outage(String::new()))
    };
    tokio::select! { fault = send_all => fault, fault = count_all => fault }
}

/// Nodes that are up learn of notices from the stream, in order with the mail. Later ones read the bucket.
async fn file_notices(
    server: &Server,
    era: &str,
    sender: u32,
    payload: &Payload,
    pending: &Sender<(PublishAckFuture, bool)>,
) -> Result<()> {
    let stamp = Stamp { sender, number: payload.number, continues: false };
    for line in payload.bytes.split_inclusive(|&byte| byte == b'\n') {
        let Some(Ok((key, envelope))) = lines::read_changes(line).pop() else { continue };
        let message = match envelope {
            Some(_) => stamp.on(line.into()),
            None => stamp.on(Vec::new()).header("KV-Operation", "DEL"),
        };
        let subject = server.subject_of(&format!("{era}.notice.{}", key_part(&key)));
        _ = pending.send((server.context.send_publish(subject, message).await?, false)).await;
    }
    Ok(())
}

fn acknowledge(shared: &Shared, position: u64) {
    let mut desk = shared.desk();
    let Some(payload) = desk.outbox.pop_front() else { return };
    let before = desk.outbox_bytes;
    desk.outbox_bytes -= payload.bytes.len() + OVERHEAD;
    (desk.published, desk.sent) = (payload.number, desk.sent - 1);
    desk.receipt.get_or_insert((payload.number, position));
    // Waking the VM at once would have it wait again at once.
    if before > MAX_OUTBOX / 2 && desk.outbox_bytes <= MAX_OUTBOX / 2 {
        shared.vm.notify_all();
    }
    if desk.sent == 0 {
        shared.publisher.notify_one();
    }
    if desk.outbox.is_empty() {
        shared.steward.notify_one();
    }
}
