//! Walks a syntax tree, and records each use of the analyzed variables.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, BinOp, Block, Expr, ExprBinary, ExprCall, ExprMethodCall, Item};
use syn::{Local, Macro, Pat, PatIdent, Stmt, Type, UnOp};

use super::data_loss::is_receiver;
use super::usage::{FieldPath, Use, UseKind, is_removal};
use crate::parse::function::visit_bindings;
use crate::parse::options::strip_parens;
use crate::tokens::{
    collect_tokens, contains_ident, is_punct, is_same_name, is_variable, uses_variable,
};

/// Prefixes of the `Option` methods that consume or overwrite the receiver.
const CONSUMING_PREFIXES: &[&str] =
    &["and", "expect", "filter", "get_or_insert", "insert", "map", "ok_or", "or", "unwrap", "zip"];

#[derive(Clone, Default)]
struct Scope {
    /// The analyzed variables that are not shadowed.
    variables: Vec<Ident>,
    /// Local variables that borrow from an analyzed variable.
    aliases: Vec<(Ident, FieldPath)>,
    is_in_move: bool,
    /// In a macro's custom syntax a pattern can parse as an expression, so a move is uncertain.
    is_in_custom_syntax: bool,
}

/// It modifies nothing. It uses `VisitMut` so that users need not also compile syn's `Visit`.
pub struct UsageVisitor {
    uses: Vec<Use>,
    failure_point_count: usize,
    scope: Scope,
}

impl UsageVisitor {
    pub fn collect_uses(variables: Vec<Ident>, code: TokenStream) -> Vec<Use> {
        let mut visitor = Self {
            uses: Vec::new(),
            failure_point_count: 0,
            scope: Scope { variables, ..Scope::default() },
        };
        // An incomplete body has no uses.
        let mut statements = Block::parse_within.parse2(code).unwrap_or_default();
        statements.iter_mut().for_each(|statement| visitor.visit_stmt_mut(statement));
        if may_return_earlier_failure(&statements) {
            visitor.record_failure_point();
        }
        visitor.uses
    }

    /// Resolves a variable followed by fields and indices. With `follows_borrows`, it also resolves
    /// through references, locks and aliases.
    fn resolve_path(&self, expr: &Expr, follows_borrows: bool) -> Option<FieldPath> {
        let resolve = |base| self.resolve_path(base, follows_borrows);
        let truncate = |path| FieldPath { is_truncated: true, ..path };
        match strip_parens(expr) {
            Expr::Path(path) => {
                let name = path.path.get_ident()?;
                let Scope { variables, aliases, .. } = &self.scope;
                if let Some(variable) = variables.iter().find(|other| is_same_name(other, name)) {
                    let variable = variable.clone();
                    return Some(FieldPath { variable, fields: Vec::new(), is_truncated: false });
                }
                let alias = aliases.iter().find(|(alias, _)| alias == name && follows_borrows);
                alias.map(|(_, path)| path.clone())
            }
            Expr::Field(field) => {
                let mut path = resolve(&field.base)?;
                if !path.is_truncated {
                    path.fields.push(field.member.to_token_stream().to_string());
                }
                Some(path)
            }
            Expr::Index(element) => resolve(&element.expr).map(truncate),
            _ if !follows_borrows => None,
            Expr::Reference(borrow) => resolve(&borrow.expr),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => resolve(&unary.expr),
            Expr::Try(fallible) => resolve(&fallible.expr),
            Expr::Await(future) => resolve(&future.base),
            Expr::MethodCall(call) if is_accessor(call) => resolve(&call.receiver).map(truncate),
            _ => None,
        }
    }

    fn record_use(&mut self, expr: &Expr, mut kind: UseKind) {
        if kind == UseKind::Move && self.scope.is_in_custom_syntax && !self.scope.is_in_move {
            kind = UseKind::PossibleMove;
        }
        if let Some(path) = self.resolve_path(expr, matches!(kind, UseKind::Removal { .. })) {
            self.uses.push(Use {
                path,
                kind,
                is_in_move: self.scope.is_in_move,
                precedes_failure: false,
            });
        }
    }

    fn visit_scope(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        let outer = self.scope.clone();
        visit(self);
        self.scope = outer;
    }

    /// Visits an expression in place context, such as the `x` of `&x` or `x.len()`.
    fn visit_place(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Path(_) if !self.scope.is_in_move => {}
            Expr::Paren(inner) => self.visit_place(&mut inner.expr),
            Expr::Group(inner) => self.visit_place(&mut inner.expr),
            _ => self.visit_expr_mut(expr),
        }
    }

    fn visit_mutated_place(&mut self, place: &mut Expr) {
        self.record_use(place, UseKind::Mutation);
        self.visit_place(place);
    }

    fn visit_scrutinee(&mut self, expr: &mut Expr, is_moved: bool) {
        if is_moved {
            self.visit_expr_mut(expr);
        } else {
            self.record_use(expr, UseKind::PossibleMove);
            self.visit_place(expr);
        }
    }

    /// Visits `pattern`, whose bindings are aliases if `value` borrows an analyzed variable.
    fn visit_bound_pattern(&mut self, pattern: &mut Pat, value: &Expr) {
        // Destructuring a `&mut self` borrows its fields.
        let is_borrow = self
            .resolve_path(value, false)
            .is_none_or(|path| path.is_whole() && is_receiver(&path.variable));
        let target = self.resolve_path(value, true).filter(|_| is_borrow);
        self.visit_pat_mut(pattern);
        let Some(target) = target else { return };
        let mut add_aliases = |pattern: &mut Pat, target: &FieldPath| {
            visit_bindings(pattern, &mut |binding| {
                self.scope.aliases.push((binding.ident.clone(), target.clone()))
            });
        };
        match pattern {
            Pat::Struct(destructured) if target.is_whole() => {
                for field in &mut destructured.fields {
                    let fields = vec![field.member.to_token_stream().to_string()];
                    add_aliases(&mut field.pat, &FieldPath { fields, ..target.clone() });
                }
            }
            _ => add_aliases(pattern, &target),
        }
    }

    /// Records that the attempt can fail here, which is after every use so far.
    fn record_failure_point(&mut self) {
        self.uses
            .iter_mut()
            .rev()
            .take_while(|entry| !entry.precedes_failure)
            .for_each(|entry| entry.precedes_failure = true);
        self.failure_point_count += 1;
    }

    fn visit_function_call(&mut self, call: &mut ExprCall) {
        self.visit_place(&mut call.func);
        call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
        let Some(function) = get_function_name(call).filter(|name| is_removal(&name.to_string()))
        else {
            return if !is_success_constructor(call) {
                self.record_failure_point()
            };
        };
        // Without `&mut` or `mem::`, this may be another function of the same name.
        let is_std = contains_ident(call.func.to_token_stream(), "mem");
        let is_unary_take = function == "take" && call.args.len() == 1;
        let use_count = self.uses.len();
        for argument in call.args.iter().take(if function == "swap" { 2 } else { 1 }) {
            let is_mutable =
                matches!(argument, Expr::Reference(borrow) if borrow.mutability.is_some());
            if is_std || is_unary_take || is_mutable && function != "take" {
                self.record_use(
                    argument,
                    UseKind::Removal { operation: function.clone(), is_method: false },
                );
            }
        }
        if self.uses.len() == use_count {
            self.record_failure_point();
        }
    }

    fn visit_method_call(&mut self, call: &mut ExprMethodCall) {
        let name = call.method.to_string();
        if name.ends_with("_owned")
            || CONSUMING_PREFIXES.iter().any(|start| name.starts_with(start))
        {
            self.record_use(&call.receiver, UseKind::PossibleMove);
        }
        if name == "into" || name.starts_with("into_") {
            self.visit_expr_mut(&mut call.receiver);
        } else {
            if name != "clone" && name != "subscribe" {
                self.record_use(&call.receiver, UseKind::MethodCall);
            }
            self.visit_place(&mut call.receiver);
        }
        call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
        let removes_data = match name.as_str() {
            // On a variable, `take()` is the idiom for a value that only the first attempt gets.
            "take" => {
                call.args.is_empty() && !matches!(strip_parens(&call.receiver), Expr::Path(_))
            }
            // These are `str::replace` and `slice::swap`, which remove nothing.
            "replace" | "swap" => false,
            name => is_removal(name),
        };
        let use_count = self.uses.len();
        if removes_data {
            self.record_use(
                &call.receiver,
                UseKind::Removal { operation: call.method.clone(), is_method: true },
            );
        }
        if self.uses.len() == use_count {
            self.record_failure_point();
        }
    }

    fn visit_macro_argument(&mut self, argument: &mut Expr) {
        match argument {
            Expr::Assign(named) => self.visit_place(&mut named.right),
            _ => self.visit_place(argument),
        }
    }

    /// Visits each fragment of a macro such as `select!` that parses as an expression.
    fn visit_custom_syntax(&mut self, stream: TokenStream) {
        let mut tokens = collect_tokens(stream);
        for index in 1..tokens.len() {
            if is_punct(&tokens[index - 1], '=') && is_punct(&tokens[index], '>') {
                let comma =
                    TokenTree::from(proc_macro2::Punct::new(',', proc_macro2::Spacing::Alone));
                tokens[index - 1..=index].fill(comma);
            }
        }
        for fragment in tokens.split(|token| is_punct(token, ',') || is_punct(token, ';')) {
            let mut statements =
                Block::parse_within.parse2(quote!(#(#fragment)*)).unwrap_or_default();
            for statement in &mut statements {
                match statement {
                    Stmt::Expr(expr, _) => self.visit_macro_argument(expr),
                    other => self.visit_stmt_mut(other),
                }
            }
        }
    }
}

impl VisitMut for UsageVisitor {
    /// Visits an expression in value context.
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let earlier_point_count = self.failure_point_count;
        match expr {
            Expr::Path(_) => self.record_use(expr, UseKind::Move),
            Expr::Reference(borrow) if borrow.mutability.is_some() => {
                self.visit_mutated_place(&mut borrow.expr);
            }
            Expr::Reference(borrow) => self.visit_place(&mut borrow.expr),
            Expr::RawAddr(address) => self.visit_place(&mut address.expr),
            Expr::Field(field) => self.visit_place(&mut field.base),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                self.visit_place(&mut unary.expr);
            }
            Expr::Assign(assign) if matches!(*assign.left, Expr::Infer(_)) => {
                self.visit_place(&mut assign.right);
            }
            Expr::Assign(assign) => {
                self.record_use(&assign.left, UseKind::Assignment);
                self.visit_mutated_place(&mut assign.left);
                self.visit_expr_mut(&mut assign.right);
            }
            Expr::Index(element) => {
                self.visit_place(&mut element.expr);
                self.visit_expr_mut(&mut element.index);
            }
            Expr::Binary(binary) if is_comparison(&binary.op) => {
                self.visit_place(&mut binary.left);
                self.visit_place(&mut binary.right);
            }
            Expr::Binary(ExprBinary { left, op, right, .. }) if is_compound_assignment(op) => {
                self.visit_mutated_place(left);
                self.visit_expr_mut(right);
            }
            Expr::Call(call) => self.visit_function_call(call),
            Expr::MethodCall(call) => self.visit_method_call(call),
            Expr::Match(expr) => {
                let is_moved = expr.arms.iter().any(|arm| moves_scrutinee(&arm.pat));
                self.visit_scrutinee(&mut expr.expr, is_moved);
                for arm in &mut expr.arms {
                    self.visit_scope(&mut |visitor| {
                        visitor.visit_bound_pattern(&mut arm.pat, &expr.expr);
                        visitor.visit_expr_mut(&mut arm.body);
                    });
                }
            }
            Expr::Let(condition) => {
                self.visit_scrutinee(&mut condition.expr, moves_scrutinee(&condition.pat));
                self.visit_bound_pattern(&mut condition.pat, &condition.expr);
            }
            Expr::If(expr) => {
                self.visit_scope(&mut |visitor| {
                    visitor.visit_expr_mut(&mut expr.cond);
                    visitor.visit_block_mut(&mut expr.then_branch);
                });
                expr.else_branch.iter_mut().for_each(|(_, branch)| self.visit_expr_mut(branch));
            }
            Expr::ForLoop(expr) => self.visit_scope(&mut |visitor| {
                visitor.visit_expr_mut(&mut expr.expr);
                visitor.visit_bound_pattern(&mut expr.pat, &expr.expr);
                visitor.visit_block_mut(&mut expr.body);
            }),
            Expr::Async(syn::ExprAsync { capture, .. })
            | Expr::Closure(syn::ExprClosure { capture, .. }) => {
                let is_move = capture.is_some();
                self.visit_scope(&mut |visitor| {
                    visitor.scope.is_in_move |= is_move;
                    visit_mut::visit_expr_mut(visitor, expr);
                });
            }
            Expr::While(_) => {
                self.visit_scope(&mut |visitor| visit_mut::visit_expr_mut(visitor, expr))
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
        let may_fail = match expr {
            Expr::Try(_) | Expr::Await(_) | Expr::Return(_) => true,
            // The next iteration follows every use in this one.
            Expr::Loop(_) | Expr::While(_) | Expr::ForLoop(_) => {
                self.failure_point_count > earlier_point_count
            }
            _ => false,
        };
        if may_fail {
            self.record_failure_point();
        }
    }

    fn visit_local_mut(&mut self, local: &mut Local) {
        let Some(init) = &mut local.init else { return self.visit_pat_mut(&mut local.pat) };
        let mut is_moved = false;
        visit_bindings(&mut local.pat, &mut |binding| is_moved |= is_by_value(binding));
        self.visit_scrutinee(&mut init.expr, is_moved);
        init.diverge.iter_mut().for_each(|(_, branch)| self.visit_expr_mut(branch));
        self.visit_bound_pattern(&mut local.pat, &init.expr);
    }

    /// A macro may do anything with a bare name, but the calls in its arguments are ordinary calls.
    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let (tokens, is_in_move) = (&call.tokens, self.scope.is_in_move);
        let use_count = self.uses.len();
        for variable in &self.scope.variables {
            if uses_variable(tokens.clone(), variable) {
                let path = FieldPath {
                    variable: variable.clone(),
                    fields: Vec::new(),
                    is_truncated: false,
                };
                let kind = if is_in_move { UseKind::Move } else { UseKind::MacroArgument };
                self.uses.push(Use { path, kind, is_in_move, precedes_failure: false });
            }
        }
        if self.uses.len() == use_count && self.scope.aliases.is_empty() {
            return self.record_failure_point();
        }
        let is_vec = call.path.segments.last().is_some_and(|last| last.ident == "vec");
        match syn::parse2(quote!([#tokens])) {
            Ok(mut elements) if is_vec => self.visit_expr_mut(&mut elements),
            Ok(Expr::Array(mut arguments)) => {
                arguments.elems.iter_mut().for_each(|argument| self.visit_macro_argument(argument));
            }
            _ => self.visit_scope(&mut |visitor| {
                visitor.scope.is_in_custom_syntax = true;
                visitor.visit_custom_syntax(tokens.clone());
            }),
        }
        self.record_failure_point();
    }

    fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
        self.scope.variables.retain(|name| !is_same_name(name, &binding.ident));
        self.scope.aliases.retain(|(name, _)| *name != binding.ident);
        visit_mut::visit_pat_ident_mut(self, binding);
    }

    fn visit_block_mut(&mut self, block: &mut Block) {
        self.visit_scope(&mut |visitor| visit_mut::visit_block_mut(visitor, block));
    }

    // These cannot use a variable, and skipping them keeps most of syn's visitor out of the build.
    fn visit_item_mut(&mut self, _: &mut Item) {}
    fn visit_type_mut(&mut self, _: &mut Type) {}
    fn visit_attribute_mut(&mut self, _: &mut Attribute) {}
}

fn is_by_value(binding: &PatIdent) -> bool {
    binding.by_ref.is_none() && is_variable(&binding.ident)
}

/// Whether `pattern` is `x` or `Some(x)`. These move any value that is not `Copy` or a reference,
/// whereas another pattern may bind only `Copy` fields.
fn moves_scrutinee(pattern: &Pat) -> bool {
    match pattern {
        Pat::Ident(binding) => is_by_value(binding),
        Pat::TupleStruct(variant) if variant.path.is_ident("Some") => {
            variant.elems.iter().any(moves_scrutinee)
        }
        _ => false,
    }
}

fn is_comparison(operator: &BinOp) -> bool {
    use BinOp::{Eq, Ge, Gt, Le, Lt, Ne};
    matches!(operator, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_))
}

/// Expects an operator that is not a comparison.
fn is_compound_assignment(operator: &BinOp) -> bool {
    quote!(#operator).to_string().ends_with('=')
}

fn get_function_name(call: &ExprCall) -> Option<&Ident> {
    let Expr::Path(function) = &*call.func else { return None };
    function.path.segments.last().map(|last| &last.ident)
}

fn is_success_constructor(call: &ExprCall) -> bool {
    get_function_name(call).is_some_and(|name| name == "Ok" || name == "Some")
}

/// Whether the body's value could be a failure that was computed before its last expression.
fn may_return_earlier_failure(statements: &[Stmt]) -> bool {
    matches!(statements.last(), Some(Stmt::Expr(tail, None)) if !matches!(tail, Expr::Call(_) | Expr::MethodCall(_)))
}

/// Whether the result of `call` gives mutable access to the contents of its receiver.
fn is_accessor(call: &ExprMethodCall) -> bool {
    match call.method.to_string().as_str() {
        "expect" | "get_mut" | "map_err" | "ok" | "unwrap" | "unwrap_or_else" => true,
        "as_deref_mut" | "as_mut" | "iter_mut" | "values_mut" => true,
        // With arguments, these are not the methods of a lock.
        "blocking_lock" | "borrow_mut" | "lock" | "write" => call.args.is_empty(),
        _ => false,
    }
}
