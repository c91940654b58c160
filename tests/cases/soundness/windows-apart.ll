target triple = "amdgcn-amd-amdhsa"

define i1 @src(ptr addrspace(3) %s, ptr addrspace(5) %p) {
  %a = addrspacecast ptr addrspace(3) %s to ptr
  %b = addrspacecast ptr addrspace(5) %p to ptr
  %x = ptrtoint ptr %a to i64
  %y = ptrtoint ptr %b to i64
  %d = sub i64 %x, %y
  %r = icmp eq i64 %d, 281474976710656
  %n = icmp ne i64 %x, 0
  %m = icmp ne i64 %y, 0
  %k = and i1 %n, %m
  %t = and i1 %k, %r
  ret i1 %t
}

define i1 @tgt(ptr addrspace(3) %s, ptr addrspace(5) %p) {
  ret i1 false
}
