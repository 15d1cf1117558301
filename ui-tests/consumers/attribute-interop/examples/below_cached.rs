#[cached::macros::cached]
#[retry_core::retry(max_attempts = 3)]
fn look_up_value(key: u32) -> Option<u32> {
    key.checked_sub(1)
}

fn main() {}
