//! Requests and replies: little-endian numbers, and byte strings and lists after their lengths.
//! `dev.tarn.internal.WireWriter` and `WireReader` are the other side.

use tarn_table::{Error, ErrorKind, Result};

use super::Encode;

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

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        let length = self.size()?;
        self.0.split_off(..length).ok_or_else(malformed)
    }
}

pub fn malformed() -> Error {
    Error::internal("a request from Java is malformed")
}

pub struct Failure {
    pub kind: ErrorKind,
    pub message: String,
}

pub struct Reply(pub Vec<u8>);

impl Reply {
    pub fn of(result: impl Encode) -> Result<Self> {
        let mut reply = Self(Vec::with_capacity(1024));
        reply.byte(SUCCESS);
        result.encode(&mut reply)?;
        Ok(reply)
    }

    /// The bytes that Java gets for an outcome.
    pub fn to_bytes(outcome: Result<Self>) -> Vec<u8> {
        // Near the largest array that a JVM will make, with room for a ticket.
        const MAX_BYTES: usize = i32::MAX as usize - 64;
        let error = match outcome {
            Ok(reply) if reply.0.len() <= MAX_BYTES => return reply.0,
            Ok(_) => Error::invalid(
                "the rows take over 2 GiB; ask for fewer, or open large values as blobs",
            ),
            Err(error) => error,
        };
        let mut reply = Self(vec![FAILURE]);
        // A code and a text always encode.
        let _ = Failure {
            kind: error.kind(),
            message: error.to_string(),
        }
        .encode(&mut reply);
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

    pub fn size(&mut self, size: usize) -> &mut Self {
        self.int(size as i32)
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.size(bytes.len()).raw(bytes)
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }
}
