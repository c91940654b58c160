import "ops.spec"

transform drop(x: i8) {
  require uniform(x)
  source { return hint(x) }
  target { return x }
}

transform insert(x: i8) {
  source { return x }
  target { return hint(x) }
  expect refuted
}
