//! The simpler walks that may still show what a walk's last step does.

use super::step::{self, Step};

/// The moves that take a run from one state to the next, which most other steps depend on.
const TURNS: [&str; 6] = ["start", "send", "queue", "finish", "drain", "fork"];

/// Each is one cut away from `steps`. A replay is dear, so the boldest guesses come first.
pub fn simpler(steps: &[Step]) -> Vec<Vec<Step>> {
    let Some((end, earlier)) = steps.split_last() else { return Vec::new() };
    let keeping = |keeps: &dyn Fn(usize, &Step) -> bool| {
        whole(
            steps
                .iter()
                .enumerate()
                .filter(|(place, step)| *place == earlier.len() || keeps(*place, step))
                .map(|(_, step)| step),
        )
    };
    let own = end.names();
    let is_own = |step: &Step| step.names().iter().any(|name| own.contains(name));
    let is_turn = |step: &Step| step.parts.iter().any(|(name, _)| TURNS.contains(name));
    let mut guesses = vec![
        keeping(&|_, step| is_own(step) && step.parts[0].0 == "start"),
        keeping(&|_, step| is_own(step) && is_turn(step)),
        keeping(&|_, step| is_turn(step)),
        keeping(&|_, step| is_own(step)),
    ];
    let others: Vec<_> = (0..earlier.len()).filter(|&place| !is_turn(&steps[place])).collect();
    for part in others.chunks(others.len().div_ceil(2).max(2)) {
        guesses.push(keeping(&|place, _| !part.contains(&place)));
    }
    let mut cuts: Vec<_> = (0..earlier.len()).rev().map(|cut| keeping(&|place, _| place != cut)).collect();
    // A run that is not needed takes two steps with it.
    let turns: Vec<_> = (0..earlier.len()).filter(|&place| is_turn(&steps[place])).collect();
    cuts.extend(turns.windows(2).skip(1).map(|pair| keeping(&|place, _| !pair.contains(&place))));
    cuts.sort_by_key(Vec::len);
    let mut all: Vec<_> = guesses
        .into_iter()
        .chain(cuts)
        .filter(|other| other.len() < steps.len() && other.last() == Some(end))
        .collect();

    for (place, step) in steps.iter().enumerate() {
        let replaced = |with: Vec<Step>| whole(steps[..place].iter().chain(&with).chain(&steps[place + 1..]));
        all.extend(plainer(step).into_iter().map(replaced).filter(|other| other.len() >= steps.len()));
    }
    all
}

/// What could stand in for a step: one of its parts, its parts in turn, or a start with one option less.
fn plainer(step: &Step) -> Vec<Vec<Step>> {
    if step.parts.len() > 1 {
        return step.singly().map(|part| vec![part]).chain([step.singly().collect()]).collect();
    }
    let without = |option: &str| {
        let mut plainer = step.clone();
        plainer.parts[0].1.get_mut("start")?.as_object_mut()?.shift_remove(option)?;
        Some(vec![plainer])
    };
    ["worktree", "plan", "supervised"].into_iter().filter_map(without).collect()
}

/// Whether `simpler` lacks of the `current` walk just what `failed` does.
pub fn is_same_cut(simpler: &[Step], failed: &[Step], current: &[Step]) -> bool {
    let count = |steps: &[Step], step: &Step| steps.iter().filter(|other| *other == step).count();
    let lacks = |steps: &[Step]| Vec::from_iter(current.iter().map(|step| count(steps, step) < count(current, step)));
    simpler == failed
        || lacks(simpler) == lacks(failed)
            && simpler.iter().all(|step| failed.contains(step))
            && simpler.len() < failed.len()
}

/// `steps` without those that use a name which no earlier one gives.
fn whole<'a>(steps: impl Iterator<Item = &'a Step>) -> Vec<Step> {
    let mut kept = Vec::new();
    for step in steps {
        kept.push(step.clone());
        if !step::is_valid(&kept) {
            kept.pop();
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_step_goes_with_those_that_use_its_names_and_the_last_stays() {
        let steps = [
            Step::of("start", json!({"start": {"name": "T1", "plan": true}})),
            Step::of("start", json!({"start": "T2"})),
            Step::of("finish", json!({"finish": "T2"})),
            Step::of("interrupt", json!({"interrupt": "T1"})),
        ];
        let all = simpler(&steps);
        assert_eq!(all[0], [steps[0].clone(), steps[3].clone()]);
        assert!(all.iter().all(|walk| step::is_valid(walk) && walk.last() == steps.last() && *walk != steps));
        assert!(all.iter().any(|walk| walk[0].parts[0].1 == json!({"start": {"name": "T1"}})));
    }
}
