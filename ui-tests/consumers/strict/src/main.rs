//! Uses every option under the strictest lints that users enable. CI also runs clippy on it.

#![forbid(unsafe_code, incomplete_include, non_camel_case_types, unreachable_code)]
#![deny(warnings, unused, rust_2018_idioms, unreachable_pub, unused_qualifications, unused_results)]
#![deny(clippy::pedantic, clippy::nursery, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

use std::convert::Infallible;
use std::io;
use std::time::Duration;

use retry_core::{Answer, Backoff, Budget, Cancel, Failure, Verdict, retry, retrying};

static CANCEL: Cancel = Cancel::new();
static BUDGET: Budget = Budget::new(10);

#[derive(Clone, Default)]
struct Client {
    backoff: Backoff,
    notification_count: u32,
}

fn log_error(error: &io::Error, delay: Duration) {
    eprintln!("{error} {delay:?}");
}

const fn decline_retry<R>(_: &Failure<io::Error>) -> Answer<R> {
    Answer::GiveUp
}

impl Client {
    #[retry(backoff = self.backoff, timeout = 5s, cancel = &CANCEL, budget = &BUDGET, attempt = n,
        when = |error| error.kind() != io::ErrorKind::NotFound, until = |text| !text.is_empty(),
        retry_after = |_| None, notify = async |_, _| self.notification_count += std::future::ready(1).await,
        on_give_up = |failure, reason| eprintln!("{failure} {reason}"), attended = decline_retry, fresh(path, self.backoff),
        map_err = |error, reason| io::Error::new(error.kind(), format!("{reason}")))]
    async fn fetch_path(&mut self, mut path: String) -> io::Result<String> {
        const SEPARATOR: char = '/';
        path.push(SEPARATOR);
        self.notification_count += std::future::ready(n).await;
        Ok(path)
    }

    #[retry(delays(1ms, 2ms), notify = log_error, attended, cancel = &CANCEL, fresh(self))]
    fn into_clients(self) -> io::Result<Vec<Self>> {
        Ok(vec![self; "1".parse().map_err(io::Error::other)?])
    }
}

#[retry(max_attempts = 3, classify = classify_outcome, progress = self.notification_count, on_recover = |_| ())]
impl Client {
    #[retry(interrupt(&CANCEL, error = 1), timeout(1s, error = 2))]
    async fn echo_text(&mut self, text: &str) -> Result<String, u8> {
        self.notification_count += std::future::ready(1).await;
        Ok(text.into())
    }
}

const fn classify_outcome(outcome: &Result<String, u8>) -> Verdict {
    if outcome.is_ok() { Verdict::Done } else { Verdict::Retry }
}

async fn sum_top_items(mut stack: Vec<u8>) -> Option<u8> {
    let top = retrying!(max_attempts = 2, keep(stack), || stack.pop())?;
    retrying!(interrupt = std::future::pending::<()>(), fresh(stack), async || -> Option<u8> {
        std::future::ready(stack.pop()?.checked_add(top)).await
    })
    .await
}

#[retry(constant(1ms), max_elapsed = 1s, final_attempt, reset_after = 1m, sleep = std::thread::sleep,
    until(|value| *value > 0, error = 1), on_discard = |error| errors.push(error), fallback = |_, _| Ok(0))]
fn parse_or_default(text: &str, errors: &mut Vec<u8>) -> Result<u8, u8> {
    text.parse().map_err(|_| 2)
}

#[rustfmt::skip]
#[retry]
fn get_first_char(text: &str) -> Option<char> { text.chars().next() }

#[retry(linear(initial = initial_delay, max_attempts = attempt_limit, jitter = full))]
fn print_delay(initial_delay: Duration, attempt_limit: u8) {
    println!("{initial_delay:?}");
}

#[retry(fibonacci(initial = 1ms, max_elapsed = 1s))]
fn return_iterator(count: u8) -> Option<impl Iterator<Item = u8>> {
    Some(0..count.checked_sub(1)?)
}

#[retry(forever)]
async fn parse_forever(text: &str) -> Result<Infallible, std::num::ParseIntError> {
    loop {
        let _: u8 = std::future::ready(text.parse()).await?;
    }
}

#[retry(forever(initial = 1ms), notify = |_, _| std::process::abort())]
fn run_daemon() -> ! {
    std::process::exit(0)
}

#[retry(max_attempts = 2, on_give_up = |_, _| ())]
async fn return_infallible() -> Infallible {
    std::future::pending().await
}

#[retry(keep(seen))]
async fn use_owned_parameters(
    text: String,
    name: String,
    mut seen: Vec<u8>,
    count: Option<&mut u8>,
) -> Option<String> {
    seen.push(*count?);
    std::future::ready(name.len() < seen.len()).await.then_some(text)
}

#[retry(forever)]
async fn run_async_daemon() -> ! {
    loop {
        std::future::pending::<()>().await;
    }
}

#[cfg(feature = "all")]
#[retry(max_attempts = 3, attended, durable = format!("job {number}"), attempt = n, cancel = &CANCEL)]
async fn run_durable_job(number: u32) -> io::Result<u32> {
    std::future::ready(Ok(number + n)).await
}

fn main() -> io::Result<()> {
    let mut client = Client::default();
    assert_eq!(pollster::block_on(client.fetch_path("a".into()))?, "a/");
    assert_eq!(client.into_clients()?[0].notification_count, 1);
    assert_eq!(pollster::block_on(Client::default().echo_text("a")), Ok("a".into()));
    assert_eq!(pollster::block_on(sum_top_items(vec![1, 2])), Some(3));
    assert_eq!(
        (get_first_char("x"), return_iterator(3).map(Iterator::count)),
        (Some('x'), Some(2))
    );
    assert_eq!(parse_or_default("7", &mut Vec::new()), Ok(7));
    print_delay(Duration::ZERO, 1);
    drop((
        use_owned_parameters("a".into(), "b".into(), Vec::new(), None),
        parse_forever("1"),
        return_infallible(),
        run_async_daemon(),
    ));
    #[cfg(feature = "all")]
    drop(run_durable_job(1));
    run_daemon()
}
