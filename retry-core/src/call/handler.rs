//! Holds a failure while its steps run, and converts it into the call's output.

use core::borrow::Borrow;
use core::marker::PhantomData;
use core::ops::ControlFlow;
use core::time::Duration;

use super::attempt::Caught;
use super::failed_attempt::FailedAttempt;
use super::report::Trace;
use super::retries::Retries;
use super::return_kind::ReturnKind;
use super::sequence::{Origin, Sequence};
use super::step::{CallOptions, Inspection, Step};
use crate::{Answer, Backoff, Clock, Failure, GiveUp, Verdict};

pub struct FailureHandler<K: ReturnKind> {
    attempt: FailedAttempt<K>,
    inspection: Inspection,
    pub sequence: Sequence,
}

#[allow(clippy::result_large_err, reason = "these calls are inlined, and boxing would allocate")]
impl<K: ReturnKind> FailureHandler<K> {
    #[inline]
    pub(crate) fn new(attempt: FailedAttempt<K>, verdict: Verdict) -> Self {
        Self { attempt, inspection: Inspection::DEFAULT, sequence: Sequence::new(verdict) }
    }

    #[inline]
    pub fn classify_by_type(
        _: PhantomData<K>,
        caught: Caught<K::Output>,
    ) -> Result<K::Output, Self> {
        FailedAttempt::classify_by_type(caught)
            .map_err(|attempt| Self::new(attempt, Verdict::Retry))
    }

    #[inline]
    pub fn classify_by_verdict(
        _: PhantomData<K>,
        caught: Caught<K::Output>,
        verdict: Verdict,
        retained: Option<K::Retained>,
    ) -> Result<K::Output, Self> {
        FailedAttempt::classify_by_verdict(caught, verdict, retained)
            .map_err(|attempt| Self::new(attempt, verdict))
    }

    fn synthesize(output: Option<K::Output>, sequence: Sequence) -> Self {
        Self {
            attempt: FailedAttempt::synthesize(output),
            inspection: Inspection::DEFAULT,
            sequence,
        }
    }

    /// Ends the call with `output`, because `interrupt` dropped or skipped an attempt.
    pub fn for_interrupt<C>(
        output: K::Output,
        retries: &mut Retries<C, impl Borrow<Backoff>>,
    ) -> Self {
        retries.record_interruption();
        Self::synthesize(Some(output), Sequence::for_synthetic_error(GiveUp::Cancelled))
    }

    /// Ends the call with `output`, because `timeout` leaves no time for an attempt.
    pub fn for_zero_timeout(output: K::Output) -> Self {
        Self::synthesize(Some(output), Sequence::for_synthetic_error(GiveUp::Elapsed))
    }

    #[inline]
    pub fn failure(&self) -> &Failure<K::Error> {
        &self.attempt.failure
    }

    #[inline]
    pub fn set_trace(&mut self, trace: Trace<K::Error>) {
        self.attempt.set_trace(trace);
    }

    /// Takes `None` for a prompt that was cancelled. Returns the value of `Answer::Return`.
    pub fn set_answer<R>(&mut self, answer: Option<Answer<R>>) -> Option<R> {
        self.sequence.is_cancelled = answer.is_none();
        self.sequence.is_retry_approved = matches!(answer, Some(Answer::Retry));
        if let Answer::Return(value) = answer? { Some(value) } else { None }
    }

    /// Whether the call gives up on a value that `until` rejected.
    pub fn gives_up_on_value(&self) -> bool {
        self.sequence.decision.gives_up() && matches!(self.failure(), Failure::NotReady)
    }

    pub fn replace_output(&mut self, output: K::Output) {
        self.attempt.replace_output(output);
        self.sequence.origin = Origin::Synthetic;
    }

    /// Takes an attempt's error if the call will not return it.
    #[inline]
    pub fn take_discarded_error(&mut self) -> (Option<K::Error>, PhantomData<K>) {
        let is_discarded =
            matches!(self.sequence.origin, Origin::Attempt) && !self.sequence.decision.gives_up();
        let failure =
            is_discarded.then(|| core::mem::replace(&mut self.attempt.failure, Failure::NotReady));
        (if let Some(Failure::Error(error)) = failure { Some(error) } else { None }, PhantomData)
    }

    /// Returns the call's output and the reason to give up. Otherwise drops the failure, and
    /// returns the delay that is still to be slept.
    #[inline(always)]
    pub fn finish(self) -> ControlFlow<(K::Output, GiveUp), Option<Duration>> {
        self.attempt.finish(self.sequence.decision)
    }

    /// Returns the next step, for a caller that runs the hooks itself.
    #[inline(always)]
    pub fn next_step(
        &mut self,
        retries: &mut Retries<impl Clock, impl Borrow<Backoff>>,
        options: CallOptions<'_>,
    ) -> Step<'_, K> {
        let no_hooks = None::<fn(Step<'_, K>)>;
        self.sequence.advance(&mut self.attempt, &mut self.inspection, retries, options, no_hooks)
    }

    /// Passes steps to `hooks`, and returns the first step that is not for a hook.
    #[inline(always)]
    pub fn run_hooks(
        &mut self,
        retries: &mut Retries<impl Clock, impl Borrow<Backoff>>,
        options: CallOptions<'_>,
        hooks: impl FnMut(Step<'_, K>),
    ) -> Step<'_, K> {
        let mut sequence = self.sequence;
        let step = sequence.advance(
            &mut self.attempt,
            &mut self.inspection,
            retries,
            options,
            Some(hooks),
        );
        self.sequence = sequence;
        step
    }

    /// [`run_hooks`](Self::run_hooks) for a call that has no signal, attendant or record. It is not
    /// generic over the hooks, so functions share its code.
    #[cold]
    #[inline(never)]
    pub fn run_hooks_shared(
        &mut self,
        retries: &mut Retries<impl Clock, impl Borrow<Backoff>>,
        options: CallOptions<'_>,
        hooks: &mut dyn FnMut(Step<'_, K>),
    ) {
        let options = CallOptions {
            is_attended: false,
            is_cancellable: false,
            is_durable: false,
            is_shared: true,
            ..options
        };
        self.run_hooks(retries, options, hooks);
    }
}

#[cfg(all(feature = "durable", not(target_family = "wasm")))]
impl<K: ReturnKind> FailureHandler<K> {
    /// Continues from a record. `output` is what the caller gets if the call gives up.
    pub fn for_resumption(
        output: Option<K::Output>,
        resumption: super::resumption::Resumption,
    ) -> Self {
        Self::synthesize(output, Sequence::for_resumption(resumption))
    }

    pub fn probe_output(&self) -> crate::__private::Probe<K::Output> {
        crate::__private::Probe::NEW
    }

    pub fn gives_up_as_cancelled(&self) -> bool {
        self.sequence.decision == super::decision::Decision::GiveUp(GiveUp::Cancelled)
    }

    pub fn give_up(&mut self, reason: GiveUp) {
        self.sequence.give_up(reason);
    }
}
