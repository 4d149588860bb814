//! Files as people really save them.

use super::*;

fn utf16(text: &str, bytes_of: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes_of).collect()
}

fn zip(name: &str, bytes: &[u8]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
    archive.write_all(bytes).unwrap();
    archive.finish().unwrap().into_inner()
}

pub const RESAVINGS: [fn(&str) -> Vec<u8>; 13] = [
    |text| gzip(text),
    |text| gzip(gzip(text)),
    |text| [gzip(&text.as_bytes()[..50]), gzip(&text.as_bytes()[50..])].concat(),
    |text| zstd::encode_all(text.as_bytes(), 1).unwrap(),
    |text| gzip(tar(&[("logs/audit.log.gz", &gzip(text))])),
    |text| zip("logs\\audit.log", text.as_bytes()),
    |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
    |text| utf16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes),
    |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
    |text| format!("\n\n{}\n\n", text.trim_end()).into(),
    |text| format!("$ fetch-logs --since 1h\nWarning: the token expires soon\n{text}").into(),
    |text| format!("E0314 12:00:00.000001   41 memcache.go:287] couldn't get resource list\n{text}").into(),
    |text| ["\0".repeat(600), text.to_owned()].concat().into(),
];

#[test]
fn every_way_of_saving_gives_the_same_records() {
    let inputs = wrappings::all(&events(2));
    for text in inputs {
        let clean = imported(&text);
        for (way, resave) in RESAVINGS.iter().enumerate() {
            assert_eq!(imported(resave(&text)).records, clean.records, "way {way} of {text}");
        }
    }
}

#[test]
fn a_table_or_a_log_whose_lines_end_in_a_carriage_return_is_read() {
    let logs = "{\"ts\":1773489600,\"msg\":\"a\"}\n2026-03-14T12:00:01Z b\n2026-03-14T12:00:02Z c\n";
    let tables =
        wrappings::lossy(&events(2)).into_iter().filter(|it| matches!(it.0, Format::Aks | Format::Columns));
    for text in tables.map(|it| it.1).chain([lines(events(2)), logs.into()]) {
        assert_eq!(imported(text.replace('\n', "\r")).records, imported(&text).records, "{text}");
    }
}

#[test]
fn text_in_another_encoding_is_reported() {
    let log = lines(events(2));
    let latin = imported(log.chars().map(|c| c as u8).collect::<Vec<_>>());
    assert_eq!(latin.requests()[1].user.username, "op\u{fffd}rateur");
    assert!(latin.summary.notes.contains(&Note::DamagedText));
    assert_eq!(imported(utf16(&log, u16::to_le_bytes)).skipped(), [(Skip::Binary, 1)]);
}

#[test]
fn pretty_and_concatenated_events_read_as_lines_do() {
    let expected = imported(lines(events(4))).records;
    let pretty: Vec<_> = events(4).iter().map(pretty).collect();
    let coloured = lines(events(4)).replace("\"verb\"", "\x1b[34;1m\"verb\"\x1b[0m");
    for text in [lines(&pretty), pretty.concat(), lines(events(4)).replace('\n', ""), coloured] {
        assert_eq!(imported(&text).records, expected, "{text}");
    }
}

#[test]
fn edits_by_hand_and_by_other_tools_change_nothing() {
    let log = lines(events(2));
    for text in
        [log.replace("Z\"", "+0000\""), log.replace("}\n", ",}\n"), format!("[{}]", log.replace('\n', ",\n"))]
    {
        assert_eq!(imported(&text).records, imported(&log).records, "{text}");
    }
    for (_, table, _) in
        wrappings::lossy(&events(2)).into_iter().filter(|it| matches!(it.0, Format::Aks | Format::Columns))
    {
        let (header, rows) = table.split_once('\n').unwrap();
        assert_eq!(imported(format!("{}\n{rows}", header.to_uppercase())).records, imported(&table).records);
    }
    let garbled = dumps::kubectl_outputs()[1].replace("kind: Secret", "kind: Secret.");
    assert_eq!(imported(garbled).skipped(), [(Skip::NoKind, 1)]);
}

#[test]
fn a_bad_line_is_reported_by_number_and_the_rest_is_kept() {
    let whole = event(0).to_string();
    let cut = &whole[..whole.find(PASSWORD).unwrap() + PASSWORD.len()];
    let result = imported(format!(
        "{}\n{cut}\n{}\n{cut}\",\n{}\n{{\"a\": oops}}\n{cut}",
        event(1),
        event(2),
        event(3)
    ));
    assert_eq!(result.summary.requests, 3);
    let places: Vec<_> = result.summary.skipped.iter().map(|it| (it.reason, it.places.join(" "))).collect();
    assert_eq!(places, [(Skip::CutOff, "input:2 input:4 input:7".into()), (Skip::BadJson, "input:6".into())]);
}

#[test]
fn a_download_that_was_cut_off_keeps_its_whole_records() {
    let array = pretty(&events(4).into());
    let result = imported(&array[..array.len() - 100]);
    assert_eq!((result.summary.requests, result.skipped()), (3, vec![(Skip::CutOff, 1)]));
    let packed = gzip(lines(events(2000)));
    let result = imported(&packed[..packed.len() / 2]);
    assert!((500..1500).contains(&result.summary.requests) && result.skipped()[0].0 == Skip::CutOff);
}

#[test]
fn long_lists_are_read_in_pieces_without_loss() {
    let all = events(3000);
    let values = |events: &[Value]| json!({"stream": {}, "values": events.iter().map(|it| json!(["1", it.to_string()])).collect::<Vec<_>>()});
    let streams = [values(&all[..10]), values(&all[10..1500]), values(&all[1500..])];
    let list = json!({"apiVersion": "audit.k8s.io/v1", "items": all, "kind": "EventList"});
    for text in [pretty(&json!({"data": {"result": streams}})), pretty(&list), list["items"].to_string()] {
        assert!(text.len() > 2 * limits::PIECE_BYTES);
        let result = imported(text);
        assert_eq!(
            (result.summary.requests, result.requests().len(), result.skipped()),
            (3000, 3000, vec![])
        );
    }
}

#[test]
fn what_is_not_evidence_is_skipped_with_its_reason() {
    let cases: [(&[u8], Skip); 10] = [
        (b"", Skip::EmptyFile),
        (b"Notes on the outage.\n", Skip::UnknownFile),
        (b"\x7fELF\x02\x01\x01\0\0", Skip::Binary),
        (b"\xfd7zXZ\0", Skip::OtherCompression),
        (b"NAME    READY   STATUS\n", Skip::KubectlTable),
        (&tar(&[("gather/timestamp", b"2026-03-14 14:00:00.1 +0100 CET m=+0.3\n")]), Skip::UnknownFile),
        (b"Name:         web\n", Skip::KubectlTable),
        (&tar(&[("kinquest-bundle/objects/a.yaml", b"kind: Pod\n")]), Skip::Store),
        (b"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n", Skip::NoUid),
        (b"AuditId,Verb,RequestUri,User,RequestReceivedTime\n1,get,/x,\"{\"\"username\"\":\"\"u\"\"}\",03/04/2026 10:00\n", Skip::AmbiguousTime),
    ];
    for (bytes, reason) in cases {
        let result = imported(bytes);
        assert_eq!((result.skipped(), result.summary.recognised_any()), (vec![(reason, 1)], false));
    }
}

#[test]
fn input_beyond_the_limits_is_refused() {
    let reason = |bytes: Vec<u8>| imported(bytes).summary.refused.remove(0).reason;
    assert!(reason((0..8).fold(b"x".to_vec(), |inner, _| gzip(inner))).contains("layers deep"));
    let megabyte = zstd::encode_all([vec![b'x'; 1 << 20], vec![b'\n']].concat().as_slice(), 1).unwrap();
    let archive = tar(&[("padding.zst", &megabyte.repeat(5000))]);
    assert!(reason(gzip(archive)).contains("times its size"));
    assert_eq!(imported("[".repeat(1000)).skipped(), [(Skip::TooDeep, 1)]);
    let long = imported(format!("{}\n{}\n", "x".repeat(limits::RECORD_BYTES + 1), event(0)));
    assert_eq!((long.summary.requests, long.skipped()), (1, vec![(Skip::TooLong, 1)]));
}
