//! Turns a syntax tree into a predicate on a table's columns.

use std::sync::Arc;

use arrow::datatypes::DataType;
use sqlparser::ast::{BinaryOperator, Expr, Ident, InTarget, UnaryOperator};
use tarn_runtime::{Error, Result, type_name, unknown_name};

use super::compare;
use super::literal::Literal;
use super::predicate::{Operator, Path, Predicate};
use super::syntax::MAX_NESTING;
use crate::schema::{Column, Projection, TableSchema};

const SHOWN_CHARACTERS: usize = 80;

/// Which row of a pair a column is read from. A lone row is a target.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Source,
    Target,
}

pub struct Binder<'a> {
    schema: &'a TableSchema,
    parameters: &'a [Literal],
    is_on_pair: bool,
    columns: Vec<(Arc<Column>, Side)>,
}

impl<'a> Binder<'a> {
    pub fn new(schema: &'a TableSchema, parameters: &'a [Literal]) -> Self {
        Self {
            schema,
            parameters,
            is_on_pair: false,
            columns: Vec::new(),
        }
    }

    pub fn on_pair(self) -> Self {
        Self {
            is_on_pair: true,
            ..self
        }
    }

    /// The columns that paths have named.
    pub fn into_columns(self) -> (Projection, Vec<Side>) {
        let (columns, sides) = self.columns.into_iter().unzip();
        (Projection::of(columns), sides)
    }

    pub fn literal(&self, tree: &Expr) -> Result<Option<Literal>> {
        Literal::of(tree, self.parameters)
    }

    pub fn condition(&mut self, tree: &Expr, depth: usize) -> Result<Predicate> {
        if depth > MAX_NESTING {
            return Err(Error::invalid(format_args!(
                "conditions nest at most {MAX_NESTING} deep"
            )));
        }
        let mut is = |inner: &Expr, value: bool| {
            Ok::<_, Error>(Predicate::IsTrue(Box::new(
                self.condition(inner, depth + 1)?.negated(!value),
            )))
        };
        match tree {
            Expr::IsTrue(inner) => is(inner, true),
            Expr::IsFalse(inner) => is(inner, false),
            Expr::IsNotTrue(inner) => Ok(is(inner, true)?.negated(true)),
            Expr::IsNotFalse(inner) => Ok(is(inner, false)?.negated(true)),
            Expr::Nested(inner) => self.condition(inner, depth + 1),
            Expr::UnaryOp {
                op: UnaryOperator::Not,
                expr,
            } => Ok(self.condition(expr, depth + 1)?.negated(true)),
            Expr::BinaryOp {
                op: op @ (BinaryOperator::And | BinaryOperator::Or),
                ..
            } => {
                let parts = chain(tree, op)
                    .into_iter()
                    .map(|part| self.condition(part, depth + 1))
                    .collect::<Result<_>>()?;
                Ok(if *op == BinaryOperator::And {
                    Predicate::All(parts)
                } else {
                    Predicate::Any(parts)
                })
            }
            test => self.test(test).map_err(|error| error.context(shown(test))),
        }
    }

    fn test(&mut self, tree: &Expr) -> Result<Predicate> {
        match tree {
            Expr::IsNull(value) => Ok(Predicate::IsNull(self.path(value)?)),
            Expr::IsNotNull(value) => Ok(Predicate::IsNull(self.path(value)?).negated(true)),
            Expr::BinaryOp { left, op, right } => self.comparison(left, operator(op)?, right),
            Expr::Between {
                expr,
                negated,
                low,
                high,
            } => {
                let ends = vec![
                    self.comparison(expr, Operator::AtLeast, low)?,
                    self.comparison(expr, Operator::AtMost, high)?,
                ];
                Ok(Predicate::All(ends).negated(*negated))
            }
            Expr::In {
                expr,
                target: InTarget::List(items),
                negated,
                ..
            } => {
                let mut constants = Vec::new();
                for item in items {
                    match self.constant(item)? {
                        Literal::List(many) => constants.extend(many),
                        one => constants.push(one),
                    }
                }
                Ok(compare::with_list(self.path(expr)?, &constants)?.negated(*negated))
            }
            Expr::Like {
                negated,
                any: false,
                expr,
                pattern,
                escape_char: None,
            } => Ok(self.like(expr, Operator::Like, pattern)?.negated(*negated)),
            Expr::ILike {
                negated,
                any: false,
                expr,
                pattern,
                escape_char: None,
            } => Ok(self
                .like(expr, Operator::CaselessLike, pattern)?
                .negated(*negated)),
            _ => match self.literal(tree)? {
                Some(Literal::Boolean(value)) => Ok(Predicate::Constant(Some(value))),
                Some(Literal::Null) => Ok(Predicate::Constant(None)),
                _ => match self.path(tree)? {
                    path if path.data_type == DataType::Boolean => {
                        compare::with_constant(path, Operator::Equal, &Literal::Boolean(true))
                    }
                    path => Err(Error::invalid(format_args!(
                        "{} is not a condition",
                        type_name(&path.data_type)
                    ))),
                },
            },
        }
    }

    fn comparison(&mut self, left: &Expr, operator: Operator, right: &Expr) -> Result<Predicate> {
        match (self.literal(left)?, self.literal(right)?) {
            (None, Some(constant)) => compare::with_constant(self.path(left)?, operator, &constant),
            (Some(constant), None) => {
                compare::with_constant(self.path(right)?, operator.mirrored(), &constant)
            }
            (None, None) => compare::columns(self.path(left)?, operator, self.path(right)?),
            (Some(_), Some(_)) => Err(Error::invalid(
                "a comparison needs a column; write names bare or in double quotes",
            )),
        }
    }

    fn like(&mut self, value: &Expr, operator: Operator, pattern: &Expr) -> Result<Predicate> {
        match self.path(value)? {
            path if matches!(path.data_type, DataType::Utf8 | DataType::LargeUtf8) => {
                compare::with_constant(path, operator, &self.constant(pattern)?)
            }
            path => Err(Error::invalid(format_args!(
                "LIKE is for strings, not {}",
                type_name(&path.data_type)
            ))),
        }
    }

    fn constant(&self, tree: &Expr) -> Result<Literal> {
        self.literal(tree)?
            .ok_or_else(|| Error::invalid(format_args!("{} is not a constant", shown(tree))))
    }

    pub fn path(&mut self, tree: &Expr) -> Result<Path> {
        let names: &[Ident] = match tree {
            Expr::Nested(inner) => return self.path(inner),
            Expr::Identifier(name) => std::slice::from_ref(name),
            Expr::CompoundIdentifier(names) => names,
            _ => return Err(unsupported()),
        };
        let (side, name, fields) = match names {
            [name, fields @ ..] if !self.is_on_pair => (Side::Target, name, fields),
            [side, name, fields @ ..] if side.value == "source" => (Side::Source, name, fields),
            [side, name, fields @ ..] if side.value == "target" => (Side::Target, name, fields),
            _ => {
                return Err(Error::invalid(
                    "write a column as source.NAME or target.NAME",
                ));
            }
        };
        let column = self.schema.column(&name.value)?;
        let known = self
            .columns
            .iter()
            .position(|known| (known.0.id, known.1) == (column.id, side));
        let position = known.unwrap_or_else(|| {
            self.columns.push((column.clone(), side));
            self.columns.len() - 1
        });
        let mut path = Path {
            column: position,
            fields: Vec::new(),
            data_type: column.field.data_type().clone(),
        };
        for name in fields {
            let children = if let DataType::Struct(children) = path.data_type {
                children
            } else {
                Default::default()
            };
            let unknown = || {
                Error::invalid(unknown_name(
                    "field",
                    &name.value,
                    children.iter().map(|child| child.name().as_str()),
                ))
            };
            let (position, child) = children.find(&name.value).ok_or_else(unknown)?;
            path.fields.push(position as u32);
            path.data_type = child.data_type().clone();
        }
        Ok(path)
    }
}

/// The parts of `a AND b AND c`, which the parser nests to the left.
fn chain<'a>(mut tree: &'a Expr, joiner: &BinaryOperator) -> Vec<&'a Expr> {
    let mut parts = Vec::new();
    while let Expr::BinaryOp { left, op, right } = tree
        && op == joiner
    {
        parts.push(right.as_ref());
        tree = left;
    }
    parts.push(tree);
    parts
}

fn operator(operator: &BinaryOperator) -> Result<Operator> {
    Ok(match operator {
        BinaryOperator::Eq => Operator::Equal,
        BinaryOperator::NotEq => Operator::NotEqual,
        BinaryOperator::Lt => Operator::Less,
        BinaryOperator::LtEq => Operator::AtMost,
        BinaryOperator::Gt => Operator::Greater,
        BinaryOperator::GtEq => Operator::AtLeast,
        _ => return Err(unsupported()),
    })
}

fn unsupported() -> Error {
    Error::invalid(
        "a filter has columns, constants, comparisons, IN, BETWEEN, LIKE, IS NULL, AND, OR and NOT, and nothing else",
    )
}

pub fn shown(tree: &Expr) -> String {
    tree.to_string().chars().take(SHOWN_CHARACTERS).collect()
}
