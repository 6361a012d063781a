//! `understudy prove`.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use clap::Args;
use harness::{
    Error,
    prove::{self, Branch, Plan, Progress},
    report::{
        self, explored, lines, proved,
        words::{self, one_line},
    },
    results::Proof,
    run::{self, FINDINGS, OutDir, Selected, write_whole},
    stage::Target,
};
use tokio_util::sync::CancellationToken;

use super::{
    Exit, Problem,
    arguments::{period, read_invariants},
    catalogue,
    explore::{Searching, write_findings},
    print,
    publish::{point_at, write_all, write_pictures},
    terminal::{BOLD, harmless},
};

#[derive(Args)]
pub struct ProveArgs {
    /// Your claims: rows, suites, files or folders that must fail on the base and pass on your branch
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    /// An installed T3 checkout. Its working tree is the new build [default: the one that this folder is in]
    #[arg(long, value_name = "DIR")]
    t3: Option<String>,
    /// The old build [default: the merge base with the main branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Your command that installs a checkout and builds its web app. It runs once for each side that needs it, in the cache
    #[arg(long, value_name = "CMD")]
    prepare: Option<String>,
    /// Begin rows and walks for this long; what they showed is then still shrunk
    #[arg(long = "for", value_name = "TIME", default_value = "5m", value_parser = period)]
    time: Duration,
    /// Chooses the walks
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// A file with invariants of your own, and the findings that are known
    #[arg(long, value_name = "FILE")]
    invariants: Option<PathBuf>,
    /// The folder for results: new, empty, or an earlier run's [default: a new one in the cache]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The deadline of each wait; a server has twice as long to start
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = period)]
    timeout: Duration,
    /// Do not look at the interface, though the web app has changed
    #[arg(long)]
    no_tour: bool,
    /// Print result.json in place of the report
    #[arg(long)]
    json: bool,
}

pub async fn prove(args: ProveArgs, cancel: &CancellationToken) -> Result<Exit, Problem> {
    let claims = if args.scenarios.is_empty() { Vec::new() } else { catalogue::select(&args.scenarios)? };
    let invariants = read_invariants(args.invariants.as_deref())?;
    let checkout = Target::find(&args.t3.unwrap_or_else(Target::nearby))?;
    if checkout.is_builtin() {
        return Err(Problem::bad_input("`prove` needs a T3 checkout. Run it inside one, or name one with --t3"));
    }
    let searching = Searching::new();
    searching.say(if args.prepare.is_some() {
        "setting up the base with --prepare, unless that is done"
    } else {
        "making the base"
    });
    let branch = Branch::of(checkout, args.base.as_deref(), args.prepare.as_deref())?;
    let out = OutDir::claim_aside(args.out.as_deref())?;
    let shipped = catalogue::shipped()?.into_iter().map(|(_, scenario)| Selected::shipped(scenario)).collect();
    let (homes, binary) = (["before", "after"].map(|side| out.homes(side)), std::env::current_exe()?);
    let plan = Plan {
        branch,
        claims,
        shipped,
        time: args.time,
        seed: args.seed,
        tours: !args.no_tour,
        invariants,
        timeout: args.timeout,
        binary,
        homes,
    };
    let show = |progress: Progress| match progress {
        Progress::Rows(target, run::Progress::Finished(row)) => {
            searching.say(&format!("{target}: {}: {}", words::label(row), row.verdict.name()))
        }
        Progress::Rows(..) => {}
        Progress::Search(progress) => searching.show(progress),
    };
    let proof = prove::prove(&plan, &show, cancel).await;
    drop(searching);
    let proof = proof?;
    let exit = publish(&proof, out.path(), args.json);
    // A finding that a row showed has that row for its scenario, and so needs its files.
    for file in plan.claims.iter().chain(&plan.shipped).flat_map(|row| row.scenario.attachments()) {
        let is_used =
            proof.search.findings.iter().any(|finding| finding.row.is_some() && finding.yaml.contains(&file.path));
        let path = out.path().join(FINDINGS).join(&file.path);
        if let Some(bytes) = file.bytes.as_ref().filter(|_| is_used && !file.path.contains('/') && !path.exists()) {
            write_whole(&path, bytes)?;
        }
    }
    exit
}

/// Prints and writes what there is, and gives the exit code. It prints first, since the disk may be full.
fn publish(proof: &Proof, out: &Path, prints_json: bool) -> Result<Exit, Problem> {
    let breakdown = proof.search.incomplete.clone().filter(|_| !proof.search.interrupted);
    if breakdown.is_none() || proof.search.walks > 0 || proof.comparisons().any(|rows| !rows.before.rows.is_empty()) {
        let json = serde_json::to_string_pretty(proof).map_err(std::io::Error::from)? + "\n";
        print(if prints_json { json.clone() } else { text(proof, &format!("{}/", out.display())) });
        write_whole(&out.join(report::RESULT), json)?;
        write_findings(&proof.search, &out.join(FINDINGS))?;
        write_pictures(&proved::pairs(proof), out)?;
        write_all(proved::render(proof)?, out)?;
        if !prints_json {
            point_at(out);
        }
    }
    breakdown.map_or(Ok(proof.conclusion().into()), |why| Err(Error::Target(why).into()))
}

fn text(proof: &Proof, folder: &str) -> String {
    let bold = |line: &str| format!("{BOLD}{}{BOLD:#}", one_line(line));
    let mut all = Vec::from_iter(
        explored::targets(&proof.search)
            .iter()
            .map(|(name, build)| format!("{} {}", bold(&format!("{:7}", format!("{name}:"))), one_line(build))),
    );
    for (title, items) in proved::sections(proof, folder) {
        all.push(format!("\n{}", bold(title)));
        for item in items {
            all.push(format!("\n  {}", bold(&item.title)));
            all.extend(item.text().iter().map(|line| format!("  {}", harmless(line).replace('\n', "\n  "))));
        }
    }
    all.push(String::new());
    all.extend(lines::text(proof.search.lines.as_ref()).iter().skip(1).map(|line| one_line(line)));
    all.extend(proved::caveats(proof).iter().map(|caveat| one_line(caveat.lines().next().unwrap_or_default())));
    all.extend([proved::effort(proof), bold(&proved::headline(proof)), bold(&words::conclusion(proof.conclusion()))]);
    all.join("\n") + "\n"
}
