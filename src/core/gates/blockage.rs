//! Tells a command that the sandbox stopped from one that failed.
//!
//! DSH's sandbox on Windows lets no process start a child with pipes, which nearly every test runner
//! does. No change to the code can mend that, so it must not be taken for a failing test.

use serde::{Deserialize, Serialize};

/// `STATUS_DLL_INIT_FAILED`, with which a confined process may fail to start at all.
const COULD_NOT_START: u32 = 0xC000_0142;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Blockage {
    /// What showed it, such as `spawn EPERM`.
    pub sign: String,
    /// The repository that the person could trust. Absent if no trust would cover the task.
    pub repository: Option<String>,
}

/// What, in a failed run, looks like the sandbox's doing. A project's own tests can print the same.
pub fn sign_of_blockage(exit_code: i32, output: &str) -> Option<&'static str> {
    if exit_code == 0 {
        return None;
    }
    let mentions_the_status = ["0xC0000142", "0xc0000142", "3221225794", "-1073741502"];
    if exit_code.cast_unsigned() == COULD_NOT_START
        || mentions_the_status.iter().any(|it| output.contains(it))
    {
        return Some("0xC0000142");
    }
    if output.lines().any(|line| line.contains("spawn") && line.contains("EPERM")) {
        return Some("spawn EPERM");
    }
    if output.contains("SetNamedSecurityInfoW failed") {
        return Some("it was refused access to the directory");
    }
    output.contains("[WinError 5]").then_some("WinError 5")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_in_which_windows_stops_a_runner_is_known() {
        for (exit_code, output, sign) in [
            (1, "not ok 1 - a.test.js\n  error: 'spawn EPERM'", Some("spawn EPERM")),
            (1, r"Error: spawnSync C:\app\esbuild.exe EPERM", Some("spawn EPERM")),
            (1, "E   PermissionError: [WinError 5] 拒绝访问。: 'pytest-0'", Some("WinError 5")),
            (-1_073_741_502, "", Some("0xC0000142")),
            (1, "npm error code 3221225794", Some("0xC0000142")),
            (1, "SetNamedSecurityInfoW failed (Win32 5)", Some("it was refused access to the directory")),
            (1, "EPERM: operation not permitted, unlink 'a'\nspawn ok", None),
            (0, "ok 1 - reports spawn EPERM", None),
        ] {
            assert_eq!(sign_of_blockage(exit_code, output), sign, "{output}");
        }
    }
}
