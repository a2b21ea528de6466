use super::*;

/// The key that `hookwax key list` presents, with these files, variables and flags.
async fn key_used(files: &[(&str, &str)], env: &[(&str, &str)], flags: &str) -> String {
    let mock = mock_server(|_| Reply::status(200).body(json!({"items": []}))).await;
    let dir = folder(files);
    let command = hookwax(&dir, &words(&format!("key list {flags}")));
    let command = env.iter().fold(command, |command, (name, value)| command.env(name, value));
    command.env("HOOKWAX_SERVER", mock.url("")).run().await.ok();
    mock.requests()[0].header("authorization").replace("Bearer ", "")
}

/// Asserts that `hookwax serve` stops at its settings.
async fn refusal(file: &str, env: &[(&str, &str)], expected: &str) -> Finished {
    let dir = folder(&[("hookwax.toml", file)]);
    let command = hookwax(&dir, &["serve", "--listen=127.0.0.1:0"]);
    let command = env.iter().fold(command, |command, (name, value)| command.env(name, value));
    let finished = command.run().await.fails(2, expected);
    assert!(!dir.path().join("hookwax-data").exists());
    finished
}

#[tokio::test]
async fn a_flag_beats_a_variable_which_beats_the_file_which_beats_the_default() {
    let files = [("hookwax-data/api-key", "saved\n"), ("hookwax.toml", "api_key = 'file'")];
    let env = [("HOOKWAX_API_KEY", "variable")];
    assert_eq!(key_used(&files, &env, "--api-key flag").await, "flag");
    assert_eq!(key_used(&files, &env, "").await, "variable");
    assert_eq!(key_used(&files, &[], "").await, "file");
    assert_eq!(key_used(&files[..1], &[], "").await, "saved");
}

#[tokio::test]
async fn a_commands_own_section_beats_the_top_of_the_file() {
    let file = "api_key = 'top'\n[key]\napi_key = 'own'\n[send]\napi_key = 'other'";
    assert_eq!(key_used(&[("hookwax.toml", file)], &[], "").await, "own");
    let file = "api_key = 'top'\nretention = '1d'\n[send]\napi_key = 'other'";
    assert_eq!(key_used(&[("hookwax.toml", file)], &[], "").await, "top");
}

#[tokio::test]
async fn a_secret_can_come_from_a_file_named_in_any_of_the_three_ways() {
    let files = [("etc/key", "\u{feff}from-file\r\n"), ("etc/a.toml", "api_key_file = 'key'")];
    let lower = [("HOOKWAX_API_KEY", "variable")];
    assert_eq!(key_used(&files, &lower, "--api-key-file etc/key").await, "from-file");
    assert_eq!(key_used(&files, &[("HOOKWAX_API_KEY_FILE", "etc/key")], "").await, "from-file");
    assert_eq!(key_used(&files, &[], "--config etc/a.toml").await, "from-file");
    assert_eq!(key_used(&files, &[("HOOKWAX_CONFIG", "etc/a.toml")], "").await, "from-file");
}

#[tokio::test]
async fn a_settings_file_saved_on_windows_reads_the_same() {
    let file = "\u{feff}# ours\r\n\r\n[Key]\r\nAPI-Key = \"windows\"  \r\n";
    assert_eq!(key_used(&[("hookwax.toml", file)], &[], "").await, "windows");
}

#[tokio::test]
async fn a_bad_file_is_refused_with_its_line_key_and_format() {
    for (file, expected) in [
        ("\nretension = '1d'", "line 2: retension is not a setting; did you mean retention?"),
        (
            "\n\nretention = 30",
            "line 3: retention: \"30\" is not a valid DURATION: expected a length",
        ),
        (
            "allow_network = ['10.0.0.0/8', 'lan']",
            "line 1: allow_network: \"lan\" is not a valid CIDR",
        ),
        ("dev = 'maybe'", "line 1: dev: \"maybe\" must be true or false"),
        ("log_format = 'xml'", "must be one of auto, text, json"),
        ("retention = ['1d']", "line 1: retention takes one value, not a list"),
        ("[server]\nretention = '1d'", "line 1: server is not the name of a command"),
        ("[serve]\nupstream = 'x'", "line 2: upstream is not a setting of `hookwax serve`"),
        ("data_dir = 'a'\ndata-dir = 'b'", "is set twice"),
        ("api_key = 'a'\napi_key_file = 'b'", "not both"),
        ("\nretention: 30d", "hookwax.toml, line 2: "),
    ] {
        refusal(file, &[], expected).await;
    }
}

#[tokio::test]
async fn a_bad_or_misspelt_variable_is_refused_by_name() {
    refusal("", &[("HOOKWAX_MAX_EVENT_SIZE", "big")], "HOOKWAX_MAX_EVENT_SIZE: \"big\"").await;
    refusal("", &[("HOOKWAX_DATABASE_URI", "x")], "did you mean HOOKWAX_DATABASE_URL?").await;
    refusal("", &[("HOOKWAX_DATABASE_URL", "")], "HOOKWAX_DATABASE_URL: is empty").await;
    refusal("", &[("HOOKWAX_CONFIG", "lost.toml")], "cannot read lost.toml").await;
    let others =
        [("HOOKWAX_SERVICE_HOST", "x"), ("HOOKWAX_CA_FILE", ""), ("HOOKWAX_API_KEY", "k\r")];
    assert_eq!(key_used(&[], &others, "").await, "k");
}

#[tokio::test]
async fn secrets_are_not_echoed_by_errors_or_help() {
    let refused = [
        refusal("master_key = hunter2", &[], "line 1").await,
        refusal("master_kye = 'hunter2'", &[], "line 1").await,
        refusal("master_key = 'hunter2'", &[], "--master-key").await,
        refusal("database_url = 'mysql://me:hunter2@localhost/db'", &[], "--database-url").await,
        refusal("proxy = 'gopher://me:hunter2@localhost'", &[], "--proxy").await,
    ];
    for finished in refused {
        assert!(!finished.stderr.contains("hunter2"), "{}", finished.stderr);
    }
    let dir = folder(&[("hookwax.toml", "api_key = 'hunter2'")]);
    let help = hookwax(&dir, &["serve", "--help"]).env("HOOKWAX_MASTER_KEY", "hunter2");
    let help = help.run().await.ok();
    assert_has(&help, &["HOOKWAX_MASTER_KEY", "--master-key-file"]);
    assert!(!help.contains("hunter2"));
}

#[tokio::test]
async fn switches_and_lists_come_from_variables_and_the_file() {
    let receiver = Receiver::start().await;
    let mut server = Server::prepare(Backend::Sqlite, &[]).await;
    server.write("hookwax.toml", "dev = true");
    let endpoint = json!({"url": receiver.url("/"), "shared": true});
    for (variable, value, status) in [
        ("HOOKWAX_ENV", "not ours", 201),
        ("HOOKWAX_DEV", "false", 400),
        ("HOOKWAX_ALLOW_NETWORK", "127.9.0.0/16, 127.0.0.1", 201),
    ] {
        server.env.push((variable.into(), value.into()));
        server.restart().await;
        server.post("/v1/endpoints", &endpoint).await.expect(status);
    }
}

#[tokio::test]
async fn wrong_use_exits_2_and_completions_know_every_flag() {
    let dir = folder(&[]);
    hookwax(&dir, &[]).run().await.fails(2, "Usage");
    hookwax(&dir, &["dead"]).run().await.fails(2, "replay");
    hookwax(&dir, &["serve", "--lisen", "x"]).run().await.fails(2, "--listen");
    hookwax(&dir, &["key", "list"]).run().await.fails(1, "no API key");
    let script = hookwax(&dir, &["completions", "bash"]).run().await.ok();
    assert_has(&script, &["rotate-secret", "--master-key-file"]);
}
