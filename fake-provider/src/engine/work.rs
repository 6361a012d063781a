//! The steps in which an agent works with its own tools: files, lists, plans, questions and subagents.

use contracts::{
    hub::StepResult,
    journal, lock,
    script::{Step, Subagent},
    work::InnerPath,
};
use regex::Regex;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{
    Action, Answer, Change, Event, File, Tool, ToolEnd, files, grep_lines, renaming,
    steps::unplayable,
    turn::{Player, Stop},
};

impl Player {
    pub async fn work(&mut self, tool: Tool, step: &Step, abandoned: &CancellationToken) -> Result<StepResult, Stop> {
        let refusal = |cause: String| format!("`{}`: {cause}", step.name());
        let end = match step {
            Step::Question(_) => self.question(&tool).await?,
            Step::Subagent(own) if own.background => return self.launch(tool, own).await.map(|()| StepResult::Done),
            Step::Subagent(subagent) => self.subagent(&tool, subagent, abandoned).await?,
            _ => self.use_files(&tool.action).unwrap_or_else(|cause| ToolEnd::Broken(refusal(cause))),
        };
        let result = match &end {
            ToolEnd::Text(text) => Ok(StepResult::Output { text: text.clone(), is_error: false }),
            ToolEnd::Found(matches) => Ok(StepResult::Output { text: grep_lines(matches), is_error: false }),
            ToolEnd::NotFound => Ok(StepResult::Output { text: "no such file or folder".into(), is_error: true }),
            ToolEnd::Chosen(choice) => Ok(StepResult::Answer { choice: choice.clone() }),
            ToolEnd::Denied => Ok(StepResult::Answer { choice: None }),
            ToolEnd::Broken(cause) => Err(unplayable(cause)),
            _ => Ok(StepResult::Done),
        };
        self.end_tool(&tool, end).await;
        result
    }

    fn locate(&self, name: &str) -> Result<File, String> {
        files::locate(&lock(&self.setup).cwd, name)
    }

    pub fn action(&self, step: &Step) -> Result<Action, String> {
        Ok(match step {
            Step::Edit(edit) => {
                let file = self.locate(edit.path.as_str())?;
                let before =
                    files::read(&file.path).map_err(|error| format!("cannot write `{}`: {error}", file.name))?;
                Action::Edit(Change { file, before, after: edit.text.clone() })
            }
            Step::Shell(shell) => Action::Shell(shell.0.clone()),
            Step::Call(call) => Action::Call { server: self.mcp_client(call)?.0, call: renaming::for_host(call) },
            Step::Read(path) => Action::Read(self.locate(path.as_str())?),
            Step::Search(search) => {
                let within = self.locate(search.path.as_ref().map_or(".", InnerPath::as_str))?;
                Action::Search { pattern: search.pattern.clone(), within }
            }
            Step::Todo(items) => Action::Todo(items.iter().map(|item| item.0.clone()).collect()),
            Step::Plan(text) => Action::Plan(text.clone()),
            Step::Question(question) => Action::Question(question.clone()),
            Step::Subagent(subagent) => {
                Action::Subagent { task: subagent.task.clone(), background: subagent.background }
            }
            _ => unreachable!("`play` sends only these here"),
        })
    }

    /// Each file is located again, since a link may have appeared while the host was being asked.
    fn use_files(&self, action: &Action) -> Result<ToolEnd, String> {
        match action {
            Action::Edit(Change { file, after, .. }) => files::write(&self.locate(&file.name)?.path, after)
                .map(|()| ToolEnd::Done)
                .map_err(|error| format!("cannot write `{}`: {error}", file.name)),
            Action::Read(file) => files::read(&self.locate(&file.name)?.path)
                .map(|text| text.map_or(ToolEnd::NotFound, ToolEnd::Text))
                .map_err(|error| format!("cannot read `{}`: {error}", file.name)),
            Action::Search { pattern, within } => {
                let (within, pattern) =
                    (self.locate(&within.name)?, Regex::new(pattern).map_err(|error| error.to_string())?);
                Ok(if within.path.exists() {
                    ToolEnd::Found(files::search(&within, &pattern))
                } else {
                    ToolEnd::NotFound
                })
            }
            _ => Ok(ToolEnd::Done),
        }
    }

    async fn question(&mut self, tool: &Tool) -> Result<ToolEnd, Stop> {
        let (answer, answered) = oneshot::channel();
        self.note(journal::Event::Asked { command: tool.action.command().into_owned() });
        self.voice.tell(Event::Questioned { tool, answer });
        let Answer { allowed, choice, .. } = self.await_answer(tool, answered).await?;
        Ok(if allowed { ToolEnd::Chosen(choice) } else { ToolEnd::Denied })
    }

    async fn subagent(
        &mut self,
        tool: &Tool,
        subagent: &Subagent,
        abandoned: &CancellationToken,
    ) -> Result<ToolEnd, Stop> {
        self.submit(Event::SubagentStarted(tool)).await;
        self.in_subagent = true;
        let played = Box::pin(self.play(subagent.steps.clone(), abandoned, &mut Vec::new())).await;
        // A denial in its last step may have brought an interrupt, which is the subagent's end too.
        let played = played.and_then(|()| self.check());
        self.in_subagent = false;
        if let Err(stop) = played {
            return Err(self.give_up(tool, stop).await);
        }
        Ok(ToolEnd::Text(subagent.report()))
    }
}
