//! What went otherwise than a row's scripts say.

use std::collections::{BTreeSet, HashMap, HashSet};

use contracts::journal::Event;

use super::{Fact, History, StepId};
use crate::{Error, driver::tools, operation::Operation, verdict::Verdict};

/// Something that a script went on after, as an agent would.
pub struct Mishap {
    /// What it makes of a row that would pass without it.
    pub verdict: Verdict,
    pub words: String,
    /// The tool and the code, if it is a refusal.
    pub refusal: Option<String>,
    /// The steps that may have caused it: those in flight, and its thread's last `play` if that was detached.
    pub steps: BTreeSet<StepId>,
}

impl History {
    /// The calls that were refused, the shells that failed, and the steps that had no tool.
    pub fn mishaps(&self) -> Vec<Mishap> {
        let of_steps = self.entries().iter().filter_map(|entry| match &entry.fact {
            Fact::Ended { error: Some(Error::Refused { message, .. }), .. } => Some(message),
            _ => None,
        });
        let of_steps: HashSet<_> = of_steps.collect();
        let (mut open, mut detached) = (BTreeSet::new(), HashMap::new());
        let (mut commands, mut mishaps) = (HashMap::new(), Vec::new());
        for entry in self.entries() {
            let (thread, event) = match &entry.fact {
                Fact::Began { step, operation, .. } => {
                    open.insert(*step);
                    if let Operation::Play(play) = operation {
                        detached.insert(&play.thread, play.detach.then_some(*step));
                    }
                    continue;
                }
                Fact::Ended { step, .. } => {
                    open.remove(step);
                    continue;
                }
                Fact::Provider { thread, entry } => (thread, &entry.event),
                _ => continue,
            };
            let name = || self.label(thread);
            let (verdict, words, refusal) = match event {
                Event::Called { tool, reply: Some(reply), .. } if reply.missed.is_none() => {
                    let Some(refusal) = tools::refusal(reply).filter(|one| !of_steps.contains(&one.message)) else {
                        continue;
                    };
                    let words = format!("{tool} was refused to {}: {refusal}", name());
                    (Verdict::Fail, words, Some(format!("{tool}: {}", refusal.code)))
                }
                Event::Unavailable { step, reason } => {
                    (Verdict::Unsupported, format!("{} could not use `{step}`: {reason}", name()), None)
                }
                Event::ShellStarted { id, command, background: false, .. } => {
                    commands.insert(id, command);
                    continue;
                }
                Event::ShellEnded { id, exit_code: Some(code @ 1..) } if commands.contains_key(id) => {
                    (Verdict::Fail, format!("in {}, `{:.80}` exited with {code}", name(), commands[id]), None)
                }
                _ => continue,
            };
            let steps = open.iter().chain(detached.get(&name()).into_iter().flatten()).copied().collect();
            mishaps.push(Mishap { verdict, words, refusal, steps });
        }
        mishaps
    }

    /// Each fault that a script has set and that has not fired, with its thread.
    pub fn unfired_faults(&self) -> Vec<String> {
        let mut unfired = Vec::new();
        for (id, thread) in self.threads() {
            let mut waiting = Vec::new();
            for event in &thread.journal {
                match event {
                    Event::FaultSet { fault } => waiting.push(fault),
                    Event::FaultFired { fault } => {
                        if let Some(place) = waiting.iter().position(|set| *set == fault) {
                            waiting.remove(place);
                        }
                    }
                    _ => {}
                }
            }
            unfired.extend(waiting.into_iter().map(|fault| format!("in {}, `{fault}`", self.label(id))));
        }
        unfired
    }

    /// Whether something has kept a row from going as it is written.
    pub fn has_stopped_early(&self) -> bool {
        let mut places = HashMap::new();
        for entry in self.entries() {
            match &entry.fact {
                Fact::Began { step, place, .. } => drop(places.insert(step, place)),
                Fact::Ended { step, error: Some(error) }
                    if !places.get(step).is_some_and(|place| place.allows(error)) =>
                {
                    return true;
                }
                Fact::Stopped { .. } => return true,
                _ => {}
            }
        }
        !self.mistakes().is_empty()
    }
}
