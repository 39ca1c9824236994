use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use rusqlite::Connection;
use tempfile::{TempDir, tempdir};

use super::schema::{MIGRATIONS, migrate};
use super::*;
use crate::api::{Ending, Outcome, Reason, Status};
use crate::core::{Entry, Owner, Record};

fn entry(id: &str, key: Option<&str>, status: Status) -> Entry {
    let record = Record { id: id.into(), key: key.map(Into::into), ..Record::default() };
    Entry { record: record.into(), outcome: Outcome { status, ..Outcome::not_started() }.into() }
}

fn fresh() -> (TempDir, PathBuf, Ledger) {
    let dir = tempdir().unwrap();
    let path = dir.path().join("ledger.sqlite");
    let ledger = Ledger::open(&path);
    (dir, path, ledger)
}

async fn has(ledger: &Ledger, id: &str) -> bool {
    ledger.find(Lookup::Id(id.into())).await.unwrap().is_some()
}

#[tokio::test]
async fn a_key_is_one_tasks_until_that_task_proves_never_to_have_run() {
    let (_dir, path, ledger) = fresh();
    let other_host = Ledger::open(&path);
    let mut first = entry("first", Some("key"), Status::Queued);
    assert!(ledger.insert(first.clone(), None).await.unwrap());
    assert!(!other_host.insert(entry("second", Some("key"), Status::Queued), None).await.unwrap());
    first.outcome =
        Outcome::not_started().ended(Status::Aborted, Some(Reason::new(Ending::NeverStarted))).into();
    ledger.update(first, None, Durability::Relaxed).await.unwrap();
    assert!(other_host.insert(entry("second", Some("key"), Status::Queued), None).await.unwrap());
    assert_eq!(ledger.find(Lookup::Key("key".into())).await.unwrap().unwrap().record.id, "second");
}

#[tokio::test]
async fn pruning_spares_what_is_recent_unsettled_or_unresolved() {
    let (_dir, _, ledger) = fresh();
    let statuses = [Status::Completed, Status::Running, Status::Interrupted, Status::Unknown];
    for status in &statuses {
        ledger.insert(entry(&status.to_string(), None, status.clone()), None).await.unwrap();
    }
    ledger.prune(0).await.unwrap();
    assert!(has(&ledger, "completed").await);
    ledger.prune(1).await.unwrap();
    for status in statuses {
        assert_eq!(has(&ledger, &status.to_string()).await, status != Status::Completed);
    }
}

#[tokio::test]
async fn only_one_host_takes_over_a_task() {
    let (_dir, _, ledger) = fresh();
    ledger.insert(entry("task", None, Status::Running), None).await.unwrap();
    let take =
        |pid| ledger.take_over(vec![("task".into(), Owner::default())], Owner { pid, ..Owner::default() });
    assert!(take(1).await.unwrap().pop().is_some());
    assert!(take(2).await.unwrap().is_empty());
}

#[tokio::test]
async fn damage_deep_in_the_file_stops_all_writing() {
    let (_dir, path, ledger) = fresh();
    let mut long = entry("long", None, Status::Completed);
    Arc::make_mut(&mut long.outcome).text = "x".repeat(100_000).into();
    ledger.insert(long, None).await.unwrap();
    drop(ledger);
    let mut bytes = fs::read(&path).unwrap();
    let middle = bytes.len() - 40_000;
    bytes[middle..middle + 10_000].fill(0xff);
    fs::write(&path, &bytes).unwrap();

    let ledger = Ledger::open(&path);
    assert!(ledger.find(Lookup::Id("long".into())).await.unwrap_err().to_string().contains("is damaged"));
    assert!(
        ledger
            .insert(entry("new", None, Status::Queued), None)
            .await
            .unwrap_err()
            .to_string()
            .contains("is damaged")
    );
    drop(ledger);
    assert!(fs::read(&path).unwrap() == bytes);
}

#[tokio::test]
async fn a_later_format_is_reached_whole_or_not_at_all() {
    let (_dir, path, ledger) = fresh();
    ledger.insert(entry("kept", None, Status::Completed), None).await.unwrap();
    let mut connection = Connection::open(&path).unwrap();
    let later = |step| [MIGRATIONS, &["ALTER TABLE tasks ADD COLUMN label TEXT", step]].concat();
    assert!(migrate(&mut connection, &later("not sql")).is_err());
    assert!(Ledger::open(&path).problem().is_none());
    migrate(&mut connection, &later("UPDATE tasks SET label = id")).unwrap();
    assert_eq!(
        connection.query_row("SELECT label FROM tasks", [], |row| row.get::<_, String>(0)).unwrap(),
        "kept"
    );
    assert!(Ledger::open(&path).problem().unwrap().to_string().contains("a later release"));
}

/// Each file there is a dump of a ledger that a release wrote. None is ever edited.
#[tokio::test]
async fn every_released_format_opens_whole() {
    let dumps: Vec<_> =
        fs::read_dir("__test__/formats/ledger").unwrap().map(|file| file.unwrap().path()).collect();
    assert_eq!(dumps.len(), MIGRATIONS.len(), "add a dump of the newest format");
    for dump in dumps {
        let dir = tempdir().unwrap();
        let path = dir.path().join("ledger.sqlite");
        let old = Connection::open(&path).unwrap();
        old.execute_batch(&fs::read_to_string(dump).unwrap()).unwrap();
        let mut select = old.prepare("SELECT id, record, outcome FROM tasks").unwrap();
        let rows: Vec<(String, String, String)> =
            select.query_map([], |row| row.try_into()).unwrap().flatten().collect();
        assert!(rows.len() >= 5);

        let ledger = Ledger::open(&path);
        for (id, record, outcome) in rows {
            let found = ledger.find(Lookup::Id(id)).await.unwrap().unwrap();
            for (stored, read) in
                [(record, serde_json::json!(found.record)), (outcome, serde_json::json!(found.outcome))]
            {
                let stored: serde_json::Map<_, _> = serde_json::from_str(&stored).unwrap();
                stored.iter().for_each(|(field, value)| assert_eq!(&read[field], value, "{field}"));
            }
        }
        assert!(ledger.binding("project:docs".into()).await.unwrap().is_some());
    }
}

#[test]
fn a_sync_reaches_the_drive_on_macos_too() {
    let (_dir, path, _ledger) = fresh();
    let connection = super::schema::connect(&path).unwrap();
    assert!(connection.pragma_query_value(None, "fullfsync", |row| row.get::<_, bool>(0)).unwrap());
}

#[tokio::test]
async fn an_output_that_an_earlier_release_stored_too_deep_is_readable() {
    let (_dir, _, ledger) = fresh();
    let mut deep = entry("deep", None, Status::Completed);
    let output = serde_json::from_str(&format!("{}{}", "[".repeat(127), "]".repeat(127))).ok();
    Arc::make_mut(&mut deep.outcome).output = output.clone();
    ledger.insert(deep, None).await.unwrap();
    assert_eq!(ledger.find(Lookup::Id("deep".into())).await.unwrap().unwrap().outcome.output, output);
}

#[tokio::test]
async fn format_1_gains_the_labels_and_options_that_its_rows_imply() {
    let dir = tempdir().unwrap();
    let path = dir.path().join("ledger.sqlite");
    Connection::open(&path)
        .unwrap()
        .execute_batch(include_str!("../../__test__/formats/ledger/1.sql"))
        .unwrap();
    let ledger = Ledger::open(&path);
    let Entry { record, outcome } = ledger.find(Lookup::Key("first".into())).await.unwrap().unwrap();
    assert_eq!((record.directory.as_deref(), record.usage), (Some("/home/user/project"), outcome.usage));
    assert_eq!(
        (record.spending["deepseek-v4-pro"], outcome.final_text()),
        (outcome.usage, outcome.text.clone())
    );
    let desktop = ledger.desktop_ids(true, 1).await.unwrap().remove(0);
    assert!(ledger.find(Lookup::Id(desktop)).await.unwrap().unwrap().record.options.must_run_alone);
    assert_eq!(ledger.orphans(None).await.unwrap().len(), 1);
    // Its file was made without room for returning space, which the first pruning mends.
    ledger.prune(i64::MAX).await.unwrap();
    drop(ledger);
    assert!(!String::from_utf8_lossy(&fs::read(&path).unwrap()).contains("agent-preset/not-found"));
}

#[tokio::test]
async fn a_search_that_is_under_way_holds_up_no_write_and_no_lookup() {
    let (_dir, _, ledger) = fresh();
    ledger.insert(entry("old", None, Status::Completed), None).await.unwrap();
    let ((began, has_begun), (release, released)) = (std::sync::mpsc::channel(), std::sync::mpsc::channel());
    let scan = ledger.scan(move |connection| {
        connection.query_row("SELECT id FROM tasks", [], |_| Ok(began.send(()).map(|()| released.recv())))
    });
    has_begun.recv().unwrap();
    let mut search = ledger.list(Filter { search: Some("x".into()), ..Filter::default() }, 1);
    assert!(
        ledger.insert(entry("new", None, Status::Queued), None).await.unwrap() && has(&ledger, "new").await
    );
    assert!(
        futures_util::FutureExt::now_or_never(&mut search).is_none(),
        "a search shares the scan's thread"
    );
    release.send(()).unwrap();
    assert!(scan.await.is_ok() && search.await.is_ok());
}

#[tokio::test]
async fn a_visitor_reads_an_older_format_and_leaves_the_folder_as_it_was() {
    let dir = tempdir().unwrap();
    let path = dir.path().join("账本 #1.sqlite");
    let mut older = Connection::open(&path).unwrap();
    migrate(&mut older, &MIGRATIONS[..1]).unwrap();
    let Entry { record, outcome } = entry("old", None, Status::Completed);
    let row = [serde_json::to_string(&record).unwrap(), serde_json::to_string(&outcome).unwrap()];
    older
        .execute("INSERT INTO tasks VALUES (1, 'old', NULL, NULL, 'completed', 0, 0, 0, 1, ?, ?)", row)
        .unwrap();
    assert!(has(&Ledger::open_to_read(&path), "old").await);
    assert_eq!(older.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0)).unwrap(), 1);
    drop(older);

    let before = fs::read(&path).unwrap();
    let visitor = Ledger::open_to_read(&path);
    assert!(has(&visitor, "old").await);
    assert_eq!((fs::read_dir(dir.path()).unwrap().count(), fs::read(&path).unwrap()), (1, before));
}
