//! What a history makes of a row: its checks, its observed values and its verdict.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::{Cost, Moment};
use crate::{
    Error, check,
    history::{Fact, History, Mishap, Place, StepId},
    operation::Operation,
    verdict::{Check, Judgement, Verdict},
};

#[derive(Default)]
pub struct Assessment {
    pub observed: Map<String, Value>,
    pub checks: Vec<Check>,
    pub moments: Vec<Moment>,
    pub remarks: Vec<String>,
    pub costs: Vec<Cost>,
    /// Each failure that is no check's, in words.
    failures: Vec<(Verdict, String)>,
    /// The worst that any step's checks came to.
    of_checks: Option<Verdict>,
    /// How many checks have had each name.
    names: HashMap<String, usize>,
}

impl Assessment {
    pub fn of(history: &History) -> Self {
        let mut assessment = Self::default();
        let (mut open, mut judged, mut tolerant) = (HashMap::<StepId, _>::new(), HashMap::new(), HashSet::new());
        let mut told = HashSet::new();
        for entry in history.entries() {
            match &entry.fact {
                Fact::Remark { words } => assessment.remarks.push(words.clone()),
                Fact::Measured(measured) => assessment.costs.push(Cost::of(measured)),
                Fact::Began { step, operation, place } => {
                    open.insert(*step, (operation, place));
                    tolerant.extend(place.is_tolerated.then_some(*step));
                }
                Fact::Judged { step, judgement } => drop(judged.insert(*step, judgement)),
                Fact::Ended { step, error } => {
                    if let Some((operation, place)) = open.remove(step) {
                        let judgement = judged.remove(step).cloned().unwrap_or_default();
                        // A step that fails has failed those that hold it, and that is said once.
                        let is_told = told.remove(step) && place.refused.is_none();
                        told.extend(place.within.filter(|_| error.is_some()));
                        let error = error.as_ref().filter(|_| !is_told);
                        assessment.end_step(history, entry.at, operation, place, judgement, error);
                    }
                }
                Fact::Restless { thread, why } => {
                    assessment.fail("", &Error::Unexpected(history.unrest(thread, why)));
                }
                Fact::Stopped { error } => assessment.fail("", error),
                _ => {}
            }
        }
        history.mistakes().iter().for_each(|mistake| assessment.fail("", mistake));
        assessment.take_mishaps(history, &tolerant);
        assessment
    }

    pub fn verdict(&self) -> Verdict {
        self.failures.iter().map(|(verdict, _)| *verdict).chain(self.of_checks).max().unwrap_or(Verdict::Pass)
    }

    /// Whether it failed, and a check saw the fault: an `expect`, an invariant, a wake, or a refusal that was wanted. A
    /// row that fails only since a step could not be done has shown nothing of what it is about.
    pub fn failed_at_check(&self) -> bool {
        self.verdict() == Verdict::Fail && self.checks.iter().any(|check| check.verdict == Verdict::Fail)
    }

    pub fn reason(&self) -> Option<String> {
        let proves_nothing = self.failures.is_empty() && self.verdict() == Verdict::Unsupported;
        let telling = if proves_nothing { Verdict::Unsupported } else { Verdict::Fail };
        let checks = self.checks.iter().filter(|check| check.verdict == telling);
        let reasons: Vec<_> =
            checks.map(Check::complaint).chain(self.failures.iter().map(|(_, why)| why.clone())).collect();
        (!reasons.is_empty()).then(|| reasons.join("; "))
    }

    fn end_step(
        &mut self,
        history: &History,
        at: u64,
        operation: &Operation,
        place: &Place,
        mut judgement: Judgement,
        mut error: Option<&Error>,
    ) {
        if let (Some(words), None | Some(Error::Refused { .. })) = (&place.refused, error) {
            let refusal = match error.take() {
                Some(Error::Refused { code, message, .. }) => Some((&**code, &**message)),
                _ => None,
            };
            judgement.checks.push(check::refusal(history, words, refusal));
        }
        let step = operation.summary();
        if let Some(tolerated) = error.take_if(|error| place.is_tolerated && error.verdict() == Verdict::Fail) {
            self.remarks.push(format!("tolerated {step}: {tolerated}"));
            judgement.checks.clear();
        }
        if let Some(error) = error {
            if error.verdict() != Verdict::Unsupported && judgement.verdict() != Verdict::Fail {
                // So that `compare` shows a row that got further on one side as changed.
                let name = self.unique("stopped_at");
                self.observed.insert(name, step.clone().into());
            }
            let line = place.line.map(|line| format!("line {line}, ")).unwrap_or_default();
            // A check that failed may be all that the error has to say.
            if judgement.checks.iter().all(|check| check.complaint() != error.to_string()) {
                self.fail(&format!("{line}{step}: "), error);
            }
        }

        let run = if let Operation::Expect(expect) = operation { expect.run.clone() } else { None };
        let operation = operation.name().to_owned();
        let mut moment = Moment { at, operation, step, values: Map::new(), run, checks: Vec::new() };
        self.of_checks = self.of_checks.max(Some(judgement.verdict()));
        let observations = judgement.checks.len();
        for (index, check) in judgement.checks.into_iter().chain(judgement.agreements).enumerate() {
            let name =
                self.unique(&judgement.at.as_ref().map_or(check.name.clone(), |at| format!("{at}.{}", check.name)));
            if index < observations {
                self.observed.insert(name.clone(), check.saw.clone());
                moment.values.insert(check.name.clone(), check.saw.clone());
            }
            moment.checks.push(name.clone());
            self.checks.push(Check { name, ..check });
        }
        moment.values.extend(judgement.recorded);
        self.moments.push(moment);
    }

    fn fail(&mut self, place: &str, error: &Error) {
        let words = match error {
            Error::Refused { lacking: Some(why), .. } | Error::Unsupported(why) => why.clone(),
            _ => format!("{place}{error}"),
        };
        // A step's failure may be a mistake that the history lists too.
        if !self.failures.iter().any(|(_, earlier)| earlier.ends_with(&words)) {
            self.failures.push((error.verdict(), words));
        }
    }

    /// `base`, or else `base#2`, `base#3` and so on.
    fn unique(&mut self, base: &str) -> String {
        let count = self.names.entry(base.to_owned()).and_modify(|count| *count += 1).or_insert(1);
        match *count {
            1 => base.to_owned(),
            count => self.unique(&format!("{base}#{count}")),
        }
    }

    /// A script goes on after a refusal or a failed command, as an agent does. But the row has then not done what it
    /// says, so it passes only if it tolerates that.
    fn take_mishaps(&mut self, history: &History, tolerant: &HashSet<StepId>) {
        let (would_pass, mut refused) = (self.verdict() == Verdict::Pass, Vec::new());
        for Mishap { verdict, words, refusal, steps } in history.mishaps() {
            if would_pass && !steps.iter().any(|step| tolerant.contains(step)) {
                self.failures.push((verdict, format!("{words} (if that is meant, `try` its step with `tolerate`)")));
            }
            self.remarks.push(words);
            refused.extend(refusal);
        }
        if !refused.is_empty() {
            refused.sort();
            let name = self.unique("refused_calls");
            self.observed.insert(name, refused.into());
        }
    }
}
