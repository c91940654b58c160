target triple = "amdgcn-amd-amdhsa"

define void @src(ptr %p, ptr %q, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  %from = getelementptr i32, ptr %p, i64 %i
  %to = getelementptr i32, ptr %q, i64 %i
  %v = load i32, ptr %from, !alias.scope !2
  store i32 %v, ptr %to, !noalias !2
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

define void @tgt(ptr %p, ptr %q, i64 %n) {
entry:
  call void @llvm.experimental.noalias.scope.decl(metadata !2)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr i32, ptr %p, i64 %i
  %to = getelementptr i32, ptr %q, i64 %i
  %v = load i32, ptr %from, !alias.scope !2
  store i32 %v, ptr %to, !noalias !2
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret void
}

!0 = distinct !{!0, !"domain"}
!1 = distinct !{!1, !0, !"scope"}
!2 = !{!1}
