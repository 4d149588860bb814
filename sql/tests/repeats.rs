//! A second source reports what an archive already holds.

use std::ops::ControlFlow;

use kinquest_model::{Answers, Change, Level, Record, Revision, Source as Seen};
use kinquest_sql::archive::Archive;

use crate::world::*;

/// An incident as three sources saw it, worst first: a log without bodies, one with them, and the watch.
fn sources() -> [Vec<Record>; 3] {
    let (mut full, watched): (Vec<_>, Vec<_>) =
        incident("tls", 10).into_iter().partition(|record| matches!(record, Record::Request(_)));
    let is_event = |record: &&Record| matches!(record, Record::Revision(it) if it.kind == "Event");
    let Some(Record::Revision(event)) = watched.iter().find(is_event) else { panic!("no Event") };
    let [created, _] =
        written(30, "operator", "create", Change::Added, &event.body.as_ref().unwrap().value());
    full.push(created);
    let mut bare = full.clone();
    for record in &mut bare {
        let Record::Request(request) = record else { continue };
        (request.level, request.response_body) = (Level::Metadata, None);
    }
    [bare, full, watched]
}

#[track_caller]
fn assert_same(world: &World, archive: &Archive) {
    assert_eq!(Sql::of(archive).everything(), world.sql().everything());
    let [archived, stored] = [archive.answers(None).unwrap().status(), world.investigator().status()]
        .map(|status| status.map(|it| (it.revisions, it.requests, it.log_lines)).unwrap());
    assert_eq!(archived, stored);
}

#[test]
fn each_row_is_there_once_in_whatever_order_the_sources_come() {
    for order in [[0, 1, 2], [2, 1, 0], [1, 2, 0], [0, 2, 1]] {
        let (world, sources) = (World::new("prod"), sources());
        let archive = archive_in(&world.path("archive"));
        world.record(heartbeats(710).into());
        for source in order {
            world.record(sources[source].clone());
            world.archive_to(&archive);
            assert_same(&world, &archive);
        }
    }
}

#[test]
fn a_run_that_stops_while_it_takes_rows_out_loses_none_and_the_next_completes_it() {
    for steps in 1.. {
        let (world, [_, logged, watched]) = (World::new("prod"), sources());
        let archive = archive_in(&world.path("archive"));
        world.record(logged);
        let before = world.archive_to(&archive).span;
        world.record(watched);
        let mut taken = 0;
        let stopped = archive.update(&world.path("kinquest.db"), &world.source(), &mut |progress| {
            // From when the new segment is in the ledger.
            taken += u32::from(progress.span != before);
            if taken < steps { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        assert!(stopped.is_err());
        let versions =
            "SELECT DISTINCT uid, resource_version FROM revisions WHERE source = 'watch' ORDER BY 1, 2";
        assert_eq!(Sql::of(&archive).rows(versions), world.sql().rows(versions));
        let count = "SELECT count(*) FROM revisions UNION ALL SELECT count(*) FROM events ORDER BY 1";
        let was_complete = Sql::of(&archive).rows(count) == world.sql().rows(count);
        world.archive_to(&archive);
        assert_same(&world, &archive);
        if was_complete {
            assert!(steps > 1);
            break;
        }
    }
}

#[test]
fn an_earlier_dump_replaces_a_row_of_another_day() {
    let world = World::new("prod");
    let archive = archive_in(&world.path("archive"));
    for seconds in [5 * DAY, DAY] {
        let listed = revision(seconds, Change::Listed, &object("Secret", "tls", 0, 1));
        world.record(vec![Revision { source: Seen::Dump, ..listed }.into()]);
        world.archive_to(&archive);
    }
    let all = "SELECT * FROM revisions";
    assert_eq!(Sql::of(&archive).json(all), world.sql().json(all));
}

#[test]
fn a_poorer_source_that_comes_after_retention_replaces_nothing() {
    let (world, [bare, full, watched]) = (World::new("prod"), sources());
    let archive = archive_in(&world.path("archive"));
    let line = watched.iter().find(|record| matches!(record, Record::Log(_))).cloned();
    world.record([full, watched].concat());
    world.record(incident("key", 3 * DAY));
    world.archive_to(&archive);
    let logged = || {
        let rows = |table| Sql::of(&archive).json(&format!("SELECT * FROM {table} ORDER BY time"));
        ["revisions", "requests", "logs"].map(rows)
    };
    let before = logged();
    world.drop_before(at(DAY));
    world.record(bare.into_iter().chain(line).collect());
    assert!(world.archive_to(&archive).requests > 0);
    assert_eq!(logged(), before);
}
