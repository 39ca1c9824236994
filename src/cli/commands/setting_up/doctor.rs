//! `dsh-rpc doctor`

use std::time::Duration;

use serde::Serialize;

use crate::checkouts::Checkouts;
use crate::cli::prelude::*;
use crate::home::{Home, env};
use crate::log::last_start_failure;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Verdict {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
struct Check {
    name: String,
    verdict: Verdict,
    detail: String,
}

/// `problem` says what is wrong and what to do. Without one, the check passes with `fine`.
fn check(name: impl ToString, severity: Verdict, problem: Option<String>, fine: impl Into<String>) -> Check {
    Check {
        name: name.to_string(),
        verdict: problem.as_ref().map_or(Verdict::Ok, |_| severity),
        detail: problem.unwrap_or_else(|| fine.into()),
    }
}

/// Check the installation and this DSH, and say what to mend
#[derive(clap::Args)]
#[command(after_help = example("doctor"))]
pub struct Args {}

impl Args {
    pub async fn run(self, app: &App) -> Ran {
        app.doctor().await
    }
}

impl App {
    async fn doctor(&self) -> Ran {
        let mut checks = Vec::new();
        let ping = self.check_connection(&mut checks).await;
        checks.insert(0, self.check_installation(ping.as_ref()));
        checks.insert(1, check_system(ping.as_ref()));
        if ping.is_some() {
            match self.client.call::<m::Diagnose>(&NoParams {}).await {
                Ok(diagnosis) => checks.extend(check_bridge(diagnosis.result)),
                Err(error) => {
                    checks.push(check("bridge", Verdict::Failed, Some(format!("{error}; restart DSH")), ""))
                }
            }
        } else if let Some(cause) = last_start_failure(&Home::from_env().log_path()) {
            checks.push(check(
                "start",
                Verdict::Failed,
                Some(format!("the plugin did not start: {cause}")),
                "",
            ));
        }
        checks.extend([check_copies(), check_proxies()]);
        if self.json {
            self.console.json(&checks)?;
        } else {
            let mark = |verdict| match verdict {
                Verdict::Ok => "ok  ",
                Verdict::Warning => "warn",
                Verdict::Failed => "FAIL",
            };
            let mut report: Vec<_> = checks
                .iter()
                .map(|it| format!("{}  {:<16}  {}", mark(it.verdict), it.name, it.detail))
                .collect();
            report.push(format!("\nThe log is {}", Home::from_env().log_path().display()));
            report.push(
                "This report holds no token and no prompt, so you can paste it into a bug report.".into(),
            );
            self.console.lines(report.into_iter().map(without_home))?;
        }
        Ok(if checks.iter().any(|check| check.verdict == Verdict::Failed) {
            Exit::Failure
        } else {
            Exit::Success
        })
    }

    fn check_installation(&self, ping: Option<&PingResult>) -> Check {
        let running = ping.map(|ping| &ping.overview.identity.version).filter(|running| *running != VERSION);
        let problem = running.map(|running| {
            format!("this CLI is {VERSION} but DSH runs {running}; restart DSH, or use its own copy")
        });
        check(
            "installation",
            Verdict::Failed,
            problem,
            format!("{VERSION} in {}", self.installation.package_dir.display()),
        )
    }

    async fn check_connection(&self, checks: &mut Vec<Check>) -> Option<PingResult> {
        let url = self.client.target().map(|target| target.url).unwrap_or_default();
        let problem = match self.client.probe(Duration::from_secs(5)).await {
            Ok((true, _)) => None,
            Ok((false, body)) => Some(format!(
                "{url} answers {}; check --url and DSH_RPC_URL",
                crate::text::first_chars(&body, 200)
            )),
            Err(error) => Some(error.to_string()),
        };
        let reachable = problem.is_none();
        checks.push(check("endpoint", Verdict::Failed, problem, url));
        if !reachable {
            return None;
        }
        let ping = self.client.call::<m::Ping>(&NoParams {}).await.map(|ping| ping.result);
        let remedy = "make --token or DSH_RPC_TOKEN match the plugin's, or delete the token file and reload the plugin";
        checks.push(check(
            "token",
            Verdict::Failed,
            ping.as_ref().err().map(|error| format!("{error}. Remedy: {remedy}")),
            "accepted",
        ));
        ping.ok()
    }
}

fn check_system(ping: Option<&PingResult>) -> Check {
    let node = ping.map(|ping| format!(", with DSH on Node {}", ping.overview.node)).unwrap_or_default();
    check("system", Verdict::Ok, None, format!("{} {}{node}", std::env::consts::OS, std::env::consts::ARCH))
}

fn check_bridge(diagnosis: Diagnosis) -> Vec<Check> {
    let version = diagnosis.host_version.unwrap_or_else(|| "of an unknown version".into());
    let (severity, host) = match is_supported_host(&version) {
        true => (Verdict::Warning, is_untested_host(&version).then(|| untested_host_warning(&version))),
        false => (
            Verdict::Failed,
            Some(format!(
                "DSH {version} is not supported; use one in {SUPPORTED_HOSTS}, or upgrade the plugin"
            )),
        ),
    };
    let sandbox =
        diagnosis.sandbox_problem.map(|problem| format!("shell commands will be refused: {problem}"));
    let keys = Some(diagnosis.unknown_config_keys.join(", ")).filter(|keys| !keys.is_empty());
    let keys = keys
        .map(|keys| format!("these keys are ignored: {keys}; correct or remove them in cordis.patch.yml"));
    let unguarded = (diagnosis.guard == TokenGuard::FileTools).then(|| {
        "this sandbox cannot hide files, so only DSH's file tools are kept from the token; see docs/security.md".into()
    });
    let general = [
        check("host", severity, host, format!("DSH {version}")),
        check("ledger", Verdict::Failed, diagnosis.ledger_problem, "no fault seen"),
        check("sandbox", Verdict::Failed, sandbox, "commands can be confined"),
        check(
            "guard",
            Verdict::Warning,
            unguarded,
            format!(
                "{} hides the tokens from sandboxed commands",
                serde_json::json!(diagnosis.guard).as_str().unwrap_or_default()
            ),
        ),
        check("config", Verdict::Warning, keys, "every key is known"),
    ];
    let features = diagnosis.features.into_iter().map(check_feature);
    general.into_iter().chain(diagnosis.check_trial.map(check_trial)).chain(features).collect()
}

fn check_trial(trial: CheckTrial) -> Check {
    let (verdict, detail) = match trial {
        CheckTrial::Works => {
            (Verdict::Ok, "a confined command can write, and start a child with pipes".into())
        }
        CheckTrial::PipesNotTried => {
            (Verdict::Ok, "a confined command can write; pipes were not tried, for want of node".into())
        }
        CheckTrial::NoPipes { cause } => (
            Verdict::Warning,
            format!(
                "a confined command cannot start a child with pipes ({cause}), which stops most test runners; \
                 run `dsh-rpc trust` in each repository whose check you need"
            ),
        ),
        CheckTrial::CannotWrite { cause } => {
            let remedy = match cfg!(windows) {
                true => {
                    "give your account Full control of that folder, or move DSH_HOME into your user profile"
                }
                false => "see that the folder is yours, and that its disk has room",
            };
            (Verdict::Failed, format!("a confined command cannot write to {cause}; {remedy}"))
        }
    };
    Check { name: "checks".into(), verdict, detail }
}

fn check_feature(FeatureState { feature, cause }: FeatureState) -> Check {
    let severity = if feature == Feature::Tasks { Verdict::Failed } else { Verdict::Warning };
    let problem = cause.map(|cause| format!("lost: {}", feature.lost(cause)));
    check(format!("dsh:{feature}"), severity, problem, feature.purpose())
}

/// The report is for pasting, and the home directory's path usually holds the user's name.
fn without_home(text: String) -> String {
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    home.map_or_else(|| text.clone(), |home| text.replace(&*home.to_string_lossy(), "~"))
}

fn check_copies() -> Check {
    let cut_short = Checkouts::at(Home::from_env().dir().join(Home::COPIES)).half_applied();
    check("copies", Verdict::Failed, cut_short.first().map(|id| half_applied(id)), "no apply was cut short")
}

fn check_proxies() -> Check {
    let either_case = |name: &str| env(name).or_else(|| env(&name.to_lowercase()));
    let exempt = either_case("NO_PROXY")
        .is_some_and(|list| list.split(',').any(|host| ["*", "127.0.0.1"].contains(&host.trim())));
    let set: Vec<_> =
        ["HTTP_PROXY", "ALL_PROXY"].into_iter().filter(|name| either_case(name).is_some()).collect();
    let problem = (!set.is_empty() && !exempt).then(|| {
        format!(
            "{} is set. Our clients go direct, but curl and MCP over HTTP may not; add 127.0.0.1 to NO_PROXY",
            set.join(" and ")
        )
    });
    check("proxy", Verdict::Warning, problem, "nothing diverts loopback")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_supported_hosts_are_those_of_the_manifest() {
        let manifest: serde_json::Value =
            serde_json::from_str(include_str!("../../../../package.json")).unwrap();
        assert_eq!(manifest["engines"]["dsh"], SUPPORTED_HOSTS);
        for (version, verdict) in [
            ("0.2.1-rc.1", Verdict::Failed),
            ("0.2.1-rc.2", Verdict::Ok),
            ("0.2.2", Verdict::Warning),
            ("0.2.10-alpha.1", Verdict::Warning),
            ("0.3.0-alpha.1", Verdict::Warning),
        ] {
            let diagnosis = Diagnosis { host_version: Some(version.into()), ..Diagnosis::default() };
            assert!(check_bridge(diagnosis)[0].verdict == verdict, "{version}");
        }
    }
}
