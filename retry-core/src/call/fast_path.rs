//! One call for each attempt, for a function whose options run no code after a success. These are
//! free functions that also start the sleep, because that takes a seventh off `cargo check`.

use core::marker::PhantomData;
use core::ops::ControlFlow::{self, Break, Continue};
use core::time::Duration;

use super::attempt::Caught;
use super::failed_attempt::{FailedAttempt, PanicRule};
use super::report::Trace;
use super::retries::{Retries, report_success};
use super::return_kind::ReturnKind;
use super::sequence::Sequence;
use super::step::{CallOptions, Inspection, Step};
use crate::time::sleep::{YieldingSleep, sleep_blocking};
use crate::time::{TaskClock, ThreadClock};
use crate::{AsyncClock, Backoff, BlockingClock, Clock, Verdict};

/// `None` until it is needed, so that a call that succeeds at once does not initialize it.
type LazyRetries<'a, C> = Option<Retries<C, &'a Backoff>>;

pub type BlockingState<'a> = LazyRetries<'a, ThreadClock>;
pub type AsyncState<'a> = LazyRetries<'a, TaskClock>;

#[inline(always)]
pub fn init_state<C: Clock>(policy: &Backoff, clock: C) -> LazyRetries<'_, C> {
    if policy.needs_start() { Some(Retries::start(policy, clock)) } else { None }
}

#[inline(always)]
pub fn get_attempt_number<C>(retries: &LazyRetries<'_, C>) -> u32 {
    retries.as_ref().map_or(1, Retries::attempt_number)
}

/// Returns the call's output, or blocks until the next attempt is due.
#[inline(always)]
pub fn handle_attempt<'a, K: ReturnKind, C: BlockingClock + Default>(
    retries: &mut LazyRetries<'a, C>,
    policy: &'a Backoff,
    trace: Trace<K::Error>,
    _: PhantomData<K>,
    caught: Caught<K::Output>,
) -> ControlFlow<K::Output> {
    let attempt = classify_attempt::<K, C>(retries, caught, trace)?;
    // Returning this directly would make a success share its memory, which slows the success.
    handle_failure(retries, policy, attempt, NoHooks, sleep_blocking)?;
    Continue(())
}

/// Returns the call's output, or the sleep before the next attempt.
#[inline(always)]
pub fn handle_attempt_async<'a, K: ReturnKind, C: AsyncClock + Default>(
    retries: &mut LazyRetries<'a, C>,
    policy: &'a Backoff,
    trace: Trace<K::Error>,
    _: PhantomData<K>,
    caught: Caught<K::Output>,
) -> ControlFlow<K::Output, YieldingSleep<C::Sleep>> {
    let attempt = classify_attempt::<K, C>(retries, caught, trace)?;
    handle_failure(retries, policy, attempt, NoHooks, YieldingSleep::new)
}

/// [`handle_attempt`], with `hooks` called for each step.
#[inline(always)]
pub fn handle_attempt_with_hooks<'a, K: ReturnKind, C: BlockingClock + Default>(
    retries: &mut LazyRetries<'a, C>,
    policy: &'a Backoff,
    trace: Trace<K::Error>,
    _: PhantomData<K>,
    caught: Caught<K::Output>,
    panic_rule: PanicRule,
    hooks: &mut dyn FnMut(Step<'_, K>),
) -> ControlFlow<K::Output> {
    let attempt = classify_attempt::<K, C>(retries, caught, trace)?;
    handle_failure(retries, policy, attempt, (panic_rule, hooks), sleep_blocking)?;
    Continue(())
}

/// [`handle_attempt_async`], with `hooks` called for each step.
#[inline(always)]
pub fn handle_attempt_with_hooks_async<'a, K: ReturnKind, C: AsyncClock + Default>(
    retries: &mut LazyRetries<'a, C>,
    policy: &'a Backoff,
    trace: Trace<K::Error>,
    _: PhantomData<K>,
    caught: Caught<K::Output>,
    panic_rule: PanicRule,
    hooks: &mut dyn FnMut(Step<'_, K>),
) -> ControlFlow<K::Output, YieldingSleep<C::Sleep>> {
    let attempt = classify_attempt::<K, C>(retries, caught, trace)?;
    handle_failure(retries, policy, attempt, (panic_rule, hooks), YieldingSleep::new)
}

#[inline(always)]
fn classify_attempt<K: ReturnKind, C>(
    retries: &LazyRetries<'_, C>,
    caught: Caught<K::Output>,
    trace: Trace<K::Error>,
) -> ControlFlow<K::Output, FailedAttempt<K>> {
    match FailedAttempt::classify_by_type(caught) {
        Ok(output) => {
            report_success(trace.map(|(function, _)| function), get_attempt_number(retries));
            Break(output)
        }
        Err(mut attempt) => {
            attempt.set_trace(trace);
            Continue(attempt)
        }
    }
}

/// Selects at compile time whether [`handle_failure`] calls hooks.
trait MaybeHooks<K: ReturnKind> {
    fn get_options(&self) -> CallOptions<'static>;
    fn run_step(&mut self, step: Step<'_, K>);
}

struct NoHooks;

impl<K: ReturnKind> MaybeHooks<K> for NoHooks {
    #[inline(always)]
    fn get_options(&self) -> CallOptions<'static> {
        CallOptions::default()
    }

    #[inline(always)]
    fn run_step(&mut self, _: Step<'_, K>) {}
}

impl<K: ReturnKind> MaybeHooks<K> for (PanicRule, &mut dyn FnMut(Step<'_, K>)) {
    #[inline(always)]
    fn get_options(&self) -> CallOptions<'static> {
        CallOptions { panic_rule: self.0, has_notify: true, ..CallOptions::default() }
    }

    #[inline(always)]
    fn run_step(&mut self, step: Step<'_, K>) {
        self.1(step);
    }
}

/// It is not generic over the user's function, so functions share its code.
#[cold]
#[inline(never)]
fn handle_failure<'a, K: ReturnKind, C: Clock + Default, S>(
    retries: &mut LazyRetries<'a, C>,
    policy: &'a Backoff,
    mut attempt: FailedAttempt<K>,
    mut hooks: impl MaybeHooks<K>,
    start_sleep: impl FnOnce(&C, Option<Duration>) -> S,
) -> ControlFlow<K::Output, S> {
    let retries = retries.get_or_insert_with(|| Retries::new(policy, C::default()));
    let (mut sequence, mut inspection) = (Sequence::new(Verdict::Retry), Inspection::DEFAULT);
    let options = CallOptions { is_shared: true, ..hooks.get_options() };
    sequence.advance(
        &mut attempt,
        &mut inspection,
        retries,
        options,
        Some(|step: Step<'_, K>| hooks.run_step(step)),
    );
    let delay = attempt.finish(sequence.decision).map_break(|(output, _)| output)?;
    Continue(start_sleep(&retries.clock, delay))
}
