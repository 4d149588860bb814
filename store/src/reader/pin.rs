//! Holds a reader at one log position, by read transactions that all began there.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::Shared;
use crate::db::{Db, Row};
use crate::error::Result;

pub struct Pin {
    shared: Arc<Shared>,
    /// At least one.
    connections: Vec<Mutex<Db>>,
}

impl Pin {
    /// If a commit comes between two of the transactions, the threads share those that began before it.
    pub(super) fn new(shared: Arc<Shared>, threads: usize) -> Result<Pin> {
        let borrowed = (0..threads.max(1)).map(|_| shared.borrow()).collect::<Result<Vec<_>>>()?;
        let (mut pin, mut first) = (Pin { shared, connections: Vec::new() }, None);
        for mut db in borrowed {
            db.execute("BEGIN", &[])?;
            let read = |row: &mut Row| Ok((row.take::<u64>()?, row.take::<i64>()?));
            let position = db.first("SELECT seq, epoch FROM head", &[], read)?;
            if *first.get_or_insert(position) == position {
                pin.connections.push(Mutex::new(db));
            }
        }
        Ok(pin)
    }

    pub(super) fn connection(&self) -> MutexGuard<'_, Db> {
        self.connections.iter().find_map(Mutex::try_lock).unwrap_or_else(|| self.connections[0].lock())
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        for mut db in self.connections.drain(..).map(Mutex::into_inner) {
            if db.execute("COMMIT", &[]).is_ok() {
                self.shared.give_back(db);
            }
        }
    }
}
