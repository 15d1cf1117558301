//! `#[retry]` combined with `async_trait`, `instrument`, the tokio and test attributes, and itself.

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use retry_core::retry;
use tracing::instrument;

use crate::support::{DropTracker, Log, Service, TestResult, block_on_send, panic_silently, secs};

#[async_trait]
trait Store: Send + Sync {
    async fn put_value(
        &mut self,
        key: String,
        copy_count: u32,
        tag: (u8, String),
        tracker: DropTracker,
    ) -> TestResult<String>;
    async fn flush(&self, _: DropTracker, log: &Log);
    async fn close(self: Box<Self>) -> TestResult;

    #[retry(constant(0s))]
    async fn ping_service(&self, service: &Service) -> TestResult {
        service.call()
    }
}

struct Disk {
    service: Service,
    notification_count: u32,
}

#[async_trait]
impl Store for Disk {
    #[instrument(skip(self), err)]
    #[retry(forever(initial = 0s), fresh(copy_count), notify = |_, _| self.notification_count += 1)]
    async fn put_value(
        &mut self,
        key: String,
        mut copy_count: u32,
        (_, tag): (u8, String),
        tracker: DropTracker,
    ) -> TestResult<String> {
        copy_count += 1;
        let text = key + &tag + tracker.1;
        self.service.call()?;
        Ok(format!("{text}{copy_count}"))
    }

    #[retry(constant(0s))]
    #[instrument(skip_all)]
    async fn flush(&self, _: DropTracker, log: &Log) {
        log.push("flush");
        self.service.call().unwrap_or_else(|error| panic_silently(error));
    }

    #[retry(constant(0s), keep(self))]
    async fn close(mut self: Box<Self>) -> TestResult {
        self.notification_count += 1;
        self.service.call().map(|_| self.notification_count)
    }
}

#[test]
fn async_trait_methods_are_retried() {
    let (create_disk, log) =
        (|| Disk { service: Service::failing_twice(), notification_count: 0 }, Log::default());
    block_on_send(create_disk().flush(log.track_drop("_"), &log));
    assert_eq!(log.lines(), ["flush", "flush", "flush", "drop _"]);

    let mut disk = create_disk();
    assert_eq!(
        block_on_send(disk.put_value("k".into(), 1, (0, "t".into()), log.track_drop("l"))),
        Ok("ktl2".into())
    );
    assert_eq!(disk.notification_count, 2);
    assert_eq!(block_on_send(disk.ping_service(&Service::failing_twice())), Ok(3));
    assert_eq!(block_on_send(Box::new(create_disk()).close()), Ok(3));
}

/// Uses the async-trait 0.1.80 to 0.1.83 expansion of `async fn flush(&self, tracker: DropTracker)`.
#[test]
fn older_async_trait_expansion_without_a_return_type_is_retried() {
    struct Client(Service);
    impl Client {
        #[retry(constant(0s))]
        fn flush<'async_trait>(
            &'async_trait self,
            tracker: DropTracker,
        ) -> BoxFuture<'async_trait, ()> {
            Box::pin(async move {
                let __self = self;
                let tracker = tracker;
                let () = {
                    __self.0.call().unwrap_or_else(|_| panic_silently(tracker.1));
                };
            })
        }
    }
    let client = Client(Service::failing_twice());
    block_on_send(client.flush(Log::default().track_drop("")));
    assert_eq!(client.0.call_count(), 3);
}

#[test]
fn instrument_works_in_either_order() {
    macro_rules! assert_attribute_order_works {
        (#[$first:meta] #[$second:meta]) => {{
            #[$first]
            #[$second]
            fn call_blocking(
                mut key: String,
                tracker: DropTracker,
                service: &Service,
            ) -> TestResult<String> {
                key += tracker.1;
                service.call().map(|_| key)
            }
            #[$first]
            #[$second]
            async fn call_async(
                mut key: String,
                tracker: DropTracker,
                service: &Service,
            ) -> TestResult<String> {
                key += tracker.1;
                service.call().map(|_| key)
            }
            let log = Log::default();
            assert_eq!(
                call_blocking("k".into(), log.track_drop("!"), &Service::failing_twice()),
                Ok("k!".into())
            );
            assert_eq!(
                block_on_send(call_async(
                    "k".into(),
                    log.track_drop("!"),
                    &Service::failing_twice()
                )),
                Ok("k!".into())
            );
        }};
    }
    assert_attribute_order_works!(#[instrument] #[retry(constant(0s), fresh(key))]);
    assert_attribute_order_works!(#[instrument(err, ret)] #[retry(constant(0s), fresh(key))]);
    assert_attribute_order_works!(#[retry(constant(0s), fresh(key))] #[instrument(err)]);
}

#[test]
fn tokio_main_works_in_either_order_with_one_runtime() {
    #[tokio::main(flavor = "current_thread", start_paused = true)]
    #[retry(constant(1h, max_attempts = 3), timeout = 1s, keep(start_times))]
    async fn retry_below_main(
        service: &Service,
        start_times: &mut Vec<tokio::time::Instant>,
    ) -> TestResult {
        start_times.push(tokio::time::Instant::now());
        service.call()
    }
    #[retry(constant(0s))]
    #[tokio::main]
    async fn retry_above_main(service: &Service) -> TestResult {
        service.call()
    }
    let mut start_times = Vec::new();
    assert_eq!(retry_below_main(&Service::failing_twice(), &mut start_times), Ok(3));
    assert_eq!(start_times[2] - start_times[0], secs(7200));
    assert_eq!(retry_above_main(&Service::failing_twice()), Ok(3));
}

// The next four tests fail on their first attempt and pass on the second.

#[test]
#[retry(constant(0s), attempt = n)]
fn retry_works_below_test() {
    assert_eq!(n, 2);
}

#[retry(constant(0s), attempt = n)]
#[test]
fn retry_works_above_test() -> Result<(), u32> {
    if n == 2 { Ok(()) } else { Err(n) }
}

#[tokio::test(start_paused = true)]
#[retry(constant(1h, max_attempts = 2), attempt = n)]
async fn retry_works_below_tokio_test() {
    assert_eq!(n, 2);
}

#[retry(constant(1h, max_attempts = 2), attempt = n)]
#[tokio::test(start_paused = true)]
async fn retry_works_above_tokio_test() {
    assert_eq!(n, 2);
}

#[test]
fn stacked_attributes_pass_complete_arguments_to_every_attempt() {
    #[derive(Clone, PartialEq, Debug)]
    struct Message(String);

    impl Message {
        #[retry(constant(0s, max_attempts = 2), keep(sent))]
        #[retry(constant(0s, max_attempts = 3), keep(sent))]
        fn send_blocking(self, recipient: String, sent: &mut Vec<(Message, String)>) -> Option<()> {
            sent.push((self, recipient));
            None
        }

        #[retry(constant(0s, max_attempts = 2), keep(sent))]
        #[retry(constant(0s, max_attempts = 3), keep(sent))]
        async fn send_async(
            self,
            recipient: String,
            sent: &mut Vec<(Message, String)>,
        ) -> Option<()> {
            sent.push((self, recipient));
            None
        }
    }

    let (message, mut sent) = (Message("hello".into()), Vec::new());
    message.clone().send_blocking("you".into(), &mut sent);
    pollster::block_on(message.clone().send_async("you".into(), &mut sent));
    assert_eq!(sent, vec![(message, "you".into()); 12]);
}
