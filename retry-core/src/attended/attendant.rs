//! The process-wide handler for `attended` without a value.

use core::convert::Infallible;
use core::fmt::Display;
use std::string::ToString;
use std::sync::{Arc, PoisonError, RwLock};

use super::blocking_task::BlockingTask;
use super::question::Question;
use super::terminal;
use crate::Answer;
use crate::sanitize::Sanitized;

type Attendant = Arc<dyn Fn(&Question) -> Answer<Infallible> + Send + Sync>;

static ATTENDANT: RwLock<Option<Attendant>> = RwLock::new(None);

/// Sets `attendant` as the handler for every `attended` without a value in this process, instead of
/// the terminal or the state directory. A later call replaces it.
///
/// It runs on a new thread for each question, so it may block.
///
/// ```
/// use retry_core::{Answer, retry, set_attendant};
///
/// #[retry(attended, attempt = n)]
/// fn deploy() -> Result<u32, &'static str> {
///     if n < 3 { Err("locked") } else { Ok(n) }
/// }
///
/// set_attendant(|question| match question.failure.as_str() {
///     "locked" => Answer::Retry,
///     _ => Answer::GiveUp,
/// });
/// assert_eq!(deploy(), Ok(3));
/// ```
pub fn set_attendant(attendant: impl Fn(&Question) -> Answer<Infallible> + Send + Sync + 'static) {
    *ATTENDANT.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(attendant));
}

#[cfg(feature = "durable")]
pub(crate) fn has_attendant() -> bool {
    ATTENDANT.read().unwrap_or_else(PoisonError::into_inner).is_some()
}

/// Returns the attendant's answer, or `None` if `set_attendant` has not been called.
pub(crate) async fn ask_attendant(question: &Question) -> Option<Answer<Infallible>> {
    let attendant = ATTENDANT.read().unwrap_or_else(PoisonError::into_inner).clone()?;
    let owned_question = question.clone();
    Some(match BlockingTask::spawn(move || attendant(&owned_question)) {
        Ok(task) => task.join().await,
        Err(error) => question
            .log_and_give_up(format_args!("failed to spawn the attendant's thread: {error}")),
    })
}

/// Asks the attendant if one is set, and otherwise prompts on the terminal.
pub fn prompt_operator(
    function: &'static str,
    attempts: u32,
    failure: &dyn Display,
) -> impl Future<Output = Answer<Infallible>> + use<> {
    let failure = Sanitized(failure).to_string();
    let question = Question { function, failure, attempts };
    // Boxed, so that it does not enlarge the caller's future.
    std::boxed::Box::pin(async move {
        match ask_attendant(&question).await {
            Some(answer) => answer,
            None => terminal::prompt_for_answer(&question)
                .await
                .unwrap_or_else(|error| question.log_and_give_up(error)),
        }
    })
}
