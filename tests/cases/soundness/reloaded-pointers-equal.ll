target triple = "amdgcn-amd-amdhsa"

declare void @grow(ptr)

define i32 @src(ptr %a) {
  %p = load ptr, ptr %a
  call void @grow(ptr %a)
  %q = load ptr, ptr %a
  %same = icmp eq ptr %p, %q
  br i1 %same, label %then, label %else
then:
  %v = load i32, ptr %q
  ret i32 %v
else:
  ret i32 0
}

define i32 @tgt(ptr %a) {
  %p = load ptr, ptr %a
  call void @grow(ptr %a)
  %q = load ptr, ptr %a
  %same = icmp eq ptr %p, %q
  br i1 %same, label %then, label %else
then:
  %v = load i32, ptr %p
  ret i32 %v
else:
  ret i32 0
}
