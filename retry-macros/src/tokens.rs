//! Queries on tokens, for code that is not parsed: macro calls and other attributes' output.

use proc_macro2::{Delimiter, Group, Ident, Literal, Spacing, Span, TokenStream, TokenTree};
use syn::ext::IdentExt;

/// `quote!` with mixed-site hygiene, so that the user's code cannot see the generated variables.
macro_rules! code {
    ($($tokens:tt)*) => {
        quote::quote_spanned!(proc_macro2::Span::mixed_site()=> $($tokens)*)
    };
}
pub(crate) use code;

/// Returns a span that reports errors at `span`, but is macro-generated for lints and editions.
pub fn mixed_site_at(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

pub fn is_ident(token: &TokenTree, name: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == name)
}

pub fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

/// Only its case distinguishes a variable from a constant or a unit variant such as `None`.
pub fn is_variable(name: &Ident) -> bool {
    !name.to_string().starts_with(char::is_uppercase)
}

pub fn is_same_name(first: &Ident, second: &Ident) -> bool {
    first.unraw() == second.unraw()
}

pub fn collect_tokens(tokens: TokenStream) -> Vec<TokenTree> {
    tokens.into_iter().collect()
}

pub fn strip_trailing_comma(tokens: TokenStream) -> Vec<TokenTree> {
    let mut tokens = collect_tokens(tokens);
    if tokens.last().is_some_and(|last| is_punct(last, ',')) {
        tokens.pop();
    }
    tokens
}

/// Returns `token` as a brace group, unwrapping the invisible group of a `$body:block` fragment.
pub fn as_brace_group(token: &TokenTree) -> Option<Group> {
    let TokenTree::Group(group) = token else { return None };
    match group.delimiter() {
        Delimiter::Brace => Some(group.clone()),
        Delimiter::None => match collect_tokens(group.stream()).as_slice() {
            [only] => as_brace_group(only),
            _ => None,
        },
        _ => None,
    }
}

/// Whether `predicate` accepts any token at any depth.
pub fn contains_token(tokens: TokenStream, predicate: &mut dyn FnMut(&TokenTree) -> bool) -> bool {
    tokens.into_iter().any(|token| match &token {
        TokenTree::Group(group) => contains_token(group.stream(), predicate),
        _ => predicate(&token),
    })
}

pub fn contains_ident(tokens: TokenStream, name: &str) -> bool {
    contains_token(tokens, &mut |token| is_ident(token, name))
}

/// Returns each distinct identifier that could be a variable.
pub fn collect_variables(tokens: TokenStream) -> Vec<Ident> {
    let mut variables = Vec::new();
    contains_token(tokens, &mut |token| {
        match token {
            TokenTree::Ident(name) if is_variable(name) && !variables.contains(name) => {
                variables.push(name.clone());
            }
            _ => {}
        }
        false
    });
    variables
}

/// Whether `literal`, read as a format string, has `name` between unescaped braces.
pub fn interpolates_name(literal: &Literal, name: &str) -> bool {
    let text = literal.to_string().replace("{{", "");
    let fields = text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let is_separator = |character: char| !character.is_alphanumeric() && character != '_';
    fields.flat_map(|field| field.split(is_separator)).any(|word| word == name)
}

/// Whether `tokens` may use `variable`, by name or in a format string.
pub fn uses_variable(tokens: TokenStream, variable: &Ident) -> bool {
    let name = variable.unraw().to_string();
    let tokens = collect_tokens(tokens);
    (0..tokens.len()).any(|index| match tokens.split_at(index) {
        (_, [TokenTree::Group(group), ..]) => uses_variable(group.stream(), variable),
        (_, [TokenTree::Literal(literal), ..]) => interpolates_name(literal, &name),
        // A name after one dot is a field or a method. After two it is the end of a range.
        ([.., previous, dot], _) if is_punct(dot, '.') && !is_punct(previous, '.') => false,
        (_, [_, TokenTree::Punct(next), ..])
            if next.as_char() == ':' && next.spacing() == Spacing::Joint =>
        {
            false
        }
        (_, rest) => matches!(&rest[0], TokenTree::Ident(ident) if ident.unraw() == name),
    })
}
