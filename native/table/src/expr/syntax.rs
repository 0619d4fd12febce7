//! Parses SQL within bounds.

use sqlparser::ast::Expr;
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};
use tarn_runtime::{Error, Result};

use super::Literal;

const MAX_BYTES: usize = 1 << 20;
/// Names, keywords and operators. Each can deepen the syntax tree, which the literals of a list don't.
const MAX_WORDS: usize = 4096;
pub const MAX_NESTING: usize = 64;
/// The parser recurses, and the caller may be a Java thread with little stack to spare.
const PARSER_STACK_BYTES: usize = 256 << 20;

/// An expression, and a value for each `?` in it. The values never pass through the parser.
#[derive(Clone)]
pub struct Sql {
    pub text: String,
    pub parameters: Vec<Literal>,
}

impl From<&str> for Sql {
    fn from(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            parameters: Vec::new(),
        }
    }
}

impl Sql {
    /// In the tree, each placeholder is the position of its parameter.
    pub(super) fn parse<T: Send>(&self, bind: impl FnOnce(&Expr) -> Result<T> + Send) -> Result<T> {
        if self.text.len() > MAX_BYTES {
            return Err(Error::invalid(format_args!(
                "it has over {MAX_BYTES} bytes"
            )));
        }
        std::thread::scope(|scope| {
            let parser = std::thread::Builder::new()
                .stack_size(PARSER_STACK_BYTES)
                .spawn_scoped(scope, || bind(&self.syntax_tree()?))?;
            parser
                .join()
                .unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
        })
    }

    fn syntax_tree(&self) -> Result<Expr> {
        let mut tokens = Tokenizer::new(&GenericDialect, &self.text)
            .tokenize_with_location()
            .map_err(Error::invalid)?;
        ensure_few_words(&tokens)?;
        self.number_placeholders(&mut tokens)?;
        let mut parser = Parser::new(&GenericDialect)
            .with_recursion_limit(MAX_NESTING)
            .with_tokens_with_locations(tokens);
        let tree = parser.parse_expr().map_err(Error::invalid)?;
        match parser.peek_token().token {
            Token::EOF => Ok(tree),
            rest => Err(Error::invalid(format_args!(
                "the expression ends before {rest}"
            ))),
        }
    }

    fn number_placeholders(&self, tokens: &mut [TokenWithSpan]) -> Result<()> {
        let mut count = 0;
        for token in tokens {
            if let Token::Placeholder(mark) = &mut token.token {
                if mark != "?" {
                    return Err(Error::invalid(format_args!(
                        "a parameter is written ?, not {mark}"
                    )));
                }
                count += 1;
                *mark = format!("?{count}");
            }
        }
        match self.parameters.len() {
            given if given == count => Ok(()),
            given => Err(Error::invalid(format_args!(
                "it has {count} ? marks, and {given} parameters were given"
            ))),
        }
    }
}

fn ensure_few_words(tokens: &[TokenWithSpan]) -> Result<()> {
    use Token::*;
    let tokens: Vec<&Token> = tokens
        .iter()
        .map(|token| &token.token)
        .filter(|token| !matches!(token, Whitespace(_)))
        .collect();
    let is_free = |token: &Token| {
        matches!(
            token,
            Comma | Number(..) | SingleQuotedString(_) | HexStringLiteral(_) | Placeholder(_)
        )
    };
    // A sign that follows a comma belongs to a literal of a list.
    let signs = tokens
        .windows(2)
        .filter(|pair| pair == &[&Comma, &Minus])
        .count();
    if tokens.iter().filter(|token| !is_free(token)).count() - signs > MAX_WORDS {
        return Err(Error::invalid(format_args!(
            "there are over {MAX_WORDS} names and operators; use IN for a long list"
        )));
    }
    Ok(())
}
