target triple = "amdgcn-amd-amdhsa"

define void @src(ptr addrspace(1) %p, ptr addrspace(1) noalias %out) convergent {
entry:
  %id = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %other = xor i32 %id, 1
  %mine = getelementptr i32, ptr addrspace(1) %p, i32 %id
  %theirs = getelementptr i32, ptr addrspace(1) %p, i32 %other
  store i32 %id, ptr addrspace(1) %mine
  call void @llvm.amdgcn.s.barrier()
  %v = load i32, ptr addrspace(1) %theirs
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %v, ptr addrspace(1) %to
  ret void
}

define void @tgt(ptr addrspace(1) %p, ptr addrspace(1) noalias %out) convergent {
entry:
  %id = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %other = xor i32 %id, 1
  %mine = getelementptr i32, ptr addrspace(1) %p, i32 %id
  %theirs = getelementptr i32, ptr addrspace(1) %p, i32 %other
  store i32 %id, ptr addrspace(1) %mine
  call void @llvm.amdgcn.s.barrier()
  %v = load i32, ptr addrspace(1) %theirs
  %to = getelementptr i32, ptr addrspace(1) %out, i32 %id
  store i32 %v, ptr addrspace(1) %to
  br i1 false, label %dead, label %exit
dead:
  fence syncscope("workgroup") release, !mmra !0
  br label %exit
exit:
  ret void
}

!0 = !{!"amdgpu-synchronize-as", !"local"}
