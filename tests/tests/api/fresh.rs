//! `fresh` restores a `&mut` parameter, a field or a variable unless the attempt succeeds.

use std::future::pending;
use std::mem::take;
use std::pin::Pin;

use async_trait::async_trait;
use retry_core::{Verdict, retry, retrying};
use tokio::time::sleep;

use crate::support::{
    Log, Service, TestError, TestResult, block_on_send, catch_panic, drop_at_each_await,
    panic_silently, poll_then_drop, secs, yield_now,
};

#[test]
fn mutable_reference_is_restored_in_every_type_syntax() {
    type Alias<'a> = &'a mut Vec<u8>;

    #[retry(constant(0s), fresh(reference, alias, optional, absent, pinned, tuple_field, count))]
    async fn call_service(
        reference: &mut Vec<u8>,
        alias: Alias<'_>,
        optional: Option<&mut Vec<u8>>,
        absent: Option<&mut Vec<u8>>,
        pinned: Pin<&mut Vec<u8>>,
        (tuple_field, count): (&mut Vec<u8>, &mut u8),
        service: &Service,
    ) -> TestResult {
        let lists = [
            Some(reference),
            Some(alias),
            optional,
            absent,
            Some(pinned.get_mut()),
            Some(tuple_field),
        ];
        lists.into_iter().flatten().for_each(|list| list.push(1));
        *count += 1;
        service.call()
    }
    let (mut lists, mut count) = ([(); 5].map(|()| vec![9]), 0);
    let [a, b, c, d, e] = &mut lists;
    block_on_send(call_service(
        a,
        b,
        Some(c),
        None,
        Pin::new(d),
        (e, &mut count),
        &Service::failing_twice(),
    ))
    .unwrap();
    assert_eq!((lists, count), ([(); 5].map(|()| vec![9, 1]), 1));
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Logger {
    batch: Vec<u8>,
    flush_count: u32,
}

impl Logger {
    fn take_batch(&mut self) -> usize {
        self.flush_count += 1;
        take(&mut self.batch).len()
    }
}

fn create_logger() -> Logger {
    Logger { batch: vec![1, 2], flush_count: 0 }
}

#[retry(fresh(self.batch), notify = |_, _| log.push(self.batch.len()), on_give_up = |_, _| log.push(self.batch.len()))]
impl Logger {
    #[retry(constant(0s, max_attempts = 2))]
    fn flush(&mut self, service: &Service, log: &Log) -> TestResult<usize> {
        let sent = self.take_batch();
        service.call().map(|_| sent)
    }
}

#[test]
fn field_is_restored_before_hooks_and_return_while_other_fields_persist() {
    let (mut logger, service, log) = (create_logger(), Service::failing(3), Log::default());
    assert_eq!(logger.flush(&service, &log), Err(TestError::Call(2)));
    assert_eq!(logger, Logger { batch: vec![1, 2], flush_count: 2 });
    assert_eq!(logger.flush(&service, &log), Ok(2));
    assert_eq!(logger, Logger { batch: vec![], flush_count: 4 });
    assert_eq!(log.lines(), ["2", "2", "2"]);
}

#[test]
fn self_and_its_fields_are_restored_under_async_trait() {
    #[async_trait]
    trait Sink {
        async fn flush_restoring_self(&mut self, service: &Service) -> TestResult;
        async fn flush_restoring_field(&mut self, service: &Service) -> TestResult;
    }
    #[async_trait]
    impl Sink for Logger {
        #[retry(constant(0s, max_attempts = 2), fresh(self))]
        async fn flush_restoring_self(&mut self, service: &Service) -> TestResult {
            Logger::take_batch(self);
            service.call()
        }

        #[retry(constant(0s, max_attempts = 2), fresh(self.batch))]
        async fn flush_restoring_field(&mut self, service: &Service) -> TestResult {
            self.take_batch();
            service.call()
        }
    }
    let mut logger = create_logger();
    block_on_send(logger.flush_restoring_self(&Service::always_failing())).unwrap_err();
    assert_eq!(logger, create_logger());
    block_on_send(logger.flush_restoring_field(&Service::always_failing())).unwrap_err();
    assert_eq!(logger, Logger { batch: vec![1, 2], flush_count: 2 });
}

/// Returns the final contents of the list `[1]`. Each attempt clears it and evaluates `$outcome`.
macro_rules! get_final_list {
    ($outcome:expr $(, $($options:tt)*)?) => {{
        #[retry(constant(1s, max_attempts = 2), fresh(list), $($($options)*)?)]
        async fn clear_list(list: &mut Vec<u8>) -> TestResult {
            list.clear();
            $outcome
        }
        let mut list = vec![1];
        let _ = retry_core::attempt_async(clear_list(&mut list)).await;
        list
    }};
}

#[tokio::test(start_paused = true)]
async fn every_kind_of_failure_restores_and_success_does_not() {
    assert_eq!(get_final_list!(Ok(1)), [0; 0]);
    assert_eq!(get_final_list!(Err(TestError::Call(1)), when = |_| false), [1]);
    assert_eq!(get_final_list!(panic_silently(())), [1]);
    assert_eq!(get_final_list!(panic_silently(()), catch_panics = false), [1]);
    assert_eq!(get_final_list!(pending().await, timeout = 1s), [1]);
    assert_eq!(get_final_list!(pending().await, interrupt = sleep(secs(1))), [1]);
    assert_eq!(get_final_list!(Ok(1), until = |_| false), [1]);
    assert_eq!(get_final_list!(Ok(1), classify = |_| Verdict::Retry), [1]);
    assert_eq!(get_final_list!(Err(TestError::Call(1)), classify = |_| Verdict::Done), [1]);
}

#[test]
fn hook_mutation_persists_and_the_buffer_keeps_its_capacity() {
    #[retry(constant(0s), fresh(text), notify = |_, _| text.push('!'))]
    fn call_service(text: &mut String, service: &Service) -> TestResult {
        text.push('x');
        service.call()
    }
    let mut text = String::with_capacity(100);
    call_service(&mut text, &Service::failing_twice()).unwrap();
    assert_eq!((text.as_str(), text.capacity()), ("!!x", 100));
}

#[test]
fn retrying_restores_a_value_a_reference_and_a_field() {
    let (mut owned, borrowed, mut logger) = (String::new(), &mut String::new(), create_logger());
    let service = Service::failing_twice();
    let sent_count = retrying!(constant(0s), fresh(owned, borrowed, logger.batch), || {
        owned.push('x');
        borrowed.push('y');
        let sent_count = logger.take_batch();
        service.call().map(|_| sent_count)
    });
    assert_eq!(
        (sent_count, owned.as_str(), borrowed.as_str(), logger.flush_count),
        (Ok(2), "x", "y", 3)
    );
}

#[test]
fn own_fresh_list_extends_the_shared_list() {
    struct Sender(Logger);
    #[retry(constant(0s), fresh(self.0.batch))]
    impl Sender {
        #[retry(fresh(batch_sizes))]
        fn flush(&mut self, batch_sizes: &mut Vec<usize>, service: &Service) -> TestResult {
            batch_sizes.push(self.0.take_batch());
            service.call()
        }
    }
    let mut batch_sizes = Vec::new();
    Sender(create_logger()).flush(&mut batch_sizes, &Service::failing_twice()).unwrap();
    assert_eq!(batch_sizes, [2]);
}

#[test]
fn fresh_variable_type_may_be_inferred_from_the_body() {
    let (mut sum, mut remaining, service) = (None, &[1, 2][..], Service::failing_twice());
    retrying!(constant(0s), fresh(sum, remaining), || {
        sum = Some(sum.unwrap_or(0) + remaining[0]);
        remaining = &remaining[1..];
        service.call()
    })
    .unwrap();
    assert_eq!((sum, remaining), (Some(1), &[2][..]));
}

#[tokio::test(start_paused = true)]
async fn interrupt_during_classify_restores() {
    #[retry(fresh(list), interrupt = sleep(1s), classify = async |_| pending().await)]
    async fn append_item(list: &mut Vec<u8>) -> TestResult {
        list.push(1);
        Ok(1)
    }
    let mut list = Vec::new();
    let cancelled = Err(TestError::Retry(retry_core::RetryError::Cancelled));
    assert_eq!((append_item(&mut list).await, list), (cancelled, vec![]));
}

#[test]
fn rebound_kept_slice_starts_each_attempt_at_index_zero() {
    #[retry(constant(0s), keep(bytes), attempt = n)]
    fn fill_bytes(bytes: &mut [u8]) -> Option<()> {
        let mut bytes = bytes;
        for _ in 0..n {
            bytes[0] = n as u8;
            bytes = &mut bytes[1..];
        }
        (n == 2).then_some(())
    }
    let mut bytes = [0; 3];
    fill_bytes(&mut bytes);
    assert_eq!(bytes, [2, 2, 0]);
}

/// Sends `batch`. The first call hangs.
async fn send_batch(batch: Vec<u8>, service: &Service) -> TestResult<usize> {
    if service.call().is_err() {
        pending::<()>().await;
    }
    Ok(batch.len())
}

impl Logger {
    #[retry(constant(1s), fresh(self.batch))]
    async fn flush_async(&mut self, service: &Service) -> TestResult<usize> {
        send_batch(take(&mut self.batch), service).await
    }

    #[retry(constant(1s), timeout = 1s)]
    async fn flush_with_timeout(&mut self, service: &Service) -> TestResult<usize> {
        self.flush_async(service).await
    }

    #[retry(interrupt = sleep(1s))]
    async fn flush_with_interrupt(&mut self, service: &Service) -> TestResult<usize> {
        self.flush_async(service).await
    }
}

#[tokio::test(start_paused = true)]
async fn field_is_restored_when_the_caller_cancels_the_call() {
    let mut logger = create_logger();
    logger.flush_with_interrupt(&Service::always_failing()).await.unwrap_err();
    assert_eq!(logger.batch, [1, 2]);

    let service = Service::always_failing();
    tokio::select! {
        result = logger.flush_async(&service) => panic!("expected a hang, got {result:?}"),
        () = sleep(secs(1)) => {}
    }
    assert_eq!(logger.batch, [1, 2]);

    assert_eq!(logger.flush_with_timeout(&Service::failing(1)).await, Ok(2));
    assert_eq!(logger.batch, [0; 0]);
}

/// Asserts that `$future` empties `$logger.batch` only if it completes, wherever it is dropped.
macro_rules! assert_restored_on_drop {
    (|$logger:ident, $service:ident| $future:expr) => {
        let result = drop_at_each_await(|poll_limit| {
            let (mut $logger, $service) = (create_logger(), Service::failing_twice());
            let result = poll_then_drop($future, poll_limit);
            let expected: &[u8] = if result.is_some() { &[] } else { &[1, 2] };
            assert_eq!($logger.batch, expected, "dropped after {poll_limit} polls");
            result
        });
        assert_eq!(result, Ok(2));
    };
}

async fn send_after_yield(batch: Vec<u8>, service: &Service) -> TestResult<usize> {
    yield_now().await;
    service.call().map(|_| batch.len())
}

#[test]
fn parameter_is_restored_when_the_future_is_dropped_at_any_await() {
    #[retry(constant(0s), fresh(batch))]
    async fn flush_reference(batch: &mut Vec<u8>, service: &Service) -> TestResult<usize> {
        send_after_yield(take(batch), service).await
    }
    #[retry(constant(0s), fresh(batch))]
    async fn flush_optional(batch: Option<&mut Vec<u8>>, service: &Service) -> TestResult<usize> {
        send_after_yield(batch.map(take).unwrap_or_default(), service).await
    }
    #[retry(constant(0s), fresh(batch))]
    async fn flush_pinned(batch: Pin<&mut Vec<u8>>, service: &Service) -> TestResult<usize> {
        send_after_yield(take(batch.get_mut()), service).await
    }
    #[retry(constant(0s), keep(logger), fresh(logger.batch))]
    async fn flush_field(logger: &mut Logger, service: &Service) -> TestResult<usize> {
        send_after_yield(take(&mut logger.batch), service).await
    }
    assert_restored_on_drop!(|logger, service| flush_reference(&mut logger.batch, &service));
    assert_restored_on_drop!(|logger, service| flush_optional(Some(&mut logger.batch), &service));
    assert_restored_on_drop!(|logger, service| flush_pinned(Pin::new(&mut logger.batch), &service));
    assert_restored_on_drop!(|logger, service| flush_field(&mut logger, &service));
}

#[test]
fn receiver_is_restored_when_the_future_is_dropped_at_any_await() {
    #[async_trait]
    trait Flush {
        async fn flush_whole_receiver(&mut self, service: &Service) -> TestResult<usize>;
        async fn flush_with_async_hooks(&mut self, service: &Service) -> TestResult<usize>;
    }
    #[retry(constant(0s))]
    #[async_trait]
    impl Flush for Logger {
        #[retry(fresh(self))]
        async fn flush_whole_receiver(&mut self, service: &Service) -> TestResult<usize> {
            send_after_yield(take(&mut self.batch), service).await
        }

        #[retry(fresh(self.batch), cancel = pending::<()>(), interrupt = pending::<()>(),
            until = async |_| { yield_now().await; true },
            when = async |_| { yield_now().await; true },
            notify = async |_, _| yield_now().await)]
        async fn flush_with_async_hooks(&mut self, service: &Service) -> TestResult<usize> {
            send_after_yield(take(&mut self.batch), service).await
        }
    }
    assert_restored_on_drop!(|logger, service| logger.flush_whole_receiver(&service));
    assert_restored_on_drop!(|logger, service| logger.flush_with_async_hooks(&service));
}

#[test]
fn retrying_variable_is_restored_when_the_future_is_dropped_at_any_await() {
    assert_restored_on_drop!(|logger, service| retrying!(
        constant(0s),
        fresh(logger.batch),
        async || send_after_yield(take(&mut logger.batch), &service).await
    ));
    assert_restored_on_drop!(|logger, service| retrying!(
        constant(0s),
        fresh(logger),
        async || { send_after_yield(take(&mut logger.batch), &service).await }
    ));
}

#[test]
fn dropping_the_future_during_on_recover_keeps_the_successful_mutation() {
    #[retry(constant(0s), fresh(batch), on_recover = async |_| pending::<()>().await)]
    async fn flush_batch(batch: &mut Vec<u8>, service: &Service) -> TestResult<usize> {
        send_after_yield(take(batch), service).await
    }
    let (mut batch, service) = (vec![1, 2], Service::failing(1));
    assert_eq!(poll_then_drop(flush_batch(&mut batch, &service), 100), None);
    assert_eq!((batch, service.call_count()), (vec![], 2));
}

#[test]
fn panic_in_until_or_classify_restores() {
    #[retry(fresh(batch), until = |_| -> bool { panic_silently("until") })]
    fn flush_with_until(batch: &mut Vec<u8>) -> TestResult<usize> {
        Ok(take(batch).len())
    }
    #[retry(fresh(batch), classify = |_| panic_silently("classify"))]
    async fn flush_with_classify(batch: &mut Vec<u8>) -> TestResult<usize> {
        Ok(take(batch).len())
    }
    let mut batch = vec![1, 2];
    assert_eq!(catch_panic::<&str, _>(|| flush_with_until(&mut batch)), "until");
    assert_eq!(
        catch_panic::<&str, _>(|| block_on_send(flush_with_classify(&mut batch))),
        "classify"
    );
    assert_eq!(batch, [1, 2]);
}

impl Logger {
    #[retry(constant(0s), fresh(self.batch), classify = |_| {
            self.flush_count += 1;
            if self.flush_count < 3 { Verdict::Retry } else { Verdict::Done }
        })]
    fn flush_until_accepted(&mut self) -> usize {
        take(&mut self.batch).len()
    }
}

#[test]
fn classify_may_mutate_a_field_that_is_not_fresh() {
    let mut logger = create_logger();
    assert_eq!(logger.flush_until_accepted(), 2);
    assert_eq!(logger, Logger { batch: vec![], flush_count: 3 });
}

impl Logger {
    #[retry(constant(0s), keep(self.batch))]
    fn send_next_item(&mut self, service: &Service) -> TestResult<Option<u8>> {
        let item = self.batch.pop();
        service.call().map(|_| item)
    }
}

#[test]
fn keep_accepts_a_field_and_a_retrying_variable() {
    assert_eq!(create_logger().send_next_item(&Service::failing(1)), Ok(Some(1)));

    let (mut hosts, service) = (vec!["c", "b", "a"], Service::failing(1));
    let host = retrying!(constant(0s), keep(hosts), || {
        let host = hosts.pop();
        service.call().map(|_| host)
    });
    assert_eq!((host, hosts), (Ok(Some("b")), vec!["c"]));
}

#[test]
fn shared_keep_and_fresh_skip_functions_without_the_parameter() {
    struct Repository;
    #[retry(constant(0s), keep(statements), fresh(rows))]
    impl Repository {
        #[retry]
        fn execute_statement(statements: &mut Vec<u8>, service: &Service) -> TestResult {
            statements.push(1);
            service.call()
        }

        #[retry]
        async fn read_row(rows: &mut Vec<u8>, service: &Service) -> TestResult {
            rows.push(1);
            service.call()
        }

        #[retry]
        fn ping_server(service: &Service) -> TestResult {
            service.call()
        }
    }
    let (mut statements, mut rows) = (Vec::new(), Vec::new());
    Repository::execute_statement(&mut statements, &Service::failing_twice()).unwrap();
    block_on_send(Repository::read_row(&mut rows, &Service::failing_twice())).unwrap();
    assert_eq!(Repository::ping_server(&Service::failing_twice()), Ok(3));
    assert_eq!((statements, rows), (vec![1, 1, 1], vec![1]));
}

#[test]
fn move_block_restores_a_referent_when_the_future_is_dropped_at_any_await() {
    assert_restored_on_drop!(|logger, service| {
        let (batch, service) = (&mut logger.batch, &service);
        retrying!(constant(0s), fresh(batch), async move || {
            send_after_yield(take(batch), service).await
        })
    });
}

#[test]
fn fields_are_restored_when_a_signal_borrows_self() {
    struct Writer {
        batch: Vec<u8>,
        offset: usize,
        cancel: retry_core::Cancel,
    }
    impl Writer {
        #[retry(constant(0s), fresh(self.batch, self.offset), interrupt = &self.cancel)]
        async fn flush_batch(&mut self, service: &Service) -> TestResult<usize> {
            self.offset += self.batch.len();
            send_after_yield(take(&mut self.batch), service).await
        }
    }
    let result = drop_at_each_await(|poll_limit| {
        let mut writer = Writer { batch: vec![1, 2], offset: 0, cancel: Default::default() };
        let result = poll_then_drop(writer.flush_batch(&Service::failing_twice()), poll_limit);
        let expected = if result.is_some() { (vec![], 2) } else { (vec![1, 2], 0) };
        assert_eq!((writer.batch, writer.offset), expected);
        result
    });
    assert_eq!(result, Ok(2));
}

#[test]
fn mutable_reference_in_a_struct_parameter_is_restored() {
    struct Context<'a> {
        batch: &'a mut Vec<u8>,
    }
    #[retry(constant(0s), fresh(context.batch))]
    async fn flush_batch(context: Context<'_>, service: &Service) -> TestResult<usize> {
        send_after_yield(take(context.batch), service).await
    }
    assert_restored_on_drop!(|logger, service| flush_batch(
        Context { batch: &mut logger.batch },
        &service
    ));
}

#[test]
fn classify_mutation_of_a_by_value_fresh_parameter_persists() {
    #[retry(constant(0s, max_attempts = 3), fresh(token),
        classify = |status| if *status == 401 { token.push('!'); Verdict::Retry } else { Verdict::Done })]
    fn upload_file(mut token: String) -> u16 {
        if take(&mut token) == "a!" { 200 } else { 401 }
    }
    assert_eq!(upload_file("a".into()), 200);
}

#[test]
fn own_keep_or_fresh_overrides_the_shared_one() {
    struct Repository;
    #[retry(constant(0s), keep(first), fresh(second))]
    impl Repository {
        #[retry(fresh(first), keep(second))]
        fn append_items(
            first: &mut Vec<u8>,
            second: &mut Vec<u8>,
            service: &Service,
        ) -> TestResult {
            first.push(1);
            second.push(2);
            service.call()
        }
    }
    let (mut first, mut second) = (Vec::new(), Vec::new());
    Repository::append_items(&mut first, &mut second, &Service::failing_twice()).unwrap();
    assert_eq!((first, second), (vec![1], vec![2, 2, 2]));
}

#[test]
fn kept_offset_persists_through_an_inner_async_block() {
    #[retry(constant(0s), keep(offset, output))]
    async fn download_parts(mut offset: u8, output: &mut Vec<u8>, service: &Service) -> TestResult {
        async {
            while offset < 4 {
                output.push(offset);
                offset += 1;
                service.call()?;
            }
            Ok(offset.into())
        }
        .await
    }
    let mut output = Vec::new();
    assert_eq!(block_on_send(download_parts(0, &mut output, &Service::failing_twice())), Ok(4));
    assert_eq!(output, [0, 1, 2, 3]);
}

#[test]
fn removal_after_the_last_fallible_operation_needs_no_option() {
    struct Queue(Vec<u8>);
    impl Queue {
        #[retry(constant(0s))]
        fn flush_all(&mut self, service: &Service) -> TestResult<Vec<u8>> {
            service.call()?;
            Ok(take(&mut self.0))
        }

        #[retry(constant(0s))]
        fn flush_last(&mut self, service: &Service) -> TestResult<()> {
            service.call()?;
            self.0.pop();
            Ok(())
        }
    }
    let mut queue = Queue(vec![1, 2, 3]);
    queue.flush_last(&Service::failing(2)).unwrap();
    assert_eq!(queue.flush_all(&Service::failing(2)), Ok(vec![1, 2]));
}

#[test]
fn fresh_field_leaves_the_other_fields_free_to_borrow() {
    struct Uploader {
        hosts: Vec<String>,
        batch: Vec<usize>,
    }
    impl Uploader {
        fn upload_to_each_host(&mut self, service: &Service) -> TestResult<()> {
            for host in &self.hosts {
                retrying!(constant(0s), fresh(self.batch), || {
                    self.batch.push(host.len());
                    service.call()
                })?;
            }
            Ok(())
        }

        #[retry(constant(0s), fresh(self.batch))]
        fn select_host(&mut self, service: &Service) -> TestResult<&str> {
            self.batch.push(0);
            service.call()?;
            Ok(&self.hosts[0])
        }
    }
    let mut uploader = Uploader { hosts: vec!["a".into(), "bc".into()], batch: Vec::new() };
    uploader.upload_to_each_host(&Service::failing_twice()).unwrap();
    assert_eq!(uploader.select_host(&Service::failing_twice()), Ok("a"));
    assert_eq!(uploader.batch, [1, 2, 0]);
}

#[test]
#[expect(clippy::needless_borrow, reason = "in the body, `guard` is a `&mut` to the lock guard")]
fn root_of_a_fresh_place_can_be_borrowed_mutably() {
    fn append_row(rows: &mut Vec<u8>) {
        rows.push(1);
    }
    let (rows, service) = (std::sync::Mutex::new(Vec::new()), Service::failing_twice());
    let mut guard = rows.lock().unwrap();
    retrying!(constant(0s), fresh(*guard), || {
        append_row(&mut guard);
        service.call()
    })
    .unwrap();
    assert_eq!(*guard, [1]);
}
