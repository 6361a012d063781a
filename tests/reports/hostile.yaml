# A failing row whose title, names and prompt would each be markup, a mention or a terminal command if taken at their word.
id: hostile
title: "</summary><script>document.title='taken'</script> | `tick` @someone [link](http://example.invalid)\n# heading \e[31m \uFFFF ]]>"
needs: server
steps:
  - start:
      name: &name "\"><b>T|`\\|@team\e]0;title\a"
      prompt: "<img src=x onerror=\"document.title='taken'\"></pre></q>{{ 7 * 7 }} &amp;\n```\n</details> @everyone \e[2J \0 \u202E"
  - expect: {run: *name, clock: reset, prompt: "^<i>never</i>$"}
  - restart: {signal: SIGTERM}
