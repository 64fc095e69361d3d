//! A node's share of its state file. It is committed with the steps, so that a message counts once.

use crate::runtime::nodes::Parcel;

/// The network of a run that keeps its state.
pub trait Journal {
    /// What the next commit is to write, given the parcels of its steps. `None` if nothing has changed.
    /// An error says why they can never be sent, and then nothing may be committed.
    fn entry(&mut self, parcels: Vec<Parcel>) -> Result<Option<Entry>, String>;

    /// The entry is on the disk, so its payloads may go out.
    fn committed(&mut self, entry: Entry);
}

/// What a state file holds of its node, or what a commit adds to that.
#[derive(Debug, Default)]
pub struct Entry {
    /// Where the node stands in its community, as JSON.
    pub standing: String,
    pub outbox: Vec<Payload>,
    /// The payloads up to this number have reached the server.
    pub published: u64,
    /// The notices of other nodes by their keys, in the wire form. `None` withdraws one.
    pub notices: Vec<(String, Option<String>)>,
}

/// What is published at once: lines of the wire form, or a part of one line.
#[derive(Clone, Debug)]
pub struct Payload {
    /// Each sender counts its own from 1.
    pub number: u64,
    /// For a payload with several receivers, their addresses follow it.
    pub subject: String,
    pub bytes: Vec<u8>,
    /// Whether the sender's next payload holds more of its last line.
    pub continues: bool,
}
