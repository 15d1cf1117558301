//! A hook as the user wrote it.

use proc_macro2::{Ident, Span, TokenStream};
use quote::ToTokens;
use syn::spanned::Spanned;
use syn::{Expr, ExprGroup, ExprParen, ExprReference, Pat, Result, ReturnType};

use super::number::convert_duration_literals;
use super::suggest::create_usage_error;
use crate::tokens::mixed_site_at;

pub struct Hook {
    /// The span for the hook's type errors.
    pub span: Span,
    pub kind: HookKind,
    /// A closure's body, or else the whole expression.
    pub code: TokenStream,
}

pub enum HookKind {
    /// A closure literal, whose parameters the expansion binds itself.
    Closure { is_async: bool, parameters: Vec<Pat>, output: Option<TokenStream> },
    /// A path or a field, which can be evaluated twice and is not moved by a call.
    Place,
    /// Any other expression. It is evaluated at each use.
    Value,
}

impl Hook {
    pub fn new(option: &Ident, expr: Expr, parameter_count: usize) -> Result<Self> {
        let span = mixed_site_at(expr.span());
        let (kind, code) = match expr {
            Expr::Closure(closure) if closure.inputs.len() == parameter_count => {
                let kind = HookKind::Closure {
                    is_async: closure.asyncness.is_some(),
                    parameters: closure.inputs.into_iter().collect(),
                    output: match closure.output {
                        ReturnType::Type(_, output) => Some(output.into_token_stream()),
                        ReturnType::Default => None,
                    },
                };
                (kind, *closure.body)
            }
            Expr::Closure(_) | Expr::Lit(_) => return Err(create_usage_error(option, expr.span())),
            Expr::Group(ExprGroup { expr, .. })
            | Expr::Paren(ExprParen { expr, .. })
            | Expr::Reference(ExprReference { expr, .. }) => {
                return Self::new(option, *expr, parameter_count);
            }
            Expr::Path(_) | Expr::Field(_) | Expr::Index(_) | Expr::Unary(_) => {
                (HookKind::Place, expr)
            }
            _ => (HookKind::Value, expr),
        };
        Ok(Self { span, kind, code: convert_duration_literals(&code)? })
    }

    pub fn is_async(&self) -> bool {
        matches!(self.kind, HookKind::Closure { is_async: true, .. })
    }

    pub fn parameters(&self) -> &[Pat] {
        match &self.kind {
            HookKind::Closure { parameters, .. } => parameters,
            HookKind::Place | HookKind::Value => &[],
        }
    }
}
