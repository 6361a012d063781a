//! The verb that gives a thread a child.

use contracts::{lock, t3::model::ThreadId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{Director, messages::result_of, verbs::Delegate};
use crate::{Result, scenario::Step, target::settings};

/// A child thread. It is held, unless the call waited for its end.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Delegated {
    /// The name by which other verbs know the child.
    #[serde(default)]
    pub name: String,
    pub task_id: String,
    pub child_thread_id: ThreadId,
    /// Whatever else the target answered.
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

impl Director {
    /// Has a thread call `delegate_task`. The child is named and held, so that it can be driven.
    pub async fn delegate(&self, delegate: Delegate) -> Result<Delegated> {
        let parent = self.thread(&delegate.from)?;
        let name = self.reserve(delegate.name.as_deref(), "child")?;
        let task = delegate.task.clone().unwrap_or_else(|| format!("Task for {}.", *name));
        let seat = self.stage.hub.seat(&name);
        let marker = seat.mark("");
        let mut args = delegate.options.clone();
        args.insert("task".into(), seat.mark(&task).into());
        if let Some(provider) = delegate.provider.filter(|_| !args.contains_key("target")) {
            let model = self.stage.model(provider).await?;
            args.insert(
                "target".into(),
                json!({"providerInstanceId": settings::instance_id(provider), "model": model}),
            );
        }
        let blocks = args.entry("mode").or_insert("async".into()) == "wait";

        let call = async { result_of::<Delegated>(self.call(&parent, "delegate_task", args).await?) };
        tokio::pin!(call);
        let mut heard = seat.state.subscribe();
        let child_is_known = async {
            tokio::select! {
                reply = &mut call => reply.map(|reply| (reply.child_thread_id.clone(), Some(reply))),
                // A call that waits for the child returns too late to tell its id.
                _ = async { heard.wait_for(|seat| seat.tied).await.is_ok() }, if blocks => {
                    Ok((self.stage.life()?.database.thread_prompted_with(marker.trim())?, None))
                }
            }
        };
        let (id, reply) = self.stage.call(&format!("{} to delegate", parent.name), child_is_known).await?;

        let child = match self.thread(&id.0) {
            Ok(earlier) => earlier,
            Err(_) => {
                let child = self.enlist(name, id, delegate.provider.unwrap_or(parent.provider), seat)?;
                let mut step = Delegate { from: parent.name.clone(), name: Some(child.name.clone()), ..delegate };
                // A scenario goes step by step, so it could never finish a child that it waits for.
                step.options.retain(|option, _| option != "mode" && option != "timeoutMs");
                self.record(|| Step::Delegate(step));
                self.hold_first_run(&child, Some(parent.name.clone()), task).await?;
                child
            }
        };
        let reply = match reply {
            Some(reply) => reply,
            None => call.await?,
        };
        lock(&self.cast).tasks.insert(child.name.clone(), reply.task_id.clone());
        Ok(Delegated { name: child.name.clone(), ..reply })
    }
}
