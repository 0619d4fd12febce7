//! Reads and lists the local disk on the caller's thread. A page takes microseconds to read, which is
//! less than handing the work to another thread. Writes go through object_store, which syncs them.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use bytes::Bytes;
use tarn_runtime::{Result, give_way, read_exact_at};

use super::{Listed, Watch};
use crate::network::causes;

/// Larger reads of the local disk leave the caller's thread, which may be driving sockets.
pub(crate) const MAX_INLINE_BYTES: u64 = 1 << 20;

/// Up to here, zeroing a buffer costs less than the seek that it saves.
const PAGE_READ_BYTES: u64 = 16 << 10;

/// A long read goes in such steps, between which other threads get a turn.
const STEP_BYTES: u64 = 512 << 10;

/// Reads each range, or as much of it as the file has.
pub fn read(path: &str, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
    let mut file = File::open(Path::new("/").join(path))?;
    ranges
        .iter()
        .map(|range| Ok(read_range(&mut file, range)?))
        .collect()
}

fn read_range(file: &mut File, range: &Range<u64>) -> io::Result<Bytes> {
    let length = range.end - range.start;
    if length <= PAGE_READ_BYTES {
        let mut bytes = vec![0; length as usize];
        if read_exact_at(file, &mut bytes, range.start).is_ok() {
            return Ok(bytes.into());
        }
    }
    let mut bytes = Vec::new();
    // A damaged length must not become an allocation.
    bytes.try_reserve_exact(length.min(file.metadata()?.len()) as usize)?;
    file.seek(SeekFrom::Start(range.start))?;
    while file
        .take(STEP_BYTES.min(length - bytes.len() as u64))
        .read_to_end(&mut bytes)? as u64
        == STEP_BYTES
    {
        give_way();
    }
    Ok(bytes.into())
}

pub fn read_whole(path: &str) -> Result<Bytes> {
    Ok(fs::read(Path::new("/").join(path))?.into())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Files {
    Whole,
    /// object_store writes to `name#1`, and then renames.
    All,
}

/// Lists the first `limit` files under `folder` in name order, from the child `start` on.
pub fn list(folder: &str, start: &str, limit: usize, files: Files) -> Result<Vec<Listed>> {
    let mut listing = Listing {
        limit,
        files,
        found: Vec::new(),
        watch: None,
    };
    listing.walk(&Path::new("/").join(folder), "", start)?;
    Ok(listing.found)
}

/// Like [`list`]. A listing of one file watches that file's content too.
pub fn list_watched(
    folder: &str,
    start: &str,
    limit: usize,
) -> Result<(Vec<Listed>, Option<Watch>)> {
    let folder = Path::new("/").join(folder);
    let mut listing = Listing {
        limit,
        files: Files::Whole,
        found: Vec::new(),
        watch: Watch::begin(&folder),
    };
    listing.walk(&folder, "", start)?;
    if let ([only], 1) = (&listing.found[..], limit) {
        listing.watch = listing
            .watch
            .and_then(|watch| watch.with(&folder.join(&only.name)));
    }
    Ok((listing.found, listing.watch))
}

pub fn subfolders(folder: &str) -> Result<Vec<String>> {
    let entries = unless_gone(fs::read_dir(Path::new("/").join(folder)))?
        .into_iter()
        .flatten();
    let folders = entries.flatten().filter(|entry| entry.path().is_dir());
    Ok(folders
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect())
}

struct Listing {
    limit: usize,
    files: Files,
    found: Vec<Listed>,
    watch: Option<Watch>,
}

impl Listing {
    fn walk(&mut self, folder: &Path, prefix: &str, start: &str) -> io::Result<()> {
        self.watch = self.watch.take().and_then(|watch| watch.with(folder));
        let Some(entries) = unless_gone(fs::read_dir(folder))? else {
            return Ok(());
        };
        let mut children = Vec::new();
        for entry in entries {
            let entry = entry?;
            if let Ok(name) = entry.file_name().into_string()
                && name.as_str() >= start
                && (self.files == Files::All || !name.contains('#'))
            {
                children.push((name, entry));
            }
        }
        children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        for (name, entry) in children {
            if self.found.len() == self.limit {
                break;
            }
            match unless_gone(entry.metadata())? {
                Some(child) if child.is_dir() => {
                    self.walk(&entry.path(), &format!("{prefix}{name}/"), "")?
                }
                Some(child) => self.found.push(Listed {
                    name: format!("{prefix}{name}"),
                    size: child.len(),
                    etag: None,
                }),
                None => {}
            }
        }
        Ok(())
    }
}

/// Also removes the folders that this leaves empty, but for the outermost, which writers are still using.
pub fn delete(folder: &str, name: &str) -> Result<()> {
    let folder = Path::new("/").join(folder);
    unless_gone(fs::remove_file(folder.join(name)))?;
    let mut parents = Path::new(name)
        .ancestors()
        .skip(1)
        .filter(|parent| parent.iter().count() > 1);
    parents.all(|parent| fs::remove_dir(folder.join(parent)).is_ok());
    Ok(())
}

/// Whether a create-if-absent failed as it does on FAT, and on many network and FUSE mounts.
pub fn lacks_hard_links(error: &object_store::Error) -> bool {
    /// What Linux answers there. A folder that may not be written to gives `EACCES`.
    const EPERM: i32 = 1;
    let mut of_system = causes(error).filter_map(|cause| cause.downcast_ref::<io::Error>());
    of_system.any(|cause| {
        cause.kind() == io::ErrorKind::Unsupported || cause.raw_os_error() == Some(EPERM)
    })
}

fn unless_gone<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}
