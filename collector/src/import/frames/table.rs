//! CSV exports, also as spreadsheets save them again. Each row is handed on as a JSON object.

use std::io::{self, BufRead, Read};

use serde_json::{Map, Value};

use crate::import::envelope::declared;
use crate::import::limits;
use crate::import::phrases::Skip;
use crate::import::reading::Reading;
use crate::import::wrapping::{Content, Wrapping};

pub struct Header {
    delimiter: u8,
    columns: Vec<String>,
}

impl Header {
    pub fn of(line: &[u8]) -> Option<Header> {
        const LONGEST: usize = 256 << 10;
        // The CSV reader also ends a row at a carriage return.
        let line = line.split(|byte| *byte == b'\r').next()?;
        if line.len() > LONGEST || line.contains(&b'{') || line.contains(&b'=') {
            return None;
        }
        let line = String::from_utf8_lossy(line);
        b",;\t|".iter().find_map(|&delimiter| {
            let columns: Vec<String> = line.split(char::from(delimiter)).map(column_name).collect();
            let is_name =
                |name: &String| !name.contains(':') && !name.starts_with(|c: char| c.is_ascii_digit());
            let is_telling = |name: &String| {
                declared(|it| it.telling_columns).any(|known| known.eq_ignore_ascii_case(name))
            };
            (columns.iter().any(is_telling) && columns.iter().all(is_name))
                .then_some(Header { delimiter, columns })
        })
    }
}

/// Spreadsheets put an apostrophe before `@`, and the Azure portal a zone after a time's name.
fn column_name(cell: &str) -> String {
    let name = cell.trim().trim_matches('"').trim_start_matches('\'').trim().trim_end_matches(" [UTC]");
    let known = declared(|it| it.telling_columns)
        .chain(declared(|it| it.columns))
        .find(|known| known.eq_ignore_ascii_case(name));
    known.unwrap_or(name).to_owned()
}

/// `rest` starts with the header.
pub fn read(
    header: &Header,
    header_line: u64,
    rest: &mut dyn BufRead,
    reading: &mut Reading,
) -> io::Result<()> {
    let limit = limits::RECORD_BYTES as u64;
    let mut table =
        csv::ReaderBuilder::new().flexible(true).delimiter(header.delimiter).from_reader(rest.take(limit));
    let mut row = csv::ByteRecord::new();
    while !reading.should_stop() && table.read_byte_record(&mut row).map_err(unwrapped)? {
        reading.line = header_line - 1 + row.position().map_or(1, csv::Position::line);
        if table.get_ref().limit() == 0 {
            return Err(io::Error::other(format!(
                "the row at line {} is over 32 MiB, or a quote is open",
                reading.line
            )));
        }
        table.get_mut().set_limit(limit);
        let cells: Vec<_> = row.iter().map(|cell| reading.text(cell.trim_ascii())).collect();
        if cells.iter().all(|cell| cell.is_empty()) {
            continue;
        }
        if cells
            .iter()
            .map(|cell| column_name(cell.get(..100).unwrap_or(cell)))
            .eq(header.columns.iter().cloned())
        {
            continue;
        }
        if cells.iter().skip(header.columns.len()).any(|cell| !cell.is_empty()) {
            reading.skip(Skip::Text);
            continue;
        }
        let value = |cell: &str| if cell.is_empty() { Value::Null } else { cell.into() };
        let fields: Map<_, _> =
            header.columns.iter().cloned().zip(cells.iter().map(|cell| value(cell))).collect();
        reading.open(Content::Json(&Value::from(fields).to_string()), Wrapping::default());
    }
    Ok(())
}

fn unwrapped(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        _ => io::Error::other("not valid CSV"),
    }
}
