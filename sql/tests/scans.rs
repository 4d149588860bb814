//! The short cuts of a store's scans, and how they stop.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use kinquest_model::{Asker, Change, Record};
use kinquest_sql::{Engine, Format, Limits};

use crate::world::*;

fn writes(numbers: std::ops::Range<u64>) -> Vec<Record> {
    let write = |n: u64| {
        let body =
            object(["Secret", "ConfigMap"][n as usize % 2], &format!("o{}", n / 5 * 2 + n % 2), 0, n + 1);
        written(n, "ann", "patch", Change::Modified, &body)
    };
    numbers.flat_map(write).collect()
}

#[test]
fn a_store_that_is_read_in_shares_gives_each_row_once() {
    let world = World::new("prod");
    (0..3).for_each(|part| world.record(writes(part * 3_000..(part + 1) * 3_000)));
    let mut limits = Limits::default();
    limits.threads = Some(3);
    let sql = Sql(Engine::new(vec![world.source()], limits));
    for (query, count) in [
        ("SELECT count(*), count(DISTINCT resource_version) FROM revisions", 9_000),
        ("SELECT count(*), count(DISTINCT body) FROM revisions WHERE resource = 'secrets'", 4_500),
        ("SELECT count(*), count(DISTINCT time) FROM revisions WHERE resource <> 'secrets'", 4_500),
        ("SELECT count(*), count(DISTINCT time) FROM requests", 9_000),
    ] {
        assert_eq!(sql.rows(query), [format!("{count},{count}")], "{query}");
        assert!(
            sql.print(&format!("EXPLAIN {query}"), Format::Wide).contains("partition_sizes=2"),
            "{query}"
        );
    }
    assert!(sql.rows("SELECT time FROM requests").is_sorted());
}

#[test]
fn the_first_and_last_times_are_those_of_the_rows() {
    for (world, is_empty) in [(World::new("prod"), true), (World::troubled("prod"), false)] {
        for table in ["revisions", "requests"] {
            let ends = format!("SELECT min(time), max(time) FROM {table}");
            assert!(
                !world.sql().print(&format!("EXPLAIN {ends}"), Format::Wide).contains("StreamingTableExec")
            );
            let scanned = world.sql().rows(&format!("{ends} HAVING count(*) >= 0"));
            assert_eq!((scanned == [","], world.sql().rows(&ends)), (is_empty, scanned.clone()));
            assert_eq!(world.sql().rows(&format!("{ends} WHERE name LIKE 'none%'")), [","]);
        }
    }
}

#[test]
fn an_interrupted_scan_stops_although_it_has_no_row_to_send() {
    let world = World::new("prod");
    world.record(writes(0..2_000));
    let ((begin, begun), read) = (mpsc::channel(), Arc::new(AtomicUsize::new(0)));
    let counted = read.clone();
    let hold_until_abandoned = move |_: &mut Record| {
        counted.fetch_add(1, Ordering::SeqCst);
        begin.send(()).unwrap();
        kinquest_testkit::until("the query is abandoned", || Asker::current().unwrap().has_left());
    };
    let sql = Sql::over([world.source().with_mask(Arc::new(hold_until_abandoned), world.reader())]);
    std::thread::scope(|scope| {
        let query = scope.spawn(|| sql.error("SELECT body FROM revisions WHERE change = 'listed'"));
        begun.recv().unwrap();
        sql.0.interrupt();
        assert!(query.join().unwrap().contains("interrupted"));
    });
    drop(sql);
    // The channel closes when the scan lets go of the mask.
    begun.into_iter().for_each(drop);
    assert!(read.load(Ordering::SeqCst) < 500);
}
