//! The two passes of an import: one that gives each file's columns their names and types, and one that reads them.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, RecordBatchOptions, UInt32Array, new_empty_array};
use arrow::compute::take;
use arrow::datatypes::{DataType, Field, FieldRef, Fields, Schema, SchemaRef};
use tarn_runtime::{Error, Result, unknown_name};

use crate::columns::{respelt, union, with_strings_for_nulls};
use crate::source::Watch;
use crate::structs::respell_fields;
use crate::text::{self, TextFile};
use crate::{FileOptions, Format, Source, Target, cast, columnar};

pub struct Job {
    pub options: FileOptions,
    pub target: Target,
    pub watch: Arc<Watch>,
}

pub struct File {
    pub source: Arc<Source>,
    content: Content,
    /// Its own columns in their order, and then those that its folders give.
    pub schema: SchemaRef,
    /// The values of the latter.
    partition: Vec<Option<String>>,
    /// The same columns, with the types that the file alone gave them.
    surveyed: Fields,
}

enum Content {
    Columnar(Format),
    Text(TextFile),
}

impl Job {
    pub fn plan(&self, sources: Vec<Source>) -> Result<(SchemaRef, Vec<File>)> {
        let given = self
            .target
            .columns
            .iter()
            .chain(&self.options.types)
            .map(|field| field.name().clone());
        let (mut known, mut files) = (Vec::new(), Vec::new());
        let learn = |known: &mut Vec<String>, name: &String| {
            if !known.contains(name) {
                known.push(name.clone());
            }
        };
        given
            .chain(self.target.key.clone())
            .for_each(|name| learn(&mut known, &name));
        for source in sources.into_iter().map(Arc::new) {
            let file = self.guarded(&source, || self.survey(&source, &known, &files))?;
            file.schema
                .fields()
                .iter()
                .for_each(|field| learn(&mut known, field.name()));
            files.push(file);
        }
        let all = self.join(&files)?;
        for file in &mut files {
            file.surveyed = file.schema.fields().clone();
            file.schema = self.final_schema(file, &all);
        }
        let is_everywhere =
            |field: &&FieldRef| files.iter().all(|file| file.always_has(field.name()));
        let fields: Fields = all
            .iter()
            .filter(|field| self.target.columns.is_empty() || is_everywhere(field))
            .cloned()
            .collect();
        let metadata = files
            .first()
            .map(|first| first.schema.metadata().clone())
            .unwrap_or_default();
        Ok((Arc::new(Schema::new_with_metadata(fields, metadata)), files))
    }

    fn survey(&self, source: &Arc<Source>, known: &[String], earlier: &[File]) -> Result<File> {
        if source.size == 0 {
            return Err(Error::invalid("it is empty"));
        }
        let pass = source.pass(&self.watch);
        let said = self.options.format.or(Format::of_name(&source.name));
        let given_type = |name: &str| self.given_type(&respelt(&[name], known)[0]);
        let (mut content, schema) = match Format::of_magic(&pass.bytes_at(0)?)?.or(said) {
            Some(format @ (Format::Parquet | Format::Arrow)) => (
                Content::Columnar(format),
                columnar::survey(&pass, format, |name| given_type(name).is_some())?,
            ),
            format => (
                Content::Text(TextFile::survey(
                    &pass,
                    format,
                    &source.name,
                    &self.options,
                )?),
                Schema::empty(),
            ),
        };
        let mut fields: Vec<Field> = match &mut content {
            Content::Text(file) => {
                let names = respelt(&file.names(), known);
                let given = |name: &str| {
                    (
                        self.given_type(name),
                        self.target.key.as_deref() == Some(name),
                    )
                };
                file.settle(
                    &names,
                    given,
                    &source.name,
                    &self.options,
                    self.target.keeps_omissions,
                )?
            }
            Content::Columnar(_) => schema
                .fields()
                .iter()
                .map(|field| field.as_ref().clone())
                .collect(),
        };
        let is_new =
            |(name, _): &&(String, Option<String>)| fields.iter().all(|field| field.name() != name);
        let (names, partition): (Vec<String>, Vec<_>) =
            source.partition.iter().filter(is_new).cloned().unzip();
        fields.extend(
            names
                .iter()
                .zip(&partition)
                .map(|(name, value)| Field::new(name, text::type_of(value.as_deref()), true)),
        );
        let names = respelt(
            &fields
                .iter()
                .map(|field| field.name().as_str())
                .collect::<Vec<_>>(),
            known,
        );
        let mut fields: Vec<Field> = fields
            .into_iter()
            .zip(names)
            .map(|(field, name)| field.with_name(name))
            .collect();
        for field in fields
            .iter_mut()
            .filter(|field| field.data_type().is_nested())
        {
            self.respell_inside(field, earlier)?;
        }
        let schema = Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()));
        Ok(File {
            source: source.clone(),
            content,
            schema,
            partition,
            surveyed: Fields::empty(),
        })
    }

    /// Spells the fields inside a column as its given type does, or else as the first file with that column.
    fn respell_inside(&self, column: &mut Field, earlier: &[File]) -> Result<()> {
        let type_in = |file: &File| {
            Some(
                file.schema
                    .fields()
                    .find(column.name())?
                    .1
                    .data_type()
                    .clone(),
            )
        };
        if let Some(model) = self
            .given_type(column.name())
            .or_else(|| earlier.iter().find_map(type_in))
        {
            let respelt = respell_fields(&new_empty_array(column.data_type()), &model)?;
            column.set_data_type(respelt.data_type().clone());
        }
        Ok(())
    }

    fn given_type(&self, name: &str) -> Option<DataType> {
        let (_, field) = self
            .options
            .types
            .find(name)
            .or_else(|| self.target.columns.find(name))?;
        Some(field.data_type().clone())
    }

    /// The columns of all files, each with a type for all of its values.
    fn join(&self, files: &[File]) -> Result<Fields> {
        let is_text = |name: &str| {
            files.iter().all(|file| {
                file.schema
                    .fields()
                    .find(name)
                    .is_none_or(|(at, _)| file.is_text(at))
            })
        };
        // Any text can be a string. Other columns keep the first type, if no value changes by that.
        let settle = |a: &Field, _: &Field| {
            Some(if is_text(a.name()) {
                DataType::Utf8
            } else {
                a.data_type().clone()
            })
        };
        let all = files
            .iter()
            .map(|file| file.schema.fields().clone())
            .reduce(|a, b| union(&a, &b, settle).unwrap_or(a));
        let all = all.ok_or_else(|| Error::invalid("no files were given"))?;
        if let Some(stray) = self
            .options
            .types
            .iter()
            .find(|field| all.find(field.name()).is_none())
        {
            let names = all.iter().map(|field| field.name().as_str());
            return Err(Error::invalid(unknown_name("column", stray.name(), names))
                .context("the option type"));
        }
        let typed = |field: &FieldRef| match self.given_type(field.name()) {
            Some(given) => Arc::new(field.as_ref().clone().with_data_type(given)),
            None if is_text(field.name()) => with_strings_for_nulls(field),
            None => field.clone(),
        };
        Ok(all.iter().map(typed).collect())
    }

    /// Columns that have a type stay as they are for a table to take or refuse, but for vectors, which may be rounded.
    fn final_schema(&self, file: &File, all: &Fields) -> SchemaRef {
        let field = |(at, own): (usize, &FieldRef)| {
            let is_vector = |given: DataType| {
                matches!(given, DataType::FixedSizeList(..)) && cast::holds_floats(&given)
            };
            let is_read_as_joint = file.is_text(at)
                || self.target.columns.is_empty()
                || self.options.types.find(own.name()).is_some()
                || self.given_type(own.name()).is_some_and(is_vector);
            let joint = all
                .find(own.name())
                .filter(|_| is_read_as_joint)
                .map_or(own, |(_, joint)| joint);
            let is_required = self.target.key.as_ref() == Some(own.name())
                || self
                    .target
                    .columns
                    .find(own.name())
                    .is_some_and(|(_, column)| !column.is_nullable());
            let is_nullable = own.is_nullable() && !(is_required && file.is_text(at));
            own.as_ref()
                .clone()
                .with_data_type(joint.data_type().clone())
                .with_nullable(is_nullable)
        };
        let fields: Fields = file.schema.fields().iter().enumerate().map(field).collect();
        Arc::new(Schema::new_with_metadata(
            fields,
            file.schema.metadata().clone(),
        ))
    }

    pub fn read(&self, file: &File, emit: &mut dyn FnMut(RecordBatch) -> Result<()>) -> Result<()> {
        let (pass, (own, from_folders)) = (
            file.source.pass(&self.watch),
            file.schema.fields().split_at(file.own_columns()),
        );
        let constants = from_folders
            .iter()
            .zip(&file.partition)
            .map(|(field, value)| text::parse_cells([value.as_deref()].into_iter(), field, false));
        let constants = constants.collect::<Result<Vec<_>>>()?;
        let mut complete = |mut columns: Vec<(FieldRef, ArrayRef)>, rows: usize| {
            for (field, constant) in from_folders.iter().zip(&constants) {
                let repeated = take(constant, &UInt32Array::from_value(0, rows), None)
                    .map_err(Error::internal)?;
                columns.push((field.clone(), repeated));
            }
            let typed = |(field, array): &(FieldRef, ArrayRef)| {
                Field::new(field.name(), array.data_type().clone(), true)
            };
            let schema = Arc::new(Schema::new(columns.iter().map(typed).collect::<Fields>()));
            let (arrays, options) = (
                columns.into_iter().map(|(_, array)| array).collect(),
                RecordBatchOptions::new(),
            );
            emit(
                RecordBatch::try_new_with_options(
                    schema,
                    arrays,
                    &options.with_row_count(Some(rows)),
                )
                .map_err(Error::invalid)?,
            )
        };
        let format = match &file.content {
            Content::Text(text) => return text.read(&pass, own, &self.options, &mut complete),
            Content::Columnar(format) => *format,
        };
        for batch in columnar::open(&pass, format, None)?.batches {
            let batch = batch?;
            let column = |((field, surveyed), array): ((&FieldRef, &FieldRef), &ArrayRef)| {
                let is_key = self.target.key.as_ref() == Some(field.name());
                let is_kept = field.data_type() == surveyed.data_type();
                let array = respell_fields(array, surveyed.data_type())?;
                Ok((
                    field.clone(),
                    if is_kept {
                        array
                    } else {
                        cast::convert(&array, field, is_key)?
                    },
                ))
            };
            complete(
                own.iter()
                    .zip(&file.surveyed)
                    .zip(batch.columns())
                    .map(column)
                    .collect::<Result<_>>()?,
                batch.num_rows(),
            )?;
        }
        Ok(())
    }

    /// Names the file in an error. The parquet crate panics on some damaged files.
    pub fn guarded<T>(&self, source: &Source, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let panicked = |_| Err(Error::invalid("it can't be read, and may be damaged"));
        let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked);
        outcome.map_err(|error| {
            self.watch
                .failure
                .lock()
                .take()
                .unwrap_or(error)
                .context(&source.name)
        })
    }
}

impl File {
    fn own_columns(&self) -> usize {
        self.schema.fields().len() - self.partition.len()
    }

    fn is_text(&self, column: usize) -> bool {
        matches!(self.content, Content::Text(_)) || column >= self.own_columns()
    }

    fn always_has(&self, name: &str) -> bool {
        let may_omit = |at| matches!(&self.content, Content::Text(text) if text.may_omit(at));
        self.schema
            .fields()
            .find(name)
            .is_some_and(|(at, _)| !may_omit(at))
    }
}
