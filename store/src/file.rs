//! The store as files: recognising, creating, locking and connecting.
//!
//! Only SQLite ever opens a store that may be in use, because closing any other descriptor for
//! that file would release every lock that this process holds on it.

use std::fs::{self, File, TryLockError};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use futures::executor::block_on;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{Connection, OpenFlags};
use sqlx::migrate::{MigrateError, Migrator};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection as _};
use tempfile::TempPath;

use crate::db::{Db, single};
use crate::error::{Error, Result};
use crate::leftovers::tracked;
use crate::projection;

/// "kinq", in the header of every store.
const APPLICATION_ID: i64 = 0x6b69_6e71;
/// The `user_version` that the last migration sets.
const FORMAT: i64 = 1;
const PAGE_KIBIBYTES: u32 = 4;
/// How long to wait for a lock that another process holds.
pub const PATIENCE: Duration = Duration::from_secs(30);
const LONGEST_QUESTION: Duration = Duration::from_secs(600);

/// Ways to open a file, as parameters of its URI.
const READ: &str = "mode=ro";
const IMMUTABLE: &str = "mode=ro&immutable=1";
const WRITE: &str = "mode=rw";

static MIGRATOR: Migrator = sqlx::migrate!("./migrations");

/// Whether a path names a store of any release, if a damaged one. It changes nothing, and is safe while the store is open.
pub fn is_store(path: impl AsRef<Path>) -> bool {
    matches!(recognise(path.as_ref()), Ok(_) | Err(Error::Newer(_) | Error::Damaged(_)))
}

/// Whether a store's format and projections are those of this release, or an earlier one's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Age {
    Current,
    Outdated,
}

/// Checks that a file is a store that this release can use, without writing to it.
pub fn recognise(path: &Path) -> Result<Age> {
    match fs::metadata(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            return Err(Error::Missing(path.into()));
        }
        Err(error) => return Err(Error::io("open", path, error)),
        Ok(metadata) if !metadata.is_file() => return Err(Error::Foreign(path.into())),
        Ok(_) => {}
    }
    // Without a WAL the header is in the file itself, and reading it there leaves no files beside it.
    let is_whole = !beside(path, "-wal").exists();
    let header = |access| {
        let mut db = connect(path, access)?;
        // The header is readable in a file that was cut short, once SQLite is told not to mind.
        db.script("PRAGMA writable_schema = ON")?;
        db.number("PRAGMA application_id", &[])
    };
    match header(if is_whole { IMMUTABLE } else { READ }).or_else(|_| header(IMMUTABLE)) {
        Ok(APPLICATION_ID) => {
            connect_reader(path).and_then(|mut db| age(&mut db, path)).map_err(|error| match error {
                Error::Damaged(fault) => {
                    Error::Damaged(format!("{} was cut short or overwritten: {fault}", path.display()))
                }
                other => other,
            })
        }
        Ok(_) | Err(Error::Damaged(_)) => Err(Error::Foreign(path.into())),
        Err(error) => Err(Error::Failed(format!("cannot open {}: {error}", path.display()))),
    }
}

fn age(db: &mut Db, path: &Path) -> Result<Age> {
    let format = db.number("PRAGMA user_version", &[])?;
    if format > FORMAT {
        return Err(Error::Newer(path.into()));
    }
    match db.number("SELECT projection FROM head", &[])? {
        version if version > projection::VERSION => Err(Error::Newer(path.into())),
        projection::VERSION if format == FORMAT => Ok(Age::Current),
        _ => Ok(Age::Outdated),
    }
}

fn connect(path: &Path, access: &str) -> Result<Db> {
    // An absolute path cannot be taken for `:memory:`.
    let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let uri = format!("file:{}?{access}", percent_encode(path.as_os_str().as_bytes(), NON_ALPHANUMERIC));
    let connection = Connection::open_with_flags(uri, OpenFlags::default())?;
    connection.busy_timeout(PATIENCE)?;
    Db::new(connection)
}

pub fn connect_reader(path: &Path) -> Result<Db> {
    let connect = |access| {
        let mut db = connect(path, access)?;
        db.number("PRAGMA user_version", &[]).map(|_| db)
    };
    match connect(READ) {
        // In a read-only folder SQLite cannot make the WAL's index, and needs none if the WAL is empty.
        Err(Error::Failed(_)) if size_of(&beside(path, "-wal")) == 0 => connect(IMMUTABLE),
        outcome => outcome,
    }
}

/// Connects to a store for writing, making or upgrading it as needed. A collector also gets its lock.
pub fn connect_writer(path: &Path, is_collector: bool) -> Result<(Db, Option<File>)> {
    let folder = folder_of(path);
    fs::create_dir_all(folder).map_err(|error| Error::io("create", folder, error))?;
    // Writers that start together take turns. Not every file system can lock a folder.
    let _turn = File::open(folder).inspect(|folder| drop(folder.lock()));
    if fs::metadata(path).map_or(true, |metadata| metadata.is_file() && metadata.len() == 0) {
        create(path)?;
    }
    let age = recognise(path)?;
    // SQLite would open it for reading instead, and fail later without a word of which file.
    for needed in [path, folder_of(&beside(path, ""))] {
        let writable = rustix::fs::access(needed, rustix::fs::Access::WRITE_OK);
        writable.map_err(|error| Error::io("write to", needed, error.into()))?;
    }
    let lock = (is_collector || age == Age::Outdated).then(|| lock(path)).transpose()?;
    let mut db = connect(path, WRITE)?;
    // An import's transactions touch thousands of index pages, and many of the same ones each time.
    let kibibytes: u32 = if is_collector { 8 << 10 } else { 64 << 10 };
    // A store that no one writes to has no WAL, and cannot be given one until the questions in hand are answered.
    let began = Instant::now();
    while let Err(error) = db.script("PRAGMA journal_mode = WAL") {
        if !matches!(error, Error::Busy) || began.elapsed() > LONGEST_QUESTION {
            return Err(error);
        }
        tracing::warn!("waiting for another process to finish reading the store");
        std::thread::sleep(Duration::from_secs(1));
    }
    db.script(&format!(
        "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY;
         PRAGMA cache_size = -{kibibytes}; PRAGMA journal_size_limit = {}; PRAGMA wal_autocheckpoint = {}",
        kibibytes << 10,
        kibibytes / 2 / PAGE_KIBIBYTES
    ))?;
    if age == Age::Outdated {
        upgrade(&mut db, path)?;
    }
    Ok((db, lock.filter(|_| is_collector)))
}

/// Builds an empty store aside and moves it into place, so that no one meets half of one.
fn create(path: &Path) -> Result<()> {
    let draft = draft_beside(path)?;
    initialise(&draft)?;
    // SQLite would replay what an earlier store of this name left behind.
    for suffix in ["-wal", "-shm", "-journal"] {
        fs::remove_file(beside(path, suffix)).ok();
    }
    publish(draft, path)
}

/// Makes an empty file into an empty store.
pub fn initialise(path: &Path) -> Result<Db> {
    let mut db = connect_draft(path)?;
    // `auto_vacuum` takes effect only before the first table is made.
    db.script(&format!("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA application_id = {APPLICATION_ID}"))?;
    upgrade(&mut db, path)?;
    Ok(db)
}

/// Connects to a file that no one else knows of, and that a crash may therefore ruin.
pub fn connect_draft(path: &Path) -> Result<Db> {
    let mut db = connect(path, WRITE)?;
    db.script("PRAGMA synchronous = OFF").map(|()| db)
}

pub fn upgrade(db: &mut Db, path: &Path) -> Result<()> {
    let file = db.first("SELECT file FROM pragma_database_list", &[], single::<String>)?.unwrap_or_default();
    let synchronous = db.number("PRAGMA synchronous", &[])?.to_string();
    let options = SqliteConnectOptions::new().filename(file).busy_timeout(PATIENCE);
    let migration = async {
        let mut connection =
            options.pragma("synchronous", synchronous).disable_statement_logging().connect().await?;
        let outcome = MIGRATOR.run(&mut connection).await;
        connection.close().await?;
        outcome
    };
    block_on(migration).map_err(|error| match error {
        MigrateError::VersionMissing(_) => Error::Newer(path.into()),
        MigrateError::Execute(error) | MigrateError::ExecuteMigration(error, _) => error.into(),
        other => Error::Damaged(other.to_string()),
    })?;
    db.snapshot(projection::rebuild)
}

/// An empty file of mode 0600 that can be renamed to `path`.
pub fn draft_beside(path: &Path) -> Result<TempPath> {
    draft_in(folder_of(path)).map_err(|error| Error::io("create", path, error))
}

pub fn draft_in(folder: &Path) -> std::io::Result<TempPath> {
    tracked(|| Ok(tempfile::Builder::new().prefix(".kinquest-").tempfile_in(folder)?.into_temp_path()))
}

pub fn publish(draft: TempPath, path: &Path) -> Result<()> {
    let sync = |path: &Path| File::open(path)?.sync_all();
    sync(&draft)
        .and_then(|()| draft.persist(path).map_err(|error| error.error))
        .and_then(|()| sync(folder_of(path)))
        .map_err(|error| Error::io("write", path, error))
}

fn lock(path: &Path) -> Result<File> {
    let name = lock_path(path);
    let file = File::options().write(true).create(true).truncate(false).mode(0o600).open(&name);
    let file = file.map_err(|error| Error::io("create", &name, error))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Error::Taken(path.into())),
        Err(TryLockError::Error(error)) => Err(Error::io("lock", &name, error)),
    }
}

/// Whether a collector is recording into a store.
pub fn has_collector(path: impl AsRef<Path>) -> bool {
    let file = File::open(lock_path(path.as_ref()));
    file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

pub fn lock_path(path: &Path) -> PathBuf {
    beside(path, ".lock")
}

/// A companion of the store. Like SQLite's own, it lies beside the real file and not beside a link.
pub fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = fs::canonicalize(path).unwrap_or_else(|_| path.into()).into_os_string();
    name.push(suffix);
    name.into()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn size_of(path: &Path) -> u64 {
    fs::metadata(path).map_or(0, |metadata| metadata.len())
}

/// The file system that holds a store, in bytes.
#[derive(Clone, Copy)]
pub struct Disk {
    pub total: u64,
    pub free: u64,
}

impl Disk {
    /// `None` where the file system does not say.
    pub fn of(path: &Path) -> Option<Disk> {
        let stat = rustix::fs::statvfs(path).ok().filter(|stat| stat.f_blocks > 0)?;
        let bytes = |blocks: u64| blocks.saturating_mul(stat.f_frsize);
        Some(Disk { total: bytes(stat.f_blocks), free: bytes(stat.f_bavail) })
    }

    /// What commits leave free, because dropping records has to write before it can free anything.
    pub fn reserve(self) -> u64 {
        (self.total / 8).min(32 << 20)
    }
}
