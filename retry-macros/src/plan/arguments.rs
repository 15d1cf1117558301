//! Plans what each attempt gets of each parameter. The body borrows its parameters, as the body of
//! any loop does. Only what would not compile in a loop is cloned or reborrowed.

use proc_macro2::{Ident, TokenStream};
use quote::format_ident;
use syn::ext::IdentExt;
use syn::{Error, Result};

use super::Variables;
use super::data_loss::{
    check_removals, is_receiver, may_remove_data, plan_copy_check, plan_hook_copy_checks,
};
use super::restore::{AttemptScope, RestoreAccess, quote_field_path};
use super::usage::{Usage, UseKind};
use crate::parse::function::{Function, Parameter, TypeCategory};
use crate::parse::options::Place;
use crate::tokens::{contains_ident, is_same_name, mixed_site_at, uses_variable};

/// A parameter that the body uses.
pub struct Argument {
    pub attributes: TokenStream,
    /// Its name outside the attempt's closure or async block.
    pub name: Ident,
    pub passing: Passing,
    /// The parameter, or its unlisted fields. The attempt holds a shared borrow of each, so that the
    /// borrow checker rejects mutation through a nested `&mut`.
    pub read_only_places: Vec<TokenStream>,
    /// The variable that holds those borrows. Its name is the help text of that error.
    pub borrow_name: Ident,
}

pub enum Passing {
    /// The attempt borrows the parameter as its body requires.
    InPlace,
    /// The attempt borrows it mutably. A future that holds a `&T` is `Send` only if `T` is `Sync`.
    Exclusive,
    /// A reborrow of a `&mut`, which the body may move.
    Reborrowed { binding: Ident },
    /// A clone, or a reborrow if the type is a `&mut`.
    Cloned { binding: Ident, is_mut: bool, source: CloneSource },
}

pub enum CloneSource {
    /// `&name`, because the parameter cannot be borrowed mutably.
    Shared,
    /// `&mut name`, so that the attempt can take the original and leave the clone.
    Exclusive,
    /// The root of the guard with this index.
    Guard(usize),
}

/// A statement before the loop that checks or prepares a variable.
pub enum TypeCheck {
    /// Applies the runtime's rules in order.
    Rules { attributes: TokenStream, variable: Ident, rules: Vec<TypeRule> },
    /// An unlisted `&mut` must point to a number.
    MutableReference { attributes: TokenStream, variable: Ident, display_name: String },
    /// An unlisted parameter that the body moves must be implicitly cloneable.
    Moved { attributes: TokenStream, variable: Ident, display_name: String, is_receiver: bool },
    /// Rebinds the variable as `mut`, where its pattern cannot be given that keyword.
    RebindAsMut { attributes: TokenStream, variable: Ident },
}

/// A table of type rules in the runtime.
#[derive(Clone, Copy)]
pub enum TypeRule {
    Fresh,
    FreshWithoutMut,
    FreshWithoutMove,
    FreshWithoutGuard,
    KeptAndMoved,
    MutatedInMove,
    SkipSharedReference,
    ReassignedRoot,
    MovedRoot,
    SentRequest,
    Unlisted,
}

#[derive(Clone, Copy, PartialEq)]
enum Annotation {
    None,
    Keep,
    Fresh,
}

#[derive(Clone, Copy, PartialEq)]
enum PassingKind {
    InPlace,
    Exclusive,
    Reborrowed,
    Cloned,
}

/// How the options and the body use one parameter.
struct ParameterUse<'a> {
    parameter: &'a Parameter,
    annotation: Annotation,
    /// The field paths of the parameter that `keep` or `fresh` lists.
    listed_parts: Vec<Vec<String>>,
    /// An option borrows it during the attempt.
    is_held: bool,
    is_moved: bool,
}

pub fn plan_arguments(
    scope: &mut AttemptScope,
    function: &mut Function,
    parameters: &[Parameter],
) -> Result<Variables> {
    let body = scope.body.stream();
    let is_in_body = |parameter: &Parameter| uses_variable(body.clone(), &parameter.name);
    let is_fresh = |parameter: &Parameter| {
        scope.options.get_fresh_places().iter().any(|place| place.is_variable(&parameter.name))
    };
    let used: Vec<_> = parameters
        .iter()
        .filter(|parameter| {
            let may_change = parameter.category != TypeCategory::Immutable || is_fresh(parameter);
            parameter.is_mut || may_change && is_in_body(parameter)
        })
        .collect();
    let usage = analyze_body(&body, parameters, &used);
    let mut receiver_uses = usage.0.iter().filter(|entry| is_receiver(&entry.path.variable));
    check_removals(&mut receiver_uses, scope.options)?;

    let fresh_places = scope.take_fresh_places(function.body.is_async);
    let mut planner = ArgumentPlanner { scope, function, usage, variables: Variables::default() };
    for place in fresh_places.iter().filter(|place| !place.is_whole) {
        for parameter in
            parameters.iter().filter(|other| is_same_name(&other.name, &place.variable))
        {
            let is_shared = parameter.is_shared_pointer
                || matches!(
                    parameter.category,
                    TypeCategory::Immutable | TypeCategory::SharedReference
                );
            if !place.is_inherited || !is_shared && is_in_body(parameter) {
                planner.plan_fresh_part(place, parameter);
            }
        }
    }
    for parameter in used {
        let parameter_use = planner.describe_use(parameter, &fresh_places, &body);
        if parameter.is_mut && parameter_use.annotation == Annotation::None {
            return Err(parameter_use.create_annotation_error());
        }
        planner.plan_argument(&parameter_use, &body);
    }
    planner.variables.checks.append(&mut planner.scope.checks);
    Ok(planner.variables)
}

/// Parsing the body costs build time, so it is skipped if no rule could apply.
fn analyze_body(body: &TokenStream, parameters: &[Parameter], used: &[&Parameter]) -> Usage {
    let may_be_moved = |parameter: &Parameter| {
        used.iter().any(|other| other.name == parameter.name)
            && (parameter.is_mut || parameter.category != TypeCategory::SharedReference)
    };
    let analyzed = parameters.iter().filter(|parameter| {
        may_be_moved(parameter) || is_receiver(&parameter.name) && may_remove_data(body.clone())
    });
    Usage::analyze(analyzed.map(|parameter| parameter.name.clone()).collect(), body.clone())
}

struct ArgumentPlanner<'a, 'b> {
    scope: &'a mut AttemptScope<'b>,
    function: &'a mut Function,
    usage: Usage,
    variables: Variables,
}

impl ArgumentPlanner<'_, '_> {
    fn describe_use<'p>(
        &self,
        parameter: &'p Parameter,
        fresh_places: &[Place],
        body: &TokenStream,
    ) -> ParameterUse<'p> {
        let (name, kept_places) = (&parameter.name, self.scope.options.get_kept_places());
        // rustc would report this move itself, but would suggest a `clone` that the type lacks.
        let is_sent = parameter.category == TypeCategory::RequestBuilder
            && contains_ident(body.clone(), "send")
            && !contains_ident(body.clone(), "try_clone");
        ParameterUse {
            parameter,
            annotation: if kept_places.iter().any(|place| place.is_variable(name)) {
                Annotation::Keep
            } else if fresh_places.iter().any(|place| place.is_variable(name)) {
                Annotation::Fresh
            } else {
                Annotation::None
            },
            listed_parts: (kept_places.iter().chain(fresh_places))
                .filter(|place| !place.is_whole && is_same_name(&place.variable, name))
                .map(|place| place.fields.clone())
                .collect(),
            is_held: self.scope.is_held(name),
            is_moved: is_sent
                || parameter.category != TypeCategory::SharedReference
                    && self.usage.has_use(name, &[UseKind::Move]),
        }
    }

    fn make_mutable(&mut self, parameter: &Parameter) {
        if parameter.is_mut {
            return;
        }
        if parameter.may_be_implicit_ref {
            let (attributes, variable) = (parameter.attributes.clone(), parameter.name.clone());
            self.variables.checks.push(TypeCheck::RebindAsMut { attributes, variable });
        } else {
            self.function.make_mutable(&parameter.name);
        }
    }

    fn plan_fresh_part(&mut self, place: &Place, parameter: &Parameter) {
        if matches!(
            parameter.category,
            TypeCategory::Unknown | TypeCategory::WrappedMutableReference
        ) {
            self.make_mutable(parameter);
        }
        self.variables.restores.push(self.scope.restore_part(place, parameter, &self.usage));
    }

    fn plan_argument(&mut self, parameter_use: &ParameterUse, body: &TokenStream) {
        let parameter = parameter_use.parameter;
        let kind = parameter_use.select_passing(self.function.body.is_async);
        self.plan_type_checks(parameter_use, kind);
        if parameter_use.annotation == Annotation::Fresh && kind != PassingKind::Cloned {
            self.variables.restores.push(self.scope.restore_parameter(parameter, false));
        }
        let passing = match kind {
            PassingKind::InPlace => Passing::InPlace,
            PassingKind::Exclusive => Passing::Exclusive,
            PassingKind::Reborrowed => {
                Passing::Reborrowed { binding: self.scope.shadow_in_body(&parameter.name) }
            }
            PassingKind::Cloned => Passing::Cloned {
                source: self.plan_clone_source(parameter_use),
                binding: self.scope.shadow_in_body(&parameter.name),
                is_mut: parameter.is_mut,
            },
        };
        let borrow_name = format_ident!(
            "__list_{}_in_keep_or_fresh",
            parameter.name.unraw(),
            span = mixed_site_at(parameter.name.span())
        );
        // Under stacked attributes, the inner loop in the body already holds these borrows.
        let needs_borrows = parameter_use.may_hide_mutable_reference()
            && kind != PassingKind::Cloned
            && !contains_ident(body.clone(), &borrow_name.to_string());
        let read_only_places = match needs_borrows {
            true => self.collect_unlisted_places(parameter_use),
            false => Vec::new(),
        };
        self.variables.arguments.push(Argument {
            attributes: parameter.attributes.clone(),
            name: self.scope.resolve_name(&parameter.name),
            passing,
            read_only_places,
            borrow_name,
        });
    }

    fn collect_unlisted_places(&mut self, parameter_use: &ParameterUse) -> Vec<TokenStream> {
        let (name, listed) = (&parameter_use.parameter.name, &parameter_use.listed_parts);
        let mut paths =
            if listed.is_empty() { vec![Vec::new()] } else { self.scope.collect_field_paths(name) };
        paths.iter_mut().for_each(|path| path.truncate(1));
        paths.retain(|path| !listed.iter().any(|part| part.starts_with(path) || part.is_empty()));
        paths.iter().map(|path| quote_field_path(name, path)).collect()
    }

    fn plan_clone_source(&mut self, parameter_use: &ParameterUse) -> CloneSource {
        let parameter = parameter_use.parameter;
        let is_reference = parameter.category.is_mutable();
        // An outer attribute would mistake a generated `mut` for the user's.
        let must_stay_immutable = self.function.outer_attribute.is_some() && !parameter.is_mut;
        if (parameter_use.is_held || must_stay_immutable) && !is_reference {
            return CloneSource::Shared;
        }
        self.make_mutable(parameter);
        if parameter_use.annotation != Annotation::Fresh
            || parameter.category == TypeCategory::Immutable
        {
            return CloneSource::Exclusive;
        }
        // A guard would hide an owned value from `until` and `classify`, and it needs none.
        if !is_reference && self.scope.is_used_by_options(&parameter.name) {
            self.add_rules(parameter, vec![TypeRule::FreshWithoutGuard]);
            return CloneSource::Exclusive;
        }
        let restore = self.scope.restore_parameter(parameter, true);
        let source = match restore.access {
            RestoreAccess::Argument => CloneSource::Guard(self.variables.restores.len()),
            _ => CloneSource::Exclusive,
        };
        self.variables.restores.push(restore);
        source
    }

    fn plan_type_checks(&mut self, parameter_use: &ParameterUse, kind: PassingKind) {
        let (parameter, is_cloned) = (parameter_use.parameter, kind == PassingKind::Cloned);
        let (attributes, variable) = (parameter.attributes.clone(), parameter.name.clone());
        let display_name = parameter.format_name();
        let needs_check = !parameter.is_exempt && !is_receiver(&variable);
        let mut rules = Vec::new();
        match parameter_use.annotation {
            Annotation::Fresh if is_cloned => {
                rules.push(TypeRule::Fresh);
                rules.extend((!parameter.is_mut).then_some(TypeRule::FreshWithoutMut));
                rules.extend(
                    (!self.may_be_consumed(parameter_use)).then_some(TypeRule::FreshWithoutMove),
                );
            }
            Annotation::Fresh => {}
            Annotation::Keep => {
                rules.extend(parameter_use.is_moved.then_some(TypeRule::KeptAndMoved));
                let check = plan_copy_check(&self.usage, &variable, parameter.is_scalar);
                let in_hooks =
                    plan_hook_copy_checks(self.scope.options, &variable, parameter.is_scalar);
                self.variables
                    .checks
                    .extend(check.into_iter().chain(in_hooks).filter(|_| parameter.is_mut));
            }
            Annotation::None if parameter.category.is_mutable() => {
                let check = TypeCheck::MutableReference { attributes, variable, display_name };
                self.variables.checks.extend(needs_check.then_some(check));
            }
            Annotation::None if is_cloned && parameter.category == TypeCategory::RequestBuilder => {
                rules.push(TypeRule::SentRequest);
            }
            Annotation::None if is_cloned => {
                let is_receiver = is_receiver(&variable);
                self.variables.checks.push(TypeCheck::Moved {
                    attributes,
                    variable,
                    display_name,
                    is_receiver,
                });
            }
            // The statement that holds the shared borrow applies this rule too.
            Annotation::None if parameter_use.may_hide_mutable_reference() => {}
            Annotation::None => rules.extend(needs_check.then_some(TypeRule::Unlisted)),
        }
        self.add_rules(parameter, rules);
    }

    /// Whether the body may move or reassign the parameter, so that a clone of an `Arc` is useful.
    fn may_be_consumed(&self, parameter_use: &ParameterUse) -> bool {
        let name = &parameter_use.parameter.name;
        parameter_use.is_moved
            || self.usage.find_uses(name).any(|entry| {
                // A method of the same `impl` may take `self: Arc<Self>`.
                let may_consume = match entry.kind {
                    UseKind::MethodCall => is_receiver(name),
                    UseKind::MacroArgument => false,
                    _ => true,
                };
                may_consume && entry.path.fields.is_empty()
            })
    }

    fn add_rules(&mut self, parameter: &Parameter, rules: Vec<TypeRule>) {
        if !rules.is_empty() {
            let (attributes, variable) = (parameter.attributes.clone(), parameter.name.clone());
            self.variables.checks.push(TypeCheck::Rules { attributes, variable, rules });
        }
    }
}

impl ParameterUse<'_> {
    fn select_passing(&self, is_async: bool) -> PassingKind {
        let Parameter { category, is_mut, .. } = *self.parameter;
        let must_be_send = is_async && !self.is_held;
        let in_place = if must_be_send { PassingKind::Exclusive } else { PassingKind::InPlace };
        match category {
            TypeCategory::MutableReference if !is_mut => {
                // If `must_be_send`, `Reborrowed` costs no more than `Exclusive`, and allows a move in a macro.
                let is_free = must_be_send && self.parameter.name != "self";
                if self.is_moved || is_free { PassingKind::Reborrowed } else { in_place }
            }
            _ if self.annotation == Annotation::Fresh => PassingKind::Cloned,
            TypeCategory::Immutable | TypeCategory::SharedReference => PassingKind::InPlace,
            _ if is_mut => in_place,
            // Even `if let Some(x) = x` would move it.
            TypeCategory::WrappedMutableReference if !self.is_held => PassingKind::Cloned,
            _ if self.is_moved && self.listed_parts.is_empty() => PassingKind::Cloned,
            _ => in_place,
        }
    }

    fn may_hide_mutable_reference(&self) -> bool {
        self.annotation == Annotation::None
            && matches!(
                self.parameter.category,
                TypeCategory::Unknown | TypeCategory::RequestBuilder
            )
            && !self.parameter.is_exempt
            && !is_receiver(&self.parameter.name)
    }

    /// Neither default is safe: one would rewind an offset, and the other would add a fee twice.
    fn create_annotation_error(&self) -> Error {
        let name = self.parameter.format_name();
        let mut message = format!(
            "`mut {name}` needs `keep` or `fresh`: with `keep({name})` the next attempt continues \
             from this attempt's changes, and with `fresh({name})` it starts from a clone of the \
             caller's value"
        );
        if self.is_moved && self.parameter.category == TypeCategory::Unknown {
            message += &format!(
                ". The body also moves `{name}`, which `keep` allows only for a `Copy` type; if it \
                 is not `Clone` either, put `retrying!` around the part that can fail"
            );
        }
        Error::new(self.parameter.name.span(), message)
    }
}
