//! Plans the drop guard that restores each `fresh` place.
//!
//! A guard borrows the place's root variable, and the attempt reaches the root through the guard:
//!
//! ```text
//! fresh(self.batch)    let mut guard = RestoreGuard::new(&mut *self, ..);
//!                      let __self = guard.root();
//! ```
//!
//! If the attempt uses the root only through fields, the guard can instead borrow only the field,
//! and `self.batch` becomes `(*field)`.

use proc_macro2::{Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote};

use super::data_loss::is_receiver;
use super::usage::{Usage, UseKind};
use super::{Resources, TypeCheck, TypeRule};
use crate::grouping::{preserve_grouping, replace_stream};
use crate::parse::function::{Parameter, RENAMED_SELF, TypeCategory};
use crate::parse::function::{collect_field_paths, rename_self, replace_field};
use crate::parse::options::{Options, Place, Schedule, get_value};
use crate::tokens::{mixed_site_at, uses_variable};

pub struct Restore {
    pub attributes: TokenStream,
    pub span: Span,
    pub root: RootBorrow,
    /// The variable that holds the borrow of the root.
    pub binding: Ident,
    /// The restored place, in terms of `binding`. `None` if the root is a parameter whose type
    /// decides whether there is anything to restore.
    pub place: Option<TokenStream>,
    pub access: RestoreAccess,
    /// Whether the body may assign to the place, so that restoring a shared pointer has an effect.
    pub may_be_reassigned: bool,
    /// The place as `until` or `classify` sees it, if they use its root.
    pub read_only_place: Option<TokenStream>,
}

pub enum RootBorrow {
    /// `&mut place`
    Borrow(TokenStream),
    /// The variable if it is a `&mut`, and otherwise a `&mut` to it.
    AutoRef(Ident),
}

/// How the attempt accesses the root variable. Except for `Argument`, the result is bound to `binding`.
pub enum RestoreAccess {
    /// As a `&mut`.
    Reference,
    /// As a reborrow of the `Option` or `Pin` of a `&mut` that the root is.
    WrappedReference,
    /// As a reborrow or a clone, which `Passing::Cloned` creates inside the attempt.
    Argument,
    /// As a variable of the original type. An owned value is swapped with its clone, and is
    /// written back after a success.
    Variable,
}

/// The user's code that runs while the guards are alive: the body, `until`, `classify`, and the
/// errors of `timeout` and `interrupt`.
pub struct AttemptScope<'a> {
    pub body: &'a mut Group,
    pub options: &'a mut Options,
    /// The expressions whose borrows last through an attempt.
    held_borrows: TokenStream,
    is_self_shadowed: bool,
    /// The variables whose guards borrow single fields.
    field_roots: Vec<Ident>,
    /// The type rules that make it safe to shadow a root.
    pub checks: Vec<TypeCheck>,
}

impl<'a> AttemptScope<'a> {
    pub fn new(body: &'a mut Group, options: &'a mut Options, resources: &Resources) -> Self {
        let mut held_borrows = resources.collect_held_borrows();
        if let Some(Schedule::DelayIterator(delays)) = get_value(&options.schedule) {
            delays.to_tokens(&mut held_borrows);
        }
        Self {
            body,
            options,
            held_borrows,
            is_self_shadowed: false,
            field_roots: Vec::new(),
            checks: Vec::new(),
        }
    }

    pub fn is_held(&self, variable: &Ident) -> bool {
        uses_variable(self.held_borrows.clone(), variable)
    }

    pub fn is_used_by_options(&mut self, variable: &Ident) -> bool {
        self.collect_option_code().into_iter().any(|code| uses_variable(code.clone(), variable))
    }

    /// Removes and returns the `fresh` places, except any that another one contains. With
    /// `captures_roots`, the attempt's future borrows whole variables in order to be `Send`.
    pub fn take_fresh_places(&mut self, captures_roots: bool) -> Vec<Place> {
        let mut places: Vec<Place> = Vec::new();
        for place in self.options.fresh.take().into_iter().flat_map(|fresh| fresh.value) {
            if !places.iter().any(|outer| outer.contains(&place.variable, &place.fields)) {
                places.retain(|inner| !place.contains(&inner.variable, &inner.fields));
                places.push(place);
            }
        }
        for root in places.iter().map(|place| &place.variable) {
            let is_held = self.is_held(root);
            if captures_roots && !is_held {
                continue;
            }
            let paths = self.collect_field_paths(root);
            let mut parts = places.iter().filter(|place| place.variable == *root);
            // If an option borrows another field of `self`, the borrow checker rejects other uses.
            let is_separable = |place: &Place| {
                let is_ancestor = |path: &Vec<String>| {
                    path.len() < place.fields.len() && place.fields.starts_with(path)
                };
                !place.fields.is_empty()
                    && (is_held && is_receiver(root) || !paths.iter().any(is_ancestor))
            };
            if parts.all(is_separable) {
                self.field_roots.push(root.clone());
            }
        }
        places
    }

    /// Returns the fields that each use of `variable` in the attempt selects.
    pub fn collect_field_paths(&mut self, variable: &Ident) -> Vec<Vec<String>> {
        let mut paths = Vec::new();
        collect_field_paths(self.body.stream(), variable, &mut paths);
        for code in self.collect_option_code() {
            collect_field_paths(code.clone(), variable, &mut paths);
        }
        paths
    }

    /// Returns the name that `variable` has after the guards that are planned so far.
    pub fn resolve_name(&self, variable: &Ident) -> Ident {
        if variable == "self" && self.is_self_shadowed {
            Ident::new(RENAMED_SELF, variable.span())
        } else {
            variable.clone()
        }
    }

    /// Returns the name under which a `let` inside the attempt shadows `variable`.
    pub fn shadow_in_body(&mut self, variable: &Ident) -> Ident {
        if variable != "self" {
            return variable.clone();
        }
        *self.body = replace_stream(self.body, rename_self(self.body.stream(), variable));
        Ident::new(RENAMED_SELF, variable.span())
    }

    /// Plans the guard for all of a parameter. `is_cloned` is whether it is `Passing::Cloned`.
    pub fn restore_parameter(&mut self, parameter: &Parameter, is_cloned: bool) -> Restore {
        let name = &parameter.name;
        let (root, access) = match parameter.category {
            TypeCategory::MutableReference if !is_cloned => {
                (quote!(*#name), RestoreAccess::Reference)
            }
            category if category.is_mutable() => (quote!(#name), RestoreAccess::WrappedReference),
            _ => (quote!(#name), RestoreAccess::Argument),
        };
        let is_read = self.is_used_by_options(name);
        let binding = match access {
            RestoreAccess::Argument => Ident::new("__root", Span::mixed_site()),
            _ => self.shadow(name),
        };
        Restore {
            attributes: parameter.attributes.clone(),
            span: mixed_site_at(name.span()),
            root: RootBorrow::Borrow(root),
            place: (!is_cloned).then(|| quote!(#binding)),
            may_be_reassigned: true,
            read_only_place: is_read.then(|| quote!(#binding)),
            binding,
            access,
        }
    }

    /// Plans the guard for a part of a parameter.
    pub fn restore_part(&mut self, place: &Place, parameter: &Parameter, usage: &Usage) -> Restore {
        let mut restore = self.plan_captured_restore(place, usage);
        restore.attributes = parameter.attributes.clone();
        if let (TypeCategory::WrappedMutableReference, RootBorrow::AutoRef(name)) =
            (parameter.category, &restore.root)
        {
            restore.root = RootBorrow::Borrow(name.to_token_stream());
            restore.access = RestoreAccess::WrappedReference;
        }
        restore
    }

    /// Plans the guard for a place whose root has an unknown type.
    pub fn plan_captured_restore(&mut self, place: &Place, usage: &Usage) -> Restore {
        let name = self.resolve_name(&place.variable);
        let is_read = self.is_used_by_options(&name);
        let (root, binding, tokens) = if self.field_roots.contains(&place.variable) {
            self.shadow_field(place)
        } else {
            self.check_shadowed_root(place, usage);
            let root = if place.starts_with_deref {
                RootBorrow::Borrow(quote!(*#name))
            } else {
                RootBorrow::AutoRef(name)
            };
            let tokens = match &place.variable {
                receiver if receiver == "self" => rename_self(place.tokens.clone(), receiver),
                _ => place.tokens.clone(),
            };
            (root, self.shadow(&place.variable), tokens)
        };
        Restore {
            attributes: TokenStream::new(),
            span: mixed_site_at(syn::spanned::Spanned::span(&place.tokens)),
            root,
            binding,
            access: if place.is_whole { RestoreAccess::Variable } else { RestoreAccess::Reference },
            may_be_reassigned: may_be_reassigned(place, usage),
            read_only_place: is_read.then(|| tokens.clone()),
            place: Some(tokens),
        }
    }

    /// The attempt sees a reborrow of the root, so an assignment would not reach a `&mut` variable,
    /// and a copy of an owned variable would alias it.
    fn check_shadowed_root(&mut self, place: &Place, usage: &Usage) {
        let has_whole_use = |kind| {
            usage
                .find_uses(&place.variable)
                .any(|entry| entry.kind == kind && entry.path.is_whole())
        };
        let rules = [
            has_whole_use(UseKind::Assignment).then_some(TypeRule::ReassignedRoot),
            (!place.is_whole && has_whole_use(UseKind::Move)).then_some(TypeRule::MovedRoot),
        ];
        let rules: Vec<_> = rules.into_iter().flatten().collect();
        if !rules.is_empty() {
            let variable = place.variable.clone();
            self.checks.push(TypeCheck::Rules { attributes: TokenStream::new(), variable, rules });
        }
    }

    /// Replaces `root.field` with a dereference of a new variable. The borrow checker rejects any
    /// other use of that field.
    fn shadow_field(&mut self, place: &Place) -> (RootBorrow, Ident, TokenStream) {
        let span = mixed_site_at(place.variable.span());
        let suffix = place.fields.join("_").replace("r#", "");
        let binding = format_ident!("__fresh_{}_{suffix}", place.variable, span = span);
        let (variable, fields) = (&place.variable, &place.fields);
        let replacement = quote::quote_spanned!(span=> (*#binding));
        let replace = |code| replace_field(code, variable, fields, &replacement);
        *self.body = replace_stream(self.body, replace(self.body.stream()));
        self.rewrite_option_code(&replace);
        let root = RootBorrow::Borrow(quote_field_path(variable, fields));
        (root, binding, replace(place.tokens.clone()))
    }

    /// Returns the name under which a `let` before the attempt shadows `variable`.
    fn shadow(&mut self, variable: &Ident) -> Ident {
        if variable == "self" {
            self.is_self_shadowed = true;
            self.rewrite_option_code(&|code| rename_self(code, variable));
        }
        self.shadow_in_body(variable)
    }

    fn rewrite_option_code(&mut self, rewrite: &dyn Fn(TokenStream) -> TokenStream) {
        for code in self.collect_option_code() {
            *code = preserve_grouping(rewrite(code.clone()));
        }
    }

    fn collect_option_code(&mut self) -> Vec<&mut TokenStream> {
        let Options { classify, until, timeout, interrupt, .. } = &mut *self.options;
        let code = [
            classify.as_mut().map(|classify| &mut classify.value.code),
            until.as_mut().map(|until| &mut until.value.value.code),
            timeout.as_mut().and_then(|timeout| timeout.value.error.as_mut()),
            interrupt.as_mut().and_then(|interrupt| interrupt.value.error.as_mut()),
        ];
        code.into_iter().flatten().collect()
    }
}

/// Returns `variable.fields` as an expression.
pub fn quote_field_path(variable: &Ident, fields: &[String]) -> TokenStream {
    let fields = fields.iter().filter_map(|field| field.parse::<TokenStream>().ok());
    let fields = fields.flatten().map(|mut field: TokenTree| {
        field.set_span(variable.span());
        field
    });
    quote!(#variable #(.#fields)*)
}

fn may_be_reassigned(place: &Place, usage: &Usage) -> bool {
    usage.find_uses(&place.variable).any(|entry| {
        let is_ancestor = entry.path.fields.len() < place.fields.len();
        place.fields.starts_with(&entry.path.fields)
            && (is_ancestor || entry.kind != UseKind::MethodCall)
    })
}
