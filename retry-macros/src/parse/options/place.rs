//! An entry of `keep` or `fresh`.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::{Expr, UnOp};

use super::strip_parens;
use crate::parse::function::RENAMED_SELF;
use crate::tokens::is_same_name;

/// A variable, or a part of one such as `self.batch` or `*guard`. It has no index, because an
/// index could select another element by the time that the value is restored.
pub struct Place {
    pub tokens: TokenStream,
    pub variable: Ident,
    /// The field names that follow `variable`. Dereferences are omitted.
    pub fields: Vec<String>,
    /// Whether the place is `variable` itself.
    pub is_whole: bool,
    /// Whether the first projection is a dereference, as in `*guard` and `(*guard).batch`.
    pub starts_with_deref: bool,
    pub is_inherited: bool,
}

impl Place {
    pub fn new(expr: &Expr, is_inherited: bool) -> Option<Self> {
        let mut place = match strip_parens(expr) {
            Expr::Path(path) => Self {
                tokens: TokenStream::new(),
                variable: path.path.get_ident()?.clone(),
                fields: Vec::new(),
                is_whole: true,
                starts_with_deref: false,
                is_inherited,
            },
            Expr::Field(field) => {
                let mut base = Self::new(&field.base, is_inherited)?;
                base.fields.push(field.member.to_token_stream().to_string());
                Self { is_whole: false, ..base }
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                let base = Self::new(&unary.expr, is_inherited)?;
                let starts_with_deref = base.is_whole || base.starts_with_deref;
                Self { is_whole: false, starts_with_deref, ..base }
            }
            _ => return None,
        };
        place.tokens = expr.to_token_stream();
        Some(place)
    }

    /// Whether `variable.fields` is this place or a part of it.
    pub fn contains(&self, variable: &Ident, fields: &[String]) -> bool {
        is_same_name(&self.variable, variable) && fields.starts_with(&self.fields)
    }

    /// Returns the place as the user wrote it, for messages.
    pub fn format_name(&self) -> String {
        self.tokens.to_string().replace(' ', "").replace(RENAMED_SELF, "self")
    }

    pub fn is_variable(&self, variable: &Ident) -> bool {
        self.is_whole && is_same_name(&self.variable, variable)
    }

    pub fn is_same_place(&self, other: &Self) -> bool {
        self.contains(&other.variable, &other.fields) && self.fields.len() == other.fields.len()
    }
}
