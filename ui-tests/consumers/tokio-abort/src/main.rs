//! Under `panic = "abort"`, delays work on a runtime without timers and follow a paused clock.

use std::time::Duration;

use retry_core::retry;
use tokio::runtime::Builder;

#[retry(constant(delay, max_attempts = 3), attempt = attempt)]
async fn fail_three_times(delay: Duration) -> Result<(), u32> {
    Err(attempt)
}

fn main() -> std::io::Result<()> {
    let without_timers = Builder::new_current_thread().build()?;
    let paused = Builder::new_current_thread().enable_time().start_paused(true).build()?;
    for (runtime, millis) in [(without_timers, 1), (paused, 3_600_000)] {
        let delay = Duration::from_millis(millis);
        assert_eq!(runtime.block_on(fail_three_times(delay)), Err(3));
        assert_eq!(runtime.block_on(runtime.spawn(fail_three_times(delay)))?, Err(3));
    }
    Ok(())
}
