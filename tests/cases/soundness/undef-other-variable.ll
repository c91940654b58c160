define i32 @src(i32 noundef %x, i32 noundef %y) {
  %a = and i32 undef, %x
  %r = sub i32 %a, %a
  ret i32 %r
}

define i32 @tgt(i32 noundef %x, i32 noundef %y) {
  %a = and i32 undef, %y
  %r = sub i32 %a, %a
  ret i32 %r
}
