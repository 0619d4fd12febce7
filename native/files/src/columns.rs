//! Joins the columns of several files with each other, and with those that the caller names.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, FieldRef, Fields};

/// Gives a name the spelling of a known one that differs only in case, spaces, dashes and underscores.
pub fn respelt(names: &[&str], known: &[String]) -> Vec<String> {
    let fold = |name: &str| {
        name.replace(|c: char| c.is_whitespace() || "_-".contains(c), "")
            .to_lowercase()
    };
    let unknown: Vec<&str> = names
        .iter()
        .copied()
        .filter(|name| !known.iter().any(|known| known == name))
        .collect();
    let unmet: Vec<_> = known
        .iter()
        .filter(|known| !names.contains(&known.as_str()))
        .map(|known| (fold(known), known))
        .collect();
    let twin = |name: &str| {
        let folded = fold(name);
        let mut twins = unmet.iter().filter(|(known, _)| *known == folded);
        let (_, twin) = twins.next().filter(|_| unknown.contains(&name))?;
        let is_only_pair = twins.next().is_none()
            && unknown.iter().filter(|other| fold(other) == folded).count() == 1;
        is_only_pair.then(|| (*twin).clone())
    };
    names
        .iter()
        .map(|name| twin(name).unwrap_or_else(|| (*name).to_owned()))
        .collect()
}

/// A type for the values of both, where there is one.
pub fn widen(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    let item = |a: &FieldRef, b: &FieldRef| {
        Some(Arc::new(
            a.as_ref()
                .clone()
                .with_data_type(widen(a.data_type(), b.data_type())?)
                .with_nullable(true),
        ))
    };
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Dictionary(_, values), other) | (other, Dictionary(_, values)) => widen(values, other)?,
        _ if a.is_integer() && b.is_integer() => Int64,
        (Decimal128(..), Decimal128(..))
        | (Decimal128(..), Int32 | Int64)
        | (Int32 | Int64, Decimal128(..)) => {
            let scale = |of: &DataType| {
                if let Decimal128(_, scale) = of {
                    *scale
                } else {
                    0
                }
            };
            Decimal128(38, scale(a).max(scale(b)))
        }
        (Decimal128(_, scale), Float64) | (Float64, Decimal128(_, scale)) => {
            Decimal128(38, (*scale).max(17))
        }
        _ if a.is_numeric() && b.is_numeric() => Float64,
        (Utf8 | LargeUtf8 | Utf8View, Utf8 | LargeUtf8 | Utf8View) => Utf8,
        (Date32, local @ Timestamp(_, None)) | (local @ Timestamp(_, None), Date32) => {
            local.clone()
        }
        (Timestamp(a, zone), Timestamp(b, other)) if zone.is_some() == other.is_some() => {
            Timestamp(*a.max(b), zone.clone())
        }
        (FixedSizeList(a, size), FixedSizeList(b, other)) if size == other => {
            FixedSizeList(item(a, b)?, *size)
        }
        (
            List(a) | LargeList(a) | FixedSizeList(a, _),
            List(b) | LargeList(b) | FixedSizeList(b, _),
        ) => List(item(a, b)?),
        (Map(entry, is_sorted), Map(other, is_other_sorted)) => {
            let (Struct(a), Struct(b)) = (entry.data_type(), other.data_type()) else {
                return None;
            };
            let ([key, value], [other_key, other_value]) = (&a[..], &b[..]) else {
                return None;
            };
            let key = Arc::new(item(key, other_key)?.as_ref().clone().with_nullable(false));
            let halves = Struct([key, item(value, other_value)?].into());
            Map(
                Arc::new(entry.as_ref().clone().with_data_type(halves)),
                *is_sorted && *is_other_sorted,
            )
        }
        (Struct(a), Struct(b)) => Struct(union(a, b, |_, _| None)?),
        _ => return None,
    })
}

/// The fields of `a` and then the others of `b`. `settle` has the last word on types that can't be widened.
pub fn union(
    a: &Fields,
    b: &Fields,
    settle: impl Fn(&Field, &Field) -> Option<DataType>,
) -> Option<Fields> {
    let joined = |field: &FieldRef| {
        let Some((_, twin)) = b.find(field.name()) else {
            return Some(field.as_ref().clone().with_nullable(true));
        };
        let data_type =
            widen(field.data_type(), twin.data_type()).or_else(|| settle(field, twin))?;
        Some(
            field
                .as_ref()
                .clone()
                .with_data_type(data_type)
                .with_nullable(field.is_nullable() || twin.is_nullable()),
        )
    };
    let added = b.iter().filter(|field| a.find(field.name()).is_none());
    a.iter()
        .map(joined)
        .chain(added.map(|field| Some(field.as_ref().clone().with_nullable(true))))
        .collect()
}

/// Text that has no values has no type either, and is taken for strings.
pub fn with_strings_for_nulls(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        DataType::Null => DataType::Utf8,
        DataType::List(item) => DataType::List(with_strings_for_nulls(item)),
        DataType::Struct(fields) if fields.is_empty() => DataType::Utf8,
        DataType::Struct(fields) => {
            DataType::Struct(fields.iter().map(with_strings_for_nulls).collect())
        }
        other => other.clone(),
    };
    Arc::new(field.as_ref().clone().with_data_type(data_type))
}

/// The lengths of a column's lists.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Lengths {
    #[default]
    NoneYet,
    All(usize),
    Various,
}

impl Lengths {
    /// The most that a table's vector has.
    const MAX_DIMENSIONS: usize = 65_536;

    pub fn add(&mut self, length: usize) {
        let is_alike = [Self::NoneYet, Self::All(length)].contains(self);
        *self = if is_alike && (2..=Self::MAX_DIMENSIONS).contains(&length) {
            Self::All(length)
        } else {
            Self::Various
        };
    }

    pub fn join(&mut self, other: Self) {
        match other {
            Self::NoneYet => {}
            Self::All(length) => self.add(length),
            Self::Various => *self = Self::Various,
        }
    }

    /// Lists of floats that all have one length are vectors.
    pub fn vector_of(self, item: &FieldRef) -> Option<DataType> {
        match self {
            Self::All(length) if item.data_type().is_floating() => {
                Some(DataType::FixedSizeList(item.clone(), length as i32))
            }
            _ => None,
        }
    }
}
