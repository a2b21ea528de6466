//! The verifiers that a guide can hold. The crate's `verifiers` folder is a link to the repository's.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    #[default]
    Node,
    Python,
    Go,
    Php,
    Java,
}

#[derive(Debug, thiserror::Error)]
#[error("expected node, python, go, php or java")]
pub struct UnknownLanguage;

macro_rules! files {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../verifiers/", $folder, "/", $name)))),+]
    };
}

impl Language {
    pub const ALL: [Self; 5] = [Self::Node, Self::Python, Self::Go, Self::Php, Self::Java];

    /// As a flag or a query gives it.
    pub fn id(self) -> &'static str {
        self.names().0
    }

    /// As people write it.
    pub fn title(self) -> &'static str {
        self.names().1
    }

    /// As a Markdown code block is marked.
    pub(super) fn syntax(self) -> &'static str {
        if self == Self::Node { "ts" } else { self.id() }
    }

    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Node => ("node", "Node.js"),
            Self::Python => ("python", "Python"),
            Self::Go => ("go", "Go"),
            Self::Php => ("php", "PHP"),
            Self::Java => ("java", "Java"),
        }
    }

    /// Names and contents: the verifier, then its examples.
    pub fn files(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Node => {
                files!("node": "hookwax.ts", "examples/express.ts", "examples/options.ts",
                "examples/redis-store.ts", "examples/fetch.ts", "examples/inbox.ts")
            }
            Self::Python => files!("python": "hookwax.py", "examples/receiving.py",
                "examples/fastapi_app.py", "examples/flask_app.py", "examples/django_app.py",
                "examples/inbox.py"),
            Self::Go => files!("go": "hookwax/hookwax.go", "example/main.go"),
            Self::Php => files!("php": "Hookwax.php", "example.php"),
            Self::Java => files!("java": "Hookwax.java", "Example.java"),
        }
    }
}

impl FromStr for Language {
    type Err = UnknownLanguage;

    fn from_str(text: &str) -> Result<Self, UnknownLanguage> {
        let named = |language: &Self| {
            [language.id(), language.title()].iter().any(|name| name.eq_ignore_ascii_case(text))
        };
        Self::ALL.into_iter().find(named).ok_or(UnknownLanguage)
    }
}
