//! What a session counts and times. Each name here is public, through `stats()`, JMX and Micrometer.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

macro_rules! named {
    ($(#[$doc:meta])* $kind:ident { $($variant:ident => $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy)]
        pub enum $kind {
            $($variant,)*
        }

        impl $kind {
            const NAMES: &[&str] = &[$($name,)*];
        }
    };
}

named! {
    /// What only rises.
    Count {
        StoresBuilt => "stores.built",
        StoreHits => "stores.hits",
        Requests => "store.requests",
        HttpFailures => "store.http.failures",
        BytesRead => "store.read.bytes",
        BytesWritten => "store.written.bytes",
        CredentialFetches => "credentials.fetches",
        CacheHits => "cache.hits",
        CacheMisses => "cache.misses",
        SecondCacheHits => "cache.second.hits",
        SecondCacheMisses => "cache.second.misses",
        SecondCacheFailures => "cache.second.failures",
        GenerationsOpened => "wal.generations.opened",
        GenerationsWritten => "wal.generations.written",
        WalMerges => "wal.merges",
        CommitLosses => "commit.losses",
        BackgroundFailures => "background.failures",
ImportBytesExpected => "import.expected.bytes",
ImportBytesDone => "import.done.bytes",
    }
}

named! {
    Latency {
        Open => "open",
        Lookup => "lookup",
        Search => "search",
        Ingest => "ingest",
        Commit => "commit",
        StoreRead => "store.read",
        StoreWrite => "store.write",
        StoreList => "store.list",
        StoreDelete => "store.delete",
        SecondCacheRead => "cache.second.read",
        BudgetWait => "budget.wait",
    }
}

/// Each doubling of time has this many buckets, as a power of two, so a bucket is at most a quarter wide.
const FINE_BITS: u32 = 2;
const BUCKETS: usize = 64 << FINE_BITS;

/// On a cache line of its own, so that threads that count different things don't slow each other.
#[derive(Default)]
#[repr(align(64))]
struct Counter(AtomicU64);

struct Histogram {
    total_nanos: Counter,
    buckets: [AtomicU64; BUCKETS],
}

pub struct Metrics {
    counters: [Counter; Count::NAMES.len()],
    /// Empty if nothing is timed.
    histograms: Vec<Histogram>,
}

/// Records the time until it is dropped.
pub struct Timer<'a>(Option<(&'a Histogram, Instant)>);

pub struct Latencies {
    pub name: &'static str,
    pub total_nanos: u64,
    /// For each bucket that has any, the most nanoseconds that it holds, and its count.
    pub buckets: Vec<(u64, u64)>,
}

impl Metrics {
    pub fn timed() -> Self {
        let histogram = |_| Histogram {
            total_nanos: Counter::default(),
            buckets: [const { AtomicU64::new(0) }; BUCKETS],
        };
        Self {
            histograms: Latency::NAMES.iter().map(histogram).collect(),
            ..Self::untimed()
        }
    }

    pub fn untimed() -> Self {
        Self {
            counters: Default::default(),
            histograms: Vec::new(),
        }
    }

    pub fn add(&self, count: Count, amount: usize) {
        self.counters[count as usize]
            .0
            .fetch_add(amount as u64, Relaxed);
    }

    pub fn get(&self, count: Count) -> u64 {
        self.counters[count as usize].0.load(Relaxed)
    }

    pub fn time(&self, latency: Latency) -> Timer<'_> {
        Timer(
            self.histograms
                .get(latency as usize)
                .map(|histogram| (histogram, Instant::now())),
        )
    }

    pub fn counts(&self) -> Vec<(&'static str, u64)> {
        Count::NAMES
            .iter()
            .zip(&self.counters)
            .map(|(name, counter)| (*name, counter.0.load(Relaxed)))
            .collect()
    }

    pub fn latencies(&self) -> Vec<Latencies> {
        let describe = |(name, histogram): (&&'static str, &Histogram)| {
            let buckets = histogram
                .buckets
                .iter()
                .map(|bucket| bucket.load(Relaxed))
                .enumerate();
            let buckets = buckets
                .filter(|(_, count)| *count > 0)
                .map(|(bucket, count)| (most_nanos(bucket), count));
            Latencies {
                name,
                total_nanos: histogram.total_nanos.0.load(Relaxed),
                buckets: buckets.collect(),
            }
        };
        Latency::NAMES
            .iter()
            .zip(&self.histograms)
            .map(describe)
            .collect()
    }
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        if let Some((histogram, began)) = self.0 {
            let nanos = began.elapsed().as_nanos() as u64;
            histogram.total_nanos.0.fetch_add(nanos, Relaxed);
            histogram.buckets[bucket_of(nanos)].fetch_add(1, Relaxed);
        }
    }
}

/// How far the time is shifted to leave its leading bits, and then those bits.
fn bucket_of(nanos: u64) -> usize {
    let shift = nanos.max(1).ilog2().saturating_sub(FINE_BITS);
    ((u64::from(shift) << FINE_BITS) + (nanos >> shift)) as usize
}

fn most_nanos(bucket: usize) -> u64 {
    let shift = (bucket as u64 >> FINE_BITS).saturating_sub(1);
    (bucket as u64 - (shift << FINE_BITS)) << shift | ((1 << shift) - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_overstates_a_time_by_a_quarter_at_most() {
        for nanos in (0..300)
            .chain((8..64).flat_map(|bits| [(1 << bits) - 1, 1 << bits, 5 << (bits - 2)]))
            .chain([u64::MAX])
        {
            let most = most_nanos(bucket_of(nanos));
            assert!(
                bucket_of(nanos) < BUCKETS && most >= nanos && most - nanos <= nanos / 4,
                "{nanos}: {most}"
            );
        }
    }
}
