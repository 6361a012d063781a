import { Claude, clientUuid } from "./client.mjs";
import { commandLine } from "./command-line.mjs";
import { history } from "./history.mjs";
import { hooks } from "./hooks.mjs";
import { permissions } from "./permissions.mjs";
import { work } from "./work.mjs";

const HELLO = [{ say: "Hello from the script." }];
const AGAIN = [{ say: "Hello once more." }];

/** Starts a turn that runs a held shell, and returns once the model's reply is over and the shell is running. */
async function inShell(stage, claude, { name = "job", code, background, then = [{ say: "After the shell." }] } = {}) {
  const shell = stage.shell(name, code);
  await claude.prompt([{ shell: { run: shell.run, background } }, ...then]);
  await stage.next("stream:message_delta", ({ event }) => event.delta.stop_reason === "tool_use");
  await shell.started();
  return shell;
}

/** Claude Code announces a foreground shell only after some seconds, so a case waits for that rather than race it. */
async function inLongShell(stage, claude, options) {
  const shell = await inShell(stage, claude, options);
  await stage.next("system:task_started");
  return shell;
}

async function inPause(stage) {
  const claude = await Claude.open(stage);
  await claude.prompt([...HELLO, { sleep: "600s" }]);
  await stage.next("stream:content_block_stop");
  return claude;
}

async function withBackgroundShell(stage, code) {
  const claude = await Claude.open(stage);
  const shell = await inShell(stage, claude, { name: "background", background: true, code });
  const { task_id } = await stage.next("system:task_started");
  await claude.turnEnd();
  return { claude, shell, task_id };
}

const turnCase = (steps, options, fields) => async (stage) => {
  const claude = await Claude.open(stage, options);
  await claude.turn(steps, fields);
  await claude.quit();
};

const shellCase = (code) => async (stage) => {
  const claude = await Claude.open(stage);
  const shell = await inLongShell(stage, claude, { code });
  await stage.shellPlace(shell);
  await shell.release();
  await claude.turnEnd();
  await claude.quit();
};

const backgroundCase = (code) => async (stage) => {
  const { claude, shell } = await withBackgroundShell(stage, code);
  await shell.release();
  await claude.turnEnd();
  await claude.quit();
};

const steerCase = (priority, flags) => async (stage) => {
  const claude = await Claude.open(stage, { flags });
  const shell = await inLongShell(stage, claude);
  await claude.prompt(AGAIN, { priority });
  await shell.release();
  await claude.turnEnd();
  await claude.quit();
};

/** `connect(servers)` opens a session that has the servers. */
const mcpCase = (connect) => async (stage) => {
  const { url, calls } = await stage.mcpServer();
  const claude = await connect(stage, { lab: { type: "http", url, headers: { Authorization: "Bearer secret" } } });
  await claude.turn([{ call: { server: "lab", tool: "echo", args: { text: "hello" } } }, { say: "After the call." }]);
  await claude.control("mcp_status");
  stage.fact("MCP calls", calls);
  await claude.quit();
};

const permissionCase = (answer) => async (stage) => {
  const claude = await Claude.open(stage, { ask: true });
  await claude.prompt([{ shell: { run: "touch made" } }, { say: "After the shell." }]);
  await claude.permit(answer);
  await claude.turnEnd();
  stage.fileMade("made");
  await claude.quit();
};

export const cases = {
  ...work,
  ...history,
  ...hooks,
  ...permissions,
  ...commandLine,

  version: (stage) => stage.version(),

  async probe(stage) {
    const claude = await Claude.open(stage, { flags: ["--no-session-persistence"] });
    await claude.control("set_permission_mode", { mode: "plan" });
    await claude.control("interrupt");
    await claude.control("no_such_request");
    await claude.quit();
  },

  text: turnCase(HELLO),
  "text with no uuid": turnCase(HELLO, {}, { uuid: undefined }),
  "text with no partial messages": turnCase(HELLO, { partial: false }),
  thinking: turnCase([{ think: "Let me see." }, ...HELLO]),

  // The SDK reads with Node's `readline`, which from Node 24 on ends a line at these.
  async "text with line separators"(stage) {
    await turnCase([{ say: "One\u2028two\u2029three." }])(stage);
    stage.fact("escaped", !/[\u2028\u2029]/.test(stage.stdout));
  },

  async "two turns"(stage) {
    const claude = await Claude.open(stage);
    await claude.turn(HELLO);
    await claude.turn(AGAIN);
    await claude.quit();
  },

  "quick shell": turnCase([
    { say: "Running it." },
    { shell: { run: "echo hello", description: "Greet" } },
    { say: "After the shell." },
  ]),
  shell: shellCase(0),
  "failing shell": shellCase(3),
  "background shell and its end": backgroundCase(0),
  "background shell that fails": backgroundCase(3),

  async "background shell that ends during a turn"(stage) {
    const { claude, shell: background } = await withBackgroundShell(stage);
    const shell = await inLongShell(stage, claude, { then: [{ say: "After both." }] });
    await background.release();
    await stage.next("system:background_tasks_changed", ({ tasks }) => tasks.length === 0);
    await shell.release();
    await claude.turnEnd();
    await claude.quit();
  },

  async "background shell stopped"(stage) {
    const { claude, shell, task_id } = await withBackgroundShell(stage);
    await claude.control("stop_task", { task_id });
    await stage.shellEnded(shell);
    await stage.next("system:session_state_changed:idle");
    await claude.turn(AGAIN);
    await claude.quit();
  },

  async "steer now during a pause"(stage) {
    const claude = await inPause(stage);
    await claude.turn(AGAIN, { priority: "now" });
    await claude.quit();
  },

  "steer now during a shell": steerCase("now"),

  async "steer now from a person during a shell"(stage) {
    const claude = await Claude.open(stage);
    const shell = await inLongShell(stage, claude, { then: [] });
    await claude.turn(AGAIN, { priority: "now", origin: { kind: "human" } });
    await shell.release();
    await claude.turnEnd();
    await claude.quit();
  },

  async "steer now from a person during a young shell"(stage) {
    const claude = await Claude.open(stage);
    const shell = await inShell(stage, claude, { then: [] });
    await claude.turn(AGAIN, { priority: "now", origin: { kind: "human" } });
    await shell.release();
    await claude.turnEnd();
    await claude.quit();
  },

  async "steer now from a person during a pause"(stage) {
    const claude = await inPause(stage);
    await claude.turn(AGAIN, { priority: "now", origin: { kind: "human" } });
    await claude.quit();
  },

  "steer next during a shell": steerCase("next"),
  "steer next with replayed prompts": steerCase("next", ["--replay-user-messages"]),
  "steer with no priority during a shell": steerCase(),
  "steer later during a shell": steerCase("later"),

  async "interrupt during a pause"(stage) {
    const claude = await inPause(stage);
    await claude.control("interrupt");
    await claude.turnEnd();
    await claude.turn(AGAIN);
    await claude.quit();
  },

  async "interrupt during a shell"(stage) {
    const { claude, shell: background } = await withBackgroundShell(stage);
    // The model stub cannot see an interrupt, so it would play any further steps in the turn that wakes.
    const shell = await inLongShell(stage, claude, { then: [] });
    await claude.control("interrupt");
    await claude.turnEnd();
    await stage.shellEnded(shell);
    await background.release();
    await stage.shellEnded(background);
    await claude.turnEnd();
    await claude.quit();
  },

  async "interrupt with a steer waiting"(stage) {
    const claude = await Claude.open(stage);
    await inLongShell(stage, claude);
    await claude.prompt(AGAIN, { priority: "next" });
    await claude.control("interrupt");
    await claude.turnEnd();
    await claude.quit();
  },

  "MCP call, server from a flag": mcpCase((stage, mcpServers) =>
    Claude.open(stage, { flags: ["--mcp-config", JSON.stringify({ mcpServers })] }),
  ),
  "MCP call, server from initialize": mcpCase((stage, mcpServers) =>
    Claude.open(stage, { flags: ["--await-initialize"], initialize: { mcpServers } }),
  ),
  "MCP call, server set later": mcpCase(async (stage, servers) => {
    const claude = await Claude.open(stage);
    await claude.control("mcp_set_servers", { servers });
    return claude;
  }),

  async "MCP call, server in the host's process"(stage) {
    const results = {
      initialize: ({ protocolVersion }) => ({
        protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: "lab", version: "1" },
      }),
      "tools/list": () => ({ tools: [{ name: "echo", inputSchema: { type: "object" } }] }),
      "tools/call": ({ arguments: { text } }) => ({ content: [{ type: "text", text }], isError: text === "wrong" }),
    };
    const serve = ({ message: { id = 0, method, params } }) => ({
      mcp_response: { jsonrpc: "2.0", id, result: results[method]?.(params) ?? {} },
    });
    const claude = await Claude.open(stage, { serve, initialize: { sdkMcpServers: ["lab"] } });
    const echo = (text) => ({ call: { server: "lab", tool: "echo", args: { text } } });
    await claude.turn([echo("hello"), echo("wrong"), { say: "After the calls." }]);
    await claude.control("mcp_status");
    await claude.quit();
  },

  "permission allowed": permissionCase(({ input }) => ({ behavior: "allow", updatedInput: input })),
  "permission denied": permissionCase(() => ({ behavior: "deny", message: "Not today." })),

  async "interrupt while permission is asked"(stage) {
    const claude = await Claude.open(stage, { ask: true });
    await claude.prompt([{ shell: { run: "touch made" } }]);
    await claude.question();
    await claude.control("interrupt");
    await claude.turnEnd();
    stage.fileMade("made");
    await claude.quit();
  },

  async resume(stage) {
    const first = await Claude.open(stage, { flags: ["--session-id", clientUuid(200)] });
    await first.turn(HELLO);
    await first.quit();
    const second = await Claude.open(stage, { flags: [`--resume=${clientUuid(200)}`] });
    await second.turn(AGAIN);
    await second.quit();
  },

  async "missing session"(stage) {
    new Claude(stage, { flags: [`--resume=${clientUuid(404)}`] }).ask("initialize");
    await stage.exited();
  },

  "bad key": turnCase([{ fail: "auth" }]),

  async "end of input"(stage) {
    const { shell } = await withBackgroundShell(stage);
    stage.endInput();
    await shell.release();
    await stage.exited();
    await stage.shellEnded(shell);
  },

  async SIGTERM(stage) {
    const { shell } = await withBackgroundShell(stage);
    stage.signal("SIGTERM");
    await stage.exited();
    await stage.shellEnded(shell);
  },

  async SIGKILL(stage) {
    const { shell } = await withBackgroundShell(stage);
    stage.signal("SIGKILL");
    await stage.exited();
    await shell.release();
    await stage.shellEnded(shell);
  },
};
