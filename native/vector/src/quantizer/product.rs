//! Product quantization: each 4 dimensions of a residual become the nearest of 256 trained words.
//!
//! A record keeps its own scale, so the words need only give a direction. All residuals are brought to one length
//! first, or the long ones would take all the words.

use rayon::prelude::*;
use tarn_runtime::Result;

use crate::assign::Assigner;
use crate::kernels::{Panels, kernels};
use crate::{Progress, kmeans};

const WORD_DIMENSIONS: usize = 4;
const WORDS: usize = 256;

type Word = [f32; WORD_DIMENSIONS];

pub fn padded(dimensions: usize) -> usize {
    dimensions.next_multiple_of(WORD_DIMENSIONS)
}

pub struct Codebooks {
    books: Vec<[Word; WORDS]>,
    panels: Vec<Panels>,
    coded_length: f32,
    /// The root mean square of the words' values.
    pub typical_value: f32,
}

impl Codebooks {
    pub const SAMPLE_ROWS: usize = 24 * WORDS;

    /// Gives the books, and the length that residuals are scaled to for them. Of a sample with fewer rows than a
    /// book has words, each row is a word and the other words are zero.
    pub fn train(
        mut sample: Vec<f32>,
        centroids: &[f32],
        dimensions: usize,
        progress: &Progress,
    ) -> Result<(Vec<f32>, f32)> {
        sample.truncate(Self::SAMPLE_ROWS * dimensions);
        let nearest = Assigner::new(centroids, dimensions).assign(&sample);
        for (vector, centroid) in sample.chunks_exact_mut(dimensions).zip(nearest) {
            let centroid = &centroids[centroid as usize * dimensions..];
            vector
                .iter_mut()
                .zip(centroid)
                .for_each(|(value, centroid)| *value -= centroid);
        }
        let coded_length = median_length(&sample, dimensions);
        sample
            .chunks_exact_mut(dimensions)
            .for_each(|residual| scale_to(coded_length, residual));

        let train_book = |book: usize| {
            let part = |residual: &[f32]| -> Word {
                std::array::from_fn(|step| {
                    residual
                        .get(book * WORD_DIMENSIONS + step)
                        .copied()
                        .unwrap_or(0.0)
                })
            };
            let parts: Vec<Word> = sample.chunks_exact(dimensions).map(part).collect();
            let mut words = kmeans::centroids(
                parts.as_flattened(),
                WORD_DIMENSIONS,
                WORDS.min(parts.len()),
                || progress.advance(0),
            )?;
            words.resize(WORDS * WORD_DIMENSIONS, 0.0);
            Ok(words)
        };
        let books = (0..padded(dimensions) / WORD_DIMENSIONS)
            .into_par_iter()
            .map(train_book);
        Ok((books.collect::<Result<Vec<_>>>()?.concat(), coded_length))
    }

    pub fn load(stored: &[f32], coded_length: f32, dimensions: usize) -> Option<Self> {
        let books: Vec<[Word; WORDS]> = stored.as_chunks().0.as_chunks().0.to_vec();
        let panels = books
            .iter()
            .map(|book| kernels().pack(book.as_flattened(), WORD_DIMENSIONS))
            .collect();
        let typical_value = (kernels().dot(stored, stored) / stored.len() as f32).sqrt();
        (stored.len() == padded(dimensions) * WORDS).then_some(Self {
            books,
            panels,
            coded_length,
            typical_value,
        })
    }

    pub fn count(&self) -> usize {
        self.books.len()
    }

    /// For each residual, its word in each book.
    pub fn choose(&self, residuals: &[Vec<f32>]) -> Vec<Vec<u8>> {
        let mut residuals = residuals.to_vec();
        residuals
            .iter_mut()
            .for_each(|residual| scale_to(self.coded_length, residual));
        let mut words = vec![vec![0; self.count()]; residuals.len()];
        for (book, panels) in self.panels.iter().enumerate() {
            let parts: Vec<&[f32]> = residuals
                .iter()
                .map(|residual| &residual[book * WORD_DIMENSIONS..])
                .collect();
            for (words, nearest) in words.iter_mut().zip(kernels().assign(panels, &parts)) {
                words[book] = nearest.centroid as u8;
            }
        }
        words
    }

    pub fn decode(&self, words: &[u8], code: &mut [f32]) {
        for ((part, book), word) in code
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(&self.books)
            .zip(words)
        {
            *part = book[usize::from(*word)];
        }
    }

    /// The product of each word with its part of the query.
    pub fn products(&self, query: &[f32]) -> Vec<[f32; WORDS]> {
        let products = |(book, part): (&[Word; WORDS], &Word)| {
            std::array::from_fn(|word| book[word].iter().zip(part).map(|(a, b)| a * b).sum())
        };
        self.books
            .iter()
            .zip(query.as_chunks().0)
            .map(products)
            .collect()
    }
}

/// Of the vectors that have a length, or else 0.
fn median_length(vectors: &[f32], dimensions: usize) -> f32 {
    let lengths = vectors
        .chunks_exact(dimensions)
        .map(|vector| kernels().dot(vector, vector).sqrt());
    let mut lengths: Vec<f32> = lengths.filter(|length| length.is_normal()).collect();
    lengths.sort_unstable_by(f32::total_cmp);
    lengths.get(lengths.len() / 2).copied().unwrap_or(0.0)
}

/// Leaves the vector as it is if either length is 0.
fn scale_to(length: f32, vector: &mut [f32]) {
    let factor = length / kernels().dot(vector, vector).sqrt();
    if factor.is_normal() {
        vector.iter_mut().for_each(|value| *value *= factor);
    }
}

pub fn sum(words: &[u8], products: &[[f32; WORDS]]) -> f32 {
    // Four sums, so that each addition need not wait for the one before.
    let mut sums = [0.0; 4];
    let ((words, last_words), (products, last_products)) =
        (words.as_chunks::<4>(), products.as_chunks::<4>());
    for (words, products) in words.iter().zip(products) {
        (0..4).for_each(|lane| sums[lane] += products[lane][usize::from(words[lane])]);
    }
    let rest = last_words
        .iter()
        .zip(last_products)
        .map(|(word, products)| products[usize::from(*word)]);
    sums.into_iter().chain(rest).sum()
}
