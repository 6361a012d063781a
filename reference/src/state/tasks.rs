//! Delegated tasks: a child's end wakes its parent, unless the parent has read the result.

use contracts::t3::{
    Refusal,
    model::{RunStatus, ThreadId},
};

use super::{Author, Message, Slot, State, Task, ThreadInfo, records::Event};
use crate::{new_id, rules::Rule};

impl State {
    /// Starts a child on `prompt`, and returns the task's id.
    pub fn delegate(&mut self, parent: Slot, child: ThreadInfo, prompt: String, wait: bool) -> Result<String, Refusal> {
        let (id, child_thread_id, sender) = (new_id("task"), child.id.clone(), child.parent_thread_id.clone());
        let child = self.create_thread(child)?;
        let status = RunStatus::Running;
        let task = Task { id: id.clone(), child_thread_id, status, result: None, awaited: wait, reported: false };
        self.emit(parent, Event::Task(task));
        self.start_or_queue(child, Message::new(Author::Agent(sender), prompt));
        Ok(id)
    }

    /// The thread has gone idle. If it was working on a task, that is the task's end.
    pub(super) fn end_task(&mut self, child: Slot, status: RunStatus) {
        let thread = &self.threads[child];
        let Some(Ok(parent)) = thread.info.parent_thread_id.as_ref().map(|id| self.find(id)) else { return };
        let id = thread.info.id.clone();
        let Some(task) = self.task_of(parent, &id).filter(|task| !task.status.has_ended()) else { return };
        let reply = thread.messages.iter().rfind(|message| message.body.role == "assistant");
        let task = Task { status, result: reply.map(|reply| reply.body.text.clone()), ..task.clone() };
        self.emit(parent, Event::Task(task));
        if self.rules.breaks(Rule::QueuedChildMessage) {
            self.cancel_queued(parent, |message| message.body.sender_thread_id.as_ref() == Some(&id));
        }
        self.wake_for_tasks(parent);
    }

    pub fn task_of(&self, parent: Slot, child: &ThreadId) -> Option<&Task> {
        self.threads[parent].tasks.iter().rfind(|task| task.child_thread_id == *child)
    }

    /// Sends a wake for each finished task. A parent that waits for one has until its run's end to read the result.
    pub(super) fn wake_for_tasks(&mut self, parent: Slot) {
        let thread = &self.threads[parent];
        let busy = thread.active().is_some();
        let due =
            thread.tasks.iter().filter(|task| task.status.has_ended() && !task.reported && !(task.awaited && busy));
        for task in due.cloned().collect::<Vec<_>>() {
            let text = format!("Delegated task {} has ended. Call task_status for its result.", task.id);
            let wake = Message::new(Author::Completion(task.id.clone()), text);
            self.emit(parent, Event::Task(Task { reported: true, ..task }));
            self.start_or_queue(parent, wake);
        }
    }

    /// The parent needs no wake for this task.
    pub fn dismiss(&mut self, parent: Slot, task: Task) {
        self.cancel_queued(parent, |message| {
            message.delegated_completion.as_ref().is_some_and(|completion| completion.task_ids.contains(&task.id))
        });
        if !task.reported {
            self.emit(parent, Event::Task(Task { reported: true, ..task }));
        }
    }

    /// Interrupts the thread and its children, and holds their queues. The children wake nobody.
    pub fn stop(&mut self, slot: Slot) {
        for task in self.threads[slot].tasks.clone() {
            let working = self.find(&task.child_thread_id).ok().filter(|_| !task.status.has_ended());
            self.dismiss(slot, task);
            if let Some(child) = working {
                self.stop(child);
            }
        }
        self.interrupt(slot, true);
    }
}
