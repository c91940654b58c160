target triple = "amdgcn-amd-amdhsa"

define i32 @src(ptr align 4 dereferenceable(4) %p, ptr %q, i1 %c) {
  br i1 %c, label %then, label %else
then:
  %v = load i32, ptr %p, !invariant.load !0
  ret i32 %v
else:
  store i32 1, ptr %q
  ret i32 0
}

define i32 @tgt(ptr align 4 dereferenceable(4) %p, ptr %q, i1 %c) {
  %v = load i32, ptr %p, !invariant.load !0
  br i1 %c, label %then, label %else
then:
  ret i32 %v
else:
  store i32 1, ptr %q
  ret i32 0
}

!0 = !{}
