target triple = "amdgcn-amd-amdhsa"

define i1 @src() {
  %p = inttoptr i64 281474976710656 to ptr
  %r = call i1 @llvm.amdgcn.is.shared(ptr %p)
  ret i1 %r
}

define i1 @tgt() {
  ret i1 false
}
