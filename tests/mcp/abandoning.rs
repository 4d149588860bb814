//! Work ends when nobody waits for it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use kinquest_testkit::{Kinquest, until};
use serde_json::{Value, json};

use crate::sql::demo;

fn piped(kinquest: &Kinquest, arguments: &[&str]) -> Child {
    let mut command = kinquest.command(arguments);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn send(child: &mut Child, message: Value) {
    writeln!(child.stdin.as_mut().unwrap(), "{message}").unwrap();
}

/// An `mcp` whose call 2 waits for a server that never answers, and that server's end of the connection.
fn waiting(kinquest: &Kinquest) -> (Child, TcpStream) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut mcp = piped(kinquest, &["mcp", "--server", &server.local_addr().unwrap().to_string()]);
    let client = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    send(&mut mcp, json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}));
    send(&mut mcp, json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    send(&mut mcp, json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "status"}}));
    server.set_nonblocking(true).unwrap();
    let (connection, _) = until("the call to reach the server", || server.accept().ok());
    connection.set_nonblocking(true).unwrap();
    (mcp, connection)
}

fn until_closed(mut connection: TcpStream) {
    until("the connection to close", || connection.read_to_end(&mut Vec::new()).is_ok());
}

#[test]
fn a_cancelled_call_stops_and_the_session_goes_on() {
    let kinquest = Kinquest::new();
    let (mut mcp, connection) = waiting(&kinquest);
    send(
        &mut mcp,
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 2}}),
    );
    until_closed(connection);
    send(&mut mcp, json!({"jsonrpc": "2.0", "id": 3, "method": "ping"}));
    let mut replies = BufReader::new(mcp.stdout.take().unwrap()).lines();
    assert!(replies.any(|reply| serde_json::from_str::<Value>(&reply.unwrap()).unwrap()["id"] == 3));
    assert!(mcp.wait().unwrap().success());
}

#[test]
fn a_closed_pipe_ends_the_calls_that_are_running() {
    let kinquest = Kinquest::new();
    let (mut mcp, connection) = waiting(&kinquest);
    drop(mcp.stdin.take());
    until_closed(connection);
    assert!(mcp.wait().unwrap().success());
}

/// However a server ends, the pipe to each of its queries closes. The limit on time would leave a report.
#[test]
fn a_query_ends_with_its_server_and_leaves_no_temporary_store() {
    let kinquest = demo();
    kinquest.ok(&["archive", "history"]);
    let folder = kinquest.path("temporary");
    std::fs::create_dir(&folder).unwrap();
    let kinquest = kinquest.with_env("TMPDIR", &folder);
    let mut query = piped(&kinquest, &["sql", "--confined", "--db", "history"]);
    let endless = "SELECT count(*) FROM family('secret/catalog-admin', 'search'), range(1000000000000000)";
    send(&mut query, json!({"query": endless}));
    let stores = || std::fs::read_dir(&folder).unwrap().count();
    until("its temporary store", || stores() > 0);
    drop(query.stdin.take());
    let ended = query.wait_with_output().unwrap();
    assert_eq!((ended.status.code(), stores()), (Some(2), 0), "{ended:?}");
}
