//! The types that results are built from. `gradle/bridge.gradle` has how Java reads each.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use tarn_table::Result;

use super::Reply;
use crate::arrow_c::schema_bytes;
use crate::handles::{self, Held};

pub trait Encode: Sized {
    fn encode(self, reply: &mut Reply) -> Result<()>;

    fn encode_list(items: Vec<Self>, reply: &mut Reply) -> Result<()> {
        reply.size(items.len());
        items.into_iter().try_for_each(|item| item.encode(reply))
    }
}

macro_rules! encode {
    ($($type:ty: |$value:ident, $reply:ident| $write:expr;)*) => {$(
        impl Encode for $type {
            fn encode(self, $reply: &mut Reply) -> Result<()> {
                let $value = self;
                $write;
                Ok(())
            }
        }
    )*};
}

encode! {
    bool: |flag, reply| reply.byte(flag.into());
    usize: |size, reply| reply.size(size);
    u32: |number, reply| reply.int(number as i32);
    u64: |number, reply| reply.long(number as i64);
    f64: |number, reply| reply.raw(&number.to_le_bytes());
    &str: |text, reply| reply.text(text);
    String: |text, reply| reply.text(&text);
    Bytes: |bytes, reply| reply.bytes(&bytes);
    SchemaRef: |schema, reply| reply.bytes(&schema_bytes(&schema)?);
    BTreeSet<String>: |texts, reply| Vec::from_iter(texts).encode(reply)?;
}

impl Encode for () {
    fn encode(self, _: &mut Reply) -> Result<()> {
        Ok(())
    }
}

impl Encode for u8 {
    fn encode(self, reply: &mut Reply) -> Result<()> {
        reply.byte(self);
        Ok(())
    }

    fn encode_list(bytes: Vec<Self>, reply: &mut Reply) -> Result<()> {
        reply.bytes(&bytes);
        Ok(())
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(self, reply: &mut Reply) -> Result<()> {
        T::encode_list(self, reply)
    }
}

impl<T: Encode> Encode for Option<T> {
    fn encode(self, reply: &mut Reply) -> Result<()> {
        self.is_some().encode(reply)?;
        self.map_or(Ok(()), |value| value.encode(reply))
    }
}

impl<A: Encode, B: Encode> Encode for (A, B) {
    fn encode(self, reply: &mut Reply) -> Result<()> {
        self.0.encode(reply)?;
        self.1.encode(reply)
    }
}

impl<T: Held> Encode for Arc<T> {
    fn encode(self, reply: &mut Reply) -> Result<()> {
        handles::insert(self).encode(reply)
    }
}
