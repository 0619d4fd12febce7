//! Every kernel that this processor can run, against its definition. Values are small integers, so
//! the order of additions does not matter and results are exact.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::*;

fn for_each_case(check: impl Fn(&dyn Kernels, &mut SmallRng)) {
    for kernels in supported() {
        (0..40).for_each(|seed| check(kernels, &mut SmallRng::seed_from_u64(seed)));
    }
}

fn integers(random: &mut SmallRng, count: usize) -> Vec<f32> {
    (0..count)
        .map(|_| random.random_range(-8..=8) as f32)
        .collect()
}

fn squared_l2(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(x, y)| (x - y).powi(2)).sum()
}

#[test]
fn distances_hold_at_any_length() {
    for_each_case(|kernels, random| {
        let length = random.random_range(0..200);
        let (a, b) = (integers(random, length), integers(random, length));
        assert_eq!(
            kernels.dot(&a, &b),
            a.iter().zip(&b).map(|(x, y)| x * y).sum::<f32>()
        );
        assert_eq!(kernels.squared_l2(&a, &b), squared_l2(&a, &b));
        let numbers: Vec<u8> = (0..length).map(|_| random.random()).collect();
        assert_eq!(
            kernels.byte_dot(&numbers, &b),
            numbers
                .iter()
                .zip(&b)
                .map(|(x, y)| f32::from(*x) * y)
                .sum::<f32>()
        );
    });
}

#[test]
fn assign_finds_the_first_nearest_centroid() {
    for_each_case(|kernels, random| {
        let [dimensions, centroids, vectors] =
            [20, 80, 30].map(|most| random.random_range(1..most));
        let centroids = integers(random, centroids * dimensions);
        let vectors = integers(random, vectors * dimensions);
        let nearest = |vector| {
            let distances = centroids
                .chunks(dimensions)
                .map(|centroid| squared_l2(centroid, vector) as u32);
            distances.zip(0..).min().unwrap().1
        };
        let expected: Vec<u32> = vectors.chunks(dimensions).map(nearest).collect();
        let (panels, vectors) = (
            kernels.pack(&centroids, dimensions),
            vectors.chunks(dimensions).collect::<Vec<_>>(),
        );
        let matches = kernels.assign(&panels, &vectors);
        assert_eq!(
            matches
                .iter()
                .map(|found| found.centroid)
                .collect::<Vec<_>>(),
            expected
        );
        for (found, scores) in matches.iter().zip(kernels.scores(&panels, &vectors)) {
            assert!(
                scores[found.centroid as usize] == found.score
                    && scores.iter().all(|score| *score <= found.score)
            );
        }
    });
}

#[test]
fn hadamard_is_its_matrix() {
    for_each_case(|kernels, random| {
        let length: usize = [16, 64, 256][random.random_range(0..3)];
        let input = integers(random, length);
        let row = |row: usize| -> f32 {
            let signs = (0..length).map(|column| (-1f32).powi((row & column).count_ones() as i32));
            signs
                .zip(&input)
                .map(|(sign, value)| sign * value)
                .sum::<f32>()
                / (length as f32).sqrt()
        };
        let mut output = input.clone();
        kernels.hadamard(&mut output);
        assert_eq!(output, (0..length).map(row).collect::<Vec<_>>());
    });
}

#[test]
fn quantize_rounds_and_clamps() {
    for_each_case(|kernels, _| {
        let (mut levels, mut numbers) = ([0.0; 5], [0; 5]);
        kernels.quantize(
            &[-9.0, -0.4, 0.1, 0.6, 9.0],
            2.0,
            2,
            &mut levels,
            &mut numbers,
        );
        assert_eq!(
            (levels, numbers),
            ([-1.5, -0.5, 0.5, 1.5, 1.5], [0, 1, 2, 3, 3])
        );
    });
}

#[test]
fn plane_dot_weighs_each_plane() {
    for_each_case(|kernels, random| {
        let (length, bits) = (64 * random.random_range(1..5), random.random_range(1..=8));
        let query = integers(random, length);
        let planes: Vec<u8> = (0..bits * length / 8).map(|_| random.random()).collect();
        let number = |at: usize| {
            planes
                .chunks(length / 8)
                .fold(0, |sum, plane| 2 * sum + (plane[at / 8] >> (at % 8) & 1))
        };
        let expected: f32 = (0..length)
            .map(|at| f32::from(number(at)) * query[at])
            .sum();
        assert_eq!(kernels.plane_dot(&planes, &query), expected);
    });
}

#[test]
fn scan_block_sums_past_sixteen_bits() {
    for_each_case(|kernels, random| {
        let groups = 16 * random.random_range(1..50);
        let codes: Vec<u8> = (0..groups * 16).map(|_| random.random()).collect();
        let tables: Vec<u8> = (0..groups * 16)
            .map(|_| random.random_range(200..=255))
            .collect();
        let sum = |vector: usize| {
            let code = |group: usize| {
                usize::from(codes[16 * group + vector % 16] >> (vector / 16 * 4) & 15)
            };
            (0..groups)
                .map(|group| u32::from(tables[16 * group + code(group)]))
                .sum::<u32>()
        };
        assert_eq!(
            kernels.scan_block(&codes, &tables),
            std::array::from_fn(sum)
        );
    });
}
