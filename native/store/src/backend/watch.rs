//! Tells whether a listing of the local disk still holds, for the price of a `stat` for each folder.
//!
//! Adding or removing a file gives its folder a new change time. But that clock ticks only every few milliseconds, so
//! a second change within one tick leaves the time as it is. A time is therefore trusted only if the clock had
//! already moved on when it was read. Network and FUSE mounts keep no such times, and are listed each time.

use std::path::{Path, PathBuf};

/// A file's device and number, and its change time in nanoseconds.
type Stamp = (u64, u64, i128);

/// The folders that a listing has read.
pub struct Watch {
    /// By the file system's clock, before any of them was read.
    began_nanos: i128,
    /// `None` for what was absent.
    stamps: Vec<(PathBuf, Option<Stamp>)>,
}

impl Watch {
    /// `None` if the file system can't be watched.
    pub(super) fn begin(folder: &Path) -> Option<Self> {
        Some(Self {
            began_nanos: system::clock_nanos(folder)?,
            stamps: Vec::new(),
        })
    }

    /// To be called before the path is read. `None` if it has changed too lately to be watched.
    pub(super) fn with(mut self, path: &Path) -> Option<Self> {
        let stamp = system::stamp(path).ok()?;
        // A time in whole seconds comes from a file system that keeps no finer ones.
        let is_settled =
            |(.., nanos): Stamp| nanos < self.began_nanos && nanos % 1_000_000_000 != 0;
        self.stamps.push((path.to_owned(), stamp));
        stamp.is_none_or(is_settled).then_some(self)
    }

    /// Whether the same listing would give the same now.
    pub fn is_unchanged(&self) -> bool {
        self.stamps
            .iter()
            .all(|(path, stamp)| system::stamp(path).is_ok_and(|now| now == *stamp))
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::io;
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;

    use rustix::time::{ClockId, clock_gettime};

    use super::Stamp;

    /// What `statfs` calls ext4, XFS, Btrfs, F2FS, ZFS, tmpfs and overlayfs.
    const LOCAL_FILE_SYSTEMS: [u32; 7] = [
        0xef53,
        0x5846_5342,
        0x9123_683e,
        0xf2f5_2010,
        0x2fc1_2fc1,
        0x0102_1994,
        0x794c_7630,
    ];

    pub fn clock_nanos(folder: &Path) -> Option<i128> {
        let system = folder
            .ancestors()
            .find_map(|folder| rustix::fs::statfs(folder).ok())?;
        let now = clock_gettime(ClockId::RealtimeCoarse);
        LOCAL_FILE_SYSTEMS
            .contains(&(system.f_type as u32))
            .then(|| nanos(now.tv_sec, now.tv_nsec))
    }

    pub fn stamp(path: &Path) -> io::Result<Option<Stamp>> {
        match path.metadata() {
            Ok(found) => Ok(Some((
                found.dev(),
                found.ino(),
                nanos(found.ctime(), found.ctime_nsec()),
            ))),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn nanos(seconds: i64, nanos: i64) -> i128 {
        i128::from(seconds) * 1_000_000_000 + i128::from(nanos)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub fn clock_nanos(_: &std::path::Path) -> Option<i128> {
        None
    }

    pub fn stamp(_: &std::path::Path) -> std::io::Result<Option<super::Stamp>> {
        Err(std::io::ErrorKind::Unsupported.into())
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::fs;

    use crate::backend::local::list_watched;

    #[test]
    fn every_change_after_a_watched_listing_is_noticed() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("absent at first");
        let changes: [&dyn Fn(); 5] = [
            &|| fs::create_dir_all(folder.join("a/b")).unwrap(),
            &|| fs::write(folder.join("a/b/2"), "two").unwrap(),
            &|| fs::write(folder.join("a/b/1"), "one").unwrap(),
            &|| fs::write(folder.join("a/b/1"), "new").unwrap(),
            &|| fs::remove_dir_all(&folder).unwrap(),
        ];
        for change in changes.iter().cycle().take(50) {
            // The first watch that is given out is the one that is nearest to the last change.
            let mut listings =
                (0..100_000).map(|_| list_watched(folder.to_str().unwrap(), "", 1).unwrap());
            let watch = listings
                .find_map(|(_, watch)| watch)
                .expect("this file system can be watched");
            assert!(watch.is_unchanged());
            change();
            assert!(!watch.is_unchanged());
        }
    }
}
