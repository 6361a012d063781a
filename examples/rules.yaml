# Scripts for prompts in plain words. The first `when` that is found in a prompt wins; any other prompt is repeated.
#
#   understudy register --home ~/.t3 --rules examples/rules.yaml
rules:
  # One second, whatever number was asked for. Lengthen the sleep to keep a thread busy while you work in T3.
  - when: '(?i)run `sleep \d+`'
    steps:
      - shell: sleep 1
      - say: done

  # {{name}} is what the group of that name matched.
  - when: '(?i)write "(?<text>[^"]*)" to (?<file>[\w./-]*\w)'
    steps:
      - edit: {path: '{{file}}', text: "{{text}}\n"}
      - say: 'Wrote {{file}}.'

  # This needs a hub. The turn stays open until `understudy hub release go`.
  - when: '(?i)wait until I say go'
    steps:
      - gate: go
      - say: going

  - when: '(?i)delegate .* to a (child|subagent)'
    steps:
      - call: {tool: delegate_task, args: {task: Report back., mode: async}}
      - say: delegated

  - when: '(?i)hit the usage limit'
    steps:
      - fail: usage-limit
