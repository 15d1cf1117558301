//! Selects how to format a failure without a bound on its error: by `Display`, else by `Debug`,
//! else by its type name. An event also includes the causes.

use core::fmt::{Debug, Display};
use core::marker::PhantomData;

use super::Probe;
use crate::call::report::format_type_name;
use crate::call::return_kind::ReturnKind;
use crate::failure::{Failure, FormatFn};

impl<E> Probe<Failure<E>> {
    pub fn for_failure_of<K: ReturnKind<Error = E>>(_: PhantomData<K>) -> Self {
        Self::NEW
    }
}

macro_rules! define_formatter {
    ($(#[$cfg:meta])? [$($bounds:tt)*] $level:literal, $($method:ident),* => $format:expr) => {
        $(#[$cfg])?
        impl<E: $($bounds)*> Probe<Failure<E>, $level> {
            $(pub fn $method(&self) -> FormatFn<E> {
                $format
            })*
        }
    };
}

define_formatter!(#[cfg(feature = "tracing")] [core::error::Error] 0, __retry_trace => crate::call::trace::Causes::<()>::format_chain);
define_formatter!(#[cfg(feature = "tracing")] [crate::call::trace::Causes<bool>] 1, __retry_trace => E::format_chain);
define_formatter!([Display] 2, __retry_format, __retry_trace => E::fmt);
define_formatter!([Debug] 3, __retry_format, __retry_trace => E::fmt);
define_formatter!([] 4, __retry_format, __retry_trace => format_type_name);
