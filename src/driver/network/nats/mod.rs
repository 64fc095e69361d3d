//! A community's network on a NATS server. `spec/nats.md` gives the guarantees, subjects and keys.
//!
//! All traffic goes through one JetStream stream, which every node reads whole and in order. That makes
//! delivery causal, and lets all readers agree on which payloads are duplicates. A key-value bucket holds
//! the claims with their leases, the notices and time zero. The server settles every race, by refusing
//! a write whose expected revision is out of date.

mod connection;
mod declarations;
mod desk;
mod joining;
mod lines;
mod packing;
mod peers;
mod post;
mod publisher;
mod reader;
mod roll;
mod server;
mod session;
mod steward;
mod subjects;
mod viewers;
mod viewing;

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

pub use connection::{Access, Connection, Dialler};
pub use viewers::Heading;
pub use viewing::{Health, News, Roll, Viewing};

use crate::driver::state::State;
use crate::driver::{Checked, Clock, World};
use crate::runtime::nodes::{Arrival, Hosted, Notice, Part};
use crate::types::KindId;
use declarations::Declarations;
use desk::Shared;
use joining::Standing;
use packing::Packer;
use post::Post;
use session::{Thread, Welcome};

const MAX_NAME: usize = 64;

/// What the user asks of a node.
pub struct Settings {
    pub access: Access,
    pub community: Option<String>,
    pub hosting: Vec<Hosted>,
    /// Every kind that needs a host, the main script first.
    pub kinds: Vec<Hosted>,
    /// Whether the node keeps the community from ending for want of work.
    pub is_serving: bool,
    pub is_afresh: bool,
    pub until: Option<i64>,
    /// Shows a line on how the network fares.
    pub remark: fn(&str),
}

/// All that a node brings to its community.
struct Application {
    community: String,
    hosting: Vec<Hosted>,
    kinds: Vec<Hosted>,
    hosts_main: bool,
    declarations: Declarations,
    is_afresh: bool,
    is_simulated: bool,
    now: i64,
    state: Option<PathBuf>,
    standing: Option<Standing>,
    known: Vec<Notice>,
    remark: fn(&str),
}

/// A node's place in its community, which it gives up when this is dropped.
pub struct Membership {
    post: Rc<RefCell<Post>>,
}

/// Claims the agents, and makes the next run in this world their node. An error says why it cannot be.
pub fn join(
    settings: Settings,
    checked: &Checked,
    world: &mut World,
    mut state: Option<&mut State>,
) -> Result<Membership, String> {
    let Settings { access, community, mut hosting, mut kinds, is_serving, is_afresh, until, remark } =
        settings;
    let dialler = Dialler::new(access)?;
    if hosting.iter().any(|it| matches!(&it.part, Part::One(key) if key.len() > subjects::MAX_SPELT)) {
        return Err(format!(
            "an agent whose key has more than {} bytes cannot be hosted by name",
            subjects::MAX_SPELT
        ));
    }
    hosting.sort_by_cached_key(Hosted::to_string);
    hosting.dedup();
    let kept = state.as_mut().and_then(|state| state.share.take());
    let standing: Option<Standing> =
        (kept.as_ref().map(|kept| serde_json::from_str(&kept.standing)).transpose())
            .map_err(|error| format!("the table `node` of the state file is damaged: {error}"))?;
    if is_afresh && standing.is_some() {
        return Err("--afresh would drop the community that the state file is part of".into());
    }
    let community = name_of(community, standing.as_ref(), &kinds)?;
    let (kept, shared) = (kept.unwrap_or_default(), Arc::new(Shared::default()));
    kept.outbox.into_iter().for_each(|payload| shared.desk().post(payload));
    let hosts_main = kinds.first().is_some_and(|main| roll::covers(&hosting, main));
    let program = &checked.checker.borrow().program;
    // A program without a main script needs no host for one.
    if program.agents[KindId::MAIN].start.is_none() && program.agents[KindId::MAIN].triggers.is_empty() {
        kinds.remove(0);
    }
    let application = Application {
        community: community.clone(),
        hosts_main,
        hosting,
        kinds,
        declarations: declarations::of(&program.schema, checked.sources()),
        is_afresh,
        is_simulated: matches!(world.clock, Clock::Simulated(_)),
        now: world.now(),
        state: state.as_ref().map(|state| state.path.clone()),
        standing: standing.clone(),
        known: kept
            .notices
            .iter()
            .filter_map(|(_, line)| lines::read_notice(line.as_ref()?.as_bytes()))
            .collect(),
        remark,
    };
    let (is_simulated, (welcome, welcomed)) = (application.is_simulated, mpsc::channel());
    let thread =
        Thread { dialler: dialler.clone(), application, shared: shared.clone(), welcome: Some(welcome) };
    let spawned = std::thread::Builder::new().name("nats".into()).spawn(move || thread.run());
    spawned.map_err(|error| format!("cannot start a thread: {error}"))?;
    let Welcome { node, era, member, now, max_payload } =
        welcomed.recv().map_err(|error| error.to_string())??;
    if let Clock::Simulated(clock) = &mut world.clock {
        *clock = now.max(*clock);
    }
    viewers::admit(dialler, (&community, &era), &member.hosting, checked, world)
        .map_err(|error| format!("cannot start a thread: {error}"))?;
    let end = until.filter(|_| !is_simulated).map(|until| Duration::from_micros(until.max(0) as u64));
    let numbered = standing.map_or(0, |it| it.numbered);
    let post = Rc::new(RefCell::new(Post {
        shared,
        packer: Packer { subjects: subjects::Subjects::new(&community), max_payload, numbered },
        standing: Standing {
            community,
            era,
            hosting: member.hosting,
            sender: member.sender,
            numbered,
            commits: member.commits,
            taken: member.taken,
        },
        is_kept: state.is_some(),
        is_new: true,
        is_serving,
        is_simulated,
        end: end.and_then(|end| Instant::now().checked_add(end)),
        learnt: Vec::new(),
    }));
    if let Some(state) = state {
        state.journal = Some(Box::new(post.clone()));
    }
    let membership = Membership { post: post.clone() };
    world.join(node, Box::new(post)).map_err(|error| error.to_string())?;
    Ok(membership)
}

/// By default it follows from the names of the agents, so that it outlasts edits and moves of the files.
fn name_of(given: Option<String>, standing: Option<&Standing>, kinds: &[Hosted]) -> Result<String, String> {
    let is_allowed = |it: char| it.is_ascii_alphanumeric() || "-_".contains(it);
    match (given, standing.map(|it| &it.community)) {
        (Some(given), Some(kept)) if given != *kept => {
            Err(format!("the state file belongs to the community `{kept}`, not to `{given}`"))
        }
        (Some(given), _) if (1..=MAX_NAME).contains(&given.len()) && given.chars().all(is_allowed) => {
            Ok(given)
        }
        (Some(_), _) => {
            Err(format!("a community's name has up to {MAX_NAME} ASCII letters, digits, `-` and `_`"))
        }
        (None, Some(kept)) => Ok(kept.clone()),
        (None, None) => {
            let mut names: Vec<&str> = kinds.iter().map(|it| it.kind.as_str()).collect();
            names.sort_unstable();
            let first: String = names
                .iter()
                .take(1)
                .flat_map(|it| it.chars())
                .filter(|&it| is_allowed(it))
                .take(24)
                .collect();
            Ok(format!("{first}-{:08x}", crc32fast::hash(names.join(" ").as_bytes())))
        }
    }
}

impl Application {
    /// Tells this node's state file from those of others, and from its copies.
    fn file(&self, server: &server::Server) -> Option<u32> {
        let place = format!("{} {}", server.client.server_info().client_ip, self.state.as_ref()?.display());
        Some(crc32fast::hash(place.as_bytes()))
    }
}

impl Membership {
    /// Gives a function for any thread, which ends this node alone with a status.
    pub fn interrupter(&self) -> impl Fn(u8) + Send + use<> {
        let shared = self.post.borrow().shared.clone();
        move |status| shared.end_run(&mut shared.desk(), Arrival::Exit(status))
    }

    /// After the run. An error says what has gone wrong on the network.
    pub fn finish(self) -> Result<(), String> {
        let shared = self.post.borrow().shared.clone();
        drop(self);
        shared.desk().failure.take().map_or(Ok(()), Err)
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        let post = self.post.borrow();
        post.leave(post.shared.desk(), None);
    }
}
