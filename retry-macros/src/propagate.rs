//! The attribute on an `impl`, a `trait` or a `mod`, which passes its options to each `#[retry]`
//! inside.
//!
//! ```text
//! #[retry(SHARED)] impl Client { #[retry(OWN)] fn get() {..} }
//!
//! impl Client { #[retry(@(SHARED) OWN)] fn get() {..} }
//! ```
//!
//! The item is not parsed, so an incomplete method still expands. Each function expands later,
//! after any attribute that rewrites the item.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::quote;
use syn::{Error, Result};

use crate::grouping::{preserve_grouping, replace_stream};
use crate::parse::options::Options;
use crate::tokens::{as_brace_group, collect_tokens, is_ident, is_punct};
use crate::validate::validate_enclosing_item;

pub fn propagate_options(arguments: TokenStream, item: TokenStream) -> Result<TokenStream> {
    let options = Options::parse_attribute(arguments.clone(), None)?;
    let mut propagator = Propagator { marker: quote!(@(#arguments)), headers: TokenStream::new() };
    let item = propagator.mark_attributes(item).ok_or_else(|| {
        let message = "these options apply to the functions inside that have their own `#[retry]`, \
                       and none has; put `#[retry]` on each `fn` that should retry";
        Error::new(Span::call_site(), message)
    })?;
    validate_enclosing_item(&options, &propagator.headers)?;
    Ok(item)
}

struct Propagator {
    marker: TokenStream,
    /// The signature of each function that received the marker.
    headers: TokenStream,
}

impl Propagator {
    /// Returns `None` if `stream` has no `#[retry]`, and so need not be rebuilt.
    fn mark_attributes(&mut self, stream: TokenStream) -> Option<TokenStream> {
        let mut tokens = collect_tokens(stream);
        let mut is_changed = false;
        for index in 0..tokens.len() {
            let TokenTree::Group(group) = &tokens[index] else { continue };
            let is_attribute = index > 0 && is_punct(&tokens[index - 1], '#');
            let marked = if is_attribute {
                self.mark_attribute(group.stream())
            } else {
                self.mark_attributes(group.stream())
            };
            let Some(marked) = marked else { continue };
            (tokens[index], is_changed) = (replace_stream(group, marked).into(), true);
            if is_attribute {
                let following = tokens[index + 1..].iter();
                let header = following.take_while(|token| as_brace_group(token).is_none());
                self.headers.extend(header.cloned());
            }
        }
        is_changed.then(|| preserve_grouping(tokens.into_iter().collect()))
    }

    /// Returns `None` unless `attribute` is `retry` under any path, or a `cfg_attr` that has one.
    fn mark_attribute(&self, attribute: TokenStream) -> Option<TokenStream> {
        match &*collect_tokens(attribute.clone()) {
            [TokenTree::Group(meta)] if meta.delimiter() == Delimiter::None => {
                self.mark_attribute(meta.stream())
            }
            [name, TokenTree::Group(list)] if is_ident(name, "cfg_attr") => {
                let (tokens, mut is_changed) = (collect_tokens(list.stream()), false);
                let entries = tokens.split(|token| is_punct(token, ',')).enumerate();
                let entries = entries.map(|(index, entry)| {
                    let entry: TokenStream = entry.iter().cloned().collect();
                    let marked = self.mark_attribute(entry.clone()).filter(|_| index > 0);
                    is_changed |= marked.is_some();
                    marked.unwrap_or(entry)
                });
                let list = replace_stream(list, quote!(#(#entries),*));
                is_changed.then(|| quote!(#name #list))
            }
            [path @ .., name, TokenTree::Group(own)] if is_ident(name, "retry") => {
                let arguments = [self.marker.clone(), own.stream()].into_iter().collect();
                let arguments = replace_stream(own, arguments);
                Some(quote!(#(#path)* #name #arguments))
            }
            [.., name] if is_ident(name, "retry") => {
                let mut arguments = Group::new(Delimiter::Parenthesis, self.marker.clone());
                arguments.set_span(name.span());
                Some(quote!(#attribute #arguments))
            }
            _ => None,
        }
    }
}
