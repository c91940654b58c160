@g = addrspace(3) global i32 poison

define i1 @src() {
  %r = icmp eq ptr addrspace(3) @g, null
  ret i1 %r
}

define i1 @tgt() {
  ret i1 false
}
