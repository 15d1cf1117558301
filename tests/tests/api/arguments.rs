//! How each kind of parameter is passed to an attempt: borrowed, reborrowed or cloned.

use std::cell::Cell;
use std::io::{self, Read, Seek, Write};
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, mpsc};

use retry_core::retry;
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::support::{DropTracker, Log, Service, TestResult, block_on_send, yield_now};

thread_local!(static CLONE_COUNT: Cell<u32> = const { Cell::new(0) });

#[derive(Debug, Default, PartialEq)]
struct Buffer {
    bytes: Vec<u8>,
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        CLONE_COUNT.set(CLONE_COUNT.get() + 1);
        Self { bytes: self.bytes.clone() }
    }
}

impl Buffer {
    fn len(&self) -> usize {
        self.bytes.len()
    }

    fn send(self) -> usize {
        self.bytes.len()
    }

    fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }
}

/// Counts the clones of the parameter over three attempts that each evaluate `$statement`.
macro_rules! count_clones {
    ($(#[$option:ident])? |$name:ident: $ty:ty| $statement:expr, on $value:expr) => {{
        #[retry(constant(0s) $(, $option($name))?)]
        fn call_service($name: $ty, service: &Service) -> TestResult {
            let _ = $statement;
            service.call()
        }
        CLONE_COUNT.set(0);
        assert_eq!(call_service($value, &Service::failing_twice()), Ok(3));
        CLONE_COUNT.get()
    }};
    ($(#[$option:ident])? |$name:ident| $statement:expr) => {
        count_clones!($(#[$option])? |$name: Buffer| $statement, on Buffer { bytes: vec![1] })
    };
}

#[test]
fn unmoved_parameter_is_not_cloned() {
    assert_eq!(count_clones!(|x| x.bytes.last().copied()), 0);
    assert_eq!(count_clones!(|x| matches!(x, Buffer { .. })), 0);
    assert_eq!(
        count_clones!(|x| {
            let Buffer { ref bytes } = x;
            _ = x;
            bytes.len()
        }),
        0
    );
    assert_eq!(count_clones!(|x| Buffer::len(&x)), 0);
    assert_eq!(count_clones!(|x| x.len() + x.bytes.len() + x.bytes.iter().len()), 0);
    assert_eq!(count_clones!(|x| x.bytes[0] + x.bytes.as_slice()[0]), 0);
    assert_eq!(count_clones!(|x| format!("{x:?} {:?} {y:?}", x, y = x.bytes)), 0);
    assert_eq!(count_clones!(|x| x == Buffer::default()), 0);
    assert_eq!(count_clones!(|x| tracing::info!(?x, size = %x.len(), "sending")), 0);
    assert_eq!(count_clones!(|x| (0..2).map(|_| x.len()).max()), 0);
    assert_eq!(
        count_clones!(|x: Vec<Buffer>| (x.first(), x.chunks(2).count()), on vec![Buffer::default()]),
        0
    );
}

#[test]
fn moving_a_shadowing_binding_does_not_clone_the_parameter() {
    assert_eq!(
        count_clones!(|x| {
            let x = vec![x.len()];
            drop(x)
        }),
        0
    );
    assert_eq!(count_clones!(|x| Some(x.len()).map(|x| vec![x])), 0);
    assert_eq!(
        count_clones!(|x| for x in 0..x.len() {
            drop(vec![x]);
        }),
        0
    );
    assert_eq!(
        count_clones!(|x| match x.len() {
            x if x > 1 => Some(x),
            _ => None,
        }),
        0
    );
    assert_eq!(
        count_clones!(|x| if let Some(x) = x.len().checked_sub(1) { x } else { x.len() }),
        0
    );
    assert_eq!(
        count_clones!(|x| {
            fn return_argument(x: usize) -> usize {
                x
            }
            return_argument(x.len())
        }),
        0
    );
}

#[test]
fn moved_parameter_is_cloned_for_each_attempt() {
    assert_eq!(count_clones!(|x| Buffer::send(x)), 3);
    assert_eq!(count_clones!(|x| Vec::new().push(x)), 3);
    assert_eq!(count_clones!(|x| x.into_bytes()), 3);
    assert_eq!(count_clones!(|x| (x, 1)), 3);
    assert_eq!(
        count_clones!(|x| match x {
            Buffer { ref bytes } if bytes.is_empty() => 0,
            other => other.send(),
        }),
        3
    );
    assert_eq!(count_clones!(|x| vec![x]), 3);
    assert_eq!(count_clones!(|x| vec![x; 1]), 3);
    assert_eq!(count_clones!(|x| true.then(|| x.into_bytes())), 3);
    assert_eq!(count_clones!(|x| format!("{}", Buffer::send(x))), 3);
    assert_eq!(count_clones!(|x| std::thread::spawn(move || format!("{x:?}")).join()), 3);
    assert_eq!(count_clones!(|x| block_on_send(async move { x.len() })), 3);
    assert_eq!(
        count_clones!(|x| {
            let Buffer { bytes } = x;
            bytes
        }),
        3
    );
    assert_eq!(
        count_clones!(|x| {
            (0..1).for_each(|x| drop(vec![x]));
            Some(x)
        }),
        3
    );
    assert_eq!(count_clones!(|x: [Buffer; 1]| for x in x { x.send(); }, on Default::default()), 3);
}

#[test]
fn fresh_clones_moved_and_unmoved_parameters() {
    assert_eq!(
        count_clones!(
            #[fresh]
            |x| x.len()
        ),
        3
    );
    assert_eq!(
        count_clones!(
            #[fresh]
            |x| x.send()
        ),
        3
    );
}

#[test]
fn copy_and_generic_parameters_need_no_option() {
    #[derive(Clone, Copy)]
    struct Id(u8);

    #[retry(constant(0s))]
    fn call_service<T: Clone + PartialEq>(
        id: Id,
        value: T,
        service: &Service,
    ) -> TestResult<(Id, T)> {
        let pair = (id, value);
        service.call().map(|_| pair)
    }
    assert!(matches!(call_service(Id(1), "a", &Service::failing_twice()), Ok((Id(1), "a"))));
}

#[test]
fn interior_mutation_persists_across_attempts() {
    #[retry(constant(0s))]
    fn count_calls(call_count: Cell<u32>) -> Option<u32> {
        call_count.set(call_count.get() + 1);
        Some(call_count.get()).filter(|&call_count| call_count == 3)
    }
    assert_eq!(count_calls(Cell::new(0)), Some(3));
}

#[test]
fn cloned_buffer_keeps_its_capacity() {
    #[retry(constant(0s), fresh(bytes))]
    fn call_service(
        mut bytes: Vec<u8>,
        text: String,
        service: &Service,
    ) -> TestResult<(Vec<u8>, String)> {
        bytes.push(1);
        let buffers = (bytes, text);
        service.call().map(|_| buffers)
    }
    let (bytes, text) =
        call_service(Vec::with_capacity(900), String::with_capacity(70), &Service::failing_twice())
            .unwrap();
    assert_eq!((bytes.len(), bytes.capacity(), text.capacity()), (1, 900, 70));
}

#[test]
fn fresh_parameter_starts_each_attempt_with_the_original_value() {
    #[retry(constant(0s), fresh(cents, remaining_bytes))]
    fn charge_fee(
        mut cents: u64,
        mut remaining_bytes: &[u8],
        service: &Service,
    ) -> TestResult<(u64, usize)> {
        cents += 30;
        remaining_bytes = &remaining_bytes[1..];
        service.call()?;
        Ok((cents, remaining_bytes.len()))
    }
    assert_eq!(charge_fee(100, &[1, 2, 3], &Service::failing_twice()), Ok((130, 2)));
}

#[test]
fn hook_mutation_of_a_fresh_parameter_persists() {
    #[retry(constant(0s), fresh(token), notify = |_, _| token.push('!'))]
    fn call_service(mut token: String, service: &Service) -> TestResult<String> {
        service.call().map(|_| token)
    }
    assert_eq!(call_service("a".into(), &Service::failing_twice()), Ok("a!!".into()));
}

#[test]
fn parameters_under_different_cfgs_may_share_a_name() {
    #[retry(constant(0s))]
    fn echo_text(
        #[cfg(test)] text: String,
        #[cfg(not(test))] text: Vec<u8>,
        service: &Service,
    ) -> TestResult<String> {
        service.call().map(move |_| text)
    }
    assert_eq!(echo_text("a".into(), &Service::failing_twice()), Ok("a".into()));
}

#[test]
fn kept_reader_keeps_its_position_unless_rewound() {
    #[retry(constant(0s), keep(file, lines, iterator, socket))]
    async fn upload_sources(
        file: std::fs::File,
        lines: &mut (dyn Read + Send),
        iterator: Option<&mut (impl Iterator<Item = u8> + Send)>,
        socket: Pin<&mut (impl AsyncRead + Send)>,
        service: &Service,
    ) -> anyhow::Result<(String, String, Option<u8>, u8)> {
        (&file).rewind()?;
        let contents = io::read_to_string(&file)?;
        let line = io::read_to_string(Read::take(lines, 1))?;
        let values =
            (contents, line, iterator.and_then(Iterator::next), { socket }.read_u8().await?);
        Ok(service.call().map(|_| values)?)
    }
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(b"all").unwrap();
    let (mut lines, mut iterator, socket) = (&b"abc"[..], 1..9, pin!(&[4, 5, 6][..]));
    let values = block_on_send(upload_sources(
        file,
        &mut lines,
        Some(&mut iterator),
        socket,
        &Service::failing_twice(),
    ));
    assert_eq!(values.unwrap(), ("all".into(), "c".into(), Some(3), 6));
}

#[test]
fn kept_parameter_mutation_persists_across_attempts() {
    #[retry(forever(initial = 0s), keep(jobs, completed_jobs), fresh(attempt_count))]
    async fn process_jobs(
        mut jobs: impl Iterator<Item = u32>,
        mut completed_jobs: Vec<u32>,
        mut attempt_count: u32,
    ) -> Option<(Vec<u32>, u32)> {
        attempt_count += 1;
        match jobs.next() {
            Some(job) => completed_jobs.push(job),
            None => return Some((completed_jobs.clone(), attempt_count)),
        }
        None
    }
    assert_eq!(block_on_send(process_jobs(1..4, Vec::new(), 0)), Some((vec![1, 2, 3], 1)));
}

#[test]
fn unmoved_parameter_does_not_need_clone() {
    #[derive(Debug, serde::Serialize)]
    struct Link {
        port: u16,
    }
    enum Mode {
        Direct,
        Via(Link),
    }
    impl Link {
        fn get_port(&self) -> u16 {
            self.port
        }
    }

    #[retry(constant(0s))]
    async fn call_service(
        link: Link,
        mode: Mode,
        other_mode: Mode,
        lock: Box<Mutex<u16>>,
        service: impl Fn() -> TestResult,
    ) -> TestResult<String> {
        yield_now().await;
        service()?;
        let proxy_port = match mode {
            Mode::Via(ref proxy) => proxy.get_port(),
            Mode::Direct => 0,
        };
        let is_direct = matches!(other_mode, Mode::Direct);
        Ok(format!(
            "{} {} {proxy_port} {is_direct} {}",
            link.get_port(),
            serde_json::to_string(&link).unwrap(),
            *lock.lock().unwrap()
        ))
    }
    let service = Service::failing_twice();
    let result = block_on_send(call_service(
        Link { port: 1 },
        Mode::Via(Link { port: 2 }),
        Mode::Direct,
        Box::default(),
        || service.call(),
    ));
    assert_eq!(result.unwrap(), r#"1 {"port":1} 2 true 0"#);
}

#[test]
fn non_clone_parameter_may_hold_a_mutable_reference() {
    struct Context<'a> {
        log: &'a mut Vec<u8>,
        _not_sync: Cell<u8>,
    }

    #[retry(constant(0s), keep(context, pair))]
    async fn call_service<T: Default + std::fmt::Display>(
        context: Context<'_>,
        pair: (&mut u8, DropTracker),
        value: Option<T>,
        service: &Service,
    ) -> TestResult<String> {
        context.log.push(*pair.0);
        *pair.0 += 1;
        service.call()?;
        Ok(if let Some(value) = &value {
            value.to_string()
        } else {
            <T as Default>::default().to_string()
        })
    }
    let (mut log, tracker) = (Vec::new(), Log::default().track_drop(""));
    let context = Context { log: &mut log, _not_sync: Cell::new(0) };
    assert_eq!(
        block_on_send(call_service(
            context,
            (&mut 5, tracker),
            None::<u8>,
            &Service::failing_twice()
        )),
        Ok("0".into())
    );
    assert_eq!(log, [5, 6, 7]);
}

#[test]
fn mutable_reference_is_reborrowed_in_every_type_syntax() {
    type Counter<'a> = &'a mut u32;
    fn increment_counter(mut counter: impl std::ops::DerefMut<Target = u32>) {
        *counter += 1;
    }

    #[retry(constant(0s))]
    async fn call_service(
        a: &mut u32,
        b: Counter<'_>,
        c: Option<&mut u32>,
        d: Pin<&mut u32>,
        (e, _): (&mut u32, u8),
        service: &Service,
    ) -> TestResult {
        increment_counter(a);
        increment_counter(b);
        if let Some(c) = c {
            increment_counter(c)
        }
        increment_counter(d);
        async move { *e += 1 }.await;
        service.call()
    }
    let mut counters = [0; 5];
    let [a, b, c, d, e] = &mut counters;
    block_on_send(call_service(a, b, Some(c), Pin::new(d), (e, 0), &Service::failing_twice()))
        .unwrap();
    assert_eq!(counters, [3; 5]);
}

#[test]
fn pattern_bindings_follow_the_parameter_rules() {
    struct Json<T>(T);
    struct Point {
        x: u8,
        label: String,
    }

    #[retry(constant(0s), fresh(x, disabled))]
    async fn call_service(
        Json(body): Json<String>,
        Point { mut x, label }: Point,
        &step: &u8,
        [first, ..]: &[String; 2],
        r#type: String,
        #[cfg(any())] mut disabled: String,
        service: &Service,
    ) -> TestResult<String> {
        x += step;
        let text = body + &label + first + &r#type;
        let _moved = (label, r#type);
        service.call()?;
        Ok(format!("{text}{x}"))
    }
    let (service, pair) = (Service::failing_twice(), ["c".into(), "-".into()]);
    let future = call_service(
        Json("a".into()),
        Point { x: 1, label: "b".into() },
        &2,
        &pair,
        "d".into(),
        &service,
    );
    assert_eq!(block_on_send(future), Ok("abcd3".into()));
}

#[derive(Clone, Debug)]
struct Request(String);

impl Request {
    fn append_marker(request: impl std::borrow::BorrowMut<Self>) {
        { request }.borrow_mut().0.push('!');
    }

    #[retry(constant(0s), fresh(self))]
    fn call_by_value(mut self, service: &Service) -> TestResult<String> {
        use std::fmt::{self, Write};
        struct Inner(char);
        impl Inner {
            fn get(&self) -> char {
                self.0
            }
        }
        let _: fmt::Result = self.0.write_char(Inner('?').get());
        self::Request::append_marker(&mut self);
        service.call()?;
        Ok(format!("{self:?} {{self}}"))
    }

    #[retry(constant(0s))]
    fn call_by_mut_ref(&mut self, service: &Service) -> TestResult<String> {
        Self::append_marker(self);
        service.call().map(|_| String::new())
    }

    #[retry(constant(0s), fresh(self))]
    async fn call_in_arc(self: Arc<Self>, service: &Service) -> TestResult<String> {
        let text = std::thread::spawn(move || self.0.clone()).join().unwrap();
        service.call().map(|_| text)
    }

    #[retry(constant(0s), fresh(self))]
    fn call_in_box(self: Box<Self>, service: &Service) -> TestResult<String> {
        let text = self.0;
        service.call().map(|_| text)
    }

    #[retry(forever(initial = 0s), keep(self))]
    fn call_pinned(mut self: Pin<&mut Self>, service: &Service) -> TestResult {
        self.as_mut().0.push('!');
        service.call()
    }

    #[retry(constant(0s))]
    async fn call_unpinned(self: Pin<&mut Self>, service: &Service) -> TestResult {
        self.get_mut().0.push('?');
        service.call()
    }

    #[retry(constant(0s))]
    fn call_by_ref(&self, service: &Service) -> TestResult<&str> {
        service.call().map(|_| self.0.as_str())
    }
}

#[test]
fn every_receiver_type_is_supported() {
    let create_request = || Request("a".into());
    assert_eq!(
        create_request().call_by_value(&Service::failing_twice()).unwrap(),
        r#"Request("a?!") {self}"#
    );
    assert_eq!(
        block_on_send(Arc::new(create_request()).call_in_arc(&Service::failing_twice())).unwrap(),
        "a"
    );
    assert_eq!(Box::new(create_request()).call_in_box(&Service::failing_twice()).unwrap(), "a");

    let mut request = pin!(create_request());
    request.call_by_mut_ref(&Service::failing_twice()).unwrap();
    request.as_mut().call_pinned(&Service::failing_twice()).unwrap();
    block_on_send(request.as_mut().call_unpinned(&Service::failing_twice())).unwrap();
    assert_eq!(request.call_by_ref(&Service::failing_twice()), Ok("a!!!!!!???"));
}

#[test]
fn self_is_reborrowed_when_the_impl_type_is_a_mutable_reference() {
    trait AppendMarker {
        fn append_marker(self, service: &Service) -> TestResult;
    }
    impl AppendMarker for &mut Request {
        #[retry(constant(0s))]
        fn append_marker(self, service: &Service) -> TestResult {
            Request::append_marker(self);
            service.call()
        }
    }
    let mut request = Request("a".into());
    (&mut request).append_marker(&Service::failing_twice()).unwrap();
    assert_eq!(request.0, "a!!!");
}

#[test]
fn future_is_send_with_non_sync_parameters() {
    struct Session(Cell<u32>);
    impl Session {
        #[retry(constant(0s), keep(borrowed_cell))]
        async fn sum_values(
            &mut self,
            receiver: mpsc::Receiver<u32>,
            owned_cell: Cell<u32>,
            borrowed_cell: &mut Cell<u32>,
            callback: Box<dyn Fn(&str) -> u32 + Send + '_>,
            service: &Service,
        ) -> TestResult {
            yield_now().await;
            service.call()?;
            Ok(self.0.get()
                + receiver.recv().unwrap()
                + owned_cell.get()
                + borrowed_cell.get()
                + callback(""))
        }
    }
    let (sender, receiver) = mpsc::channel();
    sender.send(2).unwrap();
    assert_eq!(
        block_on_send(Session(1.into()).sum_values(
            receiver,
            3.into(),
            &mut 4.into(),
            Box::new(|_| 0),
            &Service::failing_twice()
        )),
        Ok(10)
    );
}

#[test]
fn scalars_byte_slices_and_hook_only_mutations_need_no_option() {
    type Offset = u64;

    #[retry(constant(0s), notify = |_, _| notifications.push(()))]
    fn call_service(
        offset: &mut Offset,
        is_done: Option<&mut bool>,
        (bytes, owned): (&[u8], &Vec<u8>),
        text: io::Cursor<&str>,
        notifications: &mut Vec<()>,
        service: &Service,
    ) -> TestResult<String> {
        *offset += (bytes.len() + owned.len()) as u64;
        is_done.into_iter().for_each(|is_done| *is_done = true);
        let text = io::read_to_string(text).unwrap();
        service.call().map(|_| text)
    }
    let (mut offset, mut is_done, mut notifications) = (0, false, Vec::new());
    let (bytes, text) = ((&[1][..], &vec![2]), io::Cursor::new("all"));
    let result = call_service(
        &mut offset,
        Some(&mut is_done),
        bytes,
        text,
        &mut notifications,
        &Service::failing_twice(),
    );
    assert_eq!((result, offset, is_done, notifications.len()), (Ok("all".into()), 6, true, 2));
}

#[test]
fn kept_parameter_may_be_reassigned() {
    #[retry(constant(0s), keep(text, list))]
    fn call_service(
        mut text: String,
        mut list: Vec<usize>,
        service: &Service,
    ) -> TestResult<usize> {
        text += "x";
        list = [&list[..], &[text.len()]].concat();
        service.call().map(|_| list.iter().sum())
    }
    assert_eq!(call_service(String::new(), Vec::new(), &Service::failing_twice()), Ok(6));
}

#[test]
fn module_path_is_not_a_use_of_a_same_named_parameter() {
    #[retry(constant(0s), notify = |_, _| io.push(()))]
    fn call_service(io: &mut Vec<()>, service: &Service) -> io::Result<u32> {
        service.call().map_err(io::Error::other)
    }
    assert_eq!(call_service(&mut Vec::new(), &Service::failing_twice()).unwrap(), 3);
}

#[test]
fn option_that_is_matched_by_value_is_cloned_for_each_attempt() {
    #[retry(constant(0s))]
    fn send_token(token: Option<String>, service: &Service) -> TestResult<String> {
        if let Some(token) = token { service.call().map(|_| token) } else { Ok(String::new()) }
    }
    assert_eq!(send_token(Some("a".into()), &Service::failing(2)), Ok("a".into()));
}
