//! Compares functions with and without the attribute. When the first attempt succeeds, both must
//! produce the same values, types, string literals and drop order.

use std::any::type_name_of_val;
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fmt::{Debug, Write};
use std::sync::{Arc, mpsc};

use retry_core::retry;

use crate::support::{DropTracker, Log, block_on_send, yield_now};

/// Defines one test per `name(parameters) { body } with (options) on (arguments);` entry.
/// Each test runs the body as a blocking and as an async function.
macro_rules! define_differential_tests {
    ($log:ident; $($name:ident $parameters:tt $body:block $(with $options:tt)? on $arguments:tt;)*) => {$(
        #[test]
        fn $name() {
            macro_rules! collect_log {
                ($attribute:meta) => {{
                    #[$attribute]
                    fn call_blocking $parameters -> Option<impl Debug> $body
                    #[$attribute]
                    async fn call_async $parameters -> Option<impl Debug> $body

                    let $log = Log::default();
                    $log.push(format!("{:?}", call_blocking $arguments.unwrap()));
                    $log.push(format!("{:?}", block_on_send(call_async $arguments).unwrap()));
                    $log.lines()
                }};
            }
            assert_eq!(collect_log!(retry $($options)?), collect_log!(inline));
        }
    )*};
}

struct Header {
    length: u64,
    _magic: [u8; 24],
}

/// A transaction that rolls back unless it was committed.
#[derive(Clone)]
struct Transaction(Log, Cell<bool>);

impl Transaction {
    fn commit(&self) {
        self.1.set(true);
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        self.0.push(if self.1.get() { "committed" } else { "rolled back" });
    }
}

fn get_capacity(queue: VecDeque<u8>) -> usize {
    queue.capacity()
}

define_differential_tests! { log;
    unused_arguments_drop_in_order(_a: DropTracker, _: DropTracker, _c: DropTracker) { Some(()) }
        on (log.track_drop("a"), log.track_drop("b"), log.track_drop("c"));

    used_arguments_drop_in_order(a: DropTracker, _: DropTracker, (b, _): (DropTracker, DropTracker), c: DropTracker) { Some([c.1, b.1, a.1]) }
        on (log.track_drop("a"), log.track_drop("_"), (log.track_drop("b"), log.track_drop("rest")), log.track_drop("c"));

    tuple_field_combined_with_a_reference_keeps_its_drop_order((a, text): (DropTracker, &str), b: DropTracker) { Some((a.1, b.1, text.len())) }
        on ((log.track_drop("a"), "text"), log.track_drop("b"));

    locals_and_temporaries_drop_before_arguments(a: DropTracker, log: Log) {
        let _local = log.track_drop("local");
        Some((log.track_drop("temporary").1, a.1))
    } on (log.track_drop("a"), log.clone());

    early_return_keeps_the_drop_order(a: DropTracker, log: Log) {
        let _local = log.track_drop("local");
        if a.1 == "a" {
            return Some(log.track_drop("temporary").1);
        }
        None
    } on (log.track_drop("a"), log.clone());

    kept_argument_keeps_its_drop_order(a: DropTracker, mut b: DropTracker, c: DropTracker) {
        b.1 = "changed";
        Some([a.1, b.1, c.1])
    } with (keep(b)) on (log.track_drop("a"), log.track_drop("b"), log.track_drop("c"));

    committed_transaction_is_not_rolled_back(transaction: Transaction) { transaction.commit(); Some(()) }
        on (Transaction(log.clone(), Cell::new(false)));

    argument_keeps_its_type(header: Header, name: impl AsRef<str> + Send, count: Option<&mut u8>) {
        let types = [type_name_of_val(&header), type_name_of_val(&name), type_name_of_val(&count)];
        Some((header.length, size_of_val(&header), types))
    } on (Header { length: 5, _magic: [0; 24] }, "name", Some(&mut 1));

    reference_count_is_unchanged(shared: Arc<u8>) { Some((shared.count_ones(), Arc::strong_count(&shared))) }
        on (Arc::new(7));

    channel_has_no_extra_sender(sender: mpsc::Sender<u8>) { Some(sender.send(1).is_err()) }
        on (mpsc::channel().0);

    moved_argument_keeps_its_capacity(queue: VecDeque<u8>) { Some(get_capacity(queue)) }
        on (VecDeque::with_capacity(100));

    fresh_argument_keeps_its_capacity(mut queue: VecDeque<u8>) { queue.push_back(1); Some(queue.capacity()) }
        with (fresh(queue)) on (VecDeque::with_capacity(100));

    moved_string_keeps_its_heap_address((text, address): (String, usize)) {
        let moved = text;
        Some(moved.as_ptr() as usize == address)
    } on ({ let text = String::from("text"); let address = text.as_ptr() as usize; (text, address) });

    mutation_through_a_cell_is_visible(cell: RefCell<String>) {
        cell.borrow_mut().push('!');
        Some(cell.into_inner())
    } on (RefCell::new("a".into()));

    shadowing_binding_drops_independently(name: String, log: Log) {
        let name = log.track_drop(if name.is_empty() { "empty" } else { "named" });
        drop(name);
        log.push("after");
        Some(())
    } on ("a".into(), log.clone());
}

#[derive(Clone, Debug)]
struct Api(u8);

fn increment_counter(mut api: impl std::borrow::BorrowMut<Api>) {
    api.borrow_mut().0 += 1;
}

macro_rules! format_route {
    ($path:literal) => {
        $path.to_owned()
    };
}

/// Defines a method whose `self` the attribute renames. Its string literals also contain `self`.
macro_rules! define_method {
    ($(#[$attribute:meta])? $name:ident, $($receiver:tt)*) => {
        impl Api {
            $(#[$attribute])?
            async fn $name($($receiver)* self) -> Option<Vec<String>> {
                self.0 += 1;
                yield_now().await;
                let path = "/users/{self}";
                assert_eq!(path, "/users/{self}");
                let mut texts = vec!["{self}".into(), format_route!("/{self}"), stringify!(self.0).into()];
                texts.push(format!("{self:?} {{self}} {} {:?}", "{self}", self.0,));
                write!(texts[0], "{self:?}").ok()?;
                increment_counter(self);
                Some(texts)
            }
        }
    };
}

define_method!(render_without_retry, &mut);
define_method!(#[retry] render_reborrowed, &mut);
define_method!(
    #[retry(fresh(self))]
    render_cloned,
    mut
);

#[test]
fn renaming_self_changes_no_string_literal() {
    let expected = block_on_send(Api(1).render_without_retry());
    assert_eq!(block_on_send(Api(1).render_reborrowed()), expected);
    assert_eq!(block_on_send(Api(1).render_cloned()), expected);
}
