//! What an envelope's file declares. CONTRIBUTING.md says how to add one.

use crate::import::fields::Fields;
use crate::import::reading::Reading;
use crate::import::wrapping::Wrapping;

pub struct Envelope {
    /// Says whether a JSON object, a YAML document or a CSV row is its own, and if so hands on what it holds.
    pub object: fn(&Fields, Wrapping, &mut Reading) -> bool,
    /// The same for a line of text.
    pub line: fn(&str, Wrapping, &mut Reading) -> bool,
    /// The paths of its lists, which are read in pieces when they are long. An empty step is a list's item.
    pub lists: &'static [&'static str],
    /// A line that has one of these columns, in any case, is the header of a CSV file.
    pub telling_columns: &'static [&'static str],
    /// The other columns that it looks up, whose case a spreadsheet may have changed.
    pub columns: &'static [&'static str],
    /// The keys that it can start with as YAML. A final `*` stands for any ending.
    pub first_keys: &'static [&'static str],
}

impl Envelope {
    pub const NONE: Envelope = Envelope {
        object: |_, _, _| false,
        line: |_, _, _| false,
        lists: &[],
        telling_columns: &[],
        columns: &[],
        first_keys: &[],
    };
}
