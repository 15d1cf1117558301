//! Rebuilds token streams without changing the precedence of `macro_rules` fragments.
//!
//! rustc ignores a fragment's invisible group once a procedural macro has rebuilt the stream, so
//! `$e * 2` would parse as `1 + 2 * 2`. These functions make such grouping explicit.

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, PathArguments, Type};

use crate::tokens::{collect_tokens, is_ident, is_punct, mixed_site_at};

/// Returns a group with the delimiter and span of `group`, and `contents` as its stream.
pub fn replace_stream(group: &Group, contents: TokenStream) -> Group {
    let mut replaced = Group::new(group.delimiter(), preserve_grouping(contents));
    replaced.set_span(group.span());
    replaced
}

/// Makes the grouping of the fragments at the top level of `stream` explicit.
pub fn preserve_grouping(stream: TokenStream) -> TokenStream {
    let mut tokens = collect_tokens(stream.clone());
    let mut is_changed = false;
    for index in 0..tokens.len() {
        let TokenTree::Group(group) = &tokens[index] else { continue };
        if group.delimiter() != Delimiter::None {
            continue;
        }
        if let Some(group) = make_grouping_explicit(group, &tokens[..index], &tokens[index + 1..]) {
            (tokens[index], is_changed) = (group.into(), true);
        }
    }
    if is_changed { tokens.into_iter().collect() } else { stream }
}

/// Prints a syntax tree, whose groups syn rebuilds at every depth.
pub fn to_grouped_tokens(node: &dyn ToTokens) -> TokenStream {
    let tokens = node.to_token_stream().into_iter().map(|token| match token {
        TokenTree::Group(group) => {
            replace_stream(&group, to_grouped_tokens(&group.stream())).into()
        }
        token => token,
    });
    preserve_grouping(tokens.collect())
}

/// Returns `None` if `fragment` parses the same ungrouped between `before` and `after`. Redundant
/// parentheses could stop it from matching in a macro that it is passed to.
fn make_grouping_explicit(
    fragment: &Group,
    before: &[TokenTree],
    after: &[TokenTree],
) -> Option<Group> {
    let is_separator = |token: &TokenTree| is_punct(token, ',') || is_punct(token, ';');
    let is_first = match before {
        [.., TokenTree::Punct(first), _] if first.spacing() == Spacing::Joint => false,
        [.., last] => is_separator(last) || is_punct(last, '='),
        [] => true,
    };
    let is_last = after.first().is_none_or(is_separator);
    let has_postfix = match after {
        [TokenTree::Group(next), ..] => next.delimiter() != Delimiter::Brace,
        [dot, next, ..] if is_punct(dot, '.') => !is_punct(next, '.'),
        _ => after.first().is_some_and(|next| is_punct(next, '?')),
    };
    let contents = fragment.stream();
    let needs_parentheses = match syn::parse2(contents.clone()) {
        // A `$s:stmt` fragment has no semicolon of its own.
        Ok(Expr::Let(_)) | Err(_) if is_ident(&contents.clone().into_iter().next()?, "let") => {
            return (!is_last).then(|| Group::new(Delimiter::None, quote!(#contents;)));
        }
        _ if is_first && is_last => false,
        Ok(Expr::Unary(_) | Expr::Reference(_) | Expr::RawAddr(_) | Expr::Field(_)) => has_postfix,
        Ok(Expr::Binary(_) | Expr::Assign(_) | Expr::Cast(_) | Expr::Range(_)) => true,
        Ok(Expr::Closure(_) | Expr::Return(_) | Expr::Break(_) | Expr::Struct(_)) => true,
        Ok(_) => false,
        Err(_) => match syn::parse2(contents.clone()).ok()? {
            // In expression position, `Wrapper<u8>` must be written `Wrapper::<u8>`.
            Type::Path(mut ty) if matches!(after.first(), Some(TokenTree::Group(_))) => {
                for segment in &mut ty.path.segments {
                    if let PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
                        arguments.colon2_token.get_or_insert_default();
                    }
                }
                return Some(Group::new(Delimiter::None, quote!(#ty)));
            }
            ty => matches!(ty, Type::TraitObject(_) | Type::ImplTrait(_)),
        },
    };
    let mut parenthesized = Group::new(Delimiter::Parenthesis, contents);
    parenthesized.set_span(mixed_site_at(fragment.span()));
    needs_parentheses.then_some(parenthesized)
}
