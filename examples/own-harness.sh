#!/bin/sh
# A harness of your own: hold a fake Claude at a gate, look at the world, and let it go on.
# It runs the understudy in UNDERSTUDY_BIN, or else the one on PATH.
set -eu

understudy=${UNDERSTUDY_BIN:-understudy}
work=$(mktemp -d)
hub=
# When the hub goes, a script that is still at a gate fails, and its provider exits.
trap '[ -z "$hub" ] || kill "$hub" || true; wait; rm -rf "$work"' EXIT
trap 'exit 130' INT TERM

export UNDERSTUDY_HUB="$work/hub" XDG_STATE_HOME="$work/state" WORK="$work"

# The hub prints one line once it is listening.
mkfifo "$work/listening"
"$understudy" hub start >"$work/listening" &
hub=$!
read -r _ <"$work/listening"

# Your orchestrator would start this, through a link named claude.
"$understudy" provider claude --allowedTools Bash -p >"$work/reply" <<'PROMPT' &
Write the notes, but let me review them.
```understudy
- shell: echo draft >"$WORK/notes"
- gate: review
- shell: echo final >"$WORK/notes"
- say: The notes are written.
```
PROMPT
agent=$!

"$understudy" hub wait review >/dev/null
echo "at the gate: $(cat "$work/notes")"

"$understudy" hub release review >/dev/null
wait "$agent"
echo "afterwards: $(cat "$work/notes")"
echo "reply: $(cat "$work/reply")"
echo "shells in the journal: $("$understudy" hub journal | grep -c '"kind":"shell_started"')"
