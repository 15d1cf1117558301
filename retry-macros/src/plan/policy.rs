//! Plans the schedule and the limits as a sequence of `Backoff` setters.

use std::time::Duration;

use proc_macro2::Span;

use crate::parse::options::get_value;
use crate::parse::options::{Access, Expression, Jitter, Number, Options, Schedule, Setting};

pub struct PolicyPlan {
    pub schedule: BaseSchedule,
    /// In the order in which they must be applied.
    pub setters: Vec<Setter>,
    /// Whether every value is a literal, so that the policy is a constant.
    pub is_constant: bool,
    /// Whether the policy may time the first attempt, so that its state must exist before that.
    pub may_need_start: bool,
}

pub enum BaseSchedule {
    Standard,
    Exponential,
    Constant,
    Linear,
    Fibonacci,
    LiteralDelays(Vec<Number<Duration>>),
    /// Delays that a `Backoff` cannot hold, and that the call reads from an iterator.
    ComputedDelays {
        span: Span,
        source: DelaySource,
        is_restartable: bool,
    },
    /// A `backoff` value, which is copied so that no borrow or lock guard is held.
    Copied(Expression),
    /// An unmodified `const` or `static`, which the call borrows.
    Borrowed(Expression),
}

pub enum DelaySource {
    List(Vec<Number<Duration>>),
    Iterable(Expression),
}

pub enum Setter {
    Initial(Number<Duration>),
    Factor(Number<f64>),
    Step(Number<Duration>),
    InheritLimits(Expression),
    Jitter(Jitter),
    Forever,
    MaxDelay(Number<Duration>),
    MaxAttempts(Number<i128>),
    MaxElapsed(Number<Duration>),
    ResetAfter(Number<Duration>),
    FinalAttempt,
    ForeverCap,
}

impl Setter {
    fn is_constant(&self) -> bool {
        match self {
            Self::Initial(duration)
            | Self::Step(duration)
            | Self::MaxDelay(duration)
            | Self::MaxElapsed(duration)
            | Self::ResetAfter(duration) => duration.literal.is_some(),
            Self::Factor(float) | Self::Jitter(Jitter::Fraction(float)) => float.literal.is_some(),
            Self::MaxAttempts(count) => count.literal.is_some(),
            Self::InheritLimits(_) => false,
            Self::Jitter(Jitter::Full) | Self::Forever | Self::FinalAttempt | Self::ForeverCap => {
                true
            }
        }
    }
}

impl PolicyPlan {
    /// Moves the policy's options out of `options`.
    pub fn new(options: &mut Options) -> Self {
        let is_attended_only = options.is_attended_only();
        let has_iterator = has_delay_iterator(options);
        let is_restartable = options.forever.is_some()
            || options.attended.is_some()
            || options.progress.is_some()
            || options.reset_after.is_some()
            || options.inherited_limits.is_some();
        let setters = take_setters(options);
        let schedule = match options.schedule.take() {
            None if is_attended_only => BaseSchedule::LiteralDelays(Vec::new()),
            None => BaseSchedule::Standard,
            Some(Setting { source, value }) => {
                let span = source.span();
                let computed =
                    |source| BaseSchedule::ComputedDelays { span, source, is_restartable };
                match value {
                    Schedule::Exponential => BaseSchedule::Exponential,
                    Schedule::Constant => BaseSchedule::Constant,
                    Schedule::Linear => BaseSchedule::Linear,
                    Schedule::Fibonacci => BaseSchedule::Fibonacci,
                    Schedule::DelayList(list) if has_iterator => computed(DelaySource::List(list)),
                    Schedule::DelayList(list) => BaseSchedule::LiteralDelays(list),
                    Schedule::DelayIterator(iterable) => computed(DelaySource::Iterable(iterable)),
                    Schedule::Backoff(policy) if is_item(&policy) && setters.is_empty() => {
                        BaseSchedule::Borrowed(policy)
                    }
                    Schedule::Backoff(policy) => BaseSchedule::Copied(policy),
                }
            }
        };
        let is_constant = setters.iter().all(Setter::is_constant)
            && !has_iterator
            && !matches!(schedule, BaseSchedule::Copied(_) | BaseSchedule::Borrowed(_));
        let is_timed =
            |setter: &Setter| matches!(setter, Setter::MaxElapsed(_) | Setter::ResetAfter(_));
        let may_need_start = !is_constant || setters.iter().any(is_timed);
        Self { schedule, setters, is_constant, may_need_start }
    }

    pub fn has_delay_iterator(&self) -> bool {
        matches!(self.schedule, BaseSchedule::ComputedDelays { .. })
    }
}

pub fn is_item(expression: &Expression) -> bool {
    expression.access == Access::Value && expression.root_item().is_some()
}

pub fn has_delay_iterator(options: &Options) -> bool {
    match get_value(&options.schedule) {
        Some(Schedule::DelayList(list)) => list.iter().any(|delay| delay.literal.is_none()),
        schedule => matches!(schedule, Some(Schedule::DelayIterator(_))),
    }
}

fn take_setters(options: &mut Options) -> Vec<Setter> {
    fn take_value<T>(setting: &mut Option<Setting<T>>) -> Option<T> {
        setting.take().map(|setting| setting.value)
    }
    let setters = [
        take_value(&mut options.initial).map(Setter::Initial),
        take_value(&mut options.factor).map(Setter::Factor),
        take_value(&mut options.step).map(Setter::Step),
        take_value(&mut options.inherited_limits).map(Setter::InheritLimits),
        take_value(&mut options.jitter).map(Setter::Jitter),
        take_value(&mut options.forever).map(|_| Setter::Forever),
        take_value(&mut options.max_delay).map(Setter::MaxDelay),
        take_value(&mut options.max_attempts).map(Setter::MaxAttempts),
        take_value(&mut options.max_elapsed).map(Setter::MaxElapsed),
        take_value(&mut options.reset_after).map(Setter::ResetAfter),
        take_value(&mut options.final_attempt).map(|()| Setter::FinalAttempt),
        options.keeps_forever_cap.then_some(Setter::ForeverCap),
    ];
    setters.into_iter().flatten().collect()
}
