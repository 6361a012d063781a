//! A finding, and the scenario that shows it.

use std::cmp::Ordering;

use contracts::time::Period;
use serde_json::{Value, json};

use super::{
    servers,
    signs::{Played, Sighting, Sign},
    step::Action,
    trace::Breached,
    written,
};
use crate::{
    check::escaped,
    difference::{Aspect, Difference, During, Spot, Subject},
    director::Broken,
    operation::{Expect, Invariant, Let, Operation},
    results::Finding,
    scenario::{Line, Step, Try},
};

/// The names that a scenario gives to an operation's outcome, and to a value that it keeps for later.
const OUTCOME: &str = "tried";
const KEPT: &str = "kept";

/// It is not yet confirmed, and gets its number when all have been found. Its scenario ends in a check if it is to be
/// `checked`, and a check can state what was seen.
pub fn of(sighting: &Sighting, checked: bool) -> Finding {
    // A step that no side has does nothing, and would make the row unsupported.
    let is_real = |played: &&Played| played.lacking < sighting.sides;
    let steps: Vec<_> =
        sighting.walk[..sighting.at].iter().filter(is_real).chain([&sighting.walk[sighting.at]]).collect();
    let line_of = |step: usize| sighting.walk[..step].iter().filter(is_real).count();
    let (what, saw, title, checks) = match &sighting.sign {
        Sign::Breach(breach @ Breached { broken, .. }, _) => {
            let title = Invariant::ALL.iter().find(|one| broken.is_of(**one)).map_or(&*broken.what, |one| one.words());
            (broken.what.clone(), broken.saw.clone(), title.to_owned(), Some(vec![of_breach(breach)]))
        }
        Sign::Differs(group) => {
            let is_possible = steps.iter().all(|played| played.lacking == 0);
            let checks = of_difference(&group.lead, line_of).filter(|_| is_possible);
            (group.lead.spot.what.clone(), group.lead.words(), group.lead.key(), checks)
        }
    };
    let checks = checks.filter(|_| checked).unwrap_or_default();
    let judged = match sighting.group().map(|group| &group.lead.spot.subject) {
        Some(Subject::Outcome(place)) if !checks.is_empty() => Some(*place),
        _ => None,
    };
    let lines = steps.iter().zip(1..).map(|(played, number)| line(played, judged.filter(|_| number == steps.len())));
    let lines: Vec<_> = lines.chain(checks.into_iter().map(|check| Step::Do(check).into())).collect();
    let settings = servers::settings(steps.iter().flat_map(|played| &played.step.actions).map(|action| action.kind));
    Finding {
        kind: sighting.kind(),
        what,
        steps: steps.len(),
        scenario: String::new(),
        id: sighting.key(),
        saw,
        also: sighting.keys().split_off(1),
        is_confirmed: false,
        history: Vec::new(),
        lines: None,
        row: None,
        yaml: written::text(&title, &settings, &lines),
    }
}

/// `judged` is the place of the action whose outcome a check reads.
fn line(played: &Played, judged: Option<usize>) -> Line {
    let is_alone = played.step.actions.len() == 1;
    let of_action = |(place, action): (usize, &Action)| {
        let (step, name) =
            (Step::Do(action.operation.clone()).into(), (judged == Some(place)).then(|| OUTCOME.to_owned()));
        match is_alone && name.is_none() && (played.is_clean[place] || played.lacking > 0) {
            true => step,
            false => Step::Try(Box::new(Try { step, refused: None, tolerate: true, name })).into(),
        }
    };
    let mut lines: Vec<Line> = played.step.actions.iter().enumerate().map(of_action).collect();
    lines.pop_if(|_| is_alone).unwrap_or_else(|| Step::Together(lines).into())
}

fn of_breach(Breached { broken, own }: &Breached) -> Operation {
    let invariant = Invariant::ALL.iter().copied().find(|invariant| broken.is_of(*invariant));
    let within = invariant.filter(|invariant| invariant.needs_patience()).map(|_| Period(Broken::PATIENCE));
    let (thread, value) = own.clone().map(|own| (own.thread, own.value)).unzip();
    Operation::Expect(Box::new(Expect { invariant, within, thread, value, ..Expect::default() }))
}

/// The thread or the result by which a scenario reads a subject.
fn names(subject: &Subject) -> Option<(Option<String>, Option<String>)> {
    match subject {
        Subject::Thread(name) | Subject::Files(name) => Some((Some(name.clone()), None)),
        Subject::Result(_, name) => Some((None, Some(name.clone()?))),
        Subject::Outcome(_) => Some((None, Some(OUTCOME.to_owned()))),
        Subject::Unnamed(_) | Subject::Breaches | Subject::Cost | Subject::Page => None,
    }
}

/// The steps that pass only on the second side. `line_of` gives the place in the scenario of a step of the walk.
fn of_difference(
    Difference { spot, aspect, .. }: &Difference,
    line_of: impl Fn(usize) -> usize,
) -> Option<Vec<Operation>> {
    let (thread, result) = names(&spot.subject)?;
    let expect = |expect: Expect, is: Value| {
        Operation::Expect(Box::new(Expect { thread, result, is: Some(escaped(is)), ..expect }))
    };
    if let Subject::Files(_) = spot.subject {
        let text = match aspect {
            Aspect::Value { sides: [_, text], is_masked: false }
            | Aspect::Presence { is_added: true, value: text, .. } => text.clone(),
            Aspect::Presence { .. } => Value::Null,
            _ => return None,
        };
        return Some(vec![expect(
            Expect { file: Some(spot.field.clone().try_into().ok()?), ..Expect::default() },
            text,
        )]);
    }
    let (path, record, mut steps) = (Spot::expression(&spot.path), Spot::expression(&spot.record), Vec::new());
    let (value, is) = match aspect {
        Aspect::Value { sides: [_, after], is_masked } => {
            (if *is_masked { format!("masked({path})") } else { path }, after.clone())
        }
        Aspect::Size { sides: [_, after], .. } => (format!("size({path})"), json!(after)),
        Aspect::Order { index, sides: [_, after] } => (format!("masked({path}[{index}])"), after.clone()),
        Aspect::Presence { is_added, .. } => {
            (format!("{} in {record}", json!(spot.field)).replacen('"', "'", 2), json!(is_added))
        }
        Aspect::Link { other, is_equal_after } => {
            let other = other.as_ref()?;
            let mut there = Spot::expression(&other.path);
            if other.subject != spot.subject {
                let ((thread, result), value) = (names(&other.subject)?, there.try_into().ok()?);
                steps.push(Operation::Let(Let { thread, result, value, name: KEPT.to_owned() }));
                there = format!("'${KEPT}'");
            }
            (format!("{path} == {there}"), json!(is_equal_after))
        }
        Aspect::During { sides, .. } => {
            // The two times lie on either side of the start of this step.
            let bound = match sides[0].max(sides[1]) {
                During::Step(step) => line_of(step).to_string(),
                _ => "size(began) - 1".to_owned(),
            };
            (format!("{path} {} began[{bound}]", if sides[1] > sides[0] { ">=" } else { "<" }), true.into())
        }
        Aspect::Cost { .. } | Aspect::Page { .. } | Aspect::Pixels { .. } => return None,
        Aspect::Precedes { sibling, sides: [_, after] } => {
            let operator = match after {
                Ordering::Less => "<",
                Ordering::Equal => "==",
                Ordering::Greater => ">",
            };
            (format!("{path} {operator} {record}.{sibling}"), true.into())
        }
    };
    steps.push(expect(Expect { value: Some(value.try_into().ok()?), ..Expect::default() }, is));
    Some(steps)
}
