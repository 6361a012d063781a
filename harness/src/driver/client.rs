//! A signed-in connection to a server, from its start to its stop.

use std::{collections::HashMap, path::Path, sync::Mutex};

use contracts::{lock, t3::model::ThreadId};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::{http::Http, new_id, records::Projection, rpc::Rpc};
use crate::{Error, Result};

const DISPATCH: &str = "orchestration.dispatchCommand";
/// Every build that can be driven has this command, and none has the other.
const KNOWN_COMMAND: &str = "message.dispatch";
const UNKNOWN_COMMAND: &str = "understudy.no-such-command";

pub struct Client {
    pub version: String,
    pub(super) rpc: Rpc,
    http: Http,
    /// Whether the build lacks each command that it has died of.
    lacks: Mutex<HashMap<String, bool>>,
}

impl Client {
    /// Signs in. Each credential that this yields is given to `keep_secret`.
    pub async fn connect(port: u16, bootstrap_token: &str, keep_secret: impl Fn(&str)) -> Result<Self> {
        let http = Http::sign_in(port, bootstrap_token, &keep_secret).await?;
        let rpc = Rpc::connect(&http.socket_url(&keep_secret).await?).await?;
        Ok(Self { rpc, version: http.environment.server_version.clone(), http, lacks: Mutex::default() })
    }

    /// Cancelled when the connection ends. Cancelling it ends the connection.
    pub fn closed(&self) -> &CancellationToken {
        &self.rpc.closed
    }

    /// Returns the project's id.
    pub async fn create_project(&self, title: &str, folder: &Path) -> Result<String> {
        let id = new_id();
        let command = json!({"type": "project.create", "commandId": new_id(), "projectId": id, "title": title,
                             "workspaceRoot": folder});
        self.http.post::<Value>("/api/projects/mutate", &command).await.map(|_| id)
    }

    pub async fn projection(&self, thread: &ThreadId) -> Result<Projection> {
        let mut reply = self.rpc.call("orchestration.getThreadProjection", json!({"threadId": thread})).await?;
        Ok(reply.get_mut("projection").map(Value::take).unwrap_or(reply).into())
    }

    /// Dispatches the command `kind` with the further `fields`.
    pub(super) async fn dispatch(&self, kind: &str, thread: &ThreadId, mut fields: Value) -> Result<Value> {
        fields["type"] = kind.into();
        fields["commandId"] = new_id().into();
        fields["threadId"] = json!(thread);
        match self.rpc.call(DISPATCH, fields).await {
            Err(Error::Refused { code, .. }) if code == Rpc::DIED && self.lacks_command(kind).await => {
                Err(Error::Unsupported(format!("this build has no command {kind}")))
            }
            answer => answer,
        }
    }

    /// A server dies alike of a command that it lacks, of a wrong payload, and of its own bugs. So it is shown types
    /// alone, which it can never act on, and must complain of this one just as it does of one that no build has.
    async fn lacks_command(&self, kind: &str) -> bool {
        if let Some(&known) = lock(&self.lacks).get(kind) {
            return known;
        }
        let complaint = async |kind: &str| {
            self.rpc.defect(DISPATCH, json!({"type": kind})).await.map(|defect| defect.replace(kind, "?"))
        };
        let complaints = tokio::join!(complaint(kind), complaint(UNKNOWN_COMMAND), complaint(KNOWN_COMMAND));
        let lacks = is_lacking(complaints.into());
        lock(&self.lacks).insert(kind.to_owned(), lacks);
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
