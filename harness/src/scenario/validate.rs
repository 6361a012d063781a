//! The checks that a parsed scenario gets before it runs: above all, that each name was given before it is used.

use contracts::yaml::{self, Mistake};
use indexmap::IndexSet;

use super::{Line, Scenario, Step, orders::Group};
use crate::{
    driver::tools,
    expression::is_placeholder,
    operation::{Advance, Kind, Name, NewProject, Open, Operation, Placeholder, Problem, check_refused},
};

pub fn check(scenario: &Scenario, text: &str) -> Result<(), Mistake> {
    let line_of = |key: &str| {
        text.lines().position(|line| line.trim_start_matches('\u{feff}').starts_with(key)).map_or(1, |i| i + 1)
    };
    let mut id = scenario.id.chars();
    if !id.next().is_some_and(|c| c.is_ascii_alphanumeric())
        || !id.all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    {
        return Err(Mistake::new(line_of("id"), "an id is a letter or digit, then letters, digits, `-`, `_` and `.`"));
    }
    if scenario.steps.is_empty() {
        return Err(Mistake::new(line_of("steps"), "a scenario needs at least one step"));
    }
    yaml::check_steps(scenario.operations().map(|operation| 1 + operation.traits().steps.len()).sum())?;

    Names::default().check_all(&scenario.steps, Nesting::Top).map_err(|(line, problem)| locate(text, line, problem))?;
    let count = |is_it: fn(&Operation) -> bool| scenario.operations().filter(|step| is_it(step)).count();
    let searches = count(|step| matches!(step, Operation::Crash(crash) if crash.at.is_none()));
    let misfits = [
        (scenario.advance() > Advance::MOST, "advance", Advance::TOO_FAR),
        (count(Operation::is_an_upgrade) > 1, "upgrade", "a row has one `upgrade`"),
        (searches > 1, "crash", "only one `crash` of a row can try every commit; give the others `at`"),
        (
            searches > 0 && (Group::of(scenario).is_some() || scenario.uses().upgrade),
            "crash",
            "beside `any_order` or `upgrade`, a `crash` needs `at`",
        ),
    ];
    if let Some((_, word, message)) = misfits.into_iter().find(|(is_wrong, ..)| *is_wrong) {
        return Err(locate(text, line_of("steps"), Problem::new(word, message)));
    }
    let size = Group::of(scenario).map_or(Ok(()), |group| group.check_size());
    size.map_err(|message| Mistake::new(line_of("max_orders"), message))
}

/// A step written as a block has its names and scripts on later lines than its own.
pub fn locate(text: &str, line: usize, Problem { words, message }: Problem) -> Mistake {
    let is_part = |c: char| c.is_alphanumeric() || "_-.$".contains(c);
    let has_words = |text: &str| {
        let stands_alone =
            |start: usize| !text[..start].ends_with(is_part) && !text[start + words.len()..].starts_with(is_part);
        !text.trim_start().starts_with('#') && text.match_indices(&words).any(|(start, _)| stands_alone(start))
    };
    let below = text.lines().skip(line.saturating_sub(1)).position(has_words).filter(|_| !words.is_empty());
    Mistake::new(line + below.unwrap_or(0), message)
}

#[derive(Clone, Default)]
struct Names {
    threads: IndexSet<String>,
    children: IndexSet<String>,
    runs: IndexSet<String>,
    values: IndexSet<String>,
    projects: IndexSet<String>,
    tabs: IndexSet<String>,
    /// The threads whose second client has dropped its socket.
    disconnected: IndexSet<String>,
    has_group: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Nesting {
    Top,
    Group,
    Lane,
    Together,
}

impl Names {
    fn check_all(&mut self, lines: &[Line], nesting: Nesting) -> Result<(), (usize, Problem)> {
        for line in lines {
            let refuse = |message: &str| Err((line.number, Problem::new("", message)));
            match (&line.step, nesting) {
                (Step::Do(operation), Nesting::Together) if operation.traits().controls => {
                    refuse("a step that controls the server cannot be in flight with others")?
                }
                (Step::Do(operation), _) => self.check(operation, true).map_err(|problem| (line.number, problem))?,
                (Step::Try(attempt), _) => match (&attempt.step.step, attempt.refused.as_deref()) {
                    (_, Some(_)) if attempt.tolerate => refuse("`try` takes `refused` or `tolerate`, not both")?,
                    (Step::Do(Operation::Expect(_)), _) if attempt.tolerate => {
                        refuse("an `expect` cannot be tolerated; `record` keeps a value without judging it")?
                    }
                    (Step::Do(operation), refused) => check_refused(refused)
                        .and_then(|()| self.check(operation, refused.is_none()))
                        .and_then(|()| attempt.name.iter().try_for_each(|name| self.give(name, Kind::Value, false)))
                        .map_err(|problem| (line.number, problem))?,
                    _ => refuse("`try` takes one plain step")?,
                },
                (Step::Together(inner), _) if nesting != Nesting::Together && inner.len() > 1 => {
                    // None can use a name that another gives.
                    inner.chunks(1).try_for_each(|one| self.clone().check_all(one, Nesting::Together))?;
                    self.check_all(inner, Nesting::Together)?;
                }
                (Step::Together(_), _) => refuse("`together` has two or more plain steps in it")?,
                (Step::AnyOrder(inner), Nesting::Top) if !self.has_group && !inner.is_empty() => {
                    self.has_group = true;
                    self.check_all(inner, Nesting::Group)?;
                }
                (Step::AnyOrder(_), _) => {
                    refuse("a scenario has at most one `any_order`, with steps in it and not inside another step")?
                }
                (Step::InOrder(inner), Nesting::Group) if !inner.is_empty() => self.check_all(inner, Nesting::Lane)?,
                (Step::InOrder(_), _) => refuse("`in_order` has steps in it, and stands directly inside `any_order`")?,
            }
        }
        Ok(())
    }

    /// An operation that is to be refused gives no name.
    fn check(&mut self, operation: &Operation, gives: bool) -> Result<(), Problem> {
        operation.check()?;
        match (operation, operation.tab()) {
            (Operation::Open(_), Some(tab)) => {
                self.tabs.insert(tab.map_or(Open::USUAL_TAB, |tab| tab).to_owned());
            }
            (_, Some(Some(tab))) => known("tab", tab, &self.tabs)?,
            (_, Some(None)) if self.tabs.is_empty() => {
                return Err(Problem::new("", "this step needs an `open` before it"));
            }
            _ => {}
        }
        match operation {
            Operation::Delegate(delegate) if tools::waits_for_child(&delegate.options) => {
                let advice = "no later step could finish a child that this one waits for; `play` a `call` instead";
                return Err(Problem::new("", advice));
            }
            // Whether it gave its names depends on where the server died.
            Operation::Crash(crash) => self.clone().check(&crash.during, gives)?,
            Operation::Repeat(_) | Operation::Measure(_) => {
                operation.inner().iter().try_for_each(|inner| self.check(inner, gives))?
            }
            Operation::Start(start) => {
                start.project.iter().try_for_each(|name| known("project", name, &self.projects))?
            }
            Operation::Wake(wake) => wake.child.iter().try_for_each(|child| known("child", child, &self.children))?,
            Operation::Disconnect(on) => drop(self.disconnected.insert(on.thread.clone())),
            Operation::Reconnect(on) if !self.disconnected.shift_remove(&on.thread) => {
                return Err(Problem::new("", format!("`reconnect` needs a `disconnect` of {} before it", on.thread)));
            }
            _ => {}
        }
        for name in operation.clone().names() {
            match (&name, name.given()) {
                (Name::Thread(name), _) => known("thread", name, &self.threads)?,
                (Name::Run(name), _) => known("run", name, &self.runs)?,
                (Name::Value(name), _) => known("result", name, &self.values)?,
                (Name::Mentions(text), _) => self.placeholder(text)?,
                (Name::Json(text), _) => text.as_str().filter(|text| is_placeholder(text)).map_or(Ok(()), |text| {
                    let advise = |problem: Problem| format!("{}. For a plain `$`, write `$$`", problem.message);
                    self.placeholder(text).map_err(|problem| Problem::new(text, advise(problem)))
                })?,
                (_, Some((name, kind))) if gives => {
                    self.give(name, kind, matches!(operation, Operation::Delegate(_)))?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn placeholder(&self, text: &str) -> Result<(), Problem> {
        let known = match Placeholder::parse(text, |name| self.threads.contains(name) || self.values.contains(name)) {
            None => Ok(()),
            Some(Placeholder::Whole(name)) if self.values.is_empty() => known("thread", name, &self.threads),
            Some(Placeholder::Whole(name)) => known("thread or value", name, &(&self.threads | &self.values)),
            Some(Placeholder::Task(name)) => known("child", name, &self.children),
            Some(Placeholder::Run(name) | Placeholder::Message(name)) => known("run", name, &self.runs),
        };
        known.map_err(|problem| Problem::new(text, problem.message))
    }

    fn give(&mut self, name: &str, kind: Kind, is_child: bool) -> Result<(), Problem> {
        if name.trim().is_empty() {
            return Err(Problem::new("", "a name cannot be empty"));
        }
        if [&self.threads, &self.runs, &self.values].iter().any(|names| names.contains(name)) {
            return Err(Problem::new(name, format!("the name `{name}` is already in use")));
        }
        self.threads.extend(matches!(kind, Kind::Thread | Kind::Fork).then(|| name.to_owned()));
        self.runs.extend(matches!(kind, Kind::Thread | Kind::Run).then(|| name.to_owned()));
        self.values.extend(matches!(kind, Kind::Value | Kind::Project).then(|| name.to_owned()));
        self.values.extend((kind == Kind::Project).then(|| NewProject::folder_of(name)));
        self.projects.extend((kind == Kind::Project).then(|| name.to_owned()));
        self.children.extend(is_child.then(|| name.to_owned()));
        Ok(())
    }
}

fn known(what: &str, name: &str, names: &IndexSet<String>) -> Result<(), Problem> {
    if names.contains(name) {
        return Ok(());
    }
    Err(Problem::new(name, yaml::unknown(what, name, names.iter().map(String::as_str))))
}
