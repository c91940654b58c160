target triple = "amdgcn-amd-amdhsa"

define i1 @src() {
  %a = alloca i32, addrspace(5)
  %p = addrspacecast ptr addrspace(5) %a to ptr
  %r = icmp eq ptr %p, null
  ret i1 %r
}

define i1 @tgt() {
  %a = alloca i32, addrspace(5)
  %r = icmp eq ptr addrspace(5) %a, null
  ret i1 %r
}
