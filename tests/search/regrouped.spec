# Loops whose iterations were regrouped or counted differently, each with a near miss.
transform unswitched(noundef n: i32, uniform noundef c: i1, x: i32) {
  source { i = 0; while (ult(i, n)) { if (c) { use(x) } else { use(i) }; i += 1 } }
  target { i = 0; if (c) { while (ult(i, n)) { use(x); i += 1 } } else { while (ult(i, n)) { use(i); i += 1 } } }
}
transform unswitched_wrong(noundef n: i32, uniform noundef c: i1, x: i32) {
  source { i = 0; while (ult(i, n)) { if (c) { use(x) } else { use(i) }; i += 1 } }
  target { i = 0; if (c) { while (ult(i, n)) { use(x); i += 1 } } else { while (ult(i, n)) { use(i & 65535); i += 1 } } }
}
transform peeled(noundef n: i32, x: i32) {
  source { i = 0; while (ult(i, n)) { use(x + i); i += 1 } }
  target { if (n != 0) { use(x); i = 1; while (ult(i, n)) { use(x + i); i += 1 } } }
}
transform peeled_wrong(noundef n: i32, x: i32) {
  source { i = 0; while (ult(i, n)) { use(x + i); i += 1 } }
  target { if (n != 0) { use(x); i = 1; while (slt(i, n)) { use(x + i); i += 1 } } }
}
transform unrolled(noundef n: i32) {
  source { i = 0; while (i != n) { use(i); i += 1 } }
  target { i = 0; while (i != n) { use(i); if (i + 1 == n) { break }; use(i + 1); i += 2 } }
}
transform unrolled_wrong(noundef n: i32) {
  source { i = 0; while (i != n) { use(i); i += 1 } }
  target { i = 0; while (i != n) { use(i); if (i + 1 == n) { break }; use((i + 1) & 65535); i += 2 } }
}
transform stepped_by_a_variable(noundef n: i32, noundef k: i32) {
  source { i = 0; j = 0; while (i != n) { use(j); i += 1; j += k } }
  target { left = n; j = 0; while (left != 0) { use(j); left -= 1; j += k } }
}
transform closed_form(noundef n: i32, noundef k: i32) {
  source { i = 0; s = 7; while (ult(i, n)) { s += k; i += 1 }; return s }
  target { return 7 + n * k }
}
transform closed_form_wrong(noundef n: i32, noundef k: i32) {
  source { i = 0; s = 7; while (ult(i, n)) { s += k; i += 1 }; return s }
  target { return 7 + (n & 65535) * k }
}
