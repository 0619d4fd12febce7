//! Parquet has no unit of seconds, and counts dates in days. Other programs would take `timestamp[s]`, `time32[s]`
//! and `date64` for bare integers, so a fragment holds them as `timestamp[ms]`, `time32[ms]` and `date32`.

use arrow::array::{Array, ArrayData, ArrayRef, PrimitiveArray, make_array};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Date32Type, Date64Type, FieldRef, Time32MillisecondType,
    Time32SecondType, TimestampMillisecondType, TimestampSecondType,
};
use parquet::basic::Type;
use parquet::schema::types::ColumnDescriptor;
use tarn_runtime::Result;

use super::page::Page;

const MILLIS_PER_SECOND: i32 = 1000;
const MILLIS_PER_DAY: i64 = 86_400_000;

/// Converts to `to`, which is the array's type in Parquet's units. `None` if a value would not stay the same, such
/// as a `date64` that is no whole day. Arrow's own cast would round that.
pub fn convert(array: &ArrayRef, to: &DataType) -> Option<ArrayRef> {
    convert_data(array.to_data(), to).map(make_array)
}

fn convert_data(data: ArrayData, to: &DataType) -> Option<ArrayData> {
    use DataType::*;
    let children: Vec<&FieldRef> = match to {
        same if same == data.data_type() => return Some(data),
        Timestamp(..) => {
            return scale::<TimestampSecondType, TimestampMillisecondType>(data, to, |seconds| {
                seconds.checked_mul(MILLIS_PER_SECOND.into())
            });
        }
        Time32(_) => {
            return scale::<Time32SecondType, Time32MillisecondType>(data, to, |seconds| {
                seconds.checked_mul(MILLIS_PER_SECOND)
            });
        }
        Date32 => return scale::<Date64Type, Date32Type>(data, to, whole_days),
        List(child) | LargeList(child) | FixedSizeList(child, _) | Map(child, _) => vec![child],
        Struct(fields) => fields.iter().collect(),
        _ => return None,
    };
    let pairs = data.child_data().iter().zip(children);
    let converted = pairs.map(|(child, field)| convert_data(child.clone(), field.data_type()));
    let converted = converted.collect::<Option<_>>()?;
    data.into_builder()
        .data_type(to.clone())
        .child_data(converted)
        .build()
        .ok()
}

/// Turns a page of the leaf `stored` into one of `wanted`, the same leaf in the schema's units.
pub fn convert_back(
    page: &Page,
    stored: &ColumnDescriptor,
    wanted: &ColumnDescriptor,
) -> Result<Page> {
    if stored.logical_type_ref() == wanted.logical_type_ref() {
        return Ok(page.clone());
    }
    let (_, values) = page.split(stored)?;
    let mut body = page.body[..page.body.len() - values.len()].to_vec();
    let narrow = values
        .as_chunks()
        .0
        .iter()
        .map(|bytes| i32::from_le_bytes(*bytes));
    let wide = values
        .as_chunks()
        .0
        .iter()
        .map(|bytes| i64::from_le_bytes(*bytes));
    match (stored.physical_type(), wanted.physical_type()) {
        (Type::INT32, Type::INT32) => {
            body.extend(narrow.flat_map(|millis| (millis / MILLIS_PER_SECOND).to_le_bytes()))
        }
        (Type::INT32, _) => {
            body.extend(narrow.flat_map(|days| (i64::from(days) * MILLIS_PER_DAY).to_le_bytes()))
        }
        _ => body
            .extend(wide.flat_map(|millis| (millis / i64::from(MILLIS_PER_SECOND)).to_le_bytes())),
    }
    Ok(Page {
        body: body.into(),
        ..*page
    })
}

fn whole_days(millis: i64) -> Option<i32> {
    i32::try_from(millis / MILLIS_PER_DAY)
        .ok()
        .filter(|_| millis % MILLIS_PER_DAY == 0)
}

fn scale<From: ArrowPrimitiveType, To: ArrowPrimitiveType>(
    data: ArrayData,
    to: &DataType,
    scaled: impl Fn(From::Native) -> Option<To::Native>,
) -> Option<ArrayData> {
    let values =
        PrimitiveArray::<From>::from(data).try_unary::<_, To, ()>(|value| scaled(value).ok_or(()));
    Some(values.ok()?.with_data_type(to.clone()).into_data())
}
