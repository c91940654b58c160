target triple = "amdgcn-amd-amdhsa"

declare void @grow(ptr)

define ptr @src(ptr %a) {
  %p = load ptr, ptr %a
  call void @grow(ptr %a)
  %q = load ptr, ptr %a
  %same = icmp eq ptr %p, %q
  br i1 %same, label %then, label %else
then:
  ret ptr %q
else:
  ret ptr null
}

define ptr @tgt(ptr %a) {
  %p = load ptr, ptr %a
  call void @grow(ptr %a)
  %q = load ptr, ptr %a
  %same = icmp eq ptr %p, %q
  br i1 %same, label %then, label %else
then:
  ret ptr %p
else:
  ret ptr null
}
