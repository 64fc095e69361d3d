//! Random programs: damaged ones for each stage, and well-typed ones for the optimiser.

mod generator;
mod mutants;
mod optimiser;
mod stages;
