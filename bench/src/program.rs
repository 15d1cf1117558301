//! Generates the programs whose build time and code size are measured.

const POLICY_OPTIONS: &str = "exponential(initial = 100ms, factor = 2.0, max_attempts = 5)";

const PRELUDE: &str = "#![allow(unused)]
    use std::{hint::black_box, time::Duration};
    #[derive(Debug)] pub struct Error(u32);
    type Task = std::pin::Pin<Box<dyn Future<Output = Result<u32, Error>>>>;
    #[inline(never)] fn run(input: u32) -> Result<u32, Error> { black_box(Ok(input)) }
    fn run_async(input: u32) -> impl Future<Output = Result<u32, Error>> {
        std::future::poll_fn(move |_| black_box(std::task::Poll::Ready(run(input))))
    }
    fn is_transient(error: &Error) -> bool { error.0 != 0 }
    fn log_retry(error: &Error, delay: Duration) { log_delay(error.0, delay) }
    #[inline(never)] fn log_delay(id: u32, delay: Duration) { black_box((id, delay)); }\n";

const BACKON_POLICY: &str = "fn create_policy() -> backon::ExponentialBuilder {
    backon::ExponentialBuilder::new().with_min_delay(Duration::from_millis(100)).with_max_times(4)
}\n";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Implementation {
    Bare,
    ManualLoop,
    Attribute,
    AttributeWithTracing,
    BackonMacros,
}

/// The form of the `when` and `notify` hooks. Only the macros use them.
#[derive(Clone, Copy)]
pub enum Hooks {
    None,
    /// The same two function paths on every function.
    Paths,
    /// Two distinct closures on each function. backon-macros accepts only paths, so it gets two
    /// distinct functions with the same bodies.
    Closures,
}

#[derive(Clone, Copy)]
pub enum Program {
    /// One-line functions, alternately blocking and async.
    Functions { function_count: usize, hooks: Hooks },
    /// The same functions in one `impl`, from which `#[retry]` inherits its options.
    Impl { function_count: usize },
    /// One function with a long body and an owned parameter, whose uses the macro must analyze.
    LongBody { line_count: usize },
}

impl Program {
    pub fn generate_source(self, implementation: Implementation) -> String {
        let policy =
            if implementation == Implementation::BackonMacros { BACKON_POLICY } else { "" };
        let mut main_body = String::new();
        let items = match self {
            Self::Functions { function_count, hooks } => {
                main_body = (0..function_count).map(generate_use).collect();
                generate_functions(implementation, function_count, |index| {
                    generate_attribute(implementation, hooks, index)
                })
            }
            Self::Impl { function_count } => {
                let attribute = generate_attribute(implementation, Hooks::None, 0);
                let (impl_attribute, member_attribute) = match implementation {
                    Implementation::Attribute => (attribute.as_str(), "#[retry_core::retry]"),
                    _ => ("", attribute.as_str()),
                };
                let members =
                    generate_functions(implementation, function_count, |_| member_attribute.into());
                format!("struct Client; {impl_attribute} impl Client {{ {members} }}")
            }
            Self::LongBody { line_count } => {
                let statements: String = (0..line_count)
                    .map(|line| format!("run(input + name.len() as u32 + {line})?;\n"))
                    .collect();
                let body = format!("{{ {statements} run(input) }}");
                format!(
                    "{} pub fn f0(input: u32, name: String) -> Result<u32, Error> {}",
                    generate_attribute(implementation, Hooks::None, 0),
                    wrap_body(implementation, body, "std::thread::sleep(delay)")
                )
            }
        };
        format!("{PRELUDE}{policy}{items}\nfn main() {{ {main_body} }}")
    }
}

fn is_async(function_index: usize) -> bool {
    function_index % 2 == 1
}

/// Each body contains its `index`, so that the compiler cannot merge the functions.
fn generate_functions(
    implementation: Implementation,
    function_count: usize,
    generate_prefix: impl Fn(usize) -> String,
) -> String {
    let generate_function = |index| {
        let (asyncness, call, sleep) = if is_async(index) {
            (
                "async",
                format!("run_async(input + {index}).await"),
                "tokio::time::sleep(delay).await",
            )
        } else {
            ("", format!("run(input + {index})"), "std::thread::sleep(delay)")
        };
        format!(
            "{} pub {asyncness} fn f{index}(input: u32) -> Result<u32, Error> {}\n",
            generate_prefix(index),
            wrap_body(implementation, format!("{{ {call} }}"), sleep)
        )
    };
    (0..function_count).map(generate_function).collect()
}

/// Wraps `body` in a retry loop for `ManualLoop`, and returns it unchanged otherwise.
fn wrap_body(implementation: Implementation, body: String, sleep: &str) -> String {
    if implementation != Implementation::ManualLoop {
        return body;
    }
    format!(
        "{{ let (mut delay, mut retry_count) = (Duration::from_millis(100), 0); loop {{
            match {body} {{ Err(_) if retry_count < 4 => retry_count += 1, result => return result }}
            {sleep}; delay *= 2; }} }}"
    )
}

/// Returns the attribute of function `index`, preceded by any hook functions that it names.
fn generate_attribute(implementation: Implementation, hooks: Hooks, index: usize) -> String {
    let (attribute_name, policy) = match implementation {
        Implementation::Bare | Implementation::ManualLoop => return String::new(),
        Implementation::BackonMacros => ("backon_macros::backon", "backoff = create_policy"),
        _ => ("retry_core::retry", POLICY_OPTIONS),
    };
    let when_body = format!("error.0 != {index}");
    let notify_body = format!("log_delay({index}, delay)");
    let mut hook_functions = String::new();
    let hook_options = match hooks {
        Hooks::None => String::new(),
        Hooks::Paths => ", when = is_transient, notify = log_retry".into(),
        Hooks::Closures if implementation == Implementation::BackonMacros => {
            hook_functions = format!(
                "fn when{index}(error: &Error) -> bool {{ {when_body} }}
                fn notify{index}(_: &Error, delay: Duration) {{ {notify_body} }}"
            );
            format!(", when = when{index}, notify = notify{index}")
        }
        Hooks::Closures => {
            format!(", when = |error| {when_body}, notify = |_, delay| {notify_body}")
        }
    };
    format!("{hook_functions} #[{attribute_name}({policy}{hook_options})]")
}

/// Returns a statement that keeps function `index` in the binary.
fn generate_use(index: usize) -> String {
    if is_async(index) {
        format!("black_box((|input| Box::pin(f{index}(input))) as fn(u32) -> Task);\n")
    } else {
        format!("black_box(f{index} as fn(u32) -> _);\n")
    }
}
