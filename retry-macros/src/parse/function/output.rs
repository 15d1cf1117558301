//! The return type of one attempt, in a form that is valid inside the function body.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::spanned::Spanned;
use syn::visit_mut::{self, VisitMut};
use syn::{Expr, GenericArgument, PathSegment, Type, TypeParamBound};
use syn::{TypeImplTrait, TypeTraitObject};

use super::{get_last_segment, get_type_arguments, strip_type_parens};
use crate::grouping::to_grouped_tokens;
use crate::tokens::{contains_ident, mixed_site_at};

pub struct Output {
    ty: TokenStream,
    pub is_never: bool,
    /// Whether the type is named `Result`, so that checks for an error type can be omitted.
    pub is_result: bool,
    /// The span for type errors about the return type.
    pub span: Span,
}

impl Output {
    /// For an omitted return type, which `ty` replaces.
    pub fn implicit(ty: TokenStream, span: Span) -> Self {
        Self { ty, is_never: false, is_result: false, span: mixed_site_at(span) }
    }

    pub fn from_type(declared: &Type) -> Self {
        let is_never = matches!(strip_type_parens(declared), Type::Never(_));
        let is_result = get_last_segment(declared).is_some_and(|last| last.ident == "Result");
        let mut ty = to_grouped_tokens(declared);
        if is_never {
            // `!` is not a valid type argument on stable Rust.
            ty = quote!(::core::convert::Infallible);
        } else if contains_ident(ty.clone(), "impl") {
            let mut inferred = syn::parse2(ty).unwrap_or(Type::Verbatim(quote!(_)));
            InferImplTrait.visit_type_mut(&mut inferred);
            ty = to_grouped_tokens(&inferred);
        }
        Self { ty, is_never, is_result, span: mixed_site_at(declared.span()) }
    }

    /// For a function that returns the future in which the body runs.
    pub fn from_future_type(declared: &Type) -> Self {
        let span = mixed_site_at(declared.span());
        match find_future_output(declared) {
            Some(output) => Self { span, ..Self::from_type(output) },
            // An alias hides the output, which is then left to inference.
            None => Self::implicit(quote!(_), span),
        }
    }
}

impl ToTokens for Output {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.ty.to_tokens(tokens);
    }
}

/// Returns the `R` of `impl Future<Output = R>`, `Pin<Box<dyn Future<Output = R>>>` or `BoxFuture<'a, R>`.
fn find_future_output(ty: &Type) -> Option<&Type> {
    match strip_type_parens(ty) {
        Type::ImplTrait(TypeImplTrait { bounds, .. })
        | Type::TraitObject(TypeTraitObject { bounds, .. }) => bounds.iter().find_map(|bound| {
            if let TypeParamBound::Trait(bound) = bound {
                find_output_argument(bound.path.segments.last()?)
            } else {
                None
            }
        }),
        _ => find_output_argument(get_last_segment(ty)?),
    }
}

fn find_output_argument(segment: &PathSegment) -> Option<&Type> {
    let is_alias = segment.ident == "BoxFuture" || segment.ident == "LocalBoxFuture";
    get_type_arguments(segment).find_map(|argument| match argument {
        GenericArgument::AssocType(bound) if bound.ident == "Output" => Some(&bound.ty),
        GenericArgument::Type(ty) if is_alias => Some(ty),
        GenericArgument::Type(ty) => find_future_output(ty),
        _ => None,
    })
}

/// Rewrites `Result<impl Read + Send, E>` to `Result<_, E>`.
struct InferImplTrait;

impl VisitMut for InferImplTrait {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        match ty {
            Type::ImplTrait(_) => *ty = Type::Verbatim(quote!(_)),
            _ => visit_mut::visit_type_mut(self, ty),
        }
    }

    fn visit_expr_mut(&mut self, _: &mut Expr) {}
}
