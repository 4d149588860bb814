//! Times whole processes, and reads what a running one uses.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

/// The unit in which the kernel gives processor time.
pub const TICK: Duration = Duration::from_millis(10);
const MOST_RUNS: usize = 15;
/// A slow command is not run again once it has taken this long in all.
const ENOUGH: Duration = Duration::from_secs(3);

pub struct Timed {
    pub time: Duration,
    pub processor: Duration,
    pub output: String,
}

pub fn once(command: &mut Command) -> Result<Timed> {
    let (used, began) = (children_time()?, Instant::now());
    let output =
        command.stdin(Stdio::null()).output().with_context(|| format!("cannot start {command:?}"))?;
    let time = began.elapsed();
    let (program, arguments) = (command.get_program(), Vec::from_iter(command.get_args()));
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{program:?} {arguments:?} ended with {}:\n{complaint}", output.status);
    let processor = children_time()? - used;
    Ok(Timed { time, processor, output: String::from_utf8_lossy(&output.stdout).into_owned() })
}

/// The median of several runs.
pub fn typical(command: &mut Command) -> Result<Timed> {
    let (began, mut runs) = (Instant::now(), Vec::new());
    while runs.len() < MOST_RUNS && began.elapsed() < ENOUGH {
        runs.push(once(command)?);
    }
    runs.sort_by_key(|run| run.time);
    Ok(runs.swap_remove(runs.len() / 2))
}

/// The most bytes that it has had resident.
pub fn peak_memory(id: u32) -> Result<u64> {
    let status = proc_file(id, "status")?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    Ok(kibibytes.context("no peak in the process's status")?.trim().parse::<u64>()? << 10)
}

/// User and system time, over all its threads.
pub fn processor_time(id: u32) -> Result<Duration> {
    user_and_system_time(id, 11)
}

/// The same, of all the children that this process has waited for.
pub fn children_time() -> Result<Duration> {
    user_and_system_time(std::process::id(), 13)
}

fn user_and_system_time(id: u32, field: usize) -> Result<Duration> {
    let stat = proc_file(id, "stat")?;
    let (_, fields) = stat.rsplit_once(") ").context("no name in the process's stat")?;
    Ok(TICK * fields.split(' ').skip(field).take(2).map(str::parse::<u32>).sum::<Result<u32, _>>()?)
}

fn proc_file(id: u32, name: &str) -> Result<String> {
    fs::read_to_string(format!("/proc/{id}/{name}"))
        .context("measuring a running process needs Linux's /proc")
}
