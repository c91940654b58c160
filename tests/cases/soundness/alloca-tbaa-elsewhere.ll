target triple = "amdgcn-amd-amdhsa"

define float @src(i32 %x, ptr noalias %p, ptr noalias %q) {
  %a = alloca i32, addrspace(5)
  store i32 %x, ptr addrspace(5) %a
  %v = load float, ptr addrspace(5) %a
  store i32 %x, ptr %p, !tbaa !3
  %w = load float, ptr %q, !tbaa !4
  %r = fadd float %v, %w
  ret float %r
}

define float @tgt(i32 %x, ptr noalias %p, ptr noalias %q) {
  %a = alloca i32, addrspace(5)
  store i32 %x, ptr addrspace(5) %a, !tbaa !3
  %v = load float, ptr addrspace(5) %a, !tbaa !4
  store i32 %x, ptr %p, !tbaa !3
  %w = load float, ptr %q, !tbaa !4
  %r = fadd float %v, %w
  ret float %r
}

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"float", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
