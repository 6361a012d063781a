//! A finding, and the scenario that shows it.

use serde_json::{Value, json};

use super::{
    difference::{Aspect, Difference},
    signs::{Sign, Signs},
    step,
    view::Subject,
    walk::PATIENCE,
};
use crate::{
    operation::Invariant,
    results::{Finding, FindingKind},
};

/// The names that a scenario gives to an operation's outcome, and to a value that it keeps for later.
const OUTCOME: &str = "tried";
const KEPT: &str = "kept";

/// The finding that the last step of `signs` shows. It gets its number when all have been found.
pub fn of(signs: &Signs, sign: &Sign, is_confirmed: bool) -> Finding {
    let (kind, what, saw, title) = match sign {
        Sign::Broken(broken) => {
            let known = Invariant::ALL.iter().find(|invariant| invariant.name() == broken.what);
            (
                FindingKind::Invariant,
                &broken.what,
                broken.saw.clone(),
                known.map_or(&*broken.what, |known| known.words()).to_owned(),
            )
        }
        Sign::Differs(difference) => (FindingKind::Difference, &difference.what, difference.words(), difference.key()),
    };
    Finding {
        kind,
        what: what.clone(),
        steps: signs.steps.len(),
        scenario: String::new(),
        id: sign.key(),
        saw,
        also: signs.last().iter().map(Sign::key).filter(|key| *key != sign.key()).collect(),
        is_confirmed,
        yaml: step::text("finding", &title, &lines(signs, sign)),
    }
}

fn lines(signs: &Signs, sign: &Sign) -> Vec<Value> {
    let last = signs.steps.len() - 1;
    let is_broken = matches!(sign, Sign::Broken(_));
    let written = signs.steps.iter().zip(&signs.done).enumerate().map(|(number, (step, done))| {
        step.written(|place, operation| {
            let is_tried =
                number == last && matches!(sign, Sign::Differs(one) if one.subject == Subject::Outcome(place));
            match done[place] && step.parts.len() == 1 {
                true => operation.clone(),
                false if is_tried && !is_broken => json!({"try": {"step": operation, "tolerate": true, "as": OUTCOME}}),
                false => json!({"try": {"step": operation, "tolerate": true}}),
            }
        })
    });
    let mut lines: Vec<_> = written.collect();
    match sign {
        Sign::Broken(broken) => {
            let is_patient = |invariant: &Invariant| invariant.name() == broken.what && invariant.needs_patience();
            lines.push(json!({"expect": match &broken.own {
                Some((thread, value)) => json!({"thread": thread, "value": value}),
                None if Invariant::ALL.iter().any(is_patient) => {
                    json!({"invariant": broken.what, "within": format!("{}s", PATIENCE.as_secs())})
                }
                None => json!({"invariant": broken.what}),
            }}));
        }
        // That the step is done is all that there is to see.
        Sign::Differs(Difference { subject: Subject::Outcome(_), .. })
            if lines[last].get("try").or(lines[last].get("together")).is_none() => {}
        Sign::Differs(difference) => expect(difference, &mut lines),
    }
    lines
}

/// The fields of a step that reads `value` of a subject.
fn reading(subject: &Subject, value: String) -> Value {
    match subject {
        Subject::Thread(name) | Subject::Files(name) => json!({"thread": name, "value": value}),
        Subject::Result(name) => json!({"result": name, "value": value}),
        Subject::Outcome(_) => json!({"result": OUTCOME, "value": value}),
    }
}

/// Adds the check that holds only on the second side.
fn expect(difference: &Difference, lines: &mut Vec<Value>) {
    let Difference { subject, path, aspect, sides: [_, after], other, needs_mask, .. } = difference;
    let keep = |subject: &Subject, path: &str| {
        let mut fields = reading(subject, path.to_owned());
        fields["as"] = KEPT.into();
        json!({"let": fields})
    };
    let value = match (aspect, other) {
        (Aspect::Size, _) => format!("size({path})"),
        (Aspect::Presence, _) if path.is_empty() => format!("'{}' in projection", difference.field()),
        (Aspect::Presence, _) => format!("'{}' in {path}", difference.field().replace(['\'', '\\'], "")),
        (Aspect::Link, Some((first, there))) if first == subject => format!("{path} == {there}"),
        (Aspect::Link, Some((first, there))) => {
            lines.push(keep(first, there));
            format!("{path} == '${KEPT}'")
        }
        (Aspect::Moved, _) => {
            lines.insert(lines.len() - 1, keep(subject, path));
            format!("{path} != '${KEPT}'")
        }
        _ if *needs_mask => format!("masked({path})"),
        _ => path.clone(),
    };
    let mut fields = match subject {
        Subject::Files(thread) => json!({"thread": thread, "file": difference.what.trim_start_matches("files.")}),
        _ => reading(subject, value),
    };
    fields["is"] = crate::check::escaped(after.clone());
    lines.push(json!({"expect": fields}));
}
