//! The types keep the layers in order. This keeps their files in order too.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Each module may use those before it.
const ORDER: [&str; 23] = [
    "footprint",
    "trail",
    "memo",
    "selector",
    "fields",
    "messages",
    "catalogue",
    "record",
    "lives",
    "attribution",
    "waits",
    "case",
    "cases",
    "rules",
    "inquiry",
    "sitting",
    "forecast",
    "recovery",
    "pages",
    "answers",
    "kept",
    "investigator",
    "rows",
];

/// The name that follows each `prefix` in the code before the unit tests.
fn names_after(prefix: &str, file: &Path) -> BTreeSet<String> {
    let text = std::fs::read_to_string(file).unwrap();
    let code = text.split("#[cfg(test)]").next().unwrap();
    let names = |rest: &str| -> Vec<String> {
        let listed = rest
            .strip_prefix('{')
            .map_or(vec![rest], |it| it.split('}').next().unwrap().split(',').collect());
        let word = |item: &str| item.trim().chars().take_while(|c| c.is_lowercase() || *c == '_').collect();
        listed.into_iter().map(word).collect()
    };
    code.split(prefix).skip(1).flat_map(names).filter(|name| !name.is_empty()).collect()
}

#[test]
fn no_file_uses_a_later_layer_or_is_part_of_a_circle() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for (position, module) in ORDER.iter().enumerate() {
        let files: Vec<_> = match std::fs::read_dir(source.join(module)) {
            Ok(folder) => folder.map(|entry| entry.unwrap().path()).collect(),
            Err(_) => vec![source.join(format!("{module}.rs"))],
        };
        let mut uses = BTreeMap::new();
        for file in files.iter().filter(|file| file.extension().is_some_and(|it| it == "rs")) {
            for used in names_after("crate::", file) {
                assert!(ORDER[..=position].contains(&used.as_str()), "{} uses {used}", file.display());
            }
            uses.insert(file.file_stem().unwrap().to_str().unwrap().to_owned(), names_after("super::", file));
        }
        while let Some(free) = uses.iter().find(|(_, used)| !used.iter().any(|it| uses.contains_key(it))) {
            uses.remove(&free.0.clone());
        }
        assert!(uses.is_empty(), "these files of {module} are in a circle or use one: {:?}", uses.keys());
    }
}
