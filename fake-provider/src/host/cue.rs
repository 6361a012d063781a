//! Tells the journal of each fault that a script plays, and of its effect, so that one which had none shows.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use contracts::{journal::Event, script::Step};
use serde_json::{Value, json};

use super::link::Link;

/// One fault step. Its copies stand for the same fault, which fires once however often it takes effect.
#[derive(Clone, Default)]
pub struct Cue(Option<Arc<Fault>>);

struct Fault {
    link: Arc<Link>,
    /// The session whose script played it.
    session: Option<String>,
    name: String,
    has_fired: AtomicBool,
}

impl Cue {
    /// For a step that is played now. It does nothing if the step is no fault.
    pub fn set(link: &Arc<Link>, session: Option<&str>, step: &Step) -> Self {
        if step.is_fault() { Self::new(link, session, name(step)).announced() } else { Self::default() }
    }

    /// For a step that waits in `holder`. There even a pause is a fault, and may never be played.
    pub fn held(link: &Arc<Link>, session: Option<&str>, holder: &str, step: &Step) -> Self {
        Self::new(link, session, format!("{holder}: {}", name(step)))
    }

    fn new(link: &Arc<Link>, session: Option<&str>, name: String) -> Self {
        let (link, session) = (link.clone(), session.map(str::to_owned));
        Self(Some(Arc::new(Fault { link, session, name, has_fired: AtomicBool::new(false) })))
    }

    pub fn announced(self) -> Self {
        if let Some(fault) = &self.0 {
            fault.link.note(fault.session.as_deref(), Event::FaultSet { fault: fault.name.clone() });
        }
        self
    }

    pub fn fire(&self) {
        if let Some(fault) = self.0.as_ref().filter(|fault| !fault.has_fired.swap(true, Ordering::Relaxed)) {
            fault.link.note(fault.session.as_deref(), Event::FaultFired { fault: fault.name.clone() });
        }
    }
}

/// The step as a script would have it, cut short.
fn name(step: &Step) -> String {
    match json!(step).as_object().and_then(|step| step.values().next()) {
        Some(Value::String(text)) => format!("{}: {text:.300}", step.name()),
        Some(arguments) => format!("{}: {:.300}", step.name(), arguments.to_string()),
        None => step.name(),
    }
}
