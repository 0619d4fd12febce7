use std::cmp::Ordering;
use std::collections::HashSet;
use std::slice::from_ref;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Datum, RecordBatch, Scalar};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::{cmp, comparison};
use arrow::compute::{CastOptions, and_kleene, cast_with_options, is_null, not, or_kleene};
use arrow::datatypes::{DataType, Float64Type};
use arrow::error::ArrowError;
use arrow::row::{RowConverter, SortField};

use super::bounds::canonical;
use super::{Bounds, Rank, child_values};

type Result<T> = std::result::Result<T, ArrowError>;

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Like,
    CaselessLike,
}

/// A column or a field inside one, as the type that it is compared as.
#[derive(Clone)]
pub struct Path {
    pub column: usize,
    pub fields: Vec<u32>,
    pub data_type: DataType,
}

pub enum Predicate {
    Constant(Option<bool>),
    All(Vec<Self>),
    Any(Vec<Self>),
    Not(Box<Self>),
    /// True or false, and never null.
    IsTrue(Box<Self>),
    IsNull(Path),
    /// This outcome for every row whose value is not null.
    Known(Path, bool),
    Compare(Path, Operator, Scalar<ArrayRef>),
    CompareColumns(Path, Operator, Path),
    In(Path, ValueSet),
}

impl Predicate {
    pub fn negated(self, is_negated: bool) -> Self {
        if is_negated {
            Self::Not(Box::new(self))
        } else {
            self
        }
    }

    pub fn evaluate(&self, rows: &RecordBatch) -> Result<BooleanArray> {
        let constant = |value: Option<bool>| std::iter::repeat_n(value, rows.num_rows()).collect();
        let combine =
            |parts: &[Self],
             start: bool,
             combine: fn(&BooleanArray, &BooleanArray) -> Result<BooleanArray>| {
                parts.iter().try_fold(
                    BooleanArray::new(filled(start, rows.num_rows()), None),
                    |all, part| combine(&all, &part.evaluate(rows)?),
                )
            };
        match self {
            Self::Constant(value) => Ok(constant(*value)),
            Self::All(parts) => combine(parts, true, and_kleene),
            Self::Any(parts) => combine(parts, false, or_kleene),
            Self::Not(inner) => not(&inner.evaluate(rows)?),
            Self::IsTrue(inner) => Ok(inner
                .evaluate(rows)?
                .iter()
                .map(|value| Some(value == Some(true)))
                .collect()),
            Self::IsNull(path) => is_null(&path.values(rows)?),
            Self::Known(path, outcome) => Ok(BooleanArray::new(
                filled(*outcome, rows.num_rows()),
                path.values(rows)?.logical_nulls(),
            )),
            Self::Compare(path, operator, value) => operator.apply(&path.values(rows)?, value),
            Self::CompareColumns(left, operator, right) => {
                operator.apply(&left.values(rows)?, &right.values(rows)?)
            }
            Self::In(path, set) => set.contains(path.values(rows)?),
        }
    }
}

/// What every string that is `LIKE` the pattern begins with.
pub fn fixed_start(pattern: &dyn Array) -> Option<&[u8]> {
    pattern
        .as_string_opt::<i64>()?
        .value(0)
        .split(['%', '_', '\\'])
        .next()
        .map(str::as_bytes)
}

fn filled(value: bool, length: usize) -> BooleanBuffer {
    if value {
        BooleanBuffer::new_set(length)
    } else {
        BooleanBuffer::new_unset(length)
    }
}

impl Operator {
    /// Whether it holds for a value that compares so with its right side. `None` for a pattern.
    pub fn accepts(self, ordering: Ordering) -> Option<bool> {
        match self {
            Self::Equal => Some(ordering.is_eq()),
            Self::NotEqual => Some(ordering.is_ne()),
            Self::Less => Some(ordering.is_lt()),
            Self::AtMost => Some(ordering.is_le()),
            Self::Greater => Some(ordering.is_gt()),
            Self::AtLeast => Some(ordering.is_ge()),
            Self::Like | Self::CaselessLike => None,
        }
    }

    /// The operator that says the same with its sides swapped.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Greater => Self::Less,
            Self::AtLeast => Self::AtMost,
            symmetric => symmetric,
        }
    }

    fn apply(self, left: &dyn Datum, right: &dyn Datum) -> Result<BooleanArray> {
        match self {
            Self::Equal => cmp::eq(left, right),
            Self::NotEqual => cmp::neq(left, right),
            Self::Less => cmp::lt(left, right),
            Self::AtMost => cmp::lt_eq(left, right),
            Self::Greater => cmp::gt(left, right),
            Self::AtLeast => cmp::gt_eq(left, right),
            Self::Like => comparison::like(left, right),
            Self::CaselessLike => comparison::ilike(left, right),
        }
    }
}

impl Path {
    pub fn values(&self, rows: &RecordBatch) -> Result<ArrayRef> {
        let mut values = rows.column(self.column).clone();
        for field in &self.fields {
            values = child_values(&values, *field as usize)?;
        }
        values = cast_with_options(
            &values,
            &self.data_type,
            &CastOptions {
                safe: false,
                ..Default::default()
            },
        )?;
        Ok(match values.as_primitive_opt::<Float64Type>() {
            Some(floats) => Arc::new(floats.unary::<_, Float64Type>(canonical)),
            None => values,
        })
    }
}

pub struct ValueSet {
    /// Each holds one value.
    pub values: Vec<ArrayRef>,
    /// Sorted. Empty if the type has none.
    pub ranks: Vec<Rank>,
    converter: RowConverter,
    members: HashSet<Vec<u8>>,
}

impl ValueSet {
    pub fn new(data_type: &DataType, values: Vec<ArrayRef>) -> Result<Self> {
        let converter = RowConverter::new(vec![SortField::new(data_type.clone())])?;
        let member = |value: &ArrayRef| {
            Ok(converter
                .convert_columns(from_ref(value))?
                .row(0)
                .data()
                .to_vec())
        };
        let members = values.iter().map(member).collect::<Result<_>>()?;
        let mut ranks: Vec<Rank> = values
            .iter()
            .filter_map(|value| Some(Bounds::of(value)?.ranks?.0))
            .collect();
        ranks.sort_unstable();
        Ok(Self {
            values,
            ranks,
            converter,
            members,
        })
    }

    fn contains(&self, values: ArrayRef) -> Result<BooleanArray> {
        let nulls = values.logical_nulls();
        let rows = self.converter.convert_columns(&[values])?;
        Ok(BooleanArray::new(
            rows.iter()
                .map(|row| self.members.contains(row.data()))
                .collect(),
            nulls,
        ))
    }
}
