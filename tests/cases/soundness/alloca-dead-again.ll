target triple = "amdgcn-amd-amdhsa"

define internal i8 @read(i1 %first, i32 %i) {
  %a = alloca [2 x i8], addrspace(5)
  %k = and i32 %i, 1
  %p = getelementptr i8, ptr addrspace(5) %a, i32 %k
  br i1 %first, label %s, label %r
s:
  call void @llvm.lifetime.start.p5(ptr addrspace(5) %a)
  store i8 5, ptr addrspace(5) %p
  br label %r
r:
  %v = load i8, ptr addrspace(5) %p
  ret i8 %v
}

define i8 @src(i32 noundef %i) {
  ret i8 5
}

define i8 @tgt(i32 noundef %i) {
  %x = call i8 @read(i1 true, i32 %i)
  %y = call i8 @read(i1 false, i32 %i)
  ret i8 %y
}

declare void @llvm.lifetime.start.p5(ptr addrspace(5))
