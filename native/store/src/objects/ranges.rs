use std::ops::Range;

/// A request stops growing here, so that a long read is spread over connections.
const MAX_REQUEST_BYTES: u64 = 16 << 20;
/// Up to so many requests are sent at once, and take no longer than one. Past that, bandwidth is the cheaper.
const MANY_REQUESTS: usize = 256;
/// About what arrives in the time that one of many requests takes.
const MAX_WIDE_GAP_BYTES: u64 = 256 << 10;
/// Most of such an answer is thrown away, and many are in memory at once.
const MAX_WIDE_REQUEST_BYTES: u64 = 1 << 20;

/// Ranges of one object, gathered into as few requests as is worth it.
pub(super) struct Requests {
    pub spans: Vec<Range<u64>>,
    /// For each range, its request and its place in the answer.
    pub places: Vec<(usize, Range<usize>)>,
}

impl Requests {
    /// `ranges` may come in any order, and may overlap.
    pub fn plan(ranges: &[Range<u64>], max_gap: u64) -> Self {
        Self::joined(ranges, |gap, bytes| {
            gap <= max_gap && bytes <= MAX_REQUEST_BYTES
        })
    }

    /// Like [`Self::plan`], but reads across wide gaps if there would be very many requests.
    pub fn plan_scattered(ranges: &[Range<u64>], max_gap: u64) -> Self {
        let near = Self::plan(ranges, max_gap);
        if near.spans.len() <= MANY_REQUESTS {
            return near;
        }
        Self::joined(ranges, |gap, bytes| {
            gap <= MAX_WIDE_GAP_BYTES && bytes <= MAX_WIDE_REQUEST_BYTES
        })
    }

    /// `joins` gets the gap before a range, and the size of the request with it.
    fn joined(ranges: &[Range<u64>], joins: impl Fn(u64, u64) -> bool) -> Self {
        let mut order: Vec<usize> = (0..ranges.len()).collect();
        order.sort_unstable_by_key(|&index| ranges[index].start);
        let mut spans: Vec<Range<u64>> = Vec::new();
        let mut places = vec![(0, 0..0); ranges.len()];
        for index in order {
            let range = &ranges[index];
            match spans.last_mut() {
                Some(span)
                    if joins(range.start.saturating_sub(span.end), range.end - span.start) =>
                {
                    span.end = span.end.max(range.end);
                }
                _ => spans.push(range.clone()),
            }
            let request = spans.len() - 1;
            let origin = spans[request].start;
            places[index] = (
                request,
                (range.start - origin) as usize..(range.end - origin) as usize,
            );
        }
        Self { spans, places }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_ranges_share_a_request() {
        let plan = Requests::plan(&[100..110, 0..10, 12..20, 5..8], 2);
        assert_eq!(plan.spans, [0..20, 100..110]);
        assert_eq!(
            plan.places,
            [(1, 0..10), (0, 0..10), (0, 12..20), (0, 5..8)]
        );
    }

    #[test]
    fn only_very_many_ranges_are_read_across_wide_gaps() {
        let pages = |count: u64| {
            (0..count)
                .map(|page| page << 16..(page << 16) + 4096)
                .collect::<Vec<_>>()
        };
        assert_eq!(Requests::plan_scattered(&pages(256), 1024).spans.len(), 256);
        assert_eq!(Requests::plan_scattered(&pages(320), 1024).spans.len(), 20);
    }
}
