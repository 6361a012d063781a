//! The checks that a parsed scenario gets before it runs: above all, that each name was given before it is used.

use contracts::yaml::{self, Mistake};
use indexmap::IndexSet;

use super::{Line, Scenario, Step, orders::Group};
use crate::{
    driver::tools,
    operation::{Kind, Name, Operation, Placeholder, Problem},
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

    Names::default().check_all(&scenario.steps, Place::Top).map_err(|(line, Problem { words, message })| {
        // A step written as a block has its names and scripts on later lines.
        let is_part = |c: char| c.is_alphanumeric() || "_-.$".contains(c);
        let has_words = |text: &str| {
            let stands_alone =
                |start: usize| !text[..start].ends_with(is_part) && !text[start + words.len()..].starts_with(is_part);
            !text.trim_start().starts_with('#') && text.match_indices(&words).any(|(start, _)| stands_alone(start))
        };
        let below = text.lines().skip(line.saturating_sub(1)).position(has_words).filter(|_| !words.is_empty());
        Mistake::new(line + below.unwrap_or(0), message)
    })?;
    let size = Group::of(scenario).map_or(Ok(()), |group| group.check_size());
    size.map_err(|message| Mistake::new(line_of("max_orders"), message))
}

#[derive(Default)]
struct Names {
    threads: IndexSet<String>,
    children: IndexSet<String>,
    runs: IndexSet<String>,
    has_group: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Top,
    Group,
    Lane,
}

impl Names {
    fn check_all(&mut self, lines: &[Line], place: Place) -> Result<(), (usize, Problem)> {
        for line in lines {
            let refuse = |message: &str| Err((line.number, Problem::new("", message)));
            match (&line.step, place) {
                (Step::Do(operation), _) => self.check(operation, true).map_err(|problem| (line.number, problem))?,
                (Step::Try(attempt), _) => match (&attempt.step.step, attempt.refused.as_deref()) {
                    (_, Some("")) => refuse("`refused` needs words of the refusal, or any refusal would do")?,
                    (Step::Do(operation), refused) => {
                        self.check(operation, refused.is_none()).map_err(|problem| (line.number, problem))?
                    }
                    _ => refuse("`try` takes one plain step")?,
                },
                (Step::AnyOrder(inner), Place::Top) if !self.has_group && !inner.is_empty() => {
                    self.has_group = true;
                    self.check_all(inner, Place::Group)?;
                }
                (Step::AnyOrder(_), _) => {
                    refuse("a scenario has at most one `any_order`, with steps in it and not inside another step")?
                }
                (Step::InOrder(inner), Place::Group) if !inner.is_empty() => self.check_all(inner, Place::Lane)?,
                (Step::InOrder(_), _) => refuse("`in_order` has steps in it, and stands directly inside `any_order`")?,
            }
        }
        Ok(())
    }

    /// An operation that is to be refused gives no name.
    fn check(&mut self, operation: &Operation, gives: bool) -> Result<(), Problem> {
        operation.check()?;
        match operation {
            Operation::Delegate(delegate) if tools::waits_for_child(&delegate.options) => {
                let advice = "no later step could finish a child that this one waits for; `play` a `call` instead";
                return Err(Problem::new("", advice));
            }
            Operation::Wake(wake) => wake.child.iter().try_for_each(|child| known("child", child, &self.children))?,
            _ => {}
        }
        for name in operation.clone().names() {
            match (&name, name.given()) {
                (Name::Thread(name), _) => known("thread", name, &self.threads)?,
                (Name::Run(name), _) => known("run", name, &self.runs)?,
                (Name::Id(text), _) => self.placeholder(text).map_err(|problem| Problem::new(text, problem.message))?,
                (_, Some((name, kind))) if gives => {
                    self.give(name, kind, matches!(operation, Operation::Delegate(_)))?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn placeholder(&self, text: &str) -> Result<(), Problem> {
        match Placeholder::parse(text, |name| self.threads.contains(name)) {
            None => Ok(()),
            Some(Placeholder::Thread(name)) => known("thread", name, &self.threads),
            Some(Placeholder::Task(name)) => known("child", name, &self.children),
            Some(Placeholder::Run(name)) => known("run", name, &self.runs),
        }
    }

    fn give(&mut self, name: &str, kind: Kind, is_child: bool) -> Result<(), Problem> {
        if name.trim().is_empty() {
            return Err(Problem::new("", "a name cannot be empty"));
        }
        if !self.runs.insert(name.to_owned()) {
            return Err(Problem::new(name, format!("the name `{name}` is already in use")));
        }
        self.threads.extend((kind == Kind::Thread).then(|| name.to_owned()));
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
