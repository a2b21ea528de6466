use std::collections::HashMap;

use pulldown_cmark::Event;
use tempfile::TempDir;

use super::{Page, repository};
use crate::support::*;

const SERVER: &str = "http://127.0.0.1:8470";
const LISTENER: &str = "http://127.0.0.1:8471";

/// A reader's terminals, in which free ports stand in for the default ones.
struct Terminals {
    /// By the URL that the docs give each, with the one that it has here.
    running: HashMap<&'static str, (String, Process)>,
    dir: TempDir,
}

impl Terminals {
    fn new() -> Terminals {
        Terminals { running: HashMap::new(), dir: TempDir::new().unwrap() }
    }

    /// Gives what the command printed, if it is one that ends.
    async fn run(&mut self, command: &str) -> String {
        let words: Vec<_> = command.split_whitespace().collect();
        let usual_url = match words[..] {
            ["hookwax", "serve", ..] => SERVER,
            ["hookwax", "listen", ..] => LISTENER,
            _ => return self.shell(command).await,
        };
        let args = [&words[1..], &["--listen", "127.0.0.1:0"]].concat();
        let mut process = hookwax(&self.dir, &args).spawn();
        self.running.insert(usual_url, (process.wait_for("listening on").await, process));
        String::new()
    }

    async fn shell(&self, command: &str) -> String {
        // The program comes after the script, which makes it $0.
        let mut script = format!(r#"hookwax() {{ "$0" "$@"; }}; {command}"#);
        for (usual_url, (url, _)) in &self.running {
            script = script.replace(usual_url, url);
        }
        let shell = Hookwax::through(&["bash", "-ec", &script], self.dir.path(), &[]);
        shell.env("HOOKWAX_SERVER", &self.running[SERVER].0).env("no_proxy", "*").run().await.ok()
    }
}

#[tokio::test]
async fn the_readme_starts_a_server() {
    let mut terminals = Terminals::new();
    for command in Page::read("README.md").commands() {
        if command == "scripts/test" {
            // Which is what runs this test.
            assert!(repository().join(command).is_file());
        } else {
            terminals.run(&command.replace("cargo run --release --", "hookwax")).await;
        }
    }
    Api::new(&terminals.running[SERVER].0, "").get("/readyz").await.expect(200);
}

#[tokio::test]
async fn the_first_event_guide_delivers_its_events() {
    let (mut terminals, commands) =
        (Terminals::new(), Page::read("docs/first-event.md").commands());
    for command in &commands {
        terminals.run(command).await;
    }
    let (_, listener) = terminals.running.get_mut(LISTENER).unwrap();
    for id in ["INV-1:paid", "INV-2:paid"] {
        assert_eq!(listener.wait_for(&format!(" verified  invoice.paid  {id}")).await, "-> 200");
    }
    let send = commands.iter().find(|command| command.starts_with("hookwax send")).unwrap();
    assert!(terminals.run(send).await.contains("accepted before"));
}

#[tokio::test]
async fn every_command_and_flag_that_a_page_quotes_exists() {
    let (dir, mut helps, mut wrong) = (TempDir::new().unwrap(), HashMap::new(), Vec::new());
    for page in Page::all() {
        let inline = page.events().filter_map(|event| match event {
            Event::Code(code) => Some(code.to_string()),
            _ => None,
        });
        for quoted in inline.chain(page.commands()) {
            let Some(rest) = quoted.strip_prefix("hookwax ") else { continue };
            let words: Vec<_> = rest.split_whitespace().take_while(|word| *word != "|").collect();
            let is_name = |word: &&str| {
                word.split('-')
                    .all(|it| !it.is_empty() && it.bytes().all(|b| b.is_ascii_lowercase()))
            };
            let names: Vec<_> = words.iter().copied().take(2).take_while(is_name).collect();
            let command = names.join(" ");
            if !helps.contains_key(&command) {
                let help = hookwax(&dir, &[&*names, &["--help"]].concat()).run().await;
                helps.insert(command.clone(), help.stdout);
            }
            let help = &helps[&command];
            let flags = words.iter().filter(|word| word.starts_with("--"));
            let mut flags = flags.filter_map(|flag| flag.split('=').next());
            if help.is_empty() || flags.any(|flag| !help.contains(flag.trim_end_matches("-file"))) {
                wrong.push(format!("{}: {quoted}", page.path.display()));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
