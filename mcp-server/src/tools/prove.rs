//! The tool that gives the evidence for the checkout's branch.

use contracts::time::Period;
use harness::{
    Error, Result, explore,
    prove::{self, Branch, Plan, Progress},
    report::proved,
    run::Selected,
    scenario::Scenario,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Call, Declared, Effect, declare, explore::with_progress};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Asked {
    /// Claims that must fail on the base and pass now: each a shipped row's id, or a scenario's YAML.
    #[serde(default)]
    scenarios: Vec<String>,
    /// A revision. The default is the merge base with main.
    base: Option<String>,
    /// The command that installs a checkout, if the lock file differs.
    prepare: Option<String>,
    /// The default is 5m.
    #[serde(rename = "for")]
    time: Option<Period>,
    /// Chooses the walks.
    #[serde(default)]
    seed: u64,
}

#[derive(Serialize, JsonSchema)]
struct Proved {
    verdict: String,
    report: String,
    findings: Vec<Value>,
}

pub fn tool() -> Declared {
    declare(
        "prove",
        Effect::Plays,
        "Compare the checkout's working tree with its base, aiming at the changed lines. Get Markdown with the claims, \
         regressions, differences and lines never run. It reports progress.",
        run,
    )
}

async fn run(call: Call, asked: Asked) -> Result<Proved> {
    let config = &call.service.config;
    let shipped = Vec::from_iter(config.catalogue.iter().map(|(_, scenario)| Selected::shipped(scenario.clone())));
    let claim = |text: &String| match shipped.iter().find(|row| row.argument == *text) {
        Some(row) => Ok(row.clone()),
        None => Scenario::parse(text)
            .map(Selected::shipped)
            .map_err(|mistake| Error::Invalid(format!("`{text:.40}` is no shipped row, and as a scenario, {mistake}"))),
    };
    let claims = asked.scenarios.iter().map(claim).collect::<Result<_>>()?;
    let checkout = config.target.clone();
    let branch =
        tokio::task::spawn_blocking(move || Branch::of(checkout, asked.base.as_deref(), asked.prepare.as_deref()));
    let branch = branch.await.map_err(|error| Error::Harness(format!("the base broke: {error}")))??;
    let folder =
        tempfile::tempdir().map_err(|error| Error::Harness(format!("cannot make a temporary folder: {error}")))?;
    let (homes, time) =
        (["before", "after"].map(|side| folder.path().join(side)), asked.time.map_or(Plan::TIME, |time| time.0));
    let (invariants, timeout, binary) = (explore::Invariants::default(), config.timeout, config.binary.clone());
    let plan =
        Plan { branch, claims, shipped, time, seed: asked.seed, tours: true, invariants, timeout, binary, homes };
    let proof = with_progress(&call, move |tell, cancel| async move {
        let _homes = folder;
        prove::prove(
            &plan,
            &|progress| {
                if let Progress::Search(progress) = progress {
                    tell(progress)
                }
            },
            &cancel,
        )
        .await
    });
    let proof = proof.await??;
    if let Some(why) = proof.search.incomplete.as_ref().filter(|_| proof.search.walks == 0) {
        return Err(Error::Target(why.clone()));
    }
    let findings = proof.search.findings.iter().map(|finding| json!(finding)).collect();
    Ok(Proved { verdict: proof.conclusion().name().to_owned(), report: proved::markdown(&proof), findings })
}
