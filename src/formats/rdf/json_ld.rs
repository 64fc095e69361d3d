//! JSON-LD.

use oxrdfio::{JsonLdProfileSet, RdfFormat, RdfParser};

use super::sink::{Outcome, Sink};

pub fn read(sink: &mut Sink) -> Outcome {
    let parser = RdfParser::from_format(RdfFormat::JsonLd { profile: JsonLdProfileSet::empty() });
    let mut parser = parser.with_base_iri(&sink.base_iri).expect("a path is escaped").for_slice(sink.text);
    let start = sink.line(0);
    for quad in parser.by_ref() {
        let quad = quad.map_err(|error| {
            let place = error.location().map(|it| it.start.offset as usize..it.end.offset as usize);
            sink.malformed(place.unwrap_or(start.clone()), error)
        })?;
        sink.add(quad.as_ref().into(), start.clone())?;
    }
    Ok(())
}
