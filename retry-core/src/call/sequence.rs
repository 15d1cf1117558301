//! The order of everything between a failed attempt and the next one.

use core::borrow::Borrow;
use core::marker::PhantomData;
use core::time::Duration;

use super::decision::Decision;
use super::failed_attempt::FailedAttempt;
use super::retries::{Overrides, Retries};
use super::return_kind::ReturnKind;
use super::step::{CallOptions, Inspection, RecordUpdate, Step};
use crate::{Backoff, Clock, Failure, GiveUp, RetryError, Verdict};

/// The position in the steps after one failure, and the decision so far. Hooks cannot reach it, so
/// the compiler can keep it in registers.
#[derive(Clone, Copy)]
pub struct Sequence {
    stage: Stage,
    verdict: Verdict,
    pub(super) origin: Origin,
    pub(super) decision: Decision,
    pub(super) is_retry_approved: bool,
    pub is_cancelled: bool,
}

/// Where the failure comes from.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Attempt,
    /// An option failed the call without an attempt's error.
    Synthetic,
    #[cfg(all(feature = "durable", not(target_family = "wasm")))]
    Record(super::resumption::Resumption),
}

/// The last stage that has run. `advance` has them in this order.
#[derive(Clone, Copy)]
enum Stage {
    New,
    Inspect,
    Limits,
    Budget,
    Prompt,
    Answer,
    Notify,
    Sleep,
    Wake,
    RecordGiveUp,
    ReplaceOutput,
    GiveUp,
    RemoveRecord,
}

impl Sequence {
    #[inline(always)]
    pub(super) fn new(verdict: Verdict) -> Self {
        Self {
            stage: Stage::New,
            verdict,
            origin: Origin::Attempt,
            decision: Decision::Prompt,
            is_retry_approved: false,
            is_cancelled: false,
        }
    }

    /// For an option that ends the call without an attempt's error.
    pub(super) fn for_synthetic_error(reason: GiveUp) -> Self {
        let mut sequence = Self { origin: Origin::Synthetic, ..Self::new(Verdict::Retry) };
        sequence.give_up(reason);
        sequence
    }

    #[cfg(all(feature = "durable", not(target_family = "wasm")))]
    pub(super) fn for_resumption(resumption: super::resumption::Resumption) -> Self {
        Self {
            stage: Stage::Inspect,
            origin: Origin::Record(resumption),
            ..Self::new(Verdict::Retry)
        }
    }

    /// Skips to giving up, unless `on_give_up` has already run.
    pub(super) fn give_up(&mut self, reason: GiveUp) {
        if (self.stage as u8) < Stage::GiveUp as u8 {
            (self.stage, self.decision) = (Stage::Wake, Decision::GiveUp(reason));
        }
    }

    /// Moves to `stage` and returns `true`, unless that stage has already run.
    #[inline(always)]
    fn enter_stage(&mut self, stage: Stage) -> bool {
        let is_pending = (self.stage as u8) < stage as u8;
        if is_pending {
            self.stage = stage;
        }
        is_pending
    }

    /// Runs the stages up to the next step, and returns that step. With `hooks`, it instead passes
    /// them `Inspect`, `Notify` and `GiveUp`, and continues. It is inlined, so that a stage that no
    /// option needs costs nothing.
    #[inline(always)]
    pub(super) fn advance<'a, K: ReturnKind>(
        &mut self,
        attempt: &'a mut FailedAttempt<K>,
        inspection: &'a mut Inspection,
        retries: &mut Retries<impl Clock, impl Borrow<Backoff>>,
        mut options: CallOptions<'_>,
        mut hooks: Option<impl FnMut(Step<'_, K>)>,
    ) -> Step<'a, K> {
        macro_rules! run_hook_step {
            ($step:expr) => {
                match &mut hooks {
                    Some(hooks) => hooks($step),
                    None => return $step,
                }
            };
        }
        if self.enter_stage(Stage::Inspect) {
            attempt.resume_unretried_panic(options.panic_rule, retries.policy());
            run_hook_step!(Step::Inspect(attempt.failure.error(), inspection, PhantomData));
        }
        if self.enter_stage(Stage::Limits) {
            self.decision = self.apply_limits(&attempt.failure, inspection, retries, &mut options);
            // Not earlier, because polling a signal may consume its message.
            if options.is_cancellable && !self.decision.gives_up() {
                return Step::CheckCancelled;
            }
        }
        if self.enter_stage(Stage::Budget) {
            let decision = self.withdraw_budget(self.decision, retries, &options);
            self.decision = self.unless_cancelled(&options, || decision);
            if !self.decision.gives_up() && matches!(self.origin, Origin::Attempt) {
                attempt.emit_event(retries.failure_count(), self.decision);
            }
            // A cancelled call records its decision too, so that a restart observes the delay.
            if options.is_durable && !decision.gives_up() {
                return Step::UpdateRecord(&attempt.failure, RecordUpdate::Decision(decision));
            }
        }
        let prompts = options.is_attended && self.decision == Decision::Prompt;
        if prompts && self.enter_stage(Stage::Prompt) {
            return Step::Prompt(&attempt.failure);
        }
        if prompts && self.enter_stage(Stage::Answer) {
            self.decision = self.unless_cancelled(&options, || match self.is_retry_approved {
                true => retries.restart_limits(),
                false => Decision::GiveUp(GiveUp::Declined),
            });
        }
        if let (true, Decision::Retry(delay)) = (self.enter_stage(Stage::Notify), self.decision) {
            if options.has_notify {
                run_hook_step!(Step::Notify(&attempt.failure, delay, PhantomData));
            }
        }
        let holds_failure = options.is_cancellable || options.is_durable;
        if self.enter_stage(Stage::Sleep) && !self.decision.gives_up() {
            if options.has_notify || options.is_durable {
                self.decision = recheck_time_limit(self.decision, retries, &options);
            }
            if options.is_attended && self.decision == Decision::Prompt {
                self.stage = Stage::Limits;
                return Step::Rewind;
            }
            if holds_failure && !self.decision.gives_up() {
                return Step::Sleep(self.decision.delay());
            }
        }
        if holds_failure && self.enter_stage(Stage::Wake) && !self.decision.gives_up() {
            self.decision = self.unless_cancelled(&options, || Decision::Resume(Duration::ZERO));
            if options.is_durable && !self.is_cancelled {
                return Step::UpdateRecord(&attempt.failure, RecordUpdate::Attempt);
            }
        }
        let Decision::GiveUp(reason) = self.decision else { return Step::Finish };
        // After a shutdown or a store error, the record stays for the next process.
        let ends_record =
            options.is_durable && !matches!(reason, GiveUp::Cancelled | GiveUp::StoreError);
        if ends_record && self.enter_stage(Stage::RecordGiveUp) {
            return Step::UpdateRecord(&attempt.failure, RecordUpdate::Decision(self.decision));
        }
        let is_resumed =
            options.is_durable && !matches!(self.origin, Origin::Attempt | Origin::Synthetic);
        if is_resumed && self.enter_stage(Stage::ReplaceOutput) {
            return Step::ReplaceOutput(match reason {
                GiveUp::StoreError => RetryError::Store,
                _ => RetryError::GaveUp,
            });
        }
        if self.enter_stage(Stage::GiveUp) {
            attempt.emit_event(retries.failure_count(), self.decision);
            run_hook_step!(Step::GiveUp(&attempt.failure, reason));
        }
        // Only after the hook, so that a crash in the hook does not lose the decision.
        if ends_record && self.enter_stage(Stage::RemoveRecord) {
            return Step::UpdateRecord(&attempt.failure, RecordUpdate::Remove);
        }
        Step::Finish
    }

    /// Counts the failure, and checks the next delay against the limits.
    #[inline(always)]
    fn apply_limits<E>(
        &self,
        failure: &Failure<E>,
        inspection: &Inspection,
        retries: &mut Retries<impl Clock, impl Borrow<Backoff>>,
        options: &mut CallOptions<'_>,
    ) -> Decision {
        #[cfg(all(feature = "durable", not(target_family = "wasm")))]
        if let (true, Origin::Record(resumption)) = (options.is_durable, self.origin) {
            if let Some(decision) = resumption.get_recorded_decision(retries) {
                return decision
                    .unwrap_or_else(|reason| prompt_or_give_up(reason, retries, options));
            }
        }
        let Inspection { is_retried, retry_after, has_progressed, random } = *inspection;
        let verdict = match retry_after {
            _ if !is_retried => Verdict::Done,
            Some(hint) => Verdict::RetryAfter(hint),
            None => self.verdict,
        };
        if has_progressed {
            retries.record_progress();
        }
        retries.record_panic(failure);
        let delays = options.delays.as_deref_mut().map(|delays| delays as _);
        // Only the builder has an `rng`.
        let random = random.filter(|_| !options.is_shared);
        let is_overridden = delays.is_some() || random.is_some();
        let mut overrides = is_overridden.then_some(Overrides { delays, random });
        let delay = match options.is_shared {
            true => retries.record_failure_inline(&verdict, overrides.as_mut()),
            false => retries.record_failure(&verdict, overrides.as_mut()),
        };
        match delay {
            Ok(delay) => Decision::Retry(delay),
            Err(reason) => prompt_or_give_up(reason, retries, options),
        }
    }

    #[inline(always)]
    fn withdraw_budget(
        &self,
        decision: Decision,
        retries: &mut Retries<impl Clock, impl Borrow<Backoff>>,
        options: &CallOptions<'_>,
    ) -> Decision {
        let decision = match (decision, options.budget) {
            _ if options.is_cancellable && self.is_cancelled => decision,
            (Decision::Retry(_), Some(budget)) if !budget.withdraw(&retries.clock) => {
                prompt_or_give_up(GiveUp::Budget, retries, options)
            }
            _ => decision,
        };
        #[cfg(all(feature = "durable", not(target_family = "wasm")))]
        if let (true, Origin::Record(resumption)) = (options.is_durable, self.origin) {
            return resumption.adjust_decision(decision, retries);
        }
        decision
    }

    #[inline(always)]
    fn unless_cancelled(
        &self,
        options: &CallOptions<'_>,
        decide: impl FnOnce() -> Decision,
    ) -> Decision {
        if options.is_cancellable && self.is_cancelled {
            Decision::GiveUp(GiveUp::Cancelled)
        } else {
            decide()
        }
    }
}

/// An attended call prompts when it reaches a limit.
#[inline(always)]
fn prompt_or_give_up<C>(
    reason: GiveUp,
    retries: &Retries<C, impl Borrow<Backoff>>,
    options: &CallOptions<'_>,
) -> Decision {
    if options.is_attended && reason != GiveUp::Permanent && !retries.is_virtual_limit_reached() {
        Decision::Prompt
    } else {
        Decision::GiveUp(reason)
    }
}

/// The time that the hooks took counts against the time limit.
#[inline(always)]
fn recheck_time_limit(
    decision: Decision,
    retries: &mut Retries<impl Clock, impl Borrow<Backoff>>,
    options: &CallOptions<'_>,
) -> Decision {
    match (decision, retries.start_delay(decision.delay().unwrap_or_default())) {
        (Decision::Resume(_), Ok(delay)) => Decision::Resume(delay),
        (_, Ok(delay)) => Decision::Retry(delay),
        (_, Err(reason)) => prompt_or_give_up(reason, retries, options),
    }
}
