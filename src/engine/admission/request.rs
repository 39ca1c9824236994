//! A request for a task, from whichever door.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::attachments;
use crate::api::{AskParams, LONGEST_LABEL, Place, RpcResult, StepParams, Work, bad_params};
use crate::core::gates::Requirements;
use crate::core::{Caller, DesktopRequest, Options, Pinned};
use crate::engine::blocking::blocking;
use crate::engine::output_schema;
use crate::host::calls::Part;
use crate::text::one_line;

const LONGEST_TITLE: usize = 80;

#[derive(Clone, Default)]
pub struct Request {
    pub work: Work,
    pub place: Place,
    pub key: Option<String>,
    /// `None` takes no slot. `Some(true)` waits in line for it, and `Some(false)` needs it now.
    pub queue: Option<bool>,
    /// An id of the caller's choosing. It names this task for good, whatever is asked under it later.
    pub id: Option<String>,
    /// Refuse it while another task of this caller's is unfinished.
    pub is_exclusive: bool,
    /// A name for a lasting session, instead of a project's. Its location is not held against later requests.
    pub binding: Option<String>,
    /// Context that goes before the prompt.
    pub preamble: Option<String>,
    pub options: Options,
    /// Kept with the task, for its door to echo.
    pub desktop: Option<DesktopRequest>,
    pub pinned: Option<Pinned>,
    /// Present for a plan, whose `work` has its options and no text.
    pub plan: Option<PlanRequest>,
}

#[derive(Clone, serde::Serialize)]
pub struct PlanRequest {
    pub steps: Vec<StepParams>,
    pub jobs: Option<u8>,
}

impl Request {
    pub fn of(AskParams { work, place, idempotency_key: key, queue, durable, .. }: AskParams) -> Self {
        let options = Options { is_durable: durable, ..Options::default() };
        Self { work, place, key, queue: Some(queue), options, ..Self::default() }
    }

    pub(super) fn is_a_whole(&self) -> bool {
        self.plan.is_some() || self.work.options.has_parts()
    }

    /// Fields that are absent or at their default are left out, so that a release that adds one
    /// still recognises the requests of the last.
    pub(super) fn digest(&self) -> String {
        let mut request = match &self.plan {
            Some(plan) => json!([self.work, self.place, plan]),
            None => json!([self.work, self.place]),
        };
        request.sort_all_objects();
        hex::encode(Sha256::digest(request.to_string()))
    }

    pub(super) fn title(&self) -> String {
        // Piped input follows the words after a blank line.
        let opening = || self.work.text.trim_start().split("\n\n").next().unwrap_or_default();
        one_line(self.work.title.as_deref().unwrap_or_else(opening), LONGEST_TITLE)
    }

    pub(super) fn names_a_place(&self) -> bool {
        let Place { session_id, location, .. } = &self.place;
        session_id.is_some() || location.cwd.is_some() || location.workspace_id.is_some()
    }

    pub(super) fn binding_name(&self, caller: &Caller) -> Option<String> {
        self.place
            .project
            .as_ref()
            .map(|project| format!("project:{project}"))
            .or_else(|| self.binding.clone())
            .map(|name| caller.scoped(&name))
    }

    pub(super) fn check_shape(&self) -> RpcResult<()> {
        for (name, label) in [("idempotencyKey", &self.key), ("project", &self.place.project)] {
            if label.as_ref().is_some_and(|label| label.chars().count() > LONGEST_LABEL) {
                let message = format!("`{name}` takes at most {LONGEST_LABEL} characters");
                return Err(bad_params(message).over_limit(LONGEST_LABEL));
            }
        }
        Requirements::asked_for(&self.work.options, self.work.mode)?;
        match &self.place {
            Place { session_id: Some(_), project: Some(_), .. } => {
                Err(bad_params("`project` and `sessionId` exclude each other; pass one"))
            }
            _ => Ok(()),
        }
    }

    /// What the model is sent.
    pub(super) async fn content(&self) -> RpcResult<Vec<Part>> {
        let work = &self.work;
        let instruction = work.options.output_schema.as_ref().map(output_schema::instruction);
        let texts = [self.preamble.clone(), Some(work.text.clone()), instruction].into_iter().flatten();
        let mut parts: Vec<_> = texts.map(|text| Part::Text { text }).collect();
        if let Some(schema) = work.options.output_schema.clone() {
            blocking(move || output_schema::compile(&schema).map(drop)).await?;
        }
        if !work.attachments.is_empty() {
            let files = work.attachments.clone();
            parts.extend(blocking(move || attachments::read(&files)).await?);
        }
        Ok(parts)
    }
}
