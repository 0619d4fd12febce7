//! The stored messages of an index segment. See docs/format.md.

use tarn_store::Extent;

#[derive(Clone, PartialEq, prost::Message)]
pub struct SegmentHead {
    #[prost(enumeration = "crate::Metric", tag = "1")]
    pub metric: i32,
    #[prost(uint32, tag = "2")]
    pub dimensions: u32,
    #[prost(uint32, tag = "3")]
    pub bits: u32,
    /// One centroid after another.
    #[prost(float, repeated, tag = "4")]
    pub centroids: Vec<f32>,
    /// The point that queries and centroids are measured from, before they are rotated.
    #[prost(float, repeated, tag = "5")]
    pub origin: Vec<f32>,
    /// One bit for each padded dimension of each round of the rotation; a set bit negates.
    #[prost(bytes = "vec", tag = "6")]
    pub rotation_signs: Vec<u8>,
    #[prost(message, repeated, tag = "7")]
    pub partitions: Vec<Extent>,
}
