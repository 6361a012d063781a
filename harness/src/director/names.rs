//! Giving names to threads and runs, and finding what a name stands for.

use std::{
    collections::{HashMap, HashSet},
    ops::Deref,
    sync::{Arc, Mutex},
};

use contracts::{
    Provider, lock,
    t3::model::{RunId, ThreadId},
};

use super::Director;
use crate::{
    Error, Result,
    history::{Fact, NamedThread, StepId},
    hub::Agent,
    operation::{Name, Operation},
};

#[derive(Default)]
pub struct Names {
    /// Those that an operation in progress is about to give.
    reserved: HashSet<String>,
    /// For each kind, how many of its made-up names are known to be in use.
    used: HashMap<&'static str, usize>,
}

#[derive(Clone)]
pub struct Thread {
    pub name: String,
    pub id: ThreadId,
    pub provider: Provider,
    pub agent: Arc<Agent>,
}

/// A name that is free again if its operation fails before giving it.
pub struct Reserved<'a> {
    name: String,
    names: &'a Mutex<Names>,
}

impl Deref for Reserved<'_> {
    type Target = String;

    fn deref(&self) -> &String {
        &self.name
    }
}

impl Drop for Reserved<'_> {
    fn drop(&mut self) {
        lock(self.names).reserved.remove(&self.name);
    }
}

impl Director {
    /// Puts names in place of ids, since a replay gets other ids, and refuses a name that does not fit.
    pub(super) fn resolve(&self, operation: &mut Operation) -> Result<()> {
        for name in operation.names() {
            if let Some((given, _)) = name.given() {
                self.reserve(Some(given), "")?;
            }
            let history = &lock(&self.recorder).history;
            match name {
                Name::Thread(name) => *name = history.thread(name)?.name.clone(),
                Name::Run(name) => *name = history.run(name)?.name.clone(),
                Name::Json(text) => {
                    let value = history.fill_in_json(text.as_str().unwrap_or_default())?;
                    let named = value.as_str().filter(|_| value == *text).and_then(|id| history.placeholder(id));
                    named.inspect(|&name| *text = name.into());
                }
                Name::Value(name) => drop(history.value(name)?),
                Name::Mentions(text) => drop(history.fill_in_json(text)?),
                Name::Gives(..) | Name::MayGive(..) => {}
            }
        }
        Ok(())
    }

    /// The reverse, for the arguments that go to the target.
    pub(super) fn fill_in(&self, names: Vec<Name>) -> Result<()> {
        for name in names {
            if let Name::Json(text) = name {
                *text = lock(&self.recorder).history.fill_in_json(text.as_str().unwrap_or_default())?;
            }
        }
        Ok(())
    }

    /// Takes `name`, or else the first free one of `kind-1`, `kind-2` and so on.
    pub(super) fn reserve(&self, name: Option<&str>, kind: &'static str) -> Result<Reserved<'_>> {
        let (history, mut names) = (&lock(&self.recorder).history, lock(&self.names));
        let Names { reserved, used } = &mut *names;
        let is_taken = |name: &str| history.is_name(name) || reserved.contains(name);
        let made_up = || {
            let (used, numbered) = (used.entry(kind).or_default(), |number: usize| format!("{kind}-{}", number + 1));
            *used = (*used..).find(|&number| !history.is_name(&numbered(number)))?;
            (*used..).map(numbered).find(|name| !is_taken(name))
        };
        let name = name.map(str::to_owned).or_else(made_up).unwrap_or_default();
        if name.trim().is_empty() {
            return Err(Error::Invalid("a name cannot be empty".into()));
        }
        if is_taken(&name) {
            return Err(Error::Invalid(format!("the name `{name}` is already in use")));
        }
        reserved.insert(name.clone());
        Ok(Reserved { name, names: &self.names })
    }

    /// The agent for a thread that is about to be made.
    pub(super) fn agent(&self, name: &str) -> Arc<Agent> {
        let agent = self.stage.hub.agent(name, &self.inbox);
        lock(&self.recorder).expect_agent(&agent);
        agent
    }

    pub(super) fn enlist(
        &self,
        step: StepId,
        name: &str,
        id: ThreadId,
        provider: Provider,
        agent: Arc<Agent>,
    ) -> Result<Thread> {
        self.stage.server()?.client.watch_thread(&id, &self.stage.streams, self.inbox.news.clone());
        self.stage.hub.assign(&id, &agent);
        let mut recorder = lock(&self.recorder);
        recorder.log(Fact::Thread(NamedThread { step, name: name.to_owned(), id: id.clone(), provider, task: None }));
        recorder.assign(agent.clone(), &id);
        Ok(Thread { name: name.to_owned(), id, provider, agent })
    }

    /// The thread with this name or id.
    pub(super) fn thread(&self, name: &str) -> Result<Thread> {
        let recorder = lock(&self.recorder);
        let NamedThread { name, id, provider, .. } = recorder.history.thread(name)?.clone();
        let agent = recorder.agent(&id).cloned().ok_or_else(|| Error::Harness(format!("{name} has no agent")))?;
        let provider =
            recorder.history.state(&id).and_then(|state| state.providers.last().copied()).unwrap_or(provider);
        Ok(Thread { name, id, provider, agent })
    }

    /// The id of a named run, which must be one of `thread`.
    pub(super) fn run_of(&self, thread: &Thread, name: Option<&String>) -> Result<Option<RunId>> {
        let Some(name) = name else { return Ok(None) };
        match lock(&self.recorder).history.run(name)? {
            named if named.thread == thread.id => Ok(Some(named.run.clone())),
            _ => Err(Error::Script(format!("`{name}` is no run of {}", thread.name))),
        }
    }

    pub(super) fn threads(&self) -> Vec<Thread> {
        let names: Vec<_> = lock(&self.recorder).history.named_threads().map(|thread| thread.name.clone()).collect();
        names.iter().filter_map(|name| self.thread(name).ok()).collect()
    }

    /// The name and the id of a thread, given either.
    pub fn identify(&self, thread: &str) -> Result<(String, ThreadId)> {
        self.thread(thread).map(|thread| (thread.name, thread.id))
    }
}
