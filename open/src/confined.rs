//! Other people's queries, each in a process of its own.
//!
//! The engine accounts for the memory of sorts and joins, but not of an expression such as
//! `repeat(body, 1000000)`, and it cannot stop one midway. A process can be watched and ended.

use std::ffi::OsString;
use std::io::{self, BufRead, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Stdio};
use std::time::{Duration, Instant};

use kinquest_model::answer::ErrorKind;
use kinquest_model::{AnswerError, Asker};
use kinquest_process::child::{self, resident_bytes};
use kinquest_sql::{Engine, Limits, Outcome};
use kinquest_web::{Sql, SqlOutcome, SqlQuestion, SqlReference};

use crate::{Origin, served};

/// The engine's own allowance, with room for the store's caches and for batches on their way.
const RESIDENT_BYTES: u64 = 320 << 20;
/// Lets the engine report its own deadline first.
const GRACE: Duration = Duration::from_secs(2);
const WATCH_INTERVAL: Duration = Duration::from_millis(5);
/// How long a process has to remove its temporary stores, before it is killed.
const TIME_TO_TIDY: Duration = Duration::from_millis(100);
const MOST_QUESTION_BYTES: u64 = 4 << 20;
const MOST_REPORT_BYTES: u64 = 1 << 20;

/// An engine with [`Limits::served`] that cannot take its caller down. It inherits the calling thread's
/// priority, which a server lowers beside a recorder.
pub struct Confined {
    /// The flags that choose the source.
    flags: Vec<OsString>,
}

impl Confined {
    pub fn new(db: &Path, catalogues: &[PathBuf]) -> Confined {
        Confined { flags: child::source_flags(db, catalogues) }
    }

    /// For an archive.
    pub(crate) fn of_cluster(mut self, name: &str) -> Confined {
        self.flags.push(format!("--cluster={name}").into());
        self
    }

    fn ask(&self, question: &SqlQuestion, out: &mut dyn Write) -> io::Result<Result<Outcome, AnswerError>> {
        let request = serde_json::to_string(question)? + "\n";
        let mut command = child::command()?;
        // The flags already name all that the server was given.
        command.args(["sql", "--confined"]).args(&self.flags).env_remove("KINQUEST_CATALOGUE");
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut input, mut rows), report) = pipes.ok_or_else(|| io::Error::other("it has no pipes"))?;
        let (asker, sent) = (Asker::current(), input.write_all(request.as_bytes()));
        std::thread::scope(|scope| {
            let watcher = scope.spawn(move || watch(child, input, asker));
            let copied = io::copy(&mut rows, out);
            drop(rows);
            let report = io::read_to_string(report.take(MOST_REPORT_BYTES))?;
            if let Some(excess) = watcher.join().map_err(|_| io::Error::other("its watcher failed"))?? {
                return Ok(Err(excess));
            }
            sent.and(copied)?;
            let last = report.lines().last().unwrap_or("it ended without a result");
            serde_json::from_str(last).map_err(|_| io::Error::other(last.to_owned()))
        })
    }
}

impl Sql for Confined {
    fn query(&self, question: &SqlQuestion, out: &mut dyn Write) -> Result<SqlOutcome, AnswerError> {
        let failed = |error| AnswerError::new(ErrorKind::Failed, format!("cannot run the query: {error}"));
        let Outcome { rows, truncated, .. } = self.ask(question, out).map_err(failed)??;
        Ok(SqlOutcome { rows, truncated })
    }

    fn reference(&self) -> Result<SqlReference, AnswerError> {
        Ok(served::reference())
    }
}

/// Waits for the process, and ends it if it passes a limit or nobody waits for its rows.
fn watch(mut child: Child, input: ChildStdin, asker: Option<Asker>) -> io::Result<Option<AnswerError>> {
    let (start, time) = (Instant::now(), Limits::served().time.unwrap_or_default());
    while child.try_wait()?.is_none() {
        let excess = match resident_bytes(child.id()) {
            Some(bytes) if bytes > RESIDENT_BYTES => Some(Limits::out_of_memory()),
            _ if asker.as_ref().is_some_and(Asker::has_left) => {
                Some(AnswerError::new(ErrorKind::Failed, "the query was abandoned"))
            }
            _ => (start.elapsed() > time + GRACE).then(|| Limits::out_of_time(time)),
        };
        if excess.is_some() {
            drop(input);
            let told = Instant::now();
            while child.try_wait()?.is_none() && told.elapsed() < TIME_TO_TIDY {
                std::thread::sleep(WATCH_INTERVAL);
            }
            return child.kill().and_then(|()| child.wait()).map(|_| excess);
        }
        std::thread::sleep(WATCH_INTERVAL);
    }
    Ok(None)
}

/// The process's side. The question is a line of standard input, whose closing ends the process, so that it never
/// outlives its server.
pub fn run_confined(origin: &Origin) -> anyhow::Result<()> {
    let mut question = String::new();
    io::stdin().lock().take(MOST_QUESTION_BYTES).read_line(&mut question)?;
    std::thread::Builder::new().spawn(|| {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        kinquest_store::remove_temporary_stores();
        std::process::exit(2)
    })?;
    answer_confined(origin, &question)
}

/// Rows on standard output, then the outcome as a line on standard error.
pub fn answer_confined(origin: &Origin, question: &str) -> anyhow::Result<()> {
    let question: SqlQuestion = serde_json::from_str(question)?;
    let format = served::format_for_engine(question.format);
    let engine = origin.shared_sql_source(question.masked).map(|it| Engine::new(vec![it], Limits::served()));
    let engine = engine.map_err(|error| AnswerError::new(ErrorKind::Failed, format!("{error:#}")));
    let outcome = engine.and_then(|engine| {
        engine.query(&question.query, format, question.max_rows, &mut BufWriter::new(io::stdout()))
    });
    eprintln!("{}", serde_json::to_string(&outcome)?);
    Ok(())
}
