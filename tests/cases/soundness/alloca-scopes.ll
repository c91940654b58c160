target triple = "amdgcn-amd-amdhsa"

define float @src(i32 %x) {
  %a = alloca i32, addrspace(5)
  store i32 %x, ptr addrspace(5) %a
  %v = load float, ptr addrspace(5) %a
  ret float %v
}

define float @tgt(i32 %x) {
  %a = alloca i32, addrspace(5)
  store i32 %x, ptr addrspace(5) %a, !alias.scope !2
  %v = load float, ptr addrspace(5) %a, !noalias !2
  ret float %v
}

!0 = distinct !{!0, !"domain"}
!1 = distinct !{!1, !0, !"scope"}
!2 = !{!1}
