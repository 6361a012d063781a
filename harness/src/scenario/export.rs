//! A history as a scenario that replays it.

use std::{collections::HashMap, time::Duration};

use contracts::time::Period;
use serde_json::{Map, Value, json};

use super::{Line, Scenario, Step, Try};
use crate::{
    Error, Result, check,
    driver::tools,
    error::Context,
    history::{Fact, History, StepId},
    operation::{Effect, Expect, Name, Observation, Operation},
    verdict::Verdict,
};

/// What the history says of one operation.
#[derive(Default)]
struct Taken<'a> {
    operation: Option<&'a Operation>,
    /// Where the target took it, or else where it ended.
    position: Option<usize>,
    /// The first step of those that it was in flight with.
    together: Option<StepId>,
    is_accepted: bool,
    /// Whether a script met a refusal or a failed shell by it.
    has_mishap: bool,
    error: Option<&'a Error>,
    name: Option<&'a String>,
    recorded: Option<&'a Map<String, Value>>,
    /// The names of its checks that were unsupported, and whether it had any other.
    unknown: Vec<&'a str>,
    has_judged: bool,
}

pub struct Heading {
    pub id: String,
    pub title: Option<String>,
    pub settings: Map<String, Value>,
    /// How long a replay may take to reach what was observed.
    pub patience: Duration,
}

/// The YAML of a scenario with each operation that reached the target, and an `expect` for all that was observed.
/// A refusal is expected again with its reason, and a wait that expired is made again, so it fails the replay until it is mended.
pub fn export(history: &History, heading: Heading) -> Result<String> {
    let mut steps = HashMap::<StepId, Taken>::new();
    for (position, entry) in history.entries().iter().enumerate() {
        match &entry.fact {
            Fact::Began { step, operation, place } => {
                let taken = steps.entry(*step).or_default();
                // The step that holds it replays it.
                (taken.operation, taken.together) =
                    (Some(operation).filter(|_| place.within.is_none()), place.together);
            }
            Fact::Accepted { step } => {
                let taken = steps.entry(*step).or_default();
                (taken.position, taken.is_accepted) = (Some(position), true);
            }
            Fact::Ended { step, error } => {
                let taken = steps.entry(*step).or_default();
                (taken.position, taken.error) = (taken.position.or(Some(position)), error.as_ref());
            }
            Fact::Judged { step, judgement } => {
                let (taken, checks) = (steps.entry(*step).or_default(), &judgement.checks);
                let unknown = checks.iter().filter(|check| check.verdict == Verdict::Unsupported);
                taken.unknown = unknown.map(|check| check.name.as_str()).collect();
                (taken.recorded, taken.has_judged) = (Some(&judgement.recorded), taken.unknown.len() < checks.len());
            }
            Fact::Thread(named) => steps.entry(named.step).or_default().name = Some(&named.name),
            Fact::Run(named) => steps.entry(named.step).or_default().name = Some(&named.name),
            _ => {}
        }
    }
    for step in history.mishaps().into_iter().flat_map(|mishap| mishap.steps) {
        steps.entry(step).or_default().has_mishap = true;
    }
    let mut steps: Vec<_> = steps.into_values().filter(|taken| taken.position.is_some()).collect();
    steps.sort_by_key(|taken| taken.position);
    let groups = steps.chunk_by(|one, next| one.together.is_some() && one.together == next.together);
    let of_group = |group: &[Taken]| {
        let lines = group.iter().flat_map(|taken| taken.replay(history, heading.patience)).map(Line::from);
        match lines.collect::<Vec<_>>() {
            lines if group.len() > 1 && lines.len() > 1 => vec![Step::Together(lines).into()],
            lines => lines,
        }
    };
    let steps: Vec<_> = groups.flat_map(of_group).collect();
    if steps.is_empty() {
        return Err(Error::Invalid("nothing has been done yet, so there is nothing to export".into()));
    }

    let Heading { id, title, settings, .. } = heading;
    let mut scenario = Scenario { title, settings, ..Scenario::of(&id, steps) };
    scenario.needs = scenario.all_needs(None);
    let text = serde_saphyr::to_string(&scenario).cannot("write the scenario")?;
    Scenario::parse(&text).map_err(|mistake| Error::Invalid(format!("cannot export: {}", mistake.message)))?;
    Ok(text)
}

impl Taken<'_> {
    fn replay(&self, history: &History, patience: Duration) -> Vec<Step> {
        let Some(mut operation) = self.operation.cloned() else { return Vec::new() };
        for name in operation.names() {
            if let Name::MayGive(name, _) = name {
                *name = self.name.cloned();
            }
        }
        match &mut operation {
            // A replay may have another `--provider`.
            Operation::Start(start) => {
                start.provider = history.thread(&start.name).map(|thread| thread.provider).ok().or(start.provider);
            }
            // A scenario goes step by step, so it could never finish a child that it waits for.
            Operation::Delegate(delegate) => tools::drop_wait(&mut delegate.options),
            // It is how an expression is tried, so one that failed says nothing of the target.
            Operation::Show(_) => return Vec::new(),
            // What the build gave no means to judge was not seen.
            Operation::Expect(expect) => {
                let mut fields = json!(expect);
                let is_known = |name: &String, _: &mut Value| match name.as_str() {
                    "is" | "file" => !self.unknown.iter().any(|name| ["value", "file"].contains(name)),
                    name => !self.unknown.contains(&name),
                };
                fields.as_object_mut().into_iter().for_each(|fields| fields.retain(is_known));
                match serde_json::from_value(fields).map(Operation::Expect) {
                    Ok(known) if self.unknown.is_empty() || self.has_judged && known.check().is_ok() => {
                        operation = known
                    }
                    _ => return Vec::new(),
                }
            }
            Operation::Observe(_) if self.error.is_none() => {
                let seen = self.recorded.and_then(|seen| serde_json::from_value(seen.clone().into()).ok());
                return seen.iter().flat_map(|seen| expectations(seen, history, patience)).collect();
            }
            _ => {}
        }
        let tolerate = self.has_mishap && self.error.is_none() && operation.effect() != Effect::Looks;
        let refused = match self.error {
            None if tolerate => None,
            None => return vec![Step::Do(operation)],
            Some(Error::Cancelled) if self.is_accepted => return vec![Step::Do(operation)],
            // These never reached the target.
            Some(Error::Cancelled | Error::Invalid(_)) if !self.is_accepted => return Vec::new(),
            Some(Error::Unsupported(_)) => return Vec::new(),
            Some(Error::Refused { code, message, .. }) if !self.is_accepted || code == Error::GAVE_UP => {
                Some(check::refusal_words(history, code, message))
            }
            Some(_) => None,
        };
        vec![Step::Try(Box::new(Try { step: Step::Do(operation).into(), refused, tolerate, name: None }))]
    }
}

fn expectations(seen: &Observation, history: &History, patience: Duration) -> Vec<Step> {
    // The observation may have caught a run at a stage that a replay reaches a moment later.
    let thread = json!({"thread": seen.name, "within": Period(patience), "statuses": seen.values.get("statuses")});
    let of_run = |run: &Map<String, Value>| {
        let name = run.get("name")?.as_str()?;
        let mut expect = json!({"run": name, "at": name});
        // A replay has another id for a sender without a name.
        let is_steady = |(check, value): &(&String, &Value)| match check.as_str() {
            "sender" => value.as_str().map_or(!seen.absent.contains_key("sender"), |sender| history.is_name(sender)),
            check => ["delivery", "clock"].contains(&check) && !value.is_null(),
        };
        run.iter().filter(is_steady).for_each(|(check, value)| expect[check] = value.clone());
        Some(expect)
    };
    let all = [thread].into_iter().chain(seen.runs.iter().chain(&seen.steers).filter_map(of_run));
    all.filter_map(|expect| serde_json::from_value::<Box<Expect>>(expect).ok())
        .map(Operation::Expect)
        .map(Step::Do)
        .collect()
}
