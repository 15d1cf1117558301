//! The reference model: the events that the documented rules predict for a scenario.

use std::collections::HashSet;
use std::time::Duration;

use retry_core::GiveUp;

use super::scenario::{
    Attempt, FailureKind, Jitter, LINEAR_STEP_SECONDS, Scenario, Schedule, SignalTiming,
};
use crate::support::secs;

const DEFAULT_MAX_ELAPSED: Duration = Duration::from_secs(900);
const DEFAULT_MAX_RETRY_AFTER_SECONDS: u64 = 900;
const DEFAULT_MAX_DELAY_SECONDS: u64 = 60;
const DEFAULT_MAX_PANICS: u32 = 5;
const BUDGET_PROBE_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Debug, PartialEq)]
pub enum Event {
    Attempt { start_time: Duration },
    Notify(FailureKind, Duration),
    GiveUp(FailureKind, GiveUp),
    Sleep(Duration),
    Discard(FailureKind),
    MapErr(FailureKind, GiveUp),
    Fallback(FailureKind, GiveUp),
    Recover { attempt_count: u32 },
    Return { result: Result<(), FailureKind>, time: Duration },
    BudgetBalance { token_tenths: u32 },
}

/// A rule that a scenario exercised. The tests compare these to detect vacuous passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Coverage {
    GiveUp(GiveUp),
    Signal(SignalTiming),
    JitterShortenedDelay,
    JitterLengthenedDelay,
    JitterLengthenedHint,
    FinalAttempt,
    ResetUnderLimit,
    ElapsedAfterHook,
}

/// Returns the events that `scenario` must produce, and adds the exercised rules to `coverage`.
///
/// The rules only bound a delay with jitter, so its value within the bounds comes from `actual`.
pub fn predict_events(
    scenario: &Scenario,
    actual: &[Event],
    coverage: &mut HashSet<Coverage>,
) -> Vec<Event> {
    let mut model = Model {
        scenario,
        actual,
        coverage,
        events: Vec::new(),
        now: Duration::ZERO,
        max_elapsed_start: Duration::ZERO,
        first_failure_time: Duration::ZERO,
        schedule_index: 0,
        panic_count: 0,
        is_final_attempt: false,
        budget: TokenBucket { token_count: scenario.token_count, empty_since: None },
    };
    let result = model.run_attempts();
    model.finish_call(result)
}

struct Model<'a> {
    scenario: &'a Scenario,
    actual: &'a [Event],
    coverage: &'a mut HashSet<Coverage>,
    events: Vec<Event>,
    now: Duration,
    max_elapsed_start: Duration,
    first_failure_time: Duration,
    schedule_index: u32,
    panic_count: u32,
    is_final_attempt: bool,
    budget: TokenBucket,
}

impl Model<'_> {
    /// Returns the last failure and the reason if the call gives up.
    fn run_attempts(&mut self) -> Result<(), (FailureKind, GiveUp)> {
        if self.scenario.is_cancelled_before_call {
            self.coverage.insert(Coverage::Signal(SignalTiming::BeforeCall));
            return Err((FailureKind::Interrupted, GiveUp::Cancelled));
        }
        for (attempt_index, attempt) in self.scenario.attempts.iter().enumerate() {
            self.events.push(Event::Attempt { start_time: self.now });
            self.now += secs(attempt.duration);
            self.check_signal(attempt, SignalTiming::DuringAttempt)
                .map_err(|reason| (FailureKind::Interrupted, reason))?;
            self.record_failure(attempt);
            self.handle_failure(attempt, attempt_index)
                .map_err(|reason| (attempt.failure, reason))?;
        }
        self.events.push(Event::Attempt { start_time: self.now });
        Ok(())
    }

    fn record_failure(&mut self, attempt: &Attempt) {
        let scenario = self.scenario;
        let default_threshold = scenario.get_max_delay().unwrap_or(0).max(60);
        let reset_threshold =
            scenario.reset_after.or(scenario.forever.then_some(default_threshold));
        if reset_threshold.is_some_and(|threshold| attempt.duration >= threshold) {
            self.coverage.extend((!scenario.forever).then_some(Coverage::ResetUnderLimit));
            self.max_elapsed_start = self.now;
            self.is_final_attempt = false;
            self.panic_count = 0;
            self.schedule_index = 0;
        }
        if attempt.makes_progress {
            self.schedule_index = 0;
        }
        if self.schedule_index == 0 {
            self.first_failure_time = self.now;
        }
        self.panic_count += u32::from(attempt.failure == FailureKind::Panic);
    }

    /// Applies the limits in their documented order of precedence, then notifies and sleeps.
    fn handle_failure(&mut self, attempt: &Attempt, attempt_index: usize) -> Result<(), GiveUp> {
        let scenario = self.scenario;
        if attempt.failure == FailureKind::Permanent {
            return Err(GiveUp::Permanent);
        }
        if scenario.max_attempts == Some(self.schedule_index + 1)
            || scenario.has_default_limits() && self.panic_count == DEFAULT_MAX_PANICS
        {
            return Err(GiveUp::Attempts);
        }
        let deadline = self.get_deadline();
        let remaining_time = deadline.saturating_sub(self.now);
        let bounds =
            scenario.get_delay_bounds(self.schedule_index, attempt.failure, remaining_time);
        let delay = self.find_actual_delay(attempt_index).clamp(bounds.min, bounds.max);
        if self.is_final_attempt || bounds.exceeds_max_retry_after || bounds.hint > remaining_time {
            return Err(GiveUp::Elapsed);
        }
        self.coverage.extend(bounds.classify_jitter(delay));
        let delay = self.fit_delay(delay, deadline).ok_or(GiveUp::Elapsed)?;
        self.check_signal(attempt, SignalTiming::AtAttemptEnd)?;
        if !self.budget.try_withdraw(self.now) {
            return Err(GiveUp::Budget);
        }

        self.events.push(Event::Notify(attempt.failure, delay));
        self.now += secs(attempt.notify_duration);
        let Some(delay) = self.fit_delay(delay, deadline) else {
            self.coverage.insert(Coverage::ElapsedAfterHook);
            return Err(GiveUp::Elapsed);
        };
        self.check_signal(attempt, SignalTiming::DuringNotify)?;
        self.events.extend(scenario.features.sleep.then_some(Event::Sleep(delay)));
        if !delay.is_zero() {
            self.check_signal(attempt, SignalTiming::HalfwayThroughSleep)
                .inspect_err(|_| self.now += delay / 2)?;
        }
        self.now += delay;
        self.schedule_index += 1;
        let is_error = !matches!(attempt.failure, FailureKind::Panic | FailureKind::NotReady);
        if scenario.features.on_discard && is_error {
            self.events.push(Event::Discard(attempt.failure));
        }
        Ok(())
    }

    /// Returns `delay` if it ends by `deadline`. Otherwise only `final_attempt` allows a retry.
    fn fit_delay(&mut self, delay: Duration, deadline: Duration) -> Option<Duration> {
        let remaining_time = deadline.checked_sub(self.now)?;
        if self.scenario.final_attempt && delay >= remaining_time {
            self.coverage.insert(Coverage::FinalAttempt);
            self.is_final_attempt = true;
            return Some(remaining_time);
        }
        (delay <= remaining_time).then_some(delay)
    }

    fn get_deadline(&self) -> Duration {
        match self.scenario.max_elapsed {
            Some(max_elapsed) => self.max_elapsed_start + secs(max_elapsed),
            // The default limit always allows the first retry.
            None if self.scenario.has_default_limits() && self.schedule_index > 0 => {
                self.first_failure_time + DEFAULT_MAX_ELAPSED
            }
            None => Duration::MAX,
        }
    }

    fn check_signal(&mut self, attempt: &Attempt, timing: SignalTiming) -> Result<(), GiveUp> {
        if attempt.signal != Some(timing) {
            return Ok(());
        }
        self.coverage.insert(Coverage::Signal(timing));
        Err(GiveUp::Cancelled)
    }

    /// Returns the delay that the implementation chose after the attempt at `attempt_index`.
    fn find_actual_delay(&self, attempt_index: usize) -> Duration {
        let mut next_events = self
            .actual
            .windows(2)
            .filter_map(|pair| matches!(pair[0], Event::Attempt { .. }).then_some(&pair[1]));
        match next_events.nth(attempt_index) {
            Some(Event::Notify(_, delay)) => *delay,
            Some(Event::Attempt { start_time }) => start_time.saturating_sub(self.now),
            // `Elapsed` takes precedence over these reasons, so the delay was within the limit.
            Some(Event::GiveUp(_, GiveUp::Cancelled | GiveUp::Budget)) => Duration::ZERO,
            _ => Duration::MAX,
        }
    }

    fn finish_call(mut self, result: Result<(), (FailureKind, GiveUp)>) -> Vec<Event> {
        let features = self.scenario.features;
        let mut token_tenths = self.budget.token_count * 10;
        let result = match result {
            Ok(()) => {
                let attempt_count = self.scenario.attempts.len() as u32 + 1;
                self.events.extend((attempt_count > 1).then_some(Event::Recover { attempt_count }));
                token_tenths = (token_tenths + 1).min(self.scenario.token_count * 10);
                Ok(())
            }
            Err((failure, reason)) => self.give_up(failure, reason),
        };
        self.events.push(Event::Return { result, time: self.now });
        if features.has_budget() {
            self.events.push(Event::BudgetBalance { token_tenths });
        }
        if !features.hooks {
            self.events
                .retain(|event| matches!(event, Event::Attempt { .. } | Event::Return { .. }));
        }
        self.events
    }

    fn give_up(&mut self, failure: FailureKind, reason: GiveUp) -> Result<(), FailureKind> {
        let features = self.scenario.features;
        self.coverage.insert(Coverage::GiveUp(reason));
        self.events.push(Event::GiveUp(failure, reason));
        let is_rejected_value = failure == FailureKind::NotReady && features.verdicts;
        let is_error = failure != FailureKind::Panic && !is_rejected_value;
        if features.fallback && is_error {
            self.events.push(Event::Fallback(failure, reason));
            return if reason == GiveUp::Permanent { Err(failure) } else { Ok(()) };
        }
        if features.map_err && is_error {
            self.events.push(Event::MapErr(failure, reason));
            return Err(FailureKind::Mapped);
        }
        Err(failure)
    }
}

impl Scenario {
    fn has_default_limits(&self) -> bool {
        !self.forever && self.max_attempts.is_none() && self.max_elapsed.is_none()
    }

    fn get_max_delay(&self) -> Option<u64> {
        self.max_delay.or(self.forever.then_some(self.initial.max(DEFAULT_MAX_DELAY_SECONDS)))
    }

    /// Returns the delay at `schedule_index`, before `max_delay` and jitter.
    fn get_scheduled_delay(&self, schedule_index: u32) -> Duration {
        const FIBONACCI: [u64; 16] =
            [1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144, 233, 377, 610, 987];
        secs(match self.schedule {
            Schedule::Constant => self.initial,
            Schedule::Linear => self.initial + LINEAR_STEP_SECONDS * u64::from(schedule_index),
            Schedule::Exponential => self.initial << schedule_index,
            Schedule::Fibonacci => self.initial * FIBONACCI[schedule_index as usize],
        })
    }

    fn get_delay_bounds(
        &self,
        schedule_index: u32,
        failure: FailureKind,
        remaining_time: Duration,
    ) -> DelayBounds {
        let max_delay = self.get_max_delay().map_or(Duration::MAX, secs);
        let base = self.get_scheduled_delay(schedule_index).min(max_delay);
        // The largest changes that jitter may make, in quarters.
        let (decrease, increase, hint_increase) = match self.jitter {
            Some(Jitter::Quarters(quarters)) => (quarters, quarters, quarters),
            Some(Jitter::Full) => (4, 0, 2),
            None => (0, 0, 0),
        };
        let scheduled = DelayBounds {
            min: base * (4 - decrease) / 4,
            max: (base * (4 + increase) / 4).min(max_delay),
            ..DelayBounds::from_exact_delay(base)
        };
        // A hint that is no longer than the scheduled delay never ends the call.
        let max_retry_after = self.max_elapsed.unwrap_or(
            self.max_delay.unwrap_or(base.as_secs()).max(DEFAULT_MAX_RETRY_AFTER_SECONDS),
        );
        match failure {
            FailureKind::ExactDelay(delay) => DelayBounds {
                hint: secs(delay),
                exceeds_max_retry_after: self.has_default_limits() && delay > max_retry_after,
                ..DelayBounds::from_exact_delay(secs(delay))
            },
            FailureKind::Transient { hint: Some(requested) } => {
                let is_too_long = requested > max_retry_after;
                let hint = secs(requested.min(max_retry_after));
                let max_jittered_hint =
                    (hint * (4 + hint_increase) / 4).min(secs(max_retry_after)).min(remaining_time);
                DelayBounds {
                    min: scheduled.min.max(hint),
                    without_jitter: base.max(hint),
                    max: scheduled.max.max(hint).max(max_jittered_hint),
                    is_set_by_hint: hint >= scheduled.max,
                    hint,
                    exceeds_max_retry_after: is_too_long && !self.forever,
                }
            }
            _ => scheduled,
        }
    }
}

/// The inclusive range of a delay.
struct DelayBounds {
    min: Duration,
    without_jitter: Duration,
    max: Duration,
    /// The delay that the server requested, or zero.
    hint: Duration,
    /// The hint is at least as long as any delay that the schedule could produce.
    is_set_by_hint: bool,
    exceeds_max_retry_after: bool,
}

impl DelayBounds {
    fn from_exact_delay(delay: Duration) -> Self {
        Self {
            min: delay,
            without_jitter: delay,
            max: delay,
            hint: Duration::ZERO,
            is_set_by_hint: false,
            exceeds_max_retry_after: false,
        }
    }

    fn classify_jitter(&self, delay: Duration) -> Option<Coverage> {
        match delay.cmp(&self.without_jitter) {
            std::cmp::Ordering::Equal => None,
            std::cmp::Ordering::Less => Some(Coverage::JitterShortenedDelay),
            _ if self.is_set_by_hint => Some(Coverage::JitterLengthenedHint),
            _ => Some(Coverage::JitterLengthenedDelay),
        }
    }
}

/// The model of `Budget`.
struct TokenBucket {
    token_count: u32,
    empty_since: Option<Duration>,
}

impl TokenBucket {
    fn try_withdraw(&mut self, now: Duration) -> bool {
        let is_allowed = self.token_count > 0
            || now >= *self.empty_since.get_or_insert(now) + BUDGET_PROBE_INTERVAL;
        self.token_count = self.token_count.saturating_sub(1);
        if is_allowed && self.token_count == 0 {
            self.empty_since = Some(now);
        }
        is_allowed
    }
}
