//! Envelopes and notices as lines of the wire form.

use crate::formats::message::{Agent, Datum, Form, JSON, Message, Parameter, Reader};
use crate::runtime::nodes::{Envelope, Notice};

/// The parameter that holds the key of a notice, and the one that withdraws it.
const POSTS: &str = "posts";
const WITHDRAWS: &str = "withdraws";

/// A notice's key, and its envelope unless it is withdrawn.
pub type Change = (String, Option<Envelope>);

pub fn write(envelope: Envelope, out: &mut String) {
    let mut message = Message::new(&envelope.performative);
    message.sender = (!envelope.sender.is_empty()).then(|| Agent::named(envelope.sender));
    message.receivers.extend((!envelope.receiver.is_empty()).then(|| Agent::named(envelope.receiver)));
    if let Some(content) = envelope.content {
        message.content = Some(Datum::text(content));
        message.set(Parameter::Language, JSON);
    }
    for (parameter, value) in [
        (Parameter::Protocol, envelope.protocol),
        (Parameter::Conversation, envelope.conversation),
        (Parameter::ReplyWith, envelope.reply_with),
        (Parameter::InReplyTo, envelope.in_reply_to),
    ] {
        value.into_iter().for_each(|value| message.set(parameter, value));
    }
    message.others.extend(envelope.parameters.into_iter().map(|(name, value)| (name, Datum::text(value))));
    Form::Wire.write(&message, out, &mut Vec::new());
}

pub fn of_change((key, envelope): Change) -> Envelope {
    let name = if envelope.is_some() { POSTS } else { WITHDRAWS };
    let mut envelope = envelope.unwrap_or(Envelope { performative: "cancel".into(), ..Envelope::default() });
    envelope.parameters.push((name.into(), key.into()));
    envelope
}

/// Gives an envelope for each receiver of each message, or what is wrong with the message.
pub fn read(payload: &[u8], mut take: impl FnMut(Result<Envelope, String>)) {
    let mut read_all = || {
        let mut reader = Reader::new(payload, Some(Form::Wire))?;
        while let Some(entry) = reader.next_entry()? {
            let fault = entry.reports("").into_iter().find(|report| report.diagnostic.is_error());
            match (entry.message(), fault) {
                (Some(message), None) if message.receivers.is_empty() => take(Ok(envelope_of(message, ""))),
                (Some(message), None) => {
                    message.receivers.iter().for_each(|to| take(Ok(envelope_of(message, &to.name))));
                }
                (_, fault) => take(Err(fault.map(|report| report.diagnostic.message).unwrap_or_default())),
            }
        }
        std::io::Result::Ok(())
    };
    if let Err(error) = read_all() {
        take(Err(error.to_string()));
    }
}

pub fn read_changes(payload: &[u8]) -> Vec<Result<Change, String>> {
    let mut changes = Vec::new();
    read(payload, |envelope| {
        changes.push(envelope.and_then(|mut envelope| {
            let at = envelope.parameters.iter().position(|(name, _)| name == POSTS || name == WITHDRAWS);
            let (name, key) = envelope.parameters.remove(at.ok_or("a notice has the parameter `posts`")?);
            Ok((key.into(), (name == POSTS).then_some(envelope)))
        }));
    });
    changes
}

pub fn read_notice(line: &[u8]) -> Option<Notice> {
    let (key, envelope) = read_changes(line).pop()?.ok()?;
    Some(Notice { key, envelope: envelope? })
}

fn envelope_of(message: &Message, receiver: &str) -> Envelope {
    let typed = |Datum { text, .. }: &Datum| match message.has_json() {
        true => text.to_string(),
        false => serde_json::Value::from(text.as_str()).to_string(),
    };
    let get = |parameter| message.get(parameter).map(Into::into);
    Envelope {
        performative: message.performative.clone(),
        sender: message.sender.as_ref().map(|sender| sender.name.clone()).unwrap_or_default(),
        receiver: receiver.into(),
        content: message.content.as_ref().map(typed),
        protocol: get(Parameter::Protocol),
        conversation: get(Parameter::Conversation),
        reply_with: get(Parameter::ReplyWith),
        in_reply_to: get(Parameter::InReplyTo),
        parameters: message.others.iter().map(|(name, value)| (name.clone(), value.text.clone())).collect(),
    }
}
