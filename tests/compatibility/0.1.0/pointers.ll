target triple = "amdgcn-amd-amdhsa"
target datalayout = "e-p:64:64-p1:64:64-p3:32:32-p5:32:32-A5-G1"

define i8 @src_forward(ptr addrspace(1) %p) {
  %a = load i8, ptr addrspace(1) %p
  %b = load i8, ptr addrspace(1) %p
  %r = sub i8 %a, %b
  ret i8 %r
}
define i8 @tgt_forward(ptr addrspace(1) %p) {
  %a = load i8, ptr addrspace(1) %p
  %r = xor i8 %a, %a
  ret i8 %r
}

define i8 @src_next(ptr addrspace(1) %p) {
  %q = getelementptr i8, ptr addrspace(1) %p, i64 1
  %a = load i8, ptr addrspace(1) %p
  %b = load i8, ptr addrspace(1) %q
  ret i8 %a
}
define i8 @tgt_next(ptr addrspace(1) %p) {
  %q = getelementptr i8, ptr addrspace(1) %p, i64 1
  %b = load i8, ptr addrspace(1) %q
  ret i8 %b
}

define amdgpu_kernel void @src_uniform(ptr addrspace(1) %out, i32 %x) {
  %u = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)
  store i32 %u, ptr addrspace(1) %out
  ret void
}
define amdgpu_kernel void @tgt_uniform(ptr addrspace(1) %out, i32 %x) {
  store i32 %x, ptr addrspace(1) %out
  ret void
}

define amdgpu_kernel void @src_divergent(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %id
  %u = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %id)
  store i32 %u, ptr addrspace(1) %slot
  ret void
}
define amdgpu_kernel void @tgt_divergent(ptr addrspace(1) %out) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %id, ptr addrspace(1) %slot
  ret void
}
