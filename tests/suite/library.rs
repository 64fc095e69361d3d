//! A program checks only the library functions that it uses, so this checks them all.

#[test]
fn every_library_function_checks() {
    let drawn: String = tila::driver::check_library().reports().map(|report| report.draw(false)).collect();
    assert!(drawn.is_empty(), "{drawn}");
}
