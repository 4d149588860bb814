//! JSON from zap, klog and logrus; zap's console form; klog text; and logfmt.

use kinquest_model::{LogLine, Time};
use serde_json::Value;

use super::mentions::{self, Context};
use super::pairs::{pairs, quoted};
use crate::import::times;

/// What a line says of its own time.
pub enum Clock {
    None,
    Yearless(Time),
    Full(Time),
}

/// Fills in all but the time, the origin and the text.
pub fn parse(text: &str, near: Time) -> Option<(LogLine, Clock)> {
    if text.starts_with('{') {
        return serde_json::from_str(text).ok().map(keyed);
    }
    klog(text, near).or_else(|| console(text)).or_else(|| logfmt(text)).or_else(|| dated(text))
}

/// `None` for text that is in no known format.
pub fn clock_of(text: &str, near: Time) -> Option<Clock> {
    parse(text, near).map(|(_, clock)| clock)
}

pub fn plain(text: &str) -> LogLine {
    line("", text, &Context::new())
}

fn text_in<'a>(context: &'a Context, names: &[&str]) -> &'a str {
    names.iter().find_map(|name| context.get(*name)?.as_str()).unwrap_or_default()
}

fn level(word: &str) -> &'static str {
    match word.to_ascii_lowercase().as_str() {
        "i" | "info" | "notice" => "info",
        "w" | "warn" | "warning" => "warning",
        "e" | "f" | "error" | "fatal" | "panic" | "dpanic" | "critical" => "error",
        "debug" | "trace" => "debug",
        // zap's name for logr's V(n).
        other if other.starts_with("level(") => "debug",
        _ => "",
    }
}

fn line(level: &str, message: &str, context: &Context) -> LogLine {
    const LONGEST_NAME: usize = 253;
    let error = text_in(context, &["error", "err"]);
    let name =
        |names| Some(text_in(context, names)).filter(|it| it.len() <= LONGEST_NAME).unwrap_or_default();
    // Before controller-runtime 0.12, and in kube-controller-manager, only the logger is named for it.
    let logger = name(&["logger"]);
    let by_logger = logger
        .rsplit_once("controller.")
        .map(|(_, name)| name)
        .or(logger.rsplit('.').next().filter(|last| last.ends_with("controller")));
    let controller = Some(name(&["controller"])).filter(|it| !it.is_empty()).or(by_logger);
    LogLine {
        level: level.to_owned(),
        message: message.to_owned(),
        error: error.to_owned(),
        controller: controller.unwrap_or_default().to_owned(),
        reconcile_id: name(&["reconcileID"]).to_owned(),
        mentions: mentions::find(context, [message, error]),
        ..LogLine::default()
    }
}

/// A line that is all fields.
fn keyed(context: Context) -> (LogLine, Clock) {
    let read = |value: &Value| times::parse(&value.as_str().map_or_else(|| value.to_string(), str::to_owned));
    let time = ["ts", "time", "timestamp", "@timestamp"].iter().find_map(|name| read(context.get(*name)?));
    // klog's JSON has no level: an error has `err`, and anything else a verbosity.
    let level = match (level(text_in(&context, &["level", "severity", "lvl"])), context.get("v")) {
        ("", Some(verbosity)) => {
            if verbosity.as_u64() > Some(2) {
                "debug"
            } else {
                "info"
            }
        }
        ("", None) if context.contains_key("err") => "error",
        (level, _) => level,
    };
    (line(level, text_in(&context, &["msg", "message"]), &context), time.map_or(Clock::None, Clock::Full))
}

fn context_of(text: &str) -> Context {
    let value = |text: &str| {
        text.starts_with('{')
            .then(|| serde_json::from_str(text).ok())
            .flatten()
            .unwrap_or_else(|| text.into())
    };
    pairs(text).map(|(key, text)| (key.to_owned(), value(&text))).collect()
}

/// `I0314 10:02:03.123456       1 gc.go:42] text`, where the text may be `"message" key="value"`.
fn klog(text: &str, near: Time) -> Option<(LogLine, Clock)> {
    let (letter, stamp) = (text.get(..1).filter(|it| "IWEF".contains(it))?, text.get(1..21)?);
    let (_, body) = text[21..].split_once(']').filter(|_| stamp.starts_with(['0', '1']))?;
    let time = times::yearless(stamp, "%m%d %H:%M:%S%.f", near)?;
    let body = body.trim_start();
    let line = match quoted(body) {
        Some((message, rest)) => line(level(letter), &message, &context_of(rest)),
        None => line(level(letter), body, &Context::new()),
    };
    Some((line, Clock::Yearless(time)))
}

/// Time, level, perhaps a logger and a caller, the message and perhaps an object, with tabs between.
fn console(text: &str) -> Option<(LogLine, Clock)> {
    let [time, word, ref rest @ ..] = text.splitn(8, '\t').collect::<Vec<_>>()[..] else { return None };
    let (time, level) = (times::parse(time)?, Some(level(word)).filter(|level| !level.is_empty())?);
    let parsed = rest
        .split_last()
        .and_then(|(last, before)| Some((serde_json::from_str::<Context>(last).ok()?, before)));
    let (mut context, words) = parsed.unwrap_or((Context::new(), rest));
    let (message, names) = words.split_last().unwrap_or((&"", &[]));
    if let Some(logger) = names.first().filter(|name| !name.contains(".go:")) {
        context.entry("logger").or_insert((*logger).into());
    }
    Some((line(level, message, &context), Clock::Full(time)))
}

fn logfmt(text: &str) -> Option<(LogLine, Clock)> {
    let (first, _) = text.split_once('=')?;
    let context = (!first.contains(' ')).then(|| context_of(text))?;
    ["msg", "level"].iter().any(|name| context.contains_key(*name)).then(|| keyed(context))
}

/// Go's own logger, and Python's: a date, a time and the text.
fn dated(text: &str) -> Option<(LogLine, Clock)> {
    let [date, time, rest] = text.splitn(3, ' ').collect::<Vec<_>>()[..] else { return None };
    let is_date = date.trim_start_matches('[').len() == "2006/01/02".len();
    let time = is_date
        .then(|| times::parse(&format!("{date} {time}").replace(',', ".").replace(['[', ']'], "")))??;
    Some((plain(rest), Clock::Full(time)))
}
