//! Classifies an attempt, and converts a failed one back into the call's output.

use core::ops::ControlFlow;
use core::time::Duration;

use super::attempt::Caught;
use super::decision::Decision;
use super::report::{TRACE_COUNT, Trace};
use super::return_kind::ReturnKind;
use crate::backoff::Limits;
use crate::{Backoff, Failure, GiveUp, Verdict};

/// A failed attempt that can still become the call's output.
pub struct FailedAttempt<K: ReturnKind> {
    pub(crate) failure: Failure<K::Error>,
    retained: Option<K::Retained>,
    trace: [Trace<K::Error>; TRACE_COUNT],
}

/// Whether a panic is retried.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum PanicRule {
    #[default]
    Default,
    /// `when` or `classify` selects the failures to retry, which implies that a bug is not one of
    /// them. A `forever` loop must survive it all the same.
    OnlyForever,
    /// The value of `catch_panics`.
    Explicit(bool),
}

/// The output of a success, or the failure.
pub type Classification<K> = Result<<K as ReturnKind>::Output, FailedAttempt<K>>;

impl<K: ReturnKind> FailedAttempt<K> {
    #[inline]
    fn new(failure: Failure<K::Error>) -> Self {
        Self { failure, retained: None, trace: [None; TRACE_COUNT] }
    }

    #[inline]
    pub(crate) fn classify_by_type(caught: Caught<K::Output>) -> Classification<K> {
        match caught.0 {
            Ok(output) => K::split_failure(output).map_err(Self::new),
            Err(panic) => Err(Self::new(Failure::Panic(panic))),
        }
    }

    /// `retained` is used if `K` retains nothing of a rejected value.
    #[inline]
    pub(crate) fn classify_by_verdict(
        caught: Caught<K::Output>,
        verdict: Verdict,
        retained: Option<K::Retained>,
    ) -> Classification<K> {
        match Self::classify_by_type(caught) {
            Ok(output) if verdict != Verdict::Done => Err(Self {
                retained: K::retain_rejected(output).or(retained),
                ..Self::new(Failure::NotReady)
            }),
            classification => classification,
        }
    }

    /// Represents an attempt that produced no output in this process. `output` is what the caller
    /// gets if the call gives up, and is `None` if it cannot.
    pub(crate) fn synthesize(output: Option<K::Output>) -> Self {
        match output.map(K::split_failure) {
            Some(Err(failure)) => Self::new(failure),
            Some(Ok(output)) => {
                Self { retained: K::retain_rejected(output), ..Self::new(Failure::NotReady) }
            }
            None => Self::new(Failure::NotReady),
        }
    }

    pub(crate) fn replace_output(&mut self, output: K::Output) {
        *self = Self { trace: self.trace, ..Self::synthesize(Some(output)) };
    }

    /// Resumes unwinding if the failure is a panic that `rule` does not retry.
    #[inline]
    pub(crate) fn resume_unretried_panic(&mut self, rule: PanicRule, policy: &Backoff) {
        if let Failure::Panic(_) = self.failure {
            let is_retried = match rule {
                PanicRule::Default => true,
                PanicRule::OnlyForever => policy.limits == Limits::Forever,
                PanicRule::Explicit(is_retried) => is_retried,
            };
            if !is_retried {
                core::mem::replace(self, Self::new(Failure::NotReady)).into_output();
            }
        }
    }

    #[inline]
    pub(crate) fn set_trace(&mut self, trace: Trace<K::Error>) {
        self.trace = [trace; TRACE_COUNT];
    }

    #[cfg_attr(not(feature = "tracing"), expect(unused_variables))]
    #[inline]
    pub(crate) fn emit_event(&self, attempt: u32, decision: Decision) {
        #[cfg(feature = "tracing")]
        if let [Some((function, format))] = self.trace {
            let is_polling = K::IS_POLLING && matches!(self.failure, Failure::NotReady);
            let failure = crate::failure::DisplayFailure(&self.failure, format);
            super::trace::emit_failure_event(function, attempt, decision, is_polling, &failure);
        }
    }

    /// Breaks with the call's output if `decision` is to give up, and otherwise drops the failure.
    #[inline(always)]
    pub(super) fn finish(
        self,
        decision: Decision,
    ) -> ControlFlow<(K::Output, GiveUp), Option<Duration>> {
        match decision {
            Decision::GiveUp(reason) => ControlFlow::Break((self.into_output(), reason)),
            _ => ControlFlow::Continue(decision.delay()),
        }
    }

    /// Returns the attempt's own output, or resumes its panic.
    #[cold]
    #[inline(never)]
    fn into_output(self) -> K::Output {
        match self.failure {
            Failure::Error(error) => K::build_output(Some(error), None),
            Failure::Panic(panic) => panic.resume(),
            Failure::NotReady => K::build_output(None, self.retained),
        }
    }
}
