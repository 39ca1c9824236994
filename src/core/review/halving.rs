//! Finds the change at fault in a list that fails its check, by checking the list's beginnings.
//! Of two changes that only fail together, the later one is blamed.

#[derive(Debug, PartialEq)]
pub enum Halving {
    /// Check this many changes from the start of the list.
    Try(usize),
    /// The change at this place.
    Blame(usize),
}

/// All `length` changes fail together, and none at all count as passing.
/// `passes` says what is known of the first so many.
pub fn next(length: usize, passes: impl Fn(usize) -> Option<bool>) -> Halving {
    let passing = (1..length).rfind(|count| passes(*count) == Some(true)).unwrap_or(0);
    let failing = (passing + 1..length).find(|count| passes(*count) == Some(false)).unwrap_or(length);
    if failing <= passing + 1 { Halving::Blame(passing) } else { Halving::Try(passing.midpoint(failing)) }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn any_one_of_sixteen_is_found_in_four_runs() {
        for at_fault in 0..16 {
            let mut runs = HashMap::new();
            let blamed = loop {
                match next(16, |count| runs.get(&count).copied()) {
                    Halving::Try(count) => runs.insert(count, count <= at_fault),
                    Halving::Blame(blamed) => break blamed,
                };
            };
            assert_eq!((blamed, runs.len()), (at_fault, 4));
        }
    }
}
