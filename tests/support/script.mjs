/** A prompt that makes the fake play `steps`. JSON is valid YAML. */
export function script(steps) {
  return "```understudy\n" + JSON.stringify(steps) + "\n```";
}

/** The steps of every block that `script` wrote into `text`, in order. */
export function scriptsIn(text) {
  return [...text.matchAll(/```understudy\n([^\n]*)\n```/g)].map(([, steps]) => JSON.parse(steps));
}
