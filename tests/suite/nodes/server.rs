//! A NATS server of one's own, with a temporary store. The benchmark uses it too.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use tempfile::TempDir;

pub struct Server {
    pub port: u16,
    pub store: TempDir,
    command: Command,
    child: Option<Child>,
}

impl Server {
    /// `None` if `nats-server` is not installed. Debian's is in a folder that only root has on its path.
    pub fn start(flags: &[&str]) -> Option<Server> {
        static TRIES: AtomicU32 = AtomicU32::new(0);
        let is_there = |program: &&str| Command::new(program).arg("-v").output().is_ok();
        let program = ["nats-server", "/usr/sbin/nats-server"].into_iter().find(is_there)?;
        for _ in 0..20 {
            // The system hands out higher ports, so none takes this one while the server restarts.
            let port =
                10_000 + (std::process::id() % 200 * 100 + TRIES.fetch_add(1, Ordering::Relaxed)) as u16;
            let (store, mut command) = (TempDir::new().unwrap(), Command::new(program));
            command.args(["-a", "127.0.0.1", "-p", &port.to_string()]).args(flags).stderr(Stdio::piped());
            if flags.contains(&"-js") {
                command.arg("-sd").arg(store.path());
            }
            let mut server = Server { port, store, command, child: None };
            if server.launch() {
                return Some(server);
            }
        }
        panic!("nats-server {flags:?} does not start")
    }

    /// False if it has ended instead.
    pub fn launch(&mut self) -> bool {
        let child = self.child.insert(self.command.spawn().unwrap());
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines().map_while(Result::ok);
        let is_ready = log.any(|line| line.contains("Server is ready"));
        std::thread::spawn(|| log.for_each(drop));
        is_ready
    }

    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            _ = (child.kill(), child.wait());
        }
    }

    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}
