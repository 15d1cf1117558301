//! Shared options that are invalid for a function that inherits them. Each error spans that function.

#![allow(dead_code)]

use retry_core::retry;

struct Client(u8);

#[retry(timeout = 1s)]
impl Client {
    #[retry]
    fn inherit_timeout(&self) -> Option<()> { //~ `inherit_timeout` inherits `timeout` | async fn
        None
    }

    #[retry]
    async fn return_foreign_error(&self) -> Result<(), std::fmt::Error> { //~ error = ..
        Ok(())
    }

    #[retry]
    async fn return_unit(&self) {} //~ return a `Result` or an `Option`
}

#[retry(when = |_| self.0 > 0)]
impl Client {
    #[retry]
    fn create_client() -> Result<Self, ()> { //~ `create_client` inherits `when` | `self`
        Err(())
    }

    #[retry]
    fn return_option(&self) -> Option<()> { //~ does not return `Result`
        None
    }
}

#[retry(keep(cursor))] //~ `cursor` | not a parameter of any
mod pages {
    #[retry_core::retry]
    fn get_first_page() -> Option<()> {
        None
    }
}

#[retry(max_atempts = 3)] //~ max_attempts
impl Client {
    #[retry]
    fn send_request(&self) {}

    #[retry]
    fn read_response(&self) {}
}

const POLICY: retry_core::Backoff = retry_core::Backoff::standard().max_attempts(3);

#[retry(backoff = POLICY, classify = |_| retry_core::Verdict::Done)]
impl Client {
    #[retry(initial = 1ms)] //~ does not apply to the `backoff` schedule
    fn override_initial(&self) {}

    #[retry(retry_after = |_| None)] //~ express it in the `Verdict`
    fn add_retry_after(&self) {}

    #[retry(when = |_| true)] //~ `when` cannot be combined with the shared `classify`
    fn add_predicate(&self) {}

    #[retry]
    #[retry]
    fn stack_attributes(&self) {} //~ would multiply
}

#[retry(delays(1s, 2s))]
impl Client {
    #[retry(constant(1s))] //~ drops its limit | `delays`
    fn override_delay_list(&self) {}

    #[retry(max_attempts = 10)] //~ `max_attempts` is 10 | `delays`
    fn exceed_delay_count(&self) {}
}

#[retry(factor = 0.5)] //~ `inherit_invalid_factor` | at least 1
impl Client {
    #[retry]
    fn inherit_invalid_factor(&self) {}
}

#[retry(catch_panics = true)]
impl Client {
    #[retry]
    fn return_nested_result(&self) -> Result<Result<(), ()>, ()> { //~ directly inside | on the function itself
        Ok(Err(()))
    }

    #[retry]
    fn return_vector(&self) -> Vec<u8> {
        Vec::new()
    }
}

fn main() {}
