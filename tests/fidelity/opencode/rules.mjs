// What varies between runs of the real OpenCode. normalise.mjs and fields.mjs define each list.

export const ignored = [
  {
    frame: /^(project|integration|provider|model|agent|command|skill|websearch|reference|plugin)\.updated$/,
    why: "Catalogues load in the background and announce it on a timer, so a short case may end first.",
  },
];

export const apart = [
  { frame: /^mcp\./, why: "Servers connect while sessions start." },
  { frame: /^subagent /, lane: "subagent", why: "An interrupted session and its subagent stop side by side." },
  {
    lane: "shell ends",
    frame: ["shell.exited", "shell.deleted"],
    why: "The shell service tells its subscribers while the session is already acting on it.",
  },
];

export const races = [
  {
    frame: "error",
    with: "step_start",
    why: "`run` hears of a failure at once, and reads the last step from the stored messages afterwards.",
  },
  {
    frame: "session.step.streamed",
    with: [
      "permission.asked",
      "form.created",
      "shell.created",
      "session.created",
      "session.tool.progress",
      "session.tool.success",
      "session.tool.failed",
    ],
    why: "A tool starts as soon as it is called, while the model's reply is still being read.",
  },
  {
    frame: ["session.text.started", "session.text.delta"],
    with: ["session.reasoning.delta", "session.reasoning.ended"],
    why: "Deltas are sent in batches on a timer, and the model API does not mark the end of reasoning.",
  },
];

export const deltas = [
  { frame: "agent_message_chunk", path: "params.update.content.text" },
  { frame: "session.text.delta", path: "data.delta" },
  { frame: "session.reasoning.delta", path: "data.delta" },
  { frame: "session.compaction.delta", path: "data.text" },
  // Throttled, so that an update may be overtaken by the tool's end.
  { frame: "session.tool.progress" },
];

export const free = [
  // The machine, random names and opaque tokens.
  /\.(hostname|slug|projectID|file|paths\.tmp|info\.shell|data\.shell|cursor\.\w+)$/,
  // The model is the first that the server lists.
  /\.model\.(id|providerID)$/,
  /\.configOptions\[0\]\.(currentValue|options\[0\]\.(value|name))$/,
  // Hashes of the system prompt's parts.
  /^(subagent )?session\.instructions\.updated \.data\.delta\./,
];

export const exact = [/\.(status|exit|ordinal|durable\.version)$/];
export const catalogues = [/^GET \/api\/(model|provider|agent|skill|command) \.reply\.data$/, /\.availableCommands$/];

/** A shell's output file lies in the server's own data folder. */
export const scrub = (text) => text.replaceAll(/<root>\S+\.out/g, "<output file>");
