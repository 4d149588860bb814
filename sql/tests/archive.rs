use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::Path;

use kinquest_model::answer::ErrorKind;
use kinquest_model::question::{DiffQuestion, ObjectQuestion, SurveyQuestion, TimelineQuestion};
use kinquest_model::{Answers, Change, Claim, Cluster, History, Record, Revision, Scope, Source as Seen};
use kinquest_sql::archive::Archive;
use serde_json::json;

use crate::world::*;

/// Every file below a folder, with its content.
pub fn files(folder: &Path) -> BTreeMap<String, Vec<u8>> {
    let all =
        walkdir::WalkDir::new(folder).into_iter().map(Result::unwrap).filter(|file| file.path().is_file());
    all.map(|file| {
        (file.path().strip_prefix(folder).unwrap().display().to_string(), std::fs::read(file.path()).unwrap())
    })
    .collect()
}

fn about(name: &str) -> ObjectQuestion {
    ObjectQuestion {
        object: Some(format!("secret/{name}")),
        namespace: Some("db".into()),
        ..Default::default()
    }
}

#[test]
fn an_archive_holds_every_row_of_the_store_however_the_runs_fall() {
    let world = World::new("prod");
    let archive = archive_in(&world.path("archive"));
    // Each run cuts an incident in two, and the last two share a day.
    let mut records: Vec<_> = [("a", 10), ("b", DAY), ("c", DAY + 5_000)]
        .into_iter()
        .flat_map(|(name, start)| incident(name, start))
        .collect();
    records.sort_by_key(Record::time);
    for part in records.chunks(8) {
        let latest = (part[part.len() - 1].time() - at(0)).as_secs();
        world.record(part.iter().cloned().chain(heartbeats(latest + 1)).collect());
        world.archive_to(&archive);
    }
    assert_eq!(Sql::of(&archive).everything(), world.sql().everything());

    let before = files(&world.path("archive"));
    assert_eq!(world.archive_to(&archive).files, 0);
    assert!(before == files(&world.path("archive")));
}

#[test]
fn files_are_partitioned_by_table_cluster_and_day() {
    let world = World::troubled("arn:aws:eks:eu-west-1:1:cluster/prod");
    world.record(incident("key", DAY));
    let archive = archive_in(&world.path("archive"));
    let progress = world.archive_to(&archive);
    assert_eq!((progress.revisions, progress.requests, progress.log_lines), (12, 10, 2));
    let (id, names) = (world.reader().id().unwrap(), files(&world.path("archive")));
    let cluster = "cluster=arn%3Aaws%3Aeks%3Aeu-west-1%3A1%3Acluster%2Fprod";
    for name in [
        format!("_ledger/{id}.json"),
        format!("revisions/{cluster}/day=2026-03-01/{id}-000000000001.parquet"),
        format!("requests/{cluster}/day=2026-03-02/{id}-000000000001.parquet"),
        format!("deletions/{cluster}/day=2026-03-02/{id}.parquet"),
        format!("objects/{cluster}/day=open/{id}.parquet"),
    ] {
        assert!(names.contains_key(&name), "{name} is not among {:#?}", names.keys());
    }
    assert_eq!(Sql::of(&archive).everything(), world.sql().everything());
}

#[test]
fn a_run_that_stops_at_any_step_is_completed_by_the_next_and_repeats_nothing() {
    for files_written in 1.. {
        let world = World::troubled("prod");
        let archive = archive_with(&world.path("archive"), |options| options.segment_records = 1);
        let stopped = archive.update(&world.path("kinquest.db"), &world.source(), &mut |progress| {
            if progress.files < files_written * 3 {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        if stopped.is_ok() {
            assert!(files_written > 3);
            break;
        }
        world.record(incident("key", 1_000));
        world.archive_to(&archive);
        assert_eq!(Sql::of(&archive).everything(), world.sql().everything(), "stopped after {files_written}");
    }
}

#[test]
fn an_audit_log_that_arrives_late_corrects_the_archived_verdict() {
    let world = World::new("prod");
    let archive = archive_in(&world.path("archive"));
    let (requests, watched): (Vec<_>, _) =
        incident("tls", 10).into_iter().partition(|record| matches!(record, Record::Request(_)));
    world.record(watched);
    world.record(incident("key", 3 * DAY));
    world.archive_to(&archive);
    let deleters = || Sql::of(&archive).rows("SELECT name, username FROM deletions ORDER BY time");
    assert_eq!(deleters(), ["tls,", "key,bob"]);
    world.record(requests);
    world.archive_to(&archive);
    assert_eq!(deleters(), ["tls,bob", "key,bob"]);
    assert_eq!(Sql::of(&archive).everything(), world.sql().everything());
}

#[test]
fn every_reading_command_answers_from_an_archive_as_from_the_store() {
    let world = World::troubled("prod");
    let archive = archive_in(&world.path("archive"));
    world.archive_to(&archive);
    let (archived, stored) = (archive.answers(None).unwrap(), world.investigator());
    let (question, uid) = (about("tls"), Some("uid-tls".to_owned()));
    assert_eq!(archived.why(&question).unwrap(), stored.why(&question).unwrap());
    assert_eq!(archived.show(&question).unwrap(), stored.show(&question).unwrap());
    assert_eq!(archived.tree(&question).unwrap(), stored.tree(&question).unwrap());
    let diff = DiffQuestion { uid: uid.clone(), ..Default::default() };
    assert_eq!(archived.diff(&diff).unwrap(), stored.diff(&diff).unwrap());
    let blame = question.clone().into();
    assert_eq!(archived.blame(&blame).unwrap(), stored.blame(&blame).unwrap());
    let timeline = TimelineQuestion { uid, ..Default::default() };
    assert_eq!(archived.timeline(&timeline).unwrap(), stored.timeline(&timeline).unwrap());
    let survey = SurveyQuestion { at: Some(at(400)), ..Default::default() };
    assert_eq!(archived.stuck(&survey).unwrap(), stored.stuck(&survey).unwrap());
    assert_eq!(archived.check(&survey).unwrap(), stored.check(&survey).unwrap());
    assert_eq!(archived.search(&Default::default()).unwrap(), stored.search(&Default::default()).unwrap());
    let (status, original) = (archived.status().unwrap(), stored.status().unwrap());
    assert_eq!(
        (status.head, status.cluster, status.requests, status.coverage),
        (original.head, original.cluster, original.requests, original.coverage)
    );
    assert_eq!(archived.why(&about("none")).unwrap_err().kind, ErrorKind::NotFound);

    for query in ["SELECT * FROM timeline('uid-tls')", "SELECT * FROM state_at('2026-03-01T12:05:00Z')"] {
        assert_eq!(Sql::of(&archive).json(query), world.sql().json(query));
    }
}

#[test]
fn a_question_about_a_large_archive_reads_only_its_footprint() {
    let world = World::new("prod");
    // The Secret and its owner were made, and the finalizer added, days before the deletion.
    let postponed = |record: &Record| record.time() >= at(2 * DAY + 10);
    let early = incident("tls", 10).into_iter().filter(|record| record.time() < at(20));
    let mut records: Vec<Record> = early.collect();
    for record in incident("tls", 2 * DAY).into_iter().filter(postponed) {
        let text =
            serde_json::to_string(&record).unwrap().replace("2026-03-03T12:00:01.0", "2026-03-01T12:00:11.0");
        records.push(Record::decode(&text).unwrap());
    }
    world.record(records.into_iter().chain(incident("old", DAY)).chain(incident("new", 5 * DAY)).collect());
    let archive = archive_with(&world.path("archive"), |options| options.whole_records = 0);
    world.archive_to(&archive);

    let answers = archive.answers(None).unwrap();
    let (verdict, original) =
        (answers.why(&about("tls")).unwrap(), world.investigator().why(&about("tls")).unwrap());
    assert_eq!(verdict, original);
    assert_eq!(verdict.finalizers[0].added_by.as_ref().unwrap().user, "operator");
    let copied = archive.extract(None, &about("tls"), None).unwrap().inventory().unwrap();
    assert!(copied.requests < 15 && copied.log_lines < 3, "{copied:?}");
    let (survey, stored) =
        (SurveyQuestion { since: Some(at(4 * DAY)), ..Default::default() }, world.investigator());
    assert_eq!(answers.check(&survey).unwrap(), stored.check(&survey).unwrap());
    let survey = SurveyQuestion { at: Some(at(DAY + 400)), ..Default::default() };
    assert_eq!(answers.stuck(&survey).unwrap(), stored.stuck(&survey).unwrap());

    let state = format!("SELECT name FROM state_at('{}') ORDER BY name", at(4 * DAY));
    assert_eq!(Sql::of(&archive).rows(&state), ["old-owner", "tls-owner"]);
    assert_eq!(answers.status().unwrap().requests, 15);
}

#[test]
fn files_without_an_index_give_the_same_answers_and_the_next_run_indexes_them() {
    let world = World::troubled("prod");
    let open = || archive_with(&world.path("archive"), |options| options.whole_records = 0);
    world.archive_to(&open());
    world.record(incident("key", DAY));
    world.archive_to(&open());
    let before = files(&world.path("archive"));
    let indexes: Vec<_> = before.keys().filter(|name| name.starts_with("_index/")).collect();
    assert_eq!(indexes.len(), 2);
    for index in indexes {
        std::fs::remove_file(world.path("archive").join(index)).unwrap();
        for owner in ["uid-tls-owner", "uid-key-owner"] {
            let story = format!("SELECT * FROM timeline('{owner}')");
            let entries = Sql::of(&open()).json(&story);
            assert!(entries.iter().any(|entry| entry["kind"] == "Secret"), "{entries:?}");
            assert_eq!(entries, world.sql().json(&story));
        }
    }
    assert_eq!(world.archive_to(&open()).files, 2);
    assert!(before == files(&world.path("archive")));

    std::fs::remove_dir_all(world.path("archive/_index")).unwrap();
    let oldest = before.keys().find(|name| name.starts_with("revisions/")).unwrap();
    std::fs::write(world.path("archive").join(oldest), "not Parquet at all").unwrap();
    assert_eq!(world.archive_to(&open()).files, 1);
}

#[test]
fn answers_take_in_what_a_later_run_adds() {
    let world = World::troubled("prod");
    let archive = archive_in(&world.path("archive"));
    world.archive_to(&archive);
    let answers = archive.answers(None).unwrap();
    assert_eq!(answers.why(&about("key")).unwrap_err().kind, ErrorKind::NotFound);
    world.record(incident("key", 1_000));
    world.archive_to(&archive_in(&world.path("archive")));
    assert_eq!(answers.why(&about("key")).unwrap(), world.investigator().why(&about("key")).unwrap());
}

#[test]
fn the_state_at_each_moment_is_the_stores_whichever_columns_are_read() {
    let world = World::troubled("prod");
    world.record(incident("key", 5_000));
    let archive = archive_in(&world.path("archive"));
    world.archive_to(&archive);
    for seconds in [5, 12, 21, 700, 5_005, 5_100, DAY] {
        let query = |columns: &str| format!("SELECT {columns} FROM state_at('{}') ORDER BY uid", at(seconds));
        let few = "time, kind, uid, resource_version, state";
        assert_eq!(Sql::of(&archive).json(&query("*")), world.sql().json(&query("*")));
        let mut with_bodies = world.sql().json(&query(&format!("{few}, body")));
        with_bodies.iter_mut().for_each(|row| drop(row.as_object_mut().unwrap().remove("body")));
        for sql in [world.sql(), Sql::of(&archive)] {
            assert_eq!(sql.json(&query(few)), with_bodies, "{seconds}");
        }
    }
}

#[test]
fn a_cascade_that_began_long_before_the_incident_keeps_its_origin() {
    let world = World::new("prod");
    let mut owner = object("ConfigMap", "owner", 10, 1);
    let mut secret = object("Secret", "tls", 11, 2);
    secret["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": "uid-owner"}]);
    let mut records = Vec::from(written(10, "ann", "create", Change::Added, &owner));
    records.extend(written(11, "ann", "create", Change::Added, &secret));
    let collector = "system:serviceaccount:kube-system:generic-garbage-collector";
    for (seconds, user, body) in [(20, "bob", &mut owner), (DAY, collector, &mut secret)] {
        body["metadata"]["resourceVersion"] = seconds.to_string().into();
        body["metadata"]["deletionTimestamp"] = json!(at(seconds));
        body["metadata"]["finalizers"] = json!(["foregroundDeletion"]);
        let mut pair = written(seconds, user, "delete", Change::Modified, body);
        if let (Record::Request(request), true) = (&mut pair[0], user == collector) {
            request.user_agent = "kube-controller-manager/v1.34.0".into();
        }
        records.extend(pair);
    }
    world.record(records.into_iter().chain(heartbeats(DAY + 60)).collect());
    let archive = archive_with(&world.path("archive"), |options| options.whole_records = 0);
    world.archive_to(&archive);
    let verdict = archive.answers(None).unwrap().why(&about("tls")).unwrap();
    assert_eq!(verdict, world.investigator().why(&about("tls")).unwrap());
    let origin = verdict.deletion.unwrap().origin;
    assert_eq!((&*origin.object.name, &*origin.actor.unwrap().user), ("owner", "bob"));
}

#[test]
fn an_object_that_a_second_dump_still_shows_is_not_gone() {
    let world = World::blank();
    for seconds in [1_000, 5_000] {
        let seen = Revision {
            source: Seen::Dump,
            time: at(seconds),
            ..revision(0, Change::Listed, &object("Secret", "tls", 0, 1))
        };
        let claims = [Claim::Sees { scope: Scope::default() }, Claim::Ended { scope: Scope::default() }];
        world.record(
            claims.map(|it| claim(seconds, Seen::Dump, it)).into_iter().chain([seen.into()]).collect(),
        );
    }
    let archive = archive_in(&world.path("archive"));
    world.archive_to(&archive);
    let verdict = archive.answers(None).unwrap().why(&about("tls")).unwrap();
    assert_eq!((verdict.gone_at, &verdict), (None, &world.investigator().why(&about("tls")).unwrap()));
}

#[test]
fn an_object_that_was_only_listed_keeps_its_body() {
    let world = World::blank();
    let names: Vec<_> = (0..20).map(|number| format!("listed-{number}")).collect();
    world.record(
        names.iter().map(|name| revision(9, Change::Listed, &object("Secret", name, 0, 1)).into()).collect(),
    );
    let archive = archive_in(&world.path("archive"));
    world.archive_to(&archive);
    let (archived, stored) = (archive.answers(None).unwrap(), world.investigator());
    for question in names.iter().map(|name| about(name)) {
        assert_eq!(archived.show(&question).unwrap(), stored.show(&question).unwrap());
    }
}

#[test]
fn answers_say_when_old_days_have_been_removed() {
    let world = World::troubled("prod");
    world.record(incident("key", DAY));
    let archive = archive_in(&world.path("archive"));
    world.archive_to(&archive);
    let is_told = |notes: &[String]| notes.iter().any(|note| note.contains("before 2026-03-02"));
    let answers = || archive_in(&world.path("archive")).answers(None).unwrap();
    assert!(!is_told(&answers().stuck(&Default::default()).unwrap().notes));
    for table in ["revisions", "requests", "logs"] {
        std::fs::remove_dir_all(world.path(&format!("archive/{table}/cluster=prod/day=2026-03-01"))).unwrap();
    }
    assert!(is_told(&answers().stuck(&Default::default()).unwrap().notes));
    assert!(is_told(&answers().check(&Default::default()).unwrap().notes));
    assert!(is_told(&answers().why(&about("tls")).unwrap_err().hints));
    assert_eq!(answers().status().unwrap().horizon, "2026-03-02T00:00:00Z".parse().ok());
}

#[test]
fn conclusions_are_not_read_until_a_first_run_has_written_them() {
    let world = World::troubled("prod");
    let archive = archive_in(&world.path("archive"));
    let stopped = archive.update(&world.path("kinquest.db"), &world.source(), &mut |progress| {
        if progress.span.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    assert!(stopped.is_err());
    assert!(Sql::of(&archive).error("SELECT count(*) FROM deletions").contains("has not finished"));
    assert_eq!(
        Sql::of(&archive).rows("SELECT count(*) FROM requests"),
        world.sql().rows("SELECT count(*) FROM requests")
    );
}

#[test]
fn another_cluster_of_the_same_name_is_refused_and_another_store_of_the_same_cluster_is_not() {
    let worlds = ["one", "two", "one"].map(|uid| {
        let world = World::troubled("prod");
        world.record(vec![Record::Cluster(Cluster { time: at(1), uid: uid.into(), ..Cluster::default() })]);
        world
    });
    let archive = archive_in(&worlds[0].path("archive"));
    let [first, other, successor] = worlds.each_ref().map(|world| world.try_archiving(&archive));
    assert!(first.is_ok() && successor.is_ok());
    assert!(other.unwrap_err().message.contains("another cluster named prod"));
}

#[test]
fn a_restored_store_a_new_name_and_a_second_run_are_refused() {
    let world = World::troubled("prod");
    let (db, archive) = (world.path("kinquest.db"), archive_in(&world.path("archive")));
    let backup = std::fs::read(&db).unwrap();
    world.record(incident("key", 1_000));
    let mut second = None;
    let first = archive.update(&db, &world.source(), &mut |_| {
        second.get_or_insert_with(|| world.try_archiving(&archive));
        ControlFlow::Continue(())
    });
    assert!(first.is_ok() && second.unwrap().unwrap_err().message.contains("being archived already"));
    let before = files(&world.path("archive"));

    let renamed = archive.update(&db, &world.source().named("other"), &mut |_| ControlFlow::Continue(()));
    assert!(renamed.unwrap_err().message.contains("already archived there as prod"));
    std::fs::write(&db, backup).unwrap();
    for name in ["x", "y", "z"] {
        assert!(world.try_archiving(&archive).unwrap_err().message.contains("not the one that was archived"));
        world.record(incident(name, 2_000));
    }
    assert!(before == files(&world.path("archive")));
}

#[test]
fn a_damaged_a_newer_and_a_missing_archive_are_told_apart() {
    let world = World::troubled("prod");
    let archive = archive_in(&world.path("archive"));
    let complaint = || Sql::of(&archive).error("SELECT count(body) FROM revisions");
    assert!(complaint().contains("there is no archive in"));
    world.archive_to(&archive);
    let path = |start: &str| {
        world
            .path("archive")
            .join(files(&world.path("archive")).into_keys().find(|name| name.starts_with(start)).unwrap())
    };
    std::fs::write(path("revisions"), "not Parquet at all").unwrap();
    assert!(complaint().contains("cannot read the archive"));
    std::fs::write(path("_ledger"), r#"{"format": 2}"#).unwrap();
    assert!(complaint().contains("newer kinquest"));
    std::fs::write(path("_ledger"), "{").unwrap();
    assert!(complaint().contains("is damaged"));
}

/// Opening sends no request, so nothing here reaches the network.
#[test]
fn s3_settings_are_checked_before_any_request() {
    let open = |place: &str, variables: &[(&str, &str)]| {
        let mut options = kinquest_sql::archive::Options::default();
        options.environment =
            variables.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Archive::open(Path::new(place), options).map(drop).map_err(|error| error.message)
    };
    let endpoint = ("AWS_ENDPOINT_URL", "http://127.0.0.1:9");
    let keys = [("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "secret")];
    assert_eq!(open("s3://b/p", &[endpoint, keys[0], keys[1]]), Ok(()));
    for (place, variables, complaint) in [
        ("s3://b", &[endpoint][..], "no credentials for s3://b"),
        ("s3://b", &[endpoint, ("AWS_ACCESS_KEY_ID", ""), ("AWS_ROLE_ARN", "half")], "no credentials"),
        ("s3://b", &[endpoint, keys[0]], "SecretAccessKey"),
        ("s3://b", &[("AWS_ENDPOINT_URL", "127.0.0.1:9"), keys[0], keys[1]], "not an http"),
        ("s3://", &[endpoint, keys[0], keys[1]], "not of the form"),
        ("s3://b/../p", &[endpoint, keys[0], keys[1]], "not of the form"),
        ("s3:/b/p", &[], "not of the form"),
        ("gs://b", &[], "cannot be at gs://"),
    ] {
        assert!(open(place, variables).unwrap_err().contains(complaint), "{place} {variables:?}");
    }
}
