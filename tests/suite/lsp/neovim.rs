//! A real client, set up with the lines that the manual gives.

use std::path::Path;
use std::process::Command;

use crate::support::{read, skip};

#[test]
fn neovim_works_with_the_lines_of_the_manual() {
    if Command::new("nvim").arg("--version").output().is_err() {
        return skip("there is no `nvim`; `.ci/run` installs it");
    }
    let (manual, folder) = (read("spec/editors.md"), tempfile::tempdir().unwrap());
    let forms: Vec<&str> =
        manual.split("```lua\n").skip(1).filter_map(|rest| rest.split("```").next()).collect();
    let files = [
        ("init.lua", format!("if vim.fn.has('nvim-0.11') == 1 then\n{}else\n{}end\n", forms[0], forms[1])),
        ("terms.agent", "-- Holds water.\nconcept Tank { level: Int }\n".into()),
        ("main.agent", "import \"terms.agent\"\nlet   tank = Tank(1)\nPrintln(\"😀{tank.levl}\")\n".into()),
    ];
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let tila = Path::new(env!("CARGO_BIN_EXE_tila")).with_file_name("");
    let path = std::env::join_paths(
        [tila].into_iter().chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())),
    );
    let script = std::path::absolute("tests/suite/lsp/neovim.lua").unwrap();
    let mut nvim = Command::new("nvim");
    nvim.args(["--headless", "-n", "-i", "NONE", "-u", "init.lua", "main.agent", "-S"]).arg(script);
    nvim.envs(
        ["HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME"]
            .map(|name| (name, folder.path())),
    );
    let output = nvim.env("PATH", path.unwrap()).current_dir(&folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(read(folder.path().join("terms.agent")), "-- Holds water.\nconcept Tank { depth: Int }\n");
    assert_eq!(
        read(folder.path().join("main.agent")),
        "import \"terms.agent\"\nlet tank = Tank(1)\nPrintln(\"😀{tank.depth}\")\n"
    );
}
