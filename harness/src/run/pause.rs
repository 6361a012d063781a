//! Stopping a row, with its server and its held threads alive, so that a person can look.

use std::path::Path;

use futures::future::BoxFuture;

use super::trial::take_line;
use crate::{
    director::Director,
    operation::Operation,
    results::Assessment,
    scenario::{Line, Scenario},
    stage::Entrance,
    verdict::Verdict,
};

pub struct Pause {
    /// Whether to pause at a row's first failure.
    pub at_failure: bool,
    /// Pause after the step on this line, or that gives this name.
    pub at: Option<String>,
    /// Ends when the row is to go on.
    pub wait: fn(Paused) -> BoxFuture<'static, ()>,
}

pub struct Paused<'a> {
    pub row: &'a str,
    pub line: &'a Line,
    pub failure: Option<String>,
    /// Why there is none, if the server has died.
    pub entrance: crate::Result<Entrance>,
    pub project: &'a Path,
}

impl Pause {
    /// Whether the step that it names is in this scenario.
    pub fn has_step_in(&self, scenario: &Scenario) -> bool {
        scenario.steps.iter().any(|line| self.is_at(line))
    }

    fn is_at(&self, line: &Line) -> bool {
        let Some(at) = self.at.as_deref() else { return false };
        let is_named = |(number, operation): (usize, &mut Operation)| {
            number.to_string() == at
                || matches!(operation, Operation::Expect(expect) if expect.at.as_deref() == Some(at))
                || operation.names().iter().any(|name| name.given().is_some_and(|(name, _)| name == at))
        };
        line.number.to_string() == at || line.clone().operations_mut().into_iter().any(is_named)
    }

    pub(super) async fn take(&self, director: &Director, row: &str, lines: &[&Line]) {
        let mut has_failed = false;
        for line in lines {
            let goes_on = take_line(director, line).await;
            let assessment = director.history(Assessment::of);
            let failure = assessment.reason().filter(|_| assessment.verdict() >= Verdict::Fail);
            let is_first = !std::mem::replace(&mut has_failed, failure.is_some());
            if self.at_failure && has_failed && is_first || self.is_at(line) {
                let (entrance, failure) =
                    (director.stage().entrance().await, failure.map(|why| director.stage().hub.mask(why)));
                (self.wait)(Paused { row, line, failure, entrance, project: director.folder() }).await;
            }
            if !goes_on {
                return;
            }
        }
    }
}
