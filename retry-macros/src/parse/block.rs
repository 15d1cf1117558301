//! The input of `retrying!`: options, then a closure without parameters.

use proc_macro2::{Delimiter, Group};
use syn::parse::{Parse, ParseStream};
use syn::{Error, Result, ReturnType, Token};

use super::function::Output;
use super::options::Options;
use crate::grouping::preserve_grouping;
use crate::tokens::{as_brace_group, code, strip_trailing_comma};

pub struct RetryingBlock {
    pub options: Options,
    pub is_async: bool,
    pub is_move: bool,
    pub output: Output,
    /// Left unparsed, so that an incomplete body still expands in an editor.
    pub body: Group,
}

impl Parse for RetryingBlock {
    fn parse(input: ParseStream) -> Result<Self> {
        let options = Options::parse_until_closure(input)?;
        let is_async = input.parse::<Option<Token![async]>>()?.is_some();
        let is_move = input.parse::<Option<Token![move]>>()?.is_some();
        let message = "`retrying!` ends with a closure that takes no parameters, as in \
                       `retrying!(max_attempts = 3, || ..)`; `attempt = n` binds the attempt number";
        input.parse::<Token![||]>().map_err(|error| Error::new(error.span(), message))?;
        let return_type: ReturnType = input.parse()?;
        let tokens = strip_trailing_comma(input.parse()?);
        let body = tokens.first().and_then(as_brace_group).filter(|_| tokens.len() == 1);
        let body = body.unwrap_or_else(|| {
            Group::new(Delimiter::Brace, preserve_grouping(tokens.into_iter().collect()))
        });
        let output = match &return_type {
            ReturnType::Type(_, ty) => Output::from_type(ty),
            ReturnType::Default => Output::implicit(code!(_), body.span()),
        };
        Ok(Self { options, is_async, is_move, output, body })
    }
}
