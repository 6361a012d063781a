//! How two pictures of one page differ: by their trees, and where those agree by their pixels.

use similar::{Algorithm, DiffTag};

use super::{found::Aspect, recording::Sight};

pub fn between([before, after]: [&Sight; 2]) -> Vec<Aspect> {
    let lines = [before, after]
        .map(|sight| Vec::from_iter(sight.tree.lines().map(|line| line.trim().trim_start_matches("- "))));
    let steps = similar::capture_diff_slices(Algorithm::Patience, &lines[0], &lines[1]);
    let edits = steps.iter().filter(|step| step.tag() != DiffTag::Equal);
    let edits = Vec::from_iter(edits.map(|step| [&lines[0][step.old_range()], &lines[1][step.new_range()]]));
    let has_moved = |line: &&str| {
        let times = |side: usize| edits.iter().flat_map(|edit| edit[side]).filter(|other| *other == line).count();
        times(0) == times(1)
    };
    let aspect =
        |sides: [Vec<String>; 2], is_an_order| Aspect::Page { picture: after.name.clone(), sides, is_an_order };
    let own =
        |lines: &[&str]| Vec::from_iter(lines.iter().filter(|line| !has_moved(line)).map(|line| line.to_string()));
    let changed = edits.iter().map(|edit| edit.map(own)).filter(|sides| sides.iter().any(|lines| !lines.is_empty()));
    let mut all = Vec::from_iter(changed.map(|sides| aspect(sides, false)));

    // With the lines that only one side has left out, this is where the two first part.
    let common = [0, 1].map(|side| Vec::from_iter(lines[side].iter().filter(|line| has_moved(line))));
    let parting = common[0].iter().zip(&common[1]).find(|(old, new)| old != new);
    all.extend(parting.map(|(old, new)| aspect([old, new].map(|line| vec![line.to_string()]), true)));
    if all.is_empty() && before.pixels != after.pixels {
        all.push(Aspect::Pixels {
            picture: after.name.clone(),
            sides: [before, after].map(|sight| sight.pixels.clone()),
        });
    }
    all
}
