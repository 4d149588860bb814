//! Runs this program again, for work whose memory must be watched and given back.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn command() -> io::Result<Command> {
    // This link still leads to the running program after an upgrade has replaced its file.
    let own = Path::new("/proc/self/exe");
    Ok(Command::new(if own.exists() { own.to_owned() } else { std::env::current_exe()? }))
}

/// The flags that make it read `db` with these catalogues.
pub fn source_flags(db: &Path, catalogues: &[PathBuf]) -> Vec<OsString> {
    let flag = |name: &str, path: &Path| OsString::from_iter([name.as_ref(), path.as_os_str()]);
    catalogues.iter().map(|path| flag("--catalogue=", path)).chain([flag("--db=", db)]).collect()
}

/// A process's own memory, without mapped files. Only Linux says.
pub fn resident_bytes(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(line.split_whitespace().next()?.parse::<u64>().ok()? << 10)
}
