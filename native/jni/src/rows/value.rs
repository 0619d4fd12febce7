//! Values, keys and parameters of SQL, as Java gives them. Java bounds their nesting.

use arrow::datatypes::i256;
use tarn_table::{Key, Literal, Result, TimeKind, Value};

use super::{SECOND_NANOS, tag};
use crate::bridge::{Decode, Reader, malformed};
use crate::handles;

impl<'a> Decode<'a> for Value<'a> {
    fn decode(request: &mut Reader<'a>) -> Result<Self> {
        Ok(match request.byte()? {
            tag::NULL => Self::Null,
            tag::BOOLEAN => Self::Boolean(Decode::decode(request)?),
            tag::LONG => Self::Integer(request.long()?),
            tag::DOUBLE => Self::Float(f64::from_le_bytes(request.array()?)),
            tag::STRING => Self::String(Decode::decode(request)?),
            tag::BYTES => Self::Bytes(request.bytes()?),
            tag::SPOOLED => {
                // The handle is given up, so that the file goes with the call.
                let handle = request.long()? as u64;
                Self::Spooled(handles::get(handle).inspect(|_| handles::remove(handle))?)
            }
            tag::FLOATS => Self::Floats(Decode::decode(request)?),
            tag::DECIMAL => Self::Decimal {
                scale: request.int()?,
                unscaled: i256::from_be_bytes(request.array()?),
            },
            tag::DATE => temporal(TimeKind::Date, request)?,
            tag::TIME => temporal(TimeKind::TimeOfDay, request)?,
            tag::INSTANT => temporal(TimeKind::Instant, request)?,
            tag::DATE_TIME => temporal(TimeKind::LocalDateTime, request)?,
            tag::DURATION => temporal(TimeKind::Duration, request)?,
            tag::LIST => Self::List(Decode::decode(request)?),
            tag::MAP => Self::Map(Decode::decode(request)?),
            tag::ROW => Self::Row(Decode::decode(request)?),
            _ => return Err(malformed()),
        })
    }
}

fn temporal<'a>(kind: TimeKind, request: &mut Reader) -> Result<Value<'a>> {
    let seconds = i128::from(request.long()?);
    let nanos = seconds * SECOND_NANOS + i128::from(request.int()?);
    Ok(Value::Temporal { kind, nanos })
}

impl Decode<'_> for Key {
    fn decode(request: &mut Reader) -> Result<Self> {
        Self::of_value(Value::decode(request)?)
    }
}

impl Decode<'_> for Literal {
    fn decode(request: &mut Reader) -> Result<Self> {
        Self::of_parameter(Value::decode(request)?)
    }
}
