//! Between the paths of local files and IRIs.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b':');

pub fn file_iri(path: &Path) -> String {
    let path = crate::source::disk::identity(path);
    let path = path.to_string_lossy().replace(MAIN_SEPARATOR, "/");
    format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))
}

/// The path of a `file:` IRI. One that names a host is not local.
pub fn local_path(iri: &str) -> Option<PathBuf> {
    let path = iri.strip_prefix("file:")?.split('#').next()?;
    let path = unescape(path.strip_prefix("//").unwrap_or(path));
    let rest = path.strip_prefix('/').filter(|rest| !rest.starts_with(['/', '\\']))?;
    Some(if Path::new(rest).is_absolute() { rest.into() } else { path.into() })
}

pub fn unescape(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The last segment of an IRI, which a downloaded copy is likely to be named after.
pub fn file_name(iri: &str) -> String {
    let path = unescape(iri.split(['#', '?']).next().unwrap_or_default());
    path.trim_end_matches('/').rsplit(['/', '\\', ':']).next().unwrap_or_default().into()
}

/// An ontology's IRI, without what people vary when they mean the same one.
pub fn identity(iri: &str) -> &str {
    iri.trim_start_matches("https://").trim_start_matches("http://").trim_end_matches(['#', '/'])
}
