//! The bounds of columns, for filters to skip rows by. A fragment has them for all of its rows, and for
//! each zone of about two pages.
//!
//! Every type's values are mapped to one kind of number, their rank, in a way that keeps their order.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::{cast, is_null, nullif};
use arrow::datatypes::{ArrowNativeType, DataType, Float64Type};
use arrow::error::ArrowError;
use prost::Message;
use tarn_runtime::{Error, Result};
use tarn_store::Weigh;

use crate::format::{FieldStatistics, Statistics};

pub const ZONE_ROWS: usize = if cfg!(test) { 16 } else { 1024 };
const HAS_NULLS: u8 = 1;
const HAS_VALUES: u8 = 2;

/// A number's own value. For text and bytes it is their first 16 bytes, so unequal values may share one.
pub type Rank = i128;

#[derive(Clone, Copy, Default)]
pub struct Bounds {
    pub has_nulls: bool,
    /// The least and the greatest. `None` if there are only nulls.
    pub ranks: Option<(Rank, Rank)>,
}

impl Bounds {
    /// `None` for a type without ranks.
    pub fn of(array: &dyn Array) -> Option<Self> {
        use DataType::*;
        let ranks = match array.data_type() {
            Boolean => span(array.as_boolean().iter().flatten().map(Rank::from)),
            Utf8 => {
                span(array.as_string::<i32>().iter().flatten().map(|text| rank_of_bytes(text.as_bytes(), 0)))
            }
            LargeUtf8 => {
                span(array.as_string::<i64>().iter().flatten().map(|text| rank_of_bytes(text.as_bytes(), 0)))
            }
            Float16 | Float32 | Float64 => {
                let floats = cast(array, &Float64).ok()?;
                span(floats.as_primitive::<Float64Type>().iter().flatten().map(rank_of_float))
            }
            unsigned if unsigned.is_unsigned_integer() => match unsigned.primitive_width()? {
                1 => integer_span::<u8>(array),
                2 => integer_span::<u16>(array),
                4 => integer_span::<u32>(array),
                _ => integer_span::<u64>(array),
            },
            signed => match signed.primitive_width()? {
                1 => integer_span::<i8>(array),
                2 => integer_span::<i16>(array),
                4 => integer_span::<i32>(array),
                8 => integer_span::<i64>(array),
                16 => integer_span::<i128>(array),
                _ => return None,
            },
        };
        Some(Self { has_nulls: array.null_count() > 0, ranks })
    }

    fn union(self, other: Self) -> Self {
        let ends = self.ranks.into_iter().chain(other.ranks).flat_map(|(least, most)| [least, most]);
        Self { has_nulls: self.has_nulls || other.has_nulls, ranks: span(ends) }
    }
}

fn span<T: Copy + Ord + Into<Rank>>(mut values: impl Iterator<Item = T>) -> Option<(Rank, Rank)> {
    let first = values.next()?;
    let (least, most) =
        values.fold((first, first), |(least, most), value| (least.min(value), most.max(value)));
    Some((least.into(), most.into()))
}

fn integer_span<T: ArrowNativeType + Ord + Into<Rank>>(array: &dyn Array) -> Option<(Rank, Rank)> {
    let data = array.to_data();
    let values = &data.buffer::<T>(0)[..array.len()];
    match array.nulls() {
        Some(nulls) => span(nulls.valid_indices().map(|row| values[row])),
        None => span(values.iter().copied()),
    }
}

/// Bytes that are shorter than a rank are filled up with `padding`.
pub fn rank_of_bytes(bytes: &[u8], padding: u8) -> Rank {
    let start = bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [padding; size_of::<Rank>()];
        padded[..bytes.len()].copy_from_slice(bytes);
        padded
    });
    Rank::from_be_bytes(start) ^ Rank::MIN
}

fn rank_of_float(number: f64) -> i64 {
    let bits = canonical(number).to_bits() as i64;
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

/// Arrow orders floats by their bits. In SQL both zeros are equal, and so are all NaNs, above the rest.
pub fn canonical(number: f64) -> f64 {
    if number.is_nan() { f64::NAN.abs() } else { number + 0.0 }
}

/// A field of a struct, which is null wherever the struct is.
pub fn child_values(parent: &ArrayRef, position: usize) -> Result<ArrayRef, ArrowError> {
    let child = parent.as_struct().column(position);
    if parent.null_count() == 0 || child.data_type().is_null() {
        return Ok(child.clone());
    }
    nullif(child, &is_null(parent)?)
}

impl Statistics {
    /// By zone, for the column at `position` or the fields in it.
    pub fn of_column(field_id: u32, batches: &[RecordBatch], position: usize) -> Result<Self, ArrowError> {
        let mut statistics = Self::default();
        let arrays = batches.iter().map(|batch| batch.column(position).clone()).collect();
        statistics.add(FieldStatistics { field_id, ..Default::default() }, arrays).map(|()| statistics)
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::decode(bytes).map_err(Error::corrupt)
    }

    pub fn bounds(&self, field_id: u32, path: &[u32], zone: usize) -> Option<Bounds> {
        self.fields.iter().find(|field| field.field_id == field_id && field.path == path)?.bounds(zone)
    }

    fn add(&mut self, mut field: FieldStatistics, arrays: Vec<ArrayRef>) -> Result<(), ArrowError> {
        if let Some(DataType::Struct(children)) = arrays.first().map(|array| array.data_type()) {
            for position in 0..children.len() {
                let values = arrays.iter().map(|array| child_values(array, position));
                let path = [field.path.as_slice(), &[position as u32]].concat();
                self.add(FieldStatistics { path, ..field.clone() }, values.collect::<Result<_, _>>()?)?;
            }
        } else if let Some(zones) = zone_bounds(&arrays) {
            zones.into_iter().for_each(|bounds| field.push(bounds));
            self.fields.push(field);
        }
        Ok(())
    }
}

fn zone_bounds(arrays: &[ArrayRef]) -> Option<Vec<Bounds>> {
    let (mut zones, mut rows) = (Vec::<Bounds>::new(), 0);
    for array in arrays {
        let mut start = 0;
        while start < array.len() {
            let length = (ZONE_ROWS - rows % ZONE_ROWS).min(array.len() - start);
            let begun = zones.pop_if(|_| rows % ZONE_ROWS > 0).unwrap_or_default();
            zones.push(begun.union(Bounds::of(&array.slice(start, length))?));
            (start, rows) = (start + length, rows + length);
        }
    }
    Some(zones)
}

impl FieldStatistics {
    /// With all zones joined into one.
    pub fn overall(&self) -> Self {
        let zones = (0..self.flags.len()).filter_map(|zone| self.bounds(zone));
        let mut overall = Self { field_id: self.field_id, path: self.path.clone(), ..Default::default() };
        overall.push(zones.fold(Bounds::default(), Bounds::union));
        overall
    }

    fn push(&mut self, Bounds { has_nulls, ranks }: Bounds) {
        self.flags.push(u8::from(has_nulls) * HAS_NULLS + u8::from(ranks.is_some()) * HAS_VALUES);
        for rank in <[Rank; 2]>::from(ranks.unwrap_or_default()) {
            let low = rank as i64;
            self.ranks.extend([(rank.wrapping_sub(low.into()) >> 64) as i64, low]);
        }
    }

    fn bounds(&self, zone: usize) -> Option<Bounds> {
        let rank = |high: i64, low: i64| (Rank::from(high) << 64).wrapping_add(low.into());
        let (flags, [a, b, c, d]) = (self.flags.get(zone)?, *self.ranks.as_chunks().0.get(zone)?);
        let ranks = (flags & HAS_VALUES != 0).then(|| (rank(a, b), rank(c, d)));
        Some(Bounds { has_nulls: flags & HAS_NULLS != 0, ranks })
    }
}

impl Weigh for Statistics {
    fn heap_bytes(&self) -> usize {
        self.fields.iter().map(|field| field.flags.len() + size_of_val(field.ranks.as_slice())).sum()
    }
}
