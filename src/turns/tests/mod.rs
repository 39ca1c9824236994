mod interleavings;
mod simulation;
mod traces;

pub use simulation::Simulation;
