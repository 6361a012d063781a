// What varies between runs of the real Codex. normalise.mjs and fields.mjs define each list.

export const ignored = [
  { frame: "configWarning", why: "Sent only on a machine without bubblewrap." },
  {
    frame: "account/rateLimits/updated",
    cases: "interrupt during a pause",
    why: "An interrupted reply may be dropped before it reports its limits.",
  },
];

export const apart = [
  { frame: "remoteControl/status/changed", why: "A start-up task sends it while requests are being served." },
  { frame: "mcpServer/startupStatus/updated", why: "Servers connect while the thread and its first turn start." },
  { frame: /^subagent /, lane: "subagent", why: "A subagent's turn runs beside its parent's." },
  { frame: "account/rateLimits/updated", cases: /^subagent/, why: "Both turns send it, and it names no thread." },
];

export const races = [
  {
    frame: "thread/settings/updated",
    with: "reply:turn/start",
    why: "The thread announces a turn's new settings while the request is being answered.",
  },
];

export const deltas = [
  { frame: "item/agentMessage/delta", path: "params.delta" },
  { frame: "item/plan/delta", path: "params.delta" },
  { frame: "item/reasoning/summaryTextDelta", path: "params.delta" },
  { frame: "item/commandExecution/outputDelta", path: "params.delta" },
  { frame: "error:retrying" },
  // Now and then it is sent twice.
  { frame: "thread/status/changed:notLoaded", cases: "archive" },
];

export const free = [
  // The machine, and the provider that stands in for OpenAI.
  /\.(userAgent|serverName|modelProvider|codexHome|(thread|data\[\d+\])\.path)$/,
  // Opaque tokens.
  /\.(revision|processId|\w*Cursor)$/,
  // These quote the model API's own words and address.
  /^(error|turn\/completed|turn\.failed).*\.error\.(message|additionalDetails)$/,
];

export const exact = [/ \.id$/, /\.(code|exitCode|exit_code|input_tokens|output_tokens|usedPercent|requestId|httpStatusCode|summaryIndex)$/];
export const literal = [/\.(environmentId|limitId)$/];
export const catalogues = [/^reply:(model|experimentalFeature)\/list \.result\.data$/, /\.skills$/];

/** Codex takes the shell's path from the user's account, and names the model API's address in its errors. */
export const scrub = (text) => text.replace(/^(\/usr)?\/bin\/bash /, "bash ").replace(/, url: [^)]+/, "");
