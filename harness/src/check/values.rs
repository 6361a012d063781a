//! How each value is read. Nothing here knows what is expected.

use contracts::{
    hub,
    t3::model::{RunId, RunStatus, ThreadId},
};
use serde_json::{Value, json};

use super::{Subject, clock};
use crate::{
    driver::records::{Absent, BackgroundTask, Found, Projection, Run},
    history::{Input, Part},
    operation::{Liveness, Parent},
    process::ProcessFacts,
};

pub(super) struct Reader {
    name: &'static str,
    pub parts: &'static [Part],
    pub read: fn(&Subject) -> Found<Value>,
}

const fn value(name: &'static str, parts: &'static [Part], read: fn(&Subject) -> Found<Value>) -> Reader {
    Reader { name, parts, read }
}

const VALUES: &[Reader] = &[
    value("delivery", &[], |it| Ok(json!(it.named.and_then(|named| named.delivery)))),
    value("clock", &[Part::Runs, Part::Streamed, Part::Anchors, Part::Shell], |it| Ok(json!(clock::of(it)?))),
    value("sender", &[Part::Run, Part::Message, Part::Shell], |it| {
        let sender = it.stored_message()?.sender(|id| it.history.state(&ThreadId(id.to_owned())).is_some())?;
        Ok(json!(sender.as_ref().map(|id| it.history.name_of(id).unwrap_or(&id.0))))
    }),
    value("status", &[Part::Run], |it| Ok(json!(it.stored_run()?.status()?))),
    value("anchor", &[Part::Run], |it| Ok(json!(clock::anchor_change(it)?))),
    value("attempts", &[Part::Projection], |it| {
        let attempts = projection(it)?.attempts(it.ids()?.0)?;
        Ok(attempts.iter().map(|(reason, status)| format!("{reason}: {status}")).collect())
    }),
    value("received", &[], |it| Ok(receipts(it)?.count().into())),
    value("prompt", &[], |it| Ok(json!(receipts(it)?.next_back().map(|input| plain(it, &input.text))))),
    value("continues", &[Part::Run], |it| {
        let run = it.stored_run()?.continues(|id| it.thread.runs().contains_key(&RunId(id.to_owned())))?;
        Ok(json!(run.as_ref().map(|id| it.history.run(&id.0).map_or(&id.0, |named| &named.name))))
    }),
    value("statuses", &[Part::Runs], |it| Ok(json!(statuses(it)?))),
    value("active", &[Part::Runs], |it| match statuses(it)? {
        all if all.contains(&RunStatus::Unknown) => Err(Absent("a run has a status that is new to understudy".into())),
        all => Ok(all.into_iter().any(RunStatus::is_active).into()),
    }),
    value("provider_status", &[Part::Projection], |it| Ok(json!(projection(it)?.provider_status()?))),
    value("background", &[Part::FreshShell], |it| {
        background(it)?.iter().map(|task| Ok(plain(it, &task.label()?))).collect()
    }),
    value("background_kinds", &[Part::FreshShell], |it| background(it)?.iter().map(BackgroundTask::kind).collect()),
    value("cancelled_work", &[], |it| {
        let work: Vec<_> = it.thread.events.iter().map(|event| event.cancelled_work()).collect::<Found<_>>()?;
        Ok(work.concat().iter().map(|work| plain(it, work)).collect())
    }),
    value("providers", &[Part::Processes], |it| Ok(it.snapshot.providers.iter().map(liveness).collect())),
    value("leaked", &[Part::Processes], |it| Ok(it.snapshot.providers.iter().rev().skip(1).flatten().count().into())),
    value("shells", &[Part::Processes], |it| {
        Ok(it.snapshot.shells.iter().map(|shell| liveness(&shell.facts)).collect())
    }),
    value("shell_parent", &[Part::Processes], |it| {
        let newest =
            it.snapshot.shells.iter().rev().find_map(|shell| Some((shell.facts.as_ref()?, shell.provider_pid)));
        Ok(json!(newest.map(|(facts, provider)| if facts.ppid == provider { Parent::Provider } else { Parent::Other })))
    }),
    value("processes", &[Part::Processes], |it| {
        let shells = it.snapshot.shells.iter().map(|shell| &shell.facts);
        Ok(json!(it.snapshot.providers.iter().chain(shells).flatten().collect::<Vec<_>>()))
    }),
    value("children", &[Part::Projection], |it| Ok(projection(it)?.children()?.into())),
    value("open_requests", &[Part::Projection], |it| Ok(projection(it)?.open_requests()?.into())),
    value("reply", &[Part::Reply], |it| Ok(json!(reply(it)?.map(|text| plain(it, &text))))),
    value("reply_bytes", &[Part::Reply], |it| Ok(json!(reply(it)?.map(|text| text.len())))),
];

/// A field of `expect` that nothing reads fails, as any other absent value does.
pub(super) fn reader(name: &str) -> &'static Reader {
    const NONE: Reader = value("", &[], |_| Err(Absent("understudy cannot read this value".into())));
    VALUES.iter().find(|value| value.name == name).unwrap_or(&NONE)
}

fn projection<'a>(it: &Subject<'a>) -> Found<&'a Projection> {
    it.snapshot.projection.as_ref().ok_or_else(|| Absent("T3 gave no projection".into()))
}

fn background(it: &Subject) -> Found<Vec<BackgroundTask>> {
    it.snapshot.shell.as_ref().ok_or_else(|| Absent("T3 gave no shell row".into()))?.background_tasks()
}

fn statuses(it: &Subject) -> Found<Vec<RunStatus>> {
    match it.thread.runs().keys().find(|id| !it.snapshot.runs.contains_key(*id)) {
        Some(_) => Err(Absent("a run that T3 announced is not in its database".into())),
        None => it.snapshot.runs.values().map(Run::status).collect(),
    }
}

fn receipts<'a>(it: &Subject<'a>) -> Found<impl DoubleEndedIterator<Item = &'a Input> + use<'a>> {
    let message = it.ids()?.1;
    it.thread.message(message).ok_or_else(|| Absent("T3 stored no event for the message".into()))?;
    Ok(it.thread.receipts.of(message))
}

fn reply(it: &Subject) -> Found<Option<String>> {
    it.snapshot.reply.as_ref().map(|reply| reply.reply()).transpose()
}

fn liveness(facts: &Option<ProcessFacts>) -> Value {
    json!(if facts.is_some() { Liveness::Alive } else { Liveness::Gone })
}

/// `text` without our markers, which differ in each run, and with `<shell>` for each shell's id.
fn plain(it: &Subject, text: &str) -> String {
    let ids = it.thread.shells.iter().filter(|id| text.contains(*id));
    ids.fold(hub::without_markers(text.to_owned()), |text, id| text.replace(id, "<shell>"))
}
