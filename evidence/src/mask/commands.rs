//! Hides the arguments of commands, since no search finds every credential among them.

use std::sync::LazyLock;

use regex::Regex;

use super::MASKED;
use super::echoes::pattern;

/// A command that `--record` or the like wrote down, as far as the first argument that may set a value.
static RECORDED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^\S*\b(?:kubectl|oc)\S* (?:\S+ )*?(?:set env|patch|create|run)\b(?:[^={\["'\n]*=|[^{\["'\n]* )"#,
    )
});

/// The URI of an exec with only the program's name left of its command, or of a proxied request without its
/// query. `None` for any other.
pub(super) fn in_uri(uri: &str) -> Option<String> {
    let (path, query) = uri.split_once('?')?;
    // An object may be called `proxy`, too.
    let steps: Vec<_> = path.split('/').collect();
    if steps.windows(3).any(|it| ["pods", "services", "nodes"].contains(&it[0]) && it[2] == "proxy") {
        return Some(format!("{path}?{MASKED}"));
    }
    let program = program(uri)?;
    let encoded = |word: &str| match word {
        MASKED => format!("command={MASKED}"),
        _ => form_urlencoded::Serializer::new(String::new()).append_pair("command", word).finish(),
    };
    let is_command = |raw: &&str| form_urlencoded::parse(raw.as_bytes()).any(|(key, _)| key == "command");
    let others = query.split('&').filter(|raw| !is_command(raw)).map(str::to_owned);
    Some(format!("{path}?{}", program.split(' ').map(encoded).chain(others).collect::<Vec<_>>().join("&")))
}

/// What is shown of an exec's command; `None` where that is all of it.
pub(super) fn program(uri: &str) -> Option<String> {
    let query = form_urlencoded::parse(uri.split_once('?')?.1.as_bytes());
    let words: Vec<_> = query.filter(|(key, _)| key == "command").map(|(_, word)| word).collect();
    let line = words.join(" ");
    let mut words = line.split_whitespace();
    let shown = match words.next()? {
        first if first.contains(['=', ':']) => MASKED.to_owned(),
        first => format!("{first} {}", words.next().map(|_| MASKED)?),
    };
    (shown != line).then_some(shown)
}

/// Such a command outlasts the values that it set, so knowing today's is not enough.
pub(super) fn recorded(text: &str) -> Option<String> {
    let kept = RECORDED.find(text)?.as_str();
    text[kept.len() - 1..].contains(['=', '{', '[']).then(|| format!("{kept}{MASKED}"))
}
