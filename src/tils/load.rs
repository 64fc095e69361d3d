//! Reads scripts and follows their imports. A file counts once.

use std::path::{Path, PathBuf};

use super::Scripts;
use super::names::Module;
use super::parser::parse;
use super::tree::Sentence;
use crate::check::Checker;
use crate::source::disk::identity;
use crate::source::{Code, Diagnostic};
use crate::syntax::ast::Name;

/// Gives the text of an imported file, or says why not. It is told how deep the import is.
pub type Read<'a> = &'a dyn Fn(&Path, usize, &Checker) -> Result<String, String>;

/// Loaded first, so that they are `names::BUILT_INS` and `names::LOGIC`.
const PRELUDE: [(&str, &str); 2] = [
    ("stdlib/til-script/built-ins.tils", include_str!("../../stdlib/til-script/built-ins.tils")),
    ("stdlib/til-script/logic.tils", include_str!("../../stdlib/til-script/logic.tils")),
];

const CLASSES: [(&str, &str); 2] = [
    ("class://org.fpeterek.tilscript.math.Registrar", include_str!("../../stdlib/til-script/math.tils")),
    (
        "class://org.fpeterek.tilscript.javamath.JavaMathRegistrar",
        include_str!("../../stdlib/til-script/java-math.tils"),
    ),
];

struct Loader<'a> {
    scripts: &'a mut Scripts,
    checker: &'a mut Checker,
    read: Read<'a>,
}

impl Scripts {
    pub(super) fn load(&mut self, checker: &mut Checker, path: &Path, text: String, read: Read) -> usize {
        let mut loader = Loader { scripts: self, checker, read };
        for (name, text) in PRELUDE {
            loader.library(name, text);
        }
        match loader.scripts.loaded.get(&identity(path)) {
            Some(&module) => module,
            None => loader.file(path, identity(path), text, false, 0),
        }
    }
}

impl Loader<'_> {
    fn library(&mut self, name: &str, text: &str) -> usize {
        match self.scripts.loaded.get(Path::new(name)) {
            Some(&module) => module,
            None => self.file(Path::new(name), name.into(), text.into(), true, 0),
        }
    }

    fn file(
        &mut self,
        path: &Path,
        identity: PathBuf,
        text: String,
        is_library: bool,
        depth: usize,
    ) -> usize {
        let file = self.checker.sources.add(path.display().to_string(), text, is_library);
        let sentences = parse(&file, &mut self.checker.diagnostics);
        let module = self.scripts.modules.len();
        self.scripts.modules.push(Module::new(file, identity.display().to_string()));
        self.scripts.loaded.insert(identity, module);
        for sentence in &sentences {
            if let Sentence::Import(name) = sentence {
                match self.import(path, name, depth + 1) {
                    Ok(imported) => self.scripts.modules[module].imports.push(imported),
                    Err(why) => self.scripts.spoil(module, Diagnostic::new(Code::Unreadable, name.span, why)),
                }
            }
        }
        self.scripts.declare(module, &sentences);
        self.scripts.modules[module].sentences = sentences;
        module
    }

    fn import(&mut self, importer: &Path, name: &Name, depth: usize) -> Result<usize, String> {
        if let Some((name, text)) = CLASSES.iter().find(|(class, _)| **class == *name.text) {
            return Ok(self.library(name, text));
        }
        if name.text.starts_with("class://") {
            return Err(format!(
                "there is no library `{}`: only the two math libraries are built in",
                name.text
            ));
        }
        let path = importer.with_file_name("").join(&*name.text);
        if let Some(&module) = self.scripts.loaded.get(&identity(&path)) {
            return Ok(module);
        }
        let text = (self.read)(&path, depth, self.checker)?;
        Ok(self.file(&path, identity(&path), text, false, depth))
    }
}
