//! The standard streams, which a Node parent leaves non-blocking.

use std::io::{self, Read, Write};

#[cfg(unix)]
use rustix::event::{PollFd, PollFlags, poll};

/// A stream that waits until it is ready, as a blocking one would.
pub struct Blocking<S>(pub S);

impl Read for Blocking<io::Stdin> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        when_ready(false, || self.0.read(buffer), &io::stdin())
    }
}

macro_rules! writers {
    ($($stream:ty = $open:path),*) => {$(
        impl Write for Blocking<$stream> {
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                when_ready(true, || self.0.write(bytes), &$open())
            }

            fn flush(&mut self) -> io::Result<()> {
                when_ready(true, || self.0.flush(), &$open())
            }
        }
    )*};
}
writers!(io::Stdout = io::stdout, io::Stderr = io::stderr);

#[cfg(unix)]
fn when_ready<T>(
    writes: bool,
    mut attempt: impl FnMut() -> io::Result<T>,
    stream: &impl std::os::fd::AsFd,
) -> io::Result<T> {
    loop {
        match attempt() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                // A signal may cut this short, which only brings the next attempt forward.
                let _ = poll(
                    &mut [PollFd::new(stream, if writes { PollFlags::OUT } else { PollFlags::IN })],
                    None,
                );
            }
            result => return result,
        }
    }
}

#[cfg(windows)]
fn when_ready<T, S>(_: bool, mut attempt: impl FnMut() -> io::Result<T>, _: &S) -> io::Result<T> {
    attempt()
}

/// Whether stdin is a pipe or a file with something in it. Nothing is read.
#[cfg(unix)]
pub fn stdin_has_data() -> bool {
    use std::io::IsTerminal;
    !io::stdin().is_terminal() && rustix::io::ioctl_fionread(io::stdin()).is_ok_and(|bytes| bytes > 0)
}

#[cfg(windows)]
pub fn stdin_has_data() -> bool {
    use std::os::windows::io::{AsHandle, AsRawHandle};
    use std::ptr::null_mut;
    let mut bytes = 0;
    // SAFETY: the handle is open, and the only pointer that is written to is that of `bytes`.
    let is_pipe = unsafe {
        let handle = io::stdin().as_raw_handle();
        windows_sys::Win32::System::Pipes::PeekNamedPipe(
            handle,
            null_mut(),
            0,
            null_mut(),
            &mut bytes,
            null_mut(),
        ) != 0
    };
    let file = || std::fs::File::from(io::stdin().as_handle().try_clone_to_owned()?).metadata();
    if is_pipe { bytes > 0 } else { file().is_ok_and(|file| file.is_file() && file.len() > 0) }
}
