//! A subagent: a session of its own, whose one execution is a tool call of its parent's.

use contracts::lock;
use serde_json::json;

use super::Conversation;
use crate::{
    engine::{Tool, ToolEnd, TurnOutcome},
    opencode::{
        new_id,
        record::{Delivery, Item, ItemKind, Record, Settings},
    },
};

pub const AGENT: &str = "general";

impl Conversation {
    pub fn start_subagent(&mut self, tool: &Tool) {
        let (task, info) = (tool.action.command(), &self.record.info);
        let settings = Settings { title: Some(task.to_string()), agent: Some(AGENT.into()), ..info.settings.clone() };
        let mut record = Record::new(new_id("ses"), info.location.clone(), settings.clone());
        record.info.parent_id = Some(info.id.clone());
        let handle = self.sessions.open(record);
        {
            let mut child = lock(&handle);
            child.announce_creation(&settings);
            // Its steps are the parent's, so that is the turn which a denial or an interrupt must stop.
            child.own_session = Some(std::mem::replace(&mut child.session, self.session.clone()));
            if let Some(open) = &self.tool {
                let progress = json!({"id": open.id, "metadata": {"sessionID": child.id(), "status": "running"}});
                self.emit_in_step("tool.progress", progress);
            }
            let text = format!("You are a subagent spawned by another session.\n{task}");
            child.enqueue(Item::new(None, ItemKind::User, json!({"text": text}), Delivery::Steer));
            child.begin();
            child.announce_instructions();
            child.deliver(|_| false);
        }
        self.subagent = Some(handle);
    }

    /// Ends the one at work, which is in the background, and puts its report in the inbox.
    pub fn report_subagent(&mut self, tool: &Tool, end: &ToolEnd) {
        let Some(child) = self.subagent.as_ref().map(|child| lock(child).id().to_owned()) else { return };
        self.end_subagent(&TurnOutcome::of_subagent(end));
        let (state, report) = match end {
            ToolEnd::Text(report) => ("completed", report.as_str()),
            ToolEnd::Broken(cause) => ("error", cause.as_str()),
            _ => ("cancelled", ""),
        };
        let task = tool.action.command();
        let text =
            format!("<subagent sessionID=\"{child}\" state=\"{state}\" description=\"{task}\">\n{report}\n</subagent>");
        let metadata = json!({"source": "subagent", "childID": child, "agent": "General", "state": state});
        let payload = json!({"text": text, "description": task, "metadata": metadata});
        self.enqueue(Item { scripted: true, ..Item::new(None, ItemKind::Synthetic, payload, Delivery::Steer) });
    }

    /// Ends the execution of the subagent that is at work, if one is.
    pub fn end_subagent(&mut self, ending: &TurnOutcome) {
        let Some(child) = self.subagent.take() else { return };
        let mut child = lock(&child);
        child.end_turn(ending);
        child.succeed();
        if let Some(own) = child.own_session.take() {
            child.session = own;
        }
    }
}
