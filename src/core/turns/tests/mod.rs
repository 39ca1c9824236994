mod interleavings;
mod one_task;
mod simulation;
mod traces;

pub use simulation::Simulation;
