//! The search, as a tool.

use std::{num::NonZeroU64, time::Duration};

use contracts::{Provider, time::Period};
use harness::{
    Error, Result,
    explore::{self, Invariants, Limit, Plan, Progress},
    report::{explored, lines},
    stage::Target,
};
use rmcp::model::ProgressNotificationParam;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{Call, Declared, Effect, declare};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Search {
    /// An older build, to find what differs from it.
    before: Option<String>,
    /// Chooses the walks.
    #[serde(default)]
    seed: u64,
    /// How long to begin walks for. The default is 2m.
    #[serde(rename = "for")]
    time: Option<Period>,
    /// Or how many to make.
    walks: Option<NonZeroU64>,
    /// The text of a file of invariants.
    invariants: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Searched {
    summary: String,
    findings: Vec<Value>,
    covered: Vec<String>,
}

pub fn tool() -> Declared {
    declare(
        "explore",
        Effect::Plays,
        "Walk at random on servers of its own, and get each broken invariant, or each difference from `before`, as a \
         short scenario. It reports progress.",
        run,
    )
}

async fn run(call: Call, search: Search) -> Result<Searched> {
    let config = &call.service.config;
    let invariants = search.invariants.as_deref().map(Invariants::parse).transpose();
    let before = search.before.as_deref().map(|before| config.target.older(before, None)).transpose()?;
    let after = config.target.clone();
    let mut targets = before.map_or(vec![after.clone()], |before| Target::pair(before, after, None).into());
    let plan = Plan {
        change: Target::watch_change(&mut targets, false)?.map(Into::into),
        aim: None,
        targets,
        providers: config.provider.map_or(Plan::PROVIDERS.into(), |provider: Provider| vec![provider]),
        seed: search.seed,
        limit: match (search.time, search.walks) {
            (Some(_), Some(_)) => return Err(Error::Invalid("give `for` or `walks`, not both".into())),
            (_, Some(walks)) => Limit::Walks(walks.get()),
            (time, None) => Limit::Time(time.map_or(Duration::from_secs(120), |time| time.0)),
        },
        invariants: invariants
            .map_err(|mistake| Error::Invalid(format!("in `invariants`, {mistake}")))?
            .unwrap_or_default(),
        shard: None,
        jobs: Plan::JOBS,
        timeout: config.timeout,
        binary: config.binary.clone(),
    };
    let found =
        with_progress(&call, move |tell, cancel| async move { explore::explore(&plan, &tell, &cancel).await }).await?;
    if let Some(why) = found.incomplete.as_ref().filter(|_| found.walks == 0) {
        return Err(Error::Target(why.clone()));
    }
    Ok(Searched {
        summary: [vec![explored::headline(&found), explored::totals(&found)], explored::caveats(&found)]
            .concat()
            .join(". "),
        findings: found.findings.iter().map(|finding| json!(finding)).collect(),
        covered: [explored::coverage(&found.coverage), explored::ledger(&found), lines::text(found.lines.as_ref())]
            .concat(),
    })
}

/// Runs a search in a task of its own, so that its servers are shut down even if this future is dropped. What it tells goes
/// to the caller.
pub(super) async fn with_progress<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
    call: &Call,
    search: impl FnOnce(Box<dyn Fn(Progress) + Send + Sync>, CancellationToken) -> F,
) -> Result<T> {
    let ((reports, mut reported), cancel) = (mpsc::unbounded_channel(), call.service.closing.child_token());
    let _cancels = cancel.clone().drop_guard();
    let tell = move |progress: Progress| {
        if let Progress::Walked { walks, part, .. } = progress {
            let _ = reports.send((walks, part));
        }
    };
    let (searching, mut told) = (call.service.chores.spawn(search(Box::new(tell), cancel)), 0);
    while let Some((walks, part)) = reported.recv().await {
        // Progress must grow with each report.
        if let Some(token) =
            call.context.meta.get_progress_token().filter(|_| std::mem::replace(&mut told, walks) < walks)
        {
            let report = ProgressNotificationParam::new(token, walks as f64);
            let _ = call.context.peer.notify_progress(report.with_message(format!("{:.0}%", 100.0 * part))).await;
        }
    }
    searching.await.map_err(|error| Error::Harness(format!("the search broke: {error}")))
}
