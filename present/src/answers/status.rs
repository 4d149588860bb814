//! The answer to `status`.

use kinquest_model::answer::{SourceStatus, Status};

use crate::document::{Row, Text};
use crate::parts::limits;
use crate::words::{counted, period, size, source};
use crate::{Detail, Document, Setting, text};

pub fn status(status: &Status, detail: Detail) -> Document {
    let mut document = Document::default();
    document.headline(headline(status)).append(contents(status, detail));
    document.rows(limits(Setting::new(detail, &status.coverage), &status.notes, &status.coverage, 10));
    document
}

pub fn headline(status: &Status) -> String {
    let name = status.cluster.as_ref().or(status.cluster_uid.as_ref());
    let cluster = name.map_or("an unnamed cluster".to_owned(), |name| format!("cluster {name}"));
    let version = status.kubernetes_version.as_ref().map(|version| format!(", Kubernetes {version}"));
    format!("A record of {cluster}{}", version.unwrap_or_default())
}

/// What the record holds, and where that came from.
pub fn contents(status: &Status, detail: Detail) -> Document {
    let counts = [
        counted(status.objects, "object"),
        counted(status.revisions, "revision"),
        counted(status.requests, "request"),
        counted(status.log_lines, "log line"),
    ];
    let covers = |it: &SourceStatus| {
        let resources = it.resources.map(|count| format!(" of {}", counted(count, "resource")));
        text![source(it.source), resources, ", ", period(it.from, it.to)]
    };
    let skew = status.clock_skew_seconds.filter(|seconds| detail != Detail::Brief || seconds.abs() >= 0.5);
    let skew = skew.map(|seconds| {
        let side = if seconds < 0.0 { "behind" } else { "ahead of" };
        format!("the collector's is {:.2}s {side} the API server's", seconds.abs())
    });
    let mut document = Document::default();
    document.rows([
        Row::new("Holds", text![Text::listed(counts), ", in ", size(status.bytes)]),
        Row::list("Sources", status.sources.iter().map(covers)),
        Row::new(
            "Retention",
            status.horizon.map(|time| text!["dropped what came before ", period(time, time)]),
        ),
        Row::new("Clocks", skew),
        Row::new("UID", status.cluster_uid.as_ref().filter(|_| status.cluster.is_some()).map(Text::name)),
        Row::new("Chain head", Text::name(&status.head)),
    ]);
    document
}
