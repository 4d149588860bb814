//! The manual shows real output. `KINQUEST_UPDATE_DOCS=1 cargo test --test e2e commands::docs` rewrites it.

use std::fs;
use std::path::{Path, PathBuf};

use regex::{Captures, Regex};

use super::{demo, shell};

fn page(name: &str) -> (PathBuf, String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name);
    let text = fs::read_to_string(&path).unwrap();
    (path, text)
}

#[test]
fn transcripts_are_what_the_demo_prints() {
    let kinquest = demo().clone().with_env("COLUMNS", "100");
    let transcript = Regex::new(r"(?s)```console\n\$ ([^\n]+)\n(.*?)```").unwrap();
    for (path, text) in
        ["README.md", "docs/investigating.md", "docs/ci.md", "docs/deleting.md", "docs/finalizers.md"]
            .map(page)
    {
        assert!(transcript.is_match(&text), "{}", path.display());
        let updates = std::env::var_os("KINQUEST_UPDATE_DOCS").is_some();
        let current = transcript.replace_all(&text, |found: &Captures| {
            let output = shell(&kinquest, &found[1]);
            assert!(output.code < 2 && output.stderr.is_empty(), "{}: {output:#?}", &found[1]);
            assert!(
                updates || output.stdout == found[2],
                "{} is out of date (KINQUEST_UPDATE_DOCS=1 mends it). `{}` prints:\n{}",
                path.display(),
                &found[1],
                output.stdout
            );
            format!("```console\n$ {}\n{}```", &found[1], output.stdout)
        });
        if current != text {
            fs::write(&path, &*current).unwrap();
        }
    }
}

#[test]
fn the_reference_names_every_command_and_every_flag_for_reading() {
    let reference = page("docs/commands.md").1 + &page("docs/ci.md").1;
    let help = demo().ok(&["--help"]);
    let commands = help.lines().skip_while(|line| *line != "Commands:").take_while(|line| !line.is_empty());
    let command = Regex::new(r"^  (\w+)").unwrap();
    let names: Vec<_> = commands.filter_map(|line| Some(command.captures(line)?[1].to_owned())).collect();
    assert!(names.len() > 20, "{help}");
    for name in names.iter().filter(|name| *name != "help") {
        assert!(reference.contains(&format!("`{name}")), "the reference lacks {name}");
    }
    let flag = Regex::new(r"--[a-z-]+").unwrap();
    for name in [
        "demo", "why", "timeline", "show", "diff", "blame", "impact", "restore", "tree", "stuck", "check",
        "run", "explain", "status",
    ] {
        for flag in flag.find_iter(&demo().ok(&[name, "-h"])) {
            assert!(reference.contains(flag.as_str()), "the reference lacks {name} {}", flag.as_str());
        }
    }
}

#[test]
fn the_readme_lists_every_page_and_links_to_no_missing_file() {
    let (path, readme) = page("README.md");
    for entry in fs::read_dir(path.with_file_name("docs")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(
            !name.ends_with(".md") || readme.contains(&format!("(docs/{name})")),
            "the README lacks {name}"
        );
    }
    for link in Regex::new(r"\]\(([\w./-]+)[)#]").unwrap().captures_iter(&readme) {
        assert!(path.with_file_name(&link[1]).exists(), "{} is missing", &link[1]);
    }
}
