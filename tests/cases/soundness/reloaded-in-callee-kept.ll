target triple = "amdgcn-amd-amdhsa"

define internal ptr @get(ptr %a) {
  %p = load ptr, ptr %a, !noundef !{}
  ret ptr %p
}

define ptr @src(ptr %a, ptr %b, ptr %new) {
  %p = call ptr @get(ptr %a)
  store ptr %new, ptr %b
  %q = call ptr @get(ptr %a)
  %same = icmp eq ptr %p, %q
  ret ptr %q
}

define ptr @tgt(ptr %a, ptr %b, ptr %new) {
  %p = call ptr @get(ptr %a)
  store ptr %new, ptr %b
  %q = call ptr @get(ptr %a)
  %same = icmp eq ptr %p, %q
  %r = select i1 %same, ptr %q, ptr %q
  ret ptr %r
}
