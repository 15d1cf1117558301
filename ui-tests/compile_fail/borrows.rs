//! Borrow checker errors. Each attempt borrows the parameters, as a loop body does.

#![allow(dead_code)]

use retry_core::retry;

#[retry] //~ previous iteration
fn consume_iterator(jobs: impl Iterator<Item = u8>) -> Option<u8> {
    jobs.max() //~ list_jobs_in_keep_or_fresh
}

#[retry] //~ previous iteration | cloning
fn consume_option(name: Option<String>) -> Option<usize> {
    name.map(|name| name.len()) //~ list_name_in_keep_or_fresh
}

#[retry]
fn mutate_immutable_parameter(counts: Vec<u8>) -> Option<()> {
    counts[0] += 1; //~ twice: mutable
    None
}

#[retry]
async fn mutate_immutable_parameter_async(counts: Vec<u8>) -> Option<()> {
    counts[0] += 1; //~ twice: mutable
    None
}

macro_rules! format_literal {
    ($text:literal) => {
        Some(format!($text))
    };
}

#[derive(Clone, Debug)]
struct Count(u8);

impl Count {
    #[retry(fresh(self))] //~ cannot borrow `self`
    fn increment_and_format(mut self) -> Option<String> {
        self.0 += 1;
        format_literal!("{self:?}")
    }
}

fn main() {}
