define i32 @src() {
  %a = and i32 undef, 0
  %r = sub i32 %a, %a
  ret i32 %r
}

define i32 @tgt() {
  %a = and i32 undef, 1
  %r = sub i32 %a, %a
  ret i32 %r
}
