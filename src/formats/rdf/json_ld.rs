//! JSON-LD. A context that is named by its address is read from a local copy, or not at all.

use std::path::Path;

use oxrdfio::{JsonLdProfileSet, LoadedDocument, RdfFormat, RdfParser, RdfSyntaxError};
use serde_json::Value;

use super::json_outline::Outline;
use super::location::{file_name, local_path};
use super::sink::{Outcome, Sink};
use crate::formats::file::read_text;
use crate::source::{Code, Diagnostic};

/// The parser follows references eight deep, and afresh each time, so their number must stay small.
const MAX_CONTEXT_REFERENCES: usize = 4;
/// How the parser words a failure of `load_context`.
const NOT_LOADED: &str = "Failed to load remote context ";

pub fn read(sink: &mut Sink) -> Outcome {
    let outline = Outline::of(sink)?;
    let format = RdfFormat::JsonLd { profile: JsonLdProfileSet::empty() };
    let parser = RdfParser::from_format(format).with_base_iri(&sink.base_iri).expect("a path is escaped");
    let folder = sink.path.with_file_name("");
    let mut parser = parser.for_slice(sink.text).with_document_loader(move |url| {
        Ok(LoadedDocument { url: url.into(), content: load_context(&folder, url)?.into(), format })
    });
    let (first, start) = (sink.builder.triples.len(), outline.start());
    let mut prefixes = Vec::new();
    while let Some(quad) = parser.next() {
        let quad = quad.map_err(|error| fault(sink, &outline, &error))?;
        // The outermost context is known only while its object is open.
        if sink.builder.triples.len() == first {
            prefixes.extend(parser.prefixes().map(|(prefix, iri)| (prefix.to_owned(), iri.to_owned())));
        }
        sink.add(quad.as_ref().into(), start.clone())?;
    }
    let prefixes = prefixes.iter().map(|(prefix, iri)| (&**prefix, &**iri));
    sink.prefixes(prefixes.clone());
    outline.place_triples(sink, first, &prefixes.collect());
    Ok(())
}

fn load_context(folder: &Path, url: &str) -> Result<String, String> {
    let copies = ["", ".jsonld", ".json"].map(|extension| folder.join([&file_name(url), extension].concat()));
    let path = local_path(url).into_iter().chain(copies).find(|path| crate::source::disk::is_file(path));
    let text = read_text(&path.ok_or("it is not among the local files")?).map_err(|it| it.to_string())?;
    match references(&serde_json::from_str(&text).map_err(|error| format!("its copy is not JSON: {error}"))?)
    {
        ..=MAX_CONTEXT_REFERENCES => Ok(text),
        _ => Err(format!("it refers to more than {MAX_CONTEXT_REFERENCES} others")),
    }
}

/// How many contexts a context names by their addresses.
fn references(value: &Value) -> usize {
    let named = |value: &Value| match value {
        Value::Array(items) => items.iter().filter(|item| item.is_string()).count(),
        value => value.is_string().into(),
    };
    match value {
        Value::Array(items) => items.iter().map(references).sum(),
        Value::Object(members) => {
            let here = ["@context", "@import"].into_iter().filter_map(|key| members.get(key)).map(named);
            here.chain(members.values().map(references)).sum()
        }
        _ => 0,
    }
}

fn fault(sink: &Sink, outline: &Outline, error: &RdfSyntaxError) -> Box<Diagnostic> {
    let message = error.to_string();
    if let Some(location) = error.location() {
        // The parser's own words for the place would repeat it.
        let words = message.strip_prefix("Parser error").and_then(|rest| rest.split_once(": "));
        let place = location.start.offset as usize..location.end.offset as usize;
        return sink.malformed(place, words.map_or(&*message, |(_, words)| words));
    }
    let Some((url, why)) = message.strip_prefix(NOT_LOADED).and_then(|rest| rest.split_once(": ")) else {
        return sink.malformed(outline.mentioned_in(&message), message);
    };
    let written = [url, &file_name(url)].into_iter().find_map(|it| sink.text.find(&format!("{it}\"")));
    let place = written.map_or(outline.start(), |at| sink.line(at));
    let mut fault =
        sink.fault(Code::MissingContext, place, format!("the context <{url}> cannot be used: {why}"));
    let name = file_name(url);
    let name = if name.ends_with(".jsonld") || name.ends_with(".json") { name } else { name + ".jsonld" };
    fault.note("nothing is ever fetched, and without its context the file's terms have no meaning");
    fault.help(format!("keep a copy of the context beside this file, as `{name}`"));
    fault
}
