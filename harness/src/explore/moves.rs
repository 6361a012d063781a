//! The operation of each move, and the state in which it makes sense.

use contracts::{
    fault::{Exit, Failure},
    script::{Ask, Shell, Step, Subagent},
    t3::model::{
        RunStatus::{Completed, Queued, Running},
        SendMode,
    },
    work::{Edit, InnerPath, Percent, Question, Search, Usage},
};

use super::{choice::Choice, kind::Move, modes};
use crate::{
    director::Standing,
    driver::errands::{self, Errand, Payload},
    operation::{
        Adopt, Answer, AnyCommand, AnyRpc, Attachment, CallTool, Crash, Delegate, Fork, Measure, MergeBack, Operation,
        Play, Repeat, Restart, Rollback, SendMessage, Short, Start, Stopping, Switch,
    },
    results::Finding,
};

const TOUCH: &str = "touch made.txt";

/// None if no thread is in the state for it.
pub fn operation(kind: Move, it: &mut Choice) -> Option<Operation> {
    match kind {
        Move::Start | Move::StartInPlan | Move::StartInWorktree => {
            Some(Operation::Start(Short(Start { options: modes::of_a_start(it), ..it.start()? })))
        }
        Move::Send => from_user(it, is_idle, SendMode::Auto).map(Operation::Send),
        Move::Queue => from_user(it, is_busy, SendMode::Auto).map(Operation::Send),
        Move::Steer => from_user(it, can_act, SendMode::Steer).map(Operation::Send),
        Move::RestartTurn => from_user(it, can_act, SendMode::Restart).map(Operation::Send),
        Move::Attach => {
            let file = Attachment { path: Finding::ATTACHMENT.to_owned(), bytes: Some(Finding::attachment().into()) };
            Some(Operation::Send(SendMessage { attach: vec![file], ..from_user(it, is_live, SendMode::Auto)? }))
        }
        Move::OutsideSend => {
            Some(Operation::Send(SendMessage { outside: true, ..from_user(it, is_live, SendMode::Auto)? }))
        }
        Move::AgentSend => from_agent(it, is_idle, &[SendMode::Auto, SendMode::Queue]),
        Move::AgentQueue => from_agent(it, can_act, &[SendMode::Queue]),
        Move::AgentSteer => from_agent(it, can_act, &[SendMode::Auto, SendMode::Steer]),
        Move::Delegate => {
            let (from, name) = (it.parent()?.name.clone(), Some(it.new_thread("K")?));
            Some(Operation::Delegate(Delegate { from, name, ..Delegate::default() }))
        }
        Move::ChildSend => {
            let waking = it.offspring(Move::Delegate, can_act, is_idle);
            let (child, parent) =
                waking.or_else(|| it.settles().then(|| it.offspring(Move::Delegate, can_act, can_act))?)?;
            Some(Operation::Send(message(Some(child), parent, SendMode::Queue, it.name("m"))))
        }
        Move::TaskStatus | Move::TaskCancel => {
            let (child, parent) = it.offspring(Move::Delegate, |_| true, can_act)?;
            let tool = if kind == Move::TaskStatus { errands::task_status } else { errands::task_cancel };
            Some(call(parent, tool(&task_of(child)), it.name("r")))
        }
        Move::ReadThread => Some(call(it.actor()?, errands::thread_read(&id_of(it.thread(is_live)?)), it.name("r"))),
        Move::Finish => Some(Operation::Finish(on(it.actor()?))),
        Move::Drain => Some(Operation::Drain(on(it.actor()?))),
        Move::Interrupt => Some(Operation::Interrupt(on(it.thread(is_busy)?))),
        Move::Stop => Some(Operation::Stop(on(it.rather(is_busy, has_queue)?))),
        Move::ForceStop => Some(Operation::ForceStop(on(it.thread(is_busy)?))),
        Move::Resume => Some(Operation::Resume(on(it.thread(has_held_queue)?))),
        Move::StartQueued => {
            let thread = it.thread(has_held_queue)?;
            Some(Operation::StartQueued(Short(it.run(thread, Queued)?.into())))
        }
        Move::EditQueued | Move::CancelQueued | Move::Reorder | Move::Promote => on_queue(kind, it),
        Move::Archive => Some(command(it.thread(is_live)?, Errand::Archive)),
        Move::Unarchive => Some(command(it.thread(|thread| thread.is_shelved)?, Errand::Unarchive)),
        Move::Delete => Some(command(it.thread(is_live)?, Errand::Delete)),
        Move::Settle => Some(command(it.thread(is_idle)?, Errand::Settle)),
        Move::Unsettle => Some(command(it.thread(is_idle)?, Errand::Unsettle)),
        Move::Snooze => Some(command(it.thread(is_live)?, Errand::Snooze)),
        Move::Unsnooze => Some(command(it.thread(is_live)?, Errand::Unsnooze)),
        Move::Pin => Some(command(it.thread(is_live)?, Errand::Pin(it.random.bool()))),
        Move::Visit => Some(command(it.thread(is_live)?, Errand::Visit)),
        Move::MarkUnread => Some(command(it.thread(has_completed)?, Errand::MarkUnread)),
        Move::Rename => Some(command(it.thread(is_live)?, Errand::Rename("Renamed"))),
        Move::PlanMode => Some(command(it.thread(is_live)?, Errand::PlanMode(it.random.bool()))),
        Move::Supervise => Some(command(it.thread(is_live)?, Errand::Supervised(it.random.bool()))),
        Move::Fork => {
            let (thread, name) = (it.thread(has_completed)?.name.clone(), Some(it.new_thread("F")?));
            Some(Operation::Fork(Fork { thread, at: None, name }))
        }
        Move::MergeBack => {
            let (fork, source) = it.offspring(Move::Fork, has_completed, |_| true)?;
            Some(Operation::MergeBack(MergeBack { thread: fork.name.clone(), into: source.name.clone() }))
        }
        Move::Switch => {
            let thread = it.thread(is_idle)?;
            let provider = Some(it.other_provider(thread.provider)?);
            Some(Operation::Switch(Short(Switch { provider, ..thread.name.clone().into() })))
        }
        Move::Rollback => {
            let thread = it.thread(|thread| is_idle(thread) && has_completed(thread))?;
            let to = it.run(thread, Completed).filter(|_| it.random.u8(..3) > 0);
            Some(Operation::Rollback(Short(Rollback { thread: thread.name.clone(), to })))
        }
        Move::Diff => {
            let thread = it.thread(has_completed)?;
            let (method, with) = errands::turn_diff(&id_of(thread), it.random.usize(1..=thread.runs.len().max(1)));
            Some(Operation::Rpc(AnyRpc { method, with, name: Some(it.name("r")), ..AnyRpc::default() }))
        }
        Move::Disconnect => Some(Operation::Disconnect(on(it.thread(is_live)?))),
        Move::Reconnect => Some(Operation::Reconnect(on(it.disconnected()?))),
        Move::EndShell => {
            let thread = it.rather(|thread| thread.has_shell, is_idle).filter(|thread| thread.has_shell)?;
            Some(Operation::EndShell(on(thread)))
        }
        Move::Allow => answer(it, Answer { allow: Some(true), ..Answer::default() }),
        Move::AllowSession => answer(it, Answer { allow: Some(true), session: true, ..Answer::default() }),
        Move::Deny => answer(it, Answer { allow: Some(false), ..Answer::default() }),
        Move::Choose => answer(it, Answer { choose: Some("Red".into()), ..Answer::default() }),
        Move::Implement => {
            let thread = it.played(Move::Plan).filter(|thread| is_idle(thread))?.name.clone();
            Some(Operation::Answer(Answer { thread, implement: true, name: Some(it.name("m")), ..Answer::default() }))
        }
        Move::Restart | Move::RestartAndContinue => {
            it.rather(is_live, |thread| thread.is_active && thread.has_shell)?;
            let signal = it.one_of(&[Stopping::Sigterm, Stopping::Sigkill])?;
            Some(Operation::Restart(Restart { signal, upgrade: false }))
        }
        Move::Upgrade => Some(Operation::Restart(Restart { upgrade: true, ..Restart::default() })),
        Move::Adopt => {
            it.exactly(|thread| thread.has_stranger)?;
            Some(Operation::Adopt(Adopt { id: None, name: it.new_thread("T")? }))
        }
        Move::Advance => {
            Some(Operation::Advance(Short(it.one_of(&["20s", "6m", "31m", "31m", "65m"])?.to_owned().into())))
        }
        Move::Turns | Move::Measure => {
            let thread = it.exactly(|thread| is_idle(thread) && !has_queue(thread))?;
            let send = SendMessage { to: thread.name.clone(), ..SendMessage::default() };
            let steps = vec![Operation::Send(send), Operation::Finish(on(thread))];
            Some(match kind {
                Move::Turns => Operation::Repeat(Repeat { times: it.random.usize(2..=4).try_into().ok()?, steps }),
                _ => Operation::Measure(Measure { name: None, steps }),
            })
        }
        Move::Crash => {
            let moves = [Move::Send, Move::Queue, Move::Finish, Move::Finish, Move::Interrupt, Move::Archive];
            let during = operation(it.one_of(&moves)?, it)?.into();
            Some(Operation::Crash(Crash {
                during,
                at: it.random.usize(1..=8).try_into().ok(),
                after: false,
                name: None,
            }))
        }
        _ => Some(Operation::Play(Play {
            thread: it.actor()?.name.clone(),
            steps: script(kind, it)?,
            ..Play::default()
        })),
    }
}

/// What an agent plays for a move.
fn script(kind: Move, it: &mut Choice) -> Option<Vec<Step>> {
    let path = |name: &str| InnerPath::try_from(name.to_owned()).ok();
    let ask = |abandon: bool| Step::Ask(Short(Ask { command: TOUCH.into(), abandon }));
    Some(match kind {
        Move::Say => vec![Step::Think("Hm.".into()), Step::Say("So.".into())],
        Move::Edit => {
            vec![Step::Edit(Edit { path: path(it.one_of(&["a.txt", "b.txt"])?)?, text: it.name("v") + "\n" })]
        }
        Move::Read => {
            vec![Step::Read(path("README.md")?), Step::Search(Search { pattern: "Project".into(), path: None })]
        }
        Move::Shell => vec![Step::Shell(Short(TOUCH.to_owned().into()))],
        Move::Background => vec![Step::Shell(Short(Shell { background: true, .."sleep 500".to_owned().into() }))],
        Move::Todo => vec![Step::Todo(["Read", "Write"].map(|item| Short(item.to_owned().into())).into())],
        Move::Plan => vec![Step::Plan("First read, then write.".into())],
        Move::Question => {
            vec![Step::Question(Question { text: "Which?".into(), options: vec!["Red".into(), "Blue".into()] })]
        }
        Move::Subagent => {
            let (steps, background) = (vec![Step::Say("Found.".into())], it.one_of(&[false, true])?);
            let subagent =
                |task: &str| Step::Subagent(Subagent { task: task.into(), steps: steps.clone(), background });
            ["Look.", "Count."].map(subagent)[..it.one_of(&[1, 2])?].to_vec()
        }
        Move::Compact => vec![Step::Usage(Usage { input: 900, output: 90 }), Step::Compact],
        Move::Warn => vec![Step::RateLimit(Percent(90)), Step::Stderr("A warning.".into()), Step::Retry],
        Move::Ask => vec![ask(false)],
        Move::Abandon => vec![ask(true)],
        Move::Fail => {
            vec![Step::Fail(it.one_of(&[Failure::Server, Failure::Auth, Failure::UsageLimit, Failure::TooLong])?)]
        }
        Move::Exit => vec![Step::Exit(Exit::Code(1))],
        Move::Garbage => vec![Step::Raw("not a frame".into())],
        Move::Forget => vec![Step::Forget],
        _ => return None,
    })
}

fn on_queue(kind: Move, it: &mut Choice) -> Option<Operation> {
    let thread = it.thread(has_queue)?;
    let mut run_with = |status| Some(format!("${}.run", it.run(thread, status)?));
    let run = run_with(Queued)?;
    let errand = match kind {
        Move::Reorder => Errand::Reorder { before: run_with(Queued).filter(|other| *other != run), run },
        Move::Promote => Errand::Promote { run, into: run_with(Running).filter(|_| thread.can_act)? },
        Move::EditQueued => Errand::EditQueued { run, text: format!("Edit {}.", it.name("e")) },
        _ => Errand::CancelQueued { run },
    };
    Some(command(thread, errand))
}

fn is_live(thread: &Standing) -> bool {
    !thread.is_shelved
}

pub fn is_idle(thread: &Standing) -> bool {
    is_live(thread) && !thread.is_active
}

fn is_busy(thread: &Standing) -> bool {
    is_live(thread) && thread.is_active
}

fn can_act(thread: &Standing) -> bool {
    thread.can_act
}

fn has_completed(thread: &Standing) -> bool {
    is_live(thread) && thread.runs.iter().any(|(_, status)| *status == Completed)
}

pub fn has_queue(thread: &Standing) -> bool {
    thread.runs.iter().any(|(_, status)| *status == Queued)
}

fn has_held_queue(thread: &Standing) -> bool {
    is_idle(thread) && has_queue(thread)
}

pub fn id_of(thread: &Standing) -> String {
    format!("${}", thread.name)
}

pub fn task_of(child: &Standing) -> String {
    format!("${}.task", child.name)
}

pub fn on<T: From<String>>(thread: &Standing) -> Short<T> {
    Short(thread.name.clone().into())
}

pub fn message(from: Option<&Standing>, to: &Standing, mode: SendMode, name: String) -> SendMessage {
    let (from, to) = (from.map(|from| from.name.clone()), to.name.clone());
    SendMessage { from, to, mode, name: Some(name), ..SendMessage::default() }
}

fn from_user(it: &mut Choice, fits: fn(&Standing) -> bool, mode: SendMode) -> Option<SendMessage> {
    Some(message(None, it.thread(fits)?, mode, it.name("m")))
}

fn from_agent(it: &mut Choice, fits: fn(&Standing) -> bool, modes: &[SendMode]) -> Option<Operation> {
    let to = it.thread(fits)?;
    let from = it.exactly(|thread| thread.can_act && thread.name != to.name)?;
    Some(Operation::Send(message(Some(from), to, it.one_of(modes)?, it.name("m"))))
}

pub fn command(thread: &Standing, errand: Errand) -> Operation {
    let (kind, with) = errand.payload();
    Operation::Command(AnyCommand { thread: Some(thread.name.clone()), kind, with, refused: None })
}

pub fn call(from: &Standing, (tool, args): Payload, name: String) -> Operation {
    Operation::Call(CallTool { from: from.name.clone(), tool, args, name: Some(name) })
}

fn answer(it: &mut Choice, answer: Answer) -> Option<Operation> {
    Some(Operation::Answer(Answer { thread: it.exactly(|thread| thread.has_request)?.name.clone(), ..answer }))
}
