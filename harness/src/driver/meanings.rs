//! What T3's names mean, where its schemas do not say: which text is an id or a path, and which call leaves the row.

use std::sync::LazyLock;

use regex::Regex;

/// The names that a walk leaves out, and why.
const LEFT_OUT: [(&str, &str); 6] = [
    (
        r"cloud|relay|tailscale|ssh|slack|linear|github|webhook|e?mail|pull_?Requests?|^source_?Control|\b(pull|push|fetch|clone|publish)\b|StackedAction|usage|download|registry|marketplace",
        "it can reach the network",
    ),
    (
        r"install|update(Provider|Server)|upgrade|login|logout|auth|token|credential|secret",
        "it can change programs or sign-ins",
    ),
    (
        r"^shell\b|editor|^filesystem|signal|kill|discover|computer|device|desktop|clipboard|simulator|import|export",
        "it can reach beyond the row's home",
    ),
    (r"preview_|^preview|browser", "it drives a browser"),
    (r"(update|set|patch|reset)\w*Settings|settings\W(update|set|patch|reset)", "it can undo the server's isolation"),
    (r"dispatchCommand", "each command is a move of its own"),
];
/// With this a run waits for a release that only T3's own launcher gives.
pub const UNFINISHED_MODES: [&str; 1] = ["defer_start"];

/// Why a walk must not use the command, method or tool with this name.
pub fn why_left_out(name: &str) -> Option<&'static str> {
    static PATTERNS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
        LEFT_OUT.map(|(names, _)| Regex::new(&format!("(?i){names}")).expect("the pattern is a constant"))
    });
    PATTERNS.iter().zip(LEFT_OUT).find(|(names, _)| names.is_match(name)).map(|(_, (_, why))| why)
}

/// What a field holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Meaning {
    Thread,
    Run,
    Message,
    Task,
    Project,
    /// The provider instance, the model or its options, or all three.
    Instance,
    Model,
    Options,
    Selection,
    /// The caller makes it up, and one that is repeated counts once.
    RequestKey,
    NewId,
    OtherId,
    Folder,
    File,
    Branch,
    Time,
    TimeOfDay,
    /// How long a call may wait, and any other length of time.
    Timeout,
    Period,
    /// An address, a process, or something to run. No walk makes one up.
    Outside,
    Plain,
}

impl Meaning {
    pub fn of(field: &str) -> Self {
        let field = field.to_lowercase();
        let ends = |ends: &[&str]| ends.iter().any(|end| field.ends_with(end));
        match field.as_str() {
            "modelselection" | "defaultmodelselection" => Self::Selection,
            "model" => Self::Model,
            "options" => Self::Options,
            "clientrequestid" => Self::RequestKey,
            "commandid" => Self::NewId,
            "taskid" | "taskids" => Self::Task,
            "timeofday" => Self::TimeOfDay,
            "pid" | "env" | "data" | "args" | "port" | "driverkind" | "provider" => Self::Outside,
            _ if ends(&["url", "urls", "host", "origin", "remote", "command", "script", "scripts", "expression"]) => {
                Self::Outside
            }
            _ if ends(&["providerthreadid"]) => Self::OtherId,
            _ if ends(&["threadid", "threadids"]) => Self::Thread,
            _ if ends(&["runid", "runids"]) => Self::Run,
            _ if ends(&["messageid"]) => Self::Message,
            _ if ends(&["projectid"]) => Self::Project,
            _ if ends(&["instanceid"]) => Self::Instance,
            _ if ends(&["id", "ids"]) => Self::OtherId,
            _ if ends(&["cwd", "root", "worktreepath", "directory", "dir", "folder"]) => Self::Folder,
            _ if ends(&["path", "paths", "file"]) => Self::File,
            _ if ends(&["branch", "ref", "refname"]) => Self::Branch,
            _ if ends(&["edat", "sat", "until", "time"]) => Self::Time,
            _ if field.contains("timeout") => Self::Timeout,
            _ if ends(&["everyms", "intervalms", "delayms"]) => Self::Period,
            _ => Self::Plain,
        }
    }
}

/// Whether the command or method with this name is given the id of the thread that it makes.
pub fn makes_a_thread(name: &str, field: &str) -> bool {
    let name = name.to_lowercase();
    name.ends_with("fork") && field.starts_with("target")
        || field == "threadId" && (name.ends_with("create") || name.contains("launch"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_reaches_out_is_left_out_and_what_only_sounds_like_it_is_not() {
        for name in [
            "vcs.pull",
            "pullRequests.list",
            "server.updateProvider",
            "server.updateSettings",
            "shell.openInEditor",
            "preview_open",
        ] {
            assert!(why_left_out(name).is_some(), "{name}");
        }
        for name in [
            "review.getDiffPreview",
            "thread.metadata.update",
            "server.getSettings",
            "orchestration.subscribeShell",
            "thread.stop",
        ] {
            assert_eq!(why_left_out(name), None, "{name}");
        }
    }
}
