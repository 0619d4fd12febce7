//! A table's columns: which types can be stored, and how input is brought to them.

mod conform;
mod storable;

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions};
use arrow::datatypes::{Field, FieldRef, Schema, SchemaRef};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use once_cell::sync::OnceCell;
use tarn_runtime::{Error, ErrorKind, Result, unknown_name};

use crate::format::StoredSchema;
use crate::fragment::Layout;
use crate::keys::KeyType;
pub use storable::storable_schema;

pub struct TableSchema {
    pub stored: StoredSchema,
    /// Every column, in order.
    pub all: Projection,
    key: Option<(usize, KeyType)>,
}

pub struct Column {
    pub id: u32,
    pub field: FieldRef,
    layout: OnceCell<Layout>,
}

/// Some columns of a table, in the order that they were asked for.
#[derive(Clone)]
pub struct Projection {
    pub columns: Arc<[Arc<Column>]>,
    pub arrow: SchemaRef,
}

impl TableSchema {
    /// The schema of a new table that is to hold rows of `input`.
    pub fn create(input: &Schema, key: Option<&str>) -> Result<Self> {
        let arrow = storable_schema(input)?;
        let key_position = key.map(|name| position(arrow.fields(), name)).transpose()?;
        let field_ids = (1..=arrow.fields().len() as u32).collect();
        let arrow = StreamWriter::try_new(Vec::new(), &arrow).and_then(StreamWriter::into_inner);
        let arrow = arrow.map_err(Error::invalid)?.into();
        let key_field_id = key_position.map(|position| position as u32 + 1);

        let schema = Self::load(StoredSchema { arrow, field_ids, key_field_id })?;
        schema.all.columns.iter().try_for_each(|column| column.layout().map(drop))?;
        Ok(schema)
    }

    pub fn load(stored: StoredSchema) -> Result<Self> {
        let arrow = StreamReader::try_new(stored.arrow.as_ref(), None).map_err(Error::corrupt)?.schema();
        if arrow.fields().len() != stored.field_ids.len() {
            return Err(Error::corrupt("the schema's fields and ids differ in number"));
        }
        let column = |(field, id): (&FieldRef, &u32)| Column {
            id: *id,
            field: field.clone(),
            layout: OnceCell::new(),
        };
        let columns: Arc<[_]> =
            arrow.fields().iter().zip(&stored.field_ids).map(column).map(Arc::new).collect();
        let key = columns.iter().position(|column| Some(column.id) == stored.key_field_id);
        let key =
            key.map(|position| KeyType::of(&columns[position].field).map(|key_type| (position, key_type)));
        Ok(Self { key: key.transpose()?, stored, all: Projection { columns, arrow } })
    }

    pub fn key_column(&self) -> Option<&Field> {
        self.key.map(|(position, _)| self.all.arrow.field(position))
    }

    /// The key column's position and type, for a call that makes no sense without one.
    pub fn key(&self) -> Result<(usize, KeyType)> {
        self.key.ok_or_else(|| Error::invalid("the table has no key column"))
    }

    pub fn column(&self, name: &str) -> Result<&Arc<Column>> {
        Ok(&self.all.columns[position(self.all.arrow.fields(), name)?])
    }

    pub fn project(&self, names: Option<&[String]>) -> Result<Projection> {
        let Some(names) = names else { return Ok(self.all.clone()) };
        let mut columns: Vec<Arc<Column>> = Vec::with_capacity(names.len());
        for name in names {
            let column = self.column(name)?;
            if columns.iter().any(|earlier| earlier.id == column.id) {
                return Err(Error::invalid(format_args!("column {name:?} is selected twice")));
            }
            columns.push(column.clone());
        }
        Ok(Projection::of(columns))
    }
}

impl Column {
    /// Worked out at first use, so that opening a wide table stays cheap.
    pub fn layout(&self) -> Result<&Layout> {
        let unsupported =
            |error| ErrorKind::Unsupported.error(format_args!("column {:?}: {error}", self.field.name()));
        self.layout.get_or_try_init(|| Layout::of(&self.field).map_err(unsupported))
    }
}

impl Projection {
    pub fn of(columns: Vec<Arc<Column>>) -> Self {
        let fields: Vec<FieldRef> = columns.iter().map(|column| column.field.clone()).collect();
        Self { columns: columns.into(), arrow: Arc::new(Schema::new(fields)) }
    }

    pub fn batch(&self, arrays: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        RecordBatch::try_new_with_options(self.arrow.clone(), arrays, &options).map_err(Error::corrupt)
    }
}

fn position(fields: &[FieldRef], name: &str) -> Result<usize> {
    let names = || fields.iter().map(|field| field.name().as_str());
    names()
        .position(|known| known == name)
        .ok_or_else(|| Error::invalid(unknown_name("column", name, names())))
}
