//! Jitter, as a pure function of a delay and one random number.

use core::fmt::{self, Debug, Formatter};

use super::nanos::Nanos;

/// 1.0 in the 0.64 fixed-point format of [`Fraction`].
const FIXED_POINT_ONE: f64 = u64::MAX as f64;

#[derive(Clone, Copy, PartialEq)]
pub enum Jitter {
    None,
    /// Uniform within plus or minus this fraction of the delay.
    Proportional(Fraction),
    /// Uniform from zero to the delay.
    Full,
}

/// A 0.64 fixed-point number. It is packed so that the tag of `Jitter` takes one byte, not eight.
#[derive(Clone, Copy, PartialEq)]
#[repr(C, packed)]
pub struct Fraction(u64);

impl Fraction {
    pub fn to_f64(self) -> f64 {
        self.0 as f64 / FIXED_POINT_ONE
    }
}

impl Jitter {
    /// Clamps `fraction` to `0.0..=1.0`, and treats NaN as zero.
    pub const fn from_fraction(fraction: f64) -> Self {
        // The `as u64` cast saturates, and converts NaN to 0.
        match (fraction * FIXED_POINT_ONE) as u64 {
            0 => Self::None,
            bits => Self::Proportional(Fraction(bits)),
        }
    }

    /// Randomizes `delay`, which must not exceed `cap`. The range is narrowed to `cap` before
    /// sampling, because clamping the sample would make many delays equal to `cap`.
    #[inline(always)]
    pub fn randomize_delay(self, delay: Nanos, cap: Nanos, random: u64) -> Nanos {
        match self {
            Self::None => delay,
            Self::Proportional(fraction) => {
                let spread = mul_fraction(delay, fraction.0);
                delay - spread + sample_inclusive(spread + spread.min(cap - delay), random)
            }
            Self::Full => sample_inclusive(delay, random),
        }
    }

    /// Randomizes a server's `hint` upwards only, to at most `upper_bound`.
    pub fn randomize_hint(self, hint: Nanos, upper_bound: Nanos, random: u64) -> Nanos {
        let spread = match self {
            Self::None => 0,
            Self::Proportional(fraction) => mul_fraction(hint, fraction.0),
            Self::Full => hint / 2,
        };
        hint + sample_inclusive(spread.min(upper_bound.saturating_sub(hint)), random)
    }
}

impl Debug for Jitter {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::None => f.write_str("None"),
            // `f32` hides the fixed-point rounding error.
            Self::Proportional(fraction) => (fraction.to_f64() as f32).fmt(f),
            Self::Full => f.write_str("Full"),
        }
    }
}

/// Maps `random` uniformly onto `0..=max`.
#[inline(always)]
fn sample_inclusive(max: Nanos, random: u64) -> Nanos {
    mul_fraction(max.saturating_add(1), random)
}

/// Returns `value × fraction / 2⁶⁴`, rounded down.
#[inline(always)]
fn mul_fraction(value: Nanos, fraction: u64) -> Nanos {
    ((value as u128 * fraction as u128) >> 64) as Nanos
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The smallest, median and largest random numbers.
    const RANDOM_VALUES: [u64; 3] = [0, 1 << 63, u64::MAX];

    #[test]
    fn delay_range_is_narrowed_to_the_cap() {
        let sample_delays = |jitter: Jitter, cap| {
            RANDOM_VALUES.map(|random| jitter.randomize_delay(100, cap, random))
        };
        assert_eq!(sample_delays(Jitter::from_fraction(0.5), 1000), [50, 100, 150]);
        assert_eq!(sample_delays(Jitter::from_fraction(0.5), 110), [50, 80, 110]);
        assert_eq!(sample_delays(Jitter::Full, 1000), [0, 50, 100]);
    }

    #[test]
    fn hint_is_never_shortened() {
        let sample_hints = |jitter: Jitter, upper_bound| {
            RANDOM_VALUES.map(|random| jitter.randomize_hint(100, upper_bound, random))
        };
        assert_eq!(sample_hints(Jitter::Full, 1000), [100, 125, 150]);
        assert_eq!(sample_hints(Jitter::from_fraction(0.5), 110), [100, 105, 110]);
        assert_eq!(sample_hints(Jitter::Full, 10), [100; 3]);
    }

    #[test]
    fn fraction_is_clamped() {
        assert_eq!(Jitter::from_fraction(-1.0), Jitter::None);
        assert_eq!(Jitter::from_fraction(f64::NAN), Jitter::None);
        assert_eq!(Jitter::from_fraction(7.0), Jitter::from_fraction(1.0));
    }
}
