//! The steps between a failed attempt and the next one, and the options that select them.

use core::marker::PhantomData;
use core::time::Duration;

use super::decision::Decision;
use super::failed_attempt::PanicRule;
use super::return_kind::ReturnKind;
use crate::backoff::Delays;
use crate::{Budget, Failure, GiveUp, RetryError};

/// A point at which the caller of the handler runs a hook. It may ignore a step.
// An explicit tag is faster to match than a niche.
#[repr(u8)]
pub enum Step<'a, K: ReturnKind> {
    /// Run `when` and `retry_after` on the error if there is one, and read `progress`.
    Inspect(Option<&'a K::Error>, &'a mut Inspection, PhantomData<K>),
    /// Set `is_cancelled` if a signal has been triggered.
    CheckCancelled,
    UpdateRecord(&'a Failure<K::Error>, RecordUpdate),
    /// Ask the attendant, and pass the reply to `set_answer`.
    Prompt(&'a Failure<K::Error>),
    Notify(&'a Failure<K::Error>, Duration, PhantomData<K>),
    /// Sleep while the failure is held, and set `is_cancelled` if a signal ends the sleep.
    Sleep(Option<Duration>),
    /// A durable call gives up without an attempt. Pass an output for this error to `replace_output`.
    ReplaceOutput(RetryError),
    GiveUp(&'a Failure<K::Error>, GiveUp),
    /// The handler has returned to an earlier step.
    Rewind,
    /// There are no more steps.
    Finish,
}

/// A change to a durable call's record.
#[derive(Clone, Copy)]
pub enum RecordUpdate {
    /// The call has decided what follows a failure, and has not yet run the hooks for that.
    Decision(Decision),
    /// An attempt is about to start.
    Attempt,
    /// The call has ended.
    Remove,
}

/// The results of the hooks in [`Step::Inspect`].
pub struct Inspection {
    pub is_retried: bool,
    pub retry_after: Option<Duration>,
    pub has_progressed: bool,
    /// A number from the builder's `rng`.
    pub(crate) random: Option<u64>,
}

impl Inspection {
    pub(super) const DEFAULT: Self =
        Self { is_retried: true, retry_after: None, has_progressed: false, random: None };
}

/// The options of a call that its `Backoff` does not hold.
#[derive(Default)]
pub struct CallOptions<'a> {
    pub is_attended: bool,
    pub is_cancellable: bool,
    pub is_durable: bool,
    /// Whether a hook can run between choosing a delay and sleeping.
    pub has_notify: bool,
    /// Whether the steps run in code that functions share, where inlining adds little size.
    pub is_shared: bool,
    pub panic_rule: PanicRule,
    pub budget: Option<&'a Budget>,
    pub delays: Option<&'a mut dyn Delays>,
}
