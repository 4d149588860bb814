//! One scan of an object, which spares those who read its metadata or one field a scan of their own.

mod extent;
mod items;

use std::borrow::Cow;
use std::ops::Range;

pub(crate) use items::Items;

/// The fields whose places are noted.
const FIELDS: [&str; 6] = ["spec", "status", "subjects", "roleRef", "involvedObject", "regarding"];

#[derive(Default)]
pub(crate) struct Outline {
    /// See [`crate::Json::head`]. Empty where the whole text has to serve.
    head: String,
    fields: [Option<Range<usize>>; FIELDS.len()],
}

impl Outline {
    pub fn of(json: &str) -> Outline {
        let outline = Outline { head: String::with_capacity(768), ..Outline::default() };
        let mut scan = Scan { json, rest: json, outline, is_list: false };
        match scan.object(false) {
            Some(()) if scan.is_list => Outline { head: String::new(), ..scan.outline },
            Some(()) => scan.outline,
            None => Outline::default(),
        }
    }

    pub fn head(&self) -> Option<&str> {
        Some(&*self.head).filter(|head| !head.is_empty())
    }

    pub fn field(&self, name: &str) -> Option<Range<usize>> {
        self.fields[FIELDS.iter().position(|field| *field == name)?].clone()
    }
}

struct Scan<'a> {
    json: &'a str,
    rest: &'a str,
    outline: Outline,
    is_list: bool,
}

impl<'a> Scan<'a> {
    fn object(&mut self, is_metadata: bool) -> Option<()> {
        self.copy('{')?;
        while self.copy('}').is_none() {
            let quoted = self.value()?;
            let name = match quoted.bytes().any(|byte| byte == b'\\') {
                true => Cow::Owned(serde_json::from_str::<String>(quoted).ok()?),
                false => Cow::Borrowed(quoted.strip_prefix('"')?.strip_suffix('"')?),
            };
            self.outline.head.push_str(quoted);
            self.copy(':')?;
            match (is_metadata, &*name) {
                (false, "metadata") => self.object(true)?,
                (true, "managedFields" | "annotations") => self.pass_over().map(drop)?,
                (true, _) | (false, "kind" | "apiVersion") => {
                    let value = self.value()?;
                    self.outline.head.push_str(value);
                }
                (false, name) => {
                    let place = self.pass_over()?;
                    if let Some(index) = FIELDS.iter().position(|field| *field == name) {
                        self.outline.fields[index] = Some(place);
                    }
                    self.is_list |= name == "items";
                }
            }
            self.copy(',');
        }
        Some(())
    }

    fn copy(&mut self, sign: char) -> Option<()> {
        self.rest = self.rest.trim_ascii_start().strip_prefix(sign)?;
        self.outline.head.push(sign);
        Some(())
    }

    fn value(&mut self) -> Option<&'a str> {
        let rest = self.rest.trim_ascii_start();
        let (value, rest) = rest.split_at_checked(extent::length_of_value(rest.as_bytes())?)?;
        self.rest = rest;
        Some(value)
    }

    /// Puts null in the head for the next value, and returns where that is.
    fn pass_over(&mut self) -> Option<Range<usize>> {
        let (length, end) = (self.value()?.len(), self.json.len() - self.rest.len());
        self.outline.head.push_str("null");
        Some(end - length..end)
    }
}

#[cfg(test)]
mod tests {
    use crate::Json;

    #[test]
    fn the_head_has_the_type_and_the_metadata_without_their_bulk() {
        let text = r#"{"kind": "Pod", "sp\u0065c": {"kind": [1]}, "\"": 2,
            "metadata": {"uid": null, "annotations": {"a": "b"}, "labels": {}, "status": 3}}"#;
        let json = Json::parse(text).unwrap();
        let head = r#"{"kind":"Pod","sp\u0065c":null,"\"":null,"metadata":{"uid":null,"annotations":null,"labels":{},"status":3}}"#;
        assert_eq!(json.head(), head);
        assert_eq!([json.field("spec"), json.field("status")], [Some(r#"{"kind": [1]}"#), None]);
    }

    #[test]
    fn a_list_and_what_is_no_object_are_their_own_heads() {
        for text in
            [r#"{"items":[{}],"spec":1}"#, r#"{"metadata":7,"spec":1}"#, "[1]", "7", "{}", r#"{"a":[1"#]
        {
            assert_eq!(Json::trusted(text).head(), text);
        }
    }
}
