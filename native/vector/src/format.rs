//! The stored messages of an index segment. See docs/format.md.

use tarn_store::Extent;

#[derive(Clone, PartialEq, prost::Message)]
pub struct SegmentHead {
    #[prost(message, required, tag = "1")]
    pub model: StoredModel,
    #[prost(message, repeated, tag = "2")]
    pub partitions: Vec<Extent>,
    #[prost(uint32, repeated, tag = "3")]
    pub partition_rows: Vec<u32>,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct StoredModel {
    #[prost(string, tag = "1")]
    pub kind: String,
    #[prost(string, tag = "2")]
    pub metric: String,
    #[prost(uint32, tag = "3")]
    pub bits: u32,
    /// The point that queries and centroids are measured from. It has the index's dimensions.
    #[prost(float, repeated, tag = "4")]
    pub origin: Vec<f32>,
    /// One after another.
    #[prost(float, repeated, tag = "5")]
    pub centroids: Vec<f32>,
    /// RaBitQ: one bit for each padded dimension of each round of the rotation; a set bit negates.
    #[prost(bytes = "vec", tag = "6")]
    pub rotation_signs: Vec<u8>,
    /// Product quantization: for each 4 dimensions, 256 codewords.
    #[prost(float, repeated, tag = "7")]
    pub codebooks: Vec<f32>,
    /// Product quantization: the length that a residual is scaled to before its words are chosen. With 0 it is
    /// not scaled. A search has no use for it.
    #[prost(float, tag = "8")]
    pub coded_length: f32,
}
