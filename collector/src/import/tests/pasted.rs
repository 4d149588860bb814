//! What people paste into tickets, and the lines that their log tools print.

use std::time::{Duration, SystemTime};

use kinquest_model::Time;

use super::*;

const CLAIM: &str = "\
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  creationTimestamp: \"2026-03-01T09:00:00Z\"
  deletionTimestamp: \"2026-03-01T10:00:00Z\"
  finalizers:
  - kubernetes.io/pvc-protection
  name: data
  namespace: shop
status:
  phase: Bound
";

#[test]
fn yaml_is_read_however_a_ticket_holds_it() {
    let expected = imported(CLAIM);
    assert!(expected.revisions()[0].uid.starts_with(Revision::STAND_IN_UID));
    assert!(expected.summary.notes.contains(&Note::UnknownUid));
    let gist = |result: &Imported| -> Vec<_> {
        result.revisions().iter().map(|it| (it.uid.clone(), it.key.clone(), it.shape())).collect()
    };
    let behind = |margin: &str| lines(CLAIM.lines().map(|line| format!("{margin}{line}")));
    for text in [
        format!(
            "### What happened?\n\nIt hangs:\n\n```console\n$ kubectl get pvc data -o yaml\n{CLAIM}```\nWhy?\n"
        ),
        format!("It hangs:\n\n{}\nWhy?\n", behind("    ")),
        format!("On Monday, Dana wrote:\n> It hangs:\n>\n{}>\n> Why?\n", behind("> ")),
        format!("kind: bug\n\n{CLAIM}\n- I waited\n- I tried again\n\nnote: it says: nothing\n"),
        CLAIM.replace("  ", "\u{a0}\u{a0}"),
        CLAIM.replace(' ', "\u{a0}"),
        CLAIM.replace("  name:", "  ...\n  name:"),
        CLAIM.replace("  name:", "  uid: <redacted>\n  name:"),
    ] {
        assert_eq!(gist(&imported(&text)), gist(&expected), "{text}");
    }
    assert_ne!(imported(CLAIM.replace("T09", "T08")).revisions()[0].uid, expected.revisions()[0].uid);
}

#[test]
fn a_dump_that_ends_at_a_stamp_is_dated_by_its_file_however_much_later() {
    let saved: Time = "2026-03-22T10:00:00Z".parse().unwrap();
    let dated = |text: String| {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        file.as_file()
            .set_modified(SystemTime::UNIX_EPOCH + Duration::from_micros(saved.micros() as u64))
            .unwrap();
        let summary =
            Memory::default().run(vec![Input::Path(file.path().into())], Options::default()).unwrap();
        (summary.dumps[0].time == saved, summary.notes.contains(&Note::LateDump))
    };
    assert_eq!(dated(CLAIM.into()), (true, true));
    assert_eq!(dated(CLAIM.replace("deletionTimestamp", "other")), (false, false));
    let event = CLAIM.replace("PersistentVolumeClaim", "Event").replace("deletionTimestamp", "other");
    assert_eq!(dated(format!("{CLAIM}---\n{event}")), (false, false));
}

#[test]
fn a_description_is_reported_as_that_alone() {
    let text =
        "$ kubectl describe pvc data\nName:          data\nNamespace:     shop\nStatus:        Terminating\n";
    assert_eq!(imported(text).skipped(), [(Skip::KubectlTable, 1)]);
}

#[test]
fn a_line_reads_the_same_behind_stern_and_journald() {
    const TIME: &str = "2026-03-01T10:00:02.250000Z";
    let klog = r#"E0301 10:00:02.250000     812 a.go:8] "Cannot release" secret="shop/login""#.to_owned();
    let zap = format!(r#"{{"level":"error","ts":"{TIME}","msg":"Cannot release","secret":"shop/login"}}"#);
    let console = format!("{TIME}\tERROR\tCannot release\t{{\"secret\": \"shop/login\"}}");
    let logfmt = format!(r#"time="{TIME}" level=error msg="Cannot release" secret=shop/login"#);
    for line in [klog, zap, console, logfmt] {
        let journal = json!({"MESSAGE": line, "__REALTIME_TIMESTAMP": "1772359202250000", "_HOSTNAME": "n1", "SYSLOG_IDENTIFIER": "k3s"});
        for (text, origin) in [
            (format!("+ op-7d9f › manager\nop-7d9f manager {line}"), "op-7d9f/manager"),
            (format!("ops op-7d9f manager {TIME} {line}"), "ops/op-7d9f/manager"),
            (format!("op-7d9f manager 03-01 11:00:02 {line}"), "op-7d9f/manager"),
            (
                json!({"message": line, "namespace": "ops", "podName": "op", "containerName": "m"})
                    .to_string(),
                "ops/op/m",
            ),
            (format!("-- Boot 1 --\nMar 01 10:00:02 n1 k3s[812]: {line}"), "n1/k3s"),
            (format!("Mar  1 10:00:02.250113 k3s[812]: {line}"), "k3s"),
            (format!("2026-03-01T11:00:02+0100 n1 k3s[812]: {line}"), "n1/k3s"),
            (format!("Sun 2026-03-01 10:00:02 UTC n1 k3s[812]: {line}"), "n1/k3s"),
            (journal.to_string(), "n1/k3s"),
        ] {
            let options = Options { at: "2026-03-02T00:00:00Z".parse().ok(), ..Options::default() };
            let result = Memory::default().import(&[("log", text.as_bytes())], options);
            let [read] = result.logs()[..] else { panic!("{text}") };
            let fields =
                [&read.time.to_string(), &read.level, &read.message, &read.origin, &read.mentions[0].name];
            assert_eq!(fields, [TIME, "error", "Cannot release", origin, "login"], "{text}");
        }
    }
}

#[test]
fn a_stack_trace_behind_stern_stays_with_its_line_and_plain_journald_lines_are_kept() {
    let trace = "2026-03-01T10:00:02Z\tERROR\tfailed\nexample.com/op.Reconcile\n\t/src/op.go:12";
    let result = imported(lines(trace.lines().map(|line| format!("op-0 manager {line}"))));
    assert_eq!(result.logs().iter().map(|it| it.text.as_str()).collect::<Vec<_>>(), [trace]);
    let plain = imported(
        "Mar 01 10:00:02 n1 systemd[1]: Stopped kubelet.\n2026-03-01T10:00:03Z cannot list: denied\n",
    );
    assert_eq!(
        plain.logs().iter().map(|it| it.message.as_str()).collect::<Vec<_>>(),
        ["Stopped kubelet.", "cannot list: denied"]
    );
}
