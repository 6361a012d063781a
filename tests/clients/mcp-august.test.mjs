// Thread-bound callers on a real T3: the August build, whose installed checkout UNDERSTUDY_T3_AUGUST names.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { binary } from "../support/binary.mjs";
import { sandbox } from "./mcp-serve.mjs";

const checkout = process.env.UNDERSTUDY_T3_AUGUST;

test("on the August build", { skip: !checkout && "UNDERSTUDY_T3_AUGUST is not set" }, async (t) => {
  const box = sandbox(t);
  const { call } = await box.launch({
    command: binary(),
    args: ["serve", "--t3", checkout, "--out", "out", "--timeout", "2m"],
    env: { ...box.env, PATH: `${dirname(process.execPath)}:${box.env.PATH}` },
  });
  const start = async (name, provider) => {
    const started = await call("start_thread", { name, provider }, { timeout: 300_000 });
    return { ...started, ...(await box.connect(started.mcp)) };
  };

  /** Reads T3's own tables, with none of understudy's code between. */
  async function stored(table, column, value) {
    // T3 needs a later Node than the other tests do.
    const { DatabaseSync } = await import("node:sqlite");
    const home = join(box.project, "out/homes/target/shared/t3");
    const path = ["userdata", "userdata-v2"].map((state) => join(home, state, "state.sqlite")).find(existsSync);
    const database = new DatabaseSync(path, { readOnly: true });
    const query = `SELECT payload_json FROM orchestration_v2_projection_${table} WHERE ${column} = ?`;
    const rows = database.prepare(query).all(value);
    database.close();
    return rows.map((row) => JSON.parse(row.payload_json));
  }

  await t.test("a thread's token queues to another thread and delegates a child, as that thread", async () => {
    const [target, sender] = [await start("T"), await start("C")];
    const sent = await sender.call("t3_thread_send", { threadId: target.threadId, message: "hello", mode: "queue" });
    assert.equal(sent.delivery, "queued");
    const message = (await stored("messages", "thread_id", target.threadId)).find(({ id }) => id === sent.messageId);
    assert.deepEqual([message.text, message.createdBy, message.creationSource], ["hello", "agent", "mcp"]);

    const { childThreadId } = await sender.call("delegate_task", { task: "look into it" });
    const [child] = await stored("threads", "thread_id", childThreadId);
    assert.equal(child.lineage.parentThreadId, sender.threadId);
    assert.deepEqual((await call("observe_thread", { thread: childThreadId })).statuses, ["running"]);
    assert.equal((await sender.call("t3_thread_list")).currentThreadId, sender.threadId);
    // This build keeps `thread_not_found` for a thread that exists, but in another project or deleted.
    const { code } = await sender.refusal("t3_thread_send", { threadId: "none", message: "x" });
    assert.equal(code, "orchestration_error");
  });

  await t.test("two threads in one Codex process are each their own caller", async () => {
    const threads = [await start("X", "codex"), await start("Y", "codex")];
    const pids = [];
    for (const { threadId } of threads) {
      const { processes, statuses } = await call("observe_thread", { thread: threadId });
      assert.deepEqual([statuses, processes.length], [["running"], 1]);
      pids.push(processes[0].pid);
    }
    assert.ok(pids[0] > 0 && pids[0] === pids[1], `the threads are in the processes ${pids}`);
    const lists = await Promise.all(threads.map((thread) => thread.call("t3_thread_list")));
    assert.deepEqual(
      lists.map(({ currentThreadId }) => currentThreadId),
      threads.map(({ threadId }) => threadId),
    );
  });
});
