//! Changes one stored file, with checksums turned off, and reads the table.
#![no_main]

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tarn_fuzz::{FOLDER, assert_no_bug, read_everything};

#[derive(Debug, arbitrary::Arbitrary)]
enum Edit {
    Set {
        at: u16,
        byte: u8,
    },
    /// In place of one byte, for a number that grows.
    Splice {
        at: u16,
        bytes: Vec<u8>,
    },
    Overwrite {
        at: u16,
        bytes: [u8; 4],
    },
    Cut {
        at: u16,
    },
}

/// In an order that their random names don't change, so that a finding can be run again.
static FILES: LazyLock<Vec<(PathBuf, Vec<u8>)>> = LazyLock::new(|| {
    let mut files = files_in(FOLDER.path());
    files.sort_by_key(|(path, bytes)| (path.extension().map(ToOwned::to_owned), bytes.len()));
    files
});

fn files_in(path: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    match fs::read_dir(path) {
        Ok(children) => children
            .flat_map(|child| files_in(&child.unwrap().path()))
            .collect(),
        Err(_) => vec![(path.to_owned(), fs::read(path).unwrap())],
    }
}

libfuzzer_sys::fuzz_target!(|input: (u8, Vec<Edit>)| {
    let (path, intact) = &FILES[usize::from(input.0) % FILES.len()];
    let mut changed = intact.clone();
    for edit in input.1 {
        let length = changed.len();
        let span = |at: u16, bytes: usize| {
            let start = usize::from(at) % length.max(1);
            start..length.min(start.saturating_add(bytes))
        };
        match edit {
            Edit::Set { at, byte } => drop(changed.splice(span(at, 1), [byte])),
            Edit::Splice { at, bytes } => drop(changed.splice(span(at, 1), bytes)),
            Edit::Overwrite { at, bytes } => drop(changed.splice(span(at, bytes.len()), bytes)),
            Edit::Cut { at } => drop(changed.drain(span(at, usize::MAX))),
        }
    }
    fs::write(path, changed).unwrap();
    assert_no_bug(read_everything());
    fs::write(path, intact).unwrap();
});
