use std::ops::Range;

/// A request stops growing here, so that a long read is spread over connections.
const MAX_REQUEST_BYTES: u64 = 8 << 20;

/// Ranges of one object, gathered into as few requests as is worth it.
pub(super) struct Requests {
    pub spans: Vec<Range<u64>>,
    /// For each range, its request and its place in the answer.
    pub places: Vec<(usize, Range<usize>)>,
}

impl Requests {
    /// `ranges` may come in any order, and may overlap.
    pub fn plan(ranges: &[Range<u64>], max_gap: u64) -> Self {
        let mut order: Vec<usize> = (0..ranges.len()).collect();
        order.sort_unstable_by_key(|&index| ranges[index].start);
        let mut spans: Vec<Range<u64>> = Vec::new();
        let mut places = vec![(0, 0..0); ranges.len()];
        for index in order {
            let range = &ranges[index];
            match spans.last_mut() {
                Some(span)
                    if range.start <= span.end + max_gap
                        && range.end - span.start <= MAX_REQUEST_BYTES =>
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
}
