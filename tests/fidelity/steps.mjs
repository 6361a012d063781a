// Steps that the cases of several programs play.
export const AFTER = { say: "After that." };

export const OLD = ["old.txt", "one\ntwo\nthree\n"];
export const CREATE = { edit: { path: "notes/new.txt", text: "first\n" } };
export const CHANGE = { edit: { path: "old.txt", text: "one\n2\nthree\n" } };
export const READ = { read: "old.txt" };
export const READS = [READ, { read: "missing.txt" }];
export const SEARCHES = [{ search: { pattern: "e" } }, { search: { pattern: "zebra", path: "old.txt" } }];

export const TODOS = [
  {
    todo: [
      { text: "Read", status: "in_progress" },
      { text: "Write", status: "pending" },
    ],
  },
  { todo: [{ text: "Read", status: "completed" }] },
];
export const PLAN = { plan: "First read, then write." };
export const QUESTION = { question: { text: "Which colour?", options: ["Red", "Blue"] } };
export const SUBAGENT = { subagent: { task: "Look around.", steps: [READ, { say: "Found it." }] } };

export const SCHEMA = { type: "object", required: ["title"], properties: { title: { type: "string" } } };

export const USAGE = { usage: { input: 1200, output: 340 } };
/** A real program compacts when a reply has filled the context, before it asks for the next. */
export const compaction = (input) => [{ usage: { input, output: 5 } }, READ, "compact", AFTER];

/** A PNG of one pixel. */
export const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/** It ends well after the turn that began it. */
export const BESIDE = { subagent: { task: "Count the files.", background: true, steps: [{ sleep: "5s" }, { say: "Three." }] } };
