//! Draws the schedules and their jitter: `cargo run --example chart > docs/schedules.svg`.

use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::SmallRng;
use retry_core::Backoff;

const FAILURE_COUNT: u32 = 14;
const SAMPLE_COUNT: u32 = 40;
const Y_AXIS_MAX_SECONDS: f64 = 64.0;
const WIDTH: f64 = 280.0;
const HEIGHT: f64 = 160.0;

fn main() {
    let seconds = Duration::from_secs;
    let exponential = Backoff::exponential(seconds(1), 2.0).max_delay(seconds(60));
    let panels = [
        ("constant(10s)", Backoff::constant(seconds(10))),
        ("linear(initial = 1s, step = 4s)", Backoff::linear(seconds(1), seconds(4))),
        (
            "fibonacci(initial = 1s, max_delay = 60s)",
            Backoff::fibonacci(seconds(1)).max_delay(seconds(60)),
        ),
        ("exponential(initial = 1s, max_delay = 60s)", exponential),
        ("the same, with jitter = full", exponential.full_jitter()),
        ("no options: jitter = 0.5", Backoff::standard()),
    ];
    println!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1010 470" font-family="sans-serif" font-size="12">"#
    );
    println!(r#"<rect width="100%" height="100%" fill="white"/>"#);
    for (index, (title, policy)) in panels.into_iter().enumerate() {
        println!(r#"<g transform="translate({} {})">"#, 45 + index % 3 * 330, 35 + index / 3 * 230);
        println!(r#"<text y="-10" font-weight="bold">{title}</text>"#);
        draw_axes();
        draw_delays(policy);
        println!("</g>");
    }
    println!("</svg>");
}

fn to_x_coordinate(failure: u32) -> f64 {
    (f64::from(failure) - 0.5) / f64::from(FAILURE_COUNT) * WIDTH
}

fn to_y_coordinate(seconds: f64) -> f64 {
    (1.0 - seconds / Y_AXIS_MAX_SECONDS) * HEIGHT
}

fn draw_axes() {
    for seconds in [0.0, 20.0, 40.0, 60.0] {
        let y = to_y_coordinate(seconds);
        println!(
            r#"<path d="M0 {y}h{WIDTH}" stroke="gainsboro"/><text x="-5" y="{}" text-anchor="end">{seconds}s</text>"#,
            y + 4.0
        );
    }
    for failure in (1..=FAILURE_COUNT).step_by(2) {
        println!(
            r#"<text x="{:.0}" y="{}" text-anchor="middle">{failure}</text>"#,
            to_x_coordinate(failure),
            HEIGHT + 16.0
        );
    }
    println!(
        r#"<text x="{}" y="{}" text-anchor="middle" fill="dimgray">wait after failure</text>"#,
        WIDTH / 2.0,
        HEIGHT + 32.0
    );
}

/// Draws a tick for each sampled delay. Without jitter, the samples coincide.
fn draw_delays(policy: Backoff) {
    let mut rng = SmallRng::seed_from_u64(0);
    for failure in 1..=FAILURE_COUNT {
        let sample_tick = |_| {
            format!(
                "M{:.0} {:.1}h12",
                to_x_coordinate(failure) - 6.0,
                to_y_coordinate(policy.delay(failure - 1, &mut rng).as_secs_f64())
            )
        };
        let mut ticks: Vec<_> = (0..SAMPLE_COUNT).map(sample_tick).collect();
        ticks.dedup();
        let width = if ticks.len() == 1 { 3.0 } else { 0.7 };
        println!(r#"<path d="{}" stroke="steelblue" stroke-width="{width}"/>"#, ticks.concat());
    }
}
