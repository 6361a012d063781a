import { accepted } from "./accepted/opencode.mjs";
import { cases } from "./opencode/cases.mjs";
import * as real from "./opencode/real.mjs";
import * as rules from "./opencode/rules.mjs";
import { fidelitySuite } from "./suite.mjs";

fidelitySuite({ name: "opencode", real, cases, rules, accepted });
