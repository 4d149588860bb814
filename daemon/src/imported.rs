//! The summary that ends an import.

use std::path::Path;

use kinquest_collector::import::Summary;
use kinquest_model::{shell_word, spoken};
use kinquest_present::terminal::{MARGIN, Page, style};
use kinquest_present::words::{counted, period};

pub fn imported(page: &mut Page, summary: &Summary, db: Option<&Path>) {
    page.put(style::STRONG, &headline(summary)).end().gap();
    let mut rows = |label_style, label: &str, texts: Vec<String>| {
        for (number, text) in texts.iter().enumerate() {
            page.label(label_style, if number == 0 { label } else { "" }).wrap_to(
                MARGIN + 2,
                style::PLAIN,
                text,
            );
        }
    };
    rows(
        style::FAINT,
        "Formats",
        summary.formats.iter().map(|(format, count)| format!("{format}: {count}")).collect(),
    );
    rows(style::FAINT, "Cluster", summary.cluster.iter().cloned().collect());
    let covered = summary.span.map(|span| match span.from.whole_second() == span.to.whole_second() {
        true => period(span.from, span.to),
        false => format!("{} ({})", period(span.from, span.to), spoken(span.length())),
    });
    rows(style::FAINT, "Covers", covered.into_iter().collect());
    let dumps =
        summary.dumps.iter().map(|it| format!("{} at {}, {}", it.name, period(it.time, it.time), it.dated));
    rows(style::FAINT, "Dumps", dumps.collect());
    let skipped = summary.skipped.iter().map(|it| {
        let more = if it.count > it.places.len() as u64 && it.places.len() > 1 { ", …" } else { "" };
        format!("{} × {} ({}{more})", it.count, it.reason, it.places.join(", "))
    });
    rows(style::WARNING, "Skipped", skipped.collect());
    rows(
        style::ERROR,
        "Refused",
        summary.refused.iter().map(|it| format!("{}: {}", it.name, it.reason)).collect(),
    );
    rows(style::FAINT, "Cannot say", summary.notes.iter().map(ToString::to_string).collect());

    let db = db.map(|db| format!(" --db {}", shell_word(&db.to_string_lossy()))).unwrap_or_default();
    for (number, command) in next(summary).iter().enumerate() {
        let row = if number == 0 { page.gap().label(style::FAINT, "Next") } else { page.column(MARGIN) };
        row.put(style::ACCENT, &format!("kinquest {command}{db}")).end();
    }
}

fn headline(summary: &Summary) -> String {
    let counts =
        [(summary.requests, "request"), (summary.objects, "object"), (summary.log_lines, "log line")];
    let counts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(*count, noun)).collect();
    let files = counted(summary.files, "file");
    match counts.is_empty() {
        true => format!("Imported nothing from {files}"),
        false if summary.new_records == 0 => {
            format!("Read {} from {files}; the store had them all", counts.join(", "))
        }
        false => format!("Imported {} from {files}", counts.join(", ")),
    }
}

fn next(summary: &Summary) -> Vec<String> {
    let why = summary.suggestion.iter().map(|key| {
        let namespace =
            Some(&key.namespace).filter(|it| !it.is_empty()).map(|it| format!(" -n {}", shell_word(it)));
        format!(
            "why {}{}",
            shell_word(&format!("{}/{}", key.resource, key.name)),
            namespace.unwrap_or_default()
        )
    });
    let surveys: &[&str] = match summary.requests + summary.objects {
        0 if summary.log_lines > 0 => &["sql \"SELECT time, message FROM logs WHERE level = 'error'\""],
        0 => &[],
        _ => &["stuck", "check", "status"],
    };
    why.chain(surveys.iter().map(|command| (*command).to_owned())).collect()
}
