target triple = "amdgcn-amd-amdhsa"

define ptr @src(ptr %a, ptr %b, ptr %new) {
  %p = load ptr, ptr %a, !noundef !{}
  store ptr %new, ptr %b
  %q = load ptr, ptr %a
  %same = icmp eq ptr %p, %q
  ret ptr %q
}

define ptr @tgt(ptr %a, ptr %b, ptr %new) {
  %p = load ptr, ptr %a, !noundef !{}
  store ptr %new, ptr %b
  %q = load ptr, ptr %a
  %same = icmp eq ptr %p, %q
  %r = select i1 %same, ptr %p, ptr %q
  ret ptr %r
}
