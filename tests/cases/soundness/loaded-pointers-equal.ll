target triple = "amdgcn-amd-amdhsa"

define i32 @src(ptr %a, ptr %b) {
  %p = load ptr, ptr %a
  %q = load ptr, ptr %b
  %same = icmp eq ptr %p, %q
  br i1 %same, label %then, label %else
then:
  %v = load i32, ptr %q
  ret i32 %v
else:
  ret i32 0
}

define i32 @tgt(ptr %a, ptr %b) {
  %p = load ptr, ptr %a
  %q = load ptr, ptr %b
  %same = icmp eq ptr %p, %q
  br i1 %same, label %then, label %else
then:
  %v = load i32, ptr %p
  ret i32 %v
else:
  ret i32 0
}
