//! Parses tokens into [`Options`].

use std::time::Duration;

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Error, ExprPath, LitBool, Result, Token, parenthesized, token};

use super::list::{is_at_option, is_at_separator};
use super::list::{parse_list, parse_parenthesized_list, parse_separator};
use super::number::parse_duration;
use super::spec::find_option;
use super::suggest::{create_unknown_option_error, create_usage_error, find_suggestion};
use super::value::ValueParser;
use super::{Durable, Forever, Number, Options, Schedule, Setting, Source, WithError};
use crate::inherit::inherit_options;

impl Options {
    /// Parses the attribute's arguments, and merges in the options of any enclosing item.
    /// `function` is `None` if the attribute is itself on an enclosing item.
    pub fn parse_attribute(tokens: TokenStream, function: Option<&Ident>) -> Result<Self> {
        parse_with_shared(tokens, None, function)
    }

    /// Parses the options of `retrying!`, and stops at the closure that follows them.
    pub fn parse_until_closure(input: ParseStream) -> Result<Self> {
        let mut parser = OptionParser::default();
        while input.peek(Ident::peek_any) && !input.peek(Token![async]) && !input.peek(Token![move])
        {
            parser.parse_option(input)?;
            parse_separator(input)?;
        }
        parser.options.imply_schedule();
        Ok(parser.options)
    }
}

fn parse_with_shared(
    tokens: TokenStream,
    inherited_by: Option<&Ident>,
    function: Option<&Ident>,
) -> Result<Options> {
    let parse = |input: ParseStream| {
        // Each `@(..)` holds an enclosing item's options. The innermost item comes first, and
        // includes the others.
        let mut shared: Option<TokenStream> = None;
        while input.parse::<Option<Token![@]>>()?.is_some() {
            let contents;
            parenthesized!(contents in input);
            shared = shared.or(Some(contents.parse()?));
        }
        let mut parser = OptionParser { inherited_by, ..OptionParser::default() };
        parse_list(input, &mut |input| parser.parse_option(input))?;
        let mut options = parser.options;
        match shared {
            Some(shared) => {
                inherit_options(&mut options, parse_with_shared(shared, function, function)?)?;
            }
            None => options.imply_schedule(),
        }
        Ok(options)
    };
    parse.parse2(tokens)
}

#[derive(Default)]
struct OptionParser<'a> {
    options: Options,
    inherited_by: Option<&'a Ident>,
}

impl OptionParser<'_> {
    fn parse_option(&mut self, input: ParseStream) -> Result<()> {
        let name = input.call(Ident::parse_any).map_err(|error| {
            let message = "expected an option, such as `max_attempts = 5` or `constant(1s)`";
            Error::new(error.span(), message)
        })?;
        let inherited_by = self.inherited_by.cloned();
        let source = Source { name, inherited_by, code: TokenStream::new() };
        let (mut value, options) = (ValueParser { input, source }, &mut self.options);
        match value.source.name.to_string().as_str() {
            "exponential" => self.parse_schedule(value, Schedule::Exponential),
            "constant" => self.parse_schedule(value, Schedule::Constant),
            "linear" => self.parse_schedule(value, Schedule::Linear),
            "fibonacci" => self.parse_schedule(value, Schedule::Fibonacci),
            "delays" if input.peek(token::Paren) => self.parse_delay_list(value),
            "delays" => {
                let schedule = Schedule::DelayIterator(value.parse_expression()?);
                self.set_schedule(value, schedule)
            }
            "backoff" => {
                let schedule = Schedule::Backoff(value.parse_expression()?);
                self.set_schedule(value, schedule)
            }
            "forever" => self.parse_forever(value),
            "initial" => set_option(&mut options.initial, value.parse_duration()?, value),
            "factor" => set_option(&mut options.factor, value.parse_factor()?, value),
            "step" => set_option(&mut options.step, value.parse_duration()?, value),
            "jitter" => set_option(&mut options.jitter, value.parse_jitter()?, value),
            "max_delay" => set_option(&mut options.max_delay, value.parse_duration()?, value),
            "max_attempts" => set_option(&mut options.max_attempts, value.parse_count()?, value),
            "max_elapsed" => set_option(&mut options.max_elapsed, value.parse_duration()?, value),
            "final_attempt" if !is_at_separator(input) => Err(value.create_usage_error()),
            "final_attempt" => set_option(&mut options.final_attempt, (), value),
            "reset_after" => set_option(&mut options.reset_after, value.parse_duration()?, value),
            "progress" => set_option(&mut options.progress, value.parse_expression()?, value),
            "budget" => set_option(&mut options.budget, value.parse_expression()?, value),
            "cancel" => set_option(&mut options.cancel, value.parse_expression()?, value),
            "clock" => set_option(&mut options.clock, value.parse_expression()?, value),
            "when" => set_option(&mut options.when, value.parse_hook(1)?, value),
            "retry_after" => set_option(&mut options.retry_after, value.parse_hook(1)?, value),
            "classify" => set_option(&mut options.classify, value.parse_hook(1)?, value),
            "notify" => set_option(&mut options.notify, value.parse_hook(2)?, value),
            "on_discard" => set_option(&mut options.on_discard, value.parse_hook(1)?, value),
            "on_give_up" => set_option(&mut options.on_give_up, value.parse_hook(2)?, value),
            "on_recover" => set_option(&mut options.on_recover, value.parse_hook(1)?, value),
            "map_err" => set_option(&mut options.map_err, value.parse_hook(2)?, value),
            "fallback" => set_option(&mut options.fallback, value.parse_hook(2)?, value),
            "sleep" => set_option(&mut options.sleep, value.parse_hook(1)?, value),
            "attended" if is_at_separator(input) => set_option(&mut options.attended, None, value),
            "attended" => set_option(&mut options.attended, Some(value.parse_hook(1)?), value),
            "keep" => set_option(&mut options.keep, value.parse_places()?, value),
            "fresh" => set_option(&mut options.fresh, value.parse_places()?, value),
            "attempt" => set_option(&mut options.attempt, value.parse_as()?, value),
            "catch_panics" => {
                set_option(&mut options.catch_panics, value.parse_as::<LitBool>()?.value, value)
            }
            "crate" => {
                let path = value.parse_as::<ExprPath>()?.into_token_stream();
                set_option(&mut options.runtime_path, path, value)
            }
            "interrupt" => {
                let (signal, error) = value.parse_with_argument("error")?;
                let interrupt = WithError { value: value.convert_expression(&signal)?, error };
                set_option(&mut options.interrupt, interrupt, value)
            }
            "timeout" => {
                let (limit, error) = value.parse_with_argument("error")?;
                let limit = value.record_number(parse_duration(&limit)?);
                set_option(&mut options.timeout, WithError { value: limit, error }, value)
            }
            "until" => {
                let (predicate, error) = value.parse_with_argument("error")?;
                let until = WithError { value: value.convert_hook(predicate, 1)?, error };
                set_option(&mut options.until, until, value)
            }
            "durable" => {
                let (key, name) = value.parse_with_argument("name")?;
                let key = value.convert_expression(&key)?.into_token_stream();
                set_option(&mut options.durable, Durable { key, name }, value)
            }
            _ => Err(create_unknown_option_error(&value.source.name)),
        }
    }

    fn set_schedule(&mut self, value: ValueParser, schedule: Schedule) -> Result<()> {
        match &self.options.schedule {
            Some(earlier) if earlier.source.name != value.source.name => {
                Err(value.source.create_error(format_args!(
                    "cannot be combined with `{}`: both set the schedule; keep one",
                    earlier.source.name
                )))
            }
            _ => set_option(&mut self.options.schedule, schedule, value),
        }
    }

    /// Parses a named schedule. Only `constant` has a positional argument, which is its `initial`.
    fn parse_schedule(&mut self, mut value: ValueParser, schedule: Schedule) -> Result<()> {
        let max_delay_count = usize::from(matches!(schedule, Schedule::Constant));
        let (mut delays, _) = self.parse_nested_options(&mut value, max_delay_count)?;
        if let Some(delay) = delays.pop() {
            let value = ValueParser { input: value.input, source: value.source.clone() };
            set_option(&mut self.options.initial, delay, value)?;
        }
        value.source.code = TokenStream::new();
        self.set_schedule(value, schedule)
    }

    fn parse_delay_list(&mut self, mut value: ValueParser) -> Result<()> {
        match self.parse_nested_options(&mut value, usize::MAX)? {
            (delays, _) if delays.is_empty() => Err(value.create_usage_error()),
            (delays, _) => self.set_schedule(value, Schedule::DelayList(delays)),
        }
    }

    fn parse_forever(&mut self, mut value: ValueParser) -> Result<()> {
        let (_, names) = self.parse_nested_options(&mut value, 0)?;
        let implies_exponential = names.iter().any(|name| name != "reset_after");
        set_option(&mut self.options.forever, Forever { implies_exponential }, value)
    }

    /// Parses the optional parentheses of a schedule or `forever`. Returns the positional delays
    /// and the names of the nested options.
    fn parse_nested_options(
        &mut self,
        value: &mut ValueParser,
        max_delay_count: usize,
    ) -> Result<(Vec<Number<Duration>>, Vec<Ident>)> {
        let (mut delays, mut names) = (Vec::new(), Vec::new());
        if value.input.peek(token::Paren) {
            parse_parenthesized_list(value.input, &mut |input| {
                if delays.len() < max_delay_count && !is_at_option(input) {
                    delays.push(value.record_number(parse_duration(&input.parse()?)?));
                } else {
                    names.push(check_nested_option(&value.source.name, input)?);
                    self.parse_option(input)?;
                }
                Ok(())
            })?;
        } else if !is_at_separator(value.input) {
            return Err(value.create_usage_error());
        }
        Ok((delays, names))
    }
}

fn set_option<T>(field: &mut Option<Setting<T>>, value: T, parser: ValueParser) -> Result<()> {
    if field.is_some() {
        return Err(parser.source.create_error("is written twice; keep one"));
    }
    *field = Some(Setting { source: parser.source, value });
    Ok(())
}

/// Returns the name of the next option, if that may be written inside `outer(..)`.
fn check_nested_option(outer: &Ident, input: ParseStream) -> Result<Ident> {
    let lookahead = input.fork();
    let name = lookahead.call(Ident::parse_any);
    let name = name.map_err(|_| create_usage_error(outer, input.span()))?;
    match find_option(&name.to_string()) {
        Some(option) if !option.is_nestable => Err(Error::new(
            name.span(),
            format!("`{name}` goes beside `{outer}(..)`, not inside it"),
        )),
        None if is_at_separator(&lookahead) && find_suggestion(&name).is_none() => {
            Err(create_usage_error(outer, name.span()))
        }
        _ => Ok(name),
    }
}
