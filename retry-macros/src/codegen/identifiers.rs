//! The identifiers that the expansion declares.
//!
//! Mixed-site hygiene hides them from the user's code. They also start with `__`, because no span
//! stops a pattern from resolving to a user's `const` of the same name. The runtime is imported as
//! `__retry`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, TokenStreamExt, format_ident};
use syn::Lifetime;

use crate::plan::Resource;

#[derive(Clone, Copy)]
pub struct Variable(&'static str);

#[derive(Clone, Copy)]
pub struct Label(&'static str);

// Declared once for each call.
pub const POLICY: Variable = Variable("__policy");
pub const RETRIES: Variable = Variable("__retries");
pub const DELAYS: Variable = Variable("__delays");
pub const PROGRESS: Variable = Variable("__progress");
pub const POLLS_EARLY: Variable = Variable("__polls_early");
pub const JOURNAL: Variable = Variable("__journal");
pub const FALLIBILITY: Variable = Variable("__fallibility");
pub const RESUMPTION: Variable = Variable("__resumption");
pub const CALL_LOOP: Label = Label("'__call");

// Declared once for each attempt.
pub const TIMEOUT: Variable = Variable("__timeout");
pub const CAUGHT: Variable = Variable("__caught");
pub const KIND: Variable = Variable("__kind");
pub const CLASSIFIED: Variable = Variable("__classified");
pub const HANDLER: Variable = Variable("__handler");
pub const ATTEMPT_BLOCK: Label = Label("'__attempt");

// Bound by a step, or for one statement.
pub const STEP: Variable = Variable("__step");
pub const INSPECTION: Variable = Variable("__inspection");
pub const FAILURE: Variable = Variable("__failure");
pub const ERROR: Variable = Variable("__error");
pub const DELAY: Variable = Variable("__delay");
pub const REASON: Variable = Variable("__reason");
pub const INPUT: Variable = Variable("__input");
pub const OUTPUT: Variable = Variable("__output");
pub const VALUE: Variable = Variable("__value");
pub const FUTURE: Variable = Variable("__future");
pub const UPDATE: Variable = Variable("__update");
pub const SCOPE_GUARD: Variable = Variable("__scope_guard");
pub const SIGNAL: Variable = Variable("__signal");
pub const HOOK: Variable = Variable("__hook");
pub const PROBE: Variable = Variable("__probe");
pub const REFERENCE: Variable = Variable("__reference");
pub const SAVED: Variable = Variable("__saved");

// A borrow error names the variable that holds the conflicting borrow, so these names are help text.
pub const SELF_BORROW: Variable = Variable("__pass_self_as_an_argument");
pub const FRESH_BORROW: Variable = Variable("__fresh_places_are_read_only_in_until_and_classify");
pub const COPY_BORROW: Variable = Variable("__this_mutates_a_copy_so_remove_move");
pub const INTERRUPT_BORROW: Variable =
    Variable("__interrupt_borrows_this_so_give_it_an_owned_future");

impl Variable {
    /// Returns the identifier with `span`, so that a type error is reported at the user's code.
    pub fn at(self, span: Span) -> Ident {
        Ident::new(self.0, span)
    }
}

impl ToTokens for Variable {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.append(self.at(Span::mixed_site()));
    }
}

impl ToTokens for Label {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        Lifetime::new(self.0, Span::mixed_site()).to_tokens(tokens);
    }
}

/// Holds a resource that is evaluated once.
pub fn create_resource_ident(resource: &Resource) -> Ident {
    format_ident!("__{}", resource.name, span = resource.name.span())
}

/// Records that a signal has been triggered.
pub fn create_latch_ident(signal: &Resource) -> Ident {
    format_ident!("__{}_latch", signal.name, span = signal.name.span())
}

/// Holds the drop guard of the `fresh` place with this index.
pub fn create_guard_ident(index: usize) -> Ident {
    format_ident!("__fresh_guard_{index}", span = Span::mixed_site())
}

/// Holds the `Probe` of the type that a `fresh` variable has outside its guard.
pub fn create_probe_ident(index: usize) -> Ident {
    format_ident!("{}_{index}", PROBE.0, span = Span::mixed_site())
}
