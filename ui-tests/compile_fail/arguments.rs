//! Parameters that cannot be passed to each attempt with their original value.

#![allow(dead_code, unused_variables, unused_assignments, unused_mut)]

use retry_core::retry;

use std::fs::File;
use std::io::Read;
use std::sync::{Arc, mpsc};

struct Connection;

type RangeRef<'a> = &'a mut std::ops::Range<u8>;

fn consume_value<T>(_: T) -> Option<()> {
    None
}

#[retry]
fn advance_offset(mut offset: u64) -> Option<()> { //~ keep(offset) | fresh(offset)
    offset += 1;
    None
}

#[retry]
fn move_non_clone_value(connection: Connection) -> Option<()> { //~ not `Clone` | retrying! | build the value in the body
    consume_value(connection)
}

struct RequestBuilder;

impl RequestBuilder {
    async fn send(self) -> Option<()> {
        None
    }
}

#[retry]
async fn send_request_builder(request: RequestBuilder) -> Option<()> { //~ try_clone() | build the request in the body
    request.send().await
}

#[retry(fresh(source))]
fn restore_non_clone_reader(mut source: impl Read) -> Option<()> { //~ not `Clone` | keep
    source.read_exact(&mut [0]).ok()
}

#[retry]
fn capture_sender(sender: mpsc::Sender<()>) -> Option<()> { //~ fresh | channel stays open
    std::thread::spawn(move || sender.send(())).join().ok()?.ok()
}

#[retry]
fn drop_sender(sender: mpsc::Sender<()>) -> Option<()> { //~ fresh | channel stays open
    drop(sender);
    None
}

#[retry]
fn move_without_implicit_clone<T: Clone>(
    generic: T, //~ fresh
    shared: Arc<u8>, //~ `shared` is moved | fresh(shared) | &shared
    optional: Option<Arc<u8>>, //~ fresh
) -> Option<()> {
    consume_value((generic, shared, optional))
}

#[retry]
fn use_mutable_references(
    reader: &mut impl Read, //~ `reader` is a `&mut` | fresh(reader) | keep(reader) | as for a connection
    writer: &mut dyn std::io::Write, //~ fresh(writer) | keep(writer)
    list: &mut Vec<u8>, //~ fresh(list) | keep(list)
    bytes: &mut [u8], //~ keep(bytes)
    optional: Option<&mut Box<dyn Read>>, //~ keep(optional)
    pinned: std::pin::Pin<&mut impl Future>, //~ keep(pinned)
    alias: RangeRef<'_>, //~ fresh | keep | resets
    (destructured, _): (&mut &[u8], u8), //~ fresh | keep | resets
    unused: &mut Vec<u8>,
) -> Option<()> {
    consume_value((reader, writer, list, bytes, optional, pinned, alias, destructured))
}

type FileAlias = File;

#[retry]
fn use_stateful_readers(
    owned: File, //~ keep | rewind
    shared: &FileAlias, //~ keep | rewind
    socket: &std::net::TcpStream, //~ keep | rewind
    input: std::io::Stdin, //~ keep | rewind
    pointer: std::rc::Rc<File>, //~ keep | rewind
    pointer_ref: &Arc<File>, //~ keep | rewind
    optional: Option<&File>, //~ keep | rewind
    option_ref: &Option<std::net::TcpStream>, //~ keep | rewind
) -> Option<()> {
    consume_value((&owned, shared, socket, &input, &pointer, pointer_ref, &optional, option_ref))
}

#[retry]
fn move_file(file: File) -> Option<()> { //~ not `Clone` | pass `&file`
    consume_value(file)
}

#[retry]
fn move_mutable_parameter(mut connection: Connection) -> Option<()> { //~ keep(connection) | also moves `connection` | retrying!
    consume_value(connection)
}

#[retry(keep(connection))]
fn move_kept_parameter(mut connection: Connection) -> Option<()> { //~ moves it | `&mut` | retrying!
    consume_value(connection)
}

#[retry]
fn bind_by_ref_mut(ref mut list: Vec<u8>) -> Option<u8> { //~ keep(list) | fresh(list)
    list.pop()
}

#[retry]
#[track_caller] //~ remove it
fn get_caller_line() -> Option<u32> {
    Some(std::panic::Location::caller().line())
}

#[retry(keep(missing))] //~ `missing` is not a parameter | `connection`
fn keep_unknown_parameter(connection: Connection) -> Option<()> {
    None
}

#[retry(keep(connection), fresh(connection))] //~ both
fn keep_and_restore_parameter(connection: Connection) -> Option<()> {
    None
}

#[retry(fresh(writer, bytes, total, file, count))]
fn restore_unsupported_types(
    writer: &mut dyn std::io::Write, //~ not `Clone` | keep
    bytes: &mut [u8], //~ not `Clone` | keep
    total: &std::cell::Cell<u8>, //~ has no effect
    file: Arc<File>, //~ keep | rewind
    count: u8, //~ has no effect
) -> Option<()> {
    consume_value((writer, bytes, total, file, count))
}

#[retry(fresh(file))]
fn restore_nested_shared_reference(
    file: &mut &File, //~ has no effect
) -> Option<u64> {
    std::io::copy(file, &mut std::io::sink()).ok()
}

#[retry(fresh(list))] //~ the body does not use
fn restore_unused_parameter(list: &mut Vec<u8>) -> Option<()> {
    None
}

struct Logger {
    connection: Connection,
    batch: Vec<u8>,
    shared: Arc<std::sync::Mutex<Vec<u8>>>,
}

impl Logger {
    #[retry(fresh(self.connection))] //~ not `Clone`
    fn restore_non_clone_field(&mut self) {}

    #[retry(fresh(self.shared))] //~ has no effect
    fn restore_shared_field(&mut self) {}

    #[retry(fresh(self.batch[index]))] //~ fresh(self.field)
    fn restore_indexed_element(&mut self, index: usize) {}

    #[retry(fresh(self.batch), progress = self.batch.len())] //~ never change
    fn restore_progress_value(&mut self) {}

    #[retry(fresh(self.batch.len()))] //~ fresh(self.field)
    fn restore_method_result(&mut self) {}
}

#[retry(attempt = n)] //~ another name
fn shadow_parameter(n: u32) -> Option<()> {
    None
}

fn main() {}
