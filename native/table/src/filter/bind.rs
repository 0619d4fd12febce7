//! Turns a syntax tree into a predicate on a table's columns.

use std::sync::Arc;

use arrow::datatypes::DataType;
use sqlparser::ast::{BinaryOperator, Expr, Ident, InTarget, UnaryOperator};
use tarn_runtime::{Error, Result, unknown_name};

use super::literal::Literal;
use super::predicate::{Operator, Path, Predicate};
use super::{MAX_NESTING, compare};
use crate::schema::{Column, Projection, TableSchema};

const SHOWN_CHARACTERS: usize = 80;

pub fn bind(tree: &Expr, schema: &TableSchema) -> Result<(Predicate, Projection)> {
    let mut binder = Binder { schema, columns: Vec::new() };
    Ok((binder.condition(tree, 0)?, Projection::of(binder.columns)))
}

struct Binder<'a> {
    schema: &'a TableSchema,
    columns: Vec<Arc<Column>>,
}

impl Binder<'_> {
    fn condition(&mut self, tree: &Expr, depth: usize) -> Result<Predicate> {
        if depth > MAX_NESTING {
            return Err(Error::invalid(format_args!("conditions nest at most {MAX_NESTING} deep")));
        }
        let mut is = |inner: &Expr, value: bool| {
            Ok::<_, Error>(Predicate::IsTrue(Box::new(self.condition(inner, depth + 1)?.negated(!value))))
        };
        match tree {
            Expr::IsTrue(inner) => is(inner, true),
            Expr::IsFalse(inner) => is(inner, false),
            Expr::IsNotTrue(inner) => Ok(is(inner, true)?.negated(true)),
            Expr::IsNotFalse(inner) => Ok(is(inner, false)?.negated(true)),
            Expr::Nested(inner) => self.condition(inner, depth + 1),
            Expr::UnaryOp { op: UnaryOperator::Not, expr } => {
                Ok(self.condition(expr, depth + 1)?.negated(true))
            }
            Expr::BinaryOp { op: op @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
                let parts = chain(tree, op)
                    .into_iter()
                    .map(|part| self.condition(part, depth + 1))
                    .collect::<Result<_>>()?;
                Ok(if *op == BinaryOperator::And { Predicate::All(parts) } else { Predicate::Any(parts) })
            }
            test => self.test(test).map_err(|error| error.context(shown(test))),
        }
    }

    fn test(&mut self, tree: &Expr) -> Result<Predicate> {
        match tree {
            Expr::IsNull(value) => Ok(Predicate::IsNull(self.path(value)?)),
            Expr::IsNotNull(value) => Ok(Predicate::IsNull(self.path(value)?).negated(true)),
            Expr::BinaryOp { left, op, right } => self.comparison(left, operator(op)?, right),
            Expr::Between { expr, negated, low, high } => {
                let ends = vec![
                    self.comparison(expr, Operator::AtLeast, low)?,
                    self.comparison(expr, Operator::AtMost, high)?,
                ];
                Ok(Predicate::All(ends).negated(*negated))
            }
            Expr::In { expr, target: InTarget::List(items), negated, .. } => Ok(compare::with_list(
                self.path(expr)?,
                &items.iter().map(constant).collect::<Result<Vec<_>>>()?,
            )?
            .negated(*negated)),
            Expr::Like { negated, any: false, expr, pattern, escape_char: None } => {
                Ok(self.like(expr, Operator::Like, pattern)?.negated(*negated))
            }
            Expr::ILike { negated, any: false, expr, pattern, escape_char: None } => {
                Ok(self.like(expr, Operator::CaselessLike, pattern)?.negated(*negated))
            }
            _ => match Literal::of(tree)? {
                Some(Literal::Boolean(value)) => Ok(Predicate::Constant(Some(value))),
                Some(Literal::Null) => Ok(Predicate::Constant(None)),
                _ => match self.path(tree)? {
                    path if path.data_type == DataType::Boolean => {
                        compare::with_constant(path, Operator::Equal, &Literal::Boolean(true))
                    }
                    path => Err(Error::invalid(format_args!("{} is not a condition", path.data_type))),
                },
            },
        }
    }

    fn comparison(&mut self, left: &Expr, operator: Operator, right: &Expr) -> Result<Predicate> {
        match (Literal::of(left)?, Literal::of(right)?) {
            (None, Some(constant)) => compare::with_constant(self.path(left)?, operator, &constant),
            (Some(constant), None) => {
                compare::with_constant(self.path(right)?, operator.mirrored(), &constant)
            }
            (None, None) => compare::columns(self.path(left)?, operator, self.path(right)?),
            (Some(_), Some(_)) => {
                Err(Error::invalid("a comparison needs a column; write names bare or in double quotes"))
            }
        }
    }

    fn like(&mut self, value: &Expr, operator: Operator, pattern: &Expr) -> Result<Predicate> {
        match self.path(value)? {
            path if matches!(path.data_type, DataType::Utf8 | DataType::LargeUtf8) => {
                compare::with_constant(path, operator, &constant(pattern)?)
            }
            path => Err(Error::invalid(format_args!("LIKE is for strings, not {}", path.data_type))),
        }
    }

    fn path(&mut self, tree: &Expr) -> Result<Path> {
        let (name, fields): (&Ident, &[Ident]) = match tree {
            Expr::Nested(inner) => return self.path(inner),
            Expr::Identifier(name) => (name, &[]),
            Expr::CompoundIdentifier(names) => names.split_first().ok_or_else(unsupported)?,
            _ => return Err(unsupported()),
        };
        let column = self.schema.column(&name.value)?;
        let position = self.columns.iter().position(|known| known.id == column.id).unwrap_or_else(|| {
            self.columns.push(column.clone());
            self.columns.len() - 1
        });
        let mut path =
            Path { column: position, fields: Vec::new(), data_type: column.field.data_type().clone() };
        for name in fields {
            let children =
                if let DataType::Struct(children) = path.data_type { children } else { Default::default() };
            let unknown = || {
                Error::invalid(unknown_name(
                    "field",
                    &name.value,
                    children.iter().map(|child| child.name().as_str()),
                ))
            };
            let (position, child) = children.find(&name.value).ok_or_else(unknown)?;
            path.fields.push(position);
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

fn constant(tree: &Expr) -> Result<Literal> {
    Literal::of(tree)?.ok_or_else(|| Error::invalid(format_args!("{} is not a constant", shown(tree))))
}

fn unsupported() -> Error {
    Error::invalid(
        "a filter has columns, constants, comparisons, IN, BETWEEN, LIKE, IS NULL, AND, OR and NOT, and nothing else",
    )
}

fn shown(tree: &Expr) -> String {
    tree.to_string().chars().take(SHOWN_CHARACTERS).collect()
}
