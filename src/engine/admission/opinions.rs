//! From `reviewOf` to an ordinary task, which has a throwaway copy of the change and an output schema.

use uuid::Uuid;

use super::request::Request;
use crate::api::{
    Location, Place, RpcError, RpcResult, TaskOptions, TaskRef, Until, Work, bad_params, short_id,
};
use crate::checkouts::Review;
use crate::core::opinions::{self, Dossier, Reviewer};
use crate::core::{Caller, Entry, Options, Pinned, Record, Snapshot, StepRef};
use crate::engine::context::Context;
use crate::engine::runtime::lookup;
use crate::ledger::Lookup;
use crate::queries::{deciding_record, result_of};

/// Also gives the diff, which the copy is to hold.
pub async fn request_to_review(
    cx: &Context,
    caller: &Caller,
    asked: &Request,
) -> RpcResult<(Request, String)> {
    check_shape(asked)?;
    let id = asked.place.review_of.clone().unwrap_or_default();
    let entry = lookup::locate(cx, caller, &TaskRef::id(&id)).await?.entry;
    let step = Review::of(&cx.copies, &entry.record)?.step;
    if entry.outcome.status.is_open() && asked.options.part_of.as_ref() != Some(&id) {
        return Err(RpcError::not_ended("the task in `reviewOf`"));
    }
    let reviewed = step.clone();
    let exhibit = cx.copies.run(move |checkouts| checkouts.exhibit(&reviewed)).await?;
    if exhibit.files.is_empty() {
        return Err(bad_params("that task has changed nothing, so there is nothing to review"));
    }
    let requests = requests_behind(cx, &step, &entry.record).await?;
    let deciding = deciding_record(&cx.around.ledger, &cx.copies.checkouts, (*entry.record).clone()).await?;
    let cwd = entry.record.made_for.clone();
    let result = result_of(&cx.around.ledger, &cx.copies, entry).await;
    let text = opinions::request(&Dossier {
        requests: &requests,
        focus: &asked.work.text,
        last_message: crate::text::first_chars(&result.final_text, 4000),
        check: result.check.as_ref(),
        files: &exhibit.files,
        diff: &exhibit.diff,
        seal: short_id(&Uuid::new_v4().to_string()),
    });
    let options = TaskOptions {
        output_schema: Some(opinions::schema()),
        until: Until::Settled,
        deny_approvals: true,
        no_check: true,
        ..asked.work.options.clone()
    };
    let title = asked.work.title.clone().or(result.labels.title.map(|title| format!("Review: {title}")));
    let agent_preset = asked.place.location.agent_preset.clone();
    let request = Request {
        work: Work { text, title, options, ..asked.work.clone() },
        place: Place {
            isolate: true,
            location: Location { cwd, agent_preset, workspace_id: None },
            ..Place::default()
        },
        options: Options { review_of: Some(id), ..asked.options.clone() },
        pinned: Some(Pinned {
            like: step.copy,
            base: exhibit.base,
            files: exhibit.end,
            commands_of: deciding.step().map(|step| step.task),
        }),
        ..asked.clone()
    };
    Ok((request, exhibit.diff))
}

fn check_shape(Request { work, place, .. }: &Request) -> RpcResult<()> {
    let TaskOptions { check, output_schema, protect, .. } = &work.options;
    let given = [
        ("sessionId", place.session_id.is_some()),
        ("project", place.project.is_some()),
        ("from", place.from.is_some()),
        ("check", check.is_some()),
        ("protect", !protect.is_empty()),
        ("outputSchema", output_schema.is_some()),
    ];
    match given.iter().find(|(_, is_given)| *is_given) {
        Some((name, _)) => Err(bad_params(format!(
            "a review has a session and a copy of its own, and only reports; leave `{name}` out"
        ))),
        None => Ok(()),
    }
}

/// The prompts of the tasks whose work the change has, oldest first.
async fn requests_behind(cx: &Context, step: &StepRef, own: &Record) -> RpcResult<Vec<String>> {
    let mut requests = Vec::new();
    for id in cx.copies.checkouts.tasks_brought_by(step) {
        let found = cx.around.ledger.find(Lookup::Id(id.to_string())).await?;
        let request = found.and_then(|entry| cx.copies.checkouts.request_of(&entry.record.step()?));
        // Each attempt has the same.
        requests.extend(request.filter(|request| !requests.contains(request)));
    }
    if requests.is_empty() {
        requests.push(format!("Only its title is known: {}", own.title.as_deref().unwrap_or_default()));
    }
    Ok(requests)
}

/// Lets the reviewed task's result show this review. One that is still open has asked for it, and notes it itself.
pub async fn note_reviewer(cx: &Context, reviewer: &Record, files: Snapshot) {
    let (id, reviewed) = (reviewer.id.clone(), reviewer.options.review_of.clone().unwrap_or_default());
    let note = move |entry: &mut Entry| {
        entry.record.reviewer = Some(Reviewer::Task { id, files });
        !entry.outcome.status.is_open()
    };
    match cx.around.ledger.amend(reviewed, note).await {
        Ok(Some(entry)) => cx.runner.drive(|machine, now| machine.handle_verdict(entry, now)),
        Ok(None) => {}
        Err(error) => tracing::warn!(%error, "a review could not be noted on its task"),
    }
}
