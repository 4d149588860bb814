use super::*;

fn redacted_uri(subresource: &str, uri: &str) -> String {
    let mut request = refusal(101, "", json!({"subresource": subresource, "uri": uri}));
    let once = request.uri.clone();
    Redactor::keyless().request(&mut request);
    assert_eq!(request.uri, once);
    once
}

/// The command as it is recorded, with `|` between its words.
fn executed(command: &str) -> String {
    let mut query = form_urlencoded::Serializer::new(String::new());
    for word in command.replace("SECRET", PLAIN).split('|') {
        query.append_pair("command", word).append_pair("stdout", "true");
    }
    let uri = redacted_uri("exec", &format!("/exec?{}", query.finish()));
    let words = form_urlencoded::parse(&uri.as_bytes()["/exec?".len()..]).filter(|(key, _)| key == "command");
    words.map(|(_, word)| word.replace(MASK, "SECRET")).collect::<Vec<_>>().join("|")
}

#[test]
fn a_command_loses_its_credential_and_nothing_else() {
    for command in [
        "env|PGPASSWORD=SECRET|psql",
        "env|MYSQL_PWD=SECRET|mysql",
        "psql|postgres://app:SECRET@db:5432/orders",
        "curl|-H|Authorization: SECRET|https://api",
        "curl|-H|X-Api-Key: SECRET|https://api",
        "echo|Bearer|SECRET",
        r#"curl|-d|{"password":"SECRET","user":"app"}"#,
        "curl|-u|SECRET|--user-agent|probe",
        "mongosh|--username|app|--password|SECRET|orders",
        "/usr/bin/mysql|-h|redis-0|-pSECRET|orders",
        "redis-cli|-p|6379|-a|SECRET|ping",
        "sh|-c|PGPASSWORD=SECRET psql -p 5432",
        "sh|-c|DB_PASS=SECRET",
        "bash|-c|cd /srv && mongosh --password 'SECRET' orders",
        "psql|-c|ALTER USER app PASSWORD 'SECRET';",
        "kubectl|create|secret|generic|db|--from-literal=SECRET",
    ] {
        assert_eq!(executed(command), command);
    }
    assert_eq!(executed("sh|-c|PGPASSWORD='two SECRET' psql"), "sh|-c|PGPASSWORD=SECRET psql");
    assert_eq!(executed("env|PGPASSWORD=two SECRET|psql"), "env|PGPASSWORD=SECRET|psql");
}

#[test]
fn a_proxied_query_is_decoded() {
    let asked = |query: &str| redacted_uri("proxy", &format!("/proxy/?{}", query.replace("SECRET", PLAIN)));
    assert_eq!(asked("a=%7e&secret=SECRET"), "/proxy/?a=%7e&secret=[redacted]");
    assert_eq!(asked("to=db%3A%2F%2Fa%3ASECRET%40b"), "/proxy/?to=db%3A%2F%2Fa%3A[redacted]%40b");
    asked("to=db%253A%252F%252Fa%253ASECRET%2540b");
}

#[test]
fn a_uri_without_credentials_keeps_its_bytes() {
    for uri in ["/exec?command=mkdir&command=-p&command=%2fsrv/a%20b&&tty", "/exec?", "/exec"] {
        assert_eq!(redacted_uri("exec", uri), uri);
    }
}

const PIECES: [&str; 24] = [
    "&command=",
    "&a=",
    "&",
    "+",
    "%27",
    "%22",
    "%5C",
    "%3D",
    "%3B",
    "%C3%A9",
    "%FF",
    "%",
    "-c",
    "-p",
    "mysql",
    "--password",
    "token",
    "%3A+",
    "x",
    "%3A%2F%2Fa%3Ab%40",
    "kind%3A+Secret",
    "%0Adata%3A",
    "H4sIAAAAAAAA",
    "[redacted]",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(3), cases: 2000, ..Default::default() })]

    #[test]
    fn any_uri_keeps_its_parameters(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..14)) {
        let mut uri = format!("/exec?command={}", pieces.concat());
        let parameters = uri.matches('&').count();
        command::mask_uri(&mut uri);
        prop_assert_eq!(uri.matches('&').count(), parameters);
    }
}
