//! Option values that must persist across attempts or calls, but are temporaries or constants.

#![allow(dead_code)]

use retry_core::{Budget, Cancel, retry};

const BUDGET: Budget = Budget::new(1);
const STOP: Cancel = Cancel::new();

#[retry(budget = &BUDGET)] //~ static
fn use_const_budget() -> Option<()> {
    None
}

#[retry(cancel = &crate::STOP)] //~ static
async fn use_const_cancel() -> Option<()> {
    None
}

const SHARED_STATE: (Budget, Cancel) = (BUDGET, STOP);

#[retry(budget = &SHARED_STATE.0)] //~ static
fn use_const_field() -> Option<()> {
    None
}

#[retry(interrupt = SHARED_STATE.1.cancelled())] //~ static
async fn use_future_from_const() -> Option<()> {
    None
}

#[retry(budget = &state.lock().unwrap().0)] //~ dropped while borrowed
fn borrow_budget_from_guard(state: &std::sync::Mutex<(Budget, u8)>) -> Option<()> {
    None
}

#[retry(cancel = stop.lock().unwrap())] //~ hold a lock
fn use_guard_as_signal(stop: &std::sync::Mutex<Cancel>) -> Option<()> {
    None
}

#[retry(progress = received)] //~ always equal | counter.get()
fn use_reference_as_progress(received: &std::cell::Cell<u64>) -> Option<()> {
    None
}

#[retry(progress = received.clone())] //~ always equal
fn use_rc_as_progress(received: &std::rc::Rc<std::cell::Cell<u64>>) -> Option<()> {
    None
}

#[retry(progress = || 1)] //~ progress = bytes_received
fn use_closure_as_progress() -> Option<()> {
    None
}

#[retry(progress = offset, fresh(offset))] //~ never change | keep
fn use_fresh_parameter_as_progress(mut offset: u64) -> Option<u64> {
    offset += 1;
    Some(offset)
}

struct Client;

impl Client {
    const STOP: Cancel = Cancel::new();

    #[retry(cancel = Self::STOP)] //~ static
    fn use_associated_const(&self) -> Option<()> {
        None
    }
}

#[retry(durable = "upload {day}")] //~ format!("upload {day}")
fn use_unformatted_key(day: &str) -> Option<&str> {
    Some(day)
}

#[retry(budget = &Budget::new(2))] //~ each call | static
fn create_budget_per_call() {}

#[retry(budget = &Budget::new(2).refund(0.5))] //~ each call | static
fn configure_budget_per_call() {}

#[retry(budget = std::sync::Arc::new(Budget::new(2)))] //~ each call | static
fn create_arc_budget_per_call() {}

fn main() {}
