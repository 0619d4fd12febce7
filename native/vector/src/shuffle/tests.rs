use std::fs::File;
use std::io::{Seek, SeekFrom, Write};

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use tarn_runtime::Result;

use super::*;

fn read_all(reader: &ShuffleReader, window_bytes: usize) -> Result<Vec<Vec<u8>>> {
    let windows = reader
        .windows(window_bytes)
        .into_iter()
        .map(|window| reader.read(window));
    Ok(windows.collect::<Result<Vec<_>>>()?.concat())
}

#[test]
fn partitions_come_back_whole_and_in_order() {
    for seed in 0..60 {
        let mut random = SmallRng::seed_from_u64(seed);
        let [partitions, group_bytes, window_bytes] =
            [30, 300, 300].map(|most| random.random_range(1..most));
        let folder = tempfile::tempdir().unwrap();
        let mut writer = ShuffleWriter::new(folder.path(), partitions, 2, group_bytes).unwrap();
        let mut expected = vec![Vec::new(); partitions];
        for record in (0..random.random_range(0..400)).map(u16::to_le_bytes) {
            // The product of two draws makes some partitions hot and others empty.
            let partition = random.random_range(0..partitions) * random.random_range(0..partitions)
                / partitions;
            expected[partition].extend(record);
            writer
                .push(Records {
                    partitions: vec![partition as u32],
                    bytes: record.to_vec(),
                })
                .unwrap();
        }
        let mut reader = writer.finish().unwrap();
        assert_eq!(
            read_all(&reader, window_bytes).unwrap(),
            expected,
            "seed {seed}"
        );
        reader.preloaded = None;
        assert_eq!(
            read_all(&reader, window_bytes).unwrap(),
            expected,
            "seed {seed}, on demand"
        );
        assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn damaged_files_are_a_clear_error() {
    fn overwrite(mut file: &File, offset: u64) {
        file.seek(SeekFrom::Start(offset)).unwrap();
        file.write_all(&[0xff]).unwrap();
    }
    let failure = |damage: fn(&ShuffleWriter)| {
        let mut writer = ShuffleWriter::new(&std::env::temp_dir(), 3, 1, 1).unwrap();
        writer
            .push(Records {
                partitions: vec![2, 0, 1],
                bytes: vec![1, 2, 3],
            })
            .unwrap();
        damage(&writer);
        writer
            .finish()
            .and_then(|reader| read_all(&reader, 100))
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        failure(|writer| writer.offsets.set_len(30).unwrap()),
        "the shuffle's offsets file is truncated"
    );
    assert_eq!(
        failure(|writer| overwrite(&writer.offsets, 8)),
        "the shuffle's offsets are not monotonic"
    );
    assert_eq!(
        failure(|writer| overwrite(&writer.offsets, 60)),
        "the shuffle's offsets reach past its data"
    );
    assert_eq!(
        failure(|writer| writer.data.set_len(2).unwrap()),
        "the shuffle's data file is truncated"
    );
    assert_eq!(
        failure(|writer| overwrite(&writer.data, 1)),
        "the shuffle's data fails its checksum"
    );
}
