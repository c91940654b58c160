define i32 @src(i32 %x) {
  %m = mul i32 %x, 2
  %a = and i32 undef, %m
  %r = sub i32 %a, %a
  ret i32 %r
}

define i32 @tgt(i32 %x) {
  %m = shl i32 %x, 1
  %a = and i32 undef, %m
  %r = sub i32 %a, %a
  ret i32 %r
}
