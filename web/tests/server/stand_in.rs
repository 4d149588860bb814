//! Answers in which every list has items and every text is [`MARKUP`]. They are made from the answers'
//! schemas, so a field that is added later is covered too.

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use kinquest_evidence::ExportQuestion;
use kinquest_model::answer::*;
use kinquest_model::question::*;
use kinquest_web::{Exporter, Sql, SqlOutcome, SqlQuestion, SqlReference};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub const MARKUP: &str = "<markup a=\"b\" c='d'>\u{202e}";

#[derive(Default)]
pub struct StandIn {
    pub asked: Mutex<Vec<Value>>,
    /// How many more entries than two the timeline has.
    pub recorded_since: AtomicUsize,
}

impl StandIn {
    fn answer<A: JsonSchema + DeserializeOwned>(&self, question: &impl Serialize) -> Result<A, AnswerError> {
        let question = json!(question);
        self.asked.lock().push(question.clone());
        match question["object"].as_str() {
            Some("pod/absent") => Err(AnswerError::new(ErrorKind::NotFound, MARKUP).hint(MARKUP)),
            _ => Ok(filled()),
        }
    }
}

pub fn filled<A: JsonSchema + DeserializeOwned>() -> A {
    let root = schemars::schema_for!(A).to_value();
    serde_json::from_value(example(&root, &root, 0, 0)).unwrap()
}

/// Of a choice, the first item of a list takes the first and the second item the last. Lists end at some
/// depth, since a statement's facts can hold statements.
fn example(root: &Value, schema: &Value, item: usize, depth: usize) -> Value {
    if let Some(target) = schema["$ref"].as_str() {
        return example(root, root.pointer(&target[1..]).unwrap(), item, depth);
    }
    let choose = |choices: &Value| {
        let choices: Vec<_> = choices.as_array()?.iter().filter(|it| it["type"] != "null").cloned().collect();
        if item == 0 { choices.first().cloned() } else { choices.last().cloned() }
    };
    if let Some(choice) = choose(&schema["anyOf"]).or_else(|| choose(&schema["oneOf"])) {
        return example(root, &choice, item, depth);
    }
    if let Some(word) = choose(&schema["enum"]).or_else(|| schema.get("const").cloned()) {
        return word;
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("object") => {
            let fields = schema["properties"].as_object().unwrap().iter();
            Value::Object(
                fields.map(|(name, field)| (name.clone(), example(root, field, item, depth))).collect(),
            )
        }
        Some("array") if depth > 4 => json!([]),
        Some("array") => (0..2).map(|item| example(root, &schema["items"], item, depth + 1)).collect(),
        Some("string") if schema["format"] == "date-time" => {
            json!(format!("2026-03-01T00:00:0{}Z", item + 1))
        }
        Some("integer") => json!(item),
        Some("number") => json!(1.5),
        Some("boolean") => json!(true),
        _ => json!(MARKUP),
    }
}

impl Answers for StandIn {
    fn why(&self, question: &ObjectQuestion) -> Result<Verdict, AnswerError> {
        self.answer(question)
    }
    fn show(&self, question: &ObjectQuestion) -> Result<Shown, AnswerError> {
        self.answer(question)
    }
    fn tree(&self, question: &ObjectQuestion) -> Result<Tree, AnswerError> {
        self.answer(question)
    }
    fn diff(&self, question: &DiffQuestion) -> Result<Diffs, AnswerError> {
        self.answer(question)
    }
    fn blame(&self, question: &BlameQuestion) -> Result<Blame, AnswerError> {
        let blame: Blame = self.answer(question)?;
        let fields = blame
            .fields
            .iter()
            .map(|field| BlamedField { pointer: Some(format!("/{MARKUP}")), ..field.clone() });
        Ok(Blame {
            field: question.field.clone(),
            body: json!({MARKUP: MARKUP}),
            fields: fields.collect(),
            ..blame
        })
    }
    fn impact(&self, question: &ImpactQuestion) -> Result<Impact, AnswerError> {
        self.answer(question)
    }

    fn restore(&self, question: &RestoreQuestion) -> Result<Restore, AnswerError> {
        self.answer(question)
    }

    fn timeline(&self, question: &TimelineQuestion) -> Result<Timeline, AnswerError> {
        let mut timeline: Timeline = self.answer(question)?;
        timeline.entries[0].kind = EntryKind::Changed;
        timeline.entries[1].kind = EntryKind::Refused;
        let last = timeline.entries[1].clone();
        let more = 0..self.recorded_since.load(Ordering::SeqCst);
        timeline.entries.extend(more.map(|n| Entry { summary: n.to_string(), ..last.clone() }));
        Ok(timeline)
    }
    fn stuck(&self, question: &SurveyQuestion) -> Result<Stuck, AnswerError> {
        self.answer(question)
    }
    fn check(&self, question: &SurveyQuestion) -> Result<Check, AnswerError> {
        self.answer(question)
    }
    fn search(&self, question: &SearchQuestion) -> Result<Search, AnswerError> {
        self.answer(question)
    }
    fn status(&self) -> Result<Status, AnswerError> {
        Ok(Status { revisions: 1, ..filled() })
    }
}

impl Sql for StandIn {
    fn query(&self, question: &SqlQuestion, out: &mut dyn Write) -> Result<SqlOutcome, AnswerError> {
        self.asked.lock().push(json!(question));
        let _ = write!(out, "{}", json!([{MARKUP: MARKUP, "uid": MARKUP}]));
        match question.query.as_str() {
            "fails late" => return Err(AnswerError::new(ErrorKind::Invalid, "out of time")),
            "endless" => while out.write_all(&[b' '; 1 << 16]).is_ok() {},
            _ => {}
        }
        Ok(SqlOutcome { rows: 1, truncated: true })
    }

    fn reference(&self) -> Result<SqlReference, AnswerError> {
        Ok(filled())
    }
}

impl Exporter for StandIn {
    fn export(&self, question: &ExportQuestion, out: &mut dyn Write) -> Result<(), AnswerError> {
        self.answer::<String>(question)?;
        out.write_all(b"\x1f\x8bbundle").unwrap();
        Ok(())
    }
}
