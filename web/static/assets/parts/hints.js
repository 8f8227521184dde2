// The gateway's advice names routes and fields, since its first readers are scripts. Here the same step is a page or a button.

/** @type {[RegExp, string][]} */
const PHRASES = [
  [/against GET \/v1\/minions/, "on the Minions page"],
  [/with POST \/v1\/targets\/preview/, "on the Run page, which shows the minions that it matches"],
  [/GET \/(v1\/masters|readyz)/, "The Overview page"],
  [/GET \/v1\/jobs lists/, "The History page lists"],
  [/GET \/v1\/minions lists/, "The Minions page lists"],
  [/GET \/v1\/reactions lists/, "The Reactions page lists"],
  [/GET \/v1\/functions lists/, "The Function field of the Run page lists"],
  [/Get one from POST \/v1\/login/, "Sign in again"],
  [/rerun (the job|it) with \{"only": "failed"\}, which includes the skipped/, "use “Rerun failed and skipped”"],
  [/\{"only": "skipped"\}/, "“Run the skipped”"],
  [/add "queue": true to kwargs/, "use “Edit and run” to add the argument queue=True"],
  [/add "(makedirs|force)": true to kwargs/, "use “Edit and run” to add the argument $1=True"],
  [/add "raise_error": false and "status": true to kwargs/, "use “Edit and run” to add the arguments raise_error=False and status=True"],
  [/"convert": true in kwargs/, "the argument convert=True"],
  [/Raise timeout in kwargs/, "Raise its argument timeout with “Edit and run”"],
  [/Raise timeout if/, "Raise the deadline with “Edit and run” if"],
  [/Compare args and kwargs with what sys\.doc says for the function/, "Compare the arguments with Salt's documentation, which “Edit and run” shows"],
  [/(give an array of ids, or )?set target_type to/, "set “Match by” to"],
  [/set "force": true/, "tick the box in this dialog"],
  [/Check whether it took effect, or send it again with the same Idempotency-Key/, "Look in the History to see whether it took effect"],
  [/Log in again/, "Sign in again"],
  [/eauth backend/, "backend"],
  [/set eauth to/, "set “Backend” to"],
  [/leave dry_run out/, "use “Rerun”"],
];

/**
 * A hint or a refusal in the dashboard's own words.
 * @param {string} advice
 */
export function forDashboard(advice) {
  return PHRASES.reduce((text, [phrase, words]) => text.replace(phrase, words), advice);
}

/**
 * What a problem's message adds to its title, with which it may begin.
 * @param {string} title
 * @param {string} message
 */
export function afterTitle(title, message) {
  const rest = message.slice(title.length);
  if (!message.startsWith(title) || !/^[.:]( |$)/.test(rest)) return message;
  return rest.charAt(2).toUpperCase() + rest.slice(3);
}
