// A client of Claude Code's stream-json protocol, with the flags and environment that the Agent SDK uses.
import { script } from "../../support/script.mjs";

const STREAM = [
  "--output-format",
  "stream-json",
  "--verbose",
  "--input-format",
  "stream-json",
  "--model=claude-sonnet-4-6",
];
const SDK_ENV = { CLAUDE_CODE_ENTRYPOINT: "sdk-ts", CLAUDE_CODE_SDK_READS_SESSION_STATE: "1" };
const BYPASS = ["--permission-mode=bypassPermissions", "--allow-dangerously-skip-permissions"];
const ASK = ["--permission-mode=default", "--permission-prompt-tool=stdio"];

export const clientUuid = (number) => `00000000-0000-4000-8000-${String(number).padStart(12, "0")}`;

export class Claude {
  #stage;
  #requests = new Map();

  /** `serve(request)` may return the answer to a request of the program's, or an error for it. */
  constructor(stage, { flags = [], ask = false, partial = true, env, serve } = {}) {
    this.#stage = stage;
    const args = [...STREAM, ...(ask ? ASK : BYPASS), ...(partial ? ["--include-partial-messages"] : []), ...flags];
    const take = (frame) => {
      const answer = frame.type === "control_request" && serve?.(frame.request);
      if (answer) this.#answer(frame.request_id, answer);
      return this.#kindOf(frame);
    };
    stage.startJsonLines(args, take, { ...SDK_ENV, ...env });
  }

  #answer(request_id, response) {
    const body =
      response instanceof Error ? { subtype: "error", error: response.message } : { subtype: "success", response };
    this.#stage.write({ type: "control_response", response: { request_id, ...body } });
  }

  /** Starts the program and initializes it. */
  static async open(stage, options = {}) {
    const claude = new Claude(stage, options);
    await claude.control("initialize", options.initialize);
    return claude;
  }

  #kindOf({ type, subtype, state, event, message, request, response }) {
    if (type === "control_response") return `reply:${this.#requests.get(response.request_id)}`;
    if (type === "stream_event") return `stream:${event.delta?.type ?? event.type}`;
    if (type === "result") return type;
    if (request?.subtype === "hook_callback") return `hook:${request.input.hook_event_name}`;
    if (request?.subtype === "mcp_message") return `mcp:${request.message.method}`;
    return [type, subtype ?? request?.subtype ?? message?.content?.[0]?.type, state].filter(Boolean).join(":");
  }

  /** Sends a control request without waiting for its reply. */
  ask(subtype, fields) {
    const id = `client-${this.#stage.serial()}`;
    this.#requests.set(id, subtype);
    this.#stage.write({ type: "control_request", request_id: id, request: { subtype, ...fields } });
  }

  control(subtype, fields) {
    this.ask(subtype, fields);
    return this.#stage.next(`reply:${subtype}`);
  }

  /** Sends a prompt, and waits until it is queued. */
  async prompt(steps, { attachments = [], ...fields } = {}) {
    const message = { role: "user", content: [{ type: "text", text: script(steps) }, ...attachments] };
    const frame = {
      type: "user",
      message,
      parent_tool_use_id: null,
      uuid: clientUuid(this.#stage.serial()),
      ...fields,
    };
    this.#stage.write(frame);
    if (frame.uuid) await this.#stage.next("command_lifecycle:queued");
  }

  /** Waits for a result and for the session to fall idle. Returns the result. */
  async turnEnd() {
    const result = await this.#stage.next("result");
    await this.#stage.next("system:session_state_changed:idle");
    return result;
  }

  async turn(steps, fields) {
    await this.prompt(steps, fields);
    return this.turnEnd();
  }

  /** Waits for a permission request, and for the end of the model's reply that caused it. */
  async question() {
    await this.#stage.next("stream:message_stop");
    return this.#stage.next("control_request:can_use_tool");
  }

  async permit(answer) {
    const { request_id, request } = await this.question();
    this.#answer(request_id, { ...answer(request), toolUseID: request.tool_use_id });
  }

  async quit() {
    this.#stage.endInput();
    await this.#stage.exited();
  }
}
