//! Finds the user's block inside the wrappers that other attributes generate.
//!
//! ```text
//! { Box::pin(async move { BLOCK }) }                            by hand, or by async-trait
//! { let __self = self; let x = x; let __ret: R = BLOCK; __ret } inside async-trait's
//! { let body = async BLOCK; .. block_on(body) }                 tokio::main and tokio::test
//! { let __tracing_attr_span ..  { if false { .. } BLOCK } .. }  tracing::instrument
//! ```
//!
//! The loop replaces BLOCK, so the order of the attributes does not matter.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::quote;
use syn::parse::Parser;
use syn::{Block, Signature, Stmt};

use crate::grouping::replace_stream;
use crate::tokens::{as_brace_group, collect_tokens, contains_ident};
use crate::tokens::{is_ident, is_punct, strip_trailing_comma};

pub struct Body {
    pub block: Group,
    pub is_async: bool,
    /// The function is not `async`, and returns the future in which the block runs.
    pub is_returned_future: bool,
    /// The groups that enclose the block, outermost first.
    wrappers: Vec<Wrapper>,
    /// The statements with which async-trait rebinds the arguments.
    pub rebinds: Option<Vec<Stmt>>,
}

/// An enclosing group, split at the position of the next inner group.
struct Wrapper {
    group: Group,
    before: Vec<TokenTree>,
    after: Vec<TokenTree>,
    /// Whether async-trait's rebinding statements belong at its start.
    has_rebinds: bool,
}

/// The token index of a group at each level of nesting.
type IndexPath = Vec<usize>;

impl Body {
    pub fn find(signature: &Signature, block: Group) -> Self {
        let is_async = signature.asyncness.is_some();
        let mut body = Self {
            block,
            is_async,
            is_returned_future: false,
            wrappers: Vec::new(),
            rebinds: None,
        };
        let is_async_trait = signature
            .generics
            .lifetimes()
            .any(|parameter| parameter.lifetime.ident == "async_trait");
        loop {
            let tokens = collect_tokens(body.block.stream());
            let is_instrumented = tokens.iter().any(|token| is_ident(token, "__tracing_attr_span"));
            let find_block = |locate: fn(&[TokenTree]) -> Option<usize>| {
                find_group(&tokens, locate, is_instrumented)
            };
            let expects_rebinds = is_async_trait && body.is_async && body.rebinds.is_none();
            if let Some(index_path) = find_block(find_async_trait_block).filter(|_| expects_rebinds)
            {
                body.enter_group(&index_path);
                body.take_rebinds();
            } else if let Some(index_path) =
                find_block(find_instrumented_block).filter(|_| is_instrumented)
            {
                body.enter_group(&index_path);
            } else if let Some(index_path) =
                find_returned_future(&tokens).filter(|_| !body.is_async)
            {
                body.enter_group(&index_path);
                body.insert_move_keyword();
                (body.is_async, body.is_returned_future) = (true, true);
            } else if let Some(index) = find_tokio_block(&tokens) {
                body.enter_group(&[index]);
                body.is_async = true;
            } else if matches!(&*tokens, [only] if as_brace_group(only).is_some()) {
                body.enter_group(&[0]);
            } else {
                return body;
            }
        }
    }

    fn enter_group(&mut self, index_path: &[usize]) {
        for &index in index_path {
            let mut before = collect_tokens(self.block.stream());
            let after = before.split_off(index + 1);
            if let Some(TokenTree::Group(inner)) = before.pop() {
                let inner = as_brace_group(&inner.clone().into()).unwrap_or(inner);
                let group = std::mem::replace(&mut self.block, inner);
                self.wrappers.push(Wrapper { group, before, after, has_rebinds: false });
            }
        }
    }

    /// The loop borrows the arguments on each attempt, so the future has to own them.
    fn insert_move_keyword(&mut self) {
        let Some(Wrapper { before, .. }) = self.wrappers.last_mut() else { return };
        if let Some(keyword) = before.last().filter(|last| is_ident(last, "async")) {
            before.push(Ident::new("move", keyword.span()).into());
        }
    }

    fn take_rebinds(&mut self) {
        let Some(wrapper) = self.wrappers.last_mut() else { return };
        let end = wrapper.before.iter().rposition(|token| is_ident(token, "let")).unwrap_or(0);
        let statements = wrapper.before.drain(..end).collect::<TokenStream>();
        match Block::parse_within.parse2(statements.clone()) {
            Ok(rebinds) => (self.rebinds, wrapper.has_rebinds) = (Some(rebinds), true),
            Err(_) => drop(wrapper.before.splice(..0, statements)),
        }
    }

    /// Removes the block's `#![..]` attributes, which have to stay first.
    pub fn take_inner_attributes(&mut self) -> TokenStream {
        let mut tokens = collect_tokens(self.block.stream());
        let count = tokens
            .chunks_exact(3)
            .take_while(|start| is_punct(&start[0], '#') && is_punct(&start[1], '!'))
            .count();
        let attributes = tokens.drain(..3 * count).collect();
        if count > 0 {
            self.block = replace_stream(&self.block, tokens.into_iter().collect());
        }
        attributes
    }

    /// Returns the whole body, with `statements` replacing the contents of the user's block.
    pub fn replace_block(self, statements: TokenStream) -> Group {
        let rebinds = self.rebinds.unwrap_or_default();
        self.wrappers.into_iter().rfold(
            replace_stream(&self.block, statements),
            |inner, wrapper| {
                let Wrapper { group, before, after, has_rebinds } = wrapper;
                let rebinds = rebinds.iter().filter(|_| has_rebinds);
                replace_stream(&group, quote!(#(#rebinds)* #(#before)* #inner #(#after)*))
            },
        )
    }
}

/// Returns the first group that `locate` finds in `tokens` or, if `is_recursive`, at any depth.
fn find_group(
    tokens: &[TokenTree],
    locate: fn(&[TokenTree]) -> Option<usize>,
    is_recursive: bool,
) -> Option<IndexPath> {
    locate(tokens).map(|index| vec![index]).or_else(|| {
        tokens.iter().enumerate().filter(|_| is_recursive).find_map(|(index, token)| {
            let TokenTree::Group(group) = token else { return None };
            let group = as_brace_group(token).unwrap_or_else(|| group.clone());
            let inner = find_group(&collect_tokens(group.stream()), locate, is_recursive)?;
            Some([vec![index], inner].concat())
        })
    })
}

/// Finds `async { .. }`: bare, in `Box::pin(..)` or before `.boxed()`.
fn find_returned_future(tokens: &[TokenTree]) -> Option<IndexPath> {
    match tokens {
        [keyword, capture @ .., block]
            if is_ident(keyword, "async") && as_brace_group(block).is_some() =>
        {
            capture.iter().all(|token| is_ident(token, "move")).then(|| vec![tokens.len() - 1])
        }
        [future @ .., dot, method, _] if is_punct(dot, '.') => find_returned_future(future)
            .filter(|_| is_ident(method, "boxed") || is_ident(method, "boxed_local")),
        [path @ .., boxed, _, _, pin, TokenTree::Group(argument)]
            if is_ident(boxed, "Box")
                && is_ident(pin, "pin")
                && argument.delimiter() == Delimiter::Parenthesis =>
        {
            let is_path = path.iter().all(|token| {
                is_punct(token, ':')
                    || ["std", "alloc", "boxed"].iter().any(|word| is_ident(token, word))
            });
            let future = strip_trailing_comma(argument.stream());
            Some(
                [vec![tokens.len() - 1], find_returned_future(&future).filter(|_| is_path)?]
                    .concat(),
            )
        }
        _ => None,
    }
}

fn find_async_trait_block(tokens: &[TokenTree]) -> Option<usize> {
    let statements = match tokens {
        [statements @ .., _, _, last] if is_ident(last, "__ret") => statements,
        // Without a return type it generates `let _: () = BLOCK;`, or in some versions `let () = BLOCK;`.
        [.., TokenTree::Group(unit), _, _, _] if unit.stream().is_empty() => tokens,
        _ => return None,
    };
    let [.., equals, block, end] = statements else { return None };
    (is_punct(equals, '=') && as_brace_group(block).is_some() && is_punct(end, ';'))
        .then(|| statements.len() - 2)
}

fn find_instrumented_block(tokens: &[TokenTree]) -> Option<usize> {
    let [.., condition, unreachable_block, block] = tokens else { return None };
    let is_marker = is_ident(condition, "false")
        && contains_ident(
            as_brace_group(unreachable_block)?.stream(),
            "__tracing_attr_fake_return",
        );
    (is_marker && as_brace_group(block).is_some()).then(|| tokens.len() - 1)
}

fn find_tokio_block(tokens: &[TokenTree]) -> Option<usize> {
    let [keyword, name, _, asyncness, block, rest @ ..] = tokens else { return None };
    let has_tokio_prefix =
        is_ident(keyword, "let") && is_ident(name, "body") && is_ident(asyncness, "async");
    // The lint that tokio allows distinguishes its expansion from identical user code.
    let markers = ["block_on", "diverging_sub_expression"];
    (has_tokio_prefix
        && as_brace_group(block).is_some()
        && markers.iter().all(|marker| contains_ident(rest.iter().cloned().collect(), marker)))
    .then_some(4)
}
