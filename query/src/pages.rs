//! Each rule's page, which `explain` prints. The docs' copies are written from these.

pub use crate::rules::PAGES;

pub fn page(rule: &str) -> Option<&'static str> {
    PAGES.iter().find(|(id, _)| *id == rule).map(|(_, page)| *page)
}

/// The one sentence under a page's title.
pub fn summary(page: &str) -> &str {
    page.split("\n\n").nth(1).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_page_has_the_same_parts() {
        for (rule, page) in PAGES {
            let headings: Vec<_> = page.lines().filter(|line| line.starts_with('#')).collect();
            let title = format!("# {rule}");
            assert_eq!(
                headings,
                [
                    &title,
                    "## When it fires",
                    "## When it stays quiet",
                    "## Evidence it needs",
                    "## What to do"
                ]
            );
            assert!(summary(page).ends_with('.') && !summary(page).contains('\n'), "{rule}");
        }
    }

    /// `UPDATE_DOCS=1 cargo test -p kinquest-query pages` writes them.
    #[test]
    fn the_docs_have_each_page_and_an_index() {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/rules");
        let rows = crate::rules::RULES
            .iter()
            .map(|it| format!("| [{0}]({0}.md) | {1} | {2} |\n", it.id, it.severity, summary(it.page)));
        let head = "# Rules\n\nThese pages are written from the rules' own files, and `kinquest explain RULE` prints them.\n\n\
                    | Rule | Usual severity | Finds |\n|---|---|---|\n";
        let index = head.to_owned() + &rows.collect::<String>();
        for (name, text) in PAGES.iter().copied().chain([("README", index.as_str())]) {
            let path = folder.join(format!("{name}.md"));
            if std::env::var_os("UPDATE_DOCS").is_some() {
                std::fs::write(&path, text).unwrap();
            }
            assert!(
                std::fs::read_to_string(&path).is_ok_and(|it| it == text),
                "{name} is stale: run this with UPDATE_DOCS=1"
            );
        }
        assert_eq!(std::fs::read_dir(folder).unwrap().count(), PAGES.len() + 1, "a page has no rule");
    }
}
