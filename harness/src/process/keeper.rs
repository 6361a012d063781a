//! The keeper's own process.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, Write},
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Command, Stdio},
    time::Duration,
};

use nix::{
    sys::{
        signal::{Signal, kill},
        wait::{WaitPidFlag, WaitStatus, waitpid},
    },
    unistd::Pid,
};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    signal::unix::{self, SignalKind, signal},
    time::{Instant, interval, timeout},
};

use super::{
    Ended, Launch, Notice, Request,
    native::{SYSTEM, children_of},
    strays::Strays,
};

/// How long a process has between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(500);

/// Starts what it is told to until its input ends. Then it ends every descendant and removes the `leftovers` folders.
pub fn keep(leftovers: &[PathBuf]) -> io::Result<()> {
    let mut strays = (!SYSTEM.adopt_orphans()?).then(Strays::new);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let kept = runtime.block_on(async {
        let mut child_ended = signal(SignalKind::child())?;
        let obeyed = obey(&mut child_ended, &mut strays).await;
        sweep(&mut child_ended, &mut strays).await;
        obeyed
    });
    for folder in leftovers {
        let _ = fs::remove_dir_all(folder);
    }
    // After a signal, a read of the input is still pending.
    runtime.shutdown_background();
    kept
}

async fn obey(child_ended: &mut unix::Signal, strays: &mut Option<Strays>) -> io::Result<()> {
    let (mut term, mut hangup) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
    let mut requests = BufReader::new(tokio::io::stdin()).lines();
    let (mut children, mut glance) = (BTreeMap::new(), interval(Strays::INTERVAL));
    loop {
        tokio::select! {
            line = requests.next_line() => {
                let Some(line) = line? else { return Ok(()) };
                match serde_json::from_str(&line)? {
                    Request::Start(child, launch) => match start(&launch, strays.as_ref().map(Strays::variable)) {
                        Ok(pid) => {
                            children.insert(Pid::from_raw(pid as i32), child);
                            tell(&Notice::Started(child, pid))?;
                        }
                        Err(error) => {
                            let how = format!("could not be started ({}: {error})", launch.program.display());
                            tell(&Notice::Ended(Ended { child, success: false, how }))?;
                        }
                    },
                    Request::Signal(child, number) => {
                        // An unreaped child's pid cannot have been reused.
                        if let Some((&pid, _)) = children.iter().find(|(_, id)| **id == child) {
                            kill(pid, Signal::try_from(number)?)?;
                        }
                    }
                }
            }
            _ = child_ended.recv() => {
                while let Ok(Some((pid, success, how))) = reap() {
                    if let Some(child) = children.remove(&pid) {
                        tell(&Notice::Ended(Ended { child, success, how }))?;
                    }
                }
            }
            _ = glance.tick(), if strays.is_some() => strays.iter_mut().for_each(Strays::look),
            _ = term.recv() => return Ok(()),
            _ = hangup.recv() => return Ok(()),
        }
    }
}

fn tell(notice: &Notice) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(notice)?)
}

fn start(launch: &Launch, mark: Option<(&str, &str)>) -> io::Result<u32> {
    let log = File::options().create(true).append(true).open(&launch.log)?;
    let (input, mut writer) = io::pipe()?;
    writer.write_all(launch.input.as_bytes())?;
    let child = Command::new(&launch.program)
        .args(&launch.args)
        .env_clear()
        .envs(launch.env.iter().cloned())
        .envs(mark)
        .current_dir(&launch.cwd)
        .stdin(Stdio::from(input))
        .stderr(log.try_clone()?)
        .stdout(log)
        .process_group(0)
        .spawn()?;
    Ok(child.id())
}

/// One child that has ended, if any has. An error means that there is no child at all.
fn reap() -> nix::Result<Option<(Pid, bool, String)>> {
    Ok(match waitpid(None, Some(WaitPidFlag::WNOHANG))? {
        WaitStatus::Exited(pid, code) => Some((pid, code == 0, format!("exited with code {code}"))),
        WaitStatus::Signaled(pid, signal, _) => Some((pid, false, format!("was ended by {signal}"))),
        _ => None,
    })
}

/// Ends the children, whose own children then become ours, or else the strays, until there are none.
async fn sweep(child_ended: &mut unix::Signal, strays: &mut Option<Strays>) {
    let deadline = Instant::now() + GRACE;
    let mut warned = BTreeSet::new();
    loop {
        let has_children = match reap() {
            Ok(Some(_)) => continue,
            reaped => reaped.is_ok(),
        };
        let living = match strays {
            Some(strays) => strays.find().iter().map(|stray| stray.pid).collect(),
            None if has_children => children_of(std::process::id()),
            None => Vec::new(),
        };
        if !has_children && living.is_empty() {
            return;
        }
        for pid in living.into_iter().map(|pid| Pid::from_raw(pid as i32)) {
            if Instant::now() >= deadline {
                let _ = kill(pid, Signal::SIGKILL);
            } else if warned.insert(pid) {
                let _ = kill(pid, Signal::SIGTERM);
            }
        }
        // Adopting an orphan raises no signal, so look again soon even without one.
        let _ = timeout(Duration::from_millis(50), child_ended.recv()).await;
    }
}
