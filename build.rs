//! Generates the parser from `grammar/`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // LALRPOP names only the files that it finds, so a new grammar would go unnoticed.
    println!("cargo::rerun-if-changed=grammar");
    lalrpop::Configuration::new().set_in_dir("grammar").set_out_dir(std::env::var("OUT_DIR")?).process()
}
