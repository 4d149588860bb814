//! `kinquest demo`. demo/record makes the recording.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use kinquest_model::question::ObjectQuestion;
use kinquest_model::{History, Journal, Record, shell_word};
use kinquest_query::catalogue::Catalogue;
use kinquest_store::{Options, Reader, Store};

use crate::error::usage;
use crate::open::{DEMO_STORE, DbArgs, investigate};
use crate::render::{Page, style};

const RECORDING: &[u8] = include_bytes!("../../demo/recording.jsonl.zst");
const RECORDS_IN_A_BATCH: usize = 1000;

/// What someone would have seen, the object that they would ask about, and its namespace.
type Incident = (&'static str, &'static str, Option<&'static str>);

const INCIDENTS: [Incident; 8] = [
    ("A restore neither finishes nor fails", "secret/catalog-admin", Some("search")),
    ("Deleting a broker hangs", "broker/replay", Some("queues")),
    ("A namespace will not go", "namespace/preview", None),
    ("A pod is never scheduled", "pod/longterm-0", Some("metrics")),
    ("A deleted key is still there", "secret/mirror-signing-key", Some("images")),
    ("A teardown stops halfway", "site/lisbon", Some("edge")),
    ("An operator cannot finish", "database/invoices", Some("billing")),
    ("A load balancer may have leaked", "service/storefront-old", Some("shop")),
];
const INVESTIGATED: usize = 3;

const OTHER_QUESTIONS: [(&str, &str); 5] = [
    ("Everything that hangs, by cause", "stuck"),
    ("One family, in order", "timeline broker/replay -n queues"),
    ("All that one person did", "timeline --actor oncall@example.com"),
    ("Anything else", "sql \"SELECT kind, count(*) FROM deletions GROUP BY kind\""),
    ("The same in a browser", "serve"),
];

/// Investigate a built-in recording of a real control plane; it needs no cluster
///
/// It leaves the store kinquest-demo.db behind, which commands read for as long as there is no kinquest.db.
#[derive(Debug, clap::Args)]
#[command(mut_arg("db", |db| db.help("The store to make [env: KINQUEST_DB] [default: ./kinquest-demo.db]")))]
pub struct Args {
    /// Investigate every incident, and not only the first three
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    db: DbArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let db = args.db.chosen().unwrap_or_else(|| DEMO_STORE.into());
    let records = records().context("the built-in recording is damaged")?;
    refuse_another_record(&db, &records)?;
    tokio::runtime::Runtime::new()?.block_on(fill(&db, records))?;

    let answers = investigate(Reader::open(&db)?, Catalogue::builtin());
    let command = command_line(&db);
    let (investigated, others) = INCIDENTS.split_at(if args.all { INCIDENTS.len() } else { INVESTIGATED });
    let mut page = Page::new();
    let opening =
        "This is three minutes of a real Kubernetes control plane, on which scripted operators go wrong";
    page.wrap(style::PLAIN, &format!("{opening}. The record is now in {}.", db.display()));
    for incident @ (symptom, object, namespace) in investigated {
        let (object, namespace) = (Some((*object).to_owned()), namespace.map(str::to_owned));
        let verdict = answers.why(&ObjectQuestion { object, namespace, ..ObjectQuestion::default() })?;
        page.gap().put(style::FAINT, &format!("# {symptom}")).end();
        page.put(style::ACCENT, &format!("$ {}", command(&why(incident)))).end();
        page.show(&kinquest_present::answers::verdict(&verdict, page.detail()));
    }

    let further = others.iter().map(|incident| (incident.0, why(incident)));
    page.gap().put(style::STRONG, "Try next").end();
    for (purpose, words) in further.chain(OTHER_QUESTIONS.map(|(purpose, words)| (purpose, words.to_owned())))
    {
        page.column(2).cell(style::PLAIN, purpose, 31).put(style::ACCENT, &command(&words)).end();
    }
    page.column(2).cell(style::PLAIN, "Your own cluster, right now", 31);
    page.put(style::ACCENT, &format!("{} stuck --live", program())).end();
    page.print()?;
    Ok(ExitCode::SUCCESS)
}

fn records() -> anyhow::Result<Vec<Record>> {
    let lines = String::from_utf8(zstd::decode_all(RECORDING)?)?;
    Ok(lines.lines().map(Record::decode).collect::<Result<_, _>>()?)
}

/// A log is append-only, so made-up incidents could never be taken out of a real record again.
fn refuse_another_record(db: &Path, records: &[Record]) -> anyhow::Result<()> {
    if !db.metadata().is_ok_and(|file| file.len() > 0) {
        return Ok(());
    }
    let uid = Reader::open(db)?.cluster()?.uid;
    let is_its_cluster = |record: &Record| matches!(record, Record::Cluster(own) if own.uid == uid);
    if !uid.is_empty() && records.iter().any(is_its_cluster) {
        return Ok(());
    }
    Err(usage(format!("{} holds another record, and was left as it is", db.display()))
        .hint("--db names another file for the demo")
        .into())
}

async fn fill(db: &Path, records: Vec<Record>) -> anyhow::Result<()> {
    let store = Store::open(db, Options::shared()).await?;
    for batch in records.chunks(RECORDS_IN_A_BATCH) {
        store.append(batch.to_vec().into()).await?;
    }
    Ok(store.close().await?)
}

fn why((_, object, namespace): &Incident) -> String {
    format!("why {object}{}", namespace.map(|namespace| format!(" -n {namespace}")).unwrap_or_default())
}

/// Completes a command so that it can be pasted: it names the store unless that would be found anyway.
fn command_line(db: &Path) -> impl Fn(&str) -> String {
    let is_found = DbArgs::default().for_reading() == db;
    let flag = if is_found { String::new() } else { format!(" --db {}", shell_word(&db.to_string_lossy())) };
    let program = program();
    move |words| format!("{program} {words}{flag}")
}

/// After `cargo run`, it is not on the PATH.
fn program() -> String {
    let started_as = std::env::args_os().next().filter(|_| std::env::var_os("CARGO").is_some());
    started_as.map_or_else(|| "kinquest".to_owned(), |path| shell_word(&path.to_string_lossy()))
}
