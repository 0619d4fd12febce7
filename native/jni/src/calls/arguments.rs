//! Arguments that several calls take.

use std::sync::Arc;
use std::time::Duration;

use tarn_table::{
    At, Batches, Error, Files, Freshness, Key, OpenOptions, ReadOptions, Result, Source, Sql, Storage,
    storable_schema,
};

use crate::arrow_c;
use crate::credentials::JavaProvider;
use crate::rows::{Value, build_rows};
use crate::wire::{Reader, malformed};

impl<'a> Reader<'a> {
    pub fn storage(&mut self) -> Result<Storage> {
        Ok(Storage {
            options: self.list(|option| Ok((option.string()?, option.string()?)))?,
            credentials: self.optional(Reader::amount)?.map(|number| Arc::new(JavaProvider(number)) as _),
        })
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
                Value::Temporal { nanos, .. } => At::Time((nanos / 1000).clamp(0, u64::MAX.into()) as u64),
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

    pub fn sql(&mut self) -> Result<Sql> {
        Ok(Sql { text: self.string()?, parameters: self.list(|list| Value::read(list)?.into_literal())? })
    }

    pub fn input(&mut self) -> Result<Input<'a>> {
        Ok(match self.byte()? {
            0 => match self.optional(|schema| arrow_c::parse_schema(schema.bytes()?))? {
                Some(schema) => Input::Typed(Batches::of(build_rows(
                    &self.list(Value::read)?,
                    &storable_schema(&schema)?,
                )?)),
                None => Input::Rows(self.list(Value::read)?),
            },
            1 => Input::Typed(arrow_c::import_stream(self.long()? as u64)?),
            3 => Input::Typed(arrow_c::parse_stream(self.bytes()?)?),
            2 => Input::Files(self.files()?.into()),
            _ => return Err(malformed()),
        })
    }
}

pub enum Input<'a> {
    Typed(Batches),
    Files(Box<Files>),
    /// Their types are those of a table's columns.
    Rows(Vec<Value<'a>>),
}
