use std::sync::Arc;

use kinquest_model::{Change, Claim, Coverage, GroupResource, Json, Record, Revision, Scope, Source};
use kinquest_sql::{cookbook, schema};

use crate::world::{Sql, World, at, incident, object, revision, written};

#[test]
fn every_table_begins_with_the_shared_columns_and_has_rows() {
    let world = World::troubled("prod");
    let shared = ["cluster", "time", "api_group", "resource", "kind", "namespace", "name", "uid"];
    for table in schema() {
        let from = table.name.replace("(uid)", "('uid-tls')").replace("(time)", "('2026-03-01T12:05:00Z')");
        let rows = world.sql().json(&format!("SELECT * FROM {from}"));
        let names: Vec<_> = rows.first().expect(&from).as_object().unwrap().keys().collect();
        assert_eq!(names, table.columns.iter().map(|column| &column.name).collect::<Vec<_>>());
        assert_eq!(names[..8], shared, "{from}");
        assert_eq!(rows[0]["cluster"], "prod");
    }
}

#[test]
fn the_manual_describes_every_column() {
    let manual = include_str!("../../docs/sql-tables.md");
    for table in schema() {
        let section = manual.split("\n## ").find(|section| section.starts_with(&format!("`{}`", table.name)));
        let section = section.expect(&table.name);
        for column in table.columns.iter().skip(8).chain(&table.columns[1..2]) {
            let row = format!("| `{}` | {} | {} |", column.name, column.data_type, column.description);
            assert!(section.contains(&row), "{} lacks {row}", table.name);
        }
    }
}

#[test]
fn the_cookbook_is_read_whole_from_the_manual() {
    let chapter = include_str!("../../docs/sql.md").split_once("## Cookbook").unwrap().1;
    assert_eq!(cookbook().len(), chapter.matches("```sql").count());
    let world = World::new("empty");
    for example in cookbook().iter().filter(|example| !example.sql.contains("((SELECT")) {
        world.sql().json(&example.sql);
    }
}

#[test]
fn the_tables_tell_the_incident() {
    let world = World::troubled("prod");
    let sql = world.sql();
    let ask = |columns: &str, table: &str| {
        sql.rows(&format!("SELECT {columns} FROM {table} WHERE name = 'tls' ORDER BY time"))
    };
    let changes = ["added,watch,11", "modified,watch,12", "modified,watch,20", "deleted,watch,620"];
    assert_eq!(ask("change, source, resource_version", "revisions"), changes);
    let requests = [
        "create,ann,200,Secret",
        "patch,operator,200,Secret",
        "delete,bob,200,Secret",
        "patch,operator,200,Secret",
    ];
    assert_eq!(ask("verb, username, code, kind", "requests"), requests);
    let held = "SELECT old, new, username FROM changes WHERE path = 'metadata.finalizers' ORDER BY time";
    assert_eq!(sql.rows(held), [",example.com/hold,operator", "example.com/hold,,operator"]);
    let late = "SELECT path, username FROM changes WHERE time BETWEEN '2026-03-01T12:00:15Z' AND '2026-03-01T12:05:00Z'";
    assert_eq!(sql.rows(late), ["metadata.deletionTimestamp,bob"]);
    assert_eq!(ask("resource, uid, state", "objects"), ["secrets,uid-tls,gone"]);
    assert_eq!(ask("username, via, confidence, origin_name", "deletions"), ["bob,delete,proven,tls"]);
    assert_eq!(
        ask("finalizer, added_by, removed_by, round(held_seconds), stalled", "finalizers"),
        ["example.com/hold,operator,operator,600.0,true"]
    );
    assert_eq!(ask("owner_kind, owner_uid, controller", "owners"), ["ConfigMap,uid-tls-owner,true"]);
    assert_eq!(
        ask("resource, uid, type, reason, count", "events"),
        ["secrets,uid-tls,Warning,CleanupFailed,1"]
    );
    assert_eq!(ask("resource, kind, level, message", "logs"), ["secrets,Secret,error,cleanup failed"]);
    assert!(ask("rule", "findings").contains(&"deleted-while-wanted".to_owned()));
    assert_eq!(sql.rows("SELECT resource, source, seconds, reason FROM gaps"), ["pods,watch,60.0,forbidden"]);
}

#[test]
fn a_condition_that_is_pushed_down_gives_the_same_rows_as_one_that_is_not() {
    let world = World::troubled("prod");
    world.record(incident("key", 1_000));
    let sql = world.sql();
    let conditions = [
        "name = 'tls'",
        "name IN ('tls', 'key', 'key-owner', 'none') AND resource IN ('secrets', 'configmaps')",
        "uid = 'uid-key' OR uid = 'uid-tls'",
        "kind = 'Secret' AND namespace = 'db' AND api_group = '' AND cluster = 'prod'",
        "name = 'tls' OR resource = 'configmaps'",
        "time >= '2026-03-01T12:00:20Z' AND time < '2026-03-01T12:16:50Z'",
        "'2026-03-01T13:00:20+01:00' = time OR name = 'key'",
        "time BETWEEN '2026-03-01T12:00:11.020000001Z' AND now() + INTERVAL '100 years'",
        "CAST(time AS DATE) = '2026-03-01'",
    ];
    let mut matched = 0;
    for table in ["revisions", "requests", "events", "objects", "deletions", "finalizers", "owners", "logs"] {
        for condition in conditions {
            let ask = |from: String| {
                sql.rows(&format!("SELECT time, name FROM {from} WHERE {condition} ORDER BY 1, 2"))
            };
            // No condition can be moved past a limit.
            let plain = ask(format!("(SELECT * FROM {table} LIMIT 1000)"));
            assert_eq!(ask(table.to_owned()), plain, "{table}: {condition}");
            matched += plain.len();
        }
    }
    assert!(matched > 100);
    let plan = sql.rows("EXPLAIN SELECT name FROM requests WHERE verb = 'delete'").join("\n");
    assert!(plan.contains("projection=[name, verb], partial_filters=[requests.verb ="), "{plan}");
}

#[test]
fn requests_are_narrowed_by_verb_and_outcome() {
    let world = World::troubled("prod");
    let [Record::Request(mut refused), _] =
        written(30, "eve", "update", Change::Modified, &object("Secret", "x", 1, 1))
    else {
        unreachable!("a write begins with its request")
    };
    (refused.outcome.as_mut().unwrap().code, refused.response_body) = (403, None);
    world.record(vec![Record::Request(refused)]);
    for (condition, users) in [
        ("code IN (403, 409)", "eve"),
        ("code IN (400, 403, 409, 422, 500)", "eve"),
        ("code > 399", "eve"),
        ("code IN (200, 403) AND verb IN ('update', 'delete')", "bob eve"),
        ("code >= 400 OR verb = 'delete'", "bob eve"),
        ("code < 400 AND verb IN ('update', 'create', 'list', 'none')", "ann"),
        ("verb = 'update' AND verb = 'delete'", ""),
    ] {
        let query = format!("SELECT DISTINCT username FROM requests WHERE {condition} ORDER BY 1");
        assert_eq!(world.sql().rows(&query).join(" "), users, "{condition}");
    }
}

#[test]
fn bodies_are_decoded_only_when_selected() {
    let world = World::troubled("prod");
    let mut file = std::fs::read(world.path("kinquest.db")).unwrap();
    let frames: Vec<_> =
        (0..file.len() - 4).filter(|&at| file[at..at + 4] == [0x28, 0xb5, 0x2f, 0xfd]).collect();
    frames.into_iter().for_each(|at| file[at] = 0);
    std::fs::write(world.path("kinquest.db"), file).unwrap();

    assert_eq!(
        world.sql().rows("SELECT count(*), max(resource_version) FROM revisions WHERE name = 'tls'"),
        ["4,620"]
    );
    assert_eq!(world.sql().rows("SELECT username, code FROM requests WHERE verb = 'delete'"), ["bob,200"]);
    world.sql().error("SELECT body FROM revisions");
    world.sql().error("SELECT response_body FROM requests");
}

#[test]
fn a_scan_goes_on_past_one_batch() {
    let world = World::new("prod");
    let seen = |number| revision(1, Change::Listed, &object("ConfigMap", &format!("c{number}"), 1, 1)).into();
    world.record((0..5_000).map(seen).collect());
    assert_eq!(
        world.sql().rows("SELECT count(DISTINCT body->'metadata'->>'name'), count(*) FROM revisions"),
        ["5000,5000"]
    );
    assert_eq!(world.sql().rows("SELECT name FROM revisions LIMIT 3").len(), 3);
}

#[test]
fn table_functions_take_uids_names_and_subqueries() {
    let world = World::troubled("prod");
    world.record(incident("key", 1_000));
    let sql = world.sql();
    let stamp = |argument: &str| {
        sql.rows(&format!("SELECT name, username FROM timeline({argument}) WHERE entry = 'stamped'"))
    };
    assert_eq!(stamp("'uid-tls'"), ["tls,bob"]);
    assert_eq!(stamp("'secret/key', 'db'"), ["key,bob"]);
    assert_eq!(stamp("(SELECT uid FROM deletions ORDER BY time DESC LIMIT 1)"), ["key,bob"]);
    assert_eq!(
        sql.rows("SELECT name, depth, tie, parent_name FROM family('uid-tls')"),
        ["tls-owner,0,,", "tls,1,owner,tls-owner"]
    );
    let both = "SELECT (SELECT min(name) FROM family('uid-tls')) AS a, (SELECT min(name) FROM family('uid-key')) AS b";
    assert_eq!(sql.rows(both), ["tls,key"]);

    assert!(sql.error("SELECT * FROM family('uid-none')").contains("uid-none"));
    assert!(sql.error("SELECT * FROM family()").contains("takes a UID"));
    assert!(
        sql.error("SELECT * FROM family((SELECT uid FROM objects WHERE name = 'none'))").contains("no row")
    );
    assert!(sql.error("SELECT * FROM state_at('teatime')").contains("takes one time"));
}

#[test]
fn state_at_shows_what_was_there() {
    let world = World::troubled("prod");
    let state = |seconds| {
        world
            .sql()
            .rows(&format!("SELECT name, state, finalizers FROM state_at('{}') ORDER BY 1", at(seconds)))
    };
    assert_eq!(state(5), [""; 0]);
    assert_eq!(state(15), ["tls,live,[example.com/hold]", "tls-owner,live,[]"]);
    assert_eq!(state(300), ["tls,terminating,[example.com/hold]", "tls-owner,live,[]"]);
    assert_eq!(state(650), ["tls-owner,live,[]"]);
}

#[test]
fn a_deletion_that_only_a_later_dump_shows_is_in_every_table() {
    let world = World::blank();
    for (seconds, names) in [(1_000, &["kept", "lost"][..]), (9_000, &["kept"])] {
        let seen = |name: &&str| {
            let listed = revision(0, Change::Listed, &object("Secret", name, 0, 1));
            Record::from(Revision { source: Source::Dump, time: at(seconds), ..listed })
        };
        let scope = || Scope { resource: Some(GroupResource::named("secrets")), namespace: None };
        let claims = [Claim::Sees { scope: scope() }, Claim::Ended { scope: scope() }];
        let claims = claims.map(|claim| Coverage {
            time: at(seconds),
            source: Source::Dump,
            run: seconds.to_string(),
            claim,
        });
        world.record(claims.map(Record::Coverage).into_iter().chain(names.iter().map(seen)).collect());
    }
    let names = |from: String| world.sql().rows(&format!("SELECT name FROM {from} ORDER BY 1"));
    assert_eq!(names(format!("deletions WHERE time > '{}'", at(500))), ["lost"]);
    assert_eq!(names(format!("state_at('{}')", at(1_000))), ["kept", "lost"]);
    assert_eq!(names(format!("state_at('{}')", at(9_001))), ["kept"]);
}

#[test]
fn a_mask_is_applied_before_any_expression() {
    let world = World::troubled("prod");
    let blank = |record: &mut Record| match record {
        Record::Revision(revision) => revision.body = Json::parse("{}").ok(),
        Record::Request(request) => request.response_body = None,
        _ => {}
    };
    let edited = World::new("prod");
    let sql = Sql::over([world.source().with_mask(Arc::new(blank), edited.reader())]);
    assert_eq!(sql.rows("SELECT name FROM deletions UNION ALL SELECT name FROM findings"), [""; 0]);
    let sql = Sql::over([world.source().with_mask(Arc::new(blank), world.reader())]);
    for (table, column) in [
        ("revisions", "body"),
        ("requests", "response_body"),
        ("state_at(now() + INTERVAL '100 years')", "body"),
    ] {
        let query = format!("SELECT name FROM {table} WHERE {column} LIKE '%fast%'");
        assert_eq!((world.sql().rows(&query).len(), sql.rows(&query).len()), (1, 0), "{table}");
    }
}

#[test]
fn parquet_bytes_do_not_depend_on_the_order_of_arrival() {
    let (one, other) = (World::troubled("prod"), World::new("prod"));
    other.record(incident("tls", 10).into_iter().rev().collect());
    let files = one.sql().0.parquet().unwrap();
    assert_eq!(files.len(), 10);
    assert!(files.iter().all(|(_, bytes)| bytes.starts_with(b"PAR1")));
    assert!(files == other.sql().0.parquet().unwrap());
}
