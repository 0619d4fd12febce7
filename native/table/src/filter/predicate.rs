use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Datum, RecordBatch, Scalar};
use arrow::buffer::BooleanBuffer;
use arrow::compute::kernels::{cmp, comparison};
use arrow::compute::{CastOptions, and_kleene, cast_with_options, is_null, not, nullif, or_kleene};
use arrow::datatypes::{DataType, Float64Type};
use arrow::error::ArrowError;
use arrow::row::{RowConverter, SortField};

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
    pub fields: Vec<usize>,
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
        if is_negated { Self::Not(Box::new(self)) } else { self }
    }

    pub fn evaluate(&self, rows: &RecordBatch) -> Result<BooleanArray> {
        let constant = |value: Option<bool>| std::iter::repeat_n(value, rows.num_rows()).collect();
        let combine =
            |parts: &[Self],
             start: bool,
             combine: fn(&BooleanArray, &BooleanArray) -> Result<BooleanArray>| {
                parts.iter().try_fold(BooleanArray::new(filled(start, rows.num_rows()), None), |all, part| {
                    combine(&all, &part.evaluate(rows)?)
                })
            };
        match self {
            Self::Constant(value) => Ok(constant(*value)),
            Self::All(parts) => combine(parts, true, and_kleene),
            Self::Any(parts) => combine(parts, false, or_kleene),
            Self::Not(inner) => not(&inner.evaluate(rows)?),
            Self::IsTrue(inner) => {
                Ok(inner.evaluate(rows)?.iter().map(|value| Some(value == Some(true))).collect())
            }
            Self::IsNull(path) => is_null(&path.values(rows)?),
            Self::Known(path, outcome) => {
                Ok(BooleanArray::new(filled(*outcome, rows.num_rows()), path.values(rows)?.logical_nulls()))
            }
            Self::Compare(path, operator, value) => operator.apply(&path.values(rows)?, value),
            Self::CompareColumns(left, operator, right) => {
                operator.apply(&left.values(rows)?, &right.values(rows)?)
            }
            Self::In(path, set) => set.contains(path.values(rows)?),
        }
    }
}

fn filled(value: bool, length: usize) -> BooleanBuffer {
    if value { BooleanBuffer::new_set(length) } else { BooleanBuffer::new_unset(length) }
}

impl Operator {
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
    fn values(&self, rows: &RecordBatch) -> Result<ArrayRef> {
        let mut values = rows.column(self.column).clone();
        for field in &self.fields {
            let parent = values.as_struct();
            let child = parent.column(*field);
            values = if parent.null_count() == 0 || child.data_type().is_null() {
                child.clone()
            } else {
                nullif(child, &is_null(parent)?)?
            };
        }
        values =
            cast_with_options(&values, &self.data_type, &CastOptions { safe: false, ..Default::default() })?;
        Ok(match values.as_primitive_opt::<Float64Type>() {
            Some(floats) => Arc::new(floats.unary::<_, Float64Type>(canonical)),
            None => values,
        })
    }
}

/// Arrow orders floats by their bits. In SQL both zeros are equal, and so are all NaNs, above the rest.
pub fn canonical(number: f64) -> f64 {
    if number.is_nan() { f64::NAN.abs() } else { number + 0.0 }
}

pub struct ValueSet {
    converter: RowConverter,
    members: HashSet<Vec<u8>>,
}

impl ValueSet {
    pub fn new(data_type: &DataType, values: Vec<ArrayRef>) -> Result<Self> {
        let converter = RowConverter::new(vec![SortField::new(data_type.clone())])?;
        let member = |value| Ok(converter.convert_columns(&[value])?.row(0).data().to_vec());
        Ok(Self { members: values.into_iter().map(member).collect::<Result<_>>()?, converter })
    }

    fn contains(&self, values: ArrayRef) -> Result<BooleanArray> {
        let nulls = values.logical_nulls();
        let rows = self.converter.convert_columns(&[values])?;
        Ok(BooleanArray::new(rows.iter().map(|row| self.members.contains(row.data())).collect(), nulls))
    }
}
