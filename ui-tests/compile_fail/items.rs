//! Items that `#[retry]` does not support.

#![allow(dead_code)]

use retry_core::retry;

#[retry] //~ function
struct Client;

#[retry] //~ each `fn`
impl Client {
    fn send_request(&self) {}
}

#[retry] //~ function
type Callback = fn();

#[retry]
const fn evaluate_const() -> Option<()> { //~ remove `const`
    None
}

trait Store {
    #[retry]
    fn get_value(&self) -> Option<()>; //~ each implementation
}

fn main() {}
