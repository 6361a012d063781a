// Where the fake may differ from the real program. Each entry is `{difference, reason}`:
// a pattern for the line that the comparer prints, and why the fake is not mended instead.
export const accepted = [
  {
    difference:
      /^(reply:initialize .*\.account\.(apiKeySource|tokenSource|email|subscriptionType)|system:init \.apiKeySource): /,
    reason:
      "The fake reports a signed-in subscription, so that a host offers it. The real one runs here on a dummy API key.",
  },
  {
    difference:
      /^(reply:initialize .*\.(agents|commands|capabilities)|system:init \.(agents|skills|plugins|(terminal_)?slash_commands)): empty/,
    reason: "The fake lists no agent, command, skill, plugin or capability that it cannot play.",
  },
  {
    difference: /^assistant:text \.api_error_params: missing/,
    reason: "It says why a full context could not be compacted. The fake does not try to.",
  },
  {
    difference: /^system:init \.(memory_paths|messaging_socket_path): missing/,
    reason: "The fake has no memory folder and listens on no socket, so there is no path to give.",
  },
  {
    difference: /\.(task_id|backgroundTaskId): id has another form/,
    reason:
      "A task's id is its shell's id in the journal, so that one can be found from the other. Hosts treat it as opaque.",
  },
  {
    difference:
      /\.(content|text|message|result|tool_use_result|tool_response): value differs \(real "((?:Error: )?(?:Command running in background with ID|Async agent launched successfully|Prompt is too long|Command was moved to the background|The user doesn't want to proceed|File created successfully at|The file \S+ has been updated|User has approved your plan|Your questions have been answered|(?:<tool_use_error>Error: )?No such tool available|This session is being continued|Permission to use Bash has been denied because|Permission for this tool use was denied|PreToolUse hook did not respond|stop hook problem|A hook blocked the turn from ending|wrong)).*, fake "\2|\.denial_words: missing from the fake \(real \{"advice"/,
    reason: "The real text goes on with advice to the model or the user. The fake gives only its opening.",
  },
  {
    difference:
      /^(control_request:can_use_tool \.request\.((blocked_path|permission_suggestions\[[1-9]\]): missing|decision_reason\w*: (only|value differs \(real "subcommandResults")|.*\.ruleContent: value differs \(real "(touch made \*|env true)")|user:tool_result .*\.noOutputExpected: value)/,
    reason: "These come from parsing the command to see what it touches, which the fake does not do.",
  },
  {
    difference: /^(reply:mcp_status .*\.(serverInfo|tools): missing|assistant:tool_use .*\.server_display_name: value)/,
    reason:
      "The fake connects to an MCP server only to call it, so it knows neither the server's own name nor its tools.",
  },
  {
    difference:
      /^(user:tool_result|hook:PostTool\w+) .*\.((content|tool_response)\[0\]\.text: value differs \(real " *<tools-used-before-summary>|(parts|harness\w+|adviceNotes|toolsUsedLine): missing)/,
    reason:
      "Claude Code wraps a subagent's report and a user's answer in words for the model, and describes those. The fake does not.",
  },
  {
    difference:
      /^(system:task_notification \.(output_file: value differs .*, fake ""|report_message_uuids: missing)|(user:tool_result|hook:PostToolUse) .*\.canContinueAgent: missing)/,
    reason: "The fake keeps no transcript of a subagent, so there is nothing to point to or to continue.",
  },
  {
    difference: /^system:compact_boundary \.(logical_parent_uuid|compact_metadata\.preserved_\w+): missing/,
    reason: "The fake cuts nothing from its transcript when it compacts.",
  },
  {
    difference: /^(hook|mcp):\S+ \.flush: missing/,
    reason: "Claude Code marks some requests for a transport that batches frames. The SDK does not read the mark.",
  },
  {
    difference: /^hook:SubagentStop: frame missing from the fake \(after system:status\)/,
    reason: "Claude Code has a nameless subagent write a compaction's summary. The fake has no summary to write.",
  },
  {
    difference: /^mcp:initialize .*\.clientInfo\.(description|websiteUrl): missing/,
    reason: "The fake gives an MCP server the program's name and version, and no more.",
  },
];
