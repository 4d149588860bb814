//! Remembers the temporary stores of this process, whose destructors a signal would not run.

use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;
use tempfile::TempDir;

static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// Makes a temporary file or folder.
pub fn tracked<T: AsRef<Path>>(make: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let mut paths = PATHS.lock();
    paths.retain(|path| path.exists());
    make().inspect(|made| paths.push(made.as_ref().to_owned()))
}

/// One that [`remove_temporary_stores`] removes too.
pub fn temporary_folder() -> io::Result<TempDir> {
    tracked(|| TempDir::with_prefix("kinquest-"))
}

/// For a process that is about to end. Whatever then tries to make another waits for that end.
pub fn remove_temporary_stores() {
    let paths = PATHS.lock();
    for path in paths.iter() {
        // SQLite may add a journal to a folder while that is being emptied.
        for _ in 0..2 {
            std::fs::remove_dir_all(path).ok();
        }
        for suffix in ["", "-journal", "-wal", "-shm"] {
            std::fs::remove_file([path.as_os_str(), suffix.as_ref()].join(std::ffi::OsStr::new(""))).ok();
        }
    }
    std::mem::forget(paths);
}
