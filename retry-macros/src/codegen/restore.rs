//! Generates the drop guards of `fresh`.
//!
//! ```text
//! let root = &mut ROOT;
//! let saved = PLACE.clone();
//! let mut guard = RestoreGuard::new(root, saved, |root, saved| PLACE = saved);
//! let root = guard.root();
//! ATTEMPT
//! if SUCCESS { guard.commit(); }
//! ```

use proc_macro2::{Ident, TokenStream};
use quote::quote_spanned;

use super::identifiers::*;
use crate::plan::{Restore, RestoreAccess, RootBorrow};
use crate::tokens::code;

pub fn generate_guards(restores: &[Restore]) -> TokenStream {
    restores.iter().enumerate().map(|(index, restore)| generate_guard(index, restore)).collect()
}

/// Commits in reverse order, because a guard may borrow from an earlier one.
pub fn generate_commits(restores: &[Restore]) -> TokenStream {
    let generate_commit = |(index, restore): (usize, &Restore)| {
        let Restore { attributes, binding, .. } = restore;
        let (guard, probe) = (create_guard_ident(index), create_probe_ident(index));
        match restore.access {
            RestoreAccess::Variable => code! {
                let #VALUE = #probe.__retry_release_variable(#binding);
                __retry::RestoreGuard::commit_value(#guard, #VALUE);
            },
            _ => code!(#attributes __retry::RestoreGuard::commit(#guard);),
        }
    };
    restores.iter().enumerate().rev().map(generate_commit).collect()
}

/// A guard would revert a mutation by `until` or `classify`, so these borrows make it an error.
pub fn generate_read_only_borrows(restores: &[Restore]) -> TokenStream {
    let generate_borrow = |restore: &Restore| {
        let (attributes, place) = (&restore.attributes, restore.read_only_place.as_ref()?);
        Some(
            quote_spanned!(restore.span=> #attributes let #FRESH_BORROW = __retry::borrow_shared(&(#place));),
        )
    };
    restores.iter().filter_map(generate_borrow).collect()
}

fn generate_guard(index: usize, restore: &Restore) -> TokenStream {
    let Restore { attributes, span, binding, .. } = restore;
    let (guard, probe) = (create_guard_ident(index), create_probe_ident(index));
    let generate_auto_ref = |place: &dyn quote::ToTokens| quote_spanned!(*span=> { use __retry::AutoRefMut as _; (#place).__retry_auto_ref_mut() });
    let (root, variable_probe) = match &restore.root {
        RootBorrow::Borrow(place) => (quote_spanned!(*span=> &mut #place), None),
        RootBorrow::AutoRef(variable) => {
            let is_variable = matches!(restore.access, RestoreAccess::Variable);
            (
                generate_auto_ref(variable),
                is_variable.then(|| code!(let #probe = __retry::Probe::of(&#variable);)),
            )
        }
    };
    let reference = match &restore.place {
        Some(place) => generate_auto_ref(place),
        None => code!(*#binding),
    };
    let reference_probe = quote_spanned! {*span=>
        let #REFERENCE = &mut #reference;
        __retry::Probe::of(#REFERENCE)
    };
    let shared_pointer_rule = (!restore.may_be_reassigned)
        .then(|| quote_spanned!(*span=> .__retry_fresh_without_move(&())));
    // The `mut` is generated, so that `unused_mut` does not report it.
    let mutability = Ident::new("mut", *span);
    let root_reference = code!(__retry::RestoreGuard::root(&mut #guard));
    let access = match restore.access {
        RestoreAccess::Argument => None,
        RestoreAccess::Reference => Some(root_reference),
        RestoreAccess::WrappedReference => Some(code!({
            let #REFERENCE = #root_reference;
            __retry::Probe::of(#REFERENCE).__retry_get_argument(#REFERENCE)
        })),
        RestoreAccess::Variable => Some(code!(#probe.__retry_bind_variable(&mut #guard))),
    };
    let access = access.map(|value| {
        quote_spanned!(*span=> #attributes let #mutability #binding = #value; #attributes let _ = &#binding;)
    });
    quote_spanned! {*span=>
        #variable_probe
        #attributes let mut #guard = {
            let #binding = #root;
            let #SAVED = {
                #reference_probe.__retry_get_target(&(), #REFERENCE).map(|#VALUE| {
                    __retry::Probe::of(#VALUE).__retry_restorable(&()) #shared_pointer_rule.__retry_clone(#VALUE)
                })
            };
            __retry::RestoreGuard::new(#binding, #SAVED, |#binding, #SAVED| {
                #reference_probe.__retry_restore(#REFERENCE, #SAVED)
            })
        };
        #access
    }
}
