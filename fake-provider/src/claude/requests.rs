//! The control requests that the fake sends and waits for: hooks, and messages to the host's own MCP servers.

use std::{sync::Arc, time::Duration};

use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::Conversation;

pub struct Awaited {
    answer: oneshot::Sender<Result<Value, String>>,
    /// An interrupt withdraws it.
    ends_with_turn: bool,
}

pub enum Failure {
    /// The host answered with this error.
    Refused(String),
    /// The time ran out, the turn was interrupted, or the input has ended.
    Unanswered,
}

impl Conversation {
    /// The request is sent at once, and not when the future is first polled.
    pub(super) fn request(
        self: &Arc<Self>,
        request: Value,
        limit: Duration,
    ) -> impl Future<Output = Result<Value, Failure>> + use<> {
        let (id, (answer, answered)) = (crate::uuid(), oneshot::channel());
        if !self.state().input_ended {
            let ends_with_turn = request["subtype"] == "hook_callback";
            self.state().awaited.insert(id.clone(), Awaited { answer, ends_with_turn });
            self.send(json!({"type": "control_request", "request_id": id, "request": request}));
        }
        let this = self.clone();
        async move {
            if let Ok(Ok(answer)) = tokio::time::timeout(limit, answered).await {
                return answer.map_err(Failure::Refused);
            }
            if this.state().awaited.remove(&id).is_some() {
                this.cancel(&id);
            }
            Err(Failure::Unanswered)
        }
    }

    pub(super) fn take_response(&self, id: &str, response: Result<Value, String>) {
        let awaited = self.state().awaited.remove(id);
        let question = self.state().questions.remove(id);
        match (awaited, question) {
            (Some(awaited), _) => drop(awaited.answer.send(response)),
            (_, Some(question)) => self.settle(question, &response.unwrap_or_default(), false),
            _ => {}
        }
    }

    fn cancel(&self, id: &str) {
        self.send(json!({"type": "control_cancel_request", "request_id": id}));
    }

    /// Withdraws all that the turn waits for, has `reply` answer the host, and interrupts the turn.
    pub(super) fn interrupt(&self, reply: impl FnOnce()) {
        // Kept until the engine has the interrupt, since a question that is dropped counts as denied.
        let questions = std::mem::take(&mut self.state().questions);
        let hooks: Vec<_> = self.state().awaited.extract_if(.., |_, awaited| awaited.ends_with_turn).collect();
        questions.keys().chain(hooks.iter().map(|(id, _)| id)).for_each(|id| self.cancel(id));
        reply();
        self.session().interrupt();
        self.interrupted.notify_waiters();
    }
}
