//! Old names that the dashboard and the command line still use. This file goes when they have moved.

#![allow(dead_code)]

use serde::Serialize;

use crate::model::{NewAnswer, NewStanding, Ruling};

#[derive(Serialize)]
pub(crate) struct Answer {
    pub(crate) decision: Ruling,
    pub(crate) message: Option<String>,
    pub(crate) standing: Option<NewStanding>,
}

impl From<Answer> for NewAnswer {
    fn from(Answer { decision, message, standing }: Answer) -> Self {
        Self { message, standing, ..Self::of(decision) }
    }
}

#[derive(Serialize)]
pub(crate) struct NewProject {
    pub(crate) name: String,
}
