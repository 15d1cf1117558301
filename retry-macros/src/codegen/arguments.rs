//! Generates the type checks before the loop, and the bindings at the start of each attempt.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote_spanned;

use super::identifiers::*;
use crate::plan::{Argument, CloneSource, Passing, TypeCheck, TypeRule, Variables};
use crate::tokens::{code, mixed_site_at};

pub fn generate_checks(variables: &Variables) -> TokenStream {
    let mut statements: TokenStream = variables.checks.iter().map(generate_check).collect();
    for variable in &variables.read_only_copies {
        let (span, probe) = (mixed_site_at(variable.span()), generate_probe(variable));
        statements.extend(
            quote_spanned!(span=> let #COPY_BORROW = #probe.__retry_borrow_if_copy(&#variable);),
        );
    }
    statements
}

pub fn generate_bindings(variables: &Variables) -> TokenStream {
    variables.arguments.iter().map(generate_binding).collect()
}

fn generate_probe(variable: &Ident) -> TokenStream {
    // The borrow has the user's span, so that an error in it points at the parameter alone.
    let borrow = quote_spanned!(variable.span()=> &#variable);
    quote_spanned!(mixed_site_at(variable.span())=> __retry::Probe::of(#borrow))
}

fn generate_rule(rule: TypeRule, span: Span) -> TokenStream {
    match rule {
        TypeRule::Fresh => quote_spanned!(span=> .__retry_fresh(&())),
        TypeRule::FreshWithoutMut => quote_spanned!(span=> .__retry_fresh_without_mut(&())),
        TypeRule::FreshWithoutMove => quote_spanned!(span=> .__retry_fresh_without_move(&())),
        TypeRule::FreshWithoutGuard => quote_spanned!(span=> .__retry_fresh_without_guard(&())),
        TypeRule::KeptAndMoved => quote_spanned!(span=> .__retry_kept_and_moved(&())),
        TypeRule::MutatedInMove => quote_spanned!(span=> .__retry_mutated_in_move(&())),
        TypeRule::SkipSharedReference => quote_spanned!(span=> .__retry_skip_shared_reference(&())),
        TypeRule::ReassignedRoot => quote_spanned!(span=> .__retry_reassigned_root(&())),
        TypeRule::MovedRoot => quote_spanned!(span=> .__retry_moved_root(&())),
        TypeRule::SentRequest => quote_spanned!(span=> .__retry_sent_request(&())),
        TypeRule::Unlisted => quote_spanned!(span=> .__retry_unwrap(&()).__retry_unlisted(&())),
    }
}

fn generate_check(check: &TypeCheck) -> TokenStream {
    match check {
        TypeCheck::Rules { attributes, variable, rules } => {
            let (span, probe) = (mixed_site_at(variable.span()), generate_probe(variable));
            let rules = rules.iter().map(|&rule| generate_rule(rule, span));
            quote_spanned!(span=> #attributes let _ = #probe #(#rules)*;)
        }
        TypeCheck::MutableReference { attributes, variable, display_name: name } => {
            let message = format!("`{name}` is a `&mut`, so a failed attempt may have changed it");
            let label = format!(
                "add `keep({name})` to continue from that state, as for a connection, \
                 or `fresh({name})` to restore a clone"
            );
            let note = "a buffer or a reader in `keep` continues where the failed attempt stopped, \
                        unless the body resets it";
            let diagnostic = code!(message = #message, label = #label, note = #note);
            let rules =
                quote_spanned!(mixed_site_at(variable.span())=> .__retry_unit_if_number(&()));
            generate_named_check(attributes, variable, diagnostic, rules)
        }
        TypeCheck::Moved { attributes, variable, display_name: name, is_receiver } => {
            let message =
                format!("`{name}` is moved in the function body and is not cloned implicitly");
            let label =
                format!("add `fresh({name})` to give each attempt a clone, or pass `&{name}`");
            let clone_note =
                "with `fresh` the original lives until the call ends, so a channel stays open";
            let move_note = "if it is not `Clone`, build the value in the body, or put `retrying!` \
                             around the part that can fail and move it after that";
            let diagnostic =
                code!(message = #message, label = #label, note = #clone_note, note = #move_note);
            let span = mixed_site_at(variable.span());
            let unlisted = (!is_receiver).then(|| generate_rule(TypeRule::Unlisted, span));
            let rules = quote_spanned!(span=> .__retry_moved(&()) #unlisted .__retry_unit_unless_rejected(&()));
            generate_named_check(attributes, variable, diagnostic, rules)
        }
        TypeCheck::RebindAsMut { attributes, variable } => {
            code!(#attributes let mut #variable = #variable;)
        }
    }
}

/// Fails with `diagnostic` unless `rules` give `Probe<()>`. Only a trait that is declared here can
/// have the parameter's name in its message.
fn generate_named_check(
    attributes: &TokenStream,
    variable: &Ident,
    diagnostic: TokenStream,
    rules: TokenStream,
) -> TokenStream {
    let probe = generate_probe(variable);
    quote_spanned!(mixed_site_at(variable.span())=> #attributes {
        #[diagnostic::on_unimplemented(#diagnostic)]
        trait RetryParameter {}
        #[diagnostic::do_not_recommend]
        impl RetryParameter for __retry::Probe<()> {}
        let _: &dyn RetryParameter = &#probe #rules;
    })
}

fn generate_binding(argument: &Argument) -> TokenStream {
    let Argument { attributes, name, passing, read_only_places, borrow_name } = argument;
    let span = mixed_site_at(name.span());
    let mut statements = match passing {
        Passing::InPlace => code!(),
        Passing::Exclusive => {
            code!(#attributes if false { __retry::capture(__retry::never(), &mut #name) })
        }
        Passing::Reborrowed { binding } => code!(#attributes let #binding = &mut *#name;),
        Passing::Cloned { binding, is_mut, source } => {
            let original = match *source {
                CloneSource::Shared => quote_spanned!(name.span()=> &#name),
                CloneSource::Exclusive => quote_spanned!(name.span()=> &mut #name),
                CloneSource::Guard(index) => {
                    let guard = create_guard_ident(index);
                    code!(__retry::RestoreGuard::root(&mut #guard))
                }
            };
            // The `mut` is generated, because `unused_mut` is wrong if a hook mutates the original.
            let mutability = is_mut.then(|| Ident::new("mut", span));
            // A `{self}` that was not renamed must be a borrow error, and not print the original.
            let (borrow, reference) = if name == "self" && matches!(source, CloneSource::Exclusive)
            {
                let borrow = quote_spanned!(span=> let mut #SELF_BORROW = __retry::borrow_exclusively(#original););
                (Some(code!(#attributes #borrow)), code!(&mut *#SELF_BORROW))
            } else {
                (None, original)
            };
            quote_spanned! {span=>
                #borrow
                #attributes let #mutability #binding = __retry::Probe::of(#reference).__retry_get_argument(#reference);
            }
        }
    };
    for place in read_only_places {
        let rule = generate_rule(TypeRule::Unlisted, span);
        // The first borrow has the user's span, so that an error in it points at the parameter alone.
        let probed = quote_spanned!(name.span()=> &#place);
        statements.extend(quote_spanned! {span=>
            #attributes let #borrow_name = __retry::Probe::of(#probed) #rule.__retry_borrow(&#place);
        });
    }
    statements
}
