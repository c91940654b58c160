target triple = "amdgcn-amd-amdhsa"

define i32 @src(i32 %x) {
  %a = alloca i32, addrspace(5)
  %p = getelementptr i8, ptr addrspace(5) %a, i32 -4
  %q = getelementptr i8, ptr addrspace(5) %p, i32 4
  store i32 %x, ptr addrspace(5) %q
  %v = load i32, ptr addrspace(5) %a
  ret i32 %v
}

define i32 @tgt(i32 %x) {
  %a = alloca i32, addrspace(5)
  %p = getelementptr nusw i8, ptr addrspace(5) %a, i32 -4
  %q = getelementptr i8, ptr addrspace(5) %p, i32 4
  store i32 %x, ptr addrspace(5) %q
  %v = load i32, ptr addrspace(5) %a
  ret i32 %v
}
