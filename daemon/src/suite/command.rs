//! The command that `run` runs, and the signals that are meant for it.

use std::ffi::OsString;
use std::io::IsTerminal;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use anyhow::Context;
use kinquest_process::Signals;
use rustix::process::{Pid, Signal, kill_process};
use tokio::process::{Child, Command};

pub struct Suite(Child);

pub struct Ended {
    /// As a shell would give it.
    pub code: u8,
    pub interrupted: bool,
}

impl Suite {
    /// With `aside`, what it prints goes to standard error, so that the report stands alone.
    pub fn start(words: &[OsString], ready_file: &Path, aside: bool) -> anyhow::Result<Suite> {
        let (program, arguments) = words.split_first().context("name a command after --")?;
        let mut command = Command::new(program);
        if aside {
            command.stdout(std::io::stderr());
        }
        command
            .args(arguments)
            .env("KINQUEST_READY_FILE", ready_file)
            .spawn()
            .map(Suite)
            .with_context(|| format!("cannot run {}", program.display()))
    }

    /// Passes signals on and keeps waiting, so that the command's own teardown is recorded too.
    pub async fn wait(mut self, signals: &mut Signals) -> anyhow::Result<Ended> {
        let mut interrupted = false;
        loop {
            let signal = tokio::select! {
                status = self.0.wait() => {
                    let status = status.context("cannot wait for the command")?;
                    let code = status.code().or(status.signal().map(|signal| 128 + signal));
                    return Ok(Ended { code: code.and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX), interrupted });
                }
                signal = signals.next() => signal,
            };
            interrupted = true;
            // A terminal has sent its interrupt to the command already, and a second one makes test runners skip cleanup.
            let delivered = signal == Signal::INT && std::io::stdin().is_terminal();
            if let Some(pid) =
                self.0.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)).filter(|_| !delivered)
            {
                // It may have ended just now.
                kill_process(pid, signal).ok();
            }
        }
    }
}
