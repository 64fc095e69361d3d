//! Puts the page together as one document that needs nothing else. Its modules go in through an import
//! map, so no bundler is needed.

use std::io;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Value as Json, json};

/// What would end a `data:` URL, or be read as an escape in it.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b'#').add(b'?');

macro_rules! modules {
    ($($name:literal)*) => { [$((concat!("tila/", $name), include_str!(concat!("page/", $name, ".js")))),*] };
}

const MODULES: &[(&str, &str)] = &modules!(
    "agent" "control" "dom" "format" "gantt" "graph" "main" "nodes" "reports" "sequence" "society" "source" "state"
    "statistics" "transport" "widgets"
);

/// Each needs those before it.
const D3: [&str; 4] = [
    include_str!("page/vendor/d3-dispatch.min.js"),
    include_str!("page/vendor/d3-quadtree.min.js"),
    include_str!("page/vendor/d3-timer.min.js"),
    include_str!("page/vendor/d3-force.min.js"),
];

/// With an archive, the page takes its answers from that and may connect to nothing.
pub fn html(archive: Option<&Json>) -> io::Result<String> {
    let url = |code| format!("data:text/javascript;charset=utf-8,{}", utf8_percent_encode(code, ESCAPED));
    let imports = Json::from_iter(MODULES.iter().map(|&(name, code)| (name, url(code))));
    let (nonce, connects) = (secret()?, if archive.is_some() { "'none'" } else { "'self'" });
    Ok(format!(
        include_str!("page/index.html"),
        policy = format_args!(
            "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src data:; \
             connect-src {connects}; base-uri 'none'; form-action 'none'"
        ),
        nonce = nonce,
        style = include_str!("page/style.css"),
        licence = include_str!("page/vendor/LICENSE"),
        d3 = D3.join("\n"),
        imports = inert(&json!({ "imports": imports })),
        archive = inert(archive.unwrap_or(&Json::Null)),
    ))
}

/// JSON that cannot end the script element that holds it.
fn inert(json: &Json) -> String {
    json.to_string().replace('<', "\\u003c")
}

/// 128 bits from the operating system.
pub fn secret() -> io::Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
