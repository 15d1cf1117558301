//! Lists and answers the `durable` calls in a state directory.

fn main() -> std::process::ExitCode {
    retry_durable::retryctl::main()
}
