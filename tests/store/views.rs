//! The views that the plain `sqlite3` shell can read.

use chrono::DateTime;
use serde_json::{Value, json};

use super::compatibility::rebuilt_fixture;
use super::sqlite3;

/// Each view, with an order that leaves no ties, and how many milliseconds its times may be off.
const VIEWS: [(&str, &str, i64); 5] = [
    ("objects", "uid", 1000),
    ("revisions", "uid, coalesce(resource_version, ''), change", 1),
    ("requests", "verb, coalesce(name, ''), time", 1),
    ("deletions", "uid", 1),
    ("finalizers", "uid, finalizer", 1),
];

/// SQLite has no booleans, and the views' times are coarser.
fn is_the_same(view: &Value, table: &Value, milliseconds: i64) -> bool {
    let time = |value: &Value| DateTime::parse_from_rfc3339(value.as_str()?).ok();
    match (time(view).zip(time(table)), table.as_bool()) {
        (Some((view, table)), _) => (view - table).num_milliseconds().abs() <= milliseconds,
        (_, Some(flag)) => *view == json!(u8::from(flag)),
        _ => view == table,
    }
}

#[test]
fn each_view_gives_the_rows_of_the_sql_table_of_its_name() {
    let kinquest = rebuilt_fixture();
    for (view, order, precision) in VIEWS {
        let rows = sqlite3(&kinquest.db(), &format!("SELECT * FROM {view} ORDER BY {order}"));
        let columns: Vec<_> = rows[0].as_object().unwrap().keys().map(String::as_str).collect();
        let table =
            kinquest.json(&["sql", &format!("SELECT {} FROM {view} ORDER BY {order}", columns.join(", "))]);
        assert_eq!(rows.len(), table.as_array().unwrap().len(), "{view}");
        for (row, other) in rows.iter().zip(table.as_array().unwrap()) {
            assert!(
                columns.iter().all(|column| is_the_same(&row[column], &other[column], precision)),
                "{row}\n{other}"
            );
        }
    }
}

#[test]
fn the_coverage_view_shows_what_each_source_claimed() {
    let kinquest = rebuilt_fixture();
    let claims = sqlite3(&kinquest.db(), "SELECT DISTINCT source, claim, api_group, resource FROM coverage");
    let watched = json!({"source": "watch", "claim": "sees", "api_group": "", "resource": "secrets"});
    let beat = json!({"source": "audit", "claim": "heartbeat", "api_group": null, "resource": null});
    assert!(claims.contains(&watched) && claims.contains(&beat), "{claims:#?}");
}
