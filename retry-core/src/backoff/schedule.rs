//! The delay after each failure, before the cap and jitter. All arithmetic saturates.

use core::fmt::{self, Debug, Formatter};
use core::time::Duration;

use retry_policy::DEFAULT_INITIAL;

use super::list::DelayList;
use super::nanos::{Nanos, UNLIMITED, to_duration, to_nanos};

/// The first field of every variant except `Delays` is the first delay.
#[derive(Clone, Copy, PartialEq)]
pub enum Schedule {
    /// `Exponential` with a default cap.
    Standard(Nanos, Factor),
    Exponential(Nanos, Factor),
    Constant(Nanos),
    Linear(Nanos, Nanos),
    Fibonacci(Nanos),
    Delays(DelayList),
}

pub struct ScheduledDelay {
    pub delay: Nanos,
    /// The index is past the end of a list, and `delay` repeats the last entry.
    pub is_past_end: bool,
}

impl ScheduledDelay {
    pub fn from_list(entry: Option<Duration>, last_entry: Option<Duration>) -> Self {
        // An empty list has no entry for `forever` to repeat, and zero would be a busy loop.
        let delay = entry.or(last_entry).unwrap_or(DEFAULT_INITIAL);
        Self { delay: to_nanos(delay), is_past_end: entry.is_none() }
    }
}

/// A schedule that is backed by an iterator, and so cannot be stored in a `Backoff`.
pub trait Delays {
    /// Returns the delay at the zero-based `index`.
    fn get_delay(&mut self, index: u32) -> ScheduledDelay;
}

impl Schedule {
    /// Returns zero for an empty list.
    #[inline]
    pub const fn first_delay(&self) -> Nanos {
        match *self {
            Self::Standard(initial, _)
            | Self::Exponential(initial, _)
            | Self::Constant(initial)
            | Self::Linear(initial, _)
            | Self::Fibonacci(initial) => initial,
            Self::Delays(ref list) => match list.get(0) {
                Some(first_delay) => to_nanos(first_delay),
                None => 0,
            },
        }
    }

    /// Returns the delay at the zero-based `index`.
    #[inline(always)]
    pub fn get_delay(&self, index: u32) -> ScheduledDelay {
        let delay = match *self {
            Self::Standard(initial, factor) | Self::Exponential(initial, factor) => {
                factor.scale_delay(initial, index)
            }
            Self::Constant(delay) => delay,
            Self::Linear(initial, step) => {
                step.saturating_mul(index.into()).saturating_add(initial)
            }
            Self::Fibonacci(initial) => compute_fibonacci(initial, index),
            Self::Delays(ref list) => {
                let entry = usize::try_from(index).ok().and_then(|index| list.get(index));
                return ScheduledDelay::from_list(entry, entry.or_else(|| list.iter().last()));
            }
        };
        ScheduledDelay { delay, is_past_end: false }
    }
}

impl Debug for Schedule {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let initial = to_duration(self.first_delay());
        match self {
            Self::Standard(_, factor) => write!(f, "Standard({initial:?}, {:?})", factor.0),
            Self::Exponential(_, factor) => write!(f, "Exponential({initial:?}, {:?})", factor.0),
            Self::Constant(_) => write!(f, "Constant({initial:?})"),
            Self::Linear(_, step) => write!(f, "Linear({initial:?}, {:?})", to_duration(*step)),
            Self::Fibonacci(_) => write!(f, "Fibonacci({initial:?})"),
            Self::Delays(list) => f.debug_list().entries(list.iter()).finish(),
        }
    }
}

/// The multiplier of an exponential schedule. It is at least 1, and never NaN.
#[derive(Clone, Copy, PartialEq)]
pub struct Factor(pub f64);

impl Factor {
    pub const fn new(factor: f64) -> Self {
        // Closer to 1, the rounding error of `powi` could exceed the growth and shrink a delay.
        Self(if factor >= 1.000_000_000_001 { factor } else { 1.0 })
    }

    /// Returns `initial × self^exponent`.
    #[inline(always)]
    fn scale_delay(self, initial: Nanos, exponent: u32) -> Nanos {
        // Fast path for the most common factor.
        const TWO: u64 = 2_f64.to_bits();
        match (self.0.to_bits(), exponent) {
            (TWO, ..Nanos::BITS) => initial.saturating_mul(1 << exponent),
            _ => self.scale_delay_slow(initial, exponent),
        }
    }

    #[cold]
    fn scale_delay_slow(self, initial: Nanos, exponent: u32) -> Nanos {
        let integer_factor = self.0 as u32;
        if f64::from(integer_factor) == self.0 || exponent == 0 {
            // Integer arithmetic stays exact beyond the 53-bit mantissa of `f64`.
            return initial.saturating_mul(Nanos::from(integer_factor).saturating_pow(exponent));
        }
        // The cast saturates, and maps the NaN of zero times infinity to zero.
        (initial as f64 * powi(self.0, exponent) + 0.5) as Nanos
    }
}

/// Replaces `f64::powi`, which requires std.
fn powi(mut base: f64, mut exponent: u32) -> f64 {
    let mut product = 1.0;
    while exponent != 0 {
        if exponent % 2 == 1 {
            product *= base;
        }
        base *= base;
        exponent /= 2;
    }
    product
}

/// Returns `initial` times the Fibonacci number at `index`, in the sequence 1, 1, 2, 3, 5.
fn compute_fibonacci(initial: Nanos, mut index: u32) -> Nanos {
    let (mut previous, mut current) = (0, initial);
    // Zero and `UNLIMITED` are fixed points, and any other value saturates within 100 iterations.
    while index > 0 && (1..UNLIMITED).contains(&current) {
        (previous, current, index) = (current, current.saturating_add(previous), index - 1);
    }
    current
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fibonacci_saturates_and_keeps_zero() {
        assert_eq!([0, 1, 2, 3, 4].map(|index| compute_fibonacci(10, index)), [10, 10, 20, 30, 50]);
        assert_eq!(compute_fibonacci(1, u32::MAX), UNLIMITED);
        assert_eq!(compute_fibonacci(0, u32::MAX), 0);
    }

    #[test]
    fn integer_factor_is_exact_beyond_the_f64_mantissa() {
        assert_eq!(Factor::new(3.0).scale_delay(1, 40), 3_u64.pow(40));
        assert_eq!(Factor::new(2.0).scale_delay(1, 63), 1 << 63);
        assert_eq!(Factor::new(2.0).scale_delay(1, 64), UNLIMITED);
    }

    #[test]
    fn fractional_factor_rounds_to_the_nearest_nanosecond() {
        assert_eq!(
            [0, 1, 2, 3].map(|index| Factor::new(1.5).scale_delay(10, index)),
            [10, 15, 23, 34]
        );
        assert_eq!(Factor::new(f64::INFINITY).scale_delay(0, 1), 0);
    }
}
