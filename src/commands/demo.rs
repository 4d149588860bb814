//! `kinquest demo`. demo/record makes the recording.

use std::path::Path;
use std::process::ExitCode;

use kinquest_model::question::ObjectQuestion;
use kinquest_model::shell_word;
use kinquest_open::demo;

use crate::flags::DbArgs;
use crate::render::{Page, style};

/// What someone would have seen, the object that they would ask about, and its namespace.
type Incident = (&'static str, &'static str, Option<&'static str>);

const INCIDENTS: [Incident; 10] = [
    ("A restore neither finishes nor fails", "secret/catalog-admin", Some("search")),
    ("Deleting a broker hangs", "broker/replay", Some("queues")),
    ("A namespace will not go", "namespace/preview", None),
    ("A subnet will not go", "subnet/runners", Some("builds")),
    ("Pods keep being deleted", "deployment/checkout", Some("payments")),
    ("A pod is never scheduled", "pod/longterm-0", Some("metrics")),
    ("A deleted key is still there", "secret/mirror-signing-key", Some("images")),
    ("A teardown stops halfway", "site/lisbon", Some("edge")),
    ("An operator cannot finish", "database/invoices", Some("billing")),
    ("A load balancer may have leaked", "service/storefront-old", Some("shop")),
];
const INVESTIGATED: usize = 5;

const OTHER_QUESTIONS: [(&str, &str); 6] = [
    ("Everything that hangs, by cause", "stuck"),
    ("One family, in order", "timeline broker/replay -n queues"),
    ("Who keeps changing a field", "blame deploy/checkout -n payments --field spec.replicas"),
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
    /// Investigate every incident, and not only the first five
    #[arg(long)]
    all: bool,

    #[command(flatten)]
    db: DbArgs,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let db = args.db.chosen().unwrap_or_else(|| demo::STORE.into());
    let answers = demo::open(&db)?.answers();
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

fn why((_, object, namespace): &Incident) -> String {
    format!("why {object}{}", namespace.map(|namespace| format!(" -n {namespace}")).unwrap_or_default())
}

/// Completes a command so that it can be pasted: it names the store unless that would be found anyway.
fn command_line(db: &Path) -> impl Fn(&str) -> String {
    let is_found = DbArgs::default().place().for_reading() == db;
    let flag = if is_found { String::new() } else { format!(" --db {}", shell_word(&db.to_string_lossy())) };
    let program = program();
    move |words| format!("{program} {words}{flag}")
}

/// After `cargo run`, it is not on the PATH.
fn program() -> String {
    let started_as = std::env::args_os().next().filter(|_| std::env::var_os("CARGO").is_some());
    started_as.map_or_else(|| "kinquest".to_owned(), |path| shell_word(&path.to_string_lossy()))
}
