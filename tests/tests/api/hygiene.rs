//! The expansion works whatever names are in scope around it.

use retry_core::{Backoff, Budget, Cancel};

use crate::support::{Service, block_on_send};

#[allow(dead_code, non_upper_case_globals, non_camel_case_types, unused_macros)]
mod shadowed_prelude {
    #![no_implicit_prelude]

    struct Result;
    struct Ok;
    struct Err;
    struct Some;
    struct None;
    struct Option;
    struct Duration;
    struct bool {}
    struct u32 {}
    mod std {}
    mod core {}
    mod retry_core {}

    /// Defines each name as a constant, which breaks a `let` of that name, and as a method of every
    /// type, which takes precedence over a method call that borrows its receiver.
    macro_rules! define_conflicting_names {
        ($($name:ident)*) => {
            $(const $name: u8 = 0;)*

            #[allow(clippy::new_ret_no_self, clippy::wrong_self_convention, reason = "generated names")]
            trait ConflictingMethods: ::core::marker::Sized {
                $(fn $name(self) {})*
            }
            impl<T> ConflictingMethods for T {}
        };
    }
    // `build.rs` lists the words in the macro's source. The variables below have the prefix
    // `test_`, and methods are called by path, so that they do not conflict themselves.
    ::core::include!(::core::concat!(::core::env!("OUT_DIR"), "/macro_words.rs"));

    const POLICY: u8 = 7;

    macro_rules! matches {
        () => {};
    }

    #[::retry_core::retry(constant(1us, max_attempts = 5), when = |_| true, until = |_| true, timeout = 1h,
        fresh(test_text, test_buffer), notify = |_, _| (), on_give_up = |_, _| (),
        retry_after = |_| ::core::option::Option::None, attended = |_| ::retry_core::Answer::GiveUp,
        cancel = ::core::future::pending::<()>(), map_err = |test_error, _| test_error)]
    pub async fn call_async(
        test_service: &super::Service,
        mut test_text: ::std::string::String,
        test_buffer: &mut ::std::string::String,
    ) -> crate::support::TestResult<(u8, usize)> {
        let __failed = POLICY;
        ::std::string::String::push(&mut test_text, '!');
        ::std::string::String::push(test_buffer, '!');
        super::Service::call(test_service)?;
        ::core::result::Result::Ok((__failed, ::std::string::String::len(&test_text)))
    }

    #[::retry_core::retry(backoff = test_policy, max_delay = 1us, jitter = full, max_attempts = 9, max_elapsed = 1h,
        final_attempt, reset_after = 1m, classify = |_| ::retry_core::Verdict::Done,
        progress = super::Service::call_count(test_service), on_recover = |_| (), cancel = test_cancel,
        budget = test_budget, attended, attempt = test_attempt)]
    pub fn call_blocking(
        test_service: &super::Service,
        test_policy: &::retry_core::Backoff,
        test_cancel: &::retry_core::Cancel,
        test_budget: &::retry_core::Budget,
    ) -> ::core::primitive::u32 {
        test_attempt
    }

    #[::retry_core::retry(delays(1h, 1h), until(|_| false, error = ::retry_core::RetryError::NotReady),
        sleep = |_| (), on_discard = |_| (), fallback = |_, _| ::core::result::Result::Ok(9))]
    pub fn poll_with_fallback() -> ::core::result::Result<u8, ::retry_core::RetryError> {
        ::core::result::Result::Ok(0)
    }

    pub async fn run_block(test_service: &super::Service) -> crate::support::TestResult {
        let mut test_count = 0;
        ::retry_core::retrying!(
            delays = [1us, 1us],
            fresh(test_count),
            sleep = async |_| (),
            async || {
                test_count += 1;
                super::Service::call(test_service)
            }
        )
        .await
    }

    #[::retry_core::retry(forever(reset_after = 1s), durable = "never called", interrupt = test_cancel,
        attempt = test_attempt, notify = async |_, _| ())]
    pub async fn run_daemon(test_cancel: &::retry_core::Cancel) {
        let _ = test_attempt;
    }
}

#[test]
fn expansion_is_independent_of_the_enclosing_scope() {
    let (service, mut buffer) = (Service::failing_twice(), String::new());
    let result = block_on_send(shadowed_prelude::call_async(&service, String::new(), &mut buffer));
    assert_eq!((result, buffer.as_str()), (Ok((7, 1)), "!"));

    let (policy, cancel, budget) = (Backoff::standard(), Cancel::new(), Budget::new(1));
    assert_eq!(shadowed_prelude::call_blocking(&service, &policy, &cancel, &budget), 1);
    assert_eq!(shadowed_prelude::poll_with_fallback(), Ok(9));
    assert_eq!(block_on_send(shadowed_prelude::run_block(&Service::failing_twice())), Ok(3));
}

mod facade {
    pub use retry_core as retrying;
}

#[test]
fn crate_option_accepts_a_re_exported_runtime() {
    macro_rules! apply_retry {
        ($schedule:meta, $catch:expr, $function:item) => {
            #[$crate::hygiene::facade::retrying::retry(crate = $crate::hygiene::facade::retrying, $schedule, catch_panics = $catch)]
            $function
        };
    }
    apply_retry!(
        constant(0s),
        false,
        fn call_service(service: &Service) -> Option<u32> {
            service.call().ok()
        }
    );
    assert_eq!(call_service(&Service::failing_twice()), Some(3));
}
