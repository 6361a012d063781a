// OpenCode's own client drives the fake.
import "./opencode/routes.mjs";
import "./opencode/turns.mjs";
import "./opencode/faults.mjs";
