//! How a call identifies itself and its error in an event, a question or a record.

use core::fmt::{self, Formatter};

use crate::failure::FormatFn;

/// A function's path, or a name that the user gave instead.
#[derive(Clone, Copy)]
pub struct FunctionName(pub(crate) &'static str);

impl FunctionName {
    /// Names the function `F`, or the one that defines the closure `F`. Unlike `module_path!`,
    /// this includes the type of a method.
    #[inline]
    pub fn of<F>(_: &F) -> Self {
        Self(core::any::type_name::<F>())
    }

    pub fn path(self) -> &'static str {
        self.0.trim_end_matches("::{{closure}}")
    }
}

/// The function and the error formatter for `tracing` events.
pub type Trace<E> = Option<(FunctionName, FormatFn<E>)>;

/// The length of an array of event data, which then has no size without the `tracing` feature.
pub const TRACE_COUNT: usize = cfg!(feature = "tracing") as usize;

pub fn format_type_name<E>(_: &E, f: &mut Formatter<'_>) -> fmt::Result {
    write!(f, "an error of type {}", core::any::type_name::<E>())
}
