//! For any input, the macro returns an error or an expansion, and never panics.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::grouping::replace_stream;
use crate::tokens::{collect_tokens, contains_ident};
use crate::{emit_error_with_item, expand_attribute};

const VOCABULARY: &str = r#"exponential constant linear fibonacci delays backoff initial delay factor step jitter full
    max_delay max_attempts max_elapsed forever reset_after budget cancel when until retry_after notify on_give_up
    classify on_discard fallback sleep final_attempt name take pop progress interrupt on_recover error @ attended catch_panics timeout attempt keep fresh durable clock crate multiplier r#type ünï x self async move mut
    ref fn impl let use true _ = = , , | || & . : :: ; - ! # < > -> 'a 0 1 2.0 -0.0 1e999 1e-999s 1e99999ms 100ms 1m30s
    0.5ns 0x1Fs 5u32 1f64 99999999999999999999999999999999999999999d "100ms" "{self" "{x:é$}" 'c' b"1" c"1""#;

const OPTIONS: [&str; 6] = [
    "exponential(initial = 100ms, factor = 2.0, max_attempts = 5, jitter = full), keep(x), attempt = n",
    "forever(initial = 1s, reset_after = 1m), fresh(x), when = |e| true, notify = |e: &E, _| (), cancel = &STOP",
    "delays(1s, 2.5s), attended, durable = \"key\", until = ready, catch_panics = true, crate = a::b",
    "constant(1s), timeout = 5s, budget = &B, clock = c, retry_after = hint, on_give_up = async |_, _| ()",
    "@(forever, progress = x) classify = c, interrupt(s.cancelled(), error = E), timeout(1s, error = e)",
    "",
];

const ITEMS: [&str; 5] = [
    "fn f(x: T, y: &mut U) -> R { <T as A>::b(&raw const x, *y, x[0].z, (x)(), -x..); for a in x { y[a] += x? } while let [b] = x {} }",
    "pub async fn f(mut self, mut x: Vec<u8>, (a, ref b): P) -> Result<impl Fn() -> u8, E> { #![a] g!(\"{self}\", x.y()); match a { Some(z) => self } }",
    "fn f<T>(&mut self, x: T) -> Pin<Box<dyn Future<Output = R>>> { Box::pin(async { fn g() {} h(self, move || x) }) }",
    "fn f<'async_trait>(self, x: T) -> F { Box::pin(async move { let __self = self; let x = x; let _: () = { x }; }) }",
    "fn f(x: &u8) -> ! { let __tracing_attr_span; { if false { __tracing_attr_fake_return } { { x } } } }",
];

fn generate_tokens(rng: &mut SmallRng, depth: u32) -> TokenStream {
    if depth > 0 && rng.random_bool(0.2) {
        let delimiters =
            [Delimiter::Parenthesis, Delimiter::Brace, Delimiter::Bracket, Delimiter::None];
        let inside = (0..rng.random_range(0..5)).map(|_| generate_tokens(rng, depth - 1)).collect();
        return TokenTree::from(Group::new(*delimiters.choose(rng).unwrap(), inside)).into();
    }
    VOCABULARY.split_whitespace().collect::<Vec<_>>().choose(rng).unwrap().parse().unwrap()
}

/// Drops, replaces or inserts a few tokens. Almost valid input reaches later stages than random input.
fn mutate_tokens(rng: &mut SmallRng, tokens: TokenStream) -> TokenStream {
    let mutate = |token| match (rng.random_range(0..90), token) {
        (0, _) => TokenStream::new(),
        (1, _) => generate_tokens(rng, 2),
        (2, token) => [generate_tokens(rng, 2), TokenStream::from(token)].into_iter().collect(),
        (_, TokenTree::Group(group)) => {
            TokenTree::from(replace_stream(&group, mutate_tokens(rng, group.stream()))).into()
        }
        (_, token) => token.into(),
    };
    collect_tokens(tokens).into_iter().map(mutate).collect()
}

#[test]
fn any_tokens_give_an_error_or_an_expansion() {
    let rng = &mut SmallRng::seed_from_u64(1);
    let (mut expanded, mut rejected) = (0, 0);
    for iteration in 0..12_000 {
        let options = OPTIONS.choose(rng).unwrap().parse().unwrap();
        let item: TokenStream = ITEMS.choose(rng).unwrap().parse().unwrap();
        let (options, item) = match iteration % 3 {
            0 => ((0..rng.random_range(1..8)).map(|_| generate_tokens(rng, 3)).collect(), item),
            1 => (mutate_tokens(rng, options), item),
            _ => (options, mutate_tokens(rng, item)),
        };
        let has_function = contains_ident(item.clone(), "fn");
        let (output, count, marker) = match expand_attribute(options.clone(), item.clone()) {
            Ok(output) => (output, &mut expanded, "loop"),
            Err(error) => {
                (emit_error_with_item(&error, options, item), &mut rejected, "compile_error")
            }
        };
        assert!(
            contains_ident(output.clone(), marker)
                && contains_ident(output.clone(), "fn") >= has_function,
            "{output}"
        );
        *count += 1;
    }
    assert!(expanded > 1_000 && rejected > 1_000, "{expanded} expanded, {rejected} rejected");
}

#[test]
fn editor_expansion_keeps_the_function_for_any_options() {
    let rng = &mut SmallRng::seed_from_u64(2);
    for _ in 0..1_000 {
        let options = OPTIONS.choose(rng).unwrap().parse().unwrap();
        let options = [mutate_tokens(rng, options), generate_tokens(rng, 3)];
        let item = ITEMS.choose(rng).unwrap().parse().unwrap();
        let output = crate::editor::expand_attribute(options.into_iter().collect(), item);
        let text = output.to_string();
        assert!(text.contains("fn f") && text.contains("editor :: top_level"), "{text}");
    }
}

#[test]
fn an_incomplete_body_still_expands() {
    let function = "fn f(x: String) -> Option<u8> { let y = x. ; if }";
    let output = expand_source("", function).to_string();
    assert!(output.contains("let y = x . ; if") && output.contains("loop"), "{output}");

    let output = expand_source("forever", &format!("impl A {{ #[retry] {function} fn g( ) - }}"));
    assert!(output.to_string().contains("retry (@ (forever))] fn f"), "{output}");
}

#[test]
fn the_listing_in_the_docs_is_the_real_expansion() {
    let page = include_str!("../../docs/expansion.md");
    let [source, listing] = [1, 3].map(|index| page.split("```").nth(index).unwrap());
    let (options, item) = source.split_once("retry(").unwrap().1.split_once(")]").unwrap();
    let listed = listing[listing.find("fn ").unwrap()..].parse().unwrap();
    let strip_formatting = |code: TokenStream| code.to_string().replace([' ', ','], "");
    assert_eq!(strip_formatting(listed), strip_formatting(expand_source(options, item)));
}

fn expand_source(options: &str, item: &str) -> TokenStream {
    expand_attribute(options.parse().unwrap(), item.parse().unwrap()).unwrap()
}
