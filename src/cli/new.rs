//! `tila new`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{FAILED, Status, for_shell, misused, print, remark};
use crate::source::{enumerate_names, has_extension, printable};

#[derive(clap::Args)]
pub struct Arguments {
    /// The project's folder, which is made if it is missing
    #[arg(value_name = "NAME", value_hint = clap::ValueHint::DirPath)]
    folder: PathBuf,
    /// Start from a copy of this example
    #[arg(long, value_enum)]
    example: Option<Example>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Example {
    /// Two expert systems diagnose a particle accelerator
    Cern,
    /// A dispatcher executes a driver's closure to find a parking place
    Parking,
    /// Walkers exchange rules while they see each other
    Visibility,
    /// English, Dutch and sealed-bid auctions on one market
    Auctions,
    /// Firms plan, contract out, and recover when a supplier fails
    SupplyChain,
}

/// The name and the text of each file.
type Files = &'static [(&'static str, &'static str)];

macro_rules! files {
    ($folder:literal: $($name:literal)*) => {
        &[$((concat!($name, ".agent"), include_str!(concat!("../../", $folder, "/", $name, ".agent")))),*]
    };
}

fn files(example: Option<Example>) -> Files {
    match example {
        None => files!("src/cli/starter": "main" "tests"),
        Some(Example::Cern) => files!(
            "examples/cern": "main" "tests" "accelerator" "cooperation" "experiment" "ontology" "operator" "table"
        ),
        Some(Example::Parking) => files!("examples/parking": "main" "tests" "dispatcher" "driver" "ontology"),
        Some(Example::Visibility) => {
            files!("examples/visibility": "main" "tests" "ontology" "terrain" "walk" "walker")
        }
        Some(Example::Auctions) => files!("examples/auctions": "main" "tests" "market"),
        Some(Example::SupplyChain) => files!("examples/supply-chain": "main" "tests" "firms" "ontology"),
    }
}

pub fn new(Arguments { folder, example }: Arguments) -> Status {
    let (files, shown) = (files(example), printable(&folder.to_string_lossy()));
    let refused = |why: &str| Err(misused(format!("cannot start a project in `{shown}`: {why}")));
    // A link counts even if it leads nowhere.
    let exists = |path: &Path| path.symlink_metadata().is_ok();
    let taken = listed(files.iter().filter(|(name, _)| exists(&folder.join(name))));
    if !taken.is_empty() {
        return refused(&format!("it already has {taken}"));
    } else if !folder.is_dir() && exists(&folder) {
        return refused("it is not a folder");
    } else if !folder.is_dir() && has_extension(&folder, "agent") {
        return refused("a project is a folder, so leave out `.agent`");
    }
    write(&folder, files).map_err(|error| {
        remark(&format!("error: cannot write the project in `{shown}`: {error}\n"));
        FAILED
    })?;
    // An example may take hours on the real clock.
    let flags = if example.is_some() { " --simulate" } else { "" };
    print(&format!(
        "Made {} in `{shown}`. Next:\n\n{}  tila run main.agent{flags}\n  tila test tests.agent\n",
        listed(files.iter()),
        entering(&folder).unwrap_or_default()
    ))
}

fn listed<'a>(files: impl Iterator<Item = &'a (&'a str, &'a str)>) -> String {
    enumerate_names(files.map(|(name, _)| name), "and")
}

/// Writes all the files or none, so that the command can be tried again.
fn write(folder: &Path, files: Files) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    let mut made = Vec::new();
    let written = files.iter().try_for_each(|(name, text)| {
        let mut file = File::create_new(folder.join(name))?;
        made.push(folder.join(name));
        file.write_all(text.as_bytes())
    });
    written.inspect_err(|_| made.iter().for_each(|path| _ = fs::remove_file(path)))
}

/// The line that takes a shell to the folder, unless it is there.
fn entering(folder: &Path) -> Option<String> {
    let name = printable(&folder.to_string_lossy());
    // `cd` would take these for a flag, or for a place in its own stack.
    let prefix = if name.starts_with(['-', '+']) { "./" } else { "" };
    let is_there = crate::source::is_same_file(folder, Path::new("."));
    (!is_there).then(|| format!("  cd {prefix}{}\n", for_shell(&name)))
}
