target triple = "amdgcn-amd-amdhsa"

define i32 @src(i32 %x, float %y, i32 %i, i32 %j) {
  %a = alloca [4 x i32], addrspace(5)
  %p = getelementptr inbounds i32, ptr addrspace(5) %a, i32 %i
  %q = getelementptr inbounds i32, ptr addrspace(5) %a, i32 %j
  store i32 %x, ptr addrspace(5) %p, !tbaa !3
  store float %y, ptr addrspace(5) %q, !tbaa !4
  %v = load i32, ptr addrspace(5) %p, !tbaa !3
  ret i32 %v
}

define i32 @tgt(i32 %x, float %y, i32 %i, i32 %j) {
  %a = alloca [4 x i32], addrspace(5)
  %p = getelementptr inbounds i32, ptr addrspace(5) %a, i32 %i
  %q = getelementptr inbounds i32, ptr addrspace(5) %a, i32 %j
  store i32 %x, ptr addrspace(5) %p, !tbaa !3
  store float %y, ptr addrspace(5) %q, !tbaa !4
  %v = load i32, ptr addrspace(5) %p, !tbaa !3
  ret i32 %v
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
