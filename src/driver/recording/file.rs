//! The file of a recording: a first line, then blocks, each with its length and its checksum.

use std::cell::RefCell;
use std::fs::{File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::Path;
use std::rc::Rc;

use super::Header;
use crate::runtime::recording::Writer;

const MAGIC: &str = "Tila recording ";
const VERSION: u32 = 1;
const PRIVATE: u32 = 0o600;
/// The length, its checksum, and that of the contents.
const PREFIX: usize = 16;

pub fn is_recording(path: &Path) -> bool {
    crate::source::disk::starts_with(path, MAGIC.as_bytes())
}

/// A recording that is being written. It keeps its first failure, and writes nothing after that.
#[derive(Clone)]
pub struct Reel(Rc<RefCell<io::Result<File>>>);

impl Reel {
    /// Replaces nothing but an empty file or another recording.
    pub fn create(path: &Path, header: &Header, masks_secrets: bool) -> io::Result<(Writer, Reel)> {
        let mut file =
            OpenOptions::new().write(true).create(true).truncate(false).mode(PRIVATE).open(path)?;
        let found = file.metadata()?;
        if found.is_file() {
            if found.len() > 0 && !is_recording(path) {
                return Err(io::Error::other("it exists, and is not a recording"));
            }
            file.set_permissions(Permissions::from_mode(PRIVATE))?;
            file.set_len(0)?;
        }
        file.write_all(format!("{MAGIC}{VERSION}\n").as_bytes())?;
        write_block(&mut file, &postcard::to_allocvec(header).map_err(io::Error::other)?)?;
        let reel = Reel(Rc::new(Ok(file).into()));
        let own = reel.clone();
        Ok((Writer::new(header.has_real_clock, masks_secrets, move |block| own.add(block)), reel))
    }

    fn add(&self, block: &[u8]) {
        let mut file = self.0.borrow_mut();
        if let Ok(Err(failure)) = file.as_mut().map(|file| write_block(file, block)) {
            *file = Err(failure);
        }
    }

    /// Why the recording stops before the run did, if it does.
    pub fn failure(&self) -> Option<String> {
        self.0.borrow().as_ref().err().map(io::Error::to_string)
    }
}

/// One write, so that a killed run seldom leaves half a block.
fn write_block(file: &mut File, contents: &[u8]) -> io::Result<()> {
    let length = (contents.len() as u64).to_le_bytes();
    let [own, other] = [&length, contents].map(|bytes| crc32fast::hash(bytes).to_le_bytes());
    file.write_all(&[&length[..], &own, &other, contents].concat())
}

/// The header, and the entries of all the whole blocks.
pub(super) fn read(path: &Path) -> Result<(Header, Vec<u8>), String> {
    let mut file = File::open(path).map_err(|error| error.to_string())?;
    let mut bytes = Vec::new();
    (&mut file).take(MAGIC.len() as u64).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if bytes != MAGIC.as_bytes() {
        return Err("it is not a recording; `tila run --record FILE` makes one".into());
    }
    file.read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    let cut = "it is cut short before the end of the program that it holds";
    let line_end = memchr::memchr(b'\n', &bytes).ok_or(cut)?;
    match String::from_utf8_lossy(&bytes[MAGIC.len()..line_end]).parse::<u32>() {
        Ok(VERSION) => {}
        Ok(found) => {
            return Err(format!(
                "its format has version {found}, and this release of Tila reads up to version {VERSION}"
            ));
        }
        Err(_) => return Err("its first line is damaged; was it copied as text?".into()),
    }
    let header = block_at(&bytes, line_end + 1)?.ok_or(cut)?;
    let (mut offset, mut length) = (header.end, 0);
    let header = postcard::from_bytes(&bytes[header]).map_err(|_| "its header is malformed")?;
    // The entries move to the front, so that the file is never held twice.
    while let Some(block) = block_at(&bytes, offset)? {
        bytes.copy_within(block.clone(), length);
        (offset, length) = (block.end, length + block.len());
    }
    bytes.truncate(length);
    Ok((header, bytes))
}

/// Where the contents of a block are. `None` if the file ends before the block does.
fn block_at(bytes: &[u8], offset: usize) -> Result<Option<std::ops::Range<usize>>, String> {
    let Some((prefix, rest)) = bytes[offset..].split_first_chunk::<PREFIX>() else { return Ok(None) };
    let verify = |part: &[u8], checksum: &[u8]| {
        (crc32fast::hash(part).to_le_bytes() == checksum).then_some(()).ok_or_else(|| {
            format!("the block at byte {offset} is damaged; `head -c {offset}` gives the part before it")
        })
    };
    verify(&prefix[..8], &prefix[8..12])?;
    let length = prefix.first_chunk().map(|&length| u64::from_le_bytes(length));
    let Some(contents) = length.and_then(|length| rest.get(..usize::try_from(length).ok()?)) else {
        return Ok(None);
    };
    verify(contents, &prefix[12..])?;
    Ok(Some(offset + PREFIX..offset + PREFIX + contents.len()))
}
