//! A row's tabs, and the one definition of when a page may be judged.

use std::{collections::HashMap, sync::Arc};

use contracts::{t3::model::ThreadId, yaml};
use serde_json::json;
use tokio::time::Instant;

use super::Director;
use crate::{
    Error, Result,
    browser::{Look, Tabs},
    driver::page::PageClient,
    history::{Fact, History},
    stage::Stage,
};

/// How many looks in a row must find the same page.
const SAME_LOOKS: usize = 3;

pub struct Browsing {
    pub link: Tabs,
    pub tabs: HashMap<String, Tab>,
    /// The one that was last opened.
    pub last: String,
}

#[derive(Default)]
pub struct Tab {
    /// The thread that it must show. There is none if a click has led elsewhere.
    pub thread: Option<ThreadId>,
    /// Whether it is dark, and a phone's.
    pub looks: (bool, bool),
    pub is_offline: bool,
    pub client: PageClient,
}

impl Browsing {
    pub fn new(link: Tabs) -> Self {
        Self { link, tabs: HashMap::new(), last: String::new() }
    }

    /// Tells the stage which lines the pages have run.
    pub async fn note_lines(&mut self, stage: &Stage) {
        for name in self.tabs.keys() {
            self.link.ask(name, "cover", json!({})).await.into_iter().for_each(|reading| stage.note_page(reading));
        }
    }
}

impl Tab {
    async fn look(&mut self, link: &mut Tabs, name: &str) -> Result<Look> {
        let mut look: Look = link.ask(name, "look", json!({})).await?;
        look.traffic.drain(..).for_each(|traffic| self.client.take(traffic));
        match look.errors.first() {
            Some(error) => Err(Error::Unexpected(format!("the page threw an error that nothing caught: {error:.600}"))),
            None => Ok(look),
        }
    }

    /// Why what it shows cannot be taken for the server's state.
    fn lag(&self, look: &Look, history: &History, title: impl Fn(&ThreadId) -> Option<String>) -> Option<String> {
        let Some(sidebar) = self.client.sidebar() else { return Some("it is not connected".into()) };
        let listed = history.threads().filter(|(_, thread)| thread.name.is_some() && !thread.is_shelved);
        if listed.map(|(_, thread)| thread.sequence).any(|sequence| sequence > sidebar) {
            return Some("its sidebar is behind the server".into());
        }
        if look.text.trim().is_empty() || look.is_loading || self.client.awaits_a_command() {
            return Some(if look.text.trim().is_empty() { "it is blank" } else { "it waits for the server" }.into());
        }
        let at = thread_at(look, history);
        let id = self.thread.as_ref().or(at)?;
        let problem = match self.client.thread(id) {
            _ if at != Some(id) => "is not at",
            None => "does not follow",
            Some(sequence) if history.state(id).is_some_and(|thread| thread.sequence > sequence) => {
                "is behind the server on"
            }
            _ if title(id).is_some_and(|title| !look.tree.contains(&title) && !look.text.contains(&title)) => {
                "lacks the title of"
            }
            _ => return None,
        };
        Some(format!("it {problem} {}", history.label(id)))
    }
}

fn thread_at<'a>(look: &Look, history: &'a History) -> Option<&'a ThreadId> {
    history.threads().map(|(id, _)| id).find(|id| look.path.strip_suffix(&id.0).is_some_and(|rest| rest.ends_with('/')))
}

impl Director {
    /// Works on the tab with this name, or on the one last opened.
    pub(super) async fn with_tab<T>(
        &self,
        name: Option<&str>,
        work: impl AsyncFnOnce(&mut Tabs, &str, &mut Tab) -> Result<T>,
    ) -> Result<T> {
        let mut guard = self.browsing.lock().await;
        let Browsing { link, tabs, last } =
            guard.as_mut().ok_or_else(|| Error::Invalid("no page is open yet".into()))?;
        let name = name.unwrap_or(last);
        let unknown = Error::Invalid(yaml::unknown("tab", name, tabs.keys().map(String::as_str)));
        work(link, name, tabs.get_mut(name).ok_or(unknown)?).await
    }

    /// A page once it is connected, shows its thread, has caught up with the server and has stopped changing. Of one that
    /// was taken offline, only the last is asked.
    pub(super) async fn read_page(&self, tab: Option<&str>) -> Result<Look> {
        let title = |id: &ThreadId| {
            let title = self.stage.streams.shell_row(id)?.title().ok()?;
            // A page may shorten it.
            contracts::hub::without_markers(title).split_whitespace().next().map(str::to_owned)
        };
        let (after, started) = (self.stage.config.timeout, Instant::now());
        let (mut last, mut same) = (String::new(), 0);
        loop {
            let (look, lag) = self
                .with_tab(tab, async |link, name, tab| {
                    let look = tab.look(link, name).await?;
                    let lag = self.history(|history| tab.lag(&look, history, title)).filter(|_| !tab.is_offline);
                    same = if lag.is_none() && last == look.steady { same + 1 } else { usize::from(lag.is_none()) };
                    if same == SAME_LOOKS && !tab.is_offline {
                        tab.thread = self.history(|history| thread_at(&look, history).cloned());
                    }
                    Ok((look, lag))
                })
                .await?;
            if same == SAME_LOOKS {
                return Ok(look);
            }
            if started.elapsed() > after {
                let saw = format!(
                    "that {}, with the text {:.300}",
                    lag.as_deref().unwrap_or("it keeps changing"),
                    json!(look.text).to_string()
                );
                return Err(Error::expired("the page to catch up", after, saw));
            }
            last = look.steady;
        }
    }

    /// Logs a page for a check to judge.
    pub(super) async fn log_page(&self, tab: Option<&str>) -> Result<()> {
        if self.with_tab(tab, async |_, _, tab| Ok(tab.is_offline)).await? {
            return Err(Error::Script("a page that is offline proves nothing; bring it `online` first".into()));
        }
        let Look { text, tree, path, .. } = self.read_page(tab).await?;
        self.log(Fact::Page { page: Arc::new(json!({"text": text, "tree": tree, "path": path})) });
        Ok(())
    }

    /// Moves each page's clock to the server's.
    pub(super) async fn move_pages(&self) -> Result<()> {
        let mut guard = self.browsing.lock().await;
        let Some(Browsing { link, tabs, .. }) = &mut *guard else { return Ok(()) };
        for name in tabs.keys() {
            link.ask::<()>(name, "follow", json!({"shift": self.stage.clock.shift_ms()})).await?;
        }
        Ok(())
    }

    /// Takes in which lines the pages ran, and closes them. An error that one has thrown since its last step fails the row.
    pub(super) async fn close_pages(&self) -> Result<()> {
        let Some(mut browsing) = self.browsing.lock().await.take() else { return Ok(()) };
        let mut looked = Ok(());
        for (name, tab) in &mut browsing.tabs {
            looked = looked.and(tab.look(&mut browsing.link, name).await.map(drop));
        }
        browsing.note_lines(&self.stage).await;
        looked
    }
}
