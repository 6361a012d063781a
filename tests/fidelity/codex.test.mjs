import { accepted } from "./accepted/codex.mjs";
import { cases } from "./codex/cases.mjs";
import * as real from "./codex/real.mjs";
import * as rules from "./codex/rules.mjs";
import { fidelitySuite } from "./suite.mjs";

fidelitySuite({ name: "codex", real, cases, rules, accepted });
