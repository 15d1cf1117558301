//! Comma-separated lists of options.

use proc_macro2::{Ident, TokenStream};
use syn::ext::IdentExt;
use syn::parse::ParseStream;
use syn::{Result, Token, parenthesized};

pub fn is_at_separator(input: ParseStream) -> bool {
    input.is_empty() || input.peek(Token![,])
}

/// Whether the next tokens are `name =` or the flag `final_attempt`, and not an expression.
pub fn is_at_option(input: ParseStream) -> bool {
    input.peek(Ident::peek_any) && input.peek2(Token![=]) && !input.peek2(Token![==])
        || input.cursor().ident().is_some_and(|(name, _)| name == "final_attempt")
}

pub fn parse_separator(input: ParseStream) -> Result<()> {
    if !is_at_separator(input) {
        return Err(input.error("expected a comma between options"));
    }
    input.parse::<Option<Token![,]>>().map(drop)
}

type ItemParser<'a> = &'a mut dyn FnMut(ParseStream) -> Result<()>;

pub fn parse_list(input: ParseStream, parse_item: ItemParser) -> Result<()> {
    while !input.is_empty() {
        parse_item(input)?;
        parse_separator(input)?;
    }
    Ok(())
}

pub fn parse_parenthesized_list(input: ParseStream, parse_item: ItemParser) -> Result<()> {
    let contents;
    parenthesized!(contents in input);
    let result = parse_list(&contents, parse_item);
    // Consume the remainder, or syn would add an "unexpected token" error.
    contents.parse::<TokenStream>()?;
    result
}
