//! Invalid uses of `retrying!` and the builder.

#![allow(dead_code)]

use retry_core::{Backoff, Verdict, retrying};

async fn increment_count(count: &mut u8) -> Result<(), ()> {
    *count += 1;
    Err(())
}

fn use_invalid_blocks(text: String) {
    retrying!(max_attempts = 3, |attempt| None::<u8>); //~ no parameters | attempt = n
    retrying!(max_attempts = 3); //~ ends with a closure
    retrying!(keep(text), || "1".parse::<u8>()); //~ no effect on `text`
    retrying!(timeout = 1s, || None::<u8>); //~ async
    retrying!(|| text.is_empty()); //~ until
    retrying!(|| async { None::<u8> }); //~ async move ||
}

fn mutate_moved_captures(mut notify_count: u8, mut reason: Option<retry_core::GiveUp>) {
    retrying!(on_give_up = |_, value| _ = reason.insert(value), move || None::<u8>); //~ remove `move`
    retrying!(notify = |_, _| notify_count += 1, async move || None::<u8>); //~ a copy of `notify_count` | remove `move`
}

async fn borrow_capture_mutably(mut count: u8) {
    let _ = Backoff::standard().retry(async || increment_count(&mut count).await); //~ retrying!
}

fn chain_conflicting_methods() {
    let retry = || Backoff::standard().retry(|| "1".parse::<u8>());
    let _ = retry().when(|_| true).classify(|_| Verdict::Done); //~ `classify` replaces
    let _ = retry().classify(|_| Verdict::Done).retry_after(|_| None); //~ `classify` replaces
    let (stop, budget) = (retry_core::Cancel::new(), retry_core::Budget::new(1));
    let _ = retry().cancel(&stop).cancel(&stop); //~ one `cancel`
    let _ = retry().budget(&budget).budget(&budget); //~ one `budget`
}

fn spawn_builder() {
    fn spawn_future<F: Future<Output: Send>>(_: F) {}
    spawn_future(Backoff::standard().retry(|| async { "1".parse::<u8>() })); //~ .into_future()
}

fn return_nested_result() {
    let _ = Backoff::standard().retry(|| Ok::<_, ()>("1".parse::<u8>())).when(|_| true).call(); //~ twice: InnerResultNeedsUntilOrClassify
}

async fn return_nested_result_async() {
    let _ = Backoff::standard().retry(|| async { Ok::<_, ()>("1".parse::<u8>()) }).await; //~ twice: InnerResultNeedsUntilOrClassify
}

fn main() {}
