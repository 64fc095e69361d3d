//! From parcels to payloads. The server's work goes by the payload, so as many lines as may share one.

use super::lines;
use super::roll;
use super::subjects::{Subjects, Topic};
use crate::driver::network::journal::Payload;
use crate::runtime::nodes::{Hosted, Parcel};

/// The most bytes that lines share, with their addresses. A stream takes no longer header.
const BATCH: usize = 63 << 10;

pub struct Packer {
    pub subjects: Subjects,
    pub max_payload: usize,
    /// How many payloads it has numbered.
    pub numbered: u64,
}

impl Packer {
    /// `hosted` are the agents of the nodes that are up. Mail for any other stays on its own subject, where
    /// a program that is no node can find it. A notice that the bucket could not hold is an error.
    pub fn pack(&mut self, parcels: Vec<Parcel>, hosted: &[Hosted]) -> Result<Vec<Payload>, String> {
        let (mut payloads, mut last) = (Vec::<Payload>::new(), None);
        let (mut line, mut label, room) = (String::new(), String::new(), BATCH.min(self.max_payload));
        for parcel in parcels {
            line.clear();
            label.clear();
            let mut topic = write(parcel, &mut line);
            if let Topic::To(address) = &topic
                && roll::has(hosted, address)
            {
                label.push(' ');
                Subjects::spell(address, &mut label);
                if line.len() + label.len() <= room { topic = Topic::Many } else { label.clear() }
            }
            let fits = |it: &Payload| it.subject.len() + it.bytes.len() + label.len() + line.len() <= room;
            match payloads.last_mut() {
                Some(payload) if last.as_ref() == Some(&topic) && fits(payload) => {
                    payload.subject.push_str(&label);
                    payload.bytes.extend(line.as_bytes());
                }
                _ if topic == Topic::Notices && line.len() > self.max_payload => {
                    let (size, most) = (line.len(), self.max_payload);
                    return Err(format!(
                        "an interest or an entry of a directory has {size} bytes, \
                         and the server's max_payload leaves room for {most}"
                    ));
                }
                _ => {
                    let mut parts = line.as_bytes().chunks(self.max_payload).peekable();
                    while let Some(part) = parts.next() {
                        let (subject, continues) =
                            (self.subjects.of(&topic) + &label, parts.peek().is_some());
                        let number = self.numbered + 1 + payloads.len() as u64;
                        payloads.push(Payload { number, subject, bytes: part.into(), continues });
                    }
                }
            }
            last = Some(topic);
        }
        payloads.iter_mut().for_each(|payload| self.subjects.simplify(&mut payload.subject));
        self.numbered += payloads.len() as u64;
        Ok(payloads)
    }
}

fn write(parcel: Parcel, line: &mut String) -> Topic {
    let (topic, envelope) = match parcel {
        Parcel::To(address, envelope) => (Topic::To(address), envelope),
        Parcel::ToAll(envelope) => (Topic::All, envelope),
        Parcel::Post(notice) => (Topic::Notices, lines::of_change((notice.key, Some(notice.envelope)))),
        Parcel::Withdraw(key) => (Topic::Notices, lines::of_change((key, None))),
        Parcel::Bundle(..) => unreachable!("only threads get bundles"),
    };
    lines::write(envelope, line);
    topic
}
