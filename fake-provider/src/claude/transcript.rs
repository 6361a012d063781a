//! The transcript under Claude Code's own folder. The Agent SDK reads and copies it without asking the program.

use std::{
    env,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use contracts::time;
use serde_json::{Value, json};

use super::{Conversation, VERSION, frames::with};

/// Claude Code cuts the name of a project's folder here.
const NAME_LENGTH: usize = 200;

#[derive(Default)]
pub struct Transcript {
    file: Option<File>,
    /// The uuid of the message that the next one follows.
    pub head: Option<String>,
    /// It has been deleted, or cannot be written.
    closed: bool,
}

pub fn config_folder() -> PathBuf {
    env::var_os("CLAUDE_CONFIG_DIR").map_or_else(|| env::home_dir().unwrap_or_default().join(".claude"), PathBuf::from)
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

/// The entries of a transcript, oldest first. A line that a crash cut short is passed over.
pub fn entries(path: &Path) -> Vec<Value> {
    let text = fs::read_to_string(path).unwrap_or_default();
    text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

impl Conversation {
    /// Adds a `user` or `assistant` frame. The turn can go on without it, so a failure is only reported.
    pub(super) fn transcribe(&self, frame: &Value) {
        let transcript = &mut self.state().transcript;
        if !self.output.persist || transcript.closed {
            return;
        }
        let uuid = frame["uuid"].as_str().map_or_else(crate::uuid, str::to_owned);
        let entry = json!({
            "parentUuid": transcript.head.replace(uuid.clone()), "isSidechain": false, "type": frame["type"],
            "message": frame["message"], "uuid": uuid, "timestamp": time::iso(time::now_ms()),
        });
        let session = json!({"userType": "external", "cwd": self.cwd, "sessionId": self.id, "version": VERSION});
        let line = self.host.link.mask(with(entry, session).to_string()) + "\n";
        if let Err(error) = self.append(&mut transcript.file, &line) {
            eprintln!("understudy: cannot write the transcript under {}: {error}", config_folder().display());
            transcript.closed = true;
        }
    }

    fn append(&self, file: &mut Option<File>, line: &str) -> io::Result<()> {
        if file.is_none() {
            let Some(new) = place(&self.cwd, &self.id) else { return Ok(()) };
            let path = self.resumed_transcript.as_ref().unwrap_or(&new);
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            *file = Some(File::options().create(true).append(true).open(path)?);
        }
        file.as_mut().map_or(Ok(()), |file| file.write_all(line.as_bytes()))
    }

    pub(super) fn delete_transcript(&self) {
        self.state().transcript = Transcript { closed: true, ..Transcript::default() };
        if let Some(path) = find(&self.cwd, &self.id) {
            let _ = fs::remove_file(path);
        }
    }
}
