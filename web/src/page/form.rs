//! The form that narrows a view, and the mistakes that are shown beside its fields.

use askama::Template;
use kinquest_model::answer::{Covered, Unseen};
use kinquest_query::Selector;
use kinquest_query::pages::{PAGES, page};

use super::address::{Address, TIMES};
use super::assets;
use super::frame::Frame;
use super::words::Moment;

struct Field {
    name: &'static str,
    label: &'static str,
    example: &'static str,
}

const TEXT: Field = Field { name: "text", label: "Name, UID or identity", example: "any part of a name" };
const KIND: Field = Field { name: "kind", label: "Kind", example: "pvc" };
const NAMESPACE: Field = Field { name: "namespace", label: "Namespace", example: "all" };
const LABELS: Field = Field { name: "selector", label: "Labels", example: "app=orders" };
const RULES: Field = Field { name: "rules", label: "Rule", example: "all" };
const SINCE: Field = Field { name: "since", label: "Since (UTC)", example: "the start" };
const UNTIL: Field = Field { name: "until", label: "Until (UTC)", example: "the end" };

fn fields(path: &str) -> &'static [Field] {
    match path {
        "/" => &[NAMESPACE],
        "/findings" => &[NAMESPACE, LABELS, RULES, SINCE],
        "/search" => &[TEXT, KIND, NAMESPACE, LABELS],
        "/timeline" | "/actor" => &[NAMESPACE, SINCE, UNTIL],
        _ => &[],
    }
}

#[derive(Clone)]
pub(super) struct Mistake {
    pub field: &'static str,
    pub words: String,
}

/// What is wrong with an address, as far as that shows without asking the record.
pub(super) fn mistakes(address: &Address) -> Vec<Mistake> {
    let times = TIMES.map(|name| (name, address.time(name).err().map(|it| it.error.message)));
    let time = |name| address.time(name).ok().flatten();
    let reversed = time("since").zip(time("until").into_iter().chain(time("at")).min());
    let reversed = reversed.filter(|(since, end)| since > end);
    let rules = address.get("rules").split(',').map(str::trim);
    let unknown = rules.filter(|rule| !rule.is_empty()).find(|rule| page(rule).is_none());
    let others = [
        ("stallAfter", address.seconds("stallAfter").err().map(|it| it.error.message)),
        ("selector", address.get("selector").parse::<Selector>().err()),
        ("rules", unknown.map(|rule| format!("there is no rule “{rule}”"))),
        ("since", reversed.map(|(_, end)| format!("this is after the end of the view, {}", end.dated()))),
    ];
    times
        .into_iter()
        .chain(others)
        .filter_map(|(field, words)| Some(Mistake { field, words: words? }))
        .collect()
}

#[derive(Template)]
#[template(path = "form.html")]
pub(super) struct Form<'a> {
    frame: &'a Frame,
    mistakes: Vec<Mistake>,
}

impl<'a> Form<'a> {
    pub fn of(frame: &'a Frame) -> Form<'a> {
        Form { frame, mistakes: frame.mistakes.clone() }
    }

    pub fn with(mut self, mistake: Option<Mistake>) -> Form<'a> {
        self.mistakes.extend(mistake);
        self
    }

    /// With what the answer found to be missing from the record.
    pub fn answered(self, coverage: &Covered) -> Form<'a> {
        let is_typed = |name: &&str| self.frame.address.text(name).is_some();
        let mistake = match coverage.unseen {
            Some(Unseen::Namespace) => Some(("namespace", "the record has no such namespace")),
            Some(Unseen::Period) => ["until", "since"]
                .into_iter()
                .find(is_typed)
                .map(|field| (field, "this is outside the record")),
            _ => None,
        };
        self.with(mistake.map(|(field, words)| Mistake { field, words: words.to_owned() }))
    }

    fn fields(&self) -> &'static [Field] {
        fields(self.frame.address.path())
    }

    fn mistake(&self, field: &str) -> Option<&str> {
        self.mistakes.iter().find(|it| it.field == field).map(|it| it.words.as_str())
    }

    /// Each rule, after what the address has if that is not one of them.
    fn rules(&self) -> Vec<&str> {
        let own = Some(self.frame.address.get("rules")).filter(|own| !own.is_empty() && page(own).is_none());
        let mut all: Vec<&str> = PAGES.iter().map(|(rule, _)| *rule).collect();
        all.sort_unstable();
        own.into_iter().chain(all).collect()
    }

    fn is_chosen(&self, rule: &str) -> bool {
        self.frame.address.get("rules") == rule
    }

    /// What the form has no field for, and sends back as it is.
    fn rest(&self) -> Address {
        let shown: Vec<_> = self.fields().iter().map(|field| field.name).collect();
        self.frame.address.without(&shown).without(&["deleted", "offset"])
    }
}

/// In place of a view whose address has a mistake.
#[derive(Template)]
#[template(path = "mistaken.html")]
pub(super) struct Mistaken<'a> {
    pub frame: &'a Frame,
}
