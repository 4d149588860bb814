//! What is left of a message: only wording that Kubernetes itself writes, which rules go by.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// `NAME` stands for an object's name, and `USER` for a username. Longer phrases come before their parts.
const PHRASES: [&str; 18] = [
    "Internal error occurred",
    "object is being deleted",
    "already exists",
    r#"is forbidden: User "USER" cannot (?:get|list|watch|create|update|patch|deletecollection|delete) resource"#,
    "is forbidden",
    "unable to create new content in namespace NAME because it is being terminated",
    r#"failed calling webhook "NAME""#,
    r#"admission webhook "NAME" denied the request"#,
    "ValidatingAdmissionPolicy 'NAME'(?: with binding 'NAME')? denied request",
    "The disruption budget NAME (?:needs|is still being processed)",
    "more than one PodDisruptionBudget",
    "disruption budget",
    "the object has been modified",
    "Precondition failed",
    "is being deleted",
    "being deleted",
    "is being terminated",
    "not found",
];

static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = PHRASES.join("|").replace("NAME", "([a-z0-9.-]+)").replace("USER", r#"(?<user>[^"]+)"#);
    Regex::new(&pattern).expect("the phrases are constants")
});

const LEFT_OUT: &str = "[left out]";

pub(super) fn reduce(message: &str, aliases: &mut super::Aliases) -> String {
    let mut rewrite = |found: Captures| {
        let (mut phrase, mut done) = (String::new(), found.get_match().start());
        for part in found.iter().skip(1).flatten() {
            phrase += &message[done..part.start()];
            let is_user = found.name("user").is_some();
            phrase += &if is_user { aliases.user(part.as_str()) } else { aliases.name(part.as_str()) };
            done = part.end();
        }
        phrase + &message[done..found.get_match().end()]
    };
    let kept: Vec<String> = PHRASE.captures_iter(message).map(&mut rewrite).collect();
    if kept.is_empty() && !message.is_empty() { LEFT_OUT.to_owned() } else { kept.join(" … ") }
}
