//! Gets from paths to text, through folders, archives, compression and UTF-16.

use std::fs::File;
use std::io::{self, BufReader, Cursor, ErrorKind, Read, Seek};
use std::path::Path;
use std::sync::atomic::Ordering;

use chrono::{DateTime, Utc};
use encoding_rs_io::DecodeReaderBytesBuilder;
use kinquest_model::Time;
use walkdir::WalkDir;

use super::decoder::Decoder;
use super::dump::snapshots::Dumps;
use super::meter::Meter;
use super::options::{Input, Progress};
use super::origin::Origin;
use super::phrases::Skip;
use super::reading::Reading;
use super::{frames, limits, unwrap};

const BUFFER_BYTES: usize = 256 << 10;
/// Enough to reach the magic word of a tar header.
const HEAD_BYTES: u64 = 512;
const ZIP: &[u8] = b"PK\x03\x04";

pub(super) fn read_all(inputs: Vec<Input>, decoder: &mut Decoder, dumps: &mut Dumps) {
    let size = |input: &Input| match input {
        Input::Path(path) => Some(
            walk(path)
                .flatten()
                .filter_map(|it| it.metadata().ok())
                .filter(|it| it.is_file())
                .map(|it| it.len())
                .sum::<u64>(),
        ),
        _ => None,
    };
    let total: Option<u64> = inputs.iter().map(size).sum();
    let progress = decoder.options.progress.clone();
    progress.total.store(total.unwrap_or(0), Ordering::Relaxed);
    for input in inputs {
        let (name, saved, reader): (String, _, Box<dyn Read>) = match input {
            Input::Path(path) => {
                read_path(&path, &progress, decoder, dumps);
                continue;
            }
            Input::Stdin => ("stdin".into(), Some(Time::now()), Box::new(io::stdin())),
            Input::Reader { name, reader } => (name, None, reader),
        };
        let (origin, meter) = (Origin::new(name.clone(), name, saved), Meter::new(&progress));
        let result = Unpacker { decoder, dumps, meter: &meter }.stream(&origin, &mut meter.source(reader));
        report(result, &origin, decoder);
    }
}

/// In a fixed order, with a folder's files before its folders: objects then date the logs below them.
fn walk(root: &Path) -> impl Iterator<Item = walkdir::Result<walkdir::DirEntry>> {
    let walk =
        WalkDir::new(root).sort_by_key(|entry| (entry.file_type().is_dir(), entry.file_name().to_owned()));
    walk.into_iter().filter_entry(|entry| entry.depth() == 0 || entry.file_name() != ".git")
}

fn read_path(root: &Path, progress: &Progress, decoder: &mut Decoder, dumps: &mut Dumps) {
    for entry in walk(root) {
        if decoder.is_abandoned() {
            return;
        }
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                decoder.summary.refuse(&root.to_string_lossy(), error);
                continue;
            }
        };
        let (path, name) = (entry.path(), entry.path().to_string_lossy().into_owned());
        if entry.depth() > 0 && entry.path_is_symlink() {
            decoder.summary.skip(Skip::Link, 1, [name]);
        } else if let Some(suffix) = decoder.options.store.as_deref().and_then(|it| suffix_in_store(path, it))
        {
            if suffix.is_empty() || entry.depth() == 0 {
                decoder.summary.skip(Skip::Store, 1, [name]);
            }
        } else if entry.file_type().is_file() || (entry.depth() == 0 && !path.is_dir()) {
            let saved =
                path.metadata().and_then(|it| it.modified()).ok().map(|it| DateTime::<Utc>::from(it).into());
            let absolute = std::path::absolute(path).unwrap_or_default().to_string_lossy().into_owned();
            let origin = Origin::new(name, absolute, saved);
            let result = Unpacker { decoder, dumps, meter: &Meter::new(progress) }.file(&origin, path);
            report(result, &origin, decoder);
        }
    }
}

/// What the name of one of the store's own files adds to the store's.
fn suffix_in_store(path: &Path, store: &Path) -> Option<&'static str> {
    let (path, store) = (path.canonicalize().ok()?, store.canonicalize().ok()?);
    let rest = path.as_os_str().as_encoded_bytes().strip_prefix(store.as_os_str().as_encoded_bytes())?;
    ["", "-wal", "-shm", "-journal", ".lock", ".key"].into_iter().find(|suffix| suffix.as_bytes() == rest)
}

fn report(result: io::Result<()>, origin: &Origin, decoder: &mut Decoder) {
    match result {
        Ok(()) => {}
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
            decoder.summary.skip(Skip::CutOff, 1, [origin.name.clone()]);
        }
        // The tar crate quotes the bytes of a header that it cannot read.
        Err(error) if error.to_string().contains(" when getting ") => {
            decoder.summary.refuse(&origin.name, "the archive is damaged");
        }
        Err(error) => decoder.summary.refuse(&origin.name, error),
    }
}

struct Unpacker<'a> {
    decoder: &'a mut Decoder,
    dumps: &'a mut Dumps,
    meter: &'a Meter<'a>,
}

impl Unpacker<'_> {
    fn file(&mut self, origin: &Origin, path: &Path) -> io::Result<()> {
        let mut file = self.meter.source(File::open(path)?);
        let head = head_of(&mut file)?;
        match head.starts_with(ZIP) && path.is_file() {
            true => self.zip(origin, BufReader::new(file)),
            false => self.stream(origin, &mut head.as_slice().chain(file)),
        }
    }

    fn stream(&mut self, origin: &Origin, reader: &mut dyn Read) -> io::Result<()> {
        if origin.depth > limits::PACKING_DEPTH {
            return Err(io::Error::other(format!(
                "it is packed more than {} layers deep",
                limits::PACKING_DEPTH
            )));
        }
        // Its objects and tables are extracts, which would pass for dumps of the wrong time.
        if origin.path.contains("/kinquest-bundle/") {
            return self.pass_over(origin, Skip::Store);
        }
        let head = head_of(reader)?;
        let mut whole = head.as_slice().chain(reader);
        let reason = match head.as_slice() {
            [] => Skip::EmptyFile,
            [0x1f, 0x8b, ..] => {
                let packed = BufReader::with_capacity(BUFFER_BYTES, whole);
                let unpacked = flate2::bufread::MultiGzDecoder::new(packed);
                return self.stream(&origin.unpacked(), &mut self.meter.expansion(unpacked));
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                return self
                    .stream(&origin.unpacked(), &mut self.meter.expansion(zstd::Decoder::new(whole)?));
            }
            _ if head.starts_with(ZIP) => {
                let mut bytes = Vec::new();
                if whole.take(limits::NESTED_ZIP_BYTES).read_to_end(&mut bytes)? as u64
                    == limits::NESTED_ZIP_BYTES
                {
                    return Err(io::Error::other(
                        "a zip over 128 MiB must be a file of its own; unpack it first",
                    ));
                }
                return self.zip(origin, Cursor::new(bytes));
            }
            _ if head.get(257..262) == Some(b"ustar") => return self.tar(origin, &mut whole),
            [0xfd, b'7', b'z', ..] | [b'B', b'Z', b'h', b'1'..=b'9', ..] | [b'7', b'z', 0xbc, ..] => {
                Skip::OtherCompression
            }
            _ if head.starts_with(b"SQLite format 3") || head.starts_with(b"PAR1") => Skip::Store,
            _ => return self.text(origin, &mut whole),
        };
        self.pass_over(origin, reason)
    }

    fn pass_over(&mut self, origin: &Origin, reason: Skip) -> io::Result<()> {
        self.decoder.summary.files += 1;
        self.decoder.summary.skip(reason, 1, [origin.name.clone()]);
        Ok(())
    }

    fn text(&mut self, origin: &Origin, bytes: &mut dyn Read) -> io::Result<()> {
        let mut text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let head = head_of(&mut text)?;
        // A log that was truncated under its writer starts with zeros, which `frames` passes over.
        if head.iter().skip_while(|byte| **byte == 0).any(|byte| *byte == 0) {
            return self.pass_over(origin, Skip::Binary);
        }
        let mut reading = Reading::new(self.decoder, self.dumps, origin, unwrap::open);
        let mut lines = BufReader::with_capacity(BUFFER_BYTES, head.as_slice().chain(text));
        let result = frames::read(&mut lines, &mut reading);
        reading.finish(result.is_ok());
        result
    }

    fn tar(&mut self, origin: &Origin, reader: &mut dyn Read) -> io::Result<()> {
        for entry in tar::Archive::new(reader).entries()? {
            let mut entry = entry?;
            let seconds =
                entry.header().mtime().ok().filter(|it| *it > 0).and_then(|it| i64::try_from(it).ok());
            let saved = seconds.map(|seconds| Time::from_micros(seconds.saturating_mul(1_000_000)));
            let member = origin.member(&String::from_utf8_lossy(&entry.path_bytes()), saved);
            let kind = entry.header().entry_type();
            if kind.is_symlink() || kind.is_hard_link() {
                self.decoder.summary.skip(Skip::Link, 1, [member.name]);
            } else if kind.is_file() && !self.member(&member, &mut entry)? {
                break;
            }
        }
        Ok(())
    }

    fn zip(&mut self, origin: &Origin, reader: impl Read + Seek) -> io::Result<()> {
        let damaged =
            |error| io::Error::other(format!("{error}; if the download was cut off, fetch it again"));
        let mut archive = zip::ZipArchive::new(reader).map_err(damaged)?;
        if archive.index_for_name("[Content_Types].xml").is_some() {
            return self.pass_over(origin, Skip::OtherCompression);
        }
        for index in 0..archive.len() {
            // A zip file's own times have no zone.
            let member = origin.member(archive.name_for_index(index).unwrap_or_default(), origin.saved);
            match archive.by_index(index) {
                Ok(entry) if entry.is_dir() || member.name.contains("/__MACOSX/") => {}
                Ok(entry) if entry.is_symlink() => self.decoder.summary.skip(Skip::Link, 1, [member.name]),
                Ok(entry) => {
                    if !self.member(&member, &mut self.meter.expansion(entry))? {
                        break;
                    }
                }
                Err(error) => self.decoder.summary.refuse(&member.name, error),
            }
        }
        Ok(())
    }

    /// Whether to go on. One damaged member does not end an archive, but the expansion limit does.
    fn member(&mut self, member: &Origin, reader: &mut dyn Read) -> io::Result<bool> {
        let result = self.stream(member, reader);
        self.meter.check()?;
        report(result, member, self.decoder);
        Ok(!self.decoder.is_abandoned())
    }
}

fn head_of(reader: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    reader.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}
