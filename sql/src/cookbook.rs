//! The examples of the manual's cookbook, so that consoles offer the same ones that the tests run.

use serde::{Deserialize, Serialize};

const PAGE: &str = include_str!("../sql.md");

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Example {
    pub title: String,
    pub description: String,
    pub sql: String,
}

pub fn cookbook() -> Vec<Example> {
    let chapter = PAGE.split("\n## ").find(|chapter| chapter.starts_with("Cookbook")).unwrap_or_default();
    let example = |section: &str| {
        let (title, rest) = section.split_once('\n')?;
        let (description, rest) = rest.split_once("```sql")?;
        Some(Example {
            title: title.trim().to_owned(),
            description: description.split_whitespace().collect::<Vec<_>>().join(" "),
            sql: rest.split_once("```")?.0.trim().to_owned(),
        })
    };
    chapter.split("\n### ").skip(1).filter_map(example).collect()
}
