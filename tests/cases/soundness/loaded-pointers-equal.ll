target triple = "amdgcn-amd-amdhsa"

define ptr @src(ptr %a, ptr %b) {
  %p = load ptr, ptr %a
  %q = load ptr, ptr %b
  %same = icmp eq ptr %p, %q
  br i1 %same, label %then, label %else
then:
  ret ptr %q
else:
  ret ptr null
}

define ptr @tgt(ptr %a, ptr %b) {
  %p = load ptr, ptr %a
  %q = load ptr, ptr %b
  %same = icmp eq ptr %p, %q
  br i1 %same, label %then, label %else
then:
  ret ptr %p
else:
  ret ptr null
}
