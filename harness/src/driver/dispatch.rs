//! Dispatching a command, and telling one that a build lacks from one that went wrong.

use std::{collections::BTreeSet, num::NonZeroUsize, sync::LazyLock};

use contracts::{lock, t3::model::ThreadId};
use regex::Regex;
use serde_json::{Value, json};

use super::{
    Client, DIED, new_id,
    vocabulary::{self, Word},
};
use crate::{Error, Result};

pub(super) const DISPATCH: &str = "orchestration.dispatchCommand";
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
        let id = fields["commandId"].as_str().unwrap_or_default().to_owned();
        let result = self.call(DISPATCH, fields, None).await?;
        lock(&self.commands).accepted.insert(kind.to_owned());
        self.rpc.told(result["sequence"].as_i64());
        Ok(Dispatched { id, result })
    }

    /// The last event that the server has said it has stored, in an answer or on a thread's stream.
    pub fn last_told(&self) -> i64 {
        self.rpc.told(None)
    }

    /// Calls any method. A stream gives the list of its items, or of the first `items`.
    pub async fn call(&self, method: &str, payload: Value, items: Option<NonZeroUsize>) -> Result<Value> {
        self.require(&payload)?;
        let kind = payload["type"].as_str().filter(|_| method == DISPATCH).map(str::to_owned);
        match (self.rpc.collect(method, payload, items).await, kind) {
            (Err(Error::Refused { code, .. }), Some(kind)) if code == DIED && self.lacks_command(&kind).await? => {
                let listed = self.listed_commands().await;
                Err(vocabulary::missing(Word::Command, &kind, listed.iter().map(String::as_str)))
            }
            (answer, _) => answer,
        }
    }

    /// The types of command that the server has accepted from this client.
    pub fn accepted_commands(&self) -> BTreeSet<String> {
        lock(&self.commands).accepted.clone()
    }

    /// The types of command that the server lists when it is given one that it does not know.
    pub async fn listed_commands(&self) -> BTreeSet<String> {
        let complaint = self.complaint(UNKNOWN_COMMAND).await.ok().flatten().unwrap_or_default();
        LISTED.captures_iter(&complaint).map(|found| found[1].to_owned()).collect()
    }

    /// What the server says of a type alone, which it can never act on.
    async fn complaint(&self, kind: &str) -> Result<Option<String>> {
        Ok(self.rpc.defect(DISPATCH, json!({"type": kind})).await?.map(|defect| without_type(&defect, kind)))
    }

    /// A server dies alike of a command that it lacks, of a wrong payload, and of its own bugs. So it must complain of
    /// this type just as it does of one that no build has.
    async fn lacks_command(&self, kind: &str) -> Result<bool> {
        if let Some(&known) = lock(&self.commands).lacking.get(kind) {
            return Ok(known);
        }
        let complaints =
            tokio::try_join!(self.complaint(kind), self.complaint(UNKNOWN_COMMAND), self.complaint(KNOWN_COMMAND))?;
        let lacks = is_lacking(complaints.into());
        lock(&self.commands).lacking.insert(kind.to_owned(), lacks);
        Ok(lacks)
    }
}

/// A complaint without the type that it quotes. The types that it lists may begin with that one, and must stay whole.
fn without_type(complaint: &str, kind: &str) -> String {
    let quoted = [format!("\"{kind}\\\""), format!("\"{kind}\""), format!("`{kind}`")];
    quoted.iter().fold(complaint.to_owned(), |complaint, quoted| complaint.replace(quoted, "?"))
}

fn is_lacking([own, unknown, known]: [Option<String>; 3]) -> bool {
    own.is_some() && own == unknown && own != known
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_that_begins_another_is_taken_out_only_where_it_is_quoted_whole() {
        let complaint = |kind| without_type(&json!(format!(r#"Expected "a.b.set", got "{kind}""#)).to_string(), kind);
        assert_eq!(complaint("a.b"), complaint(UNKNOWN_COMMAND));
    }

    #[test]
    fn a_command_is_lacking_only_if_it_is_turned_away_as_an_invented_one_is() {
        let lacking = |complaints: [&str; 3]| is_lacking(complaints.map(|words| Some(words.to_owned())));
        assert!(lacking(["Expected one of a, b", "Expected one of a, b", "Missing key"]));
        assert!(!lacking(["Expected string at runId", "Expected one of a, b", "Missing key"]), "a wrong payload");
        assert!(!lacking(["Expected a function"; 3]), "a server that dies of everything");
        assert!(!is_lacking([None, None, Some("Missing key".into())]), "no answer");
    }
}
