define i32 @src(i1 %c, i1 noundef %d) {
  %a = xor i32 undef, 1
  %z = and i32 %a, 0
  br i1 %c, label %one, label %two
one:
  br label %join
two:
  br label %join
join:
  %x = phi i32 [ %a, %one ], [ %z, %two ]
  %r = sub i32 %x, %x
  ret i32 %r
}

define i32 @tgt(i1 %c, i1 noundef %d) {
  %a = xor i32 undef, 1
  %z = and i32 %a, 0
  br i1 %d, label %one, label %two
one:
  br label %join
two:
  br label %join
join:
  %x = phi i32 [ %a, %one ], [ %z, %two ]
  %r = sub i32 %x, %x
  ret i32 %r
}
