//! Arguments that several calls take.

use std::path::PathBuf;
use std::time::Duration;

use arrow::datatypes::SchemaRef;
use tarn_table::{
    At, Batches, Error, Freshness, Key, OpenOptions, ReadOptions, Result, Source, read_parquet,
    storable_schema,
};

use crate::arrow_c;
use crate::rows::{Value, read_rows};
use crate::wire::{Reader, malformed};

impl Reader<'_> {
    pub fn storage(&mut self) -> Result<Vec<(String, String)>> {
        self.list(|option| Ok((option.string()?, option.string()?)))
    }

    pub fn open_options(&mut self) -> Result<OpenOptions> {
        Ok(OpenOptions {
            storage: self.storage()?,
            freshness: match self.long()? {
                -1 => Freshness::Default,
                0 => Freshness::Strict,
                nanos => Freshness::Within(Duration::from_nanos(nanos as u64)),
            },
            at: match Value::read(self)? {
                Value::Null => At::Newest,
                Value::Integer(version) => At::Version(version as u64),
                Value::String(tag) => At::Tag(tag.to_owned()),
                Value::Bytes(snapshot) => At::Snapshot(snapshot.to_vec()),
                _ => return Err(malformed()),
            },
            auto_merge: self.optional(Reader::flag)?,
            backlog_limit: self.size()?,
        })
    }

    pub fn source(&mut self) -> Result<Source> {
        match self.text()? {
            "all" => Ok(Source::All),
            "base" => Ok(Source::Base),
            "wal" => Ok(Source::Wal),
            _ => Err(malformed()),
        }
    }

    pub fn columns(&mut self) -> Result<Option<Vec<String>>> {
        self.optional(|columns| columns.list(Reader::string))
    }

    pub fn read_options(&mut self) -> Result<ReadOptions> {
        Ok(ReadOptions { columns: self.columns()?, source: self.source()? })
    }

    pub fn key(&mut self) -> Result<Key> {
        match Value::read(self)? {
            Value::String(text) => Ok(Key::String(text.to_owned())),
            Value::Integer(number) => Ok(Key::Int(number)),
            Value::Bytes(bytes) => Ok(Key::Bytes(bytes.to_vec())),
            other => Err(Error::invalid(format_args!("a key is a string, an integer or bytes, not {other}"))),
        }
    }

    /// Rows that bring no schema of their own are built to `table_schema`.
    pub fn input(&mut self, table_schema: Option<SchemaRef>) -> Result<Batches> {
        match self.byte()? {
            0 => {
                let schema = self.optional(|schema| arrow_c::parse_schema(schema.bytes()?))?.or(table_schema);
                let schema =
                    schema.ok_or_else(|| Error::invalid("a new table needs a schema for its rows"))?;
                read_rows(self, &storable_schema(&schema)?).map(Batches::of)
            }
            1 => arrow_c::import_stream(self.long()? as u64),
            2 => read_parquet(self.list(|file| file.text().map(PathBuf::from))?),
            _ => Err(malformed()),
        }
    }
}
