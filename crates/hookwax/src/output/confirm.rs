//! Asks before a change that is large or cannot be undone.

use std::io::{IsTerminal, Write, stderr, stdin};

use super::{Usage, printable};

#[derive(clap::Args)]
pub struct Confirm {
    /// Go ahead without asking
    #[arg(long, short)]
    pub yes: bool,
}

impl Confirm {
    pub fn ask(&self, question: &str) -> anyhow::Result<()> {
        if self.yes {
            return Ok(());
        }
        if !stdin().is_terminal() {
            return Err(
                Usage(format!("{question} There is no terminal to ask on; add --yes")).into()
            );
        }
        write!(stderr(), "{} [y/N] ", printable(question))?;
        let mut answer = String::new();
        stdin().read_line(&mut answer)?;
        let agreed = matches!(answer.trim().to_lowercase().as_str(), "y" | "yes");
        anyhow::ensure!(agreed, "cancelled; nothing was changed");
        Ok(())
    }
}
