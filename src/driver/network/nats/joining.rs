//! How a node claims its agents, and finds where their mail goes on.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Application;
use super::declarations::{Declarations, misfit};
use super::roll::{self, Bookmark, Community, LEASE, Life, Member, Taker};
use super::server::{Fault, Kept, Result, Server, Stamp, fresh_name, next};
use super::subjects::key_part;
use crate::runtime::nodes::{Address, Hosted};

pub const COMMUNITY: &str = "community";
const START_OVER: &str = "help: to keep the agents and give up the mail under way, \
    run `DELETE FROM node` on each state file, and start the first node with --afresh";
/// How often a node that is in the way is looked at.
const GLANCE: Duration = Duration::from_millis(50);

/// What a state file says of its node's place.
#[derive(Clone, Serialize, Deserialize)]
pub struct Standing {
    pub community: String,
    pub era: String,
    pub hosting: Vec<Hosted>,
    pub sender: u32,
    /// How many payloads it has numbered.
    pub numbered: u64,
    pub commits: u64,
    pub taken: Bookmark,
}

/// A claim that has succeeded.
pub struct Seat {
    pub community: Community,
    pub member: Kept<Member>,
    pub number: u32,
    pub is_restart: bool,
    /// The simulated time.
    pub now: i64,
    /// Those who have taken mail before.
    pub takers: Vec<Taker>,
    /// The end of the stream at the claim. An `exit` before that is not for this node.
    pub last: u64,
    pub leased: Instant,
}

pub async fn claim(server: &Server, application: &Application) -> Result<Seat> {
    let mut watched = HashMap::new();
    loop {
        let Kept { revision, value: community, .. } = server.get::<Community>(COMMUNITY).await?;
        let community = community.filter(|community| community.stream == server.identity());
        if let Some(standing) = &application.standing
            && community.as_ref().is_none_or(|community| community.era != standing.era)
        {
            let why =
                "the state file has been in another community of this name, or the server has lost its data";
            return Err(Fault::Fatal(format!("{why}\n  {START_OVER}")));
        }
        let Some(community) = community else {
            server.update(COMMUNITY, &found(server, application, Bookmark::default()), revision).await?;
            continue;
        };
        let members = server.members(&community.era).await?;
        if !is_clear(server, application, &community, &members, &mut watched).await? {
            tokio::time::sleep(GLANCE).await;
            continue;
        }
        let mut takers: Vec<Taker> = members.iter().map(|it| it.value.taker()).collect();
        for stranger in server.strangers().await? {
            let mut pairs = stranger
                .taker
                .hosting
                .iter()
                .flat_map(|it| application.hosting.iter().map(move |own| (it, own)));
            if let Some(agent) =
                pairs.find_map(|(it, own)| roll::overlap(it, own)).filter(|_| stranger.is_connected)
            {
                return Err(Fault::Fatal(format!("`{agent}` is hosted by the consumer `{}`", stranger.name)));
            }
            takers.push(stranger.taker);
        }
        if is_spent(server, application, &community, &members, &takers).await? {
            renew(server, application, (&community, revision), &members).await?;
            continue;
        }
        if let Some(why) = other_clock(application, &community) {
            return Err(Fault::Fatal(format!("{why}\n  help: --afresh drops all that it has kept")));
        }
        let mut seat = seat(server, application, community, &members, takers).await?;
        let (key, pages) = (seat.member.key.clone(), serde_json::to_vec(&application.declarations)?);
        for page in pages.chunks(server.max_payload()) {
            server.bucket.put(page_key(&key, seat.member.value.pages), page.to_vec().into()).await?;
            seat.member.value.pages += 1;
        }
        if enrol(server, &mut seat, revision).await? {
            let is_alone = !members.iter().any(|it| it.value.is_up());
            if is_alone && seat.is_restart && application.standing.is_none() {
                (application.remark)(
                    "note: this goes on from earlier runs, which left mail or state; --afresh would not\n",
                );
            }
            return Ok(seat);
        }
    }
}

/// After an outage, or when the lease has been ended. It fails if another node has taken over.
pub async fn reclaim(server: &Server, seat: &mut Seat) -> Result<()> {
    loop {
        let Kept { revision, value: community, .. } = server.get::<Community>(COMMUNITY).await?;
        let is_same = |it: &Community| it.era == seat.community.era && it.stream == server.identity();
        let Some(community) = community.filter(is_same) else {
            return Err(Fault::Fatal(
                "the community has been deleted from the server, or another node has started it afresh"
                    .into(),
            ));
        };
        let (members, own) = (server.members(&community.era).await?, &seat.member.value);
        for Kept { value: other, .. } in &members {
            if let Some(agent) = other.overlap(&own.hosting)
                && other.joined > own.joined
                && (other.sender, &other.process) != (own.sender, &own.process)
            {
                return Err(Fault::Fatal(format!("`{agent}` has been taken over by {}", other.process)));
            }
        }
        let found = members.iter().find(|it| it.key == seat.member.key);
        seat.member.revision = found.map_or(0, |it| it.revision);
        if found.is_some_and(|it| it.value.is_up() && it.value.joined == own.joined) {
            return Ok(());
        }
        seat.community = community;
        if enrol(server, seat, revision).await? {
            return Ok(());
        }
    }
}

/// False if another node has joined since the community had this revision.
async fn enrol(server: &Server, seat: &mut Seat, revision: u64) -> Result<bool> {
    let Kept { key, revision: before, value: member } = &seat.member;
    let earlier = server.bytes(key).await?;
    seat.community.joins += 1;
    let member = Member { joined: seat.community.joins, rest: None, ..member.clone() };
    let sent = Instant::now();
    let Some(written) = server.update(key, &member, *before).await? else { return Ok(false) };
    if server.update(COMMUNITY, &seat.community, revision).await?.is_none() {
        _ = server.bucket.update(key, earlier.map(|it| it.value).unwrap_or_default().into(), written).await;
        return Ok(false);
    }
    (seat.member.value, seat.member.revision, seat.leased) = (member, written, sent);
    Ok(true)
}

/// Whether no node that is up stands in the way. One that does is watched: either it renews its lease,
/// and this node is refused, or it does not, and its lease is ended.
async fn is_clear(
    server: &Server,
    application: &Application,
    community: &Community,
    members: &[Kept<Member>],
    watched: &mut HashMap<(String, u32), (u64, Instant)>,
) -> Result<bool> {
    let mut is_clear = true;
    for member in members.iter().filter(|it| it.value.is_up()) {
        let run = (member.key.clone(), member.value.joined);
        let (revision, since) = *watched.entry(run).or_insert((member.revision, Instant::now()));
        // This run has the lock of the file, so the one that had it is gone.
        let has_this_file = application.file(server).is_some_and(|file| member.value.file == Some(file))
            && application.standing.as_ref().is_some_and(|it| it.sender == member.value.sender);
        if has_this_file || member.revision == revision && since.elapsed() > LEASE {
            end_lease(server, member).await?;
            is_clear = false;
        } else if let Some(why) = objection(server, application, community, member).await? {
            if member.revision != revision {
                return Err(Fault::Fatal(why));
            }
            is_clear = false;
        } else if application.is_afresh && member.revision == revision {
            is_clear = false;
        }
    }
    Ok(is_clear)
}

/// Does nothing if it has been renewed meanwhile.
pub async fn end_lease(server: &Server, member: &Kept<Member>) -> Result<()> {
    let lost = Member { life: Life::Lost, ..member.value.clone() };
    server.update(&member.key, &lost, member.revision).await.map(drop)
}

async fn objection(
    server: &Server,
    application: &Application,
    community: &Community,
    Kept { key, value: member, .. }: &Kept<Member>,
) -> Result<Option<String>> {
    if let Some(agent) = member.overlap(&application.hosting) {
        return Ok(Some(format!("`{agent}` already has a host: {}", member.shown())));
    }
    let mut pages = Vec::new();
    for page in 0..member.pages {
        pages.extend(server.bytes(&page_key(key, page)).await?.map(|it| it.value).unwrap_or_default());
    }
    let theirs: Declarations = serde_json::from_slice(&pages).unwrap_or_default();
    let misfit = misfit(&application.declarations, &theirs);
    let misfit = misfit.map(|how| format!("this program does not fit that of {}\n  {how}", member.shown()));
    Ok(misfit.or_else(|| other_clock(application, community)))
}

fn other_clock(application: &Application, community: &Community) -> Option<String> {
    let (clock, nodes) = if community.is_simulated { ("a simulated", "every") } else { ("the real", "no") };
    let why = || format!("it runs by {clock} clock, so {nodes} node has --simulate");
    (community.is_simulated != application.is_simulated).then(why)
}

/// Whether the community has had nodes, but now has none up, no kept state and no mail that waits.
async fn is_spent(
    server: &Server,
    application: &Application,
    community: &Community,
    members: &[Kept<Member>],
    takers: &[Taker],
) -> Result<bool> {
    let members = || members.iter().map(|it| &it.value);
    if members().any(Member::is_up) || application.standing.is_some() {
        return Ok(false);
    }
    if application.is_afresh && community.origin.position < server.extent().await?.1 {
        return Ok(true);
    }
    if community.joins == 0 || application.is_afresh {
        return Ok(community.joins > 0 || other_clock(application, community).is_some());
    }
    // A node that comes without the state of its agents has given that up.
    if members().any(|it| it.file.is_some() && it.overlap(&application.hosting).is_none()) {
        return Ok(false);
    }
    // What was under way at an `exit` is dropped, as it is within one process.
    let ended = members().filter(|it| it.life == Life::Ended && it.seen == community.joins);
    let ended: Vec<Hosted> = ended.flat_map(|it| it.hosting.clone()).collect();
    let (floor, last) = server.extent().await?;
    let taken = application.kinds.iter().map(|kind| roll::taken(takers, kind).unwrap_or(0)).min();
    let mut position = taken.unwrap_or(0).max(floor).max(community.origin.position);
    let mut payloads = server.payloads(position).await?;
    while position < last {
        let payload;
        (position, payload) = next(&mut payloads).await?;
        let waits = |address: Address| {
            roll::has(&application.kinds, &address)
                && !roll::is_taken(takers, &address, position)
                && !(roll::has(&ended, &address) && Stamp::of(payload.headers.as_ref()).is_some())
        };
        if server.subjects.receivers(&payload).any(waits) {
            return Ok(false);
        }
    }
    Ok(true)
}

async fn renew(
    server: &Server,
    application: &Application,
    (community, revision): (&Community, u64),
    members: &[Kept<Member>],
) -> Result<()> {
    let bookmarks = members.iter().map(|it| &it.value.taken).chain([&community.origin]);
    let Bookmark { cut, bytes, .. } = *bookmarks.max_by_key(|it| it.position).unwrap_or(&community.origin);
    let origin = Bookmark { position: server.extent().await?.1, cut, bytes, ..Bookmark::default() };
    if server.update(COMMUNITY, &found(server, application, origin), revision).await?.is_some() {
        server.bucket.stream.purge().filter(server.subject_of(&format!("{}.>", community.era))).await?;
    }
    Ok(())
}

fn found(server: &Server, application: &Application, origin: Bookmark) -> Community {
    Community {
        era: fresh_name(),
        stream: server.identity().into(),
        zero: application.now,
        is_simulated: application.is_simulated,
        origin,
        joins: 0,
        has_had_main: false,
    }
}

async fn seat(
    server: &Server,
    application: &Application,
    mut community: Community,
    members: &[Kept<Member>],
    mut takers: Vec<Taker>,
) -> Result<Seat> {
    let (standing, hosting) = (application.standing.as_ref(), &application.hosting);
    if let Some(standing) = standing {
        let is_ahead = |it: &Member| {
            it.sender == standing.sender && it.commits > standing.commits
                || it.taken.senders.get(&standing.sender).is_some_and(|mark| mark.number > standing.numbered)
        };
        if members.iter().any(|it| is_ahead(&it.value)) {
            return Err(Fault::Fatal("the state file is an old copy: its node has run since".into()));
        }
        takers.push(Taker { hosting: standing.hosting.clone(), position: standing.taken.position });
    }
    let (floor, last) = server.extent().await?;
    let wanted = hosting.iter().map(|hosted| roll::taken(&takers, hosted).unwrap_or(0)).min().unwrap_or(0);
    let bookmarks = || members.iter().map(|it| &it.value.taken).chain(standing.map(|it| &it.taken));
    let start = bookmarks().filter(|it| it.position <= wanted).max_by_key(|it| it.position);
    let mut taken = start.unwrap_or(&community.origin).clone();
    if taken.position > last || taken.floor() < floor && standing.is_some_and(|it| it.hosting == *hosting) {
        return Err(lost_mail());
    } else if taken.floor() < floor {
        taken = Bookmark { position: floor, ..Bookmark::default() };
    }
    let is_first_main = application.hosts_main && !std::mem::replace(&mut community.has_had_main, true);
    let number = if is_first_main { 0 } else { community.joins + 1 };
    let key = format!("{}.node.{}", community.era, key_part(&roll::listed(hosting)));
    let member = Member {
        hosting: hosting.clone(),
        process: format!("process {} at {}", std::process::id(), server.client.server_info().client_ip),
        life: Life::Up,
        sender: standing.map_or(community.joins + 1, |it| it.sender),
        file: application.file(server),
        commits: standing.map_or(0, |it| it.commits),
        joined: 0,
        seen: 0,
        pages: 0,
        taken,
        rest: None,
    };
    let revision = match members.iter().find(|it| it.key == key) {
        Some(earlier) => earlier.revision,
        None => server.bytes(&key).await?.filter(|it| it.value.is_empty()).map_or(0, |it| it.revision),
    };
    Ok(Seat {
        is_restart: standing.is_some() || members.iter().any(|it| it.value.overlap(hosting).is_some()),
        now: bookmarks().map(|it| it.now).max().unwrap_or(0),
        member: Kept { key, revision, value: member },
        community,
        number,
        takers,
        last,
        leased: Instant::now(),
    })
}

pub fn lost_mail() -> Fault {
    Fault::Fatal(format!("the server has lost part of the community's stream\n  {START_OVER}"))
}

fn page_key(member: &str, page: usize) -> String {
    format!("{}.{page}", member.replacen(".node.", ".declarations.", 1))
}
