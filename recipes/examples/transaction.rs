//! A SQLite transaction that is retried while another connection holds the write lock.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use retry_core::retry;
use rusqlite::{Connection, ErrorCode, Result, TransactionBehavior};

/// Moves cents between two accounts. `compute_amount` receives the balance of `source_id`.
#[retry(
    exponential(initial = 1ms, jitter = full, max_delay = 100ms, max_elapsed = 1m),
    when = |error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy),
    keep(connection),
    notify = |_, _| { retry_count.fetch_add(1, Relaxed); },
)]
fn transfer_funds(
    connection: &mut Connection,
    source_id: u8,
    target_id: u8,
    compute_amount: impl Fn(i64) -> i64,
    retry_count: &AtomicU32,
) -> Result<()> {
    // A deferred transaction fails whenever another writer commits after its first read, so a busy
    // writer starves it. An immediate transaction takes the write lock first.
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let amount = compute_amount(get_balance(&transaction, source_id)?);
    for (id, change) in [(target_id, amount), (source_id, -amount)] {
        // An early return drops the transaction, which rolls it back before the delay.
        transaction.execute("UPDATE accounts SET cents = cents + ? WHERE id = ?", (change, id))?;
    }
    transaction.commit()
}

fn get_balance(connection: &Connection, id: u8) -> Result<i64> {
    connection.query_row("SELECT cents FROM accounts WHERE id = ?", [id], |row| row.get(0))
}

fn main() {
    let database = Database::create();
    let retry_count = database.run_concurrent_transfers();
    println!("1000 cents are now {:?}, after {retry_count} retries", database.get_balances());
}

struct Database {
    directory: tempfile::TempDir,
}

impl Database {
    /// Account 0 holds 1000 cents, and accounts 1 to 4 are empty.
    fn create() -> Self {
        let database = Self { directory: tempfile::tempdir().unwrap() };
        let schema = "PRAGMA journal_mode = WAL;
            CREATE TABLE accounts (id INTEGER PRIMARY KEY, cents INTEGER CHECK (cents >= 0));
            INSERT INTO accounts VALUES (0, 1000), (1, 0), (2, 0), (3, 0), (4, 0);";
        database.open_connection().execute_batch(schema).unwrap();
        database
    }

    fn open_connection(&self) -> Connection {
        let connection = Connection::open(self.directory.path().join("accounts.db")).unwrap();
        // The database is temporary, so it needs no fsync.
        connection.pragma_update(None, "synchronous", "OFF").unwrap();
        // By default rusqlite waits 5 s for a lock inside each attempt.
        connection.busy_timeout(Duration::ZERO).unwrap();
        connection
    }

    fn get_balances(&self) -> [i64; 5] {
        let connection = self.open_connection();
        [0, 1, 2, 3, 4].map(|id| get_balance(&connection, id).unwrap())
    }

    /// Runs four threads. Thread `id` makes 50 transfers of `id` cents to account `id`. Returns the
    /// total retry count.
    fn run_concurrent_transfers(&self) -> u32 {
        let retry_count = &AtomicU32::new(0);
        // Holding the write lock at the start forces retries under any thread scheduling.
        let lock_holder = self.open_connection();
        lock_holder.execute_batch("BEGIN IMMEDIATE").unwrap();
        thread::scope(|scope| {
            let writers = [1, 2, 3, 4].map(|id| {
                let mut connection = self.open_connection();
                scope.spawn(move || {
                    for _ in 0..50 {
                        transfer_funds(&mut connection, 0, id, |_| id.into(), retry_count).unwrap();
                    }
                })
            });
            while retry_count.load(Relaxed) < 4 && !writers[0].is_finished() {
                thread::sleep(Duration::from_millis(1));
            }
            lock_holder.execute_batch("COMMIT").unwrap();
        });
        retry_count.load(Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_transfer_commits_once_under_contention() {
        let database = Database::create();
        assert!(database.run_concurrent_transfers() >= 4);
        assert_eq!(database.get_balances(), [500, 50, 100, 150, 200]);
    }

    #[test]
    fn concurrent_writer_cannot_invalidate_the_read() {
        let (database, retry_count) = (Database::create(), AtomicU32::new(0));
        let writer = database.open_connection();
        let compute_amount = |balance| {
            let error = writer.execute("UPDATE accounts SET cents = cents + 1", []).unwrap_err();
            assert_eq!(error.sqlite_error_code(), Some(ErrorCode::DatabaseBusy));
            balance / 2
        };
        transfer_funds(&mut database.open_connection(), 0, 1, compute_amount, &retry_count)
            .unwrap();
        assert_eq!((database.get_balances(), retry_count.into_inner()), ([500, 500, 0, 0, 0], 0));
    }

    #[test]
    fn constraint_violation_is_rolled_back_and_not_retried() {
        let (database, retry_count) = (Database::create(), AtomicU32::new(0));
        let outcome = transfer_funds(&mut database.open_connection(), 0, 1, |_| 1001, &retry_count);
        assert_eq!(outcome.unwrap_err().sqlite_error_code(), Some(ErrorCode::ConstraintViolation));
        assert_eq!((database.get_balances(), retry_count.into_inner()), ([1000, 0, 0, 0, 0], 0));
    }
}
