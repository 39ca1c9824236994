mod applying;
mod copying;
mod cuts;
mod lifecycle;
mod planted;
mod random_edits;
mod round_trips;
mod world;
