//! The commands and pages that are tried on a disaster, what each costs, and whether it is right.

use std::fmt;
use std::fs::{self, File};
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use kinquest_testkit::{Kinquest, Process, free_address};
use serde_json::Value;

use crate::measure::importing::LOG;
use crate::process;
use crate::shapes::{NAMESPACE, Truth};

/// The kernel counts in hundredths of a second, so what takes less than this is run again.
const ENOUGH: Duration = Duration::from_millis(60);
const MOST_RUNS: u32 = 5;
pub const POLL: Duration = Duration::from_millis(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Probe {
    Command(&'static str),
    Page(&'static str),
}

/// The import comes first, since it makes the store.
const COMMANDS: [&str; 12] = [
    "import", "why", "stuck", "check", "timeline", "show", "diff", "tree", "blame", "impact", "restore",
    "export",
];
const PAGES: [&str; 4] = ["/", "/object", "/findings", "/timeline"];

#[derive(Clone, Copy)]
pub struct Cost {
    pub processor: Duration,
    pub memory: u64,
    /// It was stopped at the time limit, so both amounts are too low.
    pub is_cut_short: bool,
}

/// A disaster of one size, in a folder of its own.
#[derive(Clone)]
pub struct Case {
    pub home: Kinquest,
    pub truth: Truth,
    pub patience: Duration,
}

impl Probe {
    pub fn all(truth: &Truth) -> impl Iterator<Item = Probe> {
        // What is gone cannot be deleted again.
        let applies = |command: &&str| truth.stuck > 0 || *command != "impact";
        COMMANDS.into_iter().filter(applies).map(Probe::Command).chain(PAGES.map(Probe::Page))
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Probe::Command(name) | Probe::Page(name)) = self;
        write!(f, "`{name}`")
    }
}

impl Case {
    /// Fails if the answer is wrong.
    pub fn cost(&self, probe: Probe) -> Result<Cost> {
        let (before, mut runs) = (process::children_time()?, 0);
        loop {
            let (memory, answer) = match probe {
                Probe::Command(command) => self.run(command)?,
                Probe::Page(page) => self.load(page)?,
            };
            let spent = process::children_time()? - before;
            runs += 1;
            if answer.is_none() || spent >= ENOUGH || runs == MOST_RUNS {
                ensure!(answer.as_ref().is_none_or(|it| self.is_right(probe, it)), "the answer is wrong");
                return Ok(Cost { processor: spent / runs, memory, is_cut_short: answer.is_none() });
            }
        }
    }

    pub fn start(&self, command: &str) -> Result<Child> {
        let subject = self.truth.subject;
        let arguments: &[&str] = match command {
            "import" => &["--no-verdicts", LOG],
            "why" => &[subject, "-o", "json"],
            "stuck" => &["-o", "json"],
            "check" => &["--fail-on", "never", "-o", "json"],
            "export" => &[subject, "--force", "--out", "bundle.tar.gz"],
            _ => &[subject],
        };
        if command == "import" && self.home.db().exists() {
            fs::remove_file(self.home.db())?;
        }
        let [out, errors] = ["out", "errors"].map(|name| File::create(self.home.path(name)));
        let mut command = self.home.command(&[command]);
        Ok(command.args(arguments).stdin(Stdio::null()).stdout(out?).stderr(errors?).spawn()?)
    }

    /// A server that has answered nothing yet, and the page's address on it.
    pub fn serve(&self, page: &str) -> (Process, String) {
        let address = free_address();
        let mut server = self.home.spawn(&["serve", "--listen", &address]);
        server.until("the server to listen", || std::net::TcpStream::connect(&address).is_ok());
        let query = match page {
            "/object" => format!("?object={}", self.truth.subject),
            "/timeline" => format!("?namespace={NAMESPACE}"),
            _ => String::new(),
        };
        (server, format!("http://{address}{page}{query}"))
    }

    /// Its peak memory, and its output unless it ran out of time.
    fn run(&self, command: &str) -> Result<(u64, Option<String>)> {
        let (mut child, began, mut memory) = (self.start(command)?, Instant::now(), 0);
        while began.elapsed() < self.patience {
            memory = process::peak_memory(child.id()).unwrap_or(memory);
            if let Some(status) = child.try_wait()? {
                let [out, errors] = ["out", "errors"].map(|name| fs::read_to_string(self.home.path(name)));
                ensure!(status.success(), "it ended with {status}: {}", errors?.trim());
                return Ok((memory, Some(out?)));
            }
            std::thread::sleep(POLL);
        }
        child.kill()?;
        child.wait()?;
        Ok((memory, None))
    }

    fn load(&self, page: &str) -> Result<(u64, Option<String>)> {
        let (server, url) = self.serve(page);
        let reply = kinquest_testkit::http().get(url).timeout(self.patience).send();
        let text = match reply.and_then(|reply| reply.error_for_status()?.text()) {
            Err(error) if error.is_timeout() => None,
            text => Some(text?),
        };
        Ok((process::peak_memory(server.id()).context("the server has ended")?, text))
    }

    fn is_right(&self, probe: Probe, answer: &str) -> bool {
        let Truth { subject, deleter, rule, stuck } = self.truth;
        let name = subject.rsplit('/').next().unwrap_or(subject);
        let json = || serde_json::from_str::<Value>(answer).unwrap_or_default();
        let each = |list: &Value, field: &str| -> Vec<Value> {
            list.as_array().into_iter().flatten().map(|item| item[field].clone()).collect()
        };
        let has_finding = |json: &Value| each(&json["findings"], "rule").contains(&rule.into());
        match probe {
            Probe::Command("import") => answer.starts_with("Imported") && !answer.contains("Skipped"),
            Probe::Command("why") => {
                let verdict = json();
                verdict["deletion"]["actor"]["user"] == deleter && has_finding(&verdict)
            }
            Probe::Command("stuck") => {
                let survey = json();
                let expected = Vec::from_iter(Some(stuck).filter(|count| *count > 0));
                survey["problems"].is_array() && each(&survey["problems"], "count") == expected
            }
            Probe::Command("check") => has_finding(&json()),
            Probe::Command("export") => self.home.run(&["verify", "bundle.tar.gz"]).code == 0,
            Probe::Page("/object") => answer.contains(rule) && answer.contains(name),
            Probe::Page("/findings") => answer.contains(rule),
            // These keep only the latest entries, among which the subject need not be.
            Probe::Command("timeline") | Probe::Page(_) => {
                answer.contains(NAMESPACE) || answer.contains(name)
            }
            Probe::Command(_) => answer.contains(name),
        }
    }
}
