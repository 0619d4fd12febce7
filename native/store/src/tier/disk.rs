//! A second tier in a local folder, which the processes of a host share and keep within one budget.
//!
//! Each entry is a file that appears by a rename. The length of one more file, the ledger, is the number of blocks
//! in use: appending to it adds to that number atomically, from any process. Whoever finds it high takes a lock,
//! evicts the entries that were used longest ago, and sets it right.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Read, Write};

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use bytes::Bytes;
use tarn_runtime::{Result, blocking};
use tokio::sync::Semaphore;

use super::{Place, name_of};
use crate::backend::local::MAX_INLINE_BYTES;

const BLOCK_BYTES: u64 = 4096;
/// Eviction begins at the first of these percentages of the budget, and ends at the second.
const HIGH: u64 = 90;
const LOW: u64 = 70;
/// A hit renews its entry's time at most this often.
const TOUCH_PERIOD: Duration = Duration::from_secs(60);
/// The blocking threads also read and write tables, so a burst of entries must not take them all.
const PARALLEL_WRITES: usize = 2;

#[derive(Clone)]
pub struct Disk {
    folder: Arc<PathBuf>,
    budget_blocks: u64,
    writers: Arc<Semaphore>,
}

#[async_trait]
impl Place for Disk {
    async fn get(&self, key: u128) -> Result<Option<Bytes>> {
        let mut file = match File::open(self.folder.join(name_of(key))) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        let metadata = file.metadata()?;
        if metadata
            .modified()?
            .elapsed()
            .is_ok_and(|age| age > TOUCH_PERIOD)
        {
            let _ = file.set_modified(SystemTime::now());
        }
        let length = metadata.len().min(super::QUEUE_BYTES.into());
        let mut read = move || {
            let mut bytes = Vec::with_capacity(length as usize);
            Read::by_ref(&mut file)
                .take(length)
                .read_to_end(&mut bytes)?;
            Ok(Some(bytes.into()))
        };
        if length <= MAX_INLINE_BYTES {
            read()
        } else {
            blocking(read).await
        }
    }

    async fn put(&self, key: u128, bytes: Bytes) -> Result<()> {
        let (_turn, disk) = (self.writers.acquire().await, self.clone());
        blocking(move || Ok(disk.write(key, &bytes)?)).await
    }
}

impl Disk {
    pub fn new(folder: PathBuf, budget_bytes: u64) -> Self {
        Self {
            folder: folder.into(),
            budget_blocks: budget_bytes / BLOCK_BYTES,
            writers: Arc::new(Semaphore::new(PARALLEL_WRITES)),
        }
    }

    fn write(&self, key: u128, bytes: &[u8]) -> io::Result<()> {
        let (path, blocks) = (
            self.folder.join(name_of(key)),
            blocks_of(bytes.len() as u64),
        );
        if blocks > self.share(100 - HIGH) {
            return Ok(());
        }
        let mut folders = DirBuilder::new();
        // It holds rows that the store would not show to everyone.
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
        folders
            .recursive(true)
            .create(path.parent().unwrap_or(&self.folder))?;
        let mut ledger = OpenOptions::new()
            .append(true)
            .create(true)
            .open(self.folder.join("ledger"))?;
        if ledger.metadata()?.len() > self.share(HIGH) && ledger.try_lock().is_ok() {
            self.evict(&ledger)?;
            ledger.unlock()?;
        }
        if ledger.metadata()?.len() + blocks > self.budget_blocks {
            return Ok(());
        }
        ledger.write_all(&vec![0; blocks as usize])?;
        let unfinished = path.with_extension(format!("{:016x}", rand::random::<u64>()));
        fs::write(&unfinished, bytes)
            .and_then(|()| fs::rename(&unfinished, &path))
            .inspect_err(|_| _ = fs::remove_file(&unfinished))
    }

    fn evict(&self, ledger: &File) -> io::Result<()> {
        let (counted_blocks, mut entries) = (ledger.metadata()?.len(), self.entries());
        let mut used_blocks: u64 = entries.iter().map(|(_, blocks, _)| blocks).sum();
        entries.sort_unstable();
        for (_, blocks, path) in entries {
            if used_blocks > self.share(LOW) && fs::remove_file(path).is_ok() {
                used_blocks -= blocks;
            }
        }
        ledger.set_len(used_blocks + ledger.metadata()?.len().saturating_sub(counted_blocks))
    }

    /// When each was last used, its blocks and its path. Files that the cache did not name are not among them.
    fn entries(&self) -> Vec<(SystemTime, u64, PathBuf)> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let (path, metadata) = entry
                .and_then(|entry| Ok((entry.path(), entry.metadata()?)))
                .ok()?;
            let key = u128::from_str_radix(path.file_stem()?.to_str()?, 16).ok()?;
            let is_ours = path.with_extension("") == self.folder.join(name_of(key))
                && path
                    .extension()
                    .is_none_or(|extension| extension.len() == 16);
            is_ours.then_some((metadata.modified().ok()?, blocks_of(metadata.len()), path))
        };
        let folders = (0..=u8::MAX)
            .filter_map(|folder| fs::read_dir(self.folder.join(format!("{folder:02x}"))).ok());
        folders.flatten().filter_map(describe).collect()
    }

    fn share(&self, percent: u64) -> u64 {
        self.budget_blocks * percent / 100
    }
}

fn blocks_of(bytes: u64) -> u64 {
    bytes.div_ceil(BLOCK_BYTES).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn writers_share_one_budget_and_the_entries_in_use_stay() {
        let folder = tempfile::tempdir().unwrap();
        let disk = || Disk::new(folder.path().to_owned(), 200 * BLOCK_BYTES);
        let key = |number: u128| number.wrapping_mul(0x9e3779b97f4a7c15_f39cc0605cedc835);
        let foreign = folder.path().join(name_of(key(1))).with_extension("jpg");
        for (number, age_secs) in [(1, 7200), (2, 3600)] {
            disk().write(key(number), b"old").unwrap();
            File::open(folder.path().join(name_of(key(number))))
                .unwrap()
                .set_modified(SystemTime::now() - Duration::from_secs(age_secs))
                .unwrap();
        }
        fs::write(&foreign, "mine").unwrap();

        let fill = |numbers: std::ops::Range<u128>| {
            numbers.for_each(|number| disk().write(key(number), &[7; 5000]).unwrap())
        };
        fill(3..80);
        disk().get(key(1)).await.unwrap();
        fill(80..100);
        assert_eq!(
            (
                disk().get(key(1)).await.unwrap(),
                disk().get(key(2)).await.unwrap()
            ),
            (Some("old".into()), None)
        );

        std::thread::scope(|scope| {
            (1..5).for_each(|writer| {
                _ = scope.spawn(move || fill(writer * 1000..writer * 1000 + 400))
            })
        });
        let used_blocks: u64 = disk().entries().iter().map(|(_, blocks, _)| blocks).sum();
        assert!(
            (100..=200 + 4 * 2 * 2).contains(&used_blocks) && foreign.exists(),
            "{used_blocks}"
        );
    }
}
