//! `--watch`: a round on every save, on the same server for as long as the target's source stays the same.
//!
//! It looks at the files in turn. A checkout has more folders than a system's watcher takes by default.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use contracts::rules::ambient_path;
use harness::{driver::new_id, stage::Fingerprint};
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use walkdir::{DirEntry, WalkDir};

use super::{
    Exit, Problem,
    arguments::claim_out,
    catalogue::is_yaml,
    job::{Job, Round, Side},
    publish::publish,
};

const SCENARIO_INTERVAL: Duration = Duration::from_millis(50);
/// The source is looked at so seldom that this takes at most one part in so many of the time.
const SOURCE_REST: u32 = 20;

/// The user's own files.
struct Inputs {
    /// Files, and folders of scenarios.
    roots: Vec<PathBuf>,
    /// The folders in which an attachment that a scenario lacks may yet be saved.
    awaited: Vec<PathBuf>,
}

impl Inputs {
    fn of(job: &impl Job) -> Self {
        let roots: Vec<_> = job.common().scenarios.iter().map(PathBuf::from).chain(ambient_path()).collect();
        let mut inputs = Self { roots, awaited: Vec::new() };
        match job.plan() {
            Ok(plan) => inputs.roots.extend(plan.scenarios.iter().flat_map(|selected| {
                selected.scenario.attachments().map(|file| Path::new(&selected.argument).with_file_name(&file.path))
            })),
            Err(_) => inputs.awaited = inputs.files().iter().map(|file| file.with_file_name(".")).collect(),
        }
        inputs
    }

    fn files(&self) -> Vec<PathBuf> {
        let is_visible = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
        let is_input = |entry: &DirEntry| entry.file_type().is_file() && (entry.depth() == 0 || is_yaml(entry.path()));
        let below =
            |root| WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_visible);
        self.roots.iter().flat_map(below).flatten().filter(is_input).map(DirEntry::into_path).collect()
    }

    fn state(&self) -> String {
        let mut all = Fingerprint::default();
        self.files().iter().chain(&self.awaited).for_each(|file| all.stamp(file));
        all.finish()
    }
}

pub async fn watch<J: Job>(job: &J, cancel: &CancellationToken) -> Result<Exit, Problem> {
    let targets = job.targets()?;
    let (out, own) = (claim_out(job.common().out.as_deref(), &targets)?, new_id());
    let mut sides = Side::all::<J>(targets);
    while !cancel.is_cancelled() {
        // All states are taken before anything is read, so that no save is missed.
        let inputs = Inputs::of(job);
        let seen = inputs.state();
        let except: HashSet<_> = inputs.files().iter().flat_map(fs::canonicalize).collect();
        let source = |side: &Side| Some(format!("{own} {}", side.target.source_state(&except)));
        for side in &mut sides {
            let state = source(side);
            if side.watched != state {
                side.watched = state;
                side.target.renew_interface();
                let _ = side.warm.close().await.map_err(|error| Problem::from(error).report());
            }
        }
        out.clear_reports();

        let outdated = cancel.child_token();
        let looking = outdated.run_until_cancelled(async {
            saved(&inputs, &seen, || sides.iter().any(|side| side.watched != source(side))).await;
            outdated.cancel();
        });
        let running = async {
            let round = async {
                let file = job.run(&Round { plan: &job.plan()?, sides: &sides, out: &out }, &outdated).await?;
                let is_wanted = cancel.is_cancelled() || !outdated.is_cancelled();
                is_wanted.then(|| publish(&file, out.path(), job.common().json)).transpose()
            };
            let _ = round.await.map_err(Problem::report);
            if !outdated.is_cancelled() {
                anstream::eprintln!("Watching for a save. Ctrl-C ends.");
            }
        };
        tokio::join!(looking, running);
    }
    let mut closed = Ok(());
    for side in &sides {
        closed = closed.and(side.warm.close().await);
    }
    Ok(closed.map(|()| Exit::Interrupted)?)
}

/// Returns once something has been saved, and the user's own files have stopped changing.
async fn saved(inputs: &Inputs, seen: &str, has_new_source: impl Fn() -> bool) {
    let mut due = Instant::now() + 10 * SCENARIO_INTERVAL;
    let mut state = seen.to_owned();
    loop {
        sleep(SCENARIO_INTERVAL).await;
        let earlier = std::mem::replace(&mut state, inputs.state());
        let started = Instant::now();
        if state != seen && state == earlier || started > due && has_new_source() {
            return;
        }
        due = if started > due { Instant::now() + started.elapsed() * SOURCE_REST } else { due };
    }
}
