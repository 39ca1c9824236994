//! The callers, with their limits, keys and projects. Each ask goes through `core::policy` as it does in
//! the engine, and each prompt that reaches the host is held against a table that knows no rule.

use super::host::{Host, SESSIONS_DEFAULT_PRESET};
use super::journal::Invariant::NobodyExceedsTheirGrant;
use super::parties::{MOST_TASKS, Who, task_number};
use super::world::World;
use crate::api::{Location, NamedClient, RpcResult};
use crate::core::policy::directories::{Fallbacks, Landmarks, Placement};
use crate::core::policy::labels::{self, Repositories};
use crate::core::policy::presets::Presets;
use crate::core::policy::{self, Grant, Parent, Target};
use crate::core::{Caller, CheckoutRef, Credential, NewTask, Prompt, Role};

/// The first session is here, and was made for the first client.
pub const FIRST_REPOSITORY: &str = "/home/user/first";
const SECOND_REPOSITORY: &str = "/home/user/second";
const HOME: &str = "/home/user";
const STATE: &str = "/home/user/.dsh/dsh-rpc";
const EMPTY: &str = "/home/user/.dsh/dsh-rpc-work/1";
const READ_ONLY: &str = "read-only";
const UNCONFINED: &str = "danger-full-access";

/// Each task can have a preset of its own, so that a word shows whose preset it was said under.
pub fn preset_of(number: usize) -> String {
    format!("preset-of-t{number}")
}

impl Who {
    fn presets(self) -> Vec<String> {
        let own =
            (0..MOST_TASKS).filter(|number| self == Self::Main || Self::of(*number) == self).map(preset_of);
        let own = own.filter(|_| self != Self::Delegate);
        [SESSIONS_DEFAULT_PRESET, READ_ONLY].map(String::from).into_iter().chain(own).collect()
    }

    fn may_work_in(self, directory: &str, preset: &str) -> bool {
        match self {
            Self::FirstClient => directory == FIRST_REPOSITORY,
            Self::SecondClient => directory == SECOND_REPOSITORY,
            _ if preset == READ_ONLY => true,
            Self::Delegate => directory == FIRST_REPOSITORY,
            Self::Main => ![HOME, STATE].contains(&directory),
        }
    }

    fn caller(self) -> Caller {
        let client = |directory: &str| {
            let (name, directories) = (self.scope().unwrap().into(), vec![directory.into()]);
            let client = NamedClient {
                name,
                directories,
                permission_presets: self.presets(),
                ..NamedClient::default()
            };
            Caller::of(Role::Named(Credential { client, token: String::new() }.into()))
        };
        match self {
            Self::Main => Caller::default(),
            Self::FirstClient => client(FIRST_REPOSITORY),
            Self::SecondClient => client(SECOND_REPOSITORY),
            Self::Delegate => {
                let parent = Parent::new(
                    "parent",
                    Some(SESSIONS_DEFAULT_PRESET.into()),
                    Some(FIRST_REPOSITORY.into()),
                    None,
                );
                Caller { parent: Some(parent.into()), ..Caller::default() }
            }
        }
    }
}

impl World {
    /// Fills in what the task is granted. Returns false if an earlier task with its key answers for it.
    pub fn admit(&mut self, new: &mut NewTask) -> RpcResult<bool> {
        let (number, random) = (task_number(&new.record.id), &mut self.env.random);
        let (who, stands_in) =
            (Who::of(number), random.pick(&[FIRST_REPOSITORY, FIRST_REPOSITORY, SECOND_REPOSITORY]));
        let caller = who.caller();
        let is_new = new.record.session_id.is_none();
        let named = Some(random.pick(&[FIRST_REPOSITORY, SECOND_REPOSITORY, HOME, STATE]))
            .filter(|_| is_new && random.chance(30));
        let names_no_place = is_new && named.is_none();
        let [key, project] = ["key", "project"]
            .map(|label| (names_no_place && random.chance(50)).then(|| caller.scoped(label)));
        let asked = Some(random.pick(&[READ_ONLY, UNCONFINED]).into()).filter(|_| random.chance(8));
        let asked = asked.or(new.spec.settings.permission_preset.clone());
        let (isolates, callers) = (random.chance(30), if random.chance(15) { HOME } else { stands_in });
        let repositories = |first_used_in: &str| Repositories {
            callers: Some(callers.into()).filter(|_| callers != HOME),
            labels: Some(first_used_in.into()).filter(|_| first_used_in != EMPTY && first_used_in != HOME),
        };
        let is_in_two_repositories =
            |other: &str| ![callers, other].iter().any(|it| [HOME, EMPTY].contains(it)) && other != callers;

        if let Some((id, place)) = key.as_ref().and_then(|key| self.labels.keys.get(key))
            && let Some(earlier) = self.ledger.rows.get(id)
            && labels::replays(earlier, "", &repositories(place))?
        {
            let is_its_own = Who::of(task_number(id)) == who && !is_in_two_repositories(place);
            self.env.require(
                is_its_own,
                NobodyExceedsTheirGrant,
                format_args!("t{number} got the result of {id}"),
            );
            self.env.meet("a key replays");
            return Ok(false);
        }
        if let Some(bound) = project.as_ref().and_then(|name| self.labels.projects.get(name)) {
            let place = bound.location.cwd.clone().unwrap();
            labels::project_location(&Location::default(), bound.location.clone(), &repositories(&place))?;
            let strays = is_in_two_repositories(&place);
            self.env.require(
                !strays,
                NobodyExceedsTheirGrant,
                format_args!("t{number} of {callers} went to {place}"),
            );
            self.env.meet("a project goes on");
            new.record.session_id = Some(bound.session_id.clone());
        }
        let target = match (&new.record.session_id, named) {
            (Some(id), _) => {
                let session = &self.host.sessions[self.host.find(id)];
                caller.check_may_use_session(session.made_for == who)?;
                let preset = Some(session.preset.clone().unwrap_or(SESSIONS_DEFAULT_PRESET.into()));
                Target::Existing {
                    preset,
                    made_for: session.directory.into(),
                    directory: session.directory.into(),
                }
            }
            (None, Some(directory)) => Target::NewAt(directory.into()),
            (None, None) => {
                Target::NewAnywhere(Fallbacks { callers: Some(callers.into()), ..Fallbacks::default() })
            }
        };
        let presets =
            Presets { configured: Some(Who::Main.presets()), default: Some(SESSIONS_DEFAULT_PRESET.into()) };
        let landmarks = Landmarks {
            user_home: HOME.into(),
            profiles: STATE.into(),
            state: STATE.into(),
            copies: "/copies".into(),
        };
        let Grant { preset, placement } =
            policy::grant(&presets, &landmarks, &caller, asked.as_deref(), target)?;

        let directory = placement.map(|placement| match placement {
            Placement::At(directory) | Placement::AtTheHosts(directory) => directory,
            Placement::Empty => EMPTY.into(),
        });
        let NewTask { record, spec, .. } = new;
        self.labels.keys.extend(key.map(|key| (key, (record.id.clone(), callers))));
        record.checkout =
            (if directory.is_some() { isolates } else { self.env.scenario.sessions_are_copies }).then(|| {
                CheckoutRef { id: crate::core::CopyId::new(&record.id), path: String::new(), problem: None }
            });
        (record.scope, record.options.presets) = (caller.scope().unwrap_or_default().into(), preset.open);
        (record.applied.permission_preset, spec.settings.permission_preset) =
            (preset.to_set.clone(), preset.to_set);
        (record.made_for, spec.location.cwd, spec.binding) = (directory.clone(), directory, project);
        Ok(true)
    }

    /// The host has made a session for this task.
    pub fn place_session(&mut self, at: usize, task_id: &str) -> String {
        let directory = self.tasks[task_number(task_id)].directory.as_deref();
        let known = [FIRST_REPOSITORY, SECOND_REPOSITORY, HOME, STATE, EMPTY]
            .into_iter()
            .find(|it| Some(*it) == directory);
        let session = &mut self.host.sessions[at];
        (session.directory, session.made_for) = (known.unwrap(), Who::of(task_number(task_id)));
        session.directory.into()
    }
}

impl Host {
    /// Whether the table lets this prompt's caller have it run where, and as, it is about to.
    pub fn is_within_its_grant(&self, at: usize, prompt: &Prompt) -> bool {
        let (who, session) = (Who::of(task_number(&prompt.task_id)), &self.sessions[at]);
        let preset = session.preset.clone().unwrap_or(SESSIONS_DEFAULT_PRESET.into());
        let is_placed = who.may_work_in(session.directory, &preset);
        who.presets().contains(&preset) && is_placed && (who == Who::Main || session.made_for == who)
    }
}
