//! How to run each peer on a workload.

use crate::measure::Invocation;

const SOURCES: &str = "examples/bench/peers";
const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// Loads the programs and calls `main`. It leaves without tearing down working memory, which takes long.
const CLIPS_64: &str = "import clips, os, sys; e = clips.Environment(); e.load(sys.argv[1]); e.load(sys.argv[2]); \
                        e.eval(sys.argv[3]); sys.stdout.flush(); os._exit(0)";

#[derive(Clone, Copy)]
pub enum Peer {
    /// With its module and its flags.
    Erlang(&'static str, &'static str),
    Clips64(&'static str),
    Clips630(&'static str),
    Prolog,
    Ascent,
    Lua,
    LuaJit,
    /// Another of the programs in Tila, which does the same job by hand.
    ByHand(&'static str),
}

impl Peer {
    pub fn name(self) -> &'static str {
        match self {
            Peer::Erlang(..) => "Erlang",
            Peer::Clips64(_) => "CLIPS 6.4",
            Peer::Clips630(_) => "CLIPS 6.30",
            Peer::Prolog => "SWI-Prolog",
            Peer::Ascent => "ascent (compiled)",
            Peer::Lua => "Lua 5.4",
            Peer::LuaJit => "LuaJIT",
            Peer::ByHand(_) => "Tila, by hand",
        }
    }

    /// `None`, with a notice, if the peer is not installed.
    pub fn invocation(self, workload: &str, arguments: &str) -> Option<Invocation> {
        self.prepare(workload, arguments)
            .inspect_err(|error| eprintln!("skipping {}: {error}", self.name()))
            .ok()
    }

    fn prepare(self, workload: &str, arguments: &str) -> Result<Invocation, String> {
        let source = |file: &str| format!("{SOURCES}/{file}");
        let with_arguments =
            |words: &[&str]| Invocation::of(words.iter().copied().chain(arguments.split_whitespace()));
        let ready = |words: &[&str]| Invocation::of(words.iter().copied()).run().map(drop);
        Ok(match self {
            Peer::ByHand(program) => Invocation::tila(&format!("examples/bench/{program}.agent"), arguments),
            Peer::Erlang(module, flags) => {
                ready(&["erlc", "-o", SCRATCH, &source(&format!("{module}.erl"))])?;
                let flags: Vec<&str> = flags.split_whitespace().collect();
                with_arguments(
                    &[&["erl", "-noshell", "-pa", SCRATCH], &flags[..], &["-run", module, "main"]].concat(),
                )
            }
            Peer::Clips64(program) => {
                ready(&["python3", "-c", "import clips"])?;
                Invocation::of([
                    "python3",
                    "-c",
                    CLIPS_64,
                    &source("rand.clp"),
                    &source(&format!("{program}.clp")),
                    &format!("(main {arguments})"),
                ])
            }
            Peer::Clips630(program) => {
                let (batch, commands) = (
                    format!("{SCRATCH}/{program}.bat"),
                    format!("(load* \"{SOURCES}/{program}.clp\")\n(main {arguments})\n(exit)\n"),
                );
                std::fs::write(&batch, commands).map_err(|error| error.to_string())?;
                ready(&["clips", "-f2", &batch])?;
                Invocation::of(["clips", "-f2", &batch])
            }
            Peer::Prolog => {
                ready(&["swipl", "--version"])?;
                with_arguments(&["swipl", "-O", &source("closure.pl"), workload])
            }
            Peer::Ascent => {
                ready(&[
                    env!("CARGO"),
                    "build",
                    "--release",
                    "--manifest-path",
                    &source("ascent/Cargo.toml"),
                    "--target-dir",
                    SCRATCH,
                ])?;
                with_arguments(&[&format!("{SCRATCH}/release/with-ascent"), workload])
            }
            Peer::Lua | Peer::LuaJit => {
                let lua = if matches!(self, Peer::Lua) { "lua5.4" } else { "luajit" };
                ready(&[lua, "-v"])?;
                if arguments.is_empty() {
                    with_arguments(&[lua, &source("hello.lua")])
                } else {
                    with_arguments(&[lua, &source("compute.lua"), workload])
                }
            }
        })
    }
}
