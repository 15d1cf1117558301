//! Return types whose failures the retry loop cannot detect.

#![allow(dead_code)]

use retry_core::retry;

#[retry]
fn return_bool() -> bool { //~ until
    false
}

type BoolAlias = bool;

#[retry]
async fn return_bool_alias() -> BoolAlias { //~ until
    false
}

#[retry(until = |poll| poll.is_ready())]
fn return_poll() -> std::task::Poll<u8> { //~ `Poll` | Retries
    std::task::Poll::Pending
}

#[retry]
fn return_control_flow() -> std::ops::ControlFlow<()> { //~ until
    std::ops::ControlFlow::Break(())
}

#[retry]
fn return_exit_code() -> std::process::ExitCode { //~ until
    std::process::ExitCode::FAILURE
}

#[retry]
fn return_optional_result() -> Option<Result<(), ()>> { //~ until
    None
}

#[retry]
fn return_type_parameter<T: Default>() -> T { //~ until
    T::default()
}

#[retry]
async fn return_associated_type<F: Future>(start: fn() -> F) -> F::Output { //~ until
    start().await
}

#[retry]
fn return_future() -> impl Future<Output = Option<()>> { //~ async fn | retrying!
    std::future::ready(None)
}

#[retry(catch_panics = false)]
fn return_integer() -> u8 { //~ never be retried
    0
}

struct Response(u16);

#[retry]
async fn return_struct() -> Response { //~ until | classify | catch_panics = true
    Response(502)
}

#[retry(when = |_| true)]
fn return_nested_result() -> Result<Result<u8, ()>, ()> { //~ until | `?` flattens
    Ok(Err(()))
}

#[retry(forever)]
fn return_result_iterator() -> impl Iterator<Item = Result<u8, ()>> { //~ catch_panics = true
    std::iter::empty()
}

struct Job<Out>(fn() -> Out);

impl<Out> Job<Out> {
    #[retry]
    fn return_impl_parameter(&self) -> Out { //~ catch_panics = true
        self.0()
    }
}

#[retry(map_err = |error, _| error)] //~ `map_err` | Result
fn set_map_err_on_option() -> Option<()> {
    None
}

#[retry(timeout = 1s)] //~ From<retry_core::RetryError>
async fn return_generic_error<E>(error: fn() -> E) -> Result<(), E> {
    Err(error())
}

fn main() {}
