//! The value that follows an option's name.

use std::time::Duration;

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::{Error, Expr, Result, Token, token};

use super::list::{is_at_option, is_at_separator, parse_parenthesized_list};
use super::number::{convert_duration_literals, parse_duration, parse_float, parse_integer};
use super::suggest::create_usage_error;
use super::{Expression, Hook, Jitter, Number, Place, Source, strip_parens};

/// Parses what follows an option's name, and records the user's expressions in `source`.
pub struct ValueParser<'a> {
    pub input: ParseStream<'a>,
    pub source: Source,
}

impl ValueParser<'_> {
    pub fn create_usage_error(&self) -> Error {
        create_usage_error(&self.source.name, self.source.name.span())
    }

    fn parse_assigned_value(&self, input: ParseStream) -> Result<Expr> {
        match input.parse::<Token![=]>() {
            Ok(_) if !is_at_separator(input) => input.parse(),
            _ => Err(self.create_usage_error()),
        }
    }

    pub fn parse_as<T: Parse>(&self) -> Result<T> {
        let expr = self.parse_assigned_value(self.input)?;
        syn::parse2(quote!(#expr))
            .map_err(|error| create_usage_error(&self.source.name, error.span()))
    }

    /// Parses `= value` or `(value, argument_name = expression)`.
    pub fn parse_with_argument(
        &mut self,
        argument_name: &str,
    ) -> Result<(Expr, Option<TokenStream>)> {
        if !self.input.peek(token::Paren) {
            return Ok((self.parse_assigned_value(self.input)?, None));
        }
        let (mut value, mut argument) = (None, None);
        parse_parenthesized_list(self.input, &mut |input| {
            let is_named = is_at_option(input);
            if value.is_none() && !is_named {
                value = Some(input.parse()?);
            } else if argument.is_none() && is_named && Ident::parse_any(input)? == argument_name {
                argument = Some(convert_duration_literals(&self.parse_assigned_value(input)?)?);
            } else {
                return Err(self.create_usage_error());
            }
            Ok(())
        })?;
        self.record_code(&argument);
        Ok((value.ok_or_else(|| self.create_usage_error())?, argument))
    }

    pub fn parse_duration(&mut self) -> Result<Number<Duration>> {
        Ok(self.record_number(parse_duration(&self.parse_assigned_value(self.input)?)?))
    }

    pub fn parse_count(&mut self) -> Result<Number<i128>> {
        let expr = self.parse_assigned_value(self.input)?;
        Ok(self.record_number(parse_integer(&self.source.name, &expr)?))
    }

    pub fn parse_factor(&mut self) -> Result<Number<f64>> {
        let expr = self.parse_assigned_value(self.input)?;
        Ok(self.record_number(parse_float(&self.source.name, strip_parens(&expr))?))
    }

    pub fn parse_jitter(&mut self) -> Result<Jitter> {
        Ok(match strip_parens(&self.parse_assigned_value(self.input)?) {
            Expr::Path(path) if path.path.is_ident("full") => Jitter::Full,
            expr => Jitter::Fraction(self.record_number(parse_float(&self.source.name, expr)?)),
        })
    }

    pub fn parse_expression(&mut self) -> Result<Expression> {
        self.convert_expression(&self.parse_assigned_value(self.input)?)
    }

    pub fn parse_hook(&mut self, parameter_count: usize) -> Result<Hook> {
        self.convert_hook(self.parse_assigned_value(self.input)?, parameter_count)
    }

    pub fn parse_places(&self) -> Result<Vec<Place>> {
        let mut places = Vec::new();
        let result = parse_parenthesized_list(self.input, &mut |input| {
            let place = Place::new(&input.parse()?, self.source.inherited_by.is_some());
            places.push(place.ok_or_else(|| self.create_usage_error())?);
            Ok(())
        });
        if result.is_ok() && !places.is_empty() {
            Ok(places)
        } else {
            Err(self.create_usage_error())
        }
    }

    pub fn convert_expression(&mut self, expr: &Expr) -> Result<Expression> {
        if let Expr::Closure(_) = expr {
            return Err(self.create_usage_error());
        }
        let expression = Expression::new(expr)?;
        self.record_code(&expression);
        Ok(expression)
    }

    pub fn convert_hook(&mut self, expr: Expr, parameter_count: usize) -> Result<Hook> {
        let mut hook = Hook::new(&self.source.name, expr, parameter_count)?;
        self.record_code(&hook.code);
        if self.source.inherited_by.is_some() {
            hook.span = self.source.span();
        }
        Ok(hook)
    }

    pub fn record_number<T>(&mut self, mut number: Number<T>) -> Number<T> {
        if number.literal.is_none() {
            self.record_code(&number.tokens);
            if self.source.inherited_by.is_some() {
                number.span = self.source.span();
            }
        }
        number
    }

    fn record_code(&mut self, code: &dyn ToTokens) {
        code.to_tokens(&mut self.source.code);
    }
}
