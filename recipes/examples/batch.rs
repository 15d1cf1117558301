//! A batch upload that resends only the items that failed.

use std::io;

use retry_core::retry;

/// `send_batch` returns the ids that it stored. Unconfirmed ids remain in `pending`.
#[retry(
    exponential(initial = 50ms, jitter = 0.5, max_attempts = 3),
    keep(pending),
    progress = pending.len(),
)]
fn send_all(
    pending: &mut Vec<u64>,
    send_batch: impl Fn(&[u64]) -> io::Result<Vec<u64>>,
) -> io::Result<()> {
    let stored = send_batch(pending)?;
    pending.retain(|id| !stored.contains(id));
    match pending.len() {
        0 => Ok(()),
        item_count => Err(io::Error::other(format!("{item_count} items were not stored"))),
    }
}

fn main() -> io::Result<()> {
    // Simulates a server that stores only two items of each batch.
    send_all(&mut Vec::from_iter(1..=7), |batch| {
        println!("sending {batch:?}");
        Ok(batch.iter().copied().take(2).collect())
    })
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    /// Sends ids 1 to 5. Each of `replies` lists the ids that one attempt stores, or is `None` for a
    /// connection reset. Returns whether the call succeeded, the pending ids and the sent batches.
    fn run_upload(replies: &[Option<&[u64]>]) -> (bool, Vec<u64>, Vec<Vec<u64>>) {
        let (mut pending, batches) = (Vec::from_iter(1..=5), RefCell::new(Vec::new()));
        let outcome = send_all(&mut pending, |batch| {
            batches.borrow_mut().push(batch.to_vec());
            let reply = replies[batches.borrow().len() - 1];
            Ok(reply.ok_or(io::ErrorKind::ConnectionReset)?.to_vec())
        });
        (outcome.is_ok(), pending, batches.take())
    }

    #[test]
    fn resends_only_failed_items() {
        let batches = vec![vec![1, 2, 3, 4, 5], vec![2, 4], vec![2, 4]];
        assert_eq!(run_upload(&[Some(&[5, 1, 3]), None, Some(&[2, 4])]), (true, vec![], batches));
    }

    #[test]
    fn shrinking_batch_resets_max_attempts() {
        let (is_ok, _, batches) =
            run_upload(&[Some(&[1]), Some(&[2]), Some(&[3]), Some(&[4]), Some(&[5])]);
        assert_eq!((is_ok, batches.len()), (true, 5));
    }

    #[test]
    fn rejected_item_remains_pending() {
        let batches = vec![vec![1, 2, 3, 4, 5], vec![3], vec![3]];
        assert_eq!(
            run_upload(&[Some(&[1, 2, 4, 5]), Some(&[]), Some(&[])]),
            (false, vec![3], batches)
        );
    }
}
