//! Bodies and hooks that would lose or duplicate data between attempts.

#![allow(dead_code, unused_mut, unused_variables, unused_assignments)]

use std::collections::VecDeque;
use std::mem::{self, take};
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use retry_core::{Cancel, Verdict, retry, retrying};

fn send_value<T>(_: T) -> Option<()> {
    None
}

#[derive(Clone, Default)]
struct Logger {
    batch: Vec<u8>,
    queue: VecDeque<u8>,
    pending: Option<u8>,
    shared: Arc<Mutex<Vec<u8>>>,
    session: Option<Arc<Mutex<u8>>>,
    token: u8,
}

impl Logger {
    fn refresh_token(&mut self) {}

    #[retry]
    fn take_batch(&mut self) -> Option<()> {
        send_value(take(&mut self.batch)) //~ `take` removes data from `self.batch` | fresh(self.batch) | keep(self.batch)
    }

    #[retry]
    async fn replace_batch(&mut self) -> Option<()> {
        send_value(mem::replace(&mut self.batch, Vec::new())) //~ fresh(self.batch)
    }

    #[retry]
    fn swap_batch(&mut self) -> Option<()> {
        let mut batch = Vec::new();
        mem::swap(&mut batch, &mut self.batch); //~ fresh(self.batch)
        send_value(batch)
    }

    #[retry(fresh(self.batch))]
    fn drain_unlisted_field(&mut self) -> Option<()> {
        send_value(self.queue.drain(..)) //~ fresh(self.queue)
    }

    #[retry]
    fn split_batch(&mut self) -> Option<()> {
        send_value(self.batch.split_off(1)) //~ fresh(self.batch)
    }

    #[retry]
    fn pop_item_in_macro(&mut self) -> Option<()> {
        send_value(vec![self.queue.pop_front()]) //~ `pop_front` | fresh(self.queue)
    }

    #[retry]
    fn take_option(&mut self) -> Option<()> {
        send_value(self.pending.take()) //~ fresh(self.pending)
    }

    #[retry]
    fn pop_item_through_guard(&self) -> Option<()> {
        let mut guard = self.shared.lock().unwrap();
        send_value(guard.pop()) //~ keep(self.shared) | fresh(*guard)
    }

    #[retry]
    fn pop_item_in_loop(&mut self) -> Option<()> {
        for _ in 0..2 {
            send_value(self.token)?;
            self.batch.pop(); //~ fresh(self.batch)
        }
        Some(())
    }

    #[retry]
    fn pop_item_before_returning_failure(&mut self) -> Option<()> {
        let outcome = send_value(self.token);
        self.batch.pop(); //~ fresh(self.batch)
        outcome
    }

    #[retry(until = |value| *value > 0)]
    fn pop_return_value(&mut self) -> Option<u8> {
        self.batch.pop() //~ fresh(self.batch)
    }

    #[retry]
    fn take_batch_through_mapped_lock(&self) -> Result<(), ()> {
        send_value(take(&mut *self.shared.lock().map_err(drop)?)).ok_or(()) //~ keep(self.shared)
    }

    #[retry]
    fn take_value_in_match_arm(&mut self) -> Option<()> {
        match &mut self.pending {
            Some(value) => send_value(take(value)), //~ fresh(self.pending)
            None => Some(()),
        }
    }

    #[retry]
    fn take_destructured_field(&mut self) -> Option<()> {
        let Self { batch, .. } = self;
        send_value(take(batch)) //~ fresh(self.batch)
    }

    #[retry(fresh(self.batch))]
    fn take_parent_of_fresh_field(&mut self) -> Option<()> {
        send_value(take(self)) //~ fresh(self)
    }

    #[retry(fresh(self), keep(self.token))] //~ both cover `self.token`
    fn keep_field_of_fresh_place(&mut self) {
        self.token += 1;
    }

    #[retry(fresh(self.session))] //~ no effect | `Arc`
    fn restore_shared_pointer(&mut self) -> Option<()> {
        *self.session.as_ref()?.lock().ok()? += 1;
        None
    }

    #[retry(fresh(self), classify = |_| { self.token += 1; Verdict::Retry })] //~ fresh_places_are_read_only
    fn assign_field_in_classify(&mut self) -> u16 {
        self.token.into()
    }

    #[retry(fresh(self.batch), until = |_| { self.refresh_token(); true })] //~ fresh_places_are_read_only
    fn borrow_self_mutably_in_until(&mut self) -> usize {
        self.batch.len()
    }
}

struct Worker {
    stop: Cancel,
}

impl Worker {
    async fn run_job(&mut self) -> Option<()> {
        None
    }

    #[retry(interrupt = self.stop.cancelled())] //~ give_it_an_owned_future
    async fn borrow_self_in_interrupt(&mut self) -> Option<()> {
        self.run_job().await
    }
}

struct Context<'a> {
    output: &'a mut Vec<u8>,
}

#[retry]
fn mutate_struct_field(context: Context<'_>) -> Option<()> {
    context.output.push(1); //~ list_context_in_keep_or_fresh
    None
}

#[retry]
async fn mutate_tuple_field(pair: (&mut Vec<u8>, u8)) -> Option<()> {
    pair.0.push(pair.1); //~ list_pair_in_keep_or_fresh
    None
}

#[retry(fresh(atomic, counted, optional))]
fn restore_shared_pointers(
    atomic: Arc<Mutex<u8>>, //~ no effect | remove it from `fresh(..)`
    counted: Rc<Mutex<u8>>, //~ no effect
    optional: Option<Arc<Mutex<u8>>>, //~ no effect
) -> Option<()> {
    send_value((atomic.lock(), counted.lock(), optional.is_some()))
}

type Output<'a> = &'a mut Vec<u8>;

#[retry(fresh(output), until = |_| output.is_empty())]
fn read_aliased_reference(output: Output<'_>) -> usize { //~ behind an alias
    output.len()
}

#[retry(keep(offset))]
async fn assign_to_copy(mut offset: usize) -> Option<()> { //~ gets a copy | `keep`
    async move { offset += 1 }.await;
    None
}

#[retry(keep(rest))]
fn advance_copied_slice(mut rest: &[u8]) -> Option<()> { //~ gets a copy | `keep`
    use std::io::Read;
    (move || rest.read_exact(&mut [0]).ok())()
}

#[derive(Clone, Copy)]
struct Counter(u8);

impl Counter {
    fn increment(&mut self) {
        self.0 += 1;
    }
}

fn remove_items_in_blocks(mut batch: Vec<u8>, mut counter: Counter, mut offset: usize) {
    retrying!(|| send_value(take(&mut batch))); //~ fresh(batch) | keep(batch)
    retrying!(|| send_value(batch.pop())); //~ fresh(batch)
}

fn mutate_copy_in_hook(mut counter: Counter) {
    drop(retrying!(notify = |_, _| counter.increment(), async move || send_value(()))); //~ remove_move
}

fn mutate_kept_copy_in_body(mut offset: usize) {
    retrying!(keep(offset), move || send_value(offset += 1)); //~ remove_move
}

fn reassign_fresh_reference<'a>(mut cursor: &'a mut u8, mut other: Option<&'a mut u8>) {
    retrying!(fresh(cursor), || { cursor = other.take()?; Some(()) }); //~ another target
}

fn copy_root_of_fresh_field(mut counter: Counter) {
    retrying!(fresh(counter.0), || send_value(counter)); //~ cannot move or copy
}

#[retry(fresh(pair.0))]
fn mutate_unlisted_field(pair: (&mut Vec<u8>, &mut Vec<u8>)) -> Option<()> { //~ `&mut` | keep(..)
    pair.0.push(1);
    pair.1.push(1);
    None
}

#[retry(keep(total), sleep = |_| async move { total += 1 })]
async fn mutate_copied_parameter_in_hook(mut total: u8) -> Option<()> { //~ gets a copy
    send_value(total)
}

fn main() {}
