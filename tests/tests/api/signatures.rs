//! The function signatures and macro-generated functions that the attribute accepts.

use std::error::Error;
use std::fmt::Display;
use std::pin::Pin;
use std::rc::Rc;

use futures_util::future::{BoxFuture, FutureExt};
use retry_core::retry;

use crate::support::{Service, TestError, TestResult, block_on_send, panic_silently, yield_now};

#[test]
fn generics_and_lifetimes_are_supported() {
    #[retry(constant(0s))]
    fn get_first_item<'a, T, E, const N: usize>(
        items: &'a [T; N],
        check_service: impl Fn() -> Result<u32, E>,
    ) -> Result<&'a T, E> {
        check_service().map(|_| &items[0])
    }
    #[retry(constant(0s))]
    async fn borrow_with_elided_lifetime<T: AsRef<str> + Sync>(text: &T) -> Option<&str> {
        Some(text.as_ref())
    }
    let service = Service::failing_twice();
    assert_eq!(get_first_item(&[4, 5], || service.call()), Ok(&4));
    assert_eq!(block_on_send(borrow_with_elided_lifetime(&"a")), Some("a"));
}

#[test]
fn return_type_may_contain_impl_trait() {
    #[retry(constant(0s), catch_panics = true)]
    fn return_closure(service: &Service) -> impl Fn(&str) -> usize + use<> {
        service.call().unwrap_or_else(|error| panic_silently(error));
        |text: &str| text.len()
    }
    #[retry(constant(0s))]
    async fn return_opaque_pair(
        service: &Service,
    ) -> Option<(impl Display, impl Iterator<Item = u32>)> {
        let call_count = service.call().ok()?;
        Some((call_count, 0..call_count))
    }
    #[retry(constant(0s))]
    fn return_opaque_result(service: &Service) -> impl std::fmt::Debug {
        service.call()
    }
    assert_eq!(return_closure(&Service::failing_twice())("four"), 4);
    assert_eq!(
        block_on_send(return_opaque_pair(&Service::failing_twice()))
            .map(|(a, b)| (a.to_string(), b.count())),
        Some(("3".into(), 3))
    );
    assert_eq!(format!("{:?}", return_opaque_result(&Service::failing_twice())), "Ok(3)");
}

#[test]
fn each_return_expression_coerces_to_the_return_type() {
    #[retry(constant(0s))]
    async fn return_boxed_value(
        is_number: bool,
        service: &Service,
    ) -> TestResult<Box<dyn Display + Send>> {
        service.call()?;
        if is_number {
            return Ok(Box::new(1_u64));
        }
        Ok(Box::new("x"))
    }
    assert_eq!(
        block_on_send(return_boxed_value(true, &Service::failing_twice())).unwrap().to_string(),
        "1"
    );
}

#[test]
fn future_is_send_with_a_non_send_outcome() {
    #[retry(constant(0s), when = |error| error.is::<TestError>(), notify = |failure, _| drop(failure.to_string()))]
    async fn call_service(service: &Service) -> Result<Rc<u32>, Box<dyn Error>> {
        yield_now().await;
        Ok(Rc::new(service.call()?))
    }
    assert_eq!(*block_on_send(call_service(&Service::failing_twice())).unwrap(), 3);
}

#[test]
fn trait_methods_are_retried() {
    trait Store {
        type Value;

        fn get_service(&self) -> &Service;

        async fn get_value(&self, key: String) -> TestResult<Self::Value>;

        #[retry(constant(0s))]
        fn ping_service(&self) -> TestResult {
            self.get_service().call()
        }
    }
    impl Store for Service {
        type Value = String;

        fn get_service(&self) -> &Service {
            self
        }

        #[retry(constant(0s))]
        async fn get_value(&self, key: String) -> TestResult<Self::Value> {
            self.call().map(|_| key)
        }
    }
    assert_eq!(Service::failing_twice().ping_service(), Ok(3));
    assert_eq!(block_on_send(Service::failing_twice().get_value("k".into())), Ok("k".into()));
}

#[test]
fn body_that_is_one_async_block_is_retried_inside_the_future() {
    type Task<'a> = Pin<Box<dyn Future<Output = TestResult> + Send + 'a>>;

    #[expect(clippy::manual_async_fn)]
    #[retry(constant(0s), timeout = 1h, fresh(key))]
    fn return_impl_future(
        mut key: String,
        service: &Service,
    ) -> impl Future<Output = TestResult<String>> + Send {
        async move {
            key.push('!');
            service.call().map(|_| key)
        }
    }
    #[retry(constant(0s))]
    fn return_future_alias(service: &Service) -> Task<'_> {
        std::boxed::Box::pin(async { Ok(service.call()? + 1) })
    }
    #[retry(constant(0s), when = |error| error.to_string().contains("call"))]
    fn return_box_future(service: &Service) -> BoxFuture<'_, TestResult> {
        async move { service.call() }.boxed()
    }
    assert_eq!(
        block_on_send(return_impl_future("k".into(), &Service::failing_twice())),
        Ok("k!".into())
    );
    assert_eq!(block_on_send(return_future_alias(&Service::failing_twice())), Ok(4));
    assert_eq!(block_on_send(return_box_future(&Service::failing_twice())), Ok(3));
}

#[test]
fn function_generated_by_macro_rules_is_retried() {
    macro_rules! define_method {
        ($visibility:vis $name:ident($this:ident, $argument:ident: $ty:ty), $delay:literal, $max_attempts:expr, $output:ty, $body:block) => {
            #[retry(exponential(initial = $delay, max_attempts = $max_attempts))]
            $visibility async fn $name(&$this, $argument: $ty) -> $output $body
        };
    }
    struct Api(Service);
    impl Api {
        define_method!(pub get_value(self, key: String), 1us, 2 + 3, TestResult<String>, { self.0.call().map(|_| key) });
    }
    assert_eq!(block_on_send(Api(Service::failing_twice()).get_value("k".into())), Ok("k".into()));
}

#[test]
fn macro_rules_fragments_keep_their_precedence() {
    #[derive(Clone)]
    struct Api;
    struct Wrapper<T>(T);
    fn borrow_mutably(_: &mut Api) {}
    macro_rules! select_literal {
        ($this:expr, $literal:literal) => {
            $literal
        };
    }
    macro_rules! define_method {
        ($sum:expr, $negative:literal, $ty:ty, $pattern:pat, $statement:stmt, $item:item, $path:path) => {
            impl Api {
                #[retry(fresh(self))]
                fn evaluate_fragments(mut self, _: [u8; $sum * 2]) -> Option<[i32; $sum * 2]> {
                    $item
                    $statement
                    borrow_mutably(&mut self);
                    let _: &$ty = &1;
                    let found @ $pattern = 2 else { return None };
                    Some([$sum * 2, -$sum, $negative.pow(2), select_literal!(self, $negative), found, $path(FOUR).0])
                }
            }
        };
    }
    define_method!(1 + 2, -3_i32, dyn Display + Send, 1 | 2, let _unused = 0, const FOUR: i32 = 4;, Wrapper<i32>);
    assert_eq!(Api.evaluate_fragments([0; 6]), Some([6, -3, 9, -3, 2, 4]));
}

#[test]
fn body_may_contain_labels_inner_attributes_and_nested_retries() {
    #[retry(constant(0s))]
    extern "C" fn call_outer(service: &Service) -> Option<&Service> {
        #![allow(unused_labels, clippy::never_loop)]
        #[retry(constant(0s, max_attempts = 2))]
        fn call_inner(service: &Service) -> TestResult {
            service.call()
        }
        'unused: loop {
            break call_inner(service).ok().map(|_| service);
        }
    }
    assert_eq!(call_outer(&Service::failing(4)).map(Service::call_count), Some(5));
}
