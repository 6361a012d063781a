// What varies between runs of the real Claude Code. normalise.mjs and fields.mjs define each list.

export const ignored = [
  { frame: "tool_progress", why: "Sent on a timer while a tool runs." },
  {
    frame: ["system:task_started", "system:task_notification"],
    cases: ["quick shell", "permission allowed", "search", /^shell allowed/],
    why: "On a slow machine even a quick shell lasts long enough to be announced.",
  },
];

export const apart = [
  {
    frame: ["mcp:initialize", "mcp:notifications/initialized", "mcp:tools/list"],
    lane: "handshake",
    why: "The host's own servers connect while its requests are being served.",
  },
  {
    frame: "assistant:tool_use",
    cases: "hooks watch a subagent and a list",
    why: "A subagent's messages are passed on while its hooks are being asked.",
  },
];

export const races = [
  {
    frame: "command_lifecycle:queued",
    with: "system:session_state_changed:running",
    why: "Reading a prompt and waking the session are separate tasks.",
  },
  {
    frame: ["stream:content_block_stop", "stream:message_delta", "stream:message_stop"],
    with: [
      "system:session_state_changed:requires_action",
      "control_request:can_use_tool",
      "system:background_tasks_changed",
      "system:task_started",
      "user:tool_result",
      "user:text",
      "system:task_progress",
      "system:permission_denied",
      "system:informational",
      "control_cancel_request",
      "mcp:tools/call",
      /^hook:(PreToolUse|PostTool|PermissionRequest|SubagentStart|Task)/,
    ],
    why: "A tool starts as soon as its block is whole, while the model's reply is still being read.",
  },
  {
    frame: "system:thinking_tokens",
    with: "stream:thinking_delta",
    why: "One comes with each delta, however the text is cut.",
  },
];

export const deltas = [
  { frame: "stream:text_delta", path: "event.delta.text" },
  { frame: "stream:thinking_delta", path: "event.delta.thinking" },
  { frame: "system:thinking_tokens" },
  { frame: "stream:input_json_delta", path: "event.delta.partial_json" },
];

export const free = [
  // Times and opaque tokens.
  /\.(written_at|timestamp|signature)$/,
  // Named after the temporary folder and the pid.
  /^system:init \.(memory_paths\.auto|messaging_socket_path)$/,
];

export const exact = [/\.(index|num_turns|api_error_status|exit_code|utilization|numLines|(old|new)(Start|Lines))$/];
export const catalogues = [
  /^reply:initialize .*\.(commands|agents|models|available_output_styles|capabilities)$/,
  /^system:init \.(tools|slash_commands|terminal_slash_commands|agents|skills|plugins|capabilities)$/,
];

/** A task's output file lies in the program's own temporary folder. A plan's name is random, and so is the project's. */
export const scrub = (text) =>
  text
    .replaceAll(/<root>\S+\.out(put)?/g, "<output file>")
    .replaceAll(/plans\/[\w-]+\.md/g, "<plan file>")
    .replaceAll(/projects\/[\w-]+/g, "<project>");
