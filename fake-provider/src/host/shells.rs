//! Real shells, each in a session of its own as the real programs start them, so that they can be orphaned.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    process::Stdio,
    sync::{Arc, Mutex, Once},
    time::Duration,
};

use contracts::lock;
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use tokio::process::{Child, Command};

/// How much of a shell's output is reported.
const OUTPUT_BYTES: u64 = 1 << 20;

/// A provider that is killed leaves its output files. One that has not been written to for this long is taken as such.
const STALE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

type Live = Arc<Mutex<BTreeMap<String, Pid>>>;

pub struct Shells {
    folder: PathBuf,
    live: Live,
    /// The output files that are still there. Hosts are told of a background shell's, and may read it after its end.
    files: Mutex<BTreeSet<PathBuf>>,
    swept: Once,
}

#[derive(Clone, Debug)]
pub struct Started {
    /// `sh_…`, unique among all processes.
    pub id: String,
    pub pid: u32,
    /// Milliseconds since the Unix epoch.
    pub at: u64,
    /// Where both of its output streams go. A pipe would break when the provider is killed.
    pub output_file: PathBuf,
}

#[derive(Clone, Debug)]
pub struct ShellEnd {
    /// `None` if a signal ended it.
    pub exit_code: Option<i32>,
    pub output: String,
    /// Whether the provider itself killed it.
    pub stopped: bool,
}

pub struct Running {
    pub started: Started,
    child: Child,
    live: Live,
}

impl Shells {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, live: Live::default(), files: Mutex::default(), swept: Once::new() }
    }

    pub fn start(
        &self,
        command: &str,
        cwd: &Path,
        env: &BTreeMap<String, String>,
        dies_with_us: bool,
    ) -> io::Result<Running> {
        let id = format!("sh_{}", &crate::hex_id()[..12]);
        fs::create_dir_all(&self.folder)?;
        self.swept.call_once(|| self.remove_stale_output());
        let output_file = self.folder.join(format!("{id}.out"));
        let output = File::create(&output_file)?;
        lock(&self.files).insert(output_file.clone());
        let mut shell = Command::new("bash");
        shell.arg("-c").arg(command).current_dir(cwd).stdin(Stdio::null()).stderr(output.try_clone()?).stdout(output);
        detach(shell.envs(env), dies_with_us);
        let child = shell.spawn()?;
        let pid = child.id().ok_or_else(|| io::Error::other("the shell has no pid"))?;
        lock(&self.live).insert(id.clone(), Pid::from_raw(pid as i32));
        let started = Started { id, pid, at: contracts::time::now_ms(), output_file };
        Ok(Running { started, child, live: self.live.clone() })
    }

    /// Kills a shell and its children. Returns whether it was running.
    pub fn kill(&self, id: &str) -> bool {
        lock(&self.live).remove(id).is_some_and(|group| killpg(group, Signal::SIGKILL).is_ok())
    }

    pub fn remove_output(&self, shell: &Started) {
        lock(&self.files).remove(&shell.output_file);
        let _ = fs::remove_file(&shell.output_file);
    }

    /// The process is about to end: kills every shell, and removes all output.
    pub fn close(&self) {
        for group in std::mem::take(&mut *lock(&self.live)).into_values() {
            let _ = killpg(group, Signal::SIGKILL);
        }
        for file in std::mem::take(&mut *lock(&self.files)) {
            let _ = fs::remove_file(file);
        }
    }

    fn remove_stale_output(&self) {
        let age = |file: &fs::DirEntry| file.metadata().ok()?.modified().ok()?.elapsed().ok();
        for file in fs::read_dir(&self.folder).into_iter().flatten().flatten().filter(|file| age(file) > Some(STALE)) {
            let _ = fs::remove_file(file.path());
        }
    }
}

#[expect(unsafe_code, reason = "std has no safe way to start a child in a new session")]
#[cfg_attr(not(target_os = "linux"), expect(unused_variables, reason = "only Linux ends a child with its parent"))]
fn detach(shell: &mut Command, dies_with_us: bool) {
    let in_child = move || {
        nix::unistd::setsid()?;
        #[cfg(target_os = "linux")]
        if dies_with_us {
            nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
        }
        Ok(())
    };
    // SAFETY: both calls are async-signal-safe and allocate nothing.
    unsafe { shell.pre_exec(in_child) };
}

impl Running {
    /// Waits for the shell's end. It can be cancelled and called again.
    pub async fn wait(&mut self) -> ShellEnd {
        let exit_code = self.child.wait().await.ok().and_then(|status| status.code());
        let stopped = lock(&self.live).remove(&self.started.id).is_none();
        let mut output = Vec::new();
        // A script may have deleted the file, and then there is no output to report.
        let _ = File::open(&self.started.output_file).and_then(|file| file.take(OUTPUT_BYTES).read_to_end(&mut output));
        ShellEnd { exit_code, output: String::from_utf8_lossy(&output).into_owned(), stopped }
    }
}
