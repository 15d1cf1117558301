//! Randomly generated policies and failure sequences.

use rand::RngExt;
use rand::rngs::SmallRng;
use retry_core::{Backoff, RetryError};

use crate::support::secs;

/// The options that a group of interfaces uses in addition to the policy.
#[derive(Clone, Copy, Debug, Default)]
pub struct Features {
    /// The classification hooks, the observer hooks, `catch_panics` and `budget`.
    pub hooks: bool,
    /// Failures are classified by `Verdict`, so exact delays occur and a rejected `Ok` stays `Ok`.
    pub verdicts: bool,
    pub cancel: bool,
    pub interrupt: bool,
    pub progress: bool,
    pub map_err: bool,
    pub fallback: bool,
    pub on_discard: bool,
    pub sleep: bool,
    /// A loop around `Retries`, which handles neither panics nor budgets.
    pub manual_loop: bool,
}

impl Features {
    pub fn has_budget(self) -> bool {
        self.hooks && !self.manual_loop
    }

    /// `Retries` returns its delay before the caller's hooks run, so it cannot account for them.
    pub fn has_slow_hooks(self) -> bool {
        self.hooks && !self.manual_loop
    }

    pub fn has_signal(self) -> bool {
        self.cancel || self.interrupt
    }

    /// The fixture can trigger the signal during an async sleep, or from the `sleep` hook.
    pub fn has_signal_during_sleep(self) -> bool {
        self.interrupt || self.cancel && self.sleep
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Schedule {
    Constant,
    Linear,
    Exponential,
    Fibonacci,
}

pub const LINEAR_STEP_SECONDS: u64 = 7;

#[derive(Clone, Copy, Debug)]
pub enum Jitter {
    /// The jitter fraction, in units of 0.25.
    Quarters(u32),
    Full,
}

/// The inputs of one call. Durations are in seconds.
#[derive(Debug)]
pub struct Scenario {
    pub features: Features,
    pub schedule: Schedule,
    pub initial: u64,
    pub jitter: Option<Jitter>,
    pub seed: u64,
    pub max_delay: Option<u64>,
    pub max_attempts: Option<u32>,
    pub max_elapsed: Option<u64>,
    pub final_attempt: bool,
    pub forever: bool,
    pub reset_after: Option<u64>,
    pub token_count: u32,
    pub is_cancelled_before_call: bool,
    /// The attempts that fail. The next attempt succeeds.
    pub attempts: Vec<Attempt>,
}

#[derive(Clone, Copy, Debug)]
pub struct Attempt {
    pub duration: u64,
    pub failure: FailureKind,
    pub signal: Option<SignalTiming>,
    pub makes_progress: bool,
    pub notify_duration: u64,
}

/// The point at which the `cancel` or `interrupt` signal is triggered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SignalTiming {
    BeforeCall,
    /// The attempt stays pending after the signal is triggered.
    DuringAttempt,
    AtAttemptEnd,
    DuringNotify,
    HalfwayThroughSleep,
}

/// How an attempt fails. It is also the error type of the retried function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    Transient { hint: Option<u64> },
    ExactDelay(u64),
    Permanent,
    Panic,
    NotReady,
    Interrupted,
    Mapped,
}

impl From<RetryError> for FailureKind {
    fn from(error: RetryError) -> Self {
        if error == RetryError::Cancelled { Self::Interrupted } else { Self::NotReady }
    }
}

/// Returns `Some` with the given `probability`.
fn sample_option<T>(
    rng: &mut SmallRng,
    probability: f64,
    sample_value: impl FnOnce(&mut SmallRng) -> T,
) -> Option<T> {
    rng.random_bool(probability).then(|| sample_value(rng))
}

impl Attempt {
    fn generate_random(rng: &mut SmallRng, features: Features) -> Self {
        let slow_hook_probability = if features.has_slow_hooks() { 0.15 } else { 0.0 };
        Self {
            duration: sample_option(rng, 0.3, |rng| rng.random_range(0..130)).unwrap_or(0),
            failure: match rng.random_range(0..30) {
                12.. | 0 if !features.hooks => FailureKind::Transient { hint: None },
                0 => FailureKind::Permanent,
                1..12 if !features.manual_loop => FailureKind::Panic,
                12..16 => FailureKind::NotReady,
                16..19 if features.verdicts => {
                    FailureKind::ExactDelay(rng.random_range(0..35_u64).pow(2))
                }
                _ => FailureKind::Transient {
                    hint: sample_option(rng, 0.2, |rng| rng.random_range(0..1200)),
                },
            },
            signal: match rng.random_range(0..50) {
                0 if features.has_signal() => Some(SignalTiming::AtAttemptEnd),
                1 if features.has_signal() => Some(SignalTiming::DuringNotify),
                2 if features.interrupt => Some(SignalTiming::DuringAttempt),
                3 if features.has_signal_during_sleep() => Some(SignalTiming::HalfwayThroughSleep),
                _ => None,
            },
            makes_progress: features.progress && rng.random_bool(0.15),
            notify_duration: sample_option(rng, slow_hook_probability, |rng| {
                rng.random_range(0..300)
            })
            .unwrap_or(0),
        }
    }
}

impl Scenario {
    pub fn generate_random(rng: &mut SmallRng, features: Features) -> Self {
        let forever = rng.random_bool(0.3);
        let limit_probability = if forever { 0.0 } else { 0.4 };
        let max_elapsed =
            sample_option(rng, limit_probability, |rng| rng.random_range(0..40_u64).pow(2));
        Self {
            features,
            schedule: match rng.random_range(0..4) {
                0 => Schedule::Constant,
                1 => Schedule::Linear,
                2 => Schedule::Exponential,
                _ => Schedule::Fibonacci,
            },
            initial: rng.random_range(0..90),
            jitter: sample_option(rng, 0.5, |rng| match rng.random_range(0..5) {
                0 => Jitter::Full,
                quarters => Jitter::Quarters(quarters),
            }),
            seed: rng.random(),
            max_delay: sample_option(rng, 0.4, |rng| rng.random_range(0..1500)),
            max_attempts: sample_option(rng, limit_probability, |rng| rng.random_range(1..10)),
            max_elapsed,
            final_attempt: max_elapsed.is_some() && rng.random_bool(0.5),
            forever,
            reset_after: sample_option(rng, 0.5, |rng| rng.random_range(1..100)),
            token_count: if features.has_budget() { rng.random_range(0..40) } else { 100 },
            is_cancelled_before_call: features.interrupt && rng.random_bool(0.03),
            attempts: (0..rng.random_range(0..16))
                .map(|_| Attempt::generate_random(rng, features))
                .collect(),
        }
    }

    pub fn build_policy(&self) -> Backoff {
        let initial = secs(self.initial);
        let policy = match self.schedule {
            Schedule::Constant => Backoff::constant(initial),
            Schedule::Linear => Backoff::linear(initial, secs(LINEAR_STEP_SECONDS)),
            Schedule::Exponential => Backoff::exponential(initial, 2.0),
            Schedule::Fibonacci => Backoff::fibonacci(initial),
        };
        let policy = self.max_delay.map(secs).into_iter().fold(policy, Backoff::max_delay);
        let policy = self.max_attempts.into_iter().fold(policy, Backoff::max_attempts);
        let policy = self.max_elapsed.map(secs).into_iter().fold(policy, Backoff::max_elapsed);
        let policy = self.reset_after.map(secs).into_iter().fold(policy, Backoff::reset_after);
        let policy = match self.jitter {
            Some(Jitter::Quarters(quarters)) => policy.jitter(f64::from(quarters) / 4.0),
            Some(Jitter::Full) => policy.full_jitter(),
            None => policy,
        };
        let policy = if self.final_attempt { policy.final_attempt() } else { policy };
        if self.forever { policy.forever() } else { policy }
    }
}
