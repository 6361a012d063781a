//! The transcript under Claude Code's own folder. The Agent SDK reads and copies it without asking the program.

use std::{
    cell::OnceCell,
    collections::BTreeSet,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use contracts::time;
use serde_json::{Value, json};

use super::{Conversation, VERSION, config_folder, frames::with};

/// Claude Code cuts the name of a project's folder here.
const NAME_LENGTH: usize = 200;

#[derive(Default)]
pub struct Transcript {
    /// Where it is, if an earlier process began it.
    path: Option<PathBuf>,
    file: Option<File>,
    branch: OnceCell<String>,
    /// A title that was given before there was anything to name.
    title: Option<String>,
    /// The uuid of the message that the next one follows.
    pub head: Option<String>,
    /// It has been deleted, or cannot be written.
    closed: bool,
}

impl Transcript {
    pub fn at(path: Option<PathBuf>) -> Self {
        Self { path, ..Self::default() }
    }
}

/// The SDK makes the same name in JavaScript, hence UTF-16 and a hash of 32 bits.
fn project_name(cwd: &str) -> String {
    let plain = |unit: u16| char::from_u32(unit.into()).filter(char::is_ascii_alphanumeric).unwrap_or('-');
    let name: String = cwd.encode_utf16().map(plain).collect();
    if name.len() <= NAME_LENGTH {
        return name;
    }
    let hash = cwd.encode_utf16().fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    let rests = std::iter::successors(Some(hash.unsigned_abs()), |rest| Some(rest / 36).filter(|rest| *rest > 0));
    let digits: Vec<char> = rests.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
    format!("{}-{}", &name[..NAME_LENGTH], digits.iter().rev().collect::<String>())
}

/// An id comes from the host, and only a UUID is sure to name no other file.
fn file_name(id: &str) -> Option<String> {
    uuid::Uuid::try_parse(id).is_ok().then(|| format!("{id}.jsonl"))
}

/// Where a new transcript goes.
pub fn place(cwd: &str, id: &str) -> Option<PathBuf> {
    Some(config_folder().join("projects").join(project_name(cwd)).join(file_name(id)?))
}

/// A session's transcript, which a fork may have left in the folder of another project.
pub fn find(cwd: &str, id: &str) -> Option<PathBuf> {
    let name = file_name(id)?;
    place(cwd, id).filter(|path| path.exists()).or_else(|| {
        let projects = fs::read_dir(config_folder().join("projects")).ok()?;
        projects.flatten().map(|project| project.path().join(&name)).find(|path| path.exists())
    })
}

/// The ids of a folder's sessions.
pub fn newest_first(cwd: &str) -> impl Iterator<Item = String> {
    let files = fs::read_dir(config_folder().join("projects").join(project_name(cwd))).into_iter().flatten().flatten();
    let dated = |file: fs::DirEntry| {
        Some((file.metadata().ok()?.modified().ok()?, file.file_name().to_str()?.strip_suffix(".jsonl")?.to_owned()))
    };
    files.filter_map(dated).collect::<BTreeSet<_>>().into_iter().rev().map(|(_, id)| id)
}

/// The branch that is checked out. In a worktree `.git` is a file that names the folder with `HEAD`.
fn git_branch(cwd: &str) -> Option<String> {
    let root = Path::new(cwd).ancestors().find(|folder| folder.join(".git").exists())?;
    let link = fs::read_to_string(root.join(".git")).unwrap_or_default();
    let head =
        fs::read_to_string(root.join(link.trim().strip_prefix("gitdir: ").unwrap_or(".git")).join("HEAD")).ok()?;
    Some(head.trim().strip_prefix("ref: refs/heads/")?.to_owned())
}

/// The entries of a transcript, oldest first. A line that a crash cut short is passed over.
pub fn entries(path: &Path) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

impl Conversation {
    /// Adds a `user` or `assistant` frame.
    pub(super) fn transcribe(&self, frame: &Value) {
        if !self.output.persist {
            return;
        }
        let uuid = frame["uuid"].as_str().map_or_else(crate::uuid, str::to_owned);
        let mut message = frame["message"].clone();
        if frame["type"] == "assistant" && message["stop_reason"].is_null() {
            // Claude Code writes a reply once it is over. The fake writes each block at once, and goes by that alone.
            let reason = if message["content"][0]["type"] == "tool_use" { "tool_use" } else { "end_turn" };
            let usage = with(super::result::usage(), message["usage"].take());
            message = with(message, json!({"stop_reason": reason, "stop_details": null, "usage": usage}));
            json_patch::merge(&mut message, &json!({"context_management": null}));
        }
        let (parent, branch, title) = {
            let transcript = &mut self.state().transcript;
            let branch = transcript.branch.get_or_init(|| git_branch(&self.cwd).unwrap_or("HEAD".into())).clone();
            (transcript.head.replace(uuid.clone()), branch, transcript.title.take())
        };
        self.add_entry(json!({
            "parentUuid": parent, "isSidechain": false, "type": frame["type"], "message": message, "uuid": uuid,
            "timestamp": time::iso(time::now_ms()), "userType": "external", "cwd": self.cwd, "version": VERSION,
            "gitBranch": branch,
        }));
        title.into_iter().for_each(|title| self.add_entry(json!({"type": "custom-title", "customTitle": title})));
    }

    /// A list of sessions shows the start of this, for one that has no title.
    pub(super) fn note_last_prompt(&self, text: &str) {
        let line = text.replace('\n', " ").trim().chars().take(200).collect::<String>();
        self.add_entry(json!({"type": "last-prompt", "lastPrompt": line}));
    }

    /// Gives the session a title, and says so in a frame with these further fields.
    pub(super) fn name(&self, title: &str, fields: Value) {
        if self.state().transcript.head.is_some() {
            self.add_entry(json!({"type": "custom-title", "customTitle": title}));
        } else {
            self.state().transcript.title = Some(title.to_owned());
        }
        self.emit(with(json!({"type": "system", "subtype": "session_title_changed", "title": title}), fields));
    }

    /// The turn can go on without it, so a failure is only reported.
    fn add_entry(&self, entry: Value) {
        let id = self.id();
        let transcript = &mut self.state().transcript;
        if !self.output.persist || transcript.closed {
            return;
        }
        let line = self.host.link.mask(with(entry, json!({"sessionId": id})).to_string()) + "\n";
        let mut append = || -> io::Result<()> {
            if transcript.file.is_none() {
                let Some(path) = transcript.path.clone().or_else(|| place(&self.cwd, &id)) else { return Ok(()) };
                path.parent().map_or(Ok(()), fs::create_dir_all)?;
                transcript.file = Some(File::options().create(true).append(true).open(path)?);
            }
            transcript.file.as_mut().map_or(Ok(()), |file| file.write_all(line.as_bytes()))
        };
        if let Err(error) = append() {
            eprintln!("understudy: cannot write the transcript under {}: {error}", config_folder().display());
            transcript.closed = true;
        }
    }

    pub(super) fn move_transcript(&self, old_id: &str) {
        if let Some((old, new)) = find(&self.cwd, old_id).zip(place(&self.cwd, &self.id())) {
            self.state().transcript.path = Some(if fs::rename(&old, &new).is_ok() { new } else { old });
        }
    }

    pub(super) fn delete_transcript(&self) {
        self.state().transcript = Transcript { closed: true, ..Transcript::default() };
        if let Some(path) = find(&self.cwd, &self.id()) {
            let _ = fs::remove_file(path);
        }
    }
}
