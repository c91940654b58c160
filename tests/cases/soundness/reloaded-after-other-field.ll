target triple = "amdgcn-amd-amdhsa"

define ptr @src(ptr %a) {
  %p = load ptr, ptr %a
  %field = getelementptr inbounds i8, ptr %a, i64 8
  %end = load ptr, ptr %field
  %same = icmp eq ptr %p, %end
  %flag = getelementptr inbounds i8, ptr %a, i64 16
  store i1 %same, ptr %flag
  %q = load ptr, ptr %a
  ret ptr %q
}

define ptr @tgt(ptr %a) {
  %p = load ptr, ptr %a
  %field = getelementptr inbounds i8, ptr %a, i64 8
  %end = load ptr, ptr %field
  %same = icmp eq ptr %p, %end
  %flag = getelementptr inbounds i8, ptr %a, i64 16
  store i1 %same, ptr %flag
  ret ptr %p
}
