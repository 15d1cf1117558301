//! The builder's blocking loop, and the parts that the async loop shares with it.

use core::ops::ControlFlow::{self, Break, Continue};
use core::time::Duration;

use super::Retry;
use super::classifier::Classify;
use super::hooks::{Event, HookChain};
use super::optional::{OptionalBudget, OptionalCancel};
use crate::call::attempt::{Caught, catch};
use crate::call::failed_attempt::FailedAttempt;
use crate::call::handler::FailureHandler;
use crate::call::step::{CallOptions, Step};
use crate::cancel::select::is_triggered;
use crate::time::sleep::sleep_blocking;
use crate::{BlockingClock, Clock, Verdict};

/// A failure, with the verdict of `classify`.
type ClassifiedFailure<K> = (Verdict, FailedAttempt<K>);

impl<Operation, T, E, Hooks, Timer, Signal, Tokens, Classifier>
    Retry<Operation, T, E, Hooks, Timer, Signal, Tokens, Classifier>
where
    Hooks: HookChain<T, E>,
    Timer: Clock,
    Signal: OptionalCancel,
    Tokens: OptionalBudget,
    Classifier: Classify<T, E>,
{
    #[inline(always)]
    pub(super) fn classify_attempt(
        &mut self,
        caught: Caught<Result<T, E>>,
    ) -> Result<Result<T, E>, ClassifiedFailure<Classifier::Kind>> {
        let mut verdict = Verdict::Retry;
        if let Ok(output) = &caught.0 {
            verdict = if output.is_ok() { Verdict::Done } else { verdict };
            self.hooks.handle_event(&mut Event::Returned(output, &mut verdict));
        }
        let retained = Classifier::to_retained(self.settings.convert_error);
        let output = FailedAttempt::classify_by_verdict(caught, verdict, retained)
            .map_err(|attempt| (verdict, attempt))?;
        let function = self.settings.trace.first().map(|(function, _)| *function);
        if let Some(attempt_count) = self.retries.record_success(function, self.budget.get_budget())
        {
            self.hooks.handle_event(&mut Event::Recovered(attempt_count));
        }
        Ok(output)
    }

    /// Runs the steps until they finish, or breaks with a delay during which `handler` is held.
    #[inline(always)]
    pub(super) fn run_steps(
        &mut self,
        handler: &mut FailureHandler<Classifier::Kind>,
    ) -> ControlFlow<Option<Duration>> {
        handler.set_trace(self.settings.trace.first().copied());
        loop {
            let options = CallOptions {
                is_cancellable: Signal::IS_CANCELLABLE,
                has_notify: Hooks::HAS_HOOKS,
                panic_rule: self.settings.panic_rule,
                budget: self.budget.get_budget(),
                ..CallOptions::default()
            };
            let step = handler.run_hooks(&mut self.retries, options, |step| {
                self.hooks.handle_event(&mut match step {
                    Step::Inspect(error, inspection, _) => Event::Inspect(error, inspection),
                    Step::Notify(failure, delay, _) => Event::Notify(failure, delay),
                    Step::GiveUp(failure, reason) => Event::GiveUp(failure, reason),
                    _ => return,
                });
            });
            match step {
                Step::CheckCancelled => {
                    handler.sequence.is_cancelled = is_triggered(self.cancel.create_signal())
                }
                Step::Sleep(delay) => return Break(delay),
                _ => return Continue(()),
            }
        }
    }

    /// Runs the closure until it succeeds or the call gives up. The thread sleeps between attempts.
    #[inline]
    pub fn call(mut self) -> Result<T, E>
    where
        Operation: FnMut() -> Result<T, E>,
        Timer: BlockingClock,
    {
        self.retries.begin();
        // The first attempt is outside the loop, so that a success does not save the loop's registers.
        let caught = catch(&mut self.operation);
        match self.classify_attempt(caught) {
            Ok(output) => output,
            Err(failure) => Self { ..self }.retry_after_failure(failure),
        }
    }

    #[cold]
    #[inline(never)]
    fn retry_after_failure(
        mut self,
        (mut verdict, mut attempt): ClassifiedFailure<Classifier::Kind>,
    ) -> Result<T, E>
    where
        Operation: FnMut() -> Result<T, E>,
        Timer: BlockingClock,
    {
        loop {
            let mut handler = FailureHandler::new(attempt, verdict);
            while let Break(delay) = self.run_steps(&mut handler) {
                handler.sequence.is_cancelled =
                    self.cancel.sleep_unless_cancelled(&self.retries.clock, delay);
            }
            match handler.finish() {
                Break((output, _)) => return output,
                Continue(delay) => sleep_blocking(&self.retries.clock, delay),
            }
            let caught = catch(&mut self.operation);
            (verdict, attempt) = match self.classify_attempt(caught) {
                Ok(output) => return output,
                Err(failure) => failure,
            };
        }
    }
}
