#[retry_core::retry]
#[maybe_async::maybe_async]
async fn run_maybe_async() -> Option<u32> {
    None
}

fn main() {}
