target triple = "amdgcn-amd-amdhsa"

declare void @grow(ptr)

define ptr @src(ptr %a) {
  %p = load ptr, ptr %a, !noundef !{}
  call void @grow(ptr %a)
  %q = load ptr, ptr %a
  %same = icmp eq ptr %p, %q
  call void @llvm.assume(i1 %same)
  ret ptr %p
}

define ptr @tgt(ptr %a) {
  call void @grow(ptr %a)
  %q = load ptr, ptr %a
  ret ptr %q
}
