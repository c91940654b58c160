target triple = "amdgcn-amd-amdhsa"
@tile = internal addrspace(3) global [64 x i32] poison
define amdgpu_kernel void @k(i32 noundef %n) !reqd_work_group_size !0 {
entry:
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %stuck = icmp eq i32 %n, 305419897
  br i1 %stuck, label %loop, label %exit
loop:
  store i32 %id, ptr addrspace(3) @tile
  br label %loop
exit:
  ret void
}
!0 = !{i32 4, i32 1, i32 1}
