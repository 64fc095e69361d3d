-- Edits `main.agent` through Neovim's own commands, and saves the result.

local function await(what, holds)
  assert(vim.wait(60000, holds, 10), "waited in vain for " .. what)
end

local function go_to(word)
  vim.api.nvim_win_set_cursor(0, { 1, 0 })
  assert(vim.fn.search(word) > 0, word)
end

local function has(buffer, text)
  return table.concat(vim.api.nvim_buf_get_lines(buffer, 0, -1, true), "\n"):find(text, 1, true) ~= nil
end

local function edit()
  local main = vim.api.nvim_get_current_buf()
  await("a diagnostic", function() return #vim.diagnostic.get(main) == 1 end)
  go_to("levl")
  assert(vim.diagnostic.get(main)[1].col == vim.fn.col(".") - 1, "the diagnostic is in another column")

  vim.ui.select = function(items, _, choose) choose(items[1]) end
  vim.lsp.buf.code_action()
  await("the quick fix", function() return has(main, "tank.level") and #vim.diagnostic.get(main) == 0 end)

  go_to("Tank")
  vim.lsp.buf.hover()
  await("the hover", function() return #vim.api.nvim_list_wins() == 2 end)
  local float = vim.api.nvim_list_wins()[2]
  local shown = vim.api.nvim_win_get_buf(float)
  assert(has(shown, "(Bool Tank)@tw") and has(shown, "Holds water."), "the hover lacks something")
  vim.api.nvim_win_close(float, true)

  local format = vim.lsp.buf.format or vim.lsp.buf.formatting
  format()
  await("the formatting", function() return has(main, "let tank") end)

  go_to("level")
  vim.lsp.buf.definition()
  await("the definition", function() return vim.fn.expand("%:t") == "terms.agent" end)
  assert(vim.fn.expand("<cword>") == "level", "the cursor is not on the slot")

  await("the server", function() return next((vim.lsp.get_clients or vim.lsp.buf_get_clients)(vim.lsp.get_clients and { bufnr = 0 })) ~= nil end)
  vim.lsp.buf.rename("depth")
  await("the rename", function() return has(main, "tank.depth") and has(0, "depth: Int") end)
  vim.cmd("wall")
end

local has_passed, why = pcall(edit)
io.stderr:write(tostring(why))
vim.cmd(has_passed and "qall!" or "cquit")
