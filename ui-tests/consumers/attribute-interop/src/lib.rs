//! The supported ways to combine `#[retry]` with other crates' attributes. Each program in
//! `examples/` is a combination that must not compile.

#![cfg(test)]

use std::sync::atomic::{AtomicU32, Ordering};

use retry_core::{retry, retrying};
use wasm_bindgen::prelude::wasm_bindgen;

#[retry(constant(0s), attempt = n)]
#[wasm_bindgen]
pub async fn run_exported_function() -> Option<u32> {
    (n == 3).then_some(n)
}

#[wasm_bindgen]
pub struct Exported;

#[wasm_bindgen]
impl Exported {
    pub async fn run_exported_method(&self) -> Option<u32> {
        retrying!(constant(0s), attempt = n, async || (n == 3).then_some(n)).await
    }
}

#[test]
fn wasm_bindgen_exports_are_retried() {
    assert_eq!(
        [
            pollster::block_on(run_exported_function()),
            pollster::block_on(Exported.run_exported_method())
        ],
        [Some(3); 2]
    );
}

struct Disk;

#[mockall::automock]
trait Store {
    fn get_value(&self) -> Option<u32>;
}

impl Store for Disk {
    #[retry(constant(0s), attempt = n)]
    fn get_value(&self) -> Option<u32> {
        (n == 3).then_some(n)
    }
}

#[mockall::automock]
impl Disk {
    fn get_size(&self) -> Option<u32> {
        retrying!(constant(0s), attempt = n, || (n == 3).then_some(n))
    }
}

#[test]
fn automock_retries_the_implementation_and_not_the_mock() {
    assert_eq!([Disk.get_value(), Disk.get_size()], [Some(3); 2]);
    let mut mock = MockDisk::new();
    mock.expect_get_size().once().return_const(None);
    assert_eq!(mock.get_size(), None);
}

#[retry(constant(0s, max_attempts = 3), attempt = n)]
#[rstest::rstest]
#[case(2)]
#[case(3)]
fn rstest_case_is_retried(#[case] passing_attempt: u32) {
    assert_eq!(n, passing_attempt);
}

#[maybe_async::maybe_async]
#[retry(constant(0s), attempt = n)]
async fn run_maybe_async() -> Option<u32> {
    (n == 3).then_some(n)
}

#[test]
fn maybe_async_function_is_retried() {
    #[cfg(feature = "blocking")]
    assert_eq!(run_maybe_async(), Some(3));
    #[cfg(not(feature = "blocking"))]
    assert_eq!(pollster::block_on(run_maybe_async()), Some(3));
}

static LOOKUP_COUNT: AtomicU32 = AtomicU32::new(0);

/// Fails for the key 0.
#[retry(constant(0s, max_attempts = 3))]
#[cached::macros::cached]
fn look_up_value(key: u32) -> Result<u32, ()> {
    LOOKUP_COUNT.fetch_add(1, Ordering::SeqCst);
    key.checked_sub(1).ok_or(())
}

#[test]
fn retry_above_cached_retries_inside_the_cache() {
    let take_lookup_count = || LOOKUP_COUNT.swap(0, Ordering::SeqCst);
    assert_eq!((look_up_value(0), take_lookup_count()), (Err(()), 3));
    assert_eq!((look_up_value(1), take_lookup_count()), (Ok(0), 1));
    assert_eq!((look_up_value(1), take_lookup_count()), (Ok(0), 0));
}
