//! Finds and rewrites the uses of `self` and of fields, which `let` cannot shadow.

use proc_macro2::{Delimiter, Ident, TokenStream, TokenTree};
use quote::quote;

use super::RENAMED_SELF;
use crate::grouping::replace_stream;
use crate::tokens::{as_brace_group, collect_tokens, interpolates_name};
use crate::tokens::{is_ident, is_punct, uses_variable};

/// Macros whose first string is a format string. In any other, `{self}` may be plain text.
const FORMAT_MACROS: &str = "format format_args print println eprint eprintln write writeln panic \
    todo unimplemented unreachable assert assert_eq assert_ne debug_assert debug_assert_eq \
    debug_assert_ne anyhow bail ensure trace debug info warn error";

/// Renames the receiver, but not the `self` of a path, an import, a nested function or any text.
pub fn rename_self(tokens: TokenStream, receiver: &Ident) -> TokenStream {
    let mut tokens = collect_tokens(tokens);
    let mut index = 0;
    while let Some((token, rest)) = tokens.get(index..).and_then(<[_]>::split_first) {
        if let Some(count) = count_item_tokens(&tokens[index..]) {
            index += count;
            continue;
        }
        let starts_path =
            matches!(rest, [first, second, ..] if is_punct(first, ':') && is_punct(second, ':'));
        let macro_name = match &tokens[..index] {
            [.., TokenTree::Ident(name), bang] if is_punct(bang, '!') => name.to_string(),
            _ => String::new(),
        };
        match token {
            TokenTree::Ident(ident) if ident == "self" && !starts_path => {
                tokens[index] = Ident::new(RENAMED_SELF, ident.span()).into();
            }
            TokenTree::Group(group)
                if macro_name != "stringify" && uses_variable(group.stream(), receiver) =>
            {
                let mut renamed = rename_self(group.stream(), receiver);
                renamed.extend(create_named_argument(
                    &macro_name,
                    &collect_tokens(group.stream()),
                    receiver,
                ));
                tokens[index] = replace_stream(group, renamed).into();
            }
            _ => {}
        }
        index += 1;
    }
    tokens.into_iter().collect()
}

/// Returns `, self = __self` for `format!("{self}")`. The string is not modified, so an unrelated
/// macro with the same name gives a compile error instead of different text.
fn create_named_argument(
    macro_name: &str,
    arguments: &[TokenTree],
    receiver: &Ident,
) -> Option<TokenStream> {
    FORMAT_MACROS.split(' ').find(|name| *name == macro_name)?;
    let operand_count =
        if macro_name.ends_with("_eq") || macro_name.ends_with("_ne") { 2 } else { 0 };
    let mut arguments_after_operands =
        arguments.split(|token| is_punct(token, ',')).skip(operand_count);
    let format = arguments_after_operands.find_map(|argument| match argument {
        [TokenTree::Literal(text)] => Some(text),
        _ => None,
    });
    let format = format.filter(|text| interpolates_name(text, "self"))?;
    let comma = (!is_punct(arguments.last()?, ',')).then(|| quote!(,));
    let renamed = Ident::new(RENAMED_SELF, format.span());
    Some(quote!(#comma #receiver = #renamed))
}

/// Replaces each `receiver.fields` that is not a method call with `replacement`.
pub fn replace_field(
    tokens: TokenStream,
    receiver: &Ident,
    fields: &[String],
    replacement: &TokenStream,
) -> TokenStream {
    let tokens = collect_tokens(tokens);
    let (mut output, mut rest) = (TokenStream::new(), &tokens[..]);
    let length = 1 + 2 * fields.len();
    while let Some(token) = rest.first() {
        let index = tokens.len() - rest.len();
        let is_field = matches!(token, TokenTree::Ident(name) if name == receiver)
            && !is_member_name(&tokens, index)
            && rest.len() >= length
            && rest[1..length]
                .chunks(2)
                .zip(fields)
                .all(|(pair, field)| is_punct(&pair[0], '.') && pair[1].to_string() == *field)
            && !starts_call(&rest[length..]);
        let consumed = match token {
            _ if is_field => {
                output.extend(replacement.clone());
                length
            }
            TokenTree::Group(group) if uses_variable(group.stream(), receiver) => {
                let contents = replace_field(group.stream(), receiver, fields, replacement);
                output.extend([TokenTree::from(replace_stream(group, contents))]);
                1
            }
            _ => {
                let count = count_item_tokens(rest).unwrap_or(1);
                output.extend(rest[..count].iter().cloned());
                count
            }
        };
        rest = &rest[consumed..];
    }
    output
}

/// Returns the token count of the import or nested function at the start of `tokens`. The `self`
/// in such an item is not the receiver.
fn count_item_tokens(tokens: &[TokenTree]) -> Option<usize> {
    let (keyword, rest) = tokens.split_first()?;
    let is_function = is_ident(keyword, "fn") && !matches!(rest.first(), Some(TokenTree::Group(_)));
    let is_end = |token| is_punct(token, ';') || is_function && as_brace_group(token).is_some();
    (is_function || is_ident(keyword, "use"))
        .then(|| rest.iter().position(is_end).map_or(tokens.len(), |index| index + 2))
}

/// Appends the fields that each use of `variable` selects. A use of the whole variable has none.
pub fn collect_field_paths(tokens: TokenStream, variable: &Ident, paths: &mut Vec<Vec<String>>) {
    let tokens = collect_tokens(tokens);
    for (index, token) in tokens.iter().enumerate() {
        let follows = |character| index > 0 && is_punct(&tokens[index - 1], character);
        match token {
            TokenTree::Group(group) => collect_field_paths(group.stream(), variable, paths),
            TokenTree::Literal(text) if interpolates_name(text, &variable.to_string()) => {
                paths.push(Vec::new())
            }
            TokenTree::Ident(name) if name == variable && !is_member_name(&tokens, index) => {
                let (mut path, mut rest) = (Vec::new(), &tokens[index + 1..]);
                // The `?self.field` shorthand of `tracing` accepts only names.
                while let ([dot, field, tail @ ..], false) = (rest, follows('?') || follows('%')) {
                    let is_name = matches!(field, TokenTree::Ident(_) | TokenTree::Literal(_));
                    if !is_punct(dot, '.')
                        || !is_name
                        || is_ident(field, "await")
                        || starts_call(tail)
                    {
                        break;
                    }
                    path.push(field.to_string());
                    rest = tail;
                }
                // `0.1` in `pair.0.1` is one token, which `replace_field` does not split.
                paths.push(if path.iter().any(|field| field.contains('.')) {
                    Vec::new()
                } else {
                    path
                });
            }
            _ => {}
        }
    }
}

/// Whether `tokens[index]` follows exactly one dot, as `state` does in `other.state`. After two
/// dots, it is the end of a range.
fn is_member_name(tokens: &[TokenTree], index: usize) -> bool {
    tokens[..index].iter().rev().take_while(|token| is_punct(token, '.')).count() == 1
}

/// Whether `tokens` start with the arguments or the turbofish of a method call.
fn starts_call(tokens: &[TokenTree]) -> bool {
    match tokens {
        [TokenTree::Group(arguments), ..] => arguments.delimiter() == Delimiter::Parenthesis,
        [first, second, ..] => is_punct(first, ':') && is_punct(second, ':'),
        _ => false,
    }
}
