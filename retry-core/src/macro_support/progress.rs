//! Decides whether a reading of `progress` is an advance.

use core::cmp::Ordering;
use core::mem::replace;
use core::time::Duration;

use super::probe::{Number, Probe, define_diagnostic};

/// A value that progresses in one direction.
pub trait Ordered: PartialOrd {}

impl<N: Number> Ordered for N {}
impl Ordered for Duration {}
impl<T: Ordered> Ordered for Option<T> {}

/// The best reading so far. The first change sets the direction.
pub struct BestReading<T> {
    best: T,
    direction: Option<Ordering>,
}

impl<T: Ordered> BestReading<T> {
    /// Returns whether `reading` is progress.
    pub fn __retry_update(&mut self, reading: T) -> bool {
        let has_progressed = match reading.partial_cmp(&self.best) {
            Some(Ordering::Equal) => false,
            Some(change) => *self.direction.get_or_insert(change) == change,
            // A NaN is not progress, but any number is an advance on a first reading of NaN.
            None => reading.partial_cmp(&reading).is_some(),
        };
        if has_progressed {
            self.best = reading;
        }
        has_progressed
    }
}

/// The last two values of a type that may have no order, such as a page token.
pub struct LastTwoReadings<T> {
    previous: Option<T>,
    last: T,
}

impl<T: PartialEq> LastTwoReadings<T> {
    /// Returns whether `reading` is progress.
    #[expect(clippy::eq_op, reason = "a value that contains a NaN differs from itself")]
    pub fn __retry_update(&mut self, reading: T) -> bool {
        if reading == self.last || reading != reading {
            return false;
        }
        let is_new = self.previous.as_ref() != Some(&reading);
        self.previous = Some(replace(&mut self.last, reading));
        is_new
    }
}

define_diagnostic! { PointerReading:
    message = "`progress` is a pointer here, so it would always equal the previous reading",
    label = "write the value, such as `*offset`, `counter.get()` or `buffer.len()`"
}

macro_rules! reject_pointers {
    ($($pointer:ty),*) => {$(
        impl<'p, T: ?Sized> Probe<$pointer> {
            pub fn __retry_track_progress(&self, _: &dyn PointerReading, first: $pointer) -> LastTwoReadings<$pointer> {
                LastTwoReadings { previous: None, last: first }
            }
        }
    )*};
}

reject_pointers!(&'p T, &'p mut T);
#[cfg(feature = "std")]
reject_pointers!(std::rc::Rc<T>, std::sync::Arc<T>);

impl<T: Ordered> Probe<T, 1> {
    #[inline(always)]
    pub fn __retry_track_progress(&self, _: &(), first: T) -> BestReading<T> {
        BestReading { best: first, direction: None }
    }
}

impl<T> Probe<T, 2> {
    #[inline(always)]
    pub fn __retry_track_progress(&self, _: &(), first: T) -> LastTwoReadings<T> {
        LastTwoReadings { previous: None, last: first }
    }
}
