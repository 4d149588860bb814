//! Masks the credentials in a command line, such as the one in the URI of an exec.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::encoded::Decoder;
use super::text::{self, LABEL, MASK, pattern};

/// The short flags and words that some programs take a credential after, by how a program's name begins.
const TAKE_A_CREDENTIAL: [(&str, &[&str]); 14] = [
    ("mysql", &["-p"]),
    ("mariadb", &["-p"]),
    ("mongo", &["-p"]),
    ("cqlsh", &["-p"]),
    ("sshpass", &["-p"]),
    ("rabbitmqadmin", &["-p"]),
    ("login", &["-p"]),
    ("redis", &["-a", "auth", "AUTH", "requirepass"]),
    ("valkey", &["-a", "auth", "AUTH", "requirepass"]),
    ("sqlcmd", &["-P"]),
    ("ldap", &["-w"]),
    ("curl", &["-u", "--user", "-b", "--cookie"]),
    ("etcdctl", &["--user"]),
    ("vault", &["login", "unseal"]),
];
/// A shell's `-c` may hold another's.
const DEEPEST_QUOTING: usize = 4;

/// More than in free text, where `secret` and `auth` are ordinary words.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let short =
        "(?i-u:(?:^|[-_.])(?:pass|pw|secret|auth|credentials?|sig|signature)|[a-z_]pwd|authorization)";
    pattern(&format!("(?:{LABEL}|{short}|^--from-literal)$"))
});
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?s)(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|\S)+"#));

/// Whether a flag, a variable or a header of this name has a credential for its value.
pub fn names_a_credential(name: &str) -> bool {
    NAME.is_match(name)
}

/// Reads the words as one line, so that a credential is found apart from its label too.
pub fn mask_command(words: &mut [String]) {
    let line = words.join(" ");
    let mut start = 0;
    let place = |word: &String| {
        start += word.len() + 1;
        start - word.len() - 1..start - 1
    };
    let places: Vec<_> = words.iter().map(place).collect();
    let mut hidden = vec![false; line.len()];
    text::credentials(&line).for_each(|credential| hidden[credential].fill(true));
    mark_arguments(&line, &places, 0, &mut hidden);
    let decoder = Decoder::default();
    for (word, place) in words.iter_mut().zip(places) {
        let (hidden, mut masked) = (&hidden[place], String::new());
        for (at, letter) in word.char_indices() {
            match hidden[at] {
                false => masked.push(letter),
                true if at == 0 || !hidden[at - 1] => masked.push_str(MASK),
                true => {}
            }
        }
        text::mask_encoded(&mut masked, &decoder);
        *word = masked;
    }
}

fn mark_arguments(line: &str, words: &[Range<usize>], depth: usize, hidden: &mut [bool]) {
    let (mut flags, mut previous): (&[&str], _) = (&[], "");
    for place in words {
        let (word, place) = unquoted(line, place.clone());
        let is_quoted = line[..place.start].ends_with(['\'', '"']);
        let follows_label = flags.contains(&previous)
            || (previous.starts_with('-') && !previous.contains('=') && names_a_credential(previous))
            || (is_quoted && ["password", "by"].iter().any(|sql| previous.eq_ignore_ascii_case(sql)));
        let assigned =
            word.split_once('=').filter(|(name, _)| !name.contains(' ') && names_a_credential(name));
        let header =
            word.split_once(": ").filter(|(name, _)| !name.contains(' ') && names_a_credential(name));
        let attached = flags.iter().filter(|flag| flag.starts_with('-')).find_map(|flag| {
            word.strip_prefix(flag)
                .and_then(|rest| if flag.len() == 2 { Some(rest) } else { rest.strip_prefix('=') })
        });
        let value = (follows_label && !word.starts_with('-')).then_some(word);
        if let Some(value) = value.or(assigned.or(header).map(|(_, value)| value)).or(attached) {
            // A script that begins with an assignment goes on after it.
            let is_script = depth == 0 && previous == "-c";
            if !is_script {
                hidden[place.end - value.len()..place.end].fill(true);
            }
        }
        if word.contains(char::is_whitespace) && depth < DEEPEST_QUOTING {
            let inner = WORD.find_iter(word).map(|it| place.start + it.start()..place.start + it.end());
            mark_arguments(line, &inner.collect::<Vec<_>>(), depth + 1, hidden);
        } else if previous == "-c" && depth == 0 {
            mark_arguments(line, std::slice::from_ref(&place), 1, hidden);
        }
        let program = word.rsplit('/').next().unwrap_or_default();
        let known = TAKE_A_CREDENTIAL.iter().find(|(name, _)| program.starts_with(name));
        // A later word may name a host or a database after its program.
        flags = known.filter(|_| flags.is_empty()).map_or(flags, |(_, flags)| flags);
        if ["|", "&&", "||"].contains(&word) || word.ends_with(';') {
            flags = &[];
        }
        previous = word;
    }
}

fn unquoted(line: &str, place: Range<usize>) -> (&str, Range<usize>) {
    let word = &line[place.clone()];
    let statement = word.strip_suffix(';').unwrap_or(word);
    match ['\'', '"'].iter().find_map(|quote| statement.strip_prefix(*quote)?.strip_suffix(*quote)) {
        Some(inner) => (inner, place.start + 1..place.start + 1 + inner.len()),
        None => (word, place),
    }
}

/// A parameter that holds no credential keeps its bytes, since a request is known by its URI.
pub(super) fn mask_uri(uri: &mut String) {
    let (path, query) = uri.split_once('?').unwrap_or((uri, ""));
    let mut masked = path.to_owned();
    text::mask_prose(&mut masked, &Decoder::default());
    let parameters: Vec<_> = query.split('&').map(parameter).collect();
    let mut words: Vec<_> = parameters.iter().map(|(_, _, word)| word.clone()).collect();
    // A client may put `container` between two of the command's words.
    let (mut command, mut others): (Vec<_>, Vec<_>) =
        words.iter_mut().zip(&parameters).partition(|(_, (_, label, _))| !label.is_empty());
    for part in [&mut command, &mut others] {
        let mut line: Vec<_> = part.iter_mut().map(|(word, _)| std::mem::take(*word)).collect();
        mask_command(&mut line);
        part.iter_mut().zip(line).for_each(|((word, _), masked)| **word = masked);
    }
    let written = parameters.iter().zip(words).map(|((raw, label, original), word)| {
        let encoded = || form_urlencoded::byte_serialize(word.as_bytes()).collect::<String>();
        match word == *original {
            true => (*raw).to_owned(),
            false if label.is_empty() => encoded().replacen("%3D", "=", 1).replace("%5Bredacted%5D", MASK),
            false => format!("{label}={}", encoded().replace("%5Bredacted%5D", MASK)),
        }
    });
    if uri.contains('?') {
        masked.extend(["?", &written.collect::<Vec<_>>().join("&")]);
    }
    *uri = masked;
}

/// A parameter as it was written, its name if it is part of a command, and the word that it stands for.
fn parameter(raw: &str) -> (&str, &str, String) {
    let (name, value) = form_urlencoded::parse(raw.as_bytes()).next().unwrap_or_default();
    match ["command", "cmd"].into_iter().find(|label| name == *label) {
        Some(label) => (raw, label, value.into_owned()),
        None if raw.contains('=') => (raw, "", format!("{name}={value}")),
        None => (raw, "", name.into_owned()),
    }
}
