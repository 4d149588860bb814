//! Imports that stop half way, fields that were respelt, and times that cannot be right.

use kinquest_model::{Claim, Coverage, Time};

use super::*;

impl Memory {
    fn caveats(&self) -> Vec<String> {
        let claim = |record: &Record| if let Record::Coverage(it) = record { Some(it.clone()) } else { None };
        let claims: Vec<_> = self.0.lock().records.iter().filter_map(claim).collect();
        Coverage::standing_caveats(&claims).into_iter().map(|(_, reason)| reason.to_owned()).collect()
    }

    fn import_files(&self, files: &[&tempfile::NamedTempFile], room: Option<usize>) -> bool {
        *self.1.lock() = room;
        self.run(files.iter().map(|file| Input::Path(file.path().into())).collect(), Options::default())
            .is_ok()
    }
}

fn file(count: usize) -> tempfile::NamedTempFile {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(lines(events(count)).as_bytes()).unwrap();
    file
}

#[test]
fn an_import_that_fails_is_unfinished_until_each_of_its_files_is_read_to_the_end() {
    let (store, long, short, other) = (Memory::default(), file(3500), file(10), file(2));
    assert!(!store.import_files(&[&long, &short], Some(5)));
    assert!(store.caveats()[0].contains("unfinished"));
    for finished in [&other, &long] {
        assert!(store.import_files(&[finished], None));
        assert_eq!(store.caveats().len(), 1);
    }
    assert!(store.import_files(&[&short], None));
    assert_eq!(store.caveats(), [""; 0]);
}

#[test]
fn a_log_that_has_grown_since_it_was_imported_can_be_unfinished_again() {
    let (store, mut log) = (Memory::default(), file(10));
    for number in 10..12 {
        assert!(!store.import_files(&[&log], Some(5)));
        assert_eq!(store.caveats().len(), 1);
        writeln!(log, "{}", event(number)).unwrap();
        assert!(store.import_files(&[&log], None));
        assert_eq!(store.caveats(), [""; 0]);
    }
}

#[test]
fn a_stream_is_finished_by_one_that_starts_the_same() {
    let store = Memory::default();
    let piped = |events: &[Value], room| {
        *store.1.lock() = room;
        let input = Input::Reader { name: "stdin".into(), reader: Box::new(Cursor::new(lines(events))) };
        (store.run(vec![input], Options::default()).is_ok(), store.caveats().len())
    };
    let all = events(10);
    assert_eq!(
        [piped(&all, Some(5)), piped(&all[5..], None), piped(&all, None)],
        [(false, 1), (true, 1), (true, 0)]
    );
}

fn with_metadata(changes: Value) -> Value {
    let mut pod = dumps::pair()[1].clone();
    pod["metadata"]["finalizers"] = json!(["a.io/b"]);
    pod["metadata"]["labels"] = json!({"version": "1", "canary": "true"});
    pod["metadata"]["ownerReferences"] = json!([{"uid": "o", "controller": true}]);
    pod["metadata"].as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    pod
}

fn replying(object: Value) -> String {
    let mut delete = event(1);
    (delete["responseObject"], delete["objectRef"]["resource"]) = (object, "pods".into());
    delete.to_string()
}

#[test]
fn respelt_metadata_is_read_in_dumps_and_in_replies() {
    let expected = imported(with_metadata(json!({})).to_string()).revisions()[0].shape().unwrap();
    for changes in [
        json!({"deletionTimestamp": "2026-03-14T12:00:35+0000", "creationTimestamp": "2026-03-14 11:00:00+00:00"}),
        json!({"deletionTimestamp": "2026-03-14 13:00:35 +0100 CET", "creationTimestamp": 1_773_486_000}),
        json!({"deletionGracePeriodSeconds": "30", "resourceVersion": 7}),
        json!({"deletionGracePeriodSeconds": 30.0, "finalizers": "a.io/b"}),
        json!({"labels": {"version": 1, "canary": true}, "finalizers": "[\"a.io/b\"]"}),
        json!({"ownerReferences": {"uid": "o", "controller": "True", "blockOwnerDeletion": null}}),
    ] {
        let object = with_metadata(changes);
        let (dump, log) = (imported(object.to_string()), imported(replying(object.clone())));
        for revision in [dump.revisions()[0], &log.requests()[0].observations()[0]] {
            assert_eq!(
                (revision.shape(), &*revision.resource_version),
                (Some(expected.clone()), "7"),
                "{object}"
            );
        }
        assert_eq!([dump.skipped(), log.skipped()], [[], []]);
    }
}

#[test]
fn a_field_that_cannot_be_read_is_named_and_the_rest_is_kept() {
    for time in ["last Tuesday", "9999-01-01T00:00:00Z"] {
        let object = with_metadata(json!({"deletionTimestamp": time}));
        let store = Memory::default();
        let result = store.import(&[("pod.json", object.to_string().as_bytes())], Options::default());
        assert_eq!(result.skipped(), [(Skip::BadDeletionTimestamp, 1)]);
        assert!(store.caveats()[0].contains("metadata.deletionTimestamp"));
        let revision = result.revisions()[0];
        assert_eq!(revision.shape().unwrap().finalizers, ["a.io/b"]);
        assert_eq!(
            revision.body.as_ref().unwrap().value()["metadata"]["unreadable"],
            json!(["deletionTimestamp"])
        );
        assert_eq!(imported(replying(object)).skipped(), [(Skip::BadDeletionTimestamp, 1)]);
    }
}

#[test]
fn a_lone_absurd_time_does_not_become_the_end_of_a_log() {
    let end = |result: &Imported| result.summary.span.unwrap().to.whole_second().to_string();
    let cases = [
        ("9999", 3, Skip::NoTime),
        ("1970", 3, Skip::NoTime),
        ("2099", 3, Skip::StrayTime),
        ("2021", 20, Skip::StrayTime),
    ];
    for (year, count, reason) in cases {
        let log: Vec<_> = events(count).iter().map(|it| it.to_string().replace("2026-", "2019-")).collect();
        for place in [0, 1, count] {
            let mut damaged = log.clone();
            damaged.insert(place, event(99).to_string().replace("2026", year));
            let result = imported(lines(damaged));
            assert_eq!(
                (end(&result), result.skipped()),
                (end(&imported(lines(&log))), vec![(reason, 1)]),
                "{year}"
            );
            assert_eq!(result.requests().len(), count);
        }
    }
    let far_ahead = imported(lines(events(4)).replace("2026", "2099"));
    assert_eq!((far_ahead.summary.requests, far_ahead.skipped()), (4, vec![]));
}

#[test]
fn an_absurd_time_does_not_date_a_dump() {
    for year in [2099, 9999] {
        let mut objects = dumps::pair();
        objects[0]["status"] =
            json!({"conditions": [{"lastTransitionTime": format!("{year}-01-01T00:00:00Z")}]});
        let expected: Time = "2026-03-14T12:00:05.999999Z".parse().unwrap();
        assert_eq!(imported(lines(objects)).summary.dumps[0].time, expected);
    }
}

#[test]
fn a_damaged_line_between_two_of_the_same_instant_is_still_a_gap() {
    let line = event(0).to_string();
    let result = imported(lines([&line, &line[..200], &line]));
    let is_blind = |it: &Record| matches!(it, Record::Coverage(Coverage { claim: Claim::Blind { .. }, .. }));
    assert!(result.records.iter().any(is_blind));
}

#[test]
fn a_repeated_record_is_counted_once() {
    let (first, second, dump) = (lines(events(5)), lines(&events(7)[3..]), lines(dumps::pair()));
    let files = [("a", &first), ("b", &second), ("c", &dump), ("d", &dump)]
        .map(|(name, text)| (name, text.as_bytes()));
    let summary = Memory::default().import(&files, Options::default()).summary;
    assert_eq!((summary.requests, summary.objects, summary.repeats), (7, 2, 4));
    assert_eq!(summary.formats, [(Format::Audit, 7), (Format::KubectlGet, 2)].into());
}
