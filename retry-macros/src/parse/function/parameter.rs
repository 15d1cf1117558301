//! The variables that a function's parameters bind.

use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, FnArg, GenericArgument, Pat, PatIdent, ReceiverKind, Stmt};
use syn::{Token, Type, TypeReference};

use super::{Function, RENAMED_SELF, get_last_segment, get_type_arguments, strip_type_parens};
use crate::tokens::{contains_ident, contains_token, is_punct, is_variable, mixed_site_at};

const NUMBER_TYPES: [&str; 15] = [
    "bool", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32", "u64",
    "u128", "usize",
];

pub struct Parameter {
    /// The identifier that the body uses.
    pub name: Ident,
    /// Its `cfg` and `allow` attributes, which also apply to the generated statements.
    pub attributes: TokenStream,
    pub is_mut: bool,
    pub category: TypeCategory,
    /// Whether the type's syntax shows that it needs neither `keep` nor `fresh`.
    pub is_exempt: bool,
    /// Whether the type is a number, a `bool`, a `Duration` or an `Instant`.
    pub is_scalar: bool,
    /// Whether it is `self: Arc<Self>` or `self: Rc<Self>`.
    pub is_shared_pointer: bool,
    /// Match ergonomics may bind it by reference, and adding `mut` would reset that binding mode.
    pub may_be_implicit_ref: bool,
}

/// What the syntax of a type shows about it.
#[derive(Clone, Copy, PartialEq)]
pub enum TypeCategory {
    /// A primitive, a `&str` or a slice, which is `Copy` and cannot change.
    Immutable,
    /// Any other `&T`. If `T` is a file, reading still advances its position.
    SharedReference,
    MutableReference,
    /// An `Option` or a `Pin` of a `&mut`.
    WrappedMutableReference,
    /// A type named `RequestBuilder`, whose `send` consumes it.
    RequestBuilder,
    Unknown,
}

impl TypeCategory {
    pub fn is_mutable(self) -> bool {
        matches!(self, Self::MutableReference | Self::WrappedMutableReference)
    }

    fn from_type(ty: &Type) -> Self {
        match (strip_type_parens(ty), get_wrapped_type(ty).map(Self::from_type)) {
            (Type::Reference(reference), _) if reference.mutability.is_some() => {
                Self::MutableReference
            }
            (_, Some(inner)) if inner.is_mutable() => Self::WrappedMutableReference,
            (_, None) if is_exempt_type(ty) => Self::Immutable,
            (Type::Reference(_), _) => Self::SharedReference,
            _ if is_named(ty, &["RequestBuilder"]) => Self::RequestBuilder,
            _ => Self::Unknown,
        }
    }
}

fn is_named(ty: &Type, names: &[&str]) -> bool {
    get_last_segment(ty).is_some_and(|last| names.iter().any(|name| last.ident == name))
}

/// Returns the `T` of `Option<T>` or `Pin<T>`.
fn get_wrapped_type(ty: &Type) -> Option<&Type> {
    match get_type_arguments(get_last_segment(ty)?).next()? {
        GenericArgument::Type(inner) if is_named(ty, &["Option", "Pin"]) => Some(inner),
        _ => None,
    }
}

/// The runtime's type rules accept these types too, but each such check costs build time.
fn is_exempt_type(ty: &Type) -> bool {
    match strip_type_parens(ty) {
        Type::Reference(TypeReference { mutability, elem, .. }) => {
            let is_text_or_slice = is_named(elem, &["str"]) || matches!(**elem, Type::Slice(_));
            is_named(elem, &NUMBER_TYPES) || mutability.is_none() && is_text_or_slice
        }
        _ => get_wrapped_type(ty)
            .map_or(is_named(ty, &NUMBER_TYPES) || is_named(ty, &["char"]), is_exempt_type),
    }
}

impl Parameter {
    /// Returns the name as the user wrote it, for messages.
    pub fn format_name(&self) -> String {
        if self.name == RENAMED_SELF { "self".into() } else { self.name.to_string() }
    }

    fn new(name: Ident, attributes: &[Attribute], is_mut: bool, category: TypeCategory) -> Self {
        let forwarded = attributes.iter().filter(|attribute| {
            ["cfg", "allow"].iter().any(|name| attribute.path().is_ident(name))
        });
        let attributes = quote!(#(#forwarded)*);
        Self {
            name,
            attributes,
            is_mut,
            category,
            is_exempt: false,
            is_scalar: false,
            is_shared_pointer: false,
            may_be_implicit_ref: false,
        }
    }
}

impl Function {
    pub fn collect_parameters(&mut self) -> Vec<Parameter> {
        let mut parameters = Vec::new();
        if let Some(receiver) = self.signature.receiver() {
            let category = match &receiver.kind {
                ReceiverKind::Reference(_, _, Some(_)) => TypeCategory::MutableReference,
                ReceiverKind::Reference(..) => TypeCategory::Immutable,
                ReceiverKind::Typed(_, ty) => TypeCategory::from_type(ty),
                _ => TypeCategory::Unknown,
            };
            let (name, is_mut) =
                (Ident::new("self", receiver.self_token.span), receiver.mutability.is_some());
            let is_shared_pointer = matches!(&receiver.kind, ReceiverKind::Typed(_, ty) if is_named(ty, &["Arc", "Rc"]));
            parameters.push(Parameter {
                is_shared_pointer,
                ..Parameter::new(name, &receiver.attrs, is_mut, category)
            });
        }
        self.visit_patterns(|pattern, typed| {
            let is_whole = matches!(pattern, Pat::Ident(PatIdent { subpat: None, .. }));
            visit_bindings(pattern, &mut |binding| {
                let (name, is_mut) = (binding.ident.clone(), binding.mutability.is_some());
                let Some((attributes, ty)) = typed else {
                    // async-trait moves the receiver's `mut` here, and adds one for `&mut self`.
                    let receiver = &mut parameters[0];
                    receiver.is_mut = is_mut && receiver.category != TypeCategory::MutableReference;
                    return receiver.name = name;
                };
                let type_tokens = ty.to_token_stream();
                // In `PhantomData: PhantomData<T>` the pattern is a unit struct.
                if !is_mut
                    && !is_variable(&name)
                    && contains_ident(type_tokens.clone(), &name.to_string())
                {
                    return;
                }
                let (is_mut, category) = match &binding.by_ref {
                    None if is_whole => (is_mut, TypeCategory::from_type(ty)),
                    None => (is_mut, TypeCategory::Unknown),
                    Some(_) if !is_mut => (false, TypeCategory::SharedReference),
                    Some(_) => (false, TypeCategory::MutableReference),
                };
                parameters.push(Parameter {
                    is_scalar: is_whole
                        && (is_named(ty, &NUMBER_TYPES) || is_named(ty, &["Duration", "Instant"])),
                    is_exempt: is_whole && binding.by_ref.is_none() && is_exempt_type(ty),
                    may_be_implicit_ref: !is_whole
                        && contains_token(type_tokens, &mut |token| is_punct(token, '&')),
                    ..Parameter::new(name, attributes, is_mut, category)
                });
            });
        });
        parameters
    }

    /// Adds `mut` to the binding of `name`. Unlike a new binding, this preserves the drop order.
    pub fn make_mutable(&mut self, name: &Ident) {
        let create_keyword = || Token![mut](mixed_site_at(name.span()));
        self.original_header = None;
        match self.signature.inputs.first_mut() {
            Some(FnArg::Receiver(receiver)) if name == "self" => {
                receiver.mutability.get_or_insert_with(create_keyword);
            }
            _ => self.visit_patterns(|pattern, _| {
                visit_bindings(pattern, &mut |binding| {
                    if binding.ident == *name {
                        binding.mutability.get_or_insert_with(create_keyword);
                    }
                });
            }),
        }
    }

    /// Visits each pattern that binds variables for the body. Only async-trait's pattern for `self`
    /// has no type.
    fn visit_patterns(&mut self, mut visit: impl FnMut(&mut Pat, Option<(&[Attribute], &Type)>)) {
        let mut rebinds =
            self.body.rebinds.iter_mut().flatten().filter_map(|statement| match statement {
                Stmt::Local(local) => Some(&mut local.pat),
                _ => None,
            });
        for input in &mut self.signature.inputs {
            match input {
                FnArg::Receiver(_) => {
                    rebinds.next().into_iter().for_each(|pattern| visit(pattern, None))
                }
                FnArg::Typed(typed) => {
                    // async-trait rebinds every argument in order, except references.
                    let rebind =
                        if matches!(*typed.ty, Type::Reference(_)) { None } else { rebinds.next() };
                    visit(rebind.unwrap_or(&mut typed.pat), Some((&typed.attrs, &typed.ty)));
                }
            }
        }
    }
}

pub fn visit_bindings(pattern: &mut Pat, visit: &mut dyn FnMut(&mut PatIdent)) {
    struct BindingVisitor<'a>(&'a mut dyn FnMut(&mut PatIdent));

    impl VisitMut for BindingVisitor<'_> {
        fn visit_pat_ident_mut(&mut self, binding: &mut PatIdent) {
            visit_mut::visit_pat_ident_mut(self, binding);
            self.0(binding);
        }

        // These bind nothing, and skipping them keeps most of syn's visitor out of the build.
        fn visit_expr_mut(&mut self, _: &mut Expr) {}
        fn visit_type_mut(&mut self, _: &mut Type) {}
        fn visit_block_mut(&mut self, _: &mut syn::Block) {}
    }

    BindingVisitor(visit).visit_pat_mut(pattern);
}
