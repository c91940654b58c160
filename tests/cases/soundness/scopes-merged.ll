target triple = "amdgcn-amd-amdhsa"

define void @src(ptr %p, ptr %q, ptr %r) {
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  %v = load i32, ptr %p, !alias.scope !2
  store i32 %v, ptr %q, !noalias !2
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  %w = load i32, ptr %q, !alias.scope !2
  store i32 %w, ptr %r, !noalias !2
  ret void
}

define void @tgt(ptr %p, ptr %q, ptr %r) {
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  %v = load i32, ptr %p, !alias.scope !2
  store i32 %v, ptr %q, !noalias !2
  %w = load i32, ptr %q, !alias.scope !2
  store i32 %w, ptr %r, !noalias !2
  ret void
}

!0 = distinct !{!0, !"domain"}
!1 = distinct !{!1, !0, !"scope"}
!2 = !{!1}
