//! Selects code by type through auto-deref specialization, because a macro sees only syntax.
//!
//! `Probe::of(&x).method()` looks for `method` on `Probe<T, 0>`. If no impl there applies to `T`,
//! method lookup follows `Deref` to `Probe<T, 1>`, and so on. An impl for `T: Copy` at level 0 and
//! one for any `T` at level 1 thus act as an `if` and its `else`, where ordinary impls would
//! overlap. A probe has no size, and needs no trait in the user's scope.
//!
//! A method that can reject a type is passed `&()`. To reject, it declares that parameter as a
//! `&dyn Diagnostic`, and the failed coercion prints the trait's `on_unimplemented` text. Unlike an
//! unsatisfied bound, it quotes none of this crate's source.

use core::marker::PhantomData;
use core::ops::Deref;

pub struct Probe<T: ?Sized, const LEVEL: u8 = 0>(PhantomData<fn(&T)>);

impl<T: ?Sized> Probe<T> {
    pub const NEW: Self = Self(PhantomData);

    #[inline(always)]
    pub fn of(_: &T) -> Self {
        Self::NEW
    }
}

macro_rules! chain_levels {
    ($($level:literal => $next:literal),*) => {$(
        impl<T: ?Sized> Deref for Probe<T, $level> {
            type Target = Probe<T, $next>;

            #[inline(always)]
            fn deref(&self) -> &Self::Target {
                &Probe(PhantomData)
            }
        }
    )*};
}

chain_levels!(0 => 1, 1 => 2, 2 => 3, 3 => 4, 4 => 5, 5 => 6);

/// Defines a trait that nothing implements, with the text of its error.
macro_rules! define_diagnostic {
    ($name:ident: $($text:tt)*) => {
        #[diagnostic::on_unimplemented($($text)*)]
        pub trait $name {}
    };
}

/// Defines a method that applies the first matching row to a type. A row has a level, a type, and
/// a result: `allow`, a diagnostic, or in parentheses the type for the next method in a chain.
macro_rules! define_rules {
    ($method:ident: $($(#[$cfg:meta])? $level:literal [$($generics:tt)*] $ty:ty => $result:tt;)*) => {$(
        $(#[$cfg])?
        impl<$($generics)*> Probe<$ty, $level> {
            define_rules!($method, $ty, $result);
        }
    )*};
    ($method:ident, $ty:ty, allow) => { define_rules!($method, $ty, ($ty)); };
    ($method:ident, $ty:ty, ($next:ty)) => {
        #[inline(always)]
        pub fn $method(&self, _: &()) -> Probe<$next> {
            Probe::NEW
        }
    };
    ($method:ident, $ty:ty, $diagnostic:ident) => {
        pub fn $method(&self, _: &dyn $diagnostic) -> Probe<super::probe::Exempt> {
            Probe::NEW
        }
    };
}

/// Implements a trait that has no items for each of these types.
macro_rules! impl_marker {
    ($trait:path: $($ty:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl $trait for $ty {}
    )*};
}

pub(super) use {define_diagnostic, define_rules, impl_marker};

/// A type that every later rule allows. A rule that emits a diagnostic also returns it,
/// which prevents cascading errors.
#[derive(Clone, PartialEq)]
pub struct Exempt;

/// A primitive number or a `bool`.
pub trait Number: Copy + PartialOrd {}

impl_marker!(Number: bool, f32, f64, u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

/// The value of an unreachable `return`, which exists to give inference the return type.
pub fn never<T>() -> T {
    unreachable!()
}

/// Stable Rust can name `!` only as a return type.
pub type Never = <fn() -> ! as ReturnType>::Output;

pub trait ReturnType {
    type Output;
}

impl<R> ReturnType for fn() -> R {
    type Output = R;
}

/// Makes an async block capture `x` by `&mut`, although `x` is not declared `mut`. The expansion
/// writes `if false { capture(never(), &mut x) }`. The `&mut` determines the capture mode, but it
/// follows a diverging call, so the borrow checker does not see it. That call's type is inferred
/// as `!` too late for the `unreachable_code` lint.
pub fn capture<T: ?Sized>(_: Never, _: &mut T) {}

/// Stops rustc from advising that a hidden trait be added to the user's generics, as in "consider
/// restricting `E` with `FromRetryError`". It suggests nothing for a bound that cannot be
/// written, so those traits take this function's unnameable type as a parameter.
pub fn unnamed() {}
