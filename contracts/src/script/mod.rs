//! The script language: what a fake provider does in one turn.

mod fence;
mod nested;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) use self::nested::at_the_start;
pub use self::{
    fence::find,
    nested::{NextProcess, Subagent},
};
use crate::{
    Short,
    fault::{Exit, Failure, Patch, Policy, Reply, StreamFault},
    time::Period,
    wire::{self, Unknown},
    work::{Edit, InnerPath, Percent, Question, Search, Todo, Usage},
    yaml::{self, Mistake},
};

/// One step of a script.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ScriptStep")]
pub enum Step {
    /// Reply with this text.
    Say(String),
    /// Show this text as reasoning.
    Think(String),
    /// Pause, as a slow model does. A steer cuts the pause.
    Sleep(Period),
    /// Wait until the hub releases the gate of this name. A steer is taken at once.
    Gate(String),
    /// Start a real shell, after asking the host's permission wherever the real program would.
    Shell(Short<Shell>),
    /// Call an MCP tool with the session's own credential. The script goes on after a tool error.
    Call(Call),
    /// Ask the host's permission for a command, whatever the permission mode, and do not run it.
    Ask(Short<Ask>),
    /// Write a file, after asking wherever the real program would.
    Edit(Edit),
    /// Read this file of the session's folder.
    Read(InnerPath),
    /// Search the files of the session's folder.
    Search(Search),
    /// Set the to-do list. An item is a text, or `{text, status}`: `pending`, `in_progress` or `completed`.
    Todo(Vec<Short<Todo>>),
    /// Propose this plan, in plan mode. Claude waits for approval.
    Plan(String),
    /// Ask the user, and wait for the answer.
    Question(Question),
    /// Run one of the program's own subagents.
    Subagent(Subagent),
    /// Compact the context.
    Compact,
    /// Set the token count of the model's current reply.
    Usage(Usage),
    /// Warn that this percentage of the rate limit is used.
    RateLimit(Percent),
    /// Say that the model's API is overloaded, and is tried again.
    Retry,
    /// Write this line to standard error.
    Stderr(String),
    /// End the process at once with this exit code, or by a signal such as `SIGKILL`.
    Exit(Exit),
    /// Fault: end the turn with the frames that the real program sends for this failure.
    Fail(Failure),
    /// Fault: from now on write nothing and answer nothing, with the pipes open.
    Hang,
    /// Fault: write this line in place of a frame. It need not be JSON. Here and in `patch`, `{{sent.task_id}}` is
    /// the last id sent in that field.
    Raw(String),
    /// Fault: alter the next frame.
    Patch(Patch),
    /// Fault: reply with a text of this many bytes, in one piece.
    Fill(usize),
    /// Fault: write each further frame of this turn in pieces of this many bytes.
    Split(std::num::NonZeroUsize),
    /// Fault: change how the process takes steers, interrupts, the end of its input and SIGTERM.
    Policy(Policy),
    /// Fault: answer the next request of one kind late, with an error, or never.
    Reply(Reply),
    /// Fault: delete the stored session, so that it cannot be resumed.
    Forget,
    /// Fault: close or stall the event stream while the turn goes on. OpenCode only.
    Stream(StreamFault),
    /// Fault: send an empty result, and go on. Claude only.
    EmptyResult,
    /// Fault: go on under a new session id. The old one is gone. Claude only.
    NewId,
    /// Fault: report that the background shells have ended, while they run on. No turn follows.
    Disown,
    /// Fault: play these faults and pauses once the turn has ended.
    #[serde(deserialize_with = "nested::between_turns")]
    #[schemars(with = "Vec<Step>")]
    AfterTurn(Vec<Step>),
    /// Fault: leave faults and pauses for a later process, which plays them before it answers.
    NextProcess(NextProcess),
}

impl Step {
    /// Whether it can harm or hold up the other sessions of its process.
    pub fn disturbs_its_process(&self) -> bool {
        match self {
            Self::Say(_) | Self::Think(_) | Self::Sleep(_) | Self::Gate(_) | Self::Shell(_) | Self::Call(_) => false,
            Self::Edit(_) | Self::Read(_) | Self::Search(_) | Self::Todo(_) | Self::Plan(_) => false,
            Self::Compact | Self::Usage(_) | Self::Fail(_) | Self::Forget | Self::NewId | Self::Disown => false,
            Self::Retry | Self::EmptyResult => false,
            Self::AfterTurn(steps) => steps.iter().any(Self::disturbs_its_process),
            Self::Subagent(subagent) => subagent.steps.iter().any(Self::disturbs_its_process),
            // These belong to the account and to the process, so a host may show them on any of its threads.
            Self::RateLimit(_) | Self::Stderr(_) => true,
            // A host may read nothing more from the process until its request is answered.
            Self::Ask(_) | Self::Question(_) => true,
            Self::Exit(_) | Self::Hang | Self::Policy(_) | Self::Reply(_) | Self::Stream(_) => true,
            Self::Raw(_) | Self::Patch(_) | Self::Fill(_) | Self::Split(_) | Self::NextProcess(_) => true,
        }
    }

    /// Whether it can hit a process that has nothing to do with its session.
    pub fn disturbs_other_processes(&self) -> bool {
        self.with_inner().iter().any(|step| matches!(step, Self::NextProcess(next) if next.when.is_some()))
    }

    /// Whether it makes a provider misbehave by itself. `after_turn` and `next_process` only hold steps that may.
    pub fn is_fault(&self) -> bool {
        match self {
            Self::Exit(_) | Self::Fail(_) | Self::Hang | Self::Raw(_) | Self::Patch(_) | Self::Fill(_) => true,
            Self::Split(_) | Self::Reply(_) | Self::Forget | Self::Stream(_) | Self::NewId | Self::Disown => true,
            Self::EmptyResult => true,
            Self::Policy(policy) => policy.is_fault(),
            Self::Ask(ask) => ask.abandon,
            _ => false,
        }
    }

    /// Whether playing it only prepares its effect.
    pub fn waits_for_its_moment(&self) -> bool {
        match self {
            Self::Policy(policy) => policy.awaits_a_request(),
            other => matches!(other, Self::Patch(_) | Self::Reply(_) | Self::Split(_)),
        }
    }

    /// Whether a process can play it with no session.
    pub fn needs_no_session(&self) -> bool {
        matches!(
            self,
            Self::Sleep(_)
                | Self::Gate(_)
                | Self::Stderr(_)
                | Self::Exit(_)
                | Self::Hang
                | Self::Raw(_)
                | Self::Patch(_)
                | Self::Policy(_)
                | Self::Reply(_)
                | Self::Stream(_)
                | Self::NextProcess(_)
        )
    }

    /// Itself, and the steps nested in it.
    pub fn with_inner(&self) -> Vec<&Step> {
        let inner = match self {
            Self::Subagent(Subagent { steps, .. }) | Self::AfterTurn(steps) => steps.as_slice(),
            Self::NextProcess(next) => &next.steps,
            _ => &[],
        };
        std::iter::once(self).chain(inner.iter().flat_map(Self::with_inner)).collect()
    }

    /// Its MCP call, or those nested in it.
    pub fn calls(&mut self) -> Vec<&mut Call> {
        match self {
            Self::Call(call) => vec![call],
            Self::Subagent(subagent) => subagent.steps.iter_mut().flat_map(Self::calls).collect(),
            _ => Vec::new(),
        }
    }

    /// The word that a script has for it.
    pub fn name(&self) -> String {
        match serde_json::json!(self) {
            Value::Object(step) => step.into_iter().map(|(name, _)| name).collect(),
            bare => bare.as_str().unwrap_or_default().to_owned(),
        }
    }
}

/// How many steps these are, with those nested in them.
pub fn count(steps: &[Step]) -> usize {
    steps.iter().map(|step| step.with_inner().len()).sum()
}

/// Refuses the faults that could never take effect, since no protocol has the frame or the request that they name.
pub fn check_faults<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Result<(), Unknown> {
    let unknown = |step: &Step| match step {
        Step::Patch(patch) => wire::unknown_in_frame(&patch.when)
            .into_iter()
            .chain(patch.reply_to.as_deref().and_then(wire::unknown_request))
            .collect(),
        Step::Reply(reply) => wire::unknown_request(&reply.to).into_iter().collect(),
        _ => Vec::new(),
    };
    steps.into_iter().flat_map(Step::with_inner).flat_map(unknown).reduce(Unknown::and).map_or(Ok(()), Err)
}

/// A shell command. The short form is `run` alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Shell {
    /// The command, run by bash in the session's folder.
    pub run: String,
    /// Go on without waiting for it. Claude and OpenCode start a new turn when it ends.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub background: bool,
    /// The label that the host shows. The default is the command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

impl Shell {
    pub fn label(&self) -> &str {
        self.description.as_deref().unwrap_or(&self.run)
    }
}

impl From<String> for Shell {
    fn from(run: String) -> Self {
        Self { run, background: false, description: None }
    }
}

/// An MCP tool call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Call {
    /// The tool's name on its server.
    pub tool: String,
    /// The tool's arguments.
    #[serde(default)]
    pub args: Map<String, Value>,
    /// The server's name. The default is the session's only server, or else T3's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// Give up after this long, as a client with a time limit does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Period>,
}

/// A permission request. The short form is `command` alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    /// The command to ask about.
    pub command: String,
    /// Fault: go on with the request still open.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub abandon: bool,
}

impl From<String> for Ask {
    fn from(command: String) -> Self {
        Self { command, abandon: false }
    }
}

/// Parses a script: a YAML list of steps.
pub fn parse(text: &str) -> Result<Vec<Step>, Mistake> {
    let steps = yaml::parse::<Option<Vec<Step>>>(text)?.unwrap_or_default();
    yaml::check_steps(count(&steps))?;
    check_faults(&steps).map_err(|unknown| unknown.in_text(text))?;
    Ok(steps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_step_is_reported_with_its_line_and_the_nearest_name() {
        let mistake = parse("- say: a\n- shel: ls").unwrap_err();
        assert_eq!(mistake.line, 2);
        assert!(mistake.message.contains("did you mean `shell`?"), "{mistake}");

        let mistake = parse("- shell:\n    run: ls\n    backgrond: true").unwrap_err();
        assert_eq!(mistake.line, 3);
        assert!(mistake.message.contains("did you mean `background`?"), "{mistake}");
    }

    #[test]
    fn short_forms_and_plain_scalars_mean_what_they_look_like() {
        let steps = parse("\u{feff}# note\r\n- shell: true\r\n\r\n- say: 42\r\n- say: no\r\n- hang\r\n").unwrap();
        let shell = Step::Shell(Short("true".to_owned().into()));
        assert_eq!(steps, [shell, Step::Say("42".into()), Step::Say("no".into()), Step::Hang]);
        assert_eq!(parse("# nothing\n").unwrap(), []);
    }

    #[test]
    fn what_is_nested_in_a_step_counts_as_its_own() {
        let mut step = parse("- subagent: {task: a, steps: [call: {tool: b}, hang]}").unwrap().remove(0);
        assert_eq!(step.with_inner().iter().map(|step| step.name()).collect::<Vec<_>>(), ["subagent", "call", "hang"]);
        assert!(step.disturbs_its_process());
        let mut tools = Vec::new();
        tools.extend(step.calls().into_iter().map(|call| call.tool.clone()));
        assert_eq!(tools, ["b"]);
    }

    #[test]
    fn a_step_that_needs_a_turn_or_a_session_is_refused_where_there_is_none() {
        for (step, cause) in [
            ("after_turn: [say: a]", "`say` cannot be played between turns"),
            ("next_process: {steps: [forget]}", "`forget` cannot be played at the start of a process"),
            ("next_process: {when: '(', steps: []}", "unclosed group"),
        ] {
            let mistake = parse(&format!("- say: a\n- {step}")).unwrap_err();
            assert!(mistake.line == 2 && mistake.message.contains(cause), "{mistake}");
        }
    }

    #[test]
    fn each_fault_that_names_what_no_protocol_has_is_refused_with_the_nearest_name() {
        let faults = "- say: a\n- patch: {when: {type: resullt}, set: {}}\n- after_turn: [reply: {to: interupt}]\n\
                      - next_process: {steps: [patch: {when: {method: turn/complete}, set: {}}]}";
        let mistake = parse(faults).unwrap_err();
        assert_eq!(mistake.line, 2);
        for nearest in ["result", "interrupt", "turn/completed"] {
            assert!(mistake.message.contains(&format!("did you mean `{nearest}`?")), "{mistake}");
        }
        assert!(
            parse("[patch: {when: {type: result, is_error: true}, set: {type: novel}}, reply: {to: set_model}]")
                .is_ok()
        );
    }

    #[test]
    fn a_pause_needs_its_unit() {
        let mistake = parse("- say: a\n- sleep: 20").unwrap_err();
        assert_eq!(mistake.line, 2);
        assert!(mistake.message.contains("such as 250ms"), "{mistake}");
    }
}
