//! A question, which the host is shown as a form with one field.

use contracts::work::Question;
use serde_json::{Map, Value, json};
use tokio::sync::oneshot;

use super::{Conversation, outcome::success};
use crate::{
    engine::{Action, Answer, Tool},
    opencode::new_id,
};

const FIELD: &str = "q0";

pub struct Form {
    pub shown: Value,
    /// Until the host has settled it.
    pub answer: Option<oneshot::Sender<Answer>>,
}

pub fn input(question: &Question) -> Value {
    let options: Value =
        question.options.iter().map(|option| json!({"label": option, "description": option})).collect();
    json!({"questions": [{"question": question.text, "header": "Question", "options": options}]})
}

pub fn result(question: &str, choice: Option<&str>) -> Value {
    let shown = choice.unwrap_or("Unanswered");
    let text = format!(
        "User has answered your questions: \"{question}\"=\"{shown}\". You can now continue with the user's answers in mind."
    );
    success([text], json!({"answers": [choice.as_slice()]}))
}

impl Conversation {
    pub fn open_form(&mut self, tool: &Tool, answer: oneshot::Sender<Answer>) {
        let (Action::Question(question), Some(open), Some(step)) = (&tool.action, &self.tool, &self.step) else {
            return;
        };
        let option = |option| json!({"value": option, "label": option, "description": option});
        let field = json!({"key": FIELD, "title": "Question", "description": question.text, "type": "string",
                           "options": question.options.iter().map(option).collect::<Value>(), "custom": true});
        let shown = json!({"id": new_id("frm"), "sessionID": self.id(), "title": "Questions", "fields": [field],
                           "metadata": {"kind": "question", "tool": {"messageID": step.id, "id": open.id}}});
        self.common.publish(Some(self.id()), self.directory(), "form.created", json!({"form": shown}));
        self.form = Some(Form { shown, answer: Some(answer) });
    }

    /// Takes the host's answer or, with `None`, its dismissal. Returns whether the form was open.
    pub fn settle_form(&mut self, id: &str, fields: Option<Map<String, Value>>) -> bool {
        let form = self.form.as_mut().filter(|form| form.shown["id"] == id);
        let Some(answer) = form.and_then(|form| form.answer.take()) else { return false };
        let (kind, data) = match &fields {
            Some(fields) => ("form.replied", json!({"id": id, "sessionID": self.id(), "answer": fields})),
            None => ("form.cancelled", json!({"id": id, "sessionID": self.id()})),
        };
        self.common.publish(Some(self.id()), self.directory(), kind, data);
        let choice = fields.as_ref().and_then(|fields| fields.get(FIELD)?.as_str()).map(str::to_owned);
        let _ = answer.send(Answer::chosen(fields.is_some(), choice));
        true
    }

    /// The tool has ended. Returns whether it had a form, and cancels that if it is still open.
    pub fn close_form(&mut self) -> bool {
        let Some(id) = self.form.as_ref().and_then(|form| form.shown["id"].as_str()).map(str::to_owned) else {
            return false;
        };
        self.settle_form(&id, None);
        self.form = None;
        true
    }
}
