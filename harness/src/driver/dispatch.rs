//! Dispatching a command, and telling one that a build lacks from one that went wrong.

use std::{collections::BTreeSet, sync::LazyLock};

use contracts::{lock, t3::model::ThreadId};
use regex::Regex;
use serde_json::{Value, json};

use super::{Client, DIED, new_id};
use crate::{Error, Result};

const DISPATCH: &str = "orchestration.dispatchCommand";
/// Every build that can be driven has this command, and none has the other.
const KNOWN_COMMAND: &str = "message.dispatch";
const UNKNOWN_COMMAND: &str = "understudy.no-such-command";

/// A command's type in quotes, as a server's complaint lists it.
static LISTED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"["`]([a-z_-]+(?:\.[a-z_-]+)+)\\?["`]"#).expect("the pattern is a constant"));

/// A command that the server has accepted.
pub struct Dispatched {
    /// Its `commandId`, which its effects have too.
    pub id: String,
    pub result: Value,
}

impl Client {
    /// Dispatches the command `kind` with the further `fields`. Their own ids win.
    pub async fn dispatch(&self, kind: &str, thread: Option<&ThreadId>, mut fields: Value) -> Result<Dispatched> {
        fields["type"] = kind.into();
        for (name, id) in [("commandId", Some(new_id())), ("threadId", thread.map(ThreadId::to_string))] {
            if let (None, Some(id)) = (fields.get(name), id) {
                fields[name] = id.into();
            }
        }
        self.require(&fields)?;
        let id = fields["commandId"].as_str().unwrap_or_default().to_owned();
        match self.rpc.call(DISPATCH, fields).await {
            Err(Error::Refused { code, .. }) if code == DIED && self.lacks_command(kind).await => {
                Err(Error::Unsupported(format!("this build has no command {kind}")))
            }
            answer => {
                lock(&self.commands).accepted.extend(answer.is_ok().then(|| kind.to_owned()));
                Ok(Dispatched { id, result: answer? })
            }
        }
    }

    /// The types of command that the server has accepted from this client.
    pub fn accepted_commands(&self) -> BTreeSet<String> {
        lock(&self.commands).accepted.clone()
    }

    /// The types of command that the server lists when it is given one that it does not know.
    pub async fn listed_commands(&self) -> BTreeSet<String> {
        let complaint = self.complaint(UNKNOWN_COMMAND).await.unwrap_or_default();
        LISTED.captures_iter(&complaint).map(|found| found[1].to_owned()).collect()
    }

    /// What the server says of a type alone, which it can never act on.
    async fn complaint(&self, kind: &str) -> Option<String> {
        self.rpc.defect(DISPATCH, json!({"type": kind})).await.map(|defect| defect.replace(kind, "?"))
    }

    /// A server dies alike of a command that it lacks, of a wrong payload, and of its own bugs. So it must complain of
    /// this type just as it does of one that no build has.
    async fn lacks_command(&self, kind: &str) -> bool {
        if let Some(&known) = lock(&self.commands).lacking.get(kind) {
            return known;
        }
        let complaints =
            tokio::join!(self.complaint(kind), self.complaint(UNKNOWN_COMMAND), self.complaint(KNOWN_COMMAND));
        let lacks = is_lacking(complaints.into());
        lock(&self.commands).lacking.insert(kind.to_owned(), lacks);
        lacks
    }
}

fn is_lacking([own, unknown, known]: [Option<String>; 3]) -> bool {
    own.is_some() && own == unknown && own != known
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_lacking_only_if_it_is_turned_away_as_an_invented_one_is() {
        let lacking = |complaints: [&str; 3]| is_lacking(complaints.map(|words| Some(words.to_owned())));
        assert!(lacking(["Expected one of a, b", "Expected one of a, b", "Missing key"]));
        assert!(!lacking(["Expected string at runId", "Expected one of a, b", "Missing key"]), "a wrong payload");
        assert!(!lacking(["Expected a function"; 3]), "a server that dies of everything");
        assert!(!is_lacking([None, None, Some("Missing key".into())]), "no answer");
    }
}
