//! An object's state on one side of a step.

use std::ops::Deref;
use std::rc::Rc;

use kinquest_model::Json;
use serde_json::{Value, json};

/// Parsed, an object takes ten times the room of its text, and a timeline holds many.
const LARGEST_WHOLE: usize = 32 << 10;

/// Reads as the object, or as only its kind, metadata and conditions if it is large. `Null` where there is none.
#[derive(Clone, Default)]
pub struct State {
    value: Rc<Value>,
    /// Where that is not all of it.
    text: Option<Json>,
}

impl State {
    pub fn new(whole: &Rc<Value>, text: Option<&Json>) -> State {
        let text = text.filter(|text| text.text().len() > LARGEST_WHOLE && whole.is_object()).cloned();
        let part = || {
            let status = json!({"conditions": whole["status"]["conditions"]});
            json!({"kind": whole["kind"], "metadata": whole["metadata"], "status": status})
        };
        State { value: if text.is_some() { part().into() } else { whole.clone() }, text }
    }

    pub fn whole(&self) -> Rc<Value> {
        self.text.as_ref().map_or_else(|| self.value.clone(), |text| text.value().into())
    }
}

impl Deref for State {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.value
    }
}
