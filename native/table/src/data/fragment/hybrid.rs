//! Parquet's hybrid of run lengths and bit packing, in which levels and a dictionary's indexes are stored.
//!
//! Each run begins with a varint. An even one is twice the count of one repeated number, which follows. An odd one is
//! one more than twice the count of groups of 8 packed numbers.

use prost::encoding::{decode_varint, encode_varint};
use tarn_runtime::Result;

use super::page::malformed;

const GROUP: usize = 8;
/// Enough for the indexes of any dictionary.
pub const MAX_WIDTH: u32 = 24;

/// The bits that numbers up to this one take.
pub fn width_of(greatest: u32) -> u32 {
    u32::BITS - greatest.leading_zeros()
}

pub fn write_repeat(number: u32, count: usize, width: u32, encoded: &mut Vec<u8>) {
    encode_varint(2 * count as u64, encoded);
    encoded.extend_from_slice(&number.to_le_bytes()[..width.div_ceil(8) as usize]);
}

pub fn encode(mut numbers: &[u32], width: u32, encoded: &mut Vec<u8>) {
    // A shorter repeat would take more room than it saves.
    let least_repeat = GROUP.max(32 / width.max(1) as usize);
    let repeats = |numbers: &[u32]| {
        numbers
            .iter()
            .take_while(|number| **number == numbers[0])
            .count()
    };
    while !numbers.is_empty() {
        let count = repeats(numbers);
        if count >= least_repeat {
            write_repeat(numbers[0], count, width, encoded);
            numbers = &numbers[count..];
            continue;
        }
        let mut later_groups = (GROUP..numbers.len()).step_by(GROUP);
        let end = later_groups.find(|at| repeats(&numbers[*at..]) >= least_repeat);
        let packed;
        (packed, numbers) = numbers.split_at(end.unwrap_or(numbers.len()));
        write_packed(packed, width, encoded);
    }
}

fn write_packed(numbers: &[u32], width: u32, encoded: &mut Vec<u8>) {
    let groups = numbers.len().div_ceil(GROUP);
    encode_varint(2 * groups as u64 + 1, encoded);
    let end = encoded.len() + groups * width as usize;
    let (mut waiting, mut waiting_bits) = (0u64, 0);
    for number in numbers {
        waiting |= u64::from(*number) << waiting_bits;
        waiting_bits += width;
        if waiting_bits >= u32::BITS {
            encoded.extend_from_slice(&(waiting as u32).to_le_bytes());
            waiting >>= u32::BITS;
            waiting_bits -= u32::BITS;
        }
    }
    encoded.extend_from_slice(&waiting.to_le_bytes());
    encoded.resize(end, 0);
}

/// The first `count` numbers.
pub fn decode(mut encoded: &[u8], width: u32, count: usize) -> Result<Vec<u32>> {
    if width > MAX_WIDTH {
        return Err(malformed());
    }
    let mask = (1 << width) - 1;
    let mut numbers = Vec::with_capacity(count);
    while numbers.len() < count {
        let header = decode_varint(&mut encoded).map_err(|_| malformed())? as usize;
        let (run, left) = (header / 2, count - numbers.len());
        let run_bytes = if header.is_multiple_of(2) {
            numbers.resize(numbers.len() + run.min(left), word_at(encoded, 0) & mask);
            width.div_ceil(8) as usize
        } else {
            let bits = (0..run.saturating_mul(GROUP).min(left)).map(|at| at * width as usize);
            numbers.extend(bits.map(|bit| word_at(encoded, bit / 8) >> (bit % 8) & mask));
            run.saturating_mul(width as usize)
        };
        encoded = encoded.get(run_bytes..).ok_or_else(malformed)?;
    }
    Ok(numbers)
}

/// Past the end there are zeros.
#[inline]
fn word_at(bytes: &[u8], offset: usize) -> u32 {
    let rest = bytes.get(offset..).unwrap_or_default();
    match rest.first_chunk() {
        Some(word) => u32::from_le_bytes(*word),
        None => rest
            .iter()
            .rfold(0, |word, byte| word << 8 | u32::from(*byte)),
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn packs_from_the_lowest_bit_as_the_specification_shows() {
        let mut encoded = Vec::new();
        encode(&[0, 1, 2, 3, 4, 5, 6, 7], 3, &mut encoded);
        assert_eq!(encoded, [3, 0b1000_1000, 0b1100_0110, 0b1111_1010]);
    }

    #[test]
    fn any_runs_of_any_width_come_back() {
        let mut random = SmallRng::seed_from_u64(1);
        for width in (0..=MAX_WIDTH).cycle().take(500) {
            let mut numbers = Vec::new();
            for _ in 0..random.random_range(1..40) {
                let count = [1, 1, 1, 7, 8, 9, 40][random.random_range(0..7)];
                numbers.resize(numbers.len() + count, random.random_range(0..1 << width));
            }
            let mut encoded = Vec::new();
            encode(&numbers, width, &mut encoded);
            assert_eq!(decode(&encoded, width, numbers.len()).unwrap(), numbers);
            assert!(decode(&encoded[..encoded.len() - 1], width, numbers.len()).is_err());
        }
    }
}
