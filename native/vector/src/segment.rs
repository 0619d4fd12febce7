use std::sync::Arc;

use prost::Message;
use tarn_runtime::{Error, Result};
use tarn_store::{Extent, Object, Weigh};

use crate::format::SegmentHead;
use crate::kernels::kernels;
use crate::partition::{Partition, Probe};
use crate::rabitq::QueryTables;
use crate::{Metric, Model, Nearest, Query};

/// Partitions are loaded this many at a time, which bounds what one search holds outside the cache.
const PARTITIONS_AT_ONCE: usize = 64;

/// A stored index segment. Its head and partitions live in the session's cache.
pub struct Segment {
    object: Object,
    head: Arc<Head>,
}

struct Head {
    model: Model,
    partitions: Vec<Extent>,
}

impl Weigh for Head {
    fn heap_bytes(&self) -> usize {
        size_of_val(self.model.centroids.as_slice()) + size_of_val(self.partitions.as_slice())
    }
}

impl Segment {
    pub async fn open(object: Object, head: Extent) -> Result<Self> {
        let decode = |bytes| {
            let head = SegmentHead::decode(bytes).map_err(Error::corrupt)?;
            Ok(Head { partitions: head.partitions.clone(), model: Model::from_head(head)? })
        };
        Ok(Self { head: object.cached(head, decode).await?, object })
    }

    /// Offers `nearest` the rows of the `probes` nearest partitions, with estimated distances. It looks
    /// in more partitions where those have too few rows to fill it.
    pub async fn search(&self, query: &Query, probes: usize, nearest: &mut Nearest) -> Result<()> {
        let model = &self.head.model;
        if query.metric != model.spec.metric || query.values.len() != model.spec.dimensions {
            return Err(self.object.blame(Error::corrupt("the segment belongs to another index")));
        }
        let mut rotated = Vec::new();
        model.rotation.apply(&query.values, &model.origin, &mut rotated);
        let tables = QueryTables::new(rotated, model.spec.bits);

        for probes in self.choose(query, probes, nearest.limit).chunks(PARTITIONS_AT_ONCE) {
            let extents: Vec<Extent> =
                probes.iter().map(|probe| self.head.partitions[probe.partition]).collect();
            let partitions =
                self.object.cached_extents(&extents, |bytes| Partition::decode(model, bytes)).await?;
            for (partition, probe) in partitions.iter().zip(probes) {
                partition.search(&tables, *probe, nearest);
            }
        }
        Ok(())
    }

    /// The partitions to look in, nearest first, so that the bound tightens early.
    fn choose(&self, query: &Query, probes: usize, wanted_rows: usize) -> Vec<Probe> {
        let Head { model, partitions } = &*self.head;
        let probe = |partition| {
            let centroid = model.centroid(partition);
            let squared = kernels().squared_l2(&query.values, centroid);
            let distance = match query.metric {
                Metric::L2 => squared,
                Metric::Cosine => squared / 2.0,
                Metric::Dot => -kernels().dot(&query.values, centroid),
            };
            Probe { partition, distance, euclidean: squared.sqrt() }
        };
        let filled = (0..partitions.len()).filter(|&partition| partitions[partition].length > 0);
        let mut ranked: Vec<Probe> = filled.map(probe).collect();
        ranked.sort_unstable_by(|a, b| a.distance.total_cmp(&b.distance));

        let (mut taken, mut rows) = (0, 0);
        while taken < ranked.len() && (taken < probes || rows < wanted_rows) {
            rows += partitions[ranked[taken].partition].length as usize / model.record_bytes();
            taken += 1;
        }
        ranked.truncate(taken);
        ranked
    }
}
