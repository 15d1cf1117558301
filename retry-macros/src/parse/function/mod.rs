//! The function under the attribute. Its body is not parsed, so an incomplete one still expands.

mod output;
mod parameter;
mod rename;
mod wrapper;

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Error, GenericArgument, PathArguments, PathSegment, Result, ReturnType};
use syn::{Signature, Token, Type, Visibility};

pub use output::Output;
pub use parameter::{Parameter, TypeCategory, visit_bindings};
pub use rename::{collect_field_paths, rename_self, replace_field};
use wrapper::Body;

use crate::grouping::{preserve_grouping, to_grouped_tokens};
use crate::tokens::{as_brace_group, collect_tokens, contains_ident, is_punct};

/// The variable that replaces `self`. async-trait uses the same name.
pub const RENAMED_SELF: &str = "__self";

pub struct Function {
    /// The attributes and the visibility.
    prefix: TokenStream,
    /// A second `#[retry]` below this one. It expands later, and so generates the outer loop.
    pub outer_attribute: Option<TokenStream>,
    pub signature: Signature,
    /// The original tokens of `prefix` and `signature`, or `None` once the signature is modified.
    original_header: Option<TokenStream>,
    pub body: Body,
}

impl Function {
    pub fn parse(item: TokenStream) -> Result<Self> {
        let mut tokens = collect_tokens(item);
        let last = tokens.pop().ok_or_else(create_item_kind_error)?;
        let header = TokenStream::from_iter(tokens);
        let (prefix, outer_attribute, signature) = parse_header.parse2(header.clone())?;
        match as_brace_group(&last) {
            Some(block) => {
                let body = Body::find(&signature, block);
                Ok(Self { prefix, outer_attribute, signature, original_header: Some(header), body })
            }
            None if is_punct(&last, ';') => Err(Error::new(
                signature.ident.span(),
                "this function has no body to retry; put `#[retry]` on each implementation",
            )),
            None => Err(create_item_kind_error()),
        }
    }

    /// Returns the type that one attempt returns.
    pub fn get_output(&self) -> Output {
        match &self.signature.output {
            ReturnType::Default => Output::implicit(quote!(()), self.signature.ident.span()),
            ReturnType::Type(_, ty) if self.body.is_returned_future => Output::from_future_type(ty),
            ReturnType::Type(_, ty) => Output::from_type(ty),
        }
    }

    /// Renames `self` in `options` if async-trait has renamed it in the body.
    pub fn rename_receiver_in(&self, options: TokenStream) -> TokenStream {
        match self.signature.receiver().filter(|_| self.body.rebinds.is_some()) {
            Some(receiver) => {
                let receiver = Ident::new("self", receiver.self_token.span);
                preserve_grouping(rename_self(options, &receiver))
            }
            None => options,
        }
    }

    /// Returns the function, with `statements` replacing the user's.
    pub fn replace_body(self, statements: TokenStream) -> TokenStream {
        let header = match self.original_header {
            Some(header) => preserve_grouping(header),
            None => [self.prefix, to_grouped_tokens(&self.signature)].into_iter().collect(),
        };
        let block = self.body.replace_block(statements);
        quote!(#header #block)
    }
}

fn parse_header(input: ParseStream) -> Result<(TokenStream, Option<TokenStream>, Signature)> {
    let attributes = input.call(Attribute::parse_outer)?;
    let is_track_caller = |attribute: &&Attribute| attribute.path().is_ident("track_caller");
    if let Some(attribute) = attributes.iter().find(is_track_caller) {
        let message = "`#[track_caller]` does not apply to a retried body, which runs in a closure; \
                       remove it, or pass `Location::caller()` in from a wrapper that has it";
        return Err(Error::new_spanned(attribute, message));
    }
    let visibility: Visibility = input.parse()?;
    let default: Option<Token![default]> = input.parse()?;
    let signature = input.parse()?;
    let outer_attribute = attributes
        .iter()
        .find(|attribute| contains_ident(attribute.path().to_token_stream(), "retry"))
        .map(ToTokens::to_token_stream);
    Ok((quote!(#(#attributes)* #visibility #default), outer_attribute, signature))
}

pub fn create_item_kind_error() -> Error {
    Error::new(
        Span::call_site(),
        "`#[retry]` goes on a function or a method; put it on each `fn` that should retry",
    )
}

fn strip_type_parens(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => strip_type_parens(&group.elem),
        Type::Paren(paren) => strip_type_parens(&paren.elem),
        ty => ty,
    }
}

/// Returns the `Vec<u8>` of `std::vec::Vec<u8>`.
fn get_last_segment(ty: &Type) -> Option<&PathSegment> {
    if let Type::Path(ty) = strip_type_parens(ty) { ty.path.segments.last() } else { None }
}

fn get_type_arguments(segment: &PathSegment) -> impl Iterator<Item = &GenericArgument> {
    let arguments = match &segment.arguments {
        PathArguments::AngleBracketed(list) => Some(&list.args),
        _ => None,
    };
    arguments.into_iter().flatten()
}
