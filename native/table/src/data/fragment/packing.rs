//! Picks the form in which each leaf of a fragment is stored.
//!
//! A lookup unpacks one page of each leaf, so every leaf that is packed slows it, and only the large ones shrink the
//! file. All forms are tried on a few pages. The leaves then get the quickest forms with which the file is nearly as
//! small as it could be.

use parquet::basic::Type;
use tarn_runtime::Result;

use super::codec::{Codec, MAX_ZSTD_BYTES};
use super::dictionary;
use super::page_table::PIECE_BYTES;
use super::plain::{PlainLeaf, PlainPage, is_binary};

/// A file may be this many times as large as with the smallest form of each leaf.
const SLACK: f64 = 1.3;
const TRIAL_PAGES: usize = 8;
/// A smaller fragment is mostly footer, and is better written quickly.
const MIN_PACKED_BYTES: usize = 16 << 10;
/// Compressing a page takes two more copies of it.
const MAX_COMPRESSED_PAGE_BYTES: usize = 32 << 20;
/// A page's header, and its entries in the page table and the footer.
const PAGE_OVERHEAD_BYTES: usize = 44;

#[derive(Clone, Copy)]
pub struct Form {
    /// If so, it is the first page.
    pub has_dictionary: bool,
    pub codec: Codec,
}

#[derive(Clone, Copy)]
struct Trial {
    form: Form,
    bytes: f64,
    /// About how long it takes to unpack a page.
    micros: f64,
}

/// The form that the first release gives a leaf.
pub fn plain_form(leaf: &PlainLeaf) -> Form {
    let is_text =
        leaf.description.physical_type() == Type::BYTE_ARRAY && !is_binary(&leaf.description);
    let is_compressed = is_text && largest_bytes(&leaf.pages) <= MAX_COMPRESSED_PAGE_BYTES;
    Form {
        has_dictionary: false,
        codec: if is_compressed {
            Codec::Snappy
        } else {
            Codec::None
        },
    }
}

/// A leaf whose form has a dictionary gets that as its pages. They are not compressed yet.
pub fn choose_forms(leaves: &mut [PlainLeaf]) -> Result<Vec<Form>> {
    let pages = leaves.iter().flat_map(|leaf| &leaf.pages);
    if pages.map(PlainPage::bytes).sum::<usize>() < MIN_PACKED_BYTES {
        return Ok(leaves.iter().map(plain_form).collect());
    }
    let (mut trials, mut with_dictionaries) = (Vec::new(), Vec::new());
    for leaf in leaves.iter() {
        let indexed = dictionary::encode(&leaf.description, &leaf.pages);
        trials.push(try_forms(leaf, indexed.as_deref())?);
        with_dictionaries.push(indexed);
    }
    let forms = quickest_that_fit(&trials);
    for ((leaf, form), indexed) in leaves.iter_mut().zip(&forms).zip(with_dictionaries) {
        if let Some(indexed) = indexed.filter(|_| form.has_dictionary) {
            leaf.pages = indexed;
        }
    }
    Ok(forms)
}

/// The codec that packs these pages best.
pub fn smallest_codec(pages: &[PlainPage]) -> Codec {
    if largest_bytes(pages) <= MAX_ZSTD_BYTES {
        Codec::Zstd
    } else {
        Codec::Snappy
    }
}

fn largest_bytes(pages: &[PlainPage]) -> usize {
    pages.iter().map(PlainPage::bytes).max().unwrap_or(0)
}

fn try_forms(leaf: &PlainLeaf, indexed: Option<&[PlainPage]>) -> Result<Vec<Trial>> {
    let largest = largest_bytes(&leaf.pages);
    // A part of a large blob can be read alone only if its page is not compressed.
    let has_blobs = is_binary(&leaf.description) && largest > PIECE_BYTES;
    let allowed = [
        (Codec::None, 0.0, true),
        (
            Codec::Snappy,
            3.0,
            !has_blobs && largest <= MAX_COMPRESSED_PAGE_BYTES,
        ),
        (Codec::Zstd, 10.0, !has_blobs && largest <= MAX_ZSTD_BYTES),
    ];
    let mut trials = Vec::new();
    for (codec, micros, _) in allowed.into_iter().filter(|(.., is_allowed)| *is_allowed) {
        trials.push(Trial {
            form: Form {
                has_dictionary: false,
                codec,
            },
            bytes: estimate_bytes(&leaf.pages, codec)?,
            micros,
        });
        if let Some((dictionary, pages)) = indexed.map(|pages| pages.split_at(1)) {
            trials.push(Trial {
                form: Form {
                    has_dictionary: true,
                    codec,
                },
                bytes: estimate_bytes(dictionary, codec)? + estimate_bytes(pages, codec)?,
                // Indexes are quicker to decompress than values, and a large dictionary is slow to fetch.
                micros: 1.5 + micros / 2.0 + (dictionary[0].bytes() / PIECE_BYTES) as f64 / 2.0,
            });
        }
    }
    Ok(trials)
}

fn estimate_bytes(pages: &[PlainPage], codec: Codec) -> Result<f64> {
    let (mut tried, mut packed) = (1, 1);
    let step = pages.len().div_ceil(TRIAL_PAGES).max(1);
    for page in pages.iter().step_by(step).filter(|_| codec != Codec::None) {
        let start = [&page.front, &page.back]
            .map(|part| &part[..part.len().min(PIECE_BYTES)])
            .concat();
        tried += start.len();
        packed += codec.compress(&start)?.len();
    }
    let plain: usize = pages.iter().map(PlainPage::bytes).sum();
    Ok(plain as f64 * packed as f64 / tried as f64 + (pages.len() * PAGE_OVERHEAD_BYTES) as f64)
}

/// Puts a price in bytes on each microsecond, and lowers it until the cheapest forms are small enough.
fn quickest_that_fit(trials: &[Vec<Trial>]) -> Vec<Form> {
    let cheapest = |price: f64| -> Vec<Trial> {
        let cost = |trial: &Trial| trial.bytes + price * trial.micros;
        let of_leaf = |trials: &Vec<Trial>| {
            trials
                .iter()
                .copied()
                .min_by(|a, b| cost(a).total_cmp(&cost(b)))
        };
        trials.iter().filter_map(of_leaf).collect()
    };
    let bytes = |chosen: &[Trial]| chosen.iter().map(|trial| trial.bytes).sum::<f64>();
    let smallest = cheapest(0.0);
    let allowed_bytes = SLACK * bytes(&smallest);
    let prices = std::iter::successors(Some(allowed_bytes), |price| Some(price * 0.8));
    let mut choices = prices.take_while(|price| *price >= 1.0).map(cheapest);
    let chosen = choices.find(|chosen| bytes(chosen) <= allowed_bytes);
    chosen
        .unwrap_or(smallest)
        .iter()
        .map(|trial| trial.form)
        .collect()
}
