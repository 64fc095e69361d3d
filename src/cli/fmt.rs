//! `tila fmt`.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::UTF_8;
use indexmap::IndexSet;
use walkdir::{DirEntry, WalkDir};

use super::{FAILED, Status, misused, print, remark, show_diagnostics};
use crate::driver::{self, Unreadable};
use crate::formats::file::{MAX_SOURCE, decode, encode_like, read_bytes};
use crate::source::{Diagnostic, File, Sources, count, has_extension, printable};
use crate::tils::is_script;
use crate::value::Notation;
use crate::{bindings, formatter};

#[derive(clap::Args)]
pub struct Arguments {
    /// Files, and folders to search for them. `-` formats stdin to stdout
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
    /// Change nothing: list the files that are not formatted, and fail if there are any
    #[arg(long)]
    check: bool,
    /// Also rewrite constructions into this notation, where the checker finds that they mean the same
    #[arg(long, value_enum)]
    notation: Option<Target>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Target {
    /// '['+ x '1]
    Til,
    /// '(x + 1)
    Plain,
}

const STDIN: &str = "-";

pub fn fmt(arguments: Arguments) -> Status {
    let (mut files, mut status) = (IndexSet::new(), 0);
    for path in &arguments.paths {
        for found in sources_in(path) {
            match found {
                Ok(file) => _ = files.insert(file),
                Err(unreadable) => status = misused(unreadable),
            }
        }
    }
    let (mut changed, mut is_complete) = (0, status == 0);
    for path in &files {
        match driver::with_stack(|| format_file(path, &arguments)) {
            Ok(is_changed) => changed += usize::from(is_changed),
            Err(failure) => (status, is_complete) = (status.max(failure), false),
        }
    }
    let all = count(files.len(), "file");
    match (arguments.check, changed) {
        (false, _) if files.contains(Path::new(STDIN)) => {}
        (_, 0) if !is_complete => {}
        (_, 0) => remark(&format!("nothing to change in {all}\n")),
        (true, _) => remark(&format!("{changed} of {all} would change; `tila fmt` formats them\n")),
        (false, _) => remark(&format!("formatted {changed} of {all}\n")),
    }
    Ok(if arguments.check && changed > 0 { status.max(FAILED) } else { status })
}

/// A file that is named counts whatever it is called, unless it is plainly of another sort.
fn sources_in(path: &Path) -> Vec<Result<PathBuf, Unreadable>> {
    let is_tila = |path: &Path| has_extension(path, "agent") || is_script(path);
    if path == Path::new(STDIN) || !path.is_dir() {
        let is_foreign = driver::is_source(path) && !is_tila(path);
        return vec![if is_foreign {
            Err(Unreadable::new(path, "it is not Tila source"))
        } else {
            Ok(path.into())
        }];
    }
    let is_searched = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with('.') && name != "target"
    };
    let source = |entry: Result<DirEntry, walkdir::Error>| match entry {
        Ok(entry) => {
            let path = entry.path().strip_prefix(".").unwrap_or(entry.path());
            (is_tila(path) && path.is_file()).then(|| Ok(path.into()))
        }
        Err(error) => Some(Err(Unreadable::new(error.path().unwrap_or(path), error.io_error()?))),
    };
    WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_searched).filter_map(source).collect()
}

/// Whether the file was not formatted yet.
fn format_file(path: &Path, arguments: &Arguments) -> Result<bool, u8> {
    let is_stdin = path == Path::new(STDIN);
    let path = if is_stdin { Path::new("<stdin>") } else { path };
    let bytes = if is_stdin { read_stdin(path) } else { read_bytes(path, MAX_SOURCE) }.map_err(misused)?;
    let mut sources = Sources::default();
    let file =
        sources.add(path.display().to_string(), decode(path, bytes.clone(), UTF_8).map_err(misused)?, false);
    let rewritten = match arguments.notation.filter(|_| !is_script(path)) {
        Some(Target::Til) => Some(in_notation(&file, Notation::Til, &mut sources)?),
        Some(Target::Plain) => Some(in_notation(&file, Notation::Plain, &mut sources)?),
        None => None,
    };
    let text = formatter::format(rewritten.as_ref().unwrap_or(&file)).map_err(|it| refuse(&it, &sources))?;
    let is_changed = text != file.text;
    if arguments.check {
        print(&first_change(&file.name, &file.text, &text).unwrap_or_default())?;
    } else if is_stdin {
        print(&text)?;
    } else if is_changed {
        bindings::replace_file(path, &encode_like(&bytes, &text))
            .map_err(|error| misused(format!("cannot write `{}`: {error}", path.display())))?;
    }
    Ok(is_changed)
}

fn in_notation(file: &Arc<File>, notation: Notation, sources: &mut Sources) -> Result<Arc<File>, u8> {
    let sites = formatter::sites(file, notation).map_err(|diagnostics| refuse(&diagnostics, sources))?;
    if sites.is_empty() {
        return Ok(file.clone());
    }
    let rewritten = driver::notation::rewrite(file, &sites, notation).map_err(|checked| {
        refuse(checked.diagnostics(), checked.sources());
        remark(&format!("`{}` is left as it is: `--notation` needs a program without errors\n", file.name));
        FAILED
    })?;
    for span in rewritten.kept {
        remark(&format!("{}: this construction keeps its notation\n", sources.place(span)));
    }
    Ok(sources.add(&*file.name, rewritten.text, false))
}

fn refuse(diagnostics: &[Diagnostic], sources: &Sources) -> u8 {
    show_diagnostics(diagnostics, sources);
    FAILED
}

fn read_stdin(name: &Path) -> Result<Vec<u8>, Unreadable> {
    let mut bytes = Vec::new();
    match std::io::stdin().take(MAX_SOURCE + 1).read_to_end(&mut bytes) {
        Ok(length) if length as u64 <= MAX_SOURCE => Ok(bytes),
        Ok(_) => Err(Unreadable::new(name, format!("it is larger than {} MiB", MAX_SOURCE >> 20))),
        Err(error) => Err(Unreadable::new(name, error)),
    }
}

/// The first line that differs, as it is and as it would be.
fn first_change(name: &str, old: &str, new: &str) -> Option<String> {
    const SHOWN: usize = 160;
    let [mut old, mut new] = [old, new].map(|text| text.split_inclusive('\n'));
    let pairs = std::iter::from_fn(|| Some([old.next(), new.next()]).filter(|pair| *pair != [None, None]));
    let (number, pair) = (1..).zip(pairs).find(|(_, [old, new])| old != new)?;
    let show = |(sign, line): (char, Option<&str>)| {
        let whole = line?.strip_suffix('\n');
        let start: String = whole.or(line)?.chars().take(SHOWN).collect();
        Some(format!(
            "  {sign} {}{}\n",
            printable(&start),
            if whole.is_some() { "" } else { "  (no line break)" }
        ))
    };
    Some(format!(
        "{name}:{number}: not formatted\n{}",
        ['-', '+'].into_iter().zip(pair).filter_map(show).collect::<String>()
    ))
}
