//! Each system is asked about real connections. This test's process stands for DSH.

use tokio::net::{TcpListener, TcpStream};

use super::{Standing, standing_of};

/// The caller's end, and ours.
async fn connection(address: &str) -> std::io::Result<(TcpStream, TcpStream)> {
    let listener = TcpListener::bind(address).await?;
    let caller = TcpStream::connect(listener.local_addr()?).await?;
    Ok((caller, listener.accept().await?.0))
}

#[tokio::test]
async fn an_ordinary_caller_is_free() {
    let (_caller, ours) = connection("127.0.0.1:0").await.unwrap();
    assert_eq!(standing_of(&ours, &[std::process::id()]).await, Standing::Free);
}

#[cfg(unix)]
mod unix {
    use std::process::{Command, Stdio};

    use tokio::io::AsyncReadExt;

    use super::*;

    #[cfg(target_os = "linux")]
    const SANDBOX: [&str; 2] = ["setpriv", "--no-new-privs"];
    #[cfg(target_os = "macos")]
    const SANDBOX: [&str; 3] = ["sandbox-exec", "-p", "(version 1) (allow default)"];

    /// A shell stands for DSH here, since it starts its children from its main thread.
    async fn standing_under(wrapper: &[&str], is_on_this_home: bool) -> Standing {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let connect = format!("cat < /dev/tcp/127.0.0.1/{}; true", listener.local_addr().unwrap().port());
        let mut host = Command::new("bash");
        host.args(["-c", "\"$@\"; true", "host"]).args(wrapper).args(["bash", "-c", &connect]);
        let mut host = host.stdin(Stdio::null()).spawn().unwrap();
        let (ours, _) = listener.accept().await.unwrap();
        let standing = standing_of(&ours, &Vec::from_iter(is_on_this_home.then(|| host.id()))).await;
        drop(ours);
        host.wait().unwrap();
        standing
    }

    #[tokio::test]
    async fn only_a_command_in_the_sandbox_of_a_host_on_this_home_is_confined() {
        assert_eq!(standing_under(&SANDBOX, true).await, Standing::Confined);
        assert_eq!(standing_under(&SANDBOX, false).await, Standing::Free);
        assert_eq!(standing_under(&[], true).await, Standing::Free);
    }

    #[tokio::test]
    async fn a_caller_that_has_closed_or_reset_its_end_is_gone() {
        // Not every machine has IPv6.
        let has_ipv6 = connection("[::1]:0").await.is_ok();
        for address in ["127.0.0.1:0"].into_iter().chain(has_ipv6.then_some("[::1]:0")) {
            for resets in [false, true] {
                let (caller, mut ours) = connection(address).await.unwrap();
                assert_eq!(standing_of(&ours, &[]).await, Standing::Free);
                if resets {
                    caller.set_zero_linger().unwrap();
                }
                drop(caller);
                // Another test's child can hold the socket for a moment, between its fork and its exec.
                assert_eq!(ours.read(&mut [0]).await.is_err(), resets);
                assert_eq!(standing_of(&ours, &[]).await, Standing::Gone, "{address}, reset: {resets}");
            }
        }
    }
}

#[cfg(windows)]
mod on_windows {
    use std::mem::zeroed;
    use std::ptr::{null, null_mut};

    use windows_sys::Win32::Foundation::{CloseHandle, HANDLE};
    use windows_sys::Win32::Security::*;
    use windows_sys::Win32::System::Threading::*;

    use super::super::standing::Ends;
    use super::super::windows::{callers_connection, standing_of_process};
    use super::*;

    const SE_GROUP_INTEGRITY: u32 = 0x20;

    fn well_known(kind: WELL_KNOWN_SID_TYPE) -> [u32; 17] {
        let mut sid = [0; 17];
        let mut bytes = size_of_val(&sid) as u32;
        assert_ne!(
            unsafe { CreateWellKnownSid(kind, null_mut(), sid.as_mut_ptr().cast(), &raw mut bytes) },
            0
        );
        sid
    }

    /// DSH's sandbox does both to a command's token.
    fn token(is_restricted: bool, is_low: bool) -> HANDLE {
        let (mut everyone, mut low) = (well_known(WinWorldSid), well_known(WinLowLabelSid));
        let restriction = SID_AND_ATTRIBUTES { Sid: everyone.as_mut_ptr().cast(), Attributes: 0 };
        let level = SID_AND_ATTRIBUTES { Sid: low.as_mut_ptr().cast(), Attributes: SE_GROUP_INTEGRITY };
        let label = TOKEN_MANDATORY_LABEL { Label: level };
        let (flags, count) = if is_restricted { (WRITE_RESTRICTED, 1) } else { (0, 0) };
        let (mut own, mut made) = (null_mut(), null_mut());
        unsafe {
            assert_ne!(OpenProcessToken(GetCurrentProcess(), TOKEN_ALL_ACCESS, &raw mut own), 0);
            let restrictions = &raw const restriction;
            assert_ne!(
                CreateRestrictedToken(own, flags, 0, null(), 0, null(), count, restrictions, &raw mut made),
                0
            );
            CloseHandle(own);
            if is_low {
                let bytes = size_of_val(&label) as u32 + GetLengthSid(level.Sid);
                assert_ne!(
                    SetTokenInformation(made, TokenIntegrityLevel, (&raw const label).cast(), bytes),
                    0
                );
            }
        }
        made
    }

    /// The process stays suspended, because only its token matters.
    fn standing_with(token: HANDLE) -> Standing {
        let mut command: Vec<u16> = "cmd.exe\0".encode_utf16().collect();
        unsafe {
            let startup = STARTUPINFOW { cb: size_of::<STARTUPINFOW>() as u32, ..zeroed() };
            let mut process: PROCESS_INFORMATION = zeroed();
            let started = CreateProcessAsUserW(
                token,
                null(),
                command.as_mut_ptr(),
                null(),
                null(),
                0,
                CREATE_SUSPENDED,
                null(),
                null(),
                &raw const startup,
                &raw mut process,
            );
            assert_ne!(started, 0, "{}", std::io::Error::last_os_error());
            let standing = standing_of_process(process.dwProcessId);
            TerminateProcess(process.hProcess, 0);
            for handle in [process.hThread, process.hProcess, token] {
                CloseHandle(handle);
            }
            standing
        }
    }

    #[tokio::test]
    async fn a_connection_names_its_process() {
        for address in ["127.0.0.1:0", "[::1]:0"] {
            let (_caller, ours) = connection(address).await.unwrap();
            assert_eq!(callers_connection(Ends::of(&ours).unwrap()).unwrap().pid, std::process::id());
        }
    }

    #[test]
    fn only_a_token_that_is_restricted_and_low_is_confined() {
        assert_eq!(standing_with(token(true, true)), Standing::Confined);
        assert_eq!(standing_with(token(true, false)), Standing::Free);
        assert_eq!(standing_with(token(false, true)), Standing::Free);
    }

    #[test]
    fn a_process_that_does_not_exist_is_gone() {
        assert_eq!(standing_of_process(0x7fff_fffc), Standing::Gone);
    }
}
