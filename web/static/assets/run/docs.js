/**
 * Makes a docstring fit to read: Salt leaves its indentation and most of its reStructuredText in.
 * @param {string} doc
 */
export function readableDoc(doc) {
  const [first, ...rest] = doc.trim().split("\n");
  const indent = Math.min(...rest.filter((line) => line.trim()).map((line) => line.search(/\S/)));
  return [first, ...rest.map((line) => line.slice(indent))].join("\n")
    .replace(/:[a-z:]+:`~?([^`<]+?)(\s*<[^`>]+>)?`/g, "$1")
    .replace(/``([^`]+)``/g, "$1")
    .replace(/^( *)\.\. (rubric:: |code-block::.*\n\n?)/gm, (_all, space, directive) => (directive.startsWith("rubric") ? space : ""));
}
