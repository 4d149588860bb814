//! Reads an object's name in each of the forms in which answers write one.

/// One thing that a text can mean.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Naming<'a> {
    pub kind: Option<&'a str>,
    pub namespace: Option<&'a str>,
    pub name: &'a str,
}

/// `NAME`, `KIND/NAME`, `NAMESPACE/NAME`, `KIND/NAMESPACE/NAME`, `KIND NAME` or `KIND NAMESPACE/NAME`, each
/// perhaps with `-n NAMESPACE`. A Role's name may hold spaces, so the whole text is always one reading.
pub fn readings(text: &str) -> Vec<Naming<'_>> {
    let (rest, namespace) = match text.rsplit_once(" -n ") {
        Some((rest, namespace)) => (rest.trim(), Some(namespace.trim())),
        None => (text, None),
    };
    let mut readings = vec![Naming { name: text, ..Naming::default() }];
    let mut add =
        |kind, own: Option<_>, name| readings.push(Naming { kind, namespace: own.or(namespace), name });
    add(None, None, rest);
    if let Some((first, name)) = rest.split_once('/') {
        add(None, Some(first), name);
    }
    if let Some((kind, rest)) = rest.split_once(|c: char| c == '/' || c.is_whitespace()) {
        match rest.trim_start().split_once('/') {
            Some((namespace, name)) => add(Some(kind), Some(namespace), name),
            None => add(Some(kind), None, rest.trim_start()),
        }
    }
    readings.dedup();
    readings.retain(|reading| !reading.name.contains('/'));
    readings
}

/// Whether this is enough of a UID to look for.
pub fn may_begin_uid(text: &str) -> bool {
    text.len() >= 6 && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
}
