//! The part that rows have in a proof: which to run first, and what they found.

use std::{path::Path, time::Duration};

use contracts::Provider;

use crate::{
    change::{Change, Site},
    explore::{Hints, Terms, provider_of, scenario_text},
    report::words::shell_word,
    results::{Cause, Comparison, Finding, FindingKind, Proof},
    run::{self, Providers, Selected},
    scenario::Scenario,
    stage::{Redactor, Target},
};

/// About what a row takes.
fn cost(row: &Scenario, fake: Provider) -> Duration {
    Duration::from_secs(match row.runs_alone(fake, None) {
        _ if row.searches_commits() => 120,
        true => 8,
        false => 2,
    })
}

/// Whether a row runs however little time there is. No walk is long enough to show a cost that grows, and few upgrade.
pub fn is_due(row: &Scenario, change: &Change) -> bool {
    row.measures() || row.uses().upgrade && change.touches_what_is_stored()
}

/// What keeps the tour from either side. The rest of the evidence does not wait for it.
pub async fn why_no_tour(targets: &[Target; 2], binary: &Path) -> Option<String> {
    for target in targets {
        if let Err(error) = target.browser(binary).await.and(target.bundle().await) {
            let why = format!("the web app has changed and could not be toured (--no-tour leaves it out): {error}");
            return Some(Redactor::for_user().text(why));
        }
    }
    None
}

/// As many rows as fit in `time`, each with its fake. Each site in turn gets the row whose words fit its hints best, on the
/// fake that its file is named for.
pub fn likeliest<'a>(rows: &[&'a Selected], change: &Change, time: Duration) -> Vec<(&'a Selected, Provider)> {
    let terms = Vec::from_iter(rows.iter().map(|row| {
        let text = serde_json::json!(row.scenario).to_string();
        Terms::of(text.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)), 1.0)
    }));
    let of_site = |site: &Site| (Hints(site.hints.clone()).terms().fit(&terms), provider_of(site).unwrap_or_default());
    let mut sites = Vec::from_iter(change.sites.iter().map(of_site));
    sites.extend(sites.is_empty().then(|| (vec![1.0; rows.len()], Provider::default())));
    let (mut chosen, mut left) = (Vec::new(), time);
    for (scores, fake) in sites.iter().cycle() {
        let cost = |place: usize| cost(&rows[place].scenario, *fake);
        let worth = |place: usize| scores[place] / cost(place).as_secs_f64().sqrt();
        let open = (0..rows.len()).rev().filter(|&place| cost(place) <= left && !chosen.contains(&(place, *fake)));
        let Some(best) = open.max_by(|&one, &other| worth(one).total_cmp(&worth(other))) else { break };
        left -= cost(best);
        chosen.push((best, *fake));
    }
    chosen.into_iter().map(|(place, fake)| (rows[place], fake)).collect()
}

/// Why the rows did not all run, and whether that was an interruption.
pub fn why_ended(proof: &Proof) -> Option<(String, bool)> {
    let mut sides = proof.comparisons().flat_map(|rows| [&rows.before, &rows.after]);
    sides.find_map(|side| Some((side.incomplete.clone()?, side.interrupted)))
}

fn causes(rows: &Comparison) -> impl Iterator<Item = &Cause> {
    rows.differences.iter().flat_map(|all| &all.causes)
}

/// Each cause of a difference in the rows, with its row as its scenario. One that a walk has shown too is left to that.
pub fn findings(proof: &Proof, plans: &[&run::Plan; 2]) -> Vec<Finding> {
    let mut all = Vec::<Finding>::new();
    for (rows, plan) in [&proof.claims, &proof.shipped.compared].into_iter().zip(plans) {
        for (rows, cause) in rows.iter().flat_map(|rows| causes(rows).map(move |cause| (rows, cause))) {
            let Some(row) = rows.after.rows.iter().find(|row| row.label() == cause.row) else { continue };
            let Some(Selected { scenario, argument }) = plan.scenarios.iter().find(|one| one.scenario.id == row.id)
            else {
                continue;
            };
            let is_a_breach = |id: &&String| id.starts_with("broken.") && id.ends_with(" added");
            let provider = if matches!(plan.providers, Providers::Default) {
                String::new()
            } else {
                format!(" --provider {}", row.provider)
            };
            let finding = Finding {
                kind: if [&cause.id].into_iter().chain(cause.also.keys()).any(|id| is_a_breach(&id)) {
                    FindingKind::Invariant
                } else {
                    FindingKind::Difference
                },
                what: cause.id.split(' ').next().unwrap_or_default().to_owned(),
                steps: scenario.operations().filter(|operation| operation.name() != "expect").count(),
                scenario: String::new(),
                id: cause.id.clone(),
                saw: cause.saw.clone(),
                also: cause.also.keys().cloned().collect(),
                is_confirmed: true,
                history: vec![format!("{} showed it after `{}`", cause.row, cause.step)],
                lines: cause.lines.clone(),
                row: Some(shell_word(argument) + &provider),
                yaml: scenario_text(&cause.id, &scenario.settings, &scenario.steps),
            };
            // An id such as `outcome from done to refused` can have any cause.
            let is_the_same =
                |other: &Finding| other.id == finding.id && (!cause.marks.is_empty() || other.saw == finding.saw);
            all.extend((!all.iter().chain(&proof.search.findings).any(is_the_same)).then_some(finding));
        }
    }
    all
}
