//! Product quantization: each 4 dimensions of a residual become the nearest of 256 trained words.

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
}

impl Codebooks {
    pub const SAMPLE_ROWS: usize = 24 * WORDS;

    /// Of a sample with fewer rows than a book has words, each row is a word and the other words are zero.
    pub fn train(
        sample: &[f32],
        centroids: &[f32],
        dimensions: usize,
        progress: &Progress,
    ) -> Result<Vec<f32>> {
        let sample = &sample[..sample.len().min(Self::SAMPLE_ROWS * dimensions)];
        let nearest = Assigner::new(centroids, dimensions).assign(sample);
        let train_book = |book: usize| {
            let residual = |(vector, &centroid): (&[f32], &u32)| -> Word {
                let centroid = &centroids[centroid as usize * dimensions..];
                let at = |step| book * WORD_DIMENSIONS + step;
                std::array::from_fn(|step| {
                    vector.get(at(step)).map_or(0.0, |value| value - centroid[at(step)])
                })
            };
            let parts: Vec<Word> = sample.chunks_exact(dimensions).zip(&nearest).map(residual).collect();
            let mut words =
                kmeans::centroids(parts.as_flattened(), WORD_DIMENSIONS, WORDS.min(parts.len()), || {
                    progress.advance(0)
                })?;
            words.resize(WORDS * WORD_DIMENSIONS, 0.0);
            Ok(words)
        };
        let books = (0..padded(dimensions) / WORD_DIMENSIONS).into_par_iter().map(train_book);
        Ok(books.collect::<Result<Vec<_>>>()?.concat())
    }

    pub fn load(stored: &[f32], dimensions: usize) -> Option<Self> {
        let books: Vec<[Word; WORDS]> = stored.as_chunks().0.as_chunks().0.to_vec();
        let panels = books.iter().map(|book| kernels().pack(book.as_flattened(), WORD_DIMENSIONS)).collect();
        (stored.len() == padded(dimensions) * WORDS).then_some(Self { books, panels })
    }

    pub fn count(&self) -> usize {
        self.books.len()
    }

    /// For each residual, its word in each book.
    pub fn choose(&self, residuals: &[Vec<f32>]) -> Vec<Vec<u8>> {
        let mut words = vec![vec![0; self.count()]; residuals.len()];
        for (book, panels) in self.panels.iter().enumerate() {
            let parts: Vec<&[f32]> =
                residuals.iter().map(|residual| &residual[book * WORD_DIMENSIONS..]).collect();
            for (words, nearest) in words.iter_mut().zip(kernels().assign(panels, &parts)) {
                words[book] = nearest.centroid as u8;
            }
        }
        words
    }

    pub fn decode(&self, words: &[u8], code: &mut [f32]) {
        for ((part, book), word) in code.as_chunks_mut().0.iter_mut().zip(&self.books).zip(words) {
            *part = book[usize::from(*word)];
        }
    }

    /// The product of each word with its part of the query.
    pub fn products(&self, query: &[f32]) -> Vec<[f32; WORDS]> {
        let products = |(book, part): (&[Word; WORDS], &Word)| {
            std::array::from_fn(|word| book[word].iter().zip(part).map(|(a, b)| a * b).sum())
        };
        self.books.iter().zip(query.as_chunks().0).map(products).collect()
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
    let rest = last_words.iter().zip(last_products).map(|(word, products)| products[usize::from(*word)]);
    sums.into_iter().chain(rest).sum()
}
