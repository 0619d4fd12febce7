//! Reads a shuffle of 262,144 rows in 4,096 partitions and 20 flush groups, in three ways. It prints one
//! figure a line, for `./dev bench`.

use std::fs::File;
use std::io::Write;
use std::time::Instant;

use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use tarn_runtime::{Result, read_exact_at};
use tarn_vector::shuffle::{Records, ShuffleReader, ShuffleWriter};

const ROWS: usize = 262_144;
const PARTITIONS: usize = 4096;
const GROUPS: usize = 20;
/// 256 dimensions at 5 bits.
const RECORD_BYTES: usize = 188;
const WINDOW_BYTES: usize = 128 << 20;
const ROUNDS: usize = 9;

fn main() -> Result<()> {
    let uniform = |row: usize| row % PARTITIONS;
    // 45% of the rows crowd into 64 partitions, so that the sizes' coefficient of variation is 3.6.
    let hotspot = |row: usize| {
        if row < ROWS / 1000 * 454 {
            row % 64 * 64
        } else {
            row % PARTITIONS
        }
    };
    report("uniform", &shuffle(uniform)?)?;
    report("hotspot", &shuffle(hotspot)?)
}

fn shuffle(partition_of: impl Fn(usize) -> usize) -> Result<ShuffleReader> {
    let mut partitions: Vec<u32> = (0..ROWS).map(|row| partition_of(row) as u32).collect();
    partitions.shuffle(&mut SmallRng::seed_from_u64(0));
    let mut writer = ShuffleWriter::new(&std::env::temp_dir(), PARTITIONS, RECORD_BYTES, 1)?;
    for group in partitions.chunks(ROWS.div_ceil(GROUPS)) {
        writer.push(Records {
            partitions: group.to_vec(),
            bytes: vec![1; group.len() * RECORD_BYTES],
        })?;
    }
    writer.finish()
}

fn report(sizes: &str, reader: &ShuffleReader) -> Result<()> {
    for (way, window_bytes) in [("windows", WINDOW_BYTES), ("each partition by itself", 0)] {
        let before = reader.data_reads();
        let millis = median_millis(|| {
            reader
                .windows(window_bytes)
                .into_iter()
                .try_for_each(|window| reader.read(window).map(drop))
        })?;
        let (ranges, bytes) = reader.data_reads();
        print(
            sizes,
            way,
            millis,
            (ranges - before.0) / ROUNDS,
            (bytes - before.1) / ROUNDS,
        );
    }
    let mut file: File = tempfile::tempfile()?;
    file.write_all(&vec![1; ROWS * RECORD_BYTES])?;
    let millis = median_millis(|| Ok(read_exact_at(&file, &mut vec![0; ROWS * RECORD_BYTES], 0)?))?;
    print(sizes, "straight through", millis, 1, ROWS * RECORD_BYTES);
    Ok(())
}

fn median_millis(work: impl Fn() -> Result<()>) -> Result<f64> {
    let time = |_| {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    };
    let mut times = (0..ROUNDS).map(time).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[ROUNDS / 2].as_secs_f64() * 1000.0)
}

fn print(sizes: &str, way: &str, millis: f64, ranges: usize, bytes: usize) {
    let share = bytes as f64 / (ROWS * RECORD_BYTES) as f64;
    for (column, value) in [
        ("ms", millis),
        ("data ranges", ranges as f64),
        ("share of the file's bytes", share),
    ] {
        println!("Shuffle\t{sizes}, {way}\t{column}\t{value}");
    }
}
