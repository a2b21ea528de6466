//! Writes the reference pages from clap and OpenAPI, and fails when they are out of date.

use std::collections::{BTreeMap, HashSet};

use clap::{Arg, Command, CommandFactory};

use crate::settings::{declare, is_file_twin, is_secret, key_of, repeats, settings_of};

const MARKER: &str =
    "<!-- The rest is generated: UPDATE_DOCS=1 cargo test --bin hookwax reference -->\n";

fn root() -> Command {
    let mut root = declare(super::Cli::command()).disable_help_subcommand(true);
    root.build();
    root
}

fn leaves(command: &Command) -> Vec<&Command> {
    match command.has_subcommands() {
        true => command.get_subcommands().flat_map(leaves).collect(),
        false => vec![command],
    }
}

fn is_documented(arg: &&Arg) -> bool {
    !is_file_twin(arg) && !arg.is_hide_set() && arg.get_id() != "help"
}

fn spelling(arg: &Arg) -> String {
    if arg.is_require_equals_set() {
        format!("`--{}[=false]`", arg.get_long().unwrap())
    } else {
        format!("`{arg}`")
    }
}

fn meaning(arg: &Arg) -> String {
    let help = arg.get_help().unwrap_or_else(|| panic!("{arg} has no help")).to_string();
    let mut text = help.replace(" [default", ". Default").replace('|', "\\|").replace('*', "\\*");
    if help.contains(" [default") {
        text.pop();
    }
    if arg.get_action().takes_values() && !arg.is_require_equals_set() {
        let choices: Vec<_> =
            arg.get_possible_values().iter().map(|it| format!("`{}`", it.get_name())).collect();
        if !choices.is_empty() {
            text += &format!(". One of {}", choices.join(", "));
        }
        for default in arg.get_default_values() {
            text += &format!(". Default: `{}`", default.display());
        }
    }
    let notes = [(repeats(arg), ". Repeats"), (is_secret(arg), ". Secret")];
    text + &notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| *note).collect::<String>()
        + "."
}

fn check(page: &str, generated: &str) {
    let path = format!("{}/../../docs/{page}", env!("CARGO_MANIFEST_DIR"));
    let saved = std::fs::read_to_string(&path).unwrap();
    let (prose, _) = saved.split_once(MARKER).unwrap();
    let current = format!("{prose}{MARKER}{generated}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(path, current).unwrap();
    }
    assert!(saved == current, "docs/{page} is out of date: {MARKER}");
}

#[test]
fn the_command_line_page_lists_every_command_and_flag() {
    let (root, mut page, mut explained) = (root(), String::new(), HashSet::new());
    for command in leaves(&root) {
        let (name, about) = (command.get_bin_name().unwrap(), command.get_about().unwrap());
        page += &format!("\n## `{name}`\n\n{about}.\n");
        let args = command.get_arguments().filter(is_documented);
        let (settings, own): (Vec<_>, Vec<_>) = args.partition(|arg| arg.get_env().is_some());
        let row = |arg: &Arg| format!("| {} | {} |\n", spelling(arg), meaning(arg));
        let is_new = |arg: &&Arg| arg.is_positional() || explained.insert(row(arg));
        let (new, known): (Vec<_>, Vec<_>) = own.into_iter().partition(is_new);
        if !new.is_empty() {
            page += &format!(
                "\n| Argument | Meaning |\n|---|---|\n{}",
                String::from_iter(new.into_iter().map(row))
            );
        }
        let flag = |arg: &Arg| format!("`--{}`", arg.get_long().unwrap());
        let own_settings = settings.into_iter().filter(|arg| !arg.is_global_set()).collect();
        for (title, args) in [("As above", known), ("[Settings](settings.md)", own_settings)] {
            if !args.is_empty() {
                page += &format!(
                    "\n{title}: {}.\n",
                    Vec::from_iter(args.into_iter().map(flag)).join(", ")
                );
            }
        }
    }
    check("command-line.md", &page);
}

#[test]
fn the_settings_page_lists_every_setting() {
    let (root, mut page) = (root(), String::new());
    let mut section = |title: &str, args: Vec<&Arg>| {
        let mut rows = indexmap::IndexSet::new();
        for arg in args.into_iter().filter(is_documented) {
            let variable = arg.get_env().unwrap().display();
            let key =
                Some(key_of(arg)).filter(|key| key != "config").map(|key| format!("<br>`{key}`"));
            rows.insert(format!(
                "| {}<br>`{variable}`{} | {} |\n",
                spelling(arg),
                key.unwrap_or_default(),
                meaning(arg)
            ));
        }
        if !rows.is_empty() {
            page += &format!("\n## {title}\n\n| Flag, variable and key | Meaning |\n|---|---|\n");
            page.extend(rows);
        }
    };
    let all = settings_of(&root).into_iter();
    let under = |heading| {
        all.clone()
            .filter(|arg| arg.is_global_set() && arg.get_help_heading() == Some(heading))
            .collect()
    };
    section("Every command", under("General"));
    section("Commands that call a server", under("Server"));
    for command in root.get_subcommands() {
        let own = settings_of(command).into_iter().filter(|arg| !arg.is_global_set());
        section(&format!("`hookwax {}`", command.get_name()), own.collect());
    }
    check("settings.md", &page);
}

#[test]
fn the_api_page_lists_every_call() {
    let document = serde_json::to_value(hookwax_server::openapi()).unwrap();
    let mut tables = BTreeMap::<_, String>::new();
    for (path, calls) in document["paths"].as_object().unwrap() {
        for (method, call) in calls.as_object().unwrap() {
            let summary = call["summary"].as_str().unwrap();
            let row = format!("| `{} {path}` | {summary} |\n", method.to_uppercase());
            *tables.entry(call["tags"][0].as_str().unwrap()).or_default() += &row;
        }
    }
    let section = |(tag, rows)| format!("\n## {tag}\n\n| Call | Meaning |\n|---|---|\n{rows}");
    check("api.md", &tables.into_iter().map(section).collect::<String>());
}
