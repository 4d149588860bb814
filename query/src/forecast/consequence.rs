//! What becomes of one object, as facts.

use std::rc::Rc;

use kinquest_model::answer::{Confidence, Effect, Statement, Step};

use crate::case::Case;
use crate::lives::Life;

#[derive(Clone)]
pub struct Consequence {
    pub life: Rc<Life>,
    pub statement: Statement,
    pub confidence: Confidence,
    pub because: Option<Rc<Life>>,
    /// What would avert it.
    pub remedy: Option<Step>,
}

impl Consequence {
    pub fn new(life: &Rc<Life>, statement: Statement, confidence: Confidence) -> Consequence {
        Consequence { life: life.clone(), statement, confidence, because: None, remedy: None }
    }

    pub fn because(self, other: &Rc<Life>) -> Consequence {
        Consequence { because: Some(other.clone()), ..self }
    }

    pub fn remedy(self, step: impl Into<Option<Step>>) -> Consequence {
        Consequence { remedy: step.into(), ..self }
    }

    /// It is no surer than what it follows from.
    pub fn at_most(self, confidence: Confidence) -> Consequence {
        Consequence { confidence: self.confidence.min(confidence), ..self }
    }

    /// Makes its English.
    pub fn effect(&self, case: &Case) -> Effect {
        Effect {
            object: self.life.object.clone(),
            reason: case.text(&self.statement),
            statement: self.statement.clone(),
            confidence: self.confidence,
            because: self.because.as_ref().map(|it| it.object.clone()),
        }
    }
}
