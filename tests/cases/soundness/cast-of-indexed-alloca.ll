target triple = "amdgcn-amd-amdhsa"
define i32 @src(i1 noundef %a, i32 noundef %b, i32 noundef %c) {
  %r = select i1 %a, i32 %c, i32 %b
  ret i32 %r
}
define i32 @tgt(i1 noundef %a, i32 noundef %b, i32 noundef %c) {
  %t = alloca [2 x i32], addrspace(5)
  store i32 %b, ptr addrspace(5) %t
  %u = getelementptr i32, ptr addrspace(5) %t, i32 1
  store i32 %c, ptr addrspace(5) %u
  %i = zext i1 %a to i32
  %p = getelementptr i32, ptr addrspace(5) %t, i32 %i
  %g = addrspacecast ptr addrspace(5) %p to ptr
  %r = load i32, ptr %g
  ret i32 %r
}
