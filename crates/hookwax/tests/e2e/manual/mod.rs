//! The documentation, held against the program and against itself.

mod commands;
mod links;

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TextMergeStream};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

struct Page {
    path: PathBuf,
    text: String,
}

impl Page {
    fn read(path: impl AsRef<Path>) -> Page {
        let path = repository().join(path);
        Page { text: fs::read_to_string(&path).unwrap(), path }
    }

    /// Every Markdown file that is the project's own.
    fn all() -> Vec<Page> {
        let (mut pages, mut folders) = (Vec::new(), vec![repository()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                let name = entry.file_name().to_string_lossy().into_owned();
                if name.starts_with('.') || ["dist", "node_modules", "target"].contains(&&*name) {
                    continue;
                } else if entry.file_type().unwrap().is_dir() {
                    folders.push(entry.path());
                } else if name.ends_with(".md") {
                    pages.push(Page::read(entry.path()));
                }
            }
        }
        assert!(pages.iter().any(|page| page.path.ends_with("docs/first-event.md")));
        pages
    }

    fn events(&self) -> impl Iterator<Item = Event<'_>> {
        TextMergeStream::new(Parser::new_ext(&self.text, Options::ENABLE_TABLES))
    }

    /// The commands of its `sh` blocks, each on one line and without its comment.
    fn commands(&self) -> Vec<String> {
        let (mut commands, mut events) = (Vec::new(), self.events());
        while let Some(event) = events.next() {
            if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event
                && &*language == "sh"
                && let Some(Event::Text(block)) = events.next()
            {
                let block = block.replace("\\\n", "");
                let lines = block.lines().filter_map(|line| line.split(" # ").next());
                commands.extend(lines.map(|line| line.trim().to_owned()));
            }
        }
        commands
    }
}
