use tarn_runtime::{Error, Result};
use tarn_store::Weigh;

use crate::kernels::{BLOCK_VECTORS, kernels};
use crate::rabitq::{QueryTables, RecordHead};
use crate::rotation::padded;
use crate::{Model, Nearest, Neighbour};

/// A row is ruled out if it would be too far even were the estimate from its signs wrong by this many
/// standard errors.
const CONFIDENCE: f32 = 2.5;

/// A partition's records, with their signs laid out again for the fast scan.
pub struct Partition {
    records: Vec<u8>,
    record_bytes: usize,
    sign_codes: Vec<u8>,
    blocks: Vec<SignEstimates>,
}

#[derive(Clone, Default)]
struct SignEstimates {
    offsets: [f32; BLOCK_VECTORS],
    scales: [f32; BLOCK_VECTORS],
    errors: [f32; BLOCK_VECTORS],
}

/// Where a query lies from a partition's centroid.
#[derive(Clone, Copy)]
pub struct Probe {
    pub partition: usize,
    /// By the index's metric.
    pub distance: f32,
    pub euclidean: f32,
}

fn split(record: &[u8]) -> (RecordHead, &[u8]) {
    let (head, planes) = record.split_at(size_of::<RecordHead>());
    (bytemuck::pod_read_unaligned(head), planes)
}

impl Partition {
    pub fn decode(model: &Model, records: &[u8]) -> Result<Self> {
        let record_bytes = model.record_bytes();
        if !records.len().is_multiple_of(record_bytes) {
            return Err(Error::corrupt("a partition ends inside a record"));
        }
        let block_bytes = padded(model.spec.dimensions) / 4 * 16;
        let block_count = (records.len() / record_bytes).div_ceil(BLOCK_VECTORS);
        let mut sign_codes = vec![0; block_count * block_bytes];
        let mut blocks = vec![SignEstimates::default(); block_count];
        for (row, record) in records.chunks_exact(record_bytes).enumerate() {
            let (head, planes) = split(record);
            let (block, lane) = (row / BLOCK_VECTORS, row % BLOCK_VECTORS);
            blocks[block].offsets[lane] = head.signs.offset;
            blocks[block].scales[lane] = head.signs.scale;
            blocks[block].errors[lane] = head.sign_error;
            let group_pairs = sign_codes[block * block_bytes..][..block_bytes].as_chunks_mut::<32>().0;
            for (codes, signs) in group_pairs.iter_mut().zip(planes) {
                codes[lane % 16] |= (signs & 15) << (lane / 16 * 4);
                codes[16 + lane % 16] |= (signs >> 4) << (lane / 16 * 4);
            }
        }
        Ok(Self { records: records.to_vec(), record_bytes, sign_codes, blocks })
    }

    pub fn search(&self, query: &QueryTables, probe: Probe, nearest: &mut Nearest) {
        let slack = CONFIDENCE * probe.euclidean;
        let codes = self.sign_codes.chunks_exact(query.tables.len());
        let records = self.records.chunks(BLOCK_VECTORS * self.record_bytes);
        let mut bound = nearest.bound();
        for ((block, codes), records) in self.blocks.iter().zip(codes).zip(records) {
            let sums = kernels().scan_block(codes, &query.tables);
            let at_least: [f32; BLOCK_VECTORS] = std::array::from_fn(|lane| {
                let estimate = block.offsets[lane] + block.scales[lane] * query.sign_product(sums[lane]);
                probe.distance + estimate - slack * block.errors[lane]
            });
            for (record, at_least) in records.chunks_exact(self.record_bytes).zip(at_least) {
                if at_least <= bound {
                    let (head, planes) = split(record);
                    let distance =
                        probe.distance + head.full.offset + head.full.scale * query.full_product(planes);
                    nearest.offer(Neighbour { row_id: head.row_id, distance });
                    bound = nearest.bound();
                }
            }
        }
    }
}

impl Weigh for Partition {
    fn heap_bytes(&self) -> usize {
        self.records.len() + self.sign_codes.len() + size_of_val(self.blocks.as_slice())
    }
}
