//! SQL conditions on rows, with SQL's rules for null. A row passes where the condition is true.

mod bind;
mod compare;
mod literal;
mod predicate;

use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::buffer::BooleanBuffer;
use sqlparser::ast::Expr;
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};
use tarn_runtime::{Error, Result};

use crate::schema::{Projection, TableSchema};
use predicate::Predicate;

const MAX_BYTES: usize = 1 << 20;
/// Names, keywords and operators. Each can deepen the syntax tree, which the literals of a list don't.
const MAX_WORDS: usize = 4096;
const MAX_NESTING: usize = 64;
/// The parser recurses, and the caller may be a Java thread with little stack to spare.
const PARSER_STACK_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub struct Filter {
    /// What [`Self::passing`] needs.
    pub columns: Projection,
    predicate: Arc<Predicate>,
}

impl Filter {
    pub fn parse(sql: &str, schema: &TableSchema) -> Result<Self> {
        if sql.len() > MAX_BYTES {
            return Err(Error::invalid(format_args!("a filter has at most {MAX_BYTES} bytes")));
        }
        let parse_and_bind = || bind::bind(&syntax_tree(sql)?, schema);
        let bound = std::thread::scope(|scope| {
            let parser = std::thread::Builder::new()
                .stack_size(PARSER_STACK_BYTES)
                .spawn_scoped(scope, parse_and_bind)?;
            parser.join().unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
        });
        let (predicate, columns) = bound.map_err(|error| error.context("filter"))?;
        Ok(Self { columns, predicate: Arc::new(predicate) })
    }

    /// For each row of a batch of [`Self::columns`], whether it passes.
    pub fn passing(&self, rows: &RecordBatch) -> Result<BooleanBuffer> {
        let outcome =
            self.predicate.evaluate(rows).map_err(|error| Error::invalid(error).context("filter"))?;
        Ok(outcome.nulls().map_or_else(|| outcome.values().clone(), |known| outcome.values() & known.inner()))
    }
}

fn syntax_tree(sql: &str) -> Result<Expr> {
    let tokens = Tokenizer::new(&GenericDialect, sql).tokenize_with_location().map_err(Error::invalid)?;
    let is_free = |token: &Token| {
        matches!(
            token,
            Token::Whitespace(_)
                | Token::Comma
                | Token::Number(..)
                | Token::SingleQuotedString(_)
                | Token::HexStringLiteral(_)
        )
    };
    // A sign that follows a comma belongs to a literal of a list.
    let significant: Vec<&Token> = tokens
        .iter()
        .map(|token| &token.token)
        .filter(|token| !matches!(token, Token::Whitespace(_)))
        .collect();
    let signs = significant.windows(2).filter(|pair| pair == &[&Token::Comma, &Token::Minus]).count();
    if significant.iter().filter(|token| !is_free(token)).count() - signs > MAX_WORDS {
        return Err(Error::invalid(format_args!(
            "there are over {MAX_WORDS} names and operators; use IN for a long list"
        )));
    }
    let mut parser =
        Parser::new(&GenericDialect).with_recursion_limit(MAX_NESTING).with_tokens_with_locations(tokens);
    let tree = parser.parse_expr().map_err(Error::invalid)?;
    match parser.peek_token().token {
        Token::EOF => Ok(tree),
        rest => Err(Error::invalid(format_args!("the condition ends before {rest}"))),
    }
}
