target triple = "amdgcn-amd-amdhsa"

@g = global i32 0
@h = global i32 0

define i8 @src(i64 %i) {
  %slots = alloca [2 x ptr], align 8, addrspace(5)
  %k = and i64 %i, 1
  %slot = getelementptr inbounds ptr, ptr addrspace(5) %slots, i64 %k
  %end = getelementptr i8, ptr @g, i64 4
  %number = ptrtoint ptr @h to i64
  %same = icmp eq ptr %end, @h
  br i1 %same, label %then, label %else
then:
  store ptr %end, ptr addrspace(5) %slot
  store i64 %number, ptr addrspace(5) %slot
  %p = load ptr, ptr addrspace(5) %slot
  %v = load i8, ptr %p
  ret i8 1
else:
  ret i8 0
}

define i8 @tgt(i64 %i) {
  ret i8 0
}
