//! Programs whose goal needs a given number of tasks, each of them declared on its own.

/// Task `n` consumes what up to `branching` later ones produce: a chain for 1, and a tree for more.
/// Every task has a cheaper rival that lacks an input. The program prints the plan's cost and length.
pub fn program(tasks: usize, branching: usize) -> String {
    let mut program = String::from("concept Missing {}\n");
    for task in 0..tasks {
        let inputs =
            (task * branching + 1..tasks).take(branching).map(|input| format!("p{input}: Part{input}"));
        let inputs = inputs.collect::<Vec<_>>().join(", ");
        let consumes = if inputs.is_empty() { "" } else { "consumes" };
        program += &format!(
            "concept Part{task} {{}}\n\
             task Make{task} {consumes} {inputs} produces Part{task} cost 2 takes 1s {{ Part{task}() }}\n\
             task Cheat{task} consumes m: Missing produces Part{task} cost 1 {{ Part{task}() }}\n"
        );
    }
    program + &format!("let p = plan Part0 by {tasks}s\nPrintln((p.cost, Count([s for s: PlanStep])))\n")
}
