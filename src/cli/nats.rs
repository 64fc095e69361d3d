//! `tila run --nats`.

use std::path::PathBuf;
use std::rc::Rc;

use super::misused;
use crate::bytecode::Program;
use crate::driver::state::State;
use crate::driver::{Checked, World};
#[cfg(feature = "nats")]
use crate::{
    driver::Transcript,
    driver::network::nats::{self, Access, Membership, Settings},
    runtime::Detached,
    runtime::nodes::{Hosted, Part, hosted_kinds},
};

const HEADING: &str = "Nodes";

/// How to reach a server, and which of its communities is meant.
#[derive(clap::Args, Default)]
pub struct Server {
    /// Join a community on this NATS server. A login may also be in NATS_USER and NATS_PASSWORD, or NATS_TOKEN
    #[arg(long, value_name = "URL", help_heading = HEADING)]
    pub nats: Option<String>,
    /// The community's name [default: one made from the names of the program's agents]
    #[arg(long, value_name = "NAME", requires = "nats", help_heading = HEADING)]
    pub community: Option<String>,
    /// Log in with this credentials file [default: NATS_CREDS]
    #[arg(long, value_name = "FILE", requires = "nats", help_heading = HEADING)]
    nats_creds: Option<PathBuf>,
    /// Use TLS, and trust the authorities in this PEM file [default: NATS_CA]
    #[arg(long, value_name = "FILE", requires = "nats", help_heading = HEADING)]
    nats_ca: Option<PathBuf>,
    /// Use TLS, and show the server this certificate [default: NATS_CERT]
    #[arg(long, value_name = "FILE", requires = "nats", help_heading = HEADING)]
    nats_cert: Option<PathBuf>,
    /// The private key of that certificate [default: NATS_KEY]
    #[arg(long, value_name = "FILE", requires = "nats", help_heading = HEADING)]
    nats_key: Option<PathBuf>,
}

#[derive(clap::Args, Default)]
pub struct Node {
    #[command(flatten)]
    pub server: Server,
    /// Run only these agents here, such as Main, Probe, 'Probe(7)' or the share Probe:1/3
    #[arg(long, value_name = "NAME", num_args = 1.., requires = "nats", help_heading = HEADING)]
    host: Vec<String>,
    /// Run all agents here but those of these kinds
    #[arg(long, value_name = "NAME", num_args = 1.., requires = "nats", conflicts_with = "host", help_heading = HEADING)]
    except: Vec<String>,
    /// Stay up for other programs when the community has nothing left to do
    #[arg(long, requires = "nats", help_heading = HEADING)]
    serve: bool,
    /// First drop the mail that earlier runs have left on the server, unless a node is up
    #[arg(long, requires = "nats", help_heading = HEADING)]
    afresh: bool,
}

#[cfg(feature = "nats")]
impl Server {
    /// `None` without `--nats`.
    pub fn access(&self) -> Result<Option<Access>, u8> {
        let Some(url) = self.nats.clone() else { return Ok(None) };
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let text = |name| variable(name).map(|value| value.to_string_lossy().into_owned());
        let file = |flag: &Option<PathBuf>, name| flag.clone().or_else(|| variable(name).map(PathBuf::from));
        let (certificate, key) = (file(&self.nats_cert, "NATS_CERT"), file(&self.nats_key, "NATS_KEY"));
        if certificate.is_some() != key.is_some() {
            return Err(misused("a client certificate needs both `--nats-cert` and `--nats-key`"));
        }
        Ok(Some(Access {
            url,
            user: text("NATS_USER"),
            password: text("NATS_PASSWORD"),
            token: text("NATS_TOKEN"),
            credentials: file(&self.nats_creds, "NATS_CREDS"),
            authority: file(&self.nats_ca, "NATS_CA"),
            certificate: certificate.zip(key),
        }))
    }
}

#[cfg(feature = "nats")]
impl Node {
    /// Makes the run in this world a node, if it is to be one.
    pub fn join(
        self,
        (checked, program): (&Checked, &Rc<Program>),
        world: &mut World,
        state: Option<&mut State>,
        until: Option<i64>,
    ) -> Result<Option<Membership>, u8> {
        let Some(access) = self.server.access()? else { return Ok(None) };
        let kinds = whole_kinds(program);
        let hosting = self.hosting(program, &kinds).map_err(misused)?;
        let Node { server: Server { community, .. }, serve: is_serving, afresh: is_afresh, .. } = self;
        let settings = Settings {
            access,
            community,
            hosting,
            kinds,
            is_serving,
            is_afresh,
            until,
            remark: super::remark,
        };
        let membership = nats::join(settings, checked, world, state).map_err(misused)?;
        leave_at_signals(membership.interrupter()).map_err(misused)?;
        Ok(Some(membership))
    }

    fn hosting(&self, program: &Rc<Program>, kinds: &[Hosted]) -> Result<Vec<Hosted>, String> {
        let mut host = Transcript::new(World::simulated(0, Vec::new()));
        let mut program = Detached::new(program.clone(), &mut host);
        let words = self.host.iter().chain(&self.except);
        // Only a key has commas of its own.
        let names = words.flat_map(|word| word.split(|it| it == ',' && !word.contains('(')));
        let named = names.filter(|name| !name.is_empty()).map(|name| program.hosted(name));
        let named = named.collect::<Result<Vec<_>, _>>()?;
        if let Some(part) = named.iter().find(|it| it.part != Part::All && !self.except.is_empty()) {
            return Err(format!("`--except` takes whole kinds, and `{part}` is part of one"));
        }
        let hosting = match self.host.is_empty() {
            true => kinds.iter().filter(|kind| !named.contains(kind)).cloned().collect(),
            false => named,
        };
        if hosting.is_empty() { Err("this node would host no agent".into()) } else { Ok(hosting) }
    }
}

/// Every kind that needs a host.
#[cfg(feature = "nats")]
pub fn whole_kinds(program: &Program) -> Vec<Hosted> {
    let whole = |kind| Hosted { kind: (*program.schema.kinds[kind].name).into(), part: Part::All };
    hosted_kinds(program).map(whole).collect()
}

/// The status is a shell's for the signal. A second signal ends the process at once.
#[cfg(feature = "nats")]
fn leave_at_signals(interrupt: impl Fn(u8) + Send + 'static) -> std::io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let listen = move || {
        let mut signals = signals.forever();
        signals.next().into_iter().for_each(|signal| interrupt(128 + signal as u8));
        _ = signals.next().map(signal_hook::low_level::emulate_default_handler);
    };
    std::thread::Builder::new().spawn(listen).map(drop)
}

#[cfg(feature = "nats")]
pub fn finish(membership: Option<Membership>) -> Result<(), u8> {
    membership.map_or(Ok(()), Membership::finish).map_err(|why| {
        super::remark(&format!("error: {why}\n"));
        super::FAILED
    })
}

#[cfg(not(feature = "nats"))]
impl Node {
    pub fn join(
        self,
        _: (&Checked, &Rc<Program>),
        _: &mut World,
        _: Option<&mut State>,
        _: Option<i64>,
    ) -> Result<Option<std::convert::Infallible>, u8> {
        self.server.nats.map_or(Ok(None), |_| Err(misused(crate::source::left_out("nats"))))
    }
}

#[cfg(not(feature = "nats"))]
pub fn finish(_: Option<std::convert::Infallible>) -> Result<(), u8> {
    Ok(())
}
