//! Whole scenarios: listing, running and exporting them.

use std::sync::Arc;

use contracts::{Provider, yaml};
use harness::{
    Error, Result,
    results::Row,
    run::{Search, run_on},
    scenario::{Heading, Scenario, export},
    stage::Stage,
    verdict::{Check, Verdict},
};
use rmcp::model::ProgressNotificationParam;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::mpsc;

use super::{Call, Declared, Effect, declare};
use crate::service::Service;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

#[derive(Serialize, JsonSchema)]
struct Listing {
    scenarios: Vec<Listed>,
}

#[derive(Serialize, JsonSchema)]
struct Listed {
    id: String,
    suite: &'static str,
    title: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Choice {
    /// Ids or suites from list_scenarios, such as `R2` or `matrix`.
    #[serde(default)]
    scenarios: Vec<String>,
    /// A scenario's text, such as export_scenario gives.
    yaml: Option<String>,
    /// The fake to run them on. The default is the one chosen with `--provider`.
    provider: Option<Provider>,
}

#[derive(Serialize, JsonSchema)]
struct Ran {
    /// `builtin` or `t3`.
    target: &'static str,
    rows: Vec<BriefRow>,
}

#[derive(Serialize, JsonSchema)]
struct BriefRow {
    id: String,
    provider: Provider,
    /// The fakes that its threads really ran on.
    ran_on: Vec<Provider>,
    verdict: Verdict,
    /// Why it did not pass.
    reason: Option<String>,
    seconds: f64,
    /// The values that were judged. Equal runs give equal values.
    observed: Map<String, Value>,
    /// The checks that did not pass.
    checks: Vec<Check>,
    /// What went wrong without failing it.
    remarks: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Export {
    /// The scenario's id: letters, digits, `-`, `_` and `.`. The default is `exported`.
    id: Option<String>,
    /// What it proves, in a line.
    title: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Exported {
    /// The text of a scenario file.
    yaml: String,
}

pub fn tools() -> Vec<Declared> {
    vec![
        declare(
            "list_scenarios",
            Effect::Looks,
            "List the shipped scenarios, for run_scenario.",
            |call, Nothing {}| async move {
                let listed = call.service.config.catalogue.iter().map(|(suite, scenario)| Listed {
                    id: scenario.id.clone(),
                    suite,
                    title: scenario.title.clone(),
                });
                Ok(Listing { scenarios: listed.collect() })
            },
        ),
        declare(
            "run_scenario",
            Effect::Plays,
            "Run shipped scenarios, or one given as YAML, and get each one's verdict and observations. They use \
             threads of their own, and one that restarts or reconfigures the server gets a server of its own. \
             It reports progress. A row that fails is a result, not an error.",
            run,
        ),
        declare(
            "export_scenario",
            Effect::Looks,
            "Get everything that has been done so far, by every client, as the YAML of a scenario that replays it. \
             It expects what observe_thread saw and each refusal, and a wait that expired fails it. Save it for \
             `understudy run FILE`, or give it to run_scenario.",
            |call, Export { id, title }| async move {
                let (id, patience) = (id.unwrap_or_else(|| "exported".into()), call.service.config.timeout);
                let heading = Heading { id, title, settings: Map::new(), patience };
                let yaml = call.director().await?.history(|history| export(history, heading))?;
                let caveat = call
                    .service
                    .caveat()
                    .map(|caveat| format!("# Exported from {}. {caveat}\n", call.service.config.target));
                Ok(Exported { yaml: yaml + &caveat.unwrap_or_default() })
            },
        ),
    ]
}

impl Choice {
    fn select(&self, catalogue: &[(&'static str, Scenario)]) -> Result<Vec<Scenario>> {
        let names = |(suite, scenario): &(&str, Scenario), word: &String| suite == word || scenario.id == *word;
        if let Some(word) = self.scenarios.iter().find(|word| !catalogue.iter().any(|shipped| names(shipped, word))) {
            let mut known: Vec<&str> = catalogue.iter().map(|(suite, _)| *suite).collect();
            known.dedup();
            known.extend(catalogue.iter().map(|(_, scenario)| scenario.id.as_str()));
            return Err(Error::Invalid(yaml::unknown("scenario", word, known)));
        }
        let inline = self.yaml.as_deref().map(Scenario::parse).transpose();
        let inline = inline.map_err(|mistake| Error::Invalid(format!("in `yaml`, {mistake}")))?;
        let shipped = catalogue.iter().filter(|shipped| self.scenarios.iter().any(|word| names(shipped, word)));
        let selected: Vec<_> = shipped.map(|(_, scenario)| scenario.clone()).chain(inline).collect();
        if selected.is_empty() {
            return Err(Error::Invalid("give `scenarios`, or a scenario's text as `yaml`".into()));
        }
        Ok(selected)
    }
}

async fn run(call: Call, choice: Choice) -> Result<Ran> {
    let config = &call.service.config;
    let (scenarios, provider) = (choice.select(&config.catalogue)?, choice.provider.or(config.provider));
    let (steps, mut taken) = mpsc::unbounded_channel();
    let running = async {
        // Moved in, so that the reports end when the run does.
        let steps = steps;
        let mut rows = Vec::new();
        for (done, scenario) in scenarios.iter().enumerate() {
            let on_step = |step: usize, of: usize, words: &str| {
                let _ = steps.send((done as f64 + step as f64 / of as f64, format!("{}: {words}", scenario.id)));
            };
            rows.push(run_one(&call.service, scenario, provider, on_step).await?.into());
        }
        Ok(Ran { target: if config.target.is_builtin() { "builtin" } else { "t3" }, rows })
    };
    let reporting = async {
        while let Some((progress, words)) = taken.recv().await
            && let Some(token) = call.context.meta.get_progress_token()
        {
            let report = ProgressNotificationParam::new(token, progress).with_total(scenarios.len() as f64);
            // A client that has gone is noticed by the call's cancellation.
            let _ = call.context.peer.notify_progress(report.with_message(words)).await;
        }
    };
    tokio::join!(running, reporting).0
}

async fn run_one(
    service: &Service,
    scenario: &Scenario,
    provider: Option<Provider>,
    on_step: impl Fn(usize, usize, &str),
) -> Result<Row> {
    let shared = service.director().await?.stage().clone();
    let on = |stage: Arc<Stage>| async move { run_on(&stage, scenario, provider, &Search::default(), on_step).await };
    if scenario.runs_alone(provider.unwrap_or_default(), service.config.rules.as_ref()) || shared.is_on_older_build() {
        service.with_own_stage(scenario, provider.unwrap_or_default(), on).await
    } else {
        on(shared).await
    }
}

impl From<Row> for BriefRow {
    fn from(Row { id, provider, ran_on, verdict, reason, seconds, observed, mut checks, remarks, .. }: Row) -> Self {
        checks.retain(|check| check.verdict != Verdict::Pass);
        Self { id, provider, ran_on: ran_on.into_iter().collect(), verdict, reason, seconds, observed, checks, remarks }
    }
}
