//! A subscription that reconnects, and forwards each event once and in order.

use std::io::{self, ErrorKind};
use std::pin::pin;
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use retry_core::{GiveUp, retry};
use tokio::sync::mpsc::{Sender, channel};
use tokio::time::timeout;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Exceeds `reset_after`, so that a server with no events is reconnected after the shortest delay.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// The server assigns consecutive ids. A real event would also have a payload.
#[derive(Debug, PartialEq)]
struct Event {
    id: u64,
}

/// Forwards events to `sender`, starting at `next_id`, and returns `Ok` when the receiver is
/// dropped. If the server skips an id, it returns an `InvalidData` error.
///
/// One call covers every connection, so that the delay keeps growing. With one call per event, a
/// server that sends one event and disconnects would always get the shortest delay.
#[retry(
    forever(initial = 100ms, jitter = 0.2, max_delay = 30s, reset_after = 1m),
    when = |error| error.kind() != ErrorKind::InvalidData,
    interrupt = sender.closed(),
    fallback = |error, reason| if reason == GiveUp::Cancelled { Ok(()) } else { Err(error) },
    keep(next_id),
)]
async fn forward_events<Events: Stream<Item = io::Result<Event>>>(
    subscribe: impl AsyncFn(u64) -> io::Result<Events>,
    mut next_id: u64,
    sender: Sender<Event>,
) -> io::Result<()> {
    let mut events = pin!(timeout(CONNECT_TIMEOUT, subscribe(next_id)).await??);
    loop {
        let event =
            timeout(IDLE_TIMEOUT, events.next()).await?.ok_or(ErrorKind::UnexpectedEof)??;
        if event.id > next_id {
            return Err(io::Error::new(
                ErrorKind::InvalidData,
                format!("event {next_id} is missing"),
            ));
        }
        // A lower id is a replayed event.
        if event.id == next_id {
            sender.send(event).await.map_err(io::Error::other)?;
            next_id += 1;
        }
    }
}

#[tokio::main]
async fn main() {
    // Simulates a server that replays one event, sends two new ones and disconnects.
    let subscribe = async |next_id: u64| {
        println!("subscribing from {next_id}");
        Ok(build_events(next_id.saturating_sub(1)..next_id + 2))
    };
    let (sender, mut receiver) = channel(1);
    let task = tokio::spawn(forward_events(subscribe, 0, sender));
    for _ in 0..6 {
        println!("{:?}", receiver.recv().await.unwrap());
    }
    drop(receiver);
    println!("ended with {:?}", task.await.unwrap());
}

fn build_events(ids: impl IntoIterator<Item = u64>) -> impl Stream<Item = io::Result<Event>> {
    stream::iter(ids.into_iter().map(|id| Ok(Event { id })))
}

#[cfg(all(test, feature = "testing"))]
mod tests {
    use std::cell::RefCell;

    use tokio::time::{Instant, sleep};

    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    struct Report {
        ids: Vec<u64>,
        /// The start of each connection, on tokio's paused clock.
        connection_times: Vec<Instant>,
        /// `None` if the call was still running.
        error: Option<ErrorKind>,
    }

    /// Runs `forward_events` for `duration`. `server` receives the connection number and `next_id`.
    async fn run_subscription<Events: Stream<Item = io::Result<Event>>>(
        duration: Duration,
        server: impl Fn(usize, u64) -> io::Result<Events>,
    ) -> Report {
        let connection_times = RefCell::new(Vec::new());
        let subscribe = async |next_id| {
            connection_times.borrow_mut().push(Instant::now());
            server(connection_times.borrow().len(), next_id)
        };
        let (sender, mut receiver) = channel::<Event>(1);
        let ids = stream::poll_fn(|context| receiver.poll_recv(context)).map(|event| event.id);
        let subscription = timeout(duration, forward_events(subscribe, 0, sender));
        let (outcome, ids) = tokio::join!(subscription, ids.collect());
        let error = outcome.ok().map(|outcome| outcome.unwrap_err().kind());
        Report { ids, connection_times: connection_times.take(), error }
    }

    /// Returns a stream that yields nothing and ends after `duration`.
    fn build_idle_stream(duration: Duration) -> impl Stream<Item = io::Result<Event>> {
        stream::once(sleep(duration)).flat_map(|()| stream::empty())
    }

    #[tokio::test(start_paused = true)]
    async fn backs_off_when_each_connection_replays_one_event() {
        let report = run_subscription(Duration::from_secs(2), |_, _| Ok(build_events([0]))).await;
        assert_eq!((report.ids, report.connection_times.len(), report.error), (vec![0], 5, None));
    }

    #[tokio::test(start_paused = true)]
    async fn backs_off_when_each_connection_sends_one_new_event() {
        let report =
            run_subscription(Duration::from_secs(2), |_, next_id| Ok(build_events([next_id])))
                .await;
        assert_eq!((report.ids, report.connection_times.len()), (vec![0, 1, 2, 3, 4], 5));
    }

    #[tokio::test(start_paused = true)]
    async fn long_idle_connection_resets_the_delay() {
        let server = |connection, next_id| {
            let new_id = (connection == 100).then_some(next_id);
            Ok(build_events(new_id).chain(build_idle_stream(5 * MINUTE)))
        };
        let report = run_subscription(502 * MINUTE, server).await;
        assert_eq!((report.ids, report.connection_times.len(), report.error), (vec![0], 101, None));
        // The delay does not grow.
        assert!(
            report.connection_times.windows(2).all(|pair| (pair[1] - pair[0]).as_secs() == 300)
        );
    }

    #[tokio::test(start_paused = true)]
    async fn delivers_each_event_once_despite_connection_errors_and_replays() {
        let server = |connection, next_id: u64| {
            if connection % 3 == 0 {
                return Err(ErrorKind::ConnectionRefused.into());
            }
            let reset = stream::iter([Err(ErrorKind::ConnectionReset.into())]);
            Ok(build_events(next_id.saturating_sub(2)..(next_id + 3).min(20)).chain(reset))
        };
        assert_eq!(run_subscription(10 * MINUTE, server).await.ids, Vec::from_iter(0..20));
    }

    #[tokio::test(start_paused = true)]
    async fn reconnects_when_the_server_stops_responding() {
        let server = |_, next_id| Ok(build_events([next_id]).chain(stream::pending()));
        assert_eq!(run_subscription(2 * IDLE_TIMEOUT + MINUTE, server).await.ids, [0, 1, 2]);
    }

    #[tokio::test(start_paused = true)]
    async fn skipped_id_is_a_permanent_error() {
        let report = run_subscription(MINUTE, |_, _| Ok(build_events([0, 1, 3]))).await;
        assert_eq!((report.ids, report.error), (vec![0, 1], Some(ErrorKind::InvalidData)));
    }

    #[tokio::test(start_paused = true)]
    async fn dropping_the_receiver_interrupts_an_idle_connection() {
        let (sender, receiver) = channel(1);
        let task = tokio::spawn(forward_events(async |_| Ok(stream::pending()), 0, sender));
        sleep(MINUTE).await;
        drop(receiver);
        assert!(matches!(timeout(MINUTE, task).await, Ok(Ok(Ok(())))));
    }
}
