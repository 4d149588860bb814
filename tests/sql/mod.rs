//! `kinquest sql`. The engine's own behaviour is tested in the `sql` crate.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::LazyLock;

use kinquest_testkit::{Kinquest, Process, free_address, tools};
use serde_json::json;

/// With the demo's store, which no test changes.
pub fn demo() -> Kinquest {
    static DEMO: LazyLock<Kinquest> = LazyLock::new(|| {
        let kinquest = Kinquest::new();
        kinquest.ok(&["demo", "--db", "kinquest.db"]);
        kinquest
    });
    let own = Kinquest::new();
    std::fs::copy(DEMO.db(), own.db()).unwrap();
    own
}

#[test]
fn every_query_of_the_cookbook_returns_rows_on_the_demo_store() {
    let kinquest = demo();
    let examples = kinquest_sql::cookbook();
    assert!(examples.len() >= 15);
    for example in examples {
        assert_ne!(kinquest.json(&["sql", &example.sql]), json!([]), "{}", example.title);
    }
}

#[test]
fn deletions_agree_with_why() {
    let kinquest = demo();
    let query = "SELECT uid, username, via, confidence, time FROM deletions WHERE resource = 'secrets'";
    let rows = kinquest.json(&["sql", query]);
    assert!(rows.as_array().unwrap().len() > 1);
    for row in rows.as_array().unwrap() {
        let deletion = &kinquest.json(&["why", "--uid", row["uid"].as_str().unwrap()])["deletion"];
        assert_eq!(
            [&row["username"], &row["via"], &row["confidence"], &row["time"]],
            [&deletion["actor"]["user"], &deletion["via"], &deletion["confidence"], &deletion["at"]]
        );
    }
}

#[test]
fn statements_come_from_standard_input_until_one_fails() {
    let output = demo().run_with_input(&["sql", "-o", "csv"], "SELECT ';' AS a; -- one;\nSELECT 2 AS b\n");
    assert_eq!((output.code, &*output.stdout), (0, "a\n;\nb\n2\n"));
    let output = demo().run_with_input(&["sql", "-o", "csv"], "SELECT 1 AS a; SELECT * FROM pods; SELECT 3");
    assert_eq!((output.code, &*output.stdout), (2, "a\n1\n"));
    assert!(output.stderr.contains("hint: the tables are"), "{output:?}");
}

#[test]
fn exit_codes_and_notes_tell_what_happened() {
    let kinquest = demo();
    assert_eq!(kinquest.run(&["sql", "SELECT * FROM timeline('secret/none', 'none')"]).code, 3);
    assert_eq!(kinquest.run(&["sql", "DELETE FROM requests"]).code, 2);
    let missing = kinquest.run(&["sql", "--db", "none.db", "SELECT 1"]);
    assert!(missing.code == 2 && missing.stderr.contains("there is no store at none.db"), "{missing:?}");
    let cut = kinquest.run(&["sql", "--max-rows", "2", "SELECT name FROM objects"]);
    assert!(cut.code == 0 && cut.stdout.lines().count() == 3 && cut.stderr.contains("more rows"), "{cut:?}");
}

#[test]
fn several_stores_are_told_apart_by_name() {
    let query = "SELECT cluster FROM requests GROUP BY 1 ORDER BY 1";
    let rows = demo().json(&["sql", "--db", "a=kinquest.db", "--db", "b=kinquest.db", query]);
    assert_eq!(rows, json!([{"cluster": "a"}, {"cluster": "b"}]));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let kinquest = demo();
    let mut command = kinquest.command(&["sql", "SELECT * FROM range(1000000000000)"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "value");
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(0), &b""[..]));
}

fn serve(kinquest: &Kinquest) -> (Process, String) {
    let address = free_address();
    let mut server = kinquest.spawn(&["serve", "--listen", &address]);
    let url = format!("http://{address}");
    server.until("the server", || kinquest.run(&["sql", "--server", &url, "SELECT 1"]).code == 0);
    (server, url)
}

#[test]
fn a_server_prints_the_same_as_its_store() {
    let kinquest = demo();
    let (_server, url) = serve(&kinquest);
    for format in ["table", "wide", "csv", "json", "yaml"] {
        for query in
            ["SELECT * FROM deletions WHERE resource = 'secrets' ORDER BY uid", "SELECT none FROM gaps"]
        {
            let ask = |flag, place| {
                let output = kinquest.run(&["sql", flag, place, "-o", format, "--max-rows", "2", query]);
                (output.code, output.stdout, output.stderr)
            };
            assert_eq!(ask("--server", &url), ask("--db", "kinquest.db"), "{format}");
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_query_that_takes_memory_behind_the_engines_back_does_not_harm_the_server() {
    let kinquest = demo();
    let (_server, url) = serve(&kinquest);
    let greedy = kinquest.run(&[
        "sql",
        "--server",
        &url,
        "SELECT max(octet_length(repeat(repeat(value::text, 10000), 1000))) FROM range(50)",
    ]);
    assert!(greedy.code == 2 && greedy.stderr.contains("more memory"), "{:?}", greedy.stderr);
    assert_eq!(kinquest.json(&["sql", "--server", &url, "SELECT 1 AS n"]), json!([{"n": 1}]));
}

#[test]
fn ctrl_c_at_the_prompt_ends_the_query_and_not_the_shell() {
    let kinquest = demo();
    let shell = format!("exec '{}' sql -o csv", kinquest.command(&[]).get_program().display());
    // It gives the shell a terminal.
    let mut script = kinquest.program(tools::on_path(&["script"], "install util-linux"));
    script.args(["-qefc", &shell, "/dev/null"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut script = script.spawn().unwrap();
    let (mut keys, screen) = (script.stdin.take().unwrap(), script.stdout.take().unwrap());
    let mut lines = BufReader::new(screen).lines().map(Result::unwrap);
    keys.write_all(b"SELECT * FROM range(50000000);\n").unwrap();
    assert!(lines.any(|line| line == "1000"));
    keys.write_all(b"\x03").unwrap();
    let end = lines.find(|line| line.contains("interrupted") || line.contains(" rows in "));
    keys.write_all(b"SELECT 6 * 7;\n").unwrap();
    assert!(lines.any(|line| line == "42"));
    keys.write_all(b".quit\n").unwrap();
    assert!(script.wait().unwrap().success());
    assert!(end.unwrap().contains("the query was interrupted"));
}
