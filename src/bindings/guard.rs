//! Ends the children's process groups if Tila dies before it can: by Ctrl-C, by `kill -9`, or in any other way.
//!
//! A small shell outlives it and sees its pipe close. A signal handler would miss `kill -9`, and would
//! take the signal from a program that embeds Tila. The shell is given nothing but numbers.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::Pid;

/// `below` adds the groups that descendants have made, which have their numbers.
const SCRIPT: &str = r#"
trap '' HUP INT TERM
groups=' '
while read -r change id; do
  if [ "$change" = + ]; then groups="$groups-$id "; else groups="${groups%% -$id *} ${groups#* -$id }"; fi
done
[ "$groups" = ' ' ] && exit
below() { for child in $(cat /proc/$1/task/*/children); do groups="$groups-$child "; below $child; done; }
for group in $groups; do below ${group#-}; done
for group in $groups; do kill -s TERM -- $group; done
sleep 0.5
for group in $groups; do kill -s KILL -- $group; done
"#;

#[derive(Default)]
pub struct Guard(Option<Child>);

impl Guard {
    /// Where there is no shell, children are still ended whenever Tila gets the chance.
    pub fn start(&mut self) {
        if self.0.is_none() {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", SCRIPT, "tila-guard"]).process_group(0).current_dir("/");
            self.0 = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok();
        }
    }

    pub fn watch(&mut self, group: Pid) {
        self.tell('+', group);
    }

    pub fn forget(&mut self, group: Pid) {
        self.tell('-', group);
    }

    fn tell(&mut self, change: char, group: Pid) {
        if let Some(pipe) = self.0.as_mut().and_then(|shell| shell.stdin.as_mut()) {
            _ = pipe.write_all(format!("{change} {}\n", group.as_raw_nonzero()).as_bytes());
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        _ = self.0.as_mut().map(Child::wait);
    }
}
