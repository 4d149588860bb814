//! For a hang with no cause in the record: what that rules out, and what would settle it.

use std::rc::Rc;

use kinquest_model::answer::{Fact, HandlerState, Statement, Unexplained};
use kinquest_model::{Source, Span, say};

use crate::attribution::LONGEST_ROUND;
use crate::case::Case;
use crate::lives::Life;

/// `life` is the one at the end of the wait chain.
pub fn unexplained(case: &Case, life: &Rc<Life>) -> Unexplained {
    let (mut ruled_out, mut would_settle) = (Vec::new(), Vec::new());
    let (at, object) = (life.until, &life.object);
    let span = Span::new(life.stamped.unwrap_or(at), at);
    let is_audited = case.record.is_audited(&life.key, span);
    let operators: Vec<_> =
        life.shape().finalizers.iter().filter(|name| !case.catalogue.is_platform(name)).collect();
    for finalizer in &operators {
        match case.handlers.of(life, finalizer, at).map(|handler| (case.vitals.of(&handler, at), handler)) {
            Some((health, handler)) if health.state == HandlerState::Alive => {
                ruled_out.push(say!("a handler that is gone or crashing: {} is running", Fact::user(&handler.user)));
            }
            Some((_, handler)) => would_settle.push(say!("whether {} is running, which the record does not show", Fact::user(&handler.user))),
            None => would_settle.push(say!("which controller handles {}: a `--catalogue` entry with its account, or an audit log from when it was added", *finalizer)),
        }
    }
    if is_audited {
        ruled_out.push(say!("refused requests: the audit log shows none that keep failing for {}", object));
    } else {
        would_settle.push(say!(
            "an audit log since {}, which would show whether its handler tries and is refused",
            span.from
        ));
    }
    if !life.turns.is_empty() && !operators.is_empty() {
        ruled_out.push(say!("a pause: no mark on {} or its owners is known to stop its handler", object));
        if case.record.sight().covers(
            Source::Watch,
            &life.key,
            Span::new(life.born.max(span.from - LONGEST_ROUND), at),
        ) {
            ruled_out.push(say!("a lost prerequisite: nothing that it is seen to need was deleted"));
        } else {
            would_settle.push(say!(
                "a recording from before the deletion (`kinquest collect`), which would show what went first"
            ));
        }
    }
    if case.waits.of(life, at).is_empty() {
        ruled_out.push(say!("a wait for another recorded object: nothing shows one"));
    }
    if case.remarks.logs_said(life, span).is_empty() {
        let speaker = if operators.is_empty() && life.is("pods") {
            say!("its kubelet's")
        } else {
            say!("its handler's")
        };
        would_settle.push(say!(
            "{} log since {}: `kinquest import FILE` lines it up with this",
            speaker,
            span.from
        ));
    }
    let texts = |statements: Vec<Statement>| statements.iter().map(|it| case.text(it)).collect();
    Unexplained { ruled_out: texts(ruled_out), would_settle: texts(would_settle) }
}
