transform t(noundef x: f16) {
  require bitcast(x + x, i16) == 0xfe59
  source { return x + x }
  target { return 1.0 }
}
