//! The checks that a parsed scenario gets before it runs: above all, that each name was given before it is used.

use contracts::{
    t3::model::SendMode,
    yaml::{self, Mistake},
};

use super::{Line, Needs, Scenario, Step};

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
    if !scenario.settings.is_empty() && scenario.needs != Needs::Server {
        return Err(Mistake::new(line_of("settings"), "`settings` are for a whole server, so add `needs: server`"));
    }
    if scenario.steps.is_empty() {
        return Err(Mistake::new(line_of("steps"), "a scenario needs at least one step"));
    }
    let played = |line: &&Line| match &line.step {
        Step::Play(play) => play.step_count(),
        _ => 0,
    };
    yaml::check_steps(scenario.all_steps().iter().map(|line| 1 + played(line)).sum())?;

    let mut names = Names { needs: scenario.needs, threads: Vec::new(), runs: Vec::new(), has_group: false };
    names.check_all(&scenario.steps, Place::Top).map_err(|(line, Problem { name, message })| {
        // A step written as a block has its names on later lines.
        let has_name =
            |text: &str| text.split(|c: char| c.is_whitespace() || ",{}[]:'\"".contains(c)).any(|word| word == name);
        let below = text.lines().skip(line.saturating_sub(1)).position(has_name).filter(|_| !name.is_empty());
        Mistake::new(line + below.unwrap_or(0), message)
    })
}

struct Names<'a> {
    needs: Needs,
    threads: Vec<&'a str>,
    runs: Vec<&'a str>,
    has_group: bool,
}

struct Problem {
    name: String,
    message: String,
}

fn problem(message: impl Into<String>) -> Result<(), Problem> {
    Err(Problem { name: String::new(), message: message.into() })
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Top,
    Group,
    Lane,
}

impl<'a> Names<'a> {
    fn check_all(&mut self, lines: &'a [Line], place: Place) -> Result<(), (usize, Problem)> {
        for line in lines {
            match (&line.step, place) {
                (Step::AnyOrder(inner), Place::Top) if !self.has_group && !inner.is_empty() => {
                    self.has_group = true;
                    self.check_all(inner, Place::Group)?;
                }
                (Step::InOrder(inner), Place::Group) if !inner.is_empty() => self.check_all(inner, Place::Lane)?,
                (step, _) => self.check(step).map_err(|problem| (line.number, problem))?,
            }
        }
        Ok(())
    }

    fn check(&mut self, step: &'a Step) -> Result<(), Problem> {
        match step {
            Step::Start(start) => self.give(Some(&start.name), true),
            Step::Send(send)
                if send.outside && (send.from.is_some() || !matches!(send.mode, SendMode::Auto | SendMode::Queue)) =>
            {
                problem("a message from `outside` has no `from`, and always queues")
            }
            Step::Send(send) => {
                send.from.iter().chain([&send.to]).try_for_each(|thread| self.thread(thread))?;
                self.give(send.name.as_ref(), false)
            }
            Step::Delegate(delegate) if delegate.options.get("mode").is_some_and(|mode| mode == "wait") => {
                problem("no later step could finish a child that this one waits for; `play` a `call` instead")
            }
            Step::Delegate(delegate) => {
                self.thread(&delegate.from).and_then(|()| self.give(delegate.name.as_ref(), true))
            }
            Step::Play(play) => self.thread(&play.thread),
            Step::Finish(on)
            | Step::Drain(on)
            | Step::Stop(on)
            | Step::Resume(on)
            | Step::EndShell(on)
            | Step::Idle(on) => self.thread(&on.thread),
            Step::Interrupt(on) => self.thread(&on.thread),
            Step::StartQueued(on) => known("run", &on.run, &self.runs),
            Step::Answer(answer) => self.thread(&answer.thread),
            Step::Wake(wake) => self.thread(&wake.thread).and_then(|()| self.give(wake.name.as_ref(), false)),
            Step::Restart(_) if self.needs != Needs::Server => {
                problem("`restart` would hit other rows, so add `needs: server`")
            }
            Step::Release(_) | Step::Restart(_) => Ok(()),
            Step::Expect(expect) => {
                expect.check().or_else(problem)?;
                expect.run.iter().chain(&expect.continues).try_for_each(|run| known("run", run, &self.runs))?;
                expect.thread.iter().chain(expect.sender.iter().flatten()).try_for_each(|thread| self.thread(thread))
            }
            Step::AnyOrder(_) => {
                problem("a scenario has at most one `any_order`, with steps in it and not inside another step")
            }
            Step::InOrder(_) => problem("`in_order` has steps in it, and stands directly inside `any_order`"),
        }
    }

    fn thread(&self, name: &str) -> Result<(), Problem> {
        known("thread", name, &self.threads)
    }

    fn give(&mut self, name: Option<&'a String>, is_thread: bool) -> Result<(), Problem> {
        let Some(name) = name else { return Ok(()) };
        if name.trim().is_empty() {
            return problem("a name cannot be empty");
        }
        if self.runs.contains(&name.as_str()) {
            return Err(Problem { name: name.clone(), message: format!("the name `{name}` is already in use") });
        }
        self.runs.push(name);
        self.threads.extend(is_thread.then_some(name.as_str()));
        Ok(())
    }
}

fn known(what: &str, name: &str, names: &[&str]) -> Result<(), Problem> {
    if names.contains(&name) {
        return Ok(());
    }
    Err(Problem { name: name.to_owned(), message: yaml::unknown(what, name, names.iter().copied()) })
}
