//! Small text files that people write, in the encodings that their editors save.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Reads UTF-8, or UTF-16 with its byte order mark, up to a limit.
pub fn read_text(bytes: impl Read, most_mebibytes: u64) -> anyhow::Result<String> {
    let mut bytes = bytes.take(most_mebibytes << 20);
    let text = std::io::read_to_string(
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(&mut bytes),
    );
    anyhow::ensure!(bytes.limit() > 0, "it is larger than {most_mebibytes} MiB");
    Ok(text?)
}

#[cfg(test)]
mod tests {
    use super::read_text;

    #[test]
    fn text_reads_the_same_in_each_encoding_and_only_up_to_the_limit() {
        let marked = "\u{feff}name: é\n";
        let utf16 =
            |bytes_of: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes_of).collect::<Vec<_>>();
        for bytes in ["name: é\n".into(), marked.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
            assert_eq!(read_text(bytes.as_slice(), 1).unwrap(), "name: é\n");
        }
        assert!(read_text(&b"name: \xe9"[..], 1).unwrap_err().to_string().contains("UTF-8"));
        assert!(read_text(std::io::repeat(b'x'), 1).unwrap_err().to_string().contains("1 MiB"));
    }
}
