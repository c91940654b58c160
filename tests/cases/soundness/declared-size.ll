target triple = "amdgcn-amd-amdhsa"

@table = external addrspace(1) global [1 x i32]

define i32 @src(i64 %i) {
  %j = and i64 %i, 1
  %p = getelementptr [1 x i32], ptr addrspace(1) @table, i64 0, i64 %j
  %v = load i32, ptr addrspace(1) %p
  ret i32 %v
}

define i32 @tgt(i64 %i) {
  %p = getelementptr [1 x i32], ptr addrspace(1) @table, i64 0, i64 0
  %v = load i32, ptr addrspace(1) %p
  ret i32 %v
}
