//! Completion and hover for option names in rust-analyzer. rustc never runs this code.
//!
//! rust-analyzer resolves a macro's input token through the output tokens that have its span. So
//! each option name becomes an import of the runtime's item that documents it:
//!
//! ```text
//! #[retry(exponential(ini), when = f)] fn get() { BODY }
//!
//! fn get() {
//!     const _: () = {
//!         use retry_core::__private::editor::top_level::exponential as _;
//!         use retry_core::__private::editor::top_level::when as _;
//!         use retry_core::__private::editor::exponential::ini as _;
//!     };
//!     EXPANSION OF #[retry(exponential(), when = f)]
//! }
//! compile_error!("unknown option `ini` ..");
//! ```
//!
//! To complete, rust-analyzer expands the input twice: as it is, and with a marker identifier at
//! the cursor. The two outputs must be equal up to the marker. That is why the imports come first,
//! and why an invalid option is dropped instead of preventing the expansion.

use std::sync::LazyLock;

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Expr, Result, Token, token};

use crate::parse::function::Function;
use crate::parse::options::{Options, is_at_option, is_at_separator};
use crate::tokens::{as_brace_group, collect_tokens, is_punct};

/// Whether the macro is running in rust-analyzer's proc-macro server. Emitting items under
/// `cfg(rust_analyzer)` would cost rustc expansion time, and would trigger `unexpected_cfgs`.
pub fn is_rust_analyzer() -> bool {
    static IS_RUST_ANALYZER: LazyLock<bool> = LazyLock::new(|| {
        let executable = std::env::current_exe().unwrap_or_default();
        executable.file_name().unwrap_or_default().to_string_lossy().starts_with("rust-analyzer")
    });
    *IS_RUST_ANALYZER
}

pub fn expand_attribute(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let arguments = complete_field_accesses(arguments);
    let (imports, valid_options) = extract_imports(arguments.clone());
    let error = crate::expand_attribute(arguments, item.clone()).err();
    let error = error.map(syn::Error::into_compile_error);
    let expansion = crate::expand_attribute(valid_options.clone(), item.clone())
        .unwrap_or_else(|_| crate::bind_attempt_number(valid_options, item.clone()));
    if Function::parse(item).is_ok() {
        // A trait `impl` cannot have an extra item, so a method's imports must be in its body.
        let function = prepend_to_body(expansion, imports);
        quote!(#function #error)
    } else {
        quote!(#imports #expansion #error)
    }
}

pub fn expand_block(input: TokenStream) -> TokenStream {
    let input = complete_field_accesses(input);
    let (imports, valid_input) = extract_imports(input.clone());
    let error = crate::expand_block(input).err().map(syn::Error::into_compile_error);
    let expansion = crate::expand_block(valid_input).ok();
    quote!({ #imports #error #expansion })
}

fn prepend_to_body(function: TokenStream, statements: TokenStream) -> TokenStream {
    let mut header = collect_tokens(function.clone());
    let Some(body) = header.pop().as_ref().and_then(as_brace_group) else { return function };
    let tokens = collect_tokens(body.stream());
    let is_inner_attribute =
        |chunk: &&[TokenTree]| is_punct(&chunk[0], '#') && is_punct(&chunk[1], '!');
    let attribute_count = tokens.chunks_exact(3).take_while(is_inner_attribute).count();
    let (attributes, rest) = tokens.split_at(3 * attribute_count);
    let body = replace_contents(&body, quote!(#(#attributes)* #statements #(#rest)*));
    quote!(#(#header)* #body)
}

fn replace_contents(group: &Group, contents: TokenStream) -> Group {
    let mut replaced = Group::new(group.delimiter(), contents);
    replaced.set_span(group.span());
    replaced
}

/// Adds a field name after a trailing `.`, so that a hook such as `|error| error.` parses.
fn complete_field_accesses(stream: TokenStream) -> TokenStream {
    let tokens = collect_tokens(stream);
    let mut output = TokenStream::new();
    for (index, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) => {
                replace_contents(group, complete_field_accesses(group.stream()))
                    .to_tokens(&mut output);
            }
            _ => token.to_tokens(&mut output),
        }
        let is_range = index > 0 && is_punct(&tokens[index - 1], '.');
        let is_last =
            tokens.get(index + 1).is_none_or(|next| is_punct(next, ',') || is_punct(next, ';'));
        if is_punct(token, '.') && !is_range && is_last {
            output.extend(quote!(__incomplete));
        }
    }
    output
}

/// Returns the imports for the option names in `input`, and `input` without its invalid options.
fn extract_imports(input: TokenStream) -> (TokenStream, TokenStream) {
    let mut scanner = Scanner { runtime_path: quote!(::retry_core), imports: Vec::new() };
    let valid_input = scanner.scan_list(input, OptionList::TOP_LEVEL);
    let Scanner { runtime_path, imports } = scanner;
    let imports = imports.iter().map(|Import { module, names }| {
        let module = Ident::new(module, Span::call_site());
        let path = quote!(#runtime_path::__private::editor::#module);
        // A braced list would also complete `self`. The glob provides the path at the marker's
        // offset when the cursor is after the last option.
        quote!(#(use #path::#names as _;)* use #path::*;)
    });
    (quote!(const _: () = { #(#imports)* };), valid_input)
}

/// A comma-separated list in which option names can appear.
#[derive(Clone, Copy)]
struct OptionList {
    /// The module of `retry_core::__private::editor` that exports the valid names.
    module: &'static str,
    /// How many leading entries can be expressions instead of options.
    max_positional_count: usize,
}

impl OptionList {
    const TOP_LEVEL: Self = Self { module: "top_level", max_positional_count: 0 };

    /// Returns the list inside the parentheses of `option`.
    fn find_nested(option: &Ident) -> Option<Self> {
        let (module, max_positional_count) = match option.to_string().as_str() {
            "exponential" => ("exponential", 0),
            "linear" => ("linear", 0),
            "fibonacci" => ("fibonacci", 0),
            "forever" => ("forever", 0),
            "constant" => ("schedule", 1),
            "delays" => ("schedule", usize::MAX),
            "timeout" | "interrupt" | "until" => ("with_error", 1),
            "durable" => ("durable", 1),
            _ => return None,
        };
        Some(Self { module, max_positional_count })
    }
}

struct Import {
    module: &'static str,
    names: Vec<Ident>,
}

/// Finds option names. Unlike the option parser, it accepts any tokens.
struct Scanner {
    runtime_path: TokenStream,
    imports: Vec<Import>,
}

impl Scanner {
    /// Returns `tokens` without invalid options, and with a call-site span on each name.
    /// Generated code reuses that span, and hover on the name would otherwise describe that code.
    fn scan_list(&mut self, tokens: TokenStream, list: OptionList) -> TokenStream {
        let import_index = self.imports.len();
        self.imports.push(Import { module: list.module, names: Vec::new() });
        let scan = |input: ParseStream| {
            let (mut output, mut positional_count) = (TokenStream::new(), 0);
            while !input.is_empty() {
                if input.peek(Token![@]) && input.peek2(token::Paren) {
                    let (marker, shared): (Token![@], Group) = (input.parse()?, input.parse()?);
                    let options = self.scan_list(shared.stream(), list);
                    output.extend(quote!(#marker (#options)));
                } else if is_at_closure(input) && list.max_positional_count == 0 {
                    // The closure of `retrying!`.
                    output.extend(input.parse::<TokenStream>()?);
                } else if !input.peek(Ident::peek_any)
                    || positional_count < list.max_positional_count && !is_at_option(input)
                {
                    positional_count += 1;
                    output.extend(take_expression(input)?);
                    input.parse::<Option<Token![,]>>()?.to_tokens(&mut output);
                } else {
                    positional_count = list.max_positional_count;
                    output.extend(self.scan_option(input, import_index)?);
                }
            }
            Ok(output)
        };
        scan.parse2(tokens.clone()).unwrap_or(tokens)
    }

    /// Returns the option and its comma, or nothing if it does not parse.
    fn scan_option(&mut self, input: ParseStream, import_index: usize) -> Result<TokenStream> {
        let mut name = input.call(Ident::parse_any)?;
        // A keyword, such as the `for` of a half-typed `forever`, cannot be imported.
        let item = syn::parse2(name.to_token_stream()).unwrap_or(format_ident!("{name}_"));
        if name != "crate" {
            self.imports[import_index].names.push(item);
        }

        let mut value = TokenStream::new();
        if input.peek(token::Paren) {
            let mut group: Group = input.parse()?;
            if let Some(list) = OptionList::find_nested(&name) {
                group = replace_contents(&group, self.scan_list(group.stream(), list));
            }
            group.to_tokens(&mut value);
        } else if let Some(equals) = input.parse::<Option<Token![=]>>()? {
            let expression = take_expression(input)?;
            value = quote!(#equals #expression);
            if name == "crate" && !expression.is_empty() {
                self.runtime_path = expression;
            }
        }
        input.parse::<Option<Token![,]>>()?;

        name.set_span(Span::call_site());
        let option = quote!(#name #value,);
        let is_argument = name == "error" || name == "name";
        let is_valid = is_argument || Options::parse_attribute(option.clone(), None).is_ok();
        Ok(if is_valid { option } else { TokenStream::new() })
    }
}

fn is_at_closure(input: ParseStream) -> bool {
    input.peek(Token![||]) || input.peek(Token![async]) || input.peek(Token![move])
}

/// Takes the tokens of one expression, which can contain commas. If it is invalid, takes the tokens
/// up to the next comma.
fn take_expression(input: ParseStream) -> Result<TokenStream> {
    let fork = input.fork();
    let end = fork.parse::<Expr>().ok().map(|_| fork.cursor());
    let mut tokens = TokenStream::new();
    while end.map_or(!is_at_separator(input), |end| input.cursor() < end) {
        tokens.extend([input.parse::<TokenTree>()?]);
    }
    Ok(tokens)
}
