define i32 @src() {
  %a = xor i32 undef, 1
  %r = sub i32 %a, %a
  ret i32 %r
}

define i32 @tgt() {
  %a = xor i32 undef, 1
  %r = sub nsw i32 %a, %a
  ret i32 %r
}
