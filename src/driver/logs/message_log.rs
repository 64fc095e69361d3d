//! Writes the messages of a run to a log.

use compact_str::format_compact;

use crate::driver::Output;
use crate::formats::message::{Agent, Datum, Form, JSON, Message, Parameter};
use crate::runtime::Sent;
use crate::types::Type;
use crate::value::{Names, Value};

pub struct MessageLog {
    pub form: Form,
    pub output: Output,
}

impl MessageLog {
    pub fn add(&mut self, sent: &Sent, names: Names) {
        let mut text = String::new();
        // Every form holds all that a run's messages have.
        self.form.write(&message_of(sent, names), &mut text, &mut Vec::new());
        self.output.write(&text);
    }
}

fn message_of(sent: &Sent, names: Names) -> Message {
    let agent = |id| {
        let mut agent = Agent::default();
        let _ = names.write(&mut agent.name, &Value::agent(id));
        agent
    };
    let mut message;
    if sent.is_from_platform {
        message = Message::undelivered(&agent(sent.sender), "the agent is gone");
    } else {
        message = Message::new(sent.performative.fipa_name());
        message.sender = Some(agent(sent.sender));
        if !matches!(sent.content, Value::Unit) {
            message.content = Some(Datum::text(names.json(sent.content, &Type::DYNAMIC)));
            message.set(Parameter::Language, JSON);
        }
    }
    message.receivers.push(agent(sent.receiver));
    if let Some(protocol) = sent.protocol {
        message.set(Parameter::Protocol, protocol);
    }
    for (parameter, letter, number) in [
        (Parameter::Conversation, 'c', sent.conversation),
        (Parameter::ReplyWith, 'm', sent.reply_with),
        (Parameter::InReplyTo, 'm', sent.in_reply_to),
    ] {
        if let Some(number) = number {
            message.set(parameter, format_compact!("{letter}{number}"));
        }
    }
    message
}
