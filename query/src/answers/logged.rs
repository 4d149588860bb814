//! What controllers logged about a name of which nothing else is recorded.

use kinquest_model::answer::ErrorKind;
use kinquest_model::{AnswerError, LogLine, Mention, Source, Span, Time, shell_word};

use crate::record::Lookups;

const MOST_READ: usize = 200;
const MOST_QUOTED: usize = 3;
const LONGEST_QUOTE: usize = 300;

/// Adds the latest lines that name an object, errors first, to the error that says it was not found.
pub fn with_log_lines(
    lookups: &Lookups,
    object: &str,
    namespace: Option<&str>,
    error: AnswerError,
) -> AnswerError {
    if error.kind != ErrorKind::NotFound || !lookups.has_source(Source::Logs) {
        return error;
    }
    let (kind, name) = object.split_once('/').unwrap_or(("", object));
    let span = Span::new(Time::MIN, lookups.at);
    let mut lines =
        lookups.read(|history| history.logs(namespace.unwrap_or_default(), name, span, MOST_READ));
    lines.retain(|line| line.mentions.iter().any(|it| it.name == name && may_be(lookups, it, kind)));
    let query =
        format!("SELECT time, level, message, error FROM logs WHERE name = '{}'", name.replace('\'', "''"));
    let listing = format!("`kinquest sql {}`", shell_word(&query));
    if lines.is_empty() {
        // Lines are indexed by their namespace.
        let hint = namespace
            .is_none()
            .then(|| format!("with its namespace, or with {listing}, log lines that name it are shown"));
        return hint.into_iter().fold(error, AnswerError::hint);
    }
    lines.sort_by_key(|line| line.level == "error");
    let mut quoted = lines.split_off(lines.len().saturating_sub(MOST_QUOTED));
    quoted.sort();
    let message = format!("only log lines name {object}: its state and its requests were not recorded");
    let hints = quoted.iter().map(quote).chain([
        format!("{listing} lists the log lines"),
        "`kinquest import` of a dump would show what holds it, and of an audit log who deleted it".to_owned(),
    ]);
    hints.fold(AnswerError::new(ErrorKind::NotFound, message), AnswerError::hint)
}

/// A line may give no kind, a kind or a resource, and the record may know none of them.
fn may_be(lookups: &Lookups, mention: &Mention, asked: &str) -> bool {
    let (own, wanted) = (lookups.kinds().typed(&mention.kind), lookups.kinds().typed(asked));
    let stem = |kind: &str| {
        kind.split('.').next().unwrap_or_default().to_lowercase().trim_end_matches('s').to_owned()
    };
    mention.kind.is_empty()
        || asked.is_empty()
        || stem(&mention.kind) == stem(asked)
        || own.iter().any(|it| wanted.contains(it))
}

fn quote(line: &LogLine) -> String {
    let said = if line.error.is_empty() {
        line.message.clone()
    } else {
        format!("{}: {}", line.message, line.error)
    };
    let said = said.lines().next().unwrap_or_default();
    format!(
        "at {}, {} logged: {}",
        line.time.utc().format("%FT%TZ"),
        line.origin,
        &said[..said.floor_char_boundary(LONGEST_QUOTE)]
    )
}
