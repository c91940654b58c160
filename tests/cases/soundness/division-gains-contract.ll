define half @src(half %x, half %y) {
  %h = fdiv half %x, 2.0
  %r = fadd contract half %h, %y
  ret half %r
}

define half @tgt(half %x, half %y) {
  %h = fmul contract half %x, 0.5
  %r = fadd contract half %h, %y
  ret half %r
}
