//! The new values of an update: a constant, another column, or arithmetic on numbers.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, Decimal256Array, RecordBatch, UInt32Array, new_null_array,
};
use arrow::compute::kernels::numeric;
use arrow::compute::{CastOptions, cast_with_options, take};
use arrow::datatypes::{DECIMAL256_MAX_PRECISION as MAX_DIGITS, DataType, Float64Type, i256};
use arrow::error::ArrowError;
use sqlparser::ast::{BinaryOperator, Expr, UnaryOperator};
use tarn_runtime::{Error, Result, type_name};

use super::bind::{Binder, shown};
use super::compare;
use super::literal::{self, Literal};
use super::predicate::Path;
use super::syntax::{MAX_NESTING, Sql};
use crate::schema::{Projection, TableSchema, nearest_float};

/// A quotient has at least this many digits after the point, until it is rounded to its column's.
const QUOTIENT_SCALE: i8 = 18;

pub struct Formula {
    /// What [`Self::values`] needs.
    pub columns: Projection,
    term: Term,
    data_type: DataType,
}

enum Term {
    /// Holds one value.
    Constant(ArrayRef),
    Column(Path),
    Operation(Box<Self>, BinaryOperator, Box<Self>),
}

impl Formula {
    /// For a column of `data_type`.
    pub fn parse(sql: &Sql, schema: &TableSchema, data_type: &DataType) -> Result<Self> {
        let mut binder = Binder::new(schema, &sql.parameters);
        let term = sql.parse(|tree| match (binder.literal(tree)?, binder.path(tree)) {
            (_, Ok(path)) => Ok(Term::Column(path)),
            (None | Some(Literal::Null), _) => number(&mut binder, tree, 0),
            (Some(Literal::Number(_) | Literal::Float(_)), _) if !data_type.is_floating() => {
                number(&mut binder, tree, 0)
            }
            (Some(constant), _) => {
                let refusal = || {
                    Error::invalid(format_args!(
                        "{} can't hold {}",
                        type_name(data_type),
                        shown(tree)
                    ))
                };
                let value = compare::exactly(data_type, &constant).ok_or_else(refusal)?;
                cast(&value, data_type)
                    .map(Term::Constant)
                    .map_err(|_| refusal())
            }
        })?;
        Ok(Self {
            columns: binder.into_columns().0,
            term,
            data_type: data_type.clone(),
        })
    }

    /// As in SQL, a number is rounded to the column's type, and one that is too large for it is an error.
    pub fn values(&self, rows: &RecordBatch) -> Result<ArrayRef> {
        let data_type = &self.data_type;
        let values = self.term.values(rows).map_err(Error::invalid)?;
        if !values.data_type().is_numeric() || !data_type.is_numeric() {
            return Ok(values);
        }
        let too_large = || {
            Error::invalid(format_args!(
                "a result is out of the range of {}",
                type_name(data_type)
            ))
        };
        rounded(&values, data_type).ok_or_else(too_large)
    }
}

fn number(binder: &mut Binder, tree: &Expr, depth: usize) -> Result<Term> {
    use BinaryOperator::*;
    if depth > MAX_NESTING {
        return Err(Error::invalid(format_args!(
            "operations nest at most {MAX_NESTING} deep"
        )));
    }
    let constant = binder.literal(tree)?;
    let mut operand = |tree| number(binder, tree, depth + 1).map(Box::new);
    let unsupported = || {
        Error::invalid(format_args!(
            "{} is not a number, or made of them with + - * /",
            shown(tree)
        ))
    };
    match (constant, tree) {
        (Some(Literal::Null), _) => Ok(Term::Constant(new_null_array(&DataType::Null, 1))),
        (Some(Literal::Number(digits)), _) => exact(&digits),
        (Some(Literal::Float(number)), _) => exact(&format!("{number:?}")),
        (_, Expr::Nested(inner)) => operand(inner).map(|term| *term),
        (
            _,
            Expr::UnaryOp {
                op: UnaryOperator::Minus,
                expr,
            },
        ) => Ok(Term::Operation(
            Box::new(exact("0")?),
            Minus,
            operand(expr)?,
        )),
        (
            _,
            Expr::BinaryOp {
                left,
                op: op @ (Plus | Minus | Multiply | Divide),
                right,
            },
        ) => Ok(Term::Operation(operand(left)?, op.clone(), operand(right)?)),
        (_, Expr::Identifier(_) | Expr::CompoundIdentifier(_)) => match binder.path(tree)? {
            path if path.data_type.is_numeric() => Ok(Term::Column(path)),
            _ => Err(unsupported()),
        },
        _ => Err(unsupported()),
    }
}

fn exact(digits: &str) -> Result<Term> {
    let (numerator, denominator) = literal::scaled(digits, 0)?;
    let scale = std::iter::successors(Some(denominator), |rest| Some(*rest / i256::from(10)));
    let scale = scale.take_while(|rest| *rest > i256::ONE).count() as i8;
    Ok(Term::Constant(Arc::new(
        Decimal256Array::from(vec![numerator]).with_data_type(decimal(scale)),
    )))
}

impl Term {
    fn values(&self, rows: &RecordBatch) -> Result<ArrayRef, ArrowError> {
        let (left, operator, right) = match self {
            Self::Constant(value) => {
                return take(value, &UInt32Array::from_value(0, rows.num_rows()), None);
            }
            Self::Column(path) => return path.values(rows),
            Self::Operation(left, operator, right) => {
                (left.values(rows)?, operator, right.values(rows)?)
            }
        };
        // Anything with a float is a float. All else is exact.
        let has_float = left.data_type().is_floating() || right.data_type().is_floating();
        let widened = |values: &ArrayRef, least_scale: i8| match values.data_type() {
            _ if has_float => doubles(values),
            DataType::Decimal128(_, scale) | DataType::Decimal256(_, scale) => {
                cast(values, &decimal(least_scale.max(*scale)))
            }
            _ => cast(values, &decimal(least_scale)),
        };
        let least_scale = if *operator == BinaryOperator::Divide {
            QUOTIENT_SCALE
        } else {
            0
        };
        let (left, right) = (widened(&left, least_scale)?, widened(&right, 0)?);
        match operator {
            BinaryOperator::Plus => numeric::add(&left, &right),
            BinaryOperator::Minus => numeric::sub(&left, &right),
            BinaryOperator::Multiply => numeric::mul(&left, &right),
            _ => numeric::div(&left, &right),
        }
    }
}

/// `None` if a number is too large for the type.
fn rounded(numbers: &ArrayRef, data_type: &DataType) -> Option<ArrayRef> {
    let nearest: ArrayRef = if data_type.is_floating() {
        let round = |number| nearest_float(number, data_type).ok_or(());
        Arc::new(
            doubles(numbers)
                .ok()?
                .as_primitive::<Float64Type>()
                .try_unary::<_, Float64Type, _>(round)
                .ok()?,
        )
    } else if data_type.is_integer() {
        cast(numbers, &decimal(0)).ok()?
    } else {
        numbers.clone()
    };
    cast(&nearest, data_type).ok()
}

/// A decimal goes by way of its digits, since Arrow's cast can miss the nearest float64.
fn doubles(numbers: &ArrayRef) -> Result<ArrayRef, ArrowError> {
    if numbers.data_type().is_decimal() {
        return cast(&cast(numbers, &DataType::Utf8)?, &DataType::Float64);
    }
    cast(numbers, &DataType::Float64)
}

fn decimal(scale: i8) -> DataType {
    DataType::Decimal256(MAX_DIGITS, scale)
}

/// A value that doesn't fit is an error, and does not become null.
fn cast(values: &dyn Array, data_type: &DataType) -> Result<ArrayRef, ArrowError> {
    cast_with_options(
        values,
        data_type,
        &CastOptions {
            safe: false,
            ..Default::default()
        },
    )
}
