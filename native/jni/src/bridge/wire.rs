//! Requests and replies: little-endian numbers, and byte strings and lists after their lengths.
//! `dev.tarn.internal.WireWriter` and `WireReader` are the other side.

use tarn_table::{Error, Result};

const SUCCESS: u8 = 0;
const FAILURE: u8 = 1;

pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (array, rest) = self.0.split_first_chunk().ok_or_else(malformed)?;
        self.0 = rest;
        Ok(*array)
    }

    pub fn byte(&mut self) -> Result<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn flag(&mut self) -> Result<bool> {
        Ok(self.byte()? != 0)
    }

    pub fn int(&mut self) -> Result<i32> {
        self.array().map(i32::from_le_bytes)
    }

    pub fn long(&mut self) -> Result<i64> {
        self.array().map(i64::from_le_bytes)
    }

    /// An int that is not negative.
    pub fn size(&mut self) -> Result<usize> {
        self.int()?.try_into().map_err(|_| malformed())
    }

    /// A long that is not negative.
    pub fn amount(&mut self) -> Result<u64> {
        self.long()?.try_into().map_err(|_| malformed())
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.size()?;
        self.0.split_off(..length).ok_or_else(malformed)
    }

    pub fn text(&mut self) -> Result<&'a str> {
        str::from_utf8(self.bytes()?).map_err(|_| malformed())
    }

    pub fn string(&mut self) -> Result<String> {
        self.text().map(str::to_owned)
    }

    pub fn floats(&mut self) -> Result<Vec<f32>> {
        Ok(self.bytes()?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
    }

    pub fn optional<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.flag()? { read(self).map(Some) } else { Ok(None) }
    }

    pub fn list<T>(&mut self, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.size()?).map(|_| read(self)).collect()
    }
}

pub fn malformed() -> Error {
    Error::internal("a request from Java is malformed; are the jar and the native library of one release?")
}

pub struct Reply(pub Vec<u8>);

impl Reply {
    pub fn new() -> Self {
        let mut bytes = Vec::with_capacity(1024);
        bytes.push(SUCCESS);
        Self(bytes)
    }

    pub fn of_long(value: u64) -> Self {
        let mut reply = Self::new();
        reply.long(value as i64);
        reply
    }

    pub fn of_amounts(values: &[u64]) -> Self {
        let mut reply = Self::new();
        reply.amounts(values);
        reply
    }

    pub fn of_bytes(bytes: &[u8]) -> Self {
        let mut reply = Self::new();
        reply.bytes(bytes);
        reply
    }

    /// The bytes that Java gets for an outcome.
    pub fn encode(outcome: Result<Self>) -> Vec<u8> {
        // Near the largest array that a JVM will make, with room for a ticket.
        const MAX_BYTES: usize = i32::MAX as usize - 64;
        let error = match outcome {
            Ok(reply) if reply.0.len() <= MAX_BYTES => return reply.0,
            Ok(_) => Error::invalid("the rows take over 2 GiB; ask for fewer, or open large values as blobs"),
            Err(error) => error,
        };
        let mut reply = Self(vec![FAILURE]);
        reply.text(&format!("{:?}", error.kind())).text(&error.to_string());
        reply.0
    }

    pub fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    pub fn byte(&mut self, value: u8) -> &mut Self {
        self.raw(&[value])
    }

    pub fn int(&mut self, value: i32) -> &mut Self {
        self.raw(&value.to_le_bytes())
    }

    pub fn long(&mut self, value: i64) -> &mut Self {
        self.raw(&value.to_le_bytes())
    }

    pub fn amounts(&mut self, values: &[u64]) -> &mut Self {
        values.iter().fold(self, |reply, value| reply.long(*value as i64))
    }

    pub fn size(&mut self, size: usize) -> &mut Self {
        self.int(size as i32)
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.size(bytes.len()).raw(bytes)
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }

    pub fn list<T>(
        &mut self,
        items: &[T],
        mut write: impl for<'a> FnMut(&'a mut Self, &T) -> &'a mut Self,
    ) -> &mut Self {
        items.iter().fold(self.size(items.len()), |reply, item| write(reply, item))
    }
}
