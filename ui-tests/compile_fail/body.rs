//! Type errors in the body or in an option's value are reported at the user's source line.

#![allow(dead_code)]

use retry_core::retry;

#[retry]
fn assign_mismatched_type() -> Result<u8, ()> {
    let _: u8 = "text"; //~ u8
    Ok(0)
}

#[retry]
async fn return_mismatched_type() -> Result<u8, ()> {
    Ok("text") //~ u8
}

#[retry]
async fn propagate_inconvertible_error() -> Result<u8, ()> {
    Ok("1".parse::<u8>()?) //~ ParseIntError
}

#[retry(when = |error| error.len())] //~ bool
fn use_non_bool_predicate() -> Result<u8, String> {
    Ok(0)
}

#[retry(initial = u8::MAX)] //~ Duration
fn use_integer_delay() -> Result<u8, String> {
    Ok(0)
}

fn main() {}
