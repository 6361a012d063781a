import { accepted } from "./accepted/claude.mjs";
import { cases } from "./claude/cases.mjs";
import * as real from "./claude/real.mjs";
import * as rules from "./claude/rules.mjs";
import { fidelitySuite } from "./suite.mjs";

fidelitySuite({ name: "claude", real, cases, rules, accepted });
