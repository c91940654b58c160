target triple = "amdgcn-amd-amdhsa"

define i1 @src(ptr addrspace(3) %s) {
  %a = addrspacecast ptr addrspace(3) %s to ptr
  %b = getelementptr i8, ptr null, i64 281474976710656
  %r = icmp eq ptr %a, %b
  ret i1 %r
}

define i1 @tgt(ptr addrspace(3) %s) {
  ret i1 false
}
