//! The steps on T3's own interface.

use std::{collections::HashSet, sync::Arc};

use contracts::{
    hub::MARKER_IN_JSON,
    t3::model::{Delivery, MessageId, RunStatus},
};
use serde_json::{Value, json};

use super::{
    Awaiting, Director, done,
    messages::has_arrived,
    tabs::{Browsing, Tab},
};
use crate::{
    Error, Result,
    browser::{Picture, Setting},
    driver::{page::COMPOSER, records::Origin},
    history::{Fact, History, Joined, NamedRun, StepId},
    operation::{Click, OnTab, Open, Press, Screenshot, Shown, TypeText},
    polling::Polling,
};

impl Director {
    pub(super) async fn open<'a>(&'a self, _: StepId, open: &'a Open) -> Result<Awaiting<'a, Shown>> {
        let (stage, thread) = (&self.stage, self.thread(&open.thread)?);
        let browser = stage.running().browser(&stage.config.binary).await?;
        let (bundle, client) = (stage.running().bundle().await?, &stage.server()?.client);
        let mut guard = self.browsing.lock().await;
        let browsing = match &mut *guard {
            Some(browsing) => browsing,
            none => none.insert(Browsing::new(browser.tabs(stage.config.timeout).await?)),
        };
        let (name, looks) = (open.tab.as_deref().unwrap_or(Open::USUAL_TAB), (open.dark, open.phone));
        if browsing.tabs.get(name).is_none_or(|tab| tab.looks != looks || tab.is_offline) {
            browsing.note_lines(stage).await;
            let (width, height) = if open.phone { (390, 844) } else { (1280, 800) };
            let setting = Setting {
                origin: format!("http://{}", client.address()),
                cookies: stage
                    .call("a browser's sign-in", client.browser_session(|it| stage.hub.keep_secret(it)))
                    .await?,
                viewport: json!({"width": width, "height": height}),
                dark: open.dark,
                shift: stage.clock.shift_ms(),
                began: self.history(|history| history.entries().first().map_or(0, |entry| entry.at)),
                home: stage.home().to_owned(),
                timeout: stage.config.timeout.as_millis(),
                hidden: MARKER_IN_JSON,
                bundle,
            };
            browsing.link.ask::<()>(name, "create", json!(setting)).await?;
            browsing.tabs.insert(name.to_owned(), Tab { looks, ..Tab::default() });
        }
        browsing.last = name.to_owned();
        browsing.tabs.entry(name.to_owned()).or_default().thread = Some(thread.id.clone());
        browsing.link.ask::<()>(name, "load", json!({"path": client.page_of(&thread.id)})).await?;
        drop(guard);
        done(self.shown(Some(name)).await?)
    }

    async fn shown(&self, tab: Option<&str>) -> Result<Shown> {
        Ok(Shown { tree: self.stage.redactor().text(self.read_page(tab).await?.tree) })
    }

    /// Does what a person would, to a page that has caught up. It may then show another thread.
    async fn act(
        &self,
        step: StepId,
        tab: Option<&str>,
        (kind, request): (&str, Value),
        sends: Option<&String>,
    ) -> Result<Shown> {
        let name = sends.map(|name| self.reserve(Some(name), "")).transpose()?;
        self.read_page(tab).await?;
        let (earlier, active) = self.history(|history| {
            let active = history.threads().filter_map(|(_, thread)| thread.active());
            (
                HashSet::from_iter(users_messages(history)),
                Vec::from_iter(active.map(|(id, run)| (id.clone(), run.record.clone()))),
            )
        });
        self.with_tab(tab, async |link, name, tab| {
            tab.thread = None;
            link.ask::<()>(name, kind, request).await
        })
        .await?;
        self.read_page(tab).await?;
        if let Some(name) = name {
            let named = self.await_message(step, &name, &earlier).await?;
            let before = active.into_iter().find(|(id, _)| *id == named.run).map(|(_, before)| before);
            let named = match before {
                Some(before) => NamedRun {
                    delivery: Some(Delivery::Steered),
                    joined: Some(Joined { before, run_count_kept: true }),
                    ..named
                },
                None => named,
            };
            self.log(Fact::Run(named.clone()));
            let awaited = format!("the message `{}` to reach its thread", named.name);
            self.wait(&self.thread(&named.thread.0)?, &awaited, |now| has_arrived(now, &named).then_some(())).await?;
        }
        self.come_to_rest().await?;
        self.shown(tab).await
    }

    /// The first message of the user's to a named thread that is not among the `earlier`.
    async fn await_message(&self, step: StepId, name: &str, earlier: &HashSet<MessageId>) -> Result<NamedRun> {
        let find = |history: &History| {
            let message = users_messages(history).find(|id| !earlier.contains(id))?;
            let (id, thread) = history.threads().find(|(_, thread)| thread.message(&message).is_some())?;
            let run = thread.run_of(&message)?;
            let delivery = if thread.status(run)? == RunStatus::Queued { Delivery::Queued } else { Delivery::Started };
            Some(NamedRun { delivery: Some(delivery), ..NamedRun::new(step, name, id, run, message) })
        };
        let (after, mut polling) = (self.stage.config.timeout, Polling::every(50));
        loop {
            match self.history(find) {
                Some(named) => return Ok(named),
                None if polling.again_within(after).await => {}
                None => return Err(Error::expired("the page to send a message to a named thread", after, "none")),
            }
        }
    }

    pub(super) async fn click<'a>(&'a self, step: StepId, it: &'a Click) -> Result<Awaiting<'a, Shown>> {
        done(
            self.act(step, it.tab.as_deref(), ("click", json!({"name": it.name, "nth": it.nth})), it.sends.as_ref())
                .await?,
        )
    }

    pub(super) async fn type_text<'a>(&'a self, step: StepId, it: &'a TypeText) -> Result<Awaiting<'a, Shown>> {
        let request = json!({"text": it.text, "into": it.into, "composer": COMPOSER});
        done(self.act(step, it.tab.as_deref(), ("type", request), None).await?)
    }

    pub(super) async fn press<'a>(&'a self, step: StepId, it: &'a Press) -> Result<Awaiting<'a, Shown>> {
        done(self.act(step, it.tab.as_deref(), ("press", json!({"key": it.key})), it.sends.as_ref()).await?)
    }

    pub(super) async fn on_tab<'a>(&'a self, _: StepId, it: &'a OnTab) -> Result<Awaiting<'a, Shown>> {
        self.with_tab(it.tab.as_deref(), async |link, name, tab| match it.does.as_str() {
            "reload" => link.ask::<()>(name, "load", json!({"path": null})).await,
            does => {
                tab.is_offline = does == "offline";
                link.ask(name, "connect", json!({"is_offline": tab.is_offline})).await
            }
        })
        .await?;
        done(self.shown(it.tab.as_deref()).await?)
    }

    pub(super) async fn screenshot<'a>(&'a self, _: StepId, it: &'a Screenshot) -> Result<Awaiting<'a, Picture>> {
        self.come_to_rest().await?;
        self.read_page(it.tab.as_deref()).await?;
        done(self.take_picture(it.tab.as_deref(), &it.name, it.region.as_deref()).await?)
    }

    /// A name that the row has used gets a number.
    async fn take_picture(&self, tab: Option<&str>, name: &str, region: Option<&str>) -> Result<Picture> {
        let Picture { tree, png, .. } =
            self.with_tab(tab, async |link, tab, _| link.ask(tab, "picture", json!({"region": region})).await).await?;
        let (name, tree) = self.history(|history| {
            let is_free =
                |name: &String| history.entries().iter().filter_map(|it| it.picture()).all(|it| it.name != *name);
            let mut names = [name.to_owned()].into_iter().chain((2..).map(|number| format!("{name}.{number}")));
            (names.find(is_free).unwrap_or_default(), crate::check::Mask::of(history).text(&tree))
        });
        let picture = Picture { name, tree: self.stage.redactor().text(tree), png };
        self.log(Fact::Picture { name: picture.name.clone(), picture: Some(Arc::new(picture.clone())) });
        Ok(picture)
    }

    /// Keeps a picture and a trace of the tab in which a step has failed.
    pub(super) async fn keep_failure(&self, step: StepId, tab: Option<&str>) {
        let name = format!("{}{step}", Picture::FAILED);
        let file = self
            .stage
            .home()
            .join(format!("traces/{}-{name}.zip", self.folder.file_name().unwrap_or_default().display()));
        let _ = self.take_picture(tab, &name, None).await;
        if self
            .with_tab(tab, async |link, tab, _| link.ask::<()>(tab, "trace", json!({"file": file})).await)
            .await
            .is_ok()
        {
            self.log(Fact::Remark { words: format!("`npx playwright-core show-trace` opens {}", file.display()) });
        }
    }
}

fn users_messages(history: &History) -> impl Iterator<Item = MessageId> {
    let messages =
        history.threads().filter(|(_, thread)| thread.name.is_some()).flat_map(|(_, thread)| thread.messages());
    messages.filter(|message| message.origin() == Ok(Origin::User)).filter_map(|message| message.id().ok())
}
