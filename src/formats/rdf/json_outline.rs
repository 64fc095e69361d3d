//! Where the triples of a JSON-LD file were written, which its parser does not tell.
//!
//! A subject's object is found by its `@id`, or by the key that holds it, and a predicate's key by its
//! local name. A key that the context renames is not found, and the object's own line stands for it.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::sink::{MAX_DEPTH, Outcome, Place, Sink};
use super::terms::Kind;
use super::vocabulary::rdf;
use super::{Node, split_iri};
use crate::source::Code;

#[derive(Default)]
pub struct Outline<'a> {
    objects: Vec<Object<'a>>,
    keys: Vec<Key<'a>>,
}

struct Object<'a> {
    /// Its `@id`, or else its opening brace.
    place: Place,
    id: Option<&'a str>,
    /// Neither a value nor a list.
    is_node: bool,
    /// The key that it is a value of.
    holder: Option<usize>,
}

struct Key<'a> {
    name: &'a str,
    place: Place,
    object: usize,
}

fn local_name(name: &str) -> &str {
    split_iri(name).1.trim_start_matches('@')
}

impl<'a> Outline<'a> {
    /// Malformed JSON gives some outline too, and the parser then reports it.
    pub fn of(sink: &Sink<'a>) -> Outcome<Outline<'a>> {
        let (text, bytes) = (sink.text, sink.text.as_bytes());
        let mut outline = Outline::default();
        // For each open bracket, the innermost object and key outside it.
        let mut open = Vec::new();
        let (mut object, mut key, mut at) = (None::<usize>, None::<usize>, 0);
        while at < bytes.len() {
            let start = at;
            at += 1;
            match bytes[start] {
                b'{' | b'[' if open.len() == MAX_DEPTH => {
                    let message = format!("values are nested more than {MAX_DEPTH} deep");
                    return Err(sink.fault(Code::OntologyTooLarge, start..at, message));
                }
                b'[' => open.push((object, key)),
                b'{' => {
                    open.push((object, key));
                    let is_wrapper = |key: &&Key| matches!(key.name, "@list" | "@set");
                    let wrapper = key.map(|key| &outline.keys[key]).filter(is_wrapper);
                    let holder = wrapper.map_or(key, |key| outline.objects[key.object].holder);
                    (object, key) = (Some(outline.objects.len()), None);
                    outline.objects.push(Object { place: start..at, id: None, is_node: true, holder });
                }
                b'}' | b']' => (object, key) = open.pop().unwrap_or_default(),
                b'"' => {
                    while at < bytes.len() && bytes[at] != b'"' {
                        at += if bytes[at] == b'\\' { 2 } else { 1 };
                    }
                    at += 1;
                    let (Some(rest), Some(object)) = (text.get(at..), object) else { continue };
                    let (string, place) = (&text[start + 1..at - 1], start..at);
                    if rest.trim_ascii_start().starts_with(':') {
                        outline.objects[object].is_node &= !matches!(string, "@value" | "@list" | "@set");
                        key = Some(outline.keys.len());
                        outline.keys.push(Key { name: string, place, object });
                    } else if key.is_some_and(|key| matches!(outline.keys[key].name, "@id" | "id")) {
                        (outline.objects[object].id, outline.objects[object].place) = (Some(string), place);
                    }
                }
                _ => {}
            }
        }
        Ok(outline)
    }

    pub fn start(&self) -> Place {
        self.objects.first().map_or(0..0, |object| object.place.clone())
    }

    /// The key that a message of the parser names, if there is only one such, and otherwise the start.
    pub fn mentioned_in(&self, message: &str) -> Place {
        let words = message.split(|it: char| it.is_whitespace() || "'\",".contains(it));
        let only = |word: &str| {
            let mut keys = self.keys.iter().filter(|key| key.name == word);
            keys.next().filter(|_| keys.next().is_none()).map(|key| key.place.clone())
        };
        words.take(40).find_map(only).unwrap_or(self.start())
    }

    /// Sets the span of each triple from the `first` on.
    pub fn place_triples(&self, sink: &mut Sink, first: usize, prefixes: &HashMap<&str, &str>) {
        /// How many of the objects that describe one subject are searched.
        const SEARCHED: usize = 16;
        let mut keys = HashMap::default();
        let mut sizes = vec![0; self.objects.len()];
        for (index, key) in self.keys.iter().enumerate() {
            keys.entry((key.object, local_name(key.name))).or_insert(index);
            sizes[key.object] += 1;
        }
        // Each subject's objects, and each key's values that have no `@id`.
        let mut homes = HashMap::<Node, Vec<usize>>::default();
        let mut nameless = HashMap::<usize, VecDeque<usize>>::default();
        for (index, object) in self.objects.iter().enumerate() {
            match (object.id, object.holder) {
                (Some(id), _) if sizes[index] > 1 => {
                    node_of(sink, id, prefixes)
                        .into_iter()
                        .for_each(|it| homes.entry(it).or_default().push(index));
                }
                (None, Some(key)) if object.is_node => nameless.entry(key).or_default().push_back(index),
                _ => {}
            }
        }
        let mut unplaced = HashMap::<Node, Vec<usize>>::default();
        for (index, triple) in sink.builder.triples.iter().enumerate().skip(first) {
            unplaced.entry(triple.subject).or_default().push(index);
        }
        // A subject, and for a cell of a list the key that holds the list.
        let mut pending = Vec::from_iter(homes.keys().map(|&subject| (subject, None)));
        pending.sort_unstable();
        while let Some((subject, list)) = pending.pop() {
            let objects = homes.remove(&subject).unwrap_or_default();
            for index in unplaced.remove(&subject).unwrap_or_default() {
                let triple = sink.builder.triples[index];
                let name = local_name(sink.builder.terms.text(triple.predicate));
                let key =
                    list.or(objects.iter().take(SEARCHED).find_map(|&it| keys.get(&(it, name)).copied()));
                let place = key
                    .map(|key| &self.keys[key].place)
                    .or(objects.first().map(|&it| &self.objects[it].place));
                sink.builder.triples[index].span =
                    place.map_or(triple.span, |place| sink.span(place.clone()));
                if sink.builder.terms.kind(triple.object) == Kind::Blank
                    && !homes.contains_key(&triple.object)
                    && let Some(inner) = unplaced.get(&triple.object)
                {
                    let is_cell = matches!(sink.builder.triples[inner[0]].predicate, rdf::FIRST | rdf::REST);
                    let value = key.filter(|_| !is_cell).and_then(|key| nameless.get_mut(&key)?.pop_front());
                    homes.insert(triple.object, Vec::from_iter(value));
                    pending.push((triple.object, key.filter(|_| value.is_none())));
                }
            }
        }
    }
}

fn node_of(sink: &Sink, id: &str, prefixes: &HashMap<&str, &str>) -> Option<Node> {
    let iri = match id.split_once(':') {
        Some(("_", label)) => return sink.labelled(label),
        Some((prefix, local)) => {
            prefixes.get(prefix).map_or(id.into(), |namespace| [namespace, local].concat())
        }
        None => oxiri::Iri::parse(&*sink.base_iri).ok()?.resolve(id).ok()?.into_inner(),
    };
    sink.builder.terms.find(Kind::Iri, &iri)
}
