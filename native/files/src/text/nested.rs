//! Makes arrays of lists, vectors, structs and maps from parsed values.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{ArrayRef, FixedSizeListArray, MapArray, RecordBatch, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::BatchCoalescer;
use arrow::datatypes::*;
use tarn_runtime::unknown_name;

use super::convert::{Converter, Misfit, Style, build, refused};
use super::value::Value;
use crate::columns::respelt;

fn items<'a>(value: &'a Value<'a>) -> &'a [Value<'a>] {
    if let Value::List(list) = value {
        &list.items
    } else {
        &[]
    }
}

fn entries<'a>(value: &'a Value<'a>) -> &'a [(Cow<'a, str>, Value<'a>)] {
    if let Value::Object(object) = value {
        &object.items
    } else {
        &[]
    }
}

pub fn length(value: &Value) -> usize {
    if let Value::List(list) = value {
        list.length
    } else {
        0
    }
}

/// The items of all the lists.
pub fn list_items(
    values: &[&Value],
    item: &FieldRef,
    offsets: &[i32],
    style: Style,
) -> Result<ArrayRef, Misfit> {
    if !values
        .iter()
        .any(|value| matches!(value, Value::List(list) if list.is_long()))
    {
        let all: Vec<&Value> = values.iter().flat_map(|value| items(value)).collect();
        return children(&all, item, offsets, style);
    }
    let schema = Arc::new(Schema::new([item.clone()]));
    let mut all = BatchCoalescer::new(
        schema.clone(),
        values.iter().map(|value| length(value)).sum(),
    );
    for (at, value) in values.iter().enumerate() {
        let Value::List(list) = value else { continue };
        list.for_each_piece(|piece| {
            let items = build(&piece.iter().collect::<Vec<_>>(), item, style)
                .map_err(|(_, problem)| (at, problem))?;
            let batch = RecordBatch::try_new(schema.clone(), vec![items]);
            batch
                .and_then(|batch| all.push_batch(batch))
                .map_err(refused)
        })?;
    }
    let all = all
        .next_completed_batch()
        .ok_or((0, "a list is cut short".to_owned()))?;
    Ok(all.column(0).clone())
}

/// Blames the list that a misfit is in.
fn children(
    values: &[&Value],
    field: &Field,
    offsets: &[i32],
    style: Style,
) -> Result<ArrayRef, Misfit> {
    build(values, field, style).map_err(|(at, problem)| {
        (
            offsets
                .partition_point(|start| *start as usize <= at)
                .clamp(1, offsets.len() - 1)
                - 1,
            problem,
        )
    })
}

pub fn vectors(
    values: &[&Value],
    item: &FieldRef,
    size: i32,
    nulls: NullBuffer,
    style: Style,
) -> Result<ArrayRef, Misfit> {
    let mut all = Vec::with_capacity(values.len() * size as usize);
    for (at, value) in values.iter().enumerate() {
        match items(value) {
            _ if nulls.is_null(at) => all.extend((0..size).map(|_| &Value::Null)),
            items if items.len() == size as usize => all.extend(items),
            _ => {
                return Err((
                    at,
                    format!(
                        "the list has {} values, and the column {size}",
                        length(value)
                    ),
                ));
            }
        }
    }
    let items = Converter {
        values: &all,
        data_type: item.data_type(),
        style,
    }
    .array();
    let items = items.map_err(|(at, problem)| (at / size.max(1) as usize, problem))?;
    Ok(Arc::new(
        FixedSizeListArray::try_new(item.clone(), size, items, Some(nulls)).map_err(refused)?,
    ))
}

/// The columns of rows that are JSON objects.
pub fn build_columns(
    rows: &[&Value],
    columns: &Fields,
    style: Style,
) -> Result<Vec<ArrayRef>, Misfit> {
    let column = |(field, values): (&FieldRef, Vec<&Value>)| {
        build(&values, field, style)
            .map_err(|(at, problem)| (at, format!("column {:?}: {problem}", field.name())))
    };
    columns
        .iter()
        .zip(by_field(rows, columns, "column")?)
        .map(column)
        .collect()
}

/// For each object, the columns that it names and gives no value, by the names that the table has for them.
pub fn names_given_as_null(objects: &[Value], columns: &Fields) -> Vec<Vec<String>> {
    let known: Vec<String> = columns.iter().map(|field| field.name().clone()).collect();
    let of_object = |object: &Value| {
        let is_null = |(_, value): &&(_, Value)| matches!(value, Value::Null);
        if !entries(object).iter().any(|entry| is_null(&entry)) {
            return Vec::new();
        }
        let names: Vec<&str> = entries(object)
            .iter()
            .map(|(name, _)| name.as_ref())
            .collect();
        let named = entries(object).iter().zip(respelt(&names, &known));
        named
            .filter(|(entry, _)| is_null(entry))
            .map(|(_, name)| name)
            .collect()
    };
    objects.iter().map(of_object).collect()
}

/// For each field, the value that each object has under its name. `what` is a field's word in an error.
fn by_field<'a>(
    objects: &[&'a Value<'a>],
    fields: &Fields,
    what: &str,
) -> Result<Vec<Vec<&'a Value<'a>>>, Misfit> {
    let known: Vec<String> = fields.iter().map(|field| field.name().clone()).collect();
    let mut values = vec![vec![&Value::Null; objects.len()]; fields.len()];
    for (row, object) in objects.iter().enumerate() {
        let mut respellings = None;
        for (at, (name, value)) in entries(object).iter().enumerate() {
            let position_of = |name: &str| known.iter().position(|known| known == name);
            let names = || {
                entries(object)
                    .iter()
                    .map(|(name, _)| name.as_ref())
                    .collect::<Vec<_>>()
            };
            let position = known
                .get(at)
                .is_some_and(|known| known == name)
                .then_some(at)
                .or_else(|| position_of(name))
                .or_else(|| {
                    position_of(&respellings.get_or_insert_with(|| respelt(&names(), &known))[at])
                });
            let unknown = || {
                (
                    row,
                    unknown_name(what, name, known.iter().map(String::as_str)),
                )
            };
            values[position.ok_or_else(unknown)?][row] = value;
        }
    }
    Ok(values)
}

pub fn structs(
    values: &[&Value],
    fields: &Fields,
    nulls: NullBuffer,
    style: Style,
) -> Result<ArrayRef, Misfit> {
    let child = |(field, values): (&FieldRef, Vec<&Value>)| {
        let array = Converter {
            values: &values,
            data_type: field.data_type(),
            style,
        }
        .array();
        array.map_err(|(at, problem)| (at, format!("field {:?}: {problem}", field.name())))
    };
    let arrays = fields
        .iter()
        .zip(by_field(values, fields, "field")?)
        .map(child)
        .collect::<Result<_, _>>()?;
    Ok(Arc::new(
        StructArray::try_new_with_length(fields.clone(), arrays, Some(nulls), values.len())
            .map_err(refused)?,
    ))
}

pub fn maps(
    values: &[&Value],
    entry: &FieldRef,
    is_sorted: bool,
    nulls: NullBuffer,
    style: Style,
) -> Result<ArrayRef, Misfit> {
    let (DataType::Struct(fields), all) = (entry.data_type(), || {
        values.iter().flat_map(|value| entries(value))
    }) else {
        return Err((0, "the map has no entries".to_owned()));
    };
    let offsets = OffsetBuffer::from_lengths(values.iter().map(|value| entries(value).len()));
    let keys: Vec<Value> = all()
        .map(|(key, _)| Value::String(Cow::Borrowed(key)))
        .collect();
    let halves: [Vec<&Value>; 2] = [
        keys.iter().collect(),
        all().map(|(_, value)| value).collect(),
    ];
    let arrays = fields
        .iter()
        .zip(&halves)
        .map(|(field, half)| children(half, field, &offsets, style));
    let pairs = StructArray::try_new(fields.clone(), arrays.collect::<Result<_, _>>()?, None)
        .map_err(refused)?;
    Ok(Arc::new(
        MapArray::try_new(entry.clone(), offsets, pairs, Some(nulls), is_sorted)
            .map_err(refused)?,
    ))
}
