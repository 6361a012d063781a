//! The moments of a turn, other than a tool's, at which the host's hooks may step in.

use serde_json::{Value, json};

use super::{
    frames::{self, with},
    hooks::{Said, notice},
    result::Halt,
    subagent::Subagent,
    tools::AGENT_TYPE,
    transcript,
    voice::ClaudeVoice,
};
use crate::{
    engine::{Prompt, Ruling, Tool},
    surface::lacks,
};

/// How often in a row `Stop` hooks can keep a turn going.
const STOP_BLOCKS: usize = 8;

fn context(said: &Said) -> Ruling {
    if said.context.is_empty() { Ruling::Proceed } else { Ruling::Add(said.context.join("\n")) }
}

impl ClaudeVoice {
    pub fn hooks(&self, event: &'static str, fields: Value) -> impl Future<Output = Said> + use<> {
        self.conversation.run_hooks(event, fields, self.subagent.as_ref().map(|subagent| &*subagent.id))
    }

    pub fn halt(&mut self, halt: Halt) -> Ruling {
        self.turn.halt = Some(halt);
        Ruling::Halt
    }

    /// Runs hooks that cannot change the script's course here, and fails the turn if one tries to.
    pub async fn watch(&mut self, event: &'static str, fields: Value) -> Ruling {
        let said = self.hooks(event, fields).await;
        self.only_watched(event, said)
    }

    pub fn only_watched(&self, event: &str, said: Said) -> Ruling {
        let steps_in = said.block.is_some() || said.stop.is_some() || said.ask.is_some() || said.input.is_some();
        said.notices.into_iter().for_each(|notice| self.conversation.emit(notice));
        let lacked = said.lacked.or(steps_in.then(|| format!("a {event} hook that blocks or rewrites at this point")));
        lacked.map_or(Ruling::Proceed, |what| Ruling::Fail(lacks(what)))
    }

    /// What the `UserPromptSubmit` hooks have made of a turn's prompt.
    pub fn rule_on_prompt(&mut self, prompt: &Prompt, mut said: Said) -> Ruling {
        said.notices.drain(..).for_each(|notice| self.conversation.emit(notice));
        let length = |text: &str| text.encode_utf16().count();
        let (kind, reason, lead) = match (&said.lacked, &said.block, &said.stop) {
            (Some(what), ..) => return Ruling::Fail(lacks(what)),
            (_, Some(reason), _) => ("blocked", reason, "UserPromptSubmit operation blocked by hook:\n"),
            (.., Some(reason)) => ("stopped", reason, "Operation stopped by hook: "),
            _ => return context(&said),
        };
        let (mut text, mut places) = (format!("{lead}{reason}"), json!({"kind": kind, "reason_at": length(lead)}));
        if kind == "blocked" {
            places = with(places, json!({"event": "UserPromptSubmit", "reason_end": length(&text)}));
            text += "\n\nOriginal prompt: ";
            places["prompt_at"] = length(&text).into();
            text += &prompt.text;
        }
        places["content_length"] = length(&text).into();
        let ending = format!("{kind}_by_hook");
        let outcome = json!({"kind": ending, "prompt_kept": kind == "stopped", "reason": reason});
        let fields =
            json!({"prevent_continuation": true, "prompt_submit_outcome": outcome, "prompt_hook_notice": places});
        self.conversation.emit(with(notice(&text, "warning"), fields));
        self.halt(Halt::Prompt { ending, text })
    }

    pub async fn submit_steer(&mut self, prompt: &Prompt) -> Ruling {
        let said = self.hooks("UserPromptSubmit", json!({"prompt": prompt.text})).await;
        let added = context(&said);
        self.only_watched("UserPromptSubmit", said).or(added)
    }

    fn stop_fields(&self, message: &str, is_active: bool) -> Value {
        let tasks = self.conversation.state().jobs.iter().map(super::tasks::summary).collect::<Value>();
        json!({"stop_hook_active": is_active, "last_assistant_message": message, "background_tasks": tasks,
               "session_crons": []})
    }

    /// The model has finished, unless a `Stop` hook gives it a reason to go on.
    pub async fn finish(&mut self) -> Ruling {
        self.finish_message("end_turn");
        let said = self.hooks("Stop", self.stop_fields(&self.turn.last_text, self.turn.feedback > 0)).await;
        said.notices.iter().for_each(|notice| self.conversation.emit(notice.clone()));
        let reason = match (said.lacked, said.stop, said.block.or(said.context.into_iter().next())) {
            (Some(what), ..) => return Ruling::Fail(lacks(what)),
            (_, Some(_), _) => return self.halt(Halt::AtStop),
            (.., None) => return Ruling::Proceed,
            (.., Some(reason)) => reason,
        };
        self.turn.feedback += 1;
        let lead = "Stop hook feedback:\n";
        let feedback = frames::user(json!({"type": "text", "text": format!("{lead}{reason}")}));
        let marks = json!({"isSynthetic": true, "hook_feedback": {"event": "Stop", "text_at": lead.len()}});
        self.conversation.emit(with(feedback, marks));
        let notify =
            |fields| self.conversation.emit(with(json!({"type": "system", "subtype": "notification"}), fields));
        if self.turn.feedback == 1 {
            notify(json!({"key": "stop-hook-error", "text": "stop hook problem", "priority": "immediate"}));
        }
        if self.turn.feedback > STOP_BLOCKS {
            let text = format!("A hook blocked the turn from ending {} consecutive times", self.turn.feedback);
            self.conversation.emit(notice(&text, "warning"));
            notify(json!({"key": "stop-hook-block-cap", "text": text, "priority": "high", "color": "warning"}));
            self.turn.last_text.clear();
            return Ruling::Proceed;
        }
        self.requesting();
        Ruling::Add(reason)
    }

    pub async fn start_subagent(&mut self, tool: &Tool) -> Ruling {
        self.conversation.state().subagents.start(&tool.action);
        self.subagent = Some(Subagent::start(&self.conversation, tool));
        let ruling = self.watch("SubagentStart", json!({"agent_type": AGENT_TYPE})).await;
        self.subagent.iter().for_each(|subagent| subagent.take_task(&self.conversation));
        ruling
    }

    pub async fn subagent_stops(&mut self, report: &str) -> Ruling {
        let (session, agent) = (self.conversation.id(), self.subagent.as_ref().map_or("", |subagent| &subagent.id));
        let folder = transcript::place(&self.conversation.cwd, &session).unwrap_or_default().with_extension("");
        let path = folder.join(format!("subagents/agent-{agent}.jsonl"));
        let fields = json!({"agent_type": AGENT_TYPE, "agent_transcript_path": path.to_string_lossy()});
        self.watch("SubagentStop", with(self.stop_fields(report, false), fields)).await
    }

    pub async fn compact(&mut self) -> Ruling {
        let tokens_before = self.conversation.state().reply_usage.input.max(self.turn.tokens.last_input);
        self.finish_message("end_turn");
        if std::mem::take(&mut self.turn.after_tool) {
            self.requesting();
        }
        let trigger = if self.is_compacting { "manual" } else { "auto" };
        let before = self.watch("PreCompact", json!({"trigger": trigger, "custom_instructions": null})).await;
        if let Ruling::Fail(_) = before {
            return before;
        }
        self.turn.compactions += 1;
        let [first, done, boundary, summary_frame] = frames::compaction(tokens_before, trigger);
        self.conversation.emit(first);
        let model = self.conversation.state().model.clone();
        let start = self.watch("SessionStart", json!({"source": "compact", "model": model})).await;
        let summary = "<summary>A summary.</summary>";
        let after = self.watch("PostCompact", json!({"trigger": trigger, "compact_summary": summary})).await;
        self.conversation.emit(done);
        if !self.is_compacting {
            [boundary, summary_frame].into_iter().for_each(|frame| self.conversation.emit(frame));
            return start.or(after);
        }
        self.emit_naming_prompts(frames::init(&self.conversation));
        frames::after_the_command(boundary, summary_frame).into_iter().for_each(|frame| self.conversation.emit(frame));
        start.or(after).or(self.halt(Halt::Compacted))
    }
}
