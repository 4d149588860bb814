use std::time::Duration;

use kinquest_model::answer::*;
use kinquest_model::say;

use crate::document::{Role, Target, Text};
use crate::folding::fold;
use crate::html::Html;
use crate::junit::junit;
use crate::markdown::markdown;
use crate::samples::*;
use crate::terminal::plain;
use crate::{Detail, answers};

fn brief(verdict: &Verdict) -> String {
    plain(&answers::verdict(verdict, Detail::Brief))
}

/// The terminal, brief and wide, HTML, Markdown and JUnit.
fn surfaces(verdict: &Verdict) -> [String; 5] {
    let folded = answers::verdict(verdict, Detail::Folded);
    let stalls =
        check(verdict.findings.iter().filter(|it| it.objects[0] == verdict.object).cloned().collect());
    [
        brief(verdict),
        plain(&answers::verdict(verdict, Detail::Wide)),
        Html(&|target| Some(format!("/{target:?}"))).document(&folded),
        markdown(&folded, usize::MAX).0,
        junit(&stalls, std::slice::from_ref(verdict), |_| true).unwrap(),
    ]
}

fn assert_in_order(text: &str, phrases: &[&str]) {
    let places = phrases.iter().map(|it| text.find(it).unwrap_or_else(|| panic!("no {it:?} in:\n{text}")));
    assert!(places.is_sorted(), "{phrases:?} are out of order in:\n{text}");
}

#[test]
fn a_verdict_leads_with_its_cause_and_tells_it_once() {
    let expected = "\
Node ip-7 has been Terminating for 41m

  Cause      two disruption budgets select Pod/cart-0, so its eviction fails (eviction-blocked)  proven
             PodDisruptionBudget/all -n shop was changed by dana at 09:12:00; spec.selector: (none) → cart-0
  Path       Node/ip-7             waits for its pods to be evicted
             └ Pod/cart-0 -n shop  eviction refused 118 times (500)
  Next       kubectl get pdb -n shop
             as a last resort, remove the finalizer by hand; -o wide says how

  Deleted    11:19:00                                                     proven
             by karpenter

  Recorded   2026-03-01 08:00:00 to 12:00:00 UTC from watch and audit log; no gaps
";
    assert_eq!(brief(&drain("cart-0")), expected);
}

#[test]
fn every_surface_leads_with_the_cause_its_change_its_path_and_the_data() {
    let verdict = Verdict { data: Some("the volume is retained".into()), ..drain("cart-0") };
    for text in surfaces(&verdict) {
        assert_in_order(
            &text,
            &["two disruption", "was changed by", "waits for its pods", "118 times", "retained", "get pdb"],
        );
        assert!(text.find("karpenter").is_none_or(|story| story > text.find("retained").unwrap()), "{text}");
    }
}

#[test]
fn without_a_cause_every_surface_says_what_is_ruled_out_and_what_would_settle_it() {
    let unexplained = Unexplained {
        ruled_out: vec!["its handler runs".into()],
        would_settle: vec!["the handler's log".into()],
    };
    let mut verdict = Verdict { cause: None, unexplained: Some(unexplained), ..drain("cart-0") };
    verdict.findings = vec![Finding { symptom: false, ..verdict.findings.remove(1) }];
    for text in surfaces(&verdict) {
        assert_in_order(
            &text,
            &["the record shows none", "Ruled out", "its handler runs", "To settle", "s log"],
        );
    }
}

#[test]
fn a_change_that_the_cause_tells_is_not_told_again() {
    let mut verdict = drain("cart-0");
    let cause = verdict.cause.as_mut().unwrap();
    cause.change.as_mut().unwrap().fields.clear();
    cause.statement = say!("{} added a budget at {}", Fact::user("dana"), at("09:12:00"));
    assert_eq!(brief(&verdict).matches("dana").count(), 1);
}

#[test]
fn stuck_leads_with_the_root() {
    let verdict = drain("cart-0");
    let held = StuckObject { object: verdict.object, since: at("11:19:00"), finalizers: Vec::new() };
    let (cause, since) = (verdict.findings[0].clone(), held.since);
    let problems = vec![Problem { cause, root: verdict.cause, since, count: 1, objects: vec![held] }];
    let stuck = Stuck {
        unlisted: Vec::new(),
        at: Some(verdict.at),
        problems,
        terminating_normally: 0,
        notes: Vec::new(),
        coverage: coverage(),
    };
    let text = plain(&answers::stuck(&stuck, Detail::Brief));
    assert_in_order(&text, &["1 object stuck", "Cause", "by dana", "Path", "Node ip-7 for 41m", "get pdb"]);
    assert_eq!(text.matches("two disruption").count(), 1);
}

#[test]
fn cluster_text_is_inert_on_every_surface() {
    for text in surfaces(&drain("<b>\u{1b}[2J\u{202e}")) {
        assert!(text.contains("[2J") && !text.contains(['\u{1b}', '\u{202e}']), "{text}");
    }
    let [.., html, markdown, junit] = surfaces(&drain("<b>@team"));
    let prose: String = markdown.split('`').step_by(2).collect();
    assert!(
        !html.contains("<b>") && !junit.contains("<b>") && !prose.contains("<b>") && !prose.contains('@')
    );
}

#[test]
fn only_the_form_of_a_statement_marks_a_command() {
    let said =
        say!("`kinquest why {}` says “{}” of {}", "pod/a", Fact::quote("run `rm`"), &object("Pod", "a"));
    let text = Text::said(&said, Clock::DATED);
    let commands = text.0.iter().filter(|span| span.role == Role::Command).map(|span| span.text.as_str());
    assert_eq!(commands.collect::<Vec<_>>(), ["kinquest why pod/a"]);
    assert_eq!(text.0.last().unwrap().role, Role::Link(Box::new(Target::Object(object("Pod", "a")))));
}

#[test]
fn times_carry_their_date_on_every_surface_once_the_record_spans_days() {
    let mut verdict = drain("cart-0");
    verdict.coverage.from = "2026-02-25T08:00:00Z".parse().ok();
    for text in surfaces(&verdict) {
        assert!(text.contains("2026-03-01 09:12:00"), "{text}");
    }
    assert!(brief(&verdict).contains("2026-02-25 08:00:00 to 2026-03-01 12:00:00 UTC"));
}

fn deleted(name: &str, time: &str, user: &str) -> Finding {
    let pod = object("Pod", name);
    finding(
        "deleted-while-wanted",
        &pod,
        say!("{} was deleted at {} by {}", &pod, at(time), Fact::user(user)),
    )
}

#[test]
fn names_and_times_may_differ_in_a_fold_but_actors_may_not() {
    let findings =
        [deleted("a", "10:00:01", "ci"), deleted("b", "10:00:01", "sre"), deleted("c", "10:00:07", "ci")];
    let groups = fold(&findings);
    assert_eq!(groups.iter().map(|it| it.count()).collect::<Vec<_>>(), [2, 1]);
    assert_eq!(groups[0].others[0].objects[0].name, "c");
}

#[test]
fn sentences_from_an_older_server_are_shown_as_they_are() {
    let old = |name| Finding {
        statement: Statement::default(),
        steps: Vec::new(),
        ..deleted(name, "10:00:01", "ci")
    };
    let check = check(vec![old("a"), old("b")]);
    let text = plain(&answers::check(&check, Detail::Wide, Some(Duration::from_secs(5))));
    assert_eq!(fold(&check.findings).len(), 2);
    assert_in_order(&text, &[&check.findings[0].summary, &check.findings[0].next[1], "--stall-after 5s"]);
}

#[test]
fn check_counts_all_that_it_leaves_out() {
    let mut findings: Vec<_> = ["a", "b", "c", "d", "e"].map(|user| deleted(user, "10:00:01", user)).into();
    findings.extend(drain("cart-0").findings.pop());
    let text = plain(&answers::check(&check(findings), Detail::Brief, None));
    assert_in_order(
        &text,
        &["6 errors", "Pod/c", "1 stall behind", "2 more findings of deleted-while-wanted"],
    );
    assert!(!text.contains("Pod/d"), "{text}");
}

#[test]
fn markdown_that_is_cut_closes_what_it_opens() {
    let document = answers::verdict(&drain("cart-0"), Detail::Folded);
    for longest in (0..1500).step_by(50) {
        let (text, _) = markdown(&document, longest);
        assert!(text.len() <= longest + 2);
        assert_eq!(text.matches("<details>").count(), text.matches("</details>").count());
    }
    assert!(markdown(&document, 600).1 && !markdown(&document, 60_000).1);
}
