//! The builder that retries a closure.

mod blocking;
mod classifier;
mod future;
mod hooks;
mod optional;
#[cfg(feature = "tracing")]
mod trace;

use core::marker::PhantomData;
use core::time::Duration;

use rand::Rng;

use crate::backoff::nanos::{Nanos, UNLIMITED};
use crate::call::failed_attempt::PanicRule;
use crate::call::report::{FunctionName, TRACE_COUNT, format_type_name};
use crate::failure::FormatFn;
use crate::time::{TaskClock, ThreadClock};
use crate::{Backoff, Budget, Clock, Failure, GiveUp, Retries, RetryError, Verdict};
use classifier::{ByClassify, ByType, CombinesWith};
use hooks::{Event, HookChain};
use optional::Unset;

/// A closure and its options, from [`Backoff::retry`]. Run it with [`call`](Self::call), or with
/// `.await` if the closure returns a future.
///
/// Each method does what the attribute's option of that name does. For a future that borrows
/// something mutably, or a return type that is not a `Result`, use [`retrying!`](crate::retrying).
/// A `Result` inside the `Ok` is a compile error unless `until` or `classify` tests it.
/// `tokio::spawn` takes a future and not a builder, so call `.into_future()` for it.
///
/// `T` and `E` are the closure's value and error. The other type parameters are inferred, and record
/// which options are set: `Hooks` for the hooks, `Timer` for `clock`, `Signal` for `cancel`,
/// `Tokens` for `budget`, and `Classifier` for `classify` or the options that it replaces.
///
/// ```
/// use retry_core::Backoff;
/// use std::time::Duration;
///
/// const POLICY: Backoff = Backoff::constant(Duration::from_millis(1)).max_attempts(5);
///
/// let mut responses = [Err("busy"), Err("busy"), Ok(7)].into_iter();
/// let response = POLICY
///     .retry(|| responses.next().unwrap())
///     .when(|error| *error == "busy")
///     .notify(|failure, delay| eprintln!("{failure}; again in {delay:?}"))
///     .call();
/// assert_eq!(response, Ok(7));
///
/// # pollster::block_on(async {
/// assert_eq!(POLICY.retry(|| async { "7".parse::<u8>() }).await, Ok(7));
/// # });
/// ```
#[must_use = "nothing runs until `.call()` or `.await`"]
pub struct Retry<Operation, T, E, Hooks, Timer, Signal, Tokens, Classifier> {
    operation: Operation,
    retries: Retries<Timer>,
    settings: Settings<E>,
    hooks: Hooks,
    cancel: Signal,
    budget: Tokens,
    types: PhantomData<fn(Classifier) -> T>,
}

/// The options that add nothing to the builder's type.
struct Settings<E> {
    panic_rule: PanicRule,
    #[cfg_attr(not(feature = "std"), expect(dead_code))]
    timeout: Nanos,
    /// Set by the options that need it, so that the others put no bound on `E`.
    convert_error: Option<fn(RetryError) -> E>,
    trace: [(FunctionName, FormatFn<E>); TRACE_COUNT],
}

/// What a closure may return. The impl that applies also selects the default clock.
#[diagnostic::on_unimplemented(
    message = "the closure returns `{Self}`",
    label = "`retry` needs a `Result`, or a future of one",
    note = "`retrying!(OPTIONS, || ..)` takes any return type"
)]
pub trait AttemptOutput<T, E, Timer> {
    const CLOCK: Timer;
}

impl<T, E> AttemptOutput<T, E, ThreadClock> for Result<T, E> {
    const CLOCK: ThreadClock = ThreadClock;
}

impl<T, E, F: Future<Output = Result<T, E>>> AttemptOutput<T, E, TaskClock> for F {
    const CLOCK: TaskClock = TaskClock;
}

#[diagnostic::on_unimplemented(
    message = "the builder cannot call this closure repeatedly",
    label = "it must be `FnMut`, and its future cannot borrow what it captures",
    note = "write `retrying!(backoff = POLICY, async || ..).await`, which can borrow, mutably too"
)]
pub trait Repeatable<Output> {}

#[diagnostic::do_not_recommend]
impl<Output, Operation: FnMut() -> Output> Repeatable<Output> for Operation {}

impl Backoff {
    /// Retries `operation` under this policy. It returns a `Result`, or a future of one.
    #[inline]
    pub fn retry<Operation, Output, T, E, Timer, InnerResultNeedsUntilOrClassify: ?Sized>(
        self,
        operation: Operation,
    ) -> Retry<Operation, T, E, (), Timer, (), (), ByType<false, InnerResultNeedsUntilOrClassify>>
    where
        Operation: Repeatable<Output>,
        Output: AttemptOutput<T, E, Timer>,
    {
        let settings = Settings {
            panic_rule: PanicRule::Default,
            timeout: UNLIMITED,
            convert_error: None,
            trace: [(FunctionName::of(&operation), format_type_name); TRACE_COUNT],
        };
        let retries = Retries::new(self, Output::CLOCK);
        Retry {
            operation,
            retries,
            settings,
            hooks: (),
            cancel: (),
            budget: (),
            types: PhantomData,
        }
    }
}

impl<Operation, T, E, Hooks: HookChain<T, E>, Timer, Signal, Tokens, Classifier>
    Retry<Operation, T, E, Hooks, Timer, Signal, Tokens, Classifier>
{
    fn add_hook<F: FnMut(&mut Event<'_, T, E>), NewClassifier>(
        self,
        hook: F,
    ) -> Retry<Operation, T, E, (Hooks, F), Timer, Signal, Tokens, NewClassifier> {
        let Self { operation, retries, settings, hooks, cancel, budget, .. } = self;
        Retry {
            operation,
            retries,
            settings,
            hooks: (hooks, hook),
            cancel,
            budget,
            types: PhantomData,
        }
    }

    fn stop_retrying_panics(&mut self) {
        if self.settings.panic_rule == PanicRule::Default {
            self.settings.panic_rule = PanicRule::OnlyForever;
        }
    }

    /// Retries only the errors that pass `predicate`. Unless the policy is `forever`, this also stops
    /// panics from being retried.
    pub fn when<N: ?Sized>(
        mut self,
        mut predicate: impl FnMut(&E) -> bool,
    ) -> Retry<Operation, T, E, impl HookChain<T, E>, Timer, Signal, Tokens, ByType<true, N>>
    where
        Classifier: CombinesWith<ByType<true, N>>,
    {
        self.stop_retrying_panics();
        self.add_hook(move |event| {
            if let Event::Inspect(Some(error), inspection) = event {
                inspection.is_retried &= predicate(error);
            }
        })
    }

    /// Retries a value until it passes `predicate`. If none does, the call fails with
    /// [`RetryError::NotReady`].
    pub fn until(
        mut self,
        mut predicate: impl FnMut(&T) -> bool,
    ) -> Retry<Operation, T, E, impl HookChain<T, E>, Timer, Signal, Tokens, ByType<true>>
    where
        E: From<RetryError>,
        Classifier: CombinesWith<ByType<true>>,
    {
        self.settings.convert_error = Some(E::from);
        self.add_hook(move |event| {
            if let Event::Returned(Ok(value), verdict) = event {
                if !predicate(value) {
                    **verdict = Verdict::Retry;
                }
            }
        })
    }

    /// Makes each delay at least as long as the server's hint, which `read_hint` finds in the error.
    pub fn retry_after<N: ?Sized>(
        self,
        mut read_hint: impl FnMut(&E) -> Option<Duration>,
    ) -> Retry<Operation, T, E, impl HookChain<T, E>, Timer, Signal, Tokens, ByType<true, N>>
    where
        Classifier: CombinesWith<ByType<true, N>>,
    {
        self.add_hook(move |event| {
            if let Event::Inspect(Some(error), inspection) = event {
                inspection.retry_after = inspection.retry_after.max(read_hint(error));
            }
        })
    }

    /// Lets `classifier` decide on each whole result, and treats panics as [`when`](Self::when) does.
    /// The caller always gets the last result unchanged.
    pub fn classify(
        mut self,
        mut classifier: impl FnMut(&Result<T, E>) -> Verdict,
    ) -> Retry<Operation, T, E, impl HookChain<T, E>, Timer, Signal, Tokens, ByClassify>
    where
        Classifier: CombinesWith<ByClassify>,
    {
        self.stop_retrying_panics();
        self.add_hook(move |event| {
            if let Event::Returned(output, verdict) = event {
                **verdict = classifier(output);
            }
        })
    }

    /// Calls `hook` with the failure and the delay, before each sleep.
    pub fn notify(
        self,
        mut hook: impl FnMut(&Failure<E>, Duration),
    ) -> Retry<Operation, T, E, impl HookChain<T, E>, Timer, Signal, Tokens, Classifier> {
        self.add_hook(move |event| {
            if let Event::Notify(failure, delay) = event {
                hook(failure, *delay);
            }
        })
    }

    /// Calls `hook` once if the call gives up.
    pub fn on_give_up(
        self,
        mut hook: impl FnMut(&Failure<E>, GiveUp),
    ) -> Retry<Operation, T, E, impl HookChain<T, E>, Timer, Signal, Tokens, Classifier> {
        self.add_hook(move |event| {
            if let Event::GiveUp(failure, reason) = event {
                hook(failure, *reason);
            }
        })
    }

    /// Calls `hook` with the number of attempts, if the call succeeds after failing.
    pub fn on_recover(
        self,
        mut hook: impl FnMut(u32),
    ) -> Retry<Operation, T, E, impl HookChain<T, E>, Timer, Signal, Tokens, Classifier> {
        self.add_hook(move |event| {
            if let Event::Recovered(attempts) = event {
                hook(*attempts);
            }
        })
    }

    /// Draws the jitter from `rng`.
    pub fn rng(
        self,
        mut rng: impl Rng,
    ) -> Retry<Operation, T, E, impl HookChain<T, E>, Timer, Signal, Tokens, Classifier> {
        let has_jitter = self.retries.policy.has_jitter();
        self.add_hook(move |event| {
            if let Event::Inspect(_, inspection) = event {
                inspection.random = has_jitter.then(|| rng.next_u64());
            }
        })
    }

    /// Sets whether panics are retried, overriding what [`when`](Self::when) implies.
    pub fn catch_panics(mut self, catch: bool) -> Self {
        self.settings.panic_rule = PanicRule::Explicit(catch);
        self
    }

    /// Takes a token from `budget` for each retry.
    pub fn budget(
        self,
        budget: &Budget,
    ) -> Retry<Operation, T, E, Hooks, Timer, Signal, &Budget, Classifier>
    where
        Tokens: Unset,
    {
        let Self { operation, retries, settings, hooks, cancel, types, .. } = self;
        Retry { operation, retries, settings, hooks, cancel, budget, types }
    }

    /// Drops an async attempt that runs longer than `limit`, and fails it with
    /// [`RetryError::TimedOut`]. For any other error, use [`retrying!`](crate::retrying) with
    /// `timeout(limit, error = ..)`. Of two limits, the shorter applies. With a limit of
    /// zero, no attempt starts.
    #[cfg(feature = "std")]
    pub fn timeout<F: Future>(mut self, limit: Duration) -> Self
    where
        Operation: FnMut() -> F,
        E: From<RetryError>,
    {
        self.settings.timeout = self.settings.timeout.min(crate::backoff::nanos::to_nanos(limit));
        self.settings.convert_error = Some(E::from);
        self
    }

    /// Stops retrying when `cancel` is triggered.
    #[cfg(feature = "std")]
    pub fn cancel(
        self,
        cancel: &crate::Cancel,
    ) -> Retry<Operation, T, E, Hooks, Timer, &crate::Cancel, Tokens, Classifier>
    where
        Signal: Unset,
    {
        let Self { operation, retries, settings, hooks, budget, types, .. } = self;
        Retry { operation, retries, settings, hooks, cancel, budget, types }
    }

    /// Reads the time from `clock`, and sleeps on it.
    pub fn clock<NewTimer: Clock>(
        self,
        clock: NewTimer,
    ) -> Retry<Operation, T, E, Hooks, NewTimer, Signal, Tokens, Classifier> {
        let Self { operation, retries, settings, hooks, cancel, budget, types } = self;
        let retries = Retries::new(retries.policy, clock);
        Retry { operation, retries, settings, hooks, cancel, budget, types }
    }
}
