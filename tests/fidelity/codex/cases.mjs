import { Codex } from "./client.mjs";
import { exec } from "./exec.mjs";
import { history } from "./history.mjs";
import { lists } from "./lists.mjs";
import { work } from "./work.mjs";

const HELLO = [{ say: "Hello from the script." }];
const AGAIN = [{ say: "Hello once more." }];
const NO_SUCH_ID = "00000000-0000-4000-8000-000000000404";

/** Starts a turn that runs a held shell, and returns once the shell is announced and running. */
async function inShell(stage, codex, { code, background } = {}) {
  const shell = stage.shell("job", code);
  await codex.prompt([{ shell: { run: shell.run, background } }, { say: "After the shell." }]);
  await stage.next("item/started:commandExecution");
  await shell.started();
  return shell;
}

const shellCase = (code) => async (stage) => {
  const codex = await Codex.open(stage);
  const shell = await inShell(stage, codex, { code });
  await stage.shellPlace(shell);
  await shell.release();
  await codex.turnEnd();
  await codex.quit();
};

const stopCase = (stop) => async (stage) => {
  const codex = await Codex.open(stage);
  const shell = await inShell(stage, codex, { background: true });
  await codex.turnEnd();
  stop(stage);
  await stage.exited();
  await stage.shellEnded(shell);
};

const permissionCase = (decision) => async (stage) => {
  const codex = await Codex.open(stage, { approvalPolicy: "untrusted" });
  await codex.prompt([{ shell: { run: "touch made" } }, { say: "After the shell." }]);
  await codex.approve(decision);
  await codex.turnEnd();
  stage.fileMade("made");
  await codex.quit();
};

export const cases = {
  ...work,
  ...history,
  ...lists,
  ...exec,

  version: (stage) => stage.version(),

  async probe(stage) {
    const codex = await Codex.connect(stage);
    await codex.request("account/read", {});
    await codex.request("skills/list", { cwds: [stage.home.project] });
    await codex.request("model/list", {});
    await codex.quit();
  },

  async text(stage) {
    const codex = await Codex.open(stage);
    await codex.turn(HELLO);
    await codex.quit();
  },

  async thinking(stage) {
    const codex = await Codex.open(stage);
    await codex.turn([{ think: "Let me see." }, ...HELLO]);
    await codex.quit();
  },

  async "two turns"(stage) {
    const codex = await Codex.open(stage);
    await codex.turn(HELLO);
    await codex.turn(AGAIN);
    await codex.quit();
  },

  shell: shellCase(0),
  "failing shell": shellCase(3),

  async "background shell and its end"(stage) {
    const codex = await Codex.open(stage);
    const shell = await inShell(stage, codex, { background: true });
    await codex.turnEnd();
    await shell.release();
    await stage.next("item/completed:commandExecution");
    await codex.turn(AGAIN);
    await codex.quit();
  },

  async "steer during a shell"(stage) {
    const codex = await Codex.open(stage);
    const shell = await inShell(stage, codex);
    await codex.steer(AGAIN);
    await shell.release();
    await codex.turnEnd();
    await codex.quit();
  },

  async "steer at the wrong turn"(stage) {
    const codex = await Codex.open(stage);
    const shell = await inShell(stage, codex);
    await codex.steer(AGAIN, NO_SUCH_ID);
    await shell.release();
    await codex.turnEnd();
    await codex.quit();
  },

  async "steer and interrupt too late"(stage) {
    const codex = await Codex.open(stage);
    await codex.turn(HELLO);
    await codex.steer(AGAIN);
    await codex.interrupt();
    await codex.quit();
  },

  async "interrupt during a pause"(stage) {
    const codex = await Codex.open(stage);
    await codex.prompt([...HELLO, { sleep: "600s" }]);
    await stage.next("item/completed:agentMessage");
    await codex.interrupt();
    await codex.turnEnd();
    await codex.turn(AGAIN);
    await codex.quit();
  },

  async "interrupt during a shell"(stage) {
    const codex = await Codex.open(stage);
    const shell = await inShell(stage, codex);
    await codex.interrupt();
    await codex.turnEnd();
    await codex.turn(AGAIN);
    await shell.release();
    await stage.shellEnded(shell);
    await stage.next("item/completed:commandExecution");
    await codex.quit();
  },

  async "MCP calls from two threads"(stage) {
    const { url, calls } = await stage.mcpServer();
    const codex = await Codex.connect(stage);
    for (const token of ["first", "second"]) {
      await codex.startThread({
        config: { mcp_servers: { lab: { url, http_headers: { Authorization: `Bearer ${token}` } } } },
      });
      await codex.turn([{ call: { server: "lab", tool: "echo", args: { text: token } } }, { say: "After the call." }]);
    }
    stage.fact("MCP calls", calls);
    await codex.quit();
  },

  "permission allowed": permissionCase("accept"),
  "permission denied": permissionCase("decline"),

  async resume(stage) {
    const first = await Codex.open(stage);
    await first.turn(HELLO);
    await first.quit();
    const second = await Codex.connect(stage);
    await second.resume(first.threadId);
    await second.turn(AGAIN);
    await second.quit();
  },

  async "missing session"(stage) {
    const codex = await Codex.connect(stage);
    await codex.resume(NO_SUCH_ID);
    await codex.quit();
  },

  async "bad key"(stage) {
    const codex = await Codex.open(stage);
    await codex.turn([{ fail: "auth" }]);
    await codex.quit();
  },

  "end of input": stopCase((stage) => stage.endInput()),
  SIGTERM: stopCase((stage) => stage.signal("SIGTERM")),
};
