//! Files, folders and stdin, through the built binary.

use std::fs;

use crate::command::{command, folder_with, tila_in};

const UNTIDY: &str = "let größe=1\nPrintln( größe )\n";
const TIDY: &str = "let größe = 1\nPrintln(größe)\n";

#[test]
fn a_folder_is_searched_except_where_it_is_hidden_or_built() {
    let folder = folder_with(TIDY);
    let files = [
        ("a/b/deep.agent", TIDY),
        ("LOUD.AGENT", TIDY),
        (".git/x.agent", UNTIDY),
        ("target/x.agent", UNTIDY),
        ("notes.txt", UNTIDY),
    ];
    for (name, _) in files {
        fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        fs::write(folder.path().join(name), UNTIDY).unwrap();
    }
    tila_in(folder.path(), "fmt").assert(0, "", "formatted 2 of 3 files");
    for (name, expected) in files {
        assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), expected, "{name}");
    }
    tila_in(folder.path(), "fmt --check . main.agent").assert(0, "", "nothing to change in 3 files");
    tila_in(folder.path(), "fmt target notes.txt").assert(0, "", "formatted 2 of 2 files");
}

#[test]
fn check_shows_the_first_change_and_makes_none() {
    let folder = folder_with(format!("F(1)\n{UNTIDY}"));
    let listing = "main.agent:2: not formatted\n  - let größe=1\n  + let größe = 1\n";
    tila_in(folder.path(), "fmt --check").assert(1, listing, "1 of 1 file would change");
    assert!(fs::read_to_string(folder.path().join("main.agent")).unwrap().ends_with(UNTIDY));
    let listing = "main.agent:1: not formatted\n  - F(1)  (no line break)\n  + F(1)\n";
    tila_in(folder_with("F(1)").path(), "fmt --check").assert(1, listing, "would change");
}

#[test]
fn a_file_that_cannot_be_formatted_is_left_alone_and_stops_no_other() {
    let folder = folder_with(UNTIDY);
    fs::write(folder.path().join("broken.agent"), "F( 1 )\nG(").unwrap();
    fs::write(folder.path().join("latin.agent"), b"F( \"\xe9\" )").unwrap();
    tila_in(folder.path(), "fmt broken.agent main.agent").assert(1, "", "broken.agent:2:2");
    assert_eq!(fs::read_to_string(folder.path().join("broken.agent")).unwrap(), "F( 1 )\nG(");
    assert_eq!(fs::read_to_string(folder.path().join("main.agent")).unwrap(), TIDY);
    tila_in(folder.path(), "fmt latin.agent").assert(2, "", "line 1 is not UTF-8");
    tila_in(folder.path(), "fmt absent.agent").assert(2, "", "cannot read `absent.agent`");
    tila_in(folder.path(), "fmt pizza.ttl").assert(2, "", "it is not Tila source");
}

#[test]
fn stdin_goes_to_stdout() {
    let folder = folder_with(UNTIDY);
    let through = |arguments| {
        let stdin = fs::File::open(folder.path().join("main.agent")).unwrap();
        let output = command(folder.path(), arguments).stdin(stdin).output().unwrap();
        (output.status.code().unwrap(), String::from_utf8(output.stdout).unwrap())
    };
    assert_eq!(through("fmt -"), (0, TIDY.into()));
    assert!(matches!(through("fmt --check -"), (1, listing) if listing.starts_with("<stdin>:1:")));
}

#[test]
fn a_file_keeps_the_form_that_it_was_saved_in() {
    let forms: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{FEFF}{text}").into(),
        |text| {
            format!("\u{FEFF}{}", text.replace('\n', "\r\n"))
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for saved in forms {
        let folder = folder_with(saved(UNTIDY));
        tila_in(folder.path(), "fmt").assert(0, "", "formatted 1");
        assert_eq!(fs::read(folder.path().join("main.agent")).unwrap(), saved(TIDY));
        tila_in(folder.path(), "fmt --check").assert(0, "", "nothing to change");
    }
}

#[cfg(unix)]
#[test]
fn a_file_keeps_its_mode_and_its_links_and_is_replaced_only_to_change_it() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
    let folder = folder_with(UNTIDY);
    let [main, link] = ["main.agent", "link.agent"].map(|name| folder.path().join(name));
    fs::set_permissions(&main, fs::Permissions::from_mode(0o750)).unwrap();
    symlink("main.agent", &link).unwrap();
    symlink(".", folder.path().join("loop")).unwrap();
    tila_in(folder.path(), "fmt link.agent").assert(0, "", "formatted 1");
    assert!(link.is_symlink());
    let formatted = fs::metadata(&main).unwrap();
    assert_eq!((fs::read_to_string(&main).unwrap(), formatted.mode() & 0o777), (TIDY.into(), 0o750));
    tila_in(folder.path(), "fmt").assert(0, "", "nothing to change");
    assert_eq!(fs::metadata(&main).unwrap().ino(), formatted.ino());
}
