//! Logins and TLS. No secret may show anywhere.

use std::process::Command;

use super::Site;
use crate::command::{command, folder_with};
use crate::support::{has_python, read, skip};

const PROGRAM: &str =
    "concept Hello {}\nagent Door { on inform(_: Hello) { Println(\"in\") } }\nDoor.inform(Hello())";
const SECRET: &str = "open/sesame";

impl Site {
    /// Runs a node that leaves every kind of trace, and looks for the secret in them all.
    #[track_caller]
    fn logs_in(&self, url: &str, flags: &str, variables: &[(&str, &str)], status: i32, in_stderr: &str) {
        let url = url.replace("HOST", &format!("127.0.0.1:{}", self.server.port));
        let traces = "--trace --log run.jsonl --record run.rec --state state.db";
        let mut tila = command(self.folder.path(), &format!("run main.agent --nats {url} {traces} {flags}"));
        self.spawn(tila.envs(variables.iter().copied())).ends(status, in_stderr);
        self.holds_no("sesame");
    }

    #[track_caller]
    fn holds_no(&self, secret: &str) {
        let files = [self.folder.path(), self.server.store.path()].map(walkdir::WalkDir::new);
        for file in files.into_iter().flatten().flatten().filter(|it| it.file_type().is_file()) {
            let bytes = std::fs::read(file.path()).unwrap_or_default();
            assert!(!String::from_utf8_lossy(&bytes).contains(secret), "{}", file.path().display());
        }
    }
}

#[test]
fn a_password_works_from_the_url_or_the_environment() {
    let Some(site) = Site::on(&["-js", "--user", "ali", "--pass", SECRET], folder_with(PROGRAM)) else {
        return;
    };
    site.logs_in("nats://ali:open%2Fsesame@HOST", "", &[], 0, "");
    site.logs_in("HOST", "", &[("NATS_USER", "ali"), ("NATS_PASSWORD", SECRET)], 0, "");
    site.logs_in("ali@HOST", "", &[("NATS_PASSWORD", SECRET)], 0, "");
    assert_eq!(site.output(), "in\nin\nin\n");
    site.logs_in("HOST", "", &[], 2, "it refuses the login");
    site.logs_in("nats://ali:sesame@HOST", "", &[], 2, "it refuses the login");
    for url in ["nats://ali:open/sesame@HOST", "nats://ali:sesame,@HOST", "http://ali:sesame@HOST"] {
        site.logs_in(url, "", &[], 2, "with any sign in the password percent-encoded");
    }
}

#[test]
fn a_token_works_from_the_url_or_the_environment() {
    let Some(site) = Site::on(&["-js", "--auth", "sesame"], folder_with(PROGRAM)) else { return };
    site.logs_in("nats://sesame@HOST", "", &[], 0, "");
    site.logs_in("HOST", "", &[("NATS_TOKEN", "sesame")], 0, "");
    site.logs_in("nats://sesame2@HOST", "", &[], 2, "it refuses the login");
}

#[test]
fn a_credentials_file_works_with_an_operators_server() {
    if !has_python("nkeys") {
        return;
    }
    let (folder, keys) = (folder_with(PROGRAM), tempfile::tempdir().unwrap());
    let issued = Command::new("python3").arg("tests/suite/nodes/credentials.py").arg(keys.path()).status();
    assert!(issued.unwrap().success());
    let [settings, user, nobody] =
        ["server.conf", "user.creds", "nobody.creds"].map(|it| keys.path().join(it).display().to_string());
    let Some(site) = Site::on(&["-js", "-c", &settings], folder) else { return };
    site.logs_in("HOST", &format!("--nats-creds {user}"), &[], 0, "");
    site.logs_in("HOST", "", &[("NATS_CREDS", &user)], 0, "");
    site.logs_in("HOST", "", &[("NATS_CREDS", &nobody)], 2, "it refuses the login");
    assert_eq!(site.output(), "in\nin\n");
    for secret in [read(user), read(nobody)].iter().flat_map(|it| it.lines()).filter(|it| it.len() > 50) {
        site.holds_no(secret);
    }
}

#[test]
fn a_server_that_is_down_or_lacks_jetstream_is_a_wrong_call() {
    let Some(mut site) = Site::on(&[], folder_with(PROGRAM)) else { return };
    site.logs_in("HOST", "", &[], 2, "it has no JetStream; start it with -js");
    site.server.kill();
    site.logs_in("nats://ali:sesame@HOST", "", &[], 2, "cannot use the NATS server at 127.0.0.1:");
}

#[test]
fn tls_checks_both_sides() {
    let folder = folder_with(PROGRAM);
    let certify = |name: &str, more: &str| {
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
        let arguments = format!("{request} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}");
        let made = Command::new("openssl").args(arguments.split_whitespace()).current_dir(&folder).output();
        made.is_ok_and(|it| it.status.success())
    };
    let signed =
        "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1";
    if ![("ca", ""), ("other", ""), ("server", signed), ("node", signed)].iter().all(|it| certify(it.0, it.1))
    {
        return skip("OpenSSL 3 is not installed");
    }
    let [ca, certificate, key] =
        ["ca.pem", "server.pem", "server.key"].map(|it| folder.path().join(it).display().to_string());
    let flags = ["-js", "--tlsverify", "--tlscacert", &ca, "--tlscert", &certificate, "--tlskey", &key];
    let Some(site) = Site::on(&flags, folder) else { return };
    site.logs_in("tls://HOST", "--nats-ca ca.pem --nats-cert node.pem --nats-key node.key", &[], 0, "");
    site.logs_in(
        "HOST",
        "",
        &[("NATS_CA", "ca.pem"), ("NATS_CERT", "node.pem"), ("NATS_KEY", "node.key")],
        0,
        "",
    );
    site.logs_in(
        "HOST",
        "--nats-ca other.pem --nats-cert node.pem --nats-key node.key",
        &[],
        2,
        "certificate",
    );
    site.logs_in("HOST", "--nats-ca ca.pem", &[], 2, "cannot use the NATS server");
    assert_eq!(site.output(), "in\nin\n");
    let Some(plain) = Site::new(PROGRAM) else { return };
    plain.logs_in("tls://ali:sesame@HOST", "", &[], 2, "TLS");
}
