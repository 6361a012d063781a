//! `understudy explore`.

use std::{
    fmt::Write,
    num::{NonZeroU64, NonZeroUsize},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use clap::Args;
use contracts::Provider;
use harness::{
    Error,
    explore::{self, Limit, Plan, Progress},
    report::{
        self, explored, lines,
        words::{self, one_line},
    },
    results::{Exploration, Finding, Part},
    run::{FINDINGS, write_whole},
    stage::Target,
};
use indicatif::ProgressBar;
use tokio_util::sync::CancellationToken;

use super::{
    Exit, Problem,
    arguments::{PREPARE_HELP, both, claim_out, default_target_help, period, read_invariants, target},
    print,
    publish::{point_at, write_all},
    terminal::{self, BOLD, harmless},
};

#[derive(Args)]
pub struct ExploreArgs {
    #[arg(long, value_name = "TARGET", conflicts_with_all = ["before", "after"], help = format!("The build in which to find broken invariants: {}", default_target_help()))]
    t3: Option<String>,
    /// Or the old build, to find what a change did. git:REV is that revision of --after
    #[arg(long, value_name = "TARGET", requires = "after")]
    before: Option<String>,
    /// The new build
    #[arg(long, value_name = "TARGET", requires = "before")]
    after: Option<String>,
    #[arg(long, value_name = "CMD", requires = "before", help = PREPARE_HELP)]
    prepare: Option<String>,
    /// Chooses the walks
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// Begin walks for this long; what they showed is then still shrunk
    #[arg(long = "for", value_name = "TIME", default_value = "5m", value_parser = period)]
    time: Duration,
    /// Or make this many walks
    #[arg(long, value_name = "N", conflicts_with = "time")]
    walks: Option<NonZeroU64>,
    /// Make only every Nth walk, from the Ith; `report` merges the results
    #[arg(long, value_name = "I/N")]
    shard: Option<Part>,
    /// The fakes to walk on, with commas
    #[arg(long, value_name = "P", value_delimiter = ',', default_values_t = Plan::PROVIDERS)]
    provider: Vec<Provider>,
    /// A file with invariants of your own, and the findings that are known
    #[arg(long, value_name = "FILE")]
    invariants: Option<PathBuf>,
    /// The folder for results: new, empty, or an earlier run's [default: a new one in understudy-out]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// How many walks go on at once
    #[arg(long, value_name = "N", default_value_t = NonZeroUsize::new(Plan::JOBS).unwrap_or(NonZeroUsize::MIN))]
    jobs: NonZeroUsize,
    /// The deadline of each wait; a server has twice as long to start
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = period)]
    timeout: Duration,
    /// Print result.json in place of the findings
    #[arg(long)]
    json: bool,
}

impl ExploreArgs {
    /// Checks every input, before anything is started or replaced.
    fn plan(&self) -> Result<Plan, Problem> {
        let invariants = read_invariants(self.invariants.as_deref())?;
        let mut targets = match (&self.before, &self.after) {
            (Some(before), Some(after)) => both(before, after, self.prepare.as_deref())?,
            _ => vec![target(self.t3.as_deref())?],
        };
        let is_first = |(place, provider): &(usize, &Provider)| !self.provider[..*place].contains(provider);
        Ok(Plan {
            change: Target::watch_change(&mut targets, false)?.map(Arc::new),
            aim: None,
            targets,
            providers: self.provider.iter().enumerate().filter(is_first).map(|(_, provider)| *provider).collect(),
            seed: self.seed,
            limit: self.walks.map_or(Limit::Time(self.time), |walks| Limit::Walks(walks.get())),
            shard: self.shard,
            invariants,
            jobs: self.jobs.get(),
            timeout: self.timeout,
            binary: std::env::current_exe()?,
        })
    }
}

/// Shows how far a search is.
pub struct Searching {
    bar: ProgressBar,
    tenths: AtomicU64,
}

impl Searching {
    pub fn new() -> Self {
        Self {
            bar: terminal::spinner("{spinner} {msg} ({elapsed})").with_message("starting"),
            tenths: AtomicU64::new(0),
        }
    }

    pub fn say(&self, message: &str) {
        if self.bar.is_hidden() {
            anstream::eprintln!("{}", one_line(message));
        }
        self.bar.set_message(one_line(message));
    }

    pub fn show(&self, progress: Progress) {
        match progress {
            Progress::Walked { walks, part, cases } => {
                let message = format!("{:.0}%: {walks} walks, {cases} being looked into", 100.0 * part);
                // Where there is no terminal, as in a CI log, a line for each tenth will do.
                match self.tenths.fetch_max((10.0 * part) as u64, Ordering::Relaxed) < (10.0 * part) as u64 {
                    true => self.say(&message),
                    false => self.bar.set_message(message),
                }
            }
            Progress::Found(finding) => {
                self.bar.suspend(|| anstream::eprintln!("found: {}", one_line(&explored::title(finding))))
            }
        }
    }
}

impl Drop for Searching {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

pub async fn explore(args: ExploreArgs, cancel: &CancellationToken) -> Result<Exit, Problem> {
    let plan = args.plan()?;
    let (out, searching) = (claim_out(args.out.as_deref(), &plan.targets)?, Searching::new());
    let search = explore::explore(&plan, &|progress| searching.show(progress), cancel).await;
    drop(searching);
    publish(&search, out.path(), args.json)
}

/// Prints and writes what there is, and gives the exit code. It prints first, since the disk may be full.
pub fn publish(search: &Exploration, out: &Path, prints_json: bool) -> Result<Exit, Problem> {
    let breakdown = search.incomplete.clone().filter(|_| !search.interrupted);
    if breakdown.is_none() || search.walks > 0 {
        let json = serde_json::to_string_pretty(search).map_err(std::io::Error::from)? + "\n";
        print(if prints_json { json.clone() } else { text(search, out) });
        write_whole(&out.join(report::RESULT), json)?;
        write_findings(search, &out.join(FINDINGS))?;
        write_all(explored::render(search)?, out)?;
        if !prints_json {
            point_at(out);
        }
    }
    breakdown.map_or(Ok(search.conclusion().into()), |why| Err(Error::Target(why).into()))
}

pub fn write_findings(search: &Exploration, folder: &Path) -> Result<(), Error> {
    for (finding, number) in search.findings.iter().zip(1..) {
        write_whole(&folder.join(format!("{number}.yaml")), &finding.yaml)?;
        if finding.yaml.contains(Finding::ATTACHMENT) {
            write_whole(&folder.join(Finding::ATTACHMENT), Finding::attachment())?;
        }
    }
    Ok(())
}

fn text(search: &Exploration, folder: &Path) -> String {
    let mut text = String::new();
    // Writing to a string cannot fail.
    let _ = write_text(&mut text, search, &format!("{}/", folder.display()));
    text
}

fn write_text(text: &mut String, search: &Exploration, folder: &str) -> std::fmt::Result {
    for (name, build) in explored::targets(search) {
        writeln!(text, "{BOLD}{:7}{BOLD:#} {}", format!("{name}:"), one_line(&build))?;
    }
    for (finding, number) in search.findings.iter().zip(1..) {
        writeln!(text, "\n{BOLD}{number}. {}{BOLD:#}", one_line(&explored::title(finding)))?;
        let steps = finding.yaml.lines().skip_while(|line| !line.starts_with("  - ")).map(str::to_owned);
        let rest = explored::notes(finding)
            .into_iter()
            .chain([format!("replay: {}", explored::replay(search, finding, folder))]);
        for line in [finding.saw.clone()].into_iter().chain(steps).chain(rest) {
            writeln!(text, "  {}", harmless(&line).replace('\n', "\n  "))?;
        }
    }
    let rest = explored::ledger(search);
    rest.first().map_or(Ok(()), |_| writeln!(text, "\n{BOLD}Seen, and no finding{BOLD:#}"))?;
    rest.iter().try_for_each(|line| writeln!(text, "  {}", one_line(line)))?;
    writeln!(text, "\n{BOLD}Covered{BOLD:#}")?;
    explored::coverage(&search.coverage).iter().try_for_each(|line| writeln!(text, "  {}", one_line(line)))?;
    lines::text(search.lines.as_ref()).iter().try_for_each(|line| writeln!(text, "  {}", one_line(line)))?;
    writeln!(text, "\n{BOLD}{}{BOLD:#} ({})", explored::headline(search), explored::totals(search))?;
    for caveat in explored::caveats(search) {
        writeln!(text, "{}", one_line(caveat.lines().next().unwrap_or_default()))?;
    }
    writeln!(text, "{BOLD}{}{BOLD:#}", words::conclusion(search.conclusion()))
}
