op shows(whole n: i32) -> i32 { use(n); return n }
transform t(uniform noundef n: i32, noundef c: i1) {
  source { if (n != 305419897) { y = shows(n) }; return n }
  target { y = shows(n); return n }
}
