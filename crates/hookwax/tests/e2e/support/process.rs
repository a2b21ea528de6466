//! Runs the program, with nothing inherited from the developer's settings.

use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use super::eventually;

/// The program under test: `HOOKWAX_BIN`, such as a release build, or else the one just built.
pub fn program() -> String {
    std::env::var("HOOKWAX_BIN").unwrap_or_else(|_| env!("CARGO_BIN_EXE_hookwax").into())
}

/// The program with these arguments, to be run in `dir`.
pub fn hookwax(dir: impl AsRef<Path>, args: &[&str]) -> Hookwax {
    Hookwax::through(&[], dir.as_ref(), args)
}

pub struct Hookwax {
    command: Command,
    input: Vec<u8>,
}

impl Hookwax {
    /// As [`hookwax`], but started by a wrapper such as `prlimit`.
    pub fn through(wrapper: &[&str], dir: &Path, args: &[&str]) -> Hookwax {
        let program = program();
        let words = [wrapper, &[&program], args].concat();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(dir);
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("HOOKWAX_")) {
            command.env_remove(name);
        }
        Hookwax { command, input: Vec::new() }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Hookwax {
        self.command.env(name, value);
        self
    }

    pub fn stdin(mut self, input: impl Into<Vec<u8>>) -> Hookwax {
        self.input = input.into();
        self
    }

    /// For a test that connects the standard streams itself.
    pub fn into_command(self) -> Command {
        self.command
    }

    /// Files stand in for pipes, which would block a child that nobody reads.
    pub fn spawn(mut self) -> Process {
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(&self.input).and_then(|()| input.rewind()).unwrap();
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        self.command.stdin(input).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Process { child: self.command.spawn().unwrap(), stdout, stderr }
    }

    pub async fn run(self) -> Finished {
        self.spawn().wait().await
    }
}

/// Killed when dropped. If the test is failing, its log is shown.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&mut self, signal: Signal) {
        assert!(self.status().is_none(), "hookwax has already exited");
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub fn stdout(&self) -> String {
        read(&self.stdout)
    }

    pub fn stderr(&self) -> String {
        read(&self.stderr)
    }

    fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    pub async fn wait(&mut self) -> Finished {
        let status = eventually("hookwax to exit", async || self.status()).await;
        Finished { code: status.code(), stdout: self.stdout(), stderr: self.stderr() }
    }

    /// Waits for `marker` on either stream, and gives the rest of its line.
    pub async fn wait_for(&mut self, marker: &str) -> String {
        eventually(marker, async || {
            let exited = self.status();
            let printed = self.stdout() + &self.stderr();
            let line = printed.split_once(marker).and_then(|(_, rest)| rest.split_once('\n'));
            assert!(line.is_some() || exited.is_none(), "exited before printing {marker:?}");
            line.map(|(line, _)| line.trim().to_owned())
        })
        .await
    }
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned()
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            let log = self.stderr();
            let lines: Vec<_> = log.lines().collect();
            eprintln!(
                "the end of hookwax's log:\n{}",
                lines[lines.len().max(40) - 40..].join("\n")
            );
        }
    }
}

#[derive(Debug)]
pub struct Finished {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    /// Asserts success, and gives standard output.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// Asserts this exit status and these words on standard error.
    #[track_caller]
    pub fn fails(self, code: i32, words: &str) -> Finished {
        assert_eq!(self.code, Some(code), "{self:#?}");
        assert!(self.stderr.contains(words), "{words:?} is missing from: {}", self.stderr);
        self
    }
}
