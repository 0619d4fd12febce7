//! Matches the fields of structs by name, at every depth. Arrow's cast would go by position where names differ.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StructArray, make_array, new_null_array};
use arrow::datatypes::{DataType, Field, FieldRef, Fields};
use tarn_runtime::{Error, ErrorKind, Result, unknown_name};

use crate::columns::respelt;

/// For each of the `wanted` fields, its position among the `given` ones. `what` is their word in an error.
pub fn match_by_name(given: &Fields, wanted: &Fields, what: &str) -> Result<Vec<Option<usize>>> {
    let mismatch = |problem| ErrorKind::SchemaMismatch.error(problem);
    let mut sources = vec![None; wanted.len()];
    for (at, name) in given.iter().map(|field| field.name()).enumerate() {
        let unknown = || {
            mismatch(unknown_name(
                what,
                name,
                wanted.iter().map(|field| field.name().as_str()),
            ))
        };
        let (position, _) = find(wanted, name, at).ok_or_else(unknown)?;
        if sources[position].replace(at).is_some() {
            return Err(mismatch(format!("{what} {name:?} is given twice")));
        }
    }
    Ok(sources)
}

/// Fields are mostly in the same order, so `likely` is tried first.
fn find<'a>(fields: &'a Fields, name: &str, likely: usize) -> Option<(usize, &'a FieldRef)> {
    match fields.get(likely) {
        Some(field) if field.name() == name => Some((likely, field)),
        _ => fields.find(name),
    }
}

/// Gives every struct in `array` the fields that it has in `model`, in that order. One that it lacks is null.
/// Other types stay as they are, for a cast to change.
pub fn arrange_fields(array: &ArrayRef, model: &DataType) -> Result<ArrayRef> {
    change_structs(array, model, &|given, wanted| {
        let child = |(source, field): (Option<usize>, &FieldRef)| match source {
            Some(at) => (given.fields()[at].clone(), given.column(at).clone()),
            None => {
                let nullable = field.as_ref().clone().with_nullable(true);
                (
                    Arc::new(nullable),
                    new_null_array(field.data_type(), given.len()),
                )
            }
        };
        Ok(match_by_name(given.fields(), wanted, "field")?
            .into_iter()
            .zip(wanted)
            .map(child)
            .collect())
    })
}

/// Spells the fields of every struct in `array` as `model` does, where [`respelt`] takes them for the same.
pub fn respell_fields(array: &ArrayRef, model: &DataType) -> Result<ArrayRef> {
    change_structs(array, model, &|given, wanted| {
        let known: Vec<String> = wanted.iter().map(|field| field.name().clone()).collect();
        let renamed =
            |(field, name): (&FieldRef, String)| Arc::new(field.as_ref().clone().with_name(name));
        let fields = given
            .fields()
            .iter()
            .zip(respelt(&given.column_names(), &known))
            .map(renamed);
        Ok(fields.zip(given.columns().iter().cloned()).collect())
    })
}

/// From a struct and its model's fields, the children that it shall have.
type Change<'a> = &'a dyn Fn(&StructArray, &Fields) -> Result<Vec<(FieldRef, ArrayRef)>>;

fn change_structs(array: &ArrayRef, model: &DataType, change: Change) -> Result<ArrayRef> {
    use DataType::*;
    if array.data_type() == model || !holds_struct(model) {
        return Ok(array.clone());
    }
    if let (Some(given), Struct(wanted)) = (array.as_struct_opt(), model) {
        let model_of = |at, name: &str| find(wanted, name, at).map(|(_, field)| field.data_type());
        return with_children(given, change(given, wanted)?, model_of, change);
    }
    let data = array.to_data();
    let mut children: Vec<ArrayRef> = data.child_data().iter().cloned().map(make_array).collect();
    let Some(inner) = children.last_mut() else {
        return Ok(array.clone());
    };
    let mut change_inner = |model: &DataType| {
        *inner = change_structs(inner, model, change)?;
        Ok::<_, Error>(inner.data_type().clone())
    };
    let data_type = match (array.data_type(), model, item_of(model)) {
        (Map(entry, is_sorted), Map(wanted, _), _) => {
            // Writers differ in what they call the key and the value, which only their position tells apart.
            let Struct(wanted) = wanted.data_type() else {
                return Ok(array.clone());
            };
            let entries = array.as_map().entries();
            let halves = entries
                .fields()
                .iter()
                .cloned()
                .zip(entries.columns().iter().cloned())
                .collect();
            *inner = with_children(
                entries,
                halves,
                |at, _| Some(wanted.get(at)?.data_type()),
                change,
            )?;
            Map(retyped(entry, inner.data_type().clone()), *is_sorted)
        }
        (Dictionary(keys, _), ..) => Dictionary(keys.clone(), change_inner(model)?.into()),
        (RunEndEncoded(ends, values), ..) => {
            RunEndEncoded(ends.clone(), retyped(values, change_inner(model)?))
        }
        (List(item), _, Some(model)) => List(retyped(item, change_inner(model)?)),
        (LargeList(item), _, Some(model)) => LargeList(retyped(item, change_inner(model)?)),
        (ListView(item), _, Some(model)) => ListView(retyped(item, change_inner(model)?)),
        (LargeListView(item), _, Some(model)) => LargeListView(retyped(item, change_inner(model)?)),
        (FixedSizeList(item, size), _, Some(model)) => {
            FixedSizeList(retyped(item, change_inner(model)?), *size)
        }
        _ => return Ok(array.clone()),
    };
    let children = children.iter().map(|child| child.to_data()).collect();
    data.into_builder()
        .data_type(data_type)
        .child_data(children)
        .build()
        .map(make_array)
        .map_err(Error::invalid)
}

/// A struct with the rows of `array` and these children, in which the change goes on.
fn with_children<'a>(
    array: &StructArray,
    children: Vec<(FieldRef, ArrayRef)>,
    model_of: impl Fn(usize, &str) -> Option<&'a DataType>,
    change: Change,
) -> Result<ArrayRef> {
    let (mut fields, mut arrays) = (Vec::new(), Vec::new());
    for (at, (field, mut child)) in children.into_iter().enumerate() {
        if let Some(model) = model_of(at, field.name()) {
            let in_field = |error: Error| error.context(format_args!("field {:?}", field.name()));
            child = change_structs(&child, model, change).map_err(in_field)?;
        }
        fields.push(retyped(&field, child.data_type().clone()));
        arrays.push(child);
    }
    let changed = StructArray::try_new_with_length(
        fields.into(),
        arrays,
        array.nulls().cloned(),
        array.len(),
    );
    Ok(Arc::new(changed.map_err(Error::invalid)?))
}

fn retyped(field: &Field, data_type: DataType) -> FieldRef {
    Arc::new(field.clone().with_data_type(data_type))
}

fn item_of(list: &DataType) -> Option<&DataType> {
    use DataType::*;
    match list {
        List(item)
        | LargeList(item)
        | ListView(item)
        | LargeListView(item)
        | FixedSizeList(item, _) => Some(item.data_type()),
        _ => None,
    }
}

/// A map counts, since its entries are structs.
fn holds_struct(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Struct(_) | DataType::Map(..))
        || item_of(data_type).is_some_and(holds_struct)
}
