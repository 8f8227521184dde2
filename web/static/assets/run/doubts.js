// What Salt would take in a call, but a person has probably not meant.
/** @import {JobRequest} from "../lib/types.js" */
import { isDict } from "../lib/json.js";

const SEVERAL_WORDS = "All of this is one value. Put each argument on a line of its own.";
/** The functions that take a command, and then its folder. */
const COMMAND = /^cmd\.(run|run_all|run_bg|run_stdout|run_stderr|retcode|shell|powershell|powershell_all)$/;
/** Keywords whose value is never a phrase. */
const ONE_WORD = /^(test|mock|queue|concurrent|saltenv|pillarenv|pillar|mods|exclude|timeout|refresh|version|python_shell|bg)$/i;
const LATER_KEYWORD = /\s[\p{L}_][\p{L}\p{N}_.-]*=(?!=)/u;
const WORD_AFTER_SWITCH = /^(true|false|none)\s+\S/i;

/** @type {[RegExp, string][]} Texts that may be meant as something else. */
const TEXTS = [
  [/^[-+.]?\d[\d_.:]*$/, "Text, not a number."],
  [/^(true|false|yes|no|on|off|none|null)$/i, "Text, which Salt takes as true."],
  [/^(\{|\[\S)/, "Text, not a map or a list. If you meant one, check its brackets, commas and quotes."],
  [/^(["']).*\1$/, "The quotes are part of the text."],
];

/**
 * Each argument of a call with what is doubtful in it, and what is doubtful in the call as a whole.
 * @param {JobRequest} request
 * @returns {{ofCall?: string, values: {name: string, value: unknown, doubt?: string}[]}}
 */
export function findDoubts({ client = "local", function: called, args = [], kwargs = {} }) {
  const runsCommand = client === "local" && COMMAND.test(called);
  const values = [
    ...args.map((value, index) => ({ name: "", value, doubt: runsCommand ? commandDoubt(value, index) : valueDoubt("", value) })),
    ...Object.entries(kwargs).map(([name, value]) => ({ name, value, doubt: runsCommand && name === "cmd" ? commandDoubt(value, 0) : valueDoubt(name, value) })),
  ];
  const lacksCommand = runsCommand && args.length === 0 && !("cmd" in kwargs);
  return { values, ofCall: lacksCommand ? 'There is no command. A line such as FOO=1 make is a keyword, unless it has quotes: "FOO=1 make".' : undefined };
}

/**
 * A command has words such as a=b of its own.
 * @param {unknown} value
 * @param {number} index
 */
function commandDoubt(value, index) {
  if (index === 1) return "Salt takes this as cwd, the folder to run in. Join commands with && on one line.";
  if (index > 1) return "Salt takes this as a setting of the command, and does not run it.";
  if (typeof value !== "string") return "This is no text. Put the command in quotes.";
  return /\s(test|cwd|runas|python_shell)=\S+$/i.test(value) ? SEVERAL_WORDS : textDoubt(value);
}

/**
 * @param {string} name Empty for a positional argument.
 * @param {unknown} value
 */
function valueDoubt(name, value) {
  if (typeof value !== "string") return hasJoinedKey(value) ? "A key here has no value. Write a colon and a space after a key, as in {version: 2}." : undefined;
  const isOneLine = !value.includes("\n");
  if (isOneLine && (LATER_KEYWORD.test(value) || WORD_AFTER_SWITCH.test(value))) return SEVERAL_WORDS;
  return textDoubt(value) ?? (ONE_WORD.test(name) && /\s/.test(value) ? SEVERAL_WORDS : undefined);
}

/** @param {string} text */
function textDoubt(text) {
  return TEXTS.find(([pattern]) => pattern.test(text))?.[1];
}

/**
 * YAML reads {version:2} and {version=2} as one key without a value.
 * @param {unknown} value
 * @returns {boolean}
 */
function hasJoinedKey(value) {
  if (Array.isArray(value)) return value.some(hasJoinedKey);
  return isDict(value) && Object.entries(value).some(([key, item]) => (item === null ? /[:=\s]/.test(key) : hasJoinedKey(item)));
}
