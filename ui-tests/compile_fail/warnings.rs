//! The expansion preserves the compiler's warnings about the user's code.

#![deny(unused_mut, unused_variables, unused_must_use)]
#![allow(dead_code)]

use retry_core::retry;

#[retry]
async fn declare_unused_parameter(name: String) -> Option<()> { //~ name
    None
}

#[retry]
fn declare_unused_reference(count: &mut u8) -> Option<()> { //~ count
    None
}

#[retry(keep(name))]
fn declare_unused_mut(mut name: String) -> Option<usize> { //~ mutable
    Some(name.len())
}

#[retry]
async fn declare_unused_local() -> Option<()> {
    let local = 1; //~ local
    None
}

#[retry(attempt = number)] //~ number
fn declare_unused_attempt() -> Option<()> {
    None
}

fn main() {}
