import { ALLOW_ALL, OpenCode } from "./client.mjs";
import { commands } from "./commands.mjs";
import { work } from "./work.mjs";

const HELLO = [{ say: "Hello from the script." }];
const AGAIN = [{ say: "Hello once more." }];

/** Starts a turn that runs a held shell, and returns once the shell is announced and running. */
async function inShell(stage, opencode, { code, background } = {}) {
  const shell = stage.shell("job", code);
  await opencode.prompt([{ shell: { run: shell.run, background } }, { say: "After the shell." }]);
  const { data } = await stage.next("session.tool.progress");
  await stage.next("session.step.streamed");
  await shell.started();
  return { ...shell, id: data.metadata.shellID };
}

async function withBackgroundShell(stage) {
  const opencode = await OpenCode.open(stage);
  const shell = await inShell(stage, opencode, { background: true });
  await opencode.turnEnd();
  return { opencode, shell };
}

const shellCase = (code) => async (stage) => {
  const opencode = await OpenCode.open(stage);
  const shell = await inShell(stage, opencode, { code });
  await stage.shellPlace(shell);
  await shell.release();
  await opencode.turnEnd();
  await opencode.quit();
};

const deliveryCase = (delivery) => async (stage) => {
  const opencode = await OpenCode.open(stage);
  const shell = await inShell(stage, opencode);
  await opencode.prompt(AGAIN, delivery);
  await opencode.request("GET", "/api/session/{session}/inbox");
  await shell.release();
  await opencode.turnEnd();
  await opencode.quit();
};

const permissionCase = (decision, outcome) => async (stage) => {
  const opencode = await OpenCode.open(stage, [ALLOW_ALL, { action: "shell", resource: "*", effect: "ask" }]);
  await opencode.prompt([{ shell: { run: "touch made" } }, { say: "After the shell." }]);
  const { data } = await stage.next("permission.asked");
  await stage.next("session.step.streamed");
  await opencode.request("GET", "/api/session/{session}/permission");
  await opencode.request("POST", "/api/session/{session}/permission/{id}/reply", { id: data.id, body: { decision } });
  await opencode.turnEnd(outcome);
  stage.fileMade("made");
  await opencode.quit();
};

export const cases = {
  ...work,
  ...commands,

  version: (stage) => stage.version(),

  async probe(stage) {
    const opencode = await OpenCode.connect(stage);
    await opencode.request("GET", "/api/info");
    await opencode.request("GET", "/api/info", { password: "wrong" });
    for (const name of ["provider", "agent", "skill", "command"])
      await opencode.request("GET", `/api/${name}`, { located: true });
    await opencode.request("GET", "/api/debug/location");
    await opencode.request("GET", "/api/session/active");
    await opencode.quit();
  },

  async text(stage) {
    const opencode = await OpenCode.open(stage);
    await opencode.turn(HELLO);
    await opencode.quit();
  },

  async thinking(stage) {
    const opencode = await OpenCode.open(stage);
    await opencode.turn([{ think: "Let me see." }, ...HELLO]);
    await opencode.quit();
  },

  async "two turns"(stage) {
    const opencode = await OpenCode.open(stage);
    await opencode.turn(HELLO);
    await opencode.turn(AGAIN);
    await opencode.quit();
  },

  shell: shellCase(0),
  "failing shell": shellCase(3),

  async "background shell and its end"(stage) {
    const { opencode, shell } = await withBackgroundShell(stage);
    await opencode.request("GET", "/api/shell/{id}", { id: shell.id, located: true });
    await opencode.request("GET", "/api/shell", { located: true });
    await opencode.request("GET", "/api/shell/{id}/output", { id: shell.id, located: true });
    await shell.release();
    await opencode.turnEnd();
    await opencode.request("GET", "/api/shell/{id}", { id: shell.id, located: true });
    await opencode.quit();
  },

  async "background shell stopped"(stage) {
    const { opencode, shell } = await withBackgroundShell(stage);
    await opencode.request("DELETE", "/api/shell/{id}", { id: shell.id, located: true });
    await opencode.turnEnd();
    await stage.shellEnded(shell);
    await opencode.request("GET", "/api/shell/{id}", { id: shell.id, located: true });
    await opencode.quit();
  },

  "steer during a shell": deliveryCase("steer"),
  "queued prompt during a shell": deliveryCase("queue"),

  async "steer and interrupt too late"(stage) {
    const opencode = await OpenCode.open(stage);
    await opencode.turn(HELLO);
    await opencode.prompt(AGAIN, "steer");
    await opencode.turnEnd();
    await opencode.interrupt();
    await opencode.quit();
  },

  async "interrupt during a pause"(stage) {
    const opencode = await OpenCode.open(stage);
    await opencode.prompt([{ say: "Hello." }, { sleep: "600s" }]);
    await stage.next("session.text.delta");
    await opencode.interrupt();
    await opencode.turnEnd("interrupted");
    await opencode.turn(AGAIN);
    await opencode.quit();
  },

  async "interrupt during a shell"(stage) {
    const opencode = await OpenCode.open(stage);
    const shell = await inShell(stage, opencode);
    await opencode.interrupt();
    await opencode.turnEnd("interrupted");
    await stage.shellEnded(shell);
    await opencode.turn(AGAIN);
    await opencode.quit();
  },

  async "MCP calls from two sessions"(stage) {
    const { url, calls } = await stage.mcpServer();
    const opencode = await OpenCode.connect(stage);
    const tokens = ["first", "second"];
    for (const token of tokens) {
      const config = { type: "remote", url, headers: { Authorization: `Bearer ${token}` }, oauth: false };
      await opencode.request("PUT", "/api/experimental/mcp/{id}", {
        id: `t3-code-${token}`,
        located: true,
        body: { config },
      });
    }
    const call = async (token, text) => {
      const server = `t3-code-${token}`;
      await opencode.createSession([
        ALLOW_ALL,
        { ...ALLOW_ALL, action: "t3-code-*", effect: "deny" },
        { ...ALLOW_ALL, action: `${server}_*` },
      ]);
      await opencode.turn([{ call: { server, tool: "echo", args: { text } } }, { say: "After the call." }]);
    };
    // The real server offers new tools to the model a little later, and no event says when.
    await stage.rehearse(
      "the tools to be offered",
      () => call(tokens.at(-1), `try ${stage.serial()}`).then(() => calls.pop()),
      /^mcp\./,
    );
    for (const token of tokens) await call(token, token);
    stage.fact("MCP calls", calls);
    await opencode.quit();
  },

  "permission allowed": permissionCase("once", "succeeded"),
  "permission denied": permissionCase("reject", "interrupted"),

  async resume(stage) {
    const first = await OpenCode.open(stage);
    await first.turn(HELLO);
    await first.quit();
    const second = await OpenCode.connect(stage);
    second.sessionId = first.sessionId;
    await second.request("GET", "/api/session/active");
    for (const part of ["", "/message", "/inbox", "/form"])
      await second.request("GET", `/api/session/{session}${part}`);
    await second.turn(AGAIN);
    await second.quit();
  },

  async "missing session"(stage) {
    const opencode = await OpenCode.connect(stage);
    opencode.sessionId = "ses_client_missing";
    await opencode.request("GET", "/api/session/{session}");
    await opencode.request("POST", "/api/session/{session}/prompt", { body: { text: "Hello" } });
    await opencode.quit();
  },

  async "bad key"(stage) {
    const opencode = await OpenCode.open(stage);
    await opencode.prompt([{ fail: "auth" }]);
    await opencode.turnEnd("failed");
    await opencode.quit();
  },

  async "end of input"(stage) {
    const opencode = await OpenCode.open(stage);
    stage.endInput();
    await opencode.turn(HELLO);
    await opencode.quit();
  },

  async SIGTERM(stage) {
    const { opencode, shell } = await withBackgroundShell(stage);
    await opencode.quit();
    await stage.shellEnded(shell);
  },

  async SIGKILL(stage) {
    const { opencode, shell } = await withBackgroundShell(stage);
    await opencode.quit("SIGKILL");
    await shell.release();
    await stage.shellEnded(shell);
  },
};
