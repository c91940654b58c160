target triple = "amdgcn-amd-amdhsa"

declare void @f(ptr)
declare void @g(ptr)

define void @src(ptr %p) {
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  call void @f(ptr %p), !alias.scope !2
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  call void @g(ptr %p), !noalias !2
  ret void
}

define void @tgt(ptr %p) {
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  call void @f(ptr %p), !alias.scope !2
  call void @g(ptr %p), !noalias !2
  ret void
}

!0 = distinct !{!0, !"domain"}
!1 = distinct !{!1, !0, !"scope"}
!2 = !{!1}
