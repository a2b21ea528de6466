//! The command line itself, used as a person or a script would.

mod administration;
mod deliveries;
mod endpoints;
mod endpoints_file;
mod master_key;
mod send;
mod serve;
mod settings;
mod signatures;
mod terminal;
mod traces;

use crate::support::*;

impl Server {
    /// Runs a client command whose arguments hold no spaces.
    async fn run(&self, line: &str) -> Finished {
        self.cli(&words(line)).run().await
    }

    /// Saves a file in the working directory.
    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.dir().join(name), content).unwrap();
    }
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// A working directory that holds these files.
fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let dir = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    dir
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

/// A stand-in for the server.
async fn mock_server(script: impl FnMut(&Received) -> Reply + Send + 'static) -> Receiver {
    let mock = Receiver::scripted(script).await;
    mock.set_secret(None);
    mock
}

fn against(mock: &Receiver, dir: &tempfile::TempDir, line: &str) -> Hookwax {
    hookwax(dir, &words(line)).env("HOOKWAX_SERVER", mock.url("")).env("HOOKWAX_API_KEY", "key")
}
