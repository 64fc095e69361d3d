//! What holds of any program: formatting keeps its tree and its comments, and a second time changes nothing.

use tila::source::Span;
use tila::syntax::input::{Class, classify};
use tila::syntax::{self, Token};

use super::{file, format, sources};
use crate::support::{Random, assert_same_lines, for_each_seed};

/// The syntax tree without its spans, if the text parses. The formatter's own check does not use this.
fn tree(text: &str) -> Option<String> {
    let mut errors = Vec::new();
    let shown = format!("{:?}", syntax::parse(&file(text), &mut errors));
    let pieces = shown
        .split("Span { start: ")
        .map(|piece| piece.trim_start_matches(|it| "0123456789, end:".contains(it)));
    errors.is_empty().then(|| pieces.collect())
}

/// One can also stand within a keyword such as `on failure`.
fn comments(text: &str) -> Vec<&str> {
    let pieces =
        classify(text).into_iter().filter(|(_, class)| matches!(class, Class::Comment | Class::Keyword));
    pieces
        .flat_map(|(range, _)| text[range].lines())
        .filter_map(|line| Some(line[line.find("--")?..].trim()))
        .collect()
}

fn holds_for(text: &str) {
    let formatted = format(text);
    assert!(tree(text) == tree(&formatted), "the tree has changed:\n{formatted}");
    assert_eq!(comments(text), comments(&formatted));
    assert_same_lines(&formatted, &format(&formatted));
    assert!(
        formatted.lines().all(|line| line == line.trim_end()) && !formatted.contains("\n\n\n"),
        "{formatted}"
    );
}

fn programs() -> Vec<String> {
    sources("agent", "tila").into_iter().map(|(_, text)| text).filter(|text| tree(text).is_some()).collect()
}

/// The top-level statements of all programs, short enough to be parsed after each change.
fn statements() -> Vec<String> {
    let of = |text: String| {
        let statements = syntax::parse(&file(&text), &mut Vec::new());
        statements
            .into_iter()
            .map(move |it| text[it.span.start as usize..it.span.end as usize].trim().to_owned())
    };
    programs().into_iter().flat_map(of).filter(|statement| statement.len() < 1500).collect()
}

/// The stretches between the tokens, outside texts, each with whether braces are the nearest brackets around it.
fn gaps(text: &str) -> Vec<(Span, bool)> {
    let lexemes = syntax::parse_with_lexemes(&file(text), &mut Vec::new()).1;
    let written: Vec<_> = lexemes.iter().filter(|it| it.span.start < it.span.end).collect();
    let (mut open, mut gaps) = (vec![Token::OpenBrace], Vec::new());
    for pair in written.windows(2) {
        match pair[0].token {
            token if token.closer().is_some() || token == Token::TextStart => open.push(token),
            token if token.is_closer() || token == Token::TextEnd => _ = open.pop(),
            _ => {}
        }
        if !open.contains(&Token::TextStart) {
            gaps.push((
                Span::new(pair[0].span.end, pair[1].span.start),
                open.last() == Some(&Token::OpenBrace),
            ));
        }
    }
    gaps
}

/// Fills some gaps anew, where the text is then still accepted.
fn perturbed(
    text: &str,
    random: &mut Random,
    filling: impl Fn(&mut Random, &str, bool) -> String,
    accepts: impl Fn(&str) -> bool,
) -> String {
    let (gaps, mut text) = (gaps(text), text.to_owned());
    let odds = 1 + gaps.len() / (1 + random.below(12));
    for (gap, is_in_braces) in gaps.into_iter().rev() {
        if random.one_in(odds) {
            let (range, mut changed) = (gap.start as usize..gap.end as usize, text.clone());
            changed.replace_range(range.clone(), &filling(random, &text[range], is_in_braces));
            if accepts(&changed) {
                text = changed;
            }
        }
    }
    text
}

#[test]
fn every_program_keeps_its_tree_and_its_comments() {
    let programs = programs();
    assert!(programs.len() > 500);
    programs.iter().for_each(|program| holds_for(program));
}

#[test]
fn blanks_and_comments_may_stand_anywhere() {
    const FILLINGS: [&str; 12] = [
        "",
        " ",
        " \t ",
        "\n",
        "\n\n\n   ",
        "; ",
        ",",
        " -- after\n",
        "\n-- above\n",
        " --> 結果 \n\n  -- one\n\n-- two\n\n",
        "\u{a0}",
        ";\n",
    ];
    let statements = statements();
    let filling = |random: &mut Random, _: &str, _| random.pick(&FILLINGS).to_owned();
    let make = |random: &mut Random| {
        let text = format!("{}\n{}", random.pick(&statements), random.pick(&statements));
        perturbed(&text, random, filling, |text| tree(text).is_some())
    };
    for_each_seed(600, make, |text| holds_for(text));
}

#[test]
fn longer_names_break_lines_only_where_the_language_lets_them() {
    let statements = statements();
    let make = |random: &mut Random| {
        let mut text = random.pick(&statements);
        let lexemes = syntax::parse_with_lexemes(&file(&text), &mut Vec::new()).1;
        let longest = 1 + random.below(60);
        for name in lexemes.iter().rev().filter(|it| matches!(it.token, Token::Upper | Token::Lower)) {
            text.insert_str(
                name.span.end as usize - usize::from(text[..name.span.end as usize].ends_with('`')),
                &"x".repeat(random.below(longest)),
            );
        }
        text
    };
    for_each_seed(1500, make, |text| holds_for(text));
}

#[test]
fn spacing_does_not_decide_the_result() {
    let statements: Vec<String> = statements().into_iter().filter(|it| !it.contains("--")).collect();
    // Line breaks in braces, and blank lines, are the author's to choose.
    let filling = |random: &mut Random, old: &str, is_in_braces| match old.contains('\n') {
        true if is_in_braces || old.contains("\n\n") => {
            old.replace(' ', "") + random.pick(&["", "\t", "       "])
        }
        false if is_in_braces => random.pick(&["", " ", "\t  "]).into(),
        _ => random.pick(&["", " ", "   ", "\n", " \n\t"]).into(),
    };
    let make = |random: &mut Random| {
        let text = random.pick(&statements);
        let original = tree(&text);
        format!("{text}\0{}", perturbed(&text, random, filling, |changed| tree(changed) == original))
    };
    for_each_seed(700, make, |both| {
        let (original, changed) = both.split_once('\0').unwrap();
        assert_same_lines(&format(original), &format(changed));
    });
}

#[test]
fn the_result_grows_no_faster_than_the_nesting() {
    for (open, close) in
        [("F(a, ", ")"), ("[", "]"), ("if x {\n", "\n}"), ("['F 'a ", "]"), ("Map(xs, \\x => {\n", "\n})")]
    {
        let formatted = format(&(open.repeat(600) + "x" + &close.repeat(600)));
        assert!(formatted.len() < 600 * 3 * 110, "{open}");
    }
}
