//! How soon work stops once nobody waits for it.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use kinquest_testkit::Signal;
use rustix::process::{Pid, kill_process};

use super::probe::{Case, POLL, Probe};
use crate::process::{self, TICK};

const CALLERS: usize = 4;
/// A server that has used no more than a tick in this long is at rest.
const QUIET: Duration = Duration::from_millis(200);

/// Gives up a quarter of the way into work that takes `whole`, and returns how long it went on.
pub fn time_to_stop(case: &Case, probe: Probe, whole: Duration) -> Result<Duration> {
    let wait = (whole / 4).min(Duration::from_secs(1));
    match probe {
        Probe::Command(command) => interrupt(case, command, wait),
        Probe::Page(page) => hang_up(case, page, wait),
    }
}

fn interrupt(case: &Case, command: &str, wait: Duration) -> Result<Duration> {
    let mut child = case.start(command)?;
    thread::sleep(wait);
    kill_process(Pid::from_child(&child), Signal::INT)?;
    let given_up = Instant::now();
    while child.try_wait()?.is_none() && given_up.elapsed() < case.patience {
        thread::sleep(POLL);
    }
    let time = given_up.elapsed();
    child.kill()?;
    ensure!(!child.wait()?.success(), "it was done before it could be interrupted");
    Ok(time)
}

fn hang_up(case: &Case, page: &str, wait: Duration) -> Result<Duration> {
    let (server, url) = case.serve(page);
    let was_abandoned = thread::scope(|scope| {
        let call =
            || kinquest_testkit::http().get(&url).timeout(wait).send().is_err_and(|it| it.is_timeout());
        [(); CALLERS].map(|()| scope.spawn(call)).map(|caller| caller.join().unwrap_or(false))
    });
    ensure!(was_abandoned.contains(&true), "it was done before it could be abandoned");
    let given_up = Instant::now();
    loop {
        let (time, used) = (given_up.elapsed(), process::processor_time(server.id())?);
        thread::sleep(QUIET);
        if process::processor_time(server.id())? <= used + TICK || time > case.patience {
            return Ok(time + QUIET);
        }
    }
}
