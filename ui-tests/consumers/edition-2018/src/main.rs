//! Built on the 2018 and 2021 editions, where closures capture and temporaries drop differently.

#![deny(warnings)]

use std::cell::RefCell;
use std::future::Future;
use std::rc::Rc;

use retrying::retry;

#[derive(Clone)]
struct Client {
    name: String,
    call_count: u32,
}

impl Client {
    #[retry(crate = retrying, constant(1ms), attempt = n, notify = |_, _| self.call_count += 10)]
    async fn format_name(&mut self, suffix: String) -> Result<String, u32> {
        self.call_count += 1;
        if n < 3 {
            Err(n)
        } else {
            Ok(suffix.into_boxed_str().into_string() + &self.name)
        }
    }

    #[retry(crate = retrying, constant(1ms))]
    async fn borrow_name(&self) -> Option<&str> {
        Some(&self.name)
    }
}

/// The tail expression's borrow outlives the body's local variables, but not the parameter.
#[retry(crate = retrying, constant(1ms), attempt = n, fresh(cell))]
fn get_length(cell: RefCell<Vec<u8>>) -> Option<usize> {
    cell.borrow_mut().push(0);
    Some(cell.borrow().len()).filter(|_| n == 3)
}

/// On the 2018 edition the attempt captures all of `client`, not only `client.call_count`.
#[retry(crate = retrying, constant(1ms), attempt = n)]
async fn add_call_count(client: Client, cell: RefCell<u32>) -> Option<u32> {
    *cell.borrow_mut() += client.call_count;
    Some(*cell.borrow()).filter(|_| n == 2)
}

/// On these editions the body of an `unsafe fn` needs no `unsafe` block.
#[retry(crate = retrying, constant(1ms))]
unsafe fn read_pointer(pointer: *const u8) -> Option<u8> {
    Some(*pointer)
}

/// These editions drop tail temporaries later. None may hold the error across the sleep.
#[retry(crate = retrying, constant(1ms), attempt = n)]
async fn return_non_send_error() -> Result<u32, Rc<u32>> {
    Some(n).filter(|_| n == 2).ok_or_else(Rc::default)
}

#[retry(crate = retrying, constant(1ms), when = |_| true)]
async fn return_non_send_error_with_hook() -> Result<u32, Rc<u32>> {
    return_non_send_error().await
}

fn block_on_send<T>(future: impl Future<Output = T> + Send) -> T {
    pollster::block_on(future)
}

fn main() {
    assert_eq!(block_on_send(return_non_send_error_with_hook()), Ok(2));
    let mut client = Client { name: "b".into(), call_count: 0 };
    assert_eq!(pollster::block_on(client.format_name("a".into())), Ok("ab".into()));
    assert_eq!((pollster::block_on(client.borrow_name()), client.call_count), (Some("b"), 23));
    assert_eq!(pollster::block_on(add_call_count(client, RefCell::default())), Some(46));
    assert_eq!(get_length(RefCell::default()), Some(1));
    assert_eq!(unsafe { read_pointer(&7) }, Some(7));
}
