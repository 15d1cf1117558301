//! An option's expression, and whether it is a place that can be read repeatedly.

use proc_macro2::{Ident, TokenStream};
use quote::ToTokens;
use syn::{Expr, ExprPath, Result, UnOp};

use super::number::convert_duration_literals;
use crate::tokens::is_variable;

#[derive(Clone)]
pub struct Expression {
    tokens: TokenStream,
    pub access: Access,
    /// The operand of `access`: the `pool()` of `&pool()`.
    pub operand: TokenStream,
    /// Whether `operand` is a field, an element or a dereference of another expression.
    pub is_projection: bool,
    /// `None` unless `operand` is a place.
    root: Option<Root>,
}

#[derive(Clone)]
enum Root {
    Variable(Ident),
    /// The path of a `static` or a `const`.
    Item(TokenStream),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// `stop` or `pool()`
    Value,
    /// `&STOP`
    Borrow,
    /// `&mut self.shutdown`
    MutableBorrow,
    /// `token.cancelled()`, which stays ready once it is triggered and so can be recreated.
    Cancelled,
}

impl Expression {
    pub fn new(expr: &Expr) -> Result<Self> {
        let (access, operand) = match strip_parens(expr) {
            Expr::Reference(borrow) if borrow.mutability.is_some() => {
                (Access::MutableBorrow, &*borrow.expr)
            }
            Expr::Reference(borrow) => (Access::Borrow, &*borrow.expr),
            Expr::MethodCall(call) if call.method == "cancelled" && call.args.is_empty() => {
                (Access::Cancelled, &*call.receiver)
            }
            value => (Access::Value, value),
        };
        Ok(Self {
            tokens: convert_duration_literals(expr)?,
            access,
            operand: convert_duration_literals(operand)?,
            is_projection: matches!(
                strip_parens(operand),
                Expr::Field(_) | Expr::Index(_) | Expr::Unary(_)
            ),
            root: find_root(operand).map(|root| match root.path.get_ident() {
                Some(name) if is_variable(name) => Root::Variable(name.clone()),
                _ => Root::Item(root.to_token_stream()),
            }),
        })
    }

    pub fn is_place(&self) -> bool {
        self.root.is_some()
    }

    /// Returns the variable at the root of a place.
    pub fn root_variable(&self) -> Option<&Ident> {
        if let Root::Variable(name) = self.root.as_ref()? { Some(name) } else { None }
    }

    /// Returns the `static` or `const` at the root of a place.
    pub fn root_item(&self) -> Option<&TokenStream> {
        if let Root::Item(path) = self.root.as_ref()? { Some(path) } else { None }
    }
}

impl ToTokens for Expression {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.tokens.to_tokens(tokens);
    }
}

/// Removes parentheses and the invisible groups of `macro_rules` fragments.
pub fn strip_parens(expr: &Expr) -> &Expr {
    match expr {
        Expr::Group(group) => strip_parens(&group.expr),
        Expr::Paren(paren) => strip_parens(&paren.expr),
        expr => expr,
    }
}

/// Returns `None` unless `expr` is a place whose evaluation calls no function.
fn find_root(expr: &Expr) -> Option<&ExprPath> {
    match strip_parens(expr) {
        Expr::Path(path) => Some(path),
        Expr::Field(field) => find_root(&field.base),
        Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => find_root(&unary.expr),
        Expr::Index(element)
            if matches!(*element.index, Expr::Lit(_)) || find_root(&element.index).is_some() =>
        {
            find_root(&element.expr)
        }
        _ => None,
    }
}
