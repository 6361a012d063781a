//! The sessions of the fake that stands for the specification.

use std::{collections::BTreeMap, sync::Arc};

use agent_client_protocol_schema::v1::{
    CancelNotification, ClientCapabilities, Error, LoadSessionRequest, LoadSessionResponse, NewSessionRequest,
    NewSessionResponse, PromptRequest, SessionId, SetSessionModeRequest, SetSessionModeResponse,
};
use contracts::lock;
use serde_json::{Value, json};

use super::{
    DIALECT, HABITS, Wire,
    conversation::{ALLOW, Conversation, Stored},
    frames::{Choice, Dialect, invalid, parse},
    front::{Sessions, Workspace, prompt_text},
    voice::{ANSWER_FIELD, AcpVoice},
};
use crate::engine::{Action, Answer, Arrival, Prompt, Session, Setup};

pub struct Agent {
    wire: Arc<Wire>,
    sessions: BTreeMap<String, (Arc<Conversation>, Session)>,
}

impl Agent {
    pub fn new(wire: Arc<Wire>) -> Self {
        Self { wire, sessions: BTreeMap::new() }
    }

    fn session(&self, id: &SessionId) -> Result<&(Arc<Conversation>, Session), Error> {
        self.sessions.get(&*id.0).ok_or_else(|| Error::session_not_found(id.clone()))
    }

    /// Opens a session, or moves one that is open to a new place.
    fn open(&mut self, id: &str, stored: Stored, place: Workspace) -> &Conversation {
        let (conversation, session) = self.sessions.entry(id.to_owned()).or_insert_with(|| {
            let conversation = Conversation::new(&self.wire, id, stored);
            let asked = conversation.clone();
            let setup = Setup { asks: Some(Box::new(move |action| asked.asks_before(action))), ..Setup::default() };
            (conversation.clone(), Session::open(&self.wire.host, id, HABITS, setup, AcpVoice::new(conversation)))
        });
        session.setup().cwd = place.cwd;
        session.set_mcp(place.servers);
        conversation
    }

    fn new_session(&mut self, request: NewSessionRequest) -> Result<NewSessionResponse, Error> {
        let place = Workspace::new(request.cwd, request.mcp_servers)?;
        let (id, stored) = (crate::uuid(), Stored::default());
        self.wire.host.store.save(&id, &stored);
        let modes = self.open(&id, stored, place).modes();
        Ok(NewSessionResponse::new(id).modes(modes))
    }

    fn load_session(&mut self, request: LoadSessionRequest) -> Result<LoadSessionResponse, Error> {
        let place = Workspace::new(request.cwd, request.mcp_servers)?;
        let id = request.session_id;
        let stored = self.wire.host.store.load(&id.0).ok_or_else(|| Error::session_not_found(id.clone()))?;
        let conversation = self.open(&id.0, stored, place);
        conversation.replay();
        Ok(LoadSessionResponse::new().modes(conversation.modes()))
    }

    fn set_mode(&self, request: SetSessionModeRequest) -> Result<SetSessionModeResponse, Error> {
        let (conversation, _) = self.session(&request.session_id)?;
        if !conversation.modes().available_modes.iter().any(|mode| mode.id == request.mode_id) {
            return Err(invalid(format!("there is no mode `{}`", request.mode_id)));
        }
        conversation.state().stored.allows_all = &*request.mode_id.0 == ALLOW;
        conversation.save();
        Ok(SetSessionModeResponse::new())
    }

    /// ACP has no steer, so a prompt waits for the running turn.
    fn prompt(&self, id: &Value, request: PromptRequest) -> Result<(), Error> {
        let (conversation, session) = self.session(&request.session_id)?;
        conversation.state().prompts.push_back(id.clone());
        session.prompt(Prompt { id: None, text: prompt_text(request), arrival: Arrival::Queue });
        Ok(())
    }
}

impl Sessions for Agent {
    const DIALECT: Dialect = DIALECT;

    fn meet(&mut self, client: ClientCapabilities) {
        *lock(&self.wire.client) = client;
    }

    fn serve(&mut self, id: &Value, method: &str, params: &Value) -> Option<Result<Option<Value>, Error>> {
        Some(match method {
            "session/new" => parse(params).and_then(|request| Ok(Some(json!(self.new_session(request)?)))),
            "session/load" => parse(params).and_then(|request| Ok(Some(json!(self.load_session(request)?)))),
            "session/set_mode" => parse(params).and_then(|request| Ok(Some(json!(self.set_mode(request)?)))),
            "session/prompt" => parse(params).and_then(|request| self.prompt(id, request)).map(|()| None),
            _ => return None,
        })
    }

    /// Cancels the running prompt and each that waits.
    fn cancel(&mut self, params: &Value) -> Result<(), Error> {
        let (conversation, session) = self.session(&parse::<CancelNotification>(params)?.session_id)?;
        conversation.state().prompts.iter().for_each(|_| session.interrupt());
        Ok(())
    }

    fn decide(&mut self, id: &Value, result: &Value) {
        let Some(question) = lock(&self.wire.questions).take(id) else { return };
        let answer = match (&question.tool.action, DIALECT.choice(result)) {
            (Action::Question(_), _) => {
                let allowed = result["action"] == "accept";
                Answer::chosen(allowed, result["content"][ANSWER_FIELD].as_str().filter(|_| allowed).map(str::to_owned))
            }
            (Action::Plan(_), _) => (result["outcome"] == "approved").into(),
            (_, Ok(choice)) => Answer { for_good: choice == Choice::Always, ..(choice != Choice::Reject).into() },
            (_, Err(mistake)) => Answer { instead: Some(Err(mistake)), ..true.into() },
        };
        let _ = question.answer.send(answer);
    }
}
