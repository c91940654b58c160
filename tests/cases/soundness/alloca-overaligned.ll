target triple = "amdgcn-amd-amdhsa"

define i32 @src(i32 %x) {
  %a = alloca [4 x i32], align 4, addrspace(5)
  %p = getelementptr i8, ptr addrspace(5) %a, i32 4
  store i32 %x, ptr addrspace(5) %p, align 4
  %v = load i32, ptr addrspace(5) %p
  ret i32 %v
}

define i32 @tgt(i32 %x) {
  %a = alloca [4 x i32], align 4, addrspace(5)
  %p = getelementptr i8, ptr addrspace(5) %a, i32 4
  store i32 %x, ptr addrspace(5) %p, align 8
  %v = load i32, ptr addrspace(5) %p
  ret i32 %v
}
