// Connects VS Code to `tila lsp`.

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @param {import("vscode").ExtensionContext} context */
exports.activate = async (context) => {
  const command = workspace.getConfiguration("tila").get("path", "tila");
  const documentSelector = ["tila", "tils"].flatMap((language) =>
    ["file", "untitled"].map((scheme) => ({ language, scheme })),
  );
  const client = new LanguageClient("tila", "Tila", { command, args: ["lsp"] }, { documentSelector });
  context.subscriptions.push(client);
  await client.start();
};
