//! The points at which tests cut an operation short, as a kill or a full disk would.

use std::io;

#[cfg(test)]
type Fault = Box<dyn FnMut() -> io::Result<()>>;

#[cfg(test)]
thread_local! {
    pub static FAULT: std::cell::RefCell<Option<Fault>> = const { std::cell::RefCell::new(None) };
}

/// Comes before each write whose order matters.
pub fn step() -> io::Result<()> {
    #[cfg(test)]
    FAULT.with_borrow_mut(|fault| fault.as_mut().map_or(Ok(()), |fault| fault()))?;
    Ok(())
}
