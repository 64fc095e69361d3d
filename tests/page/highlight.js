// Highlights files with the TextMate grammar and VS Code's own engine. For each file it prints a line of
// JSON: the pieces of its text, each with its innermost scope.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

const GRAMMAR = "grammar/tila.tmLanguage.json";

await oniguruma.loadWASM(
  readFileSync(createRequire(import.meta.url).resolve("vscode-oniguruma/release/onig.wasm")),
);
const registry = new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: async () => textmate.parseRawGrammar(readFileSync(GRAMMAR, "utf8"), GRAMMAR),
});
const grammar = await registry.loadGrammar("source.tila");

for (const path of process.argv.slice(2)) {
  let state = textmate.INITIAL;
  const lines = readFileSync(path, "utf8").split("\n");
  const pieces = lines.flatMap((line) => {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    state = ruleStack;
    return [...tokens.map((it) => [line.slice(it.startIndex, it.endIndex), it.scopes.at(-1)]), ["\n", ""]];
  });
  console.log(JSON.stringify(pieces));
}
