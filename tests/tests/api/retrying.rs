//! The `retrying!` macro. The `model` tests check that it matches the attribute.

use std::pin::Pin;

use retry_core::retrying;

use crate::support::{DropTracker, Log, Service, TestError, TestResult, block_on_send, yield_now};

#[test]
fn body_borrows_variables_and_return_ends_only_the_attempt() {
    let mut events = Vec::new();
    let result =
        retrying!(constant(0s), attempt = n, notify = |_, _| events.push(0), || -> TestResult {
            events.push(n);
            if n < 3 {
                return Err(TestError::Call(n));
            }
            Ok(n)
        },);
    assert_eq!((result, events), (Ok(3), vec![1, 0, 2, 0, 3]));
}

#[test]
fn async_body_may_borrow_mutably_and_is_send() {
    async fn run_step(step_count: &mut u32, service: &Service) -> TestResult {
        yield_now().await;
        *step_count += 1;
        service.call()
    }
    let (mut step_count, service) = (0, Service::failing_twice());
    let result = block_on_send(retrying!(constant(0s), timeout = 1h, async || run_step(
        &mut step_count,
        &service
    )
    .await));
    assert_eq!((result, step_count), (Ok(3), 3));
}

#[test]
fn move_block_outlives_its_function() {
    fn create_future(
        service: Service,
        log: &Log,
    ) -> Pin<Box<dyn Future<Output = TestResult> + Send>> {
        log.push("set up");
        Box::pin(retrying!(constant(0s), async move || service.call()))
    }
    let log = Log::default();
    assert_eq!(
        (block_on_send(create_future(Service::failing_twice(), &log)), log.lines().len()),
        (Ok(3), 1)
    );
}

#[test]
fn variable_can_be_moved_after_the_block() {
    fn open_connection(tracker: DropTracker, service: &Service) -> TestResult<(DropTracker, u32)> {
        let call_number = retrying!(constant(0s), || service.call())?;
        Ok((tracker, call_number))
    }
    assert_eq!(
        open_connection(Log::default().track_drop("kept"), &Service::failing_twice()).unwrap().1,
        3
    );
}

#[test]
fn blocks_nest_and_need_no_options() {
    let service = Service::failing(5);
    let result = retrying!(constant(0s), || retrying!(
        constant(0s, max_attempts = 2),
        notify = |_, _| (),
        move || 1_u8.checked_sub(1)
    )
    .and(service.call().ok()));
    assert_eq!((result, retrying!(|| Some(1))), (Some(6), Some(1)));
}

#[test]
fn success_type_is_inferred_from_its_use() -> Result<(), std::num::ParseIntError> {
    let mut texts = ["", "1", "", "2", "", "3"].into_iter();
    let one: u8 = retrying!(constant(0s), || texts.next().unwrap().parse())?;
    let two: Option<u8> = retrying!(constant(0s), || texts.next().unwrap().parse().ok());
    let three = block_on_send(retrying!(constant(0s), async || texts.next().unwrap().parse()))?;
    assert_eq!([Some(one), two, Some(three)], [1, 2, 3].map(Some));
    Ok(())
}

#[test]
fn move_block_hook_may_mutate_a_referent_or_a_variable_of_the_body() {
    let (mut notification_count, mut offset, service) = (0, 0, Service::failing_twice());
    let counter = &mut notification_count;
    let result = block_on_send(retrying!(
        constant(0s),
        notify = |_, _| {
            let mut step = 0;
            step += 1;
            *counter += step;
            offset += 10;
        },
        async move || service.call().map(|_| offset)
    ));
    assert_eq!((result, notification_count), (Ok(20), 2));
}
