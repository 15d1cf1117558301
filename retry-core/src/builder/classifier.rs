//! What classifies a builder's attempts. It is part of the type so that `classify` can be rejected
//! together with the options that it replaces, and so that only `classify` makes the future hold a value.

use core::marker::PhantomData;

use crate::RetryError;
use crate::call::return_kind::{Classified, ResultKind, ReturnKind};

/// Classifies by the return type, and with `HAS_HOOKS` also by `when`, `until` or `retry_after`.
/// `N` is the parameter of [`NotNested`].
pub struct ByType<const HAS_HOOKS: bool, N: ?Sized = ()>(PhantomData<N>);
/// Classifies by the `classify` hook.
pub struct ByClassify;

/// Rejects `Ok(Err(..))`, which would count as a success. A builder leaves `N` to inference. For
/// most types only the first impl applies, which determines `N`. Both apply to a `Result`, so rustc
/// reports the ambiguity and lists them. `until` determines `N` itself, which lifts the rule.
pub trait NotNested<N: ?Sized> {}

impl<T> NotNested<()> for T {}
impl<T, E> NotNested<InnerResultNeedsUntilOrClassify> for Result<T, E> {}

/// An ambiguity error can carry help text only in a name.
pub struct InnerResultNeedsUntilOrClassify;

pub trait Classify<T, E> {
    type Kind: ReturnKind<Output = Result<T, E>, Error = E>;

    fn to_retained(_: Option<fn(RetryError) -> E>) -> Option<<Self::Kind as ReturnKind>::Retained> {
        None
    }
}

impl<T: NotNested<N>, E, const HAS_HOOKS: bool, N: ?Sized> Classify<T, E> for ByType<HAS_HOOKS, N> {
    type Kind = ResultKind<T, E>;

    fn to_retained(convert: Option<fn(RetryError) -> E>) -> Option<fn(RetryError) -> E> {
        convert
    }
}

impl<T, E> Classify<T, E> for ByClassify {
    type Kind = Classified<ResultKind<T, E>>;
}

#[diagnostic::on_unimplemented(
    message = "`classify` replaces `when`, `until` and `retry_after`",
    label = "keep one `classify`, or the others"
)]
pub trait CombinesWith<Next> {}

#[diagnostic::do_not_recommend]
impl<const HAS_HOOKS: bool, N: ?Sized> CombinesWith<ByType<true, N>> for ByType<HAS_HOOKS, N> {}
#[diagnostic::do_not_recommend]
impl CombinesWith<ByClassify> for ByType<false> {}
