target triple = "nvptx64-nvidia-cuda"

define i1 @src() {
  ret i1 false
}

define i1 @tgt() {
  %a = alloca i32
  %b = alloca i32
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  %same = icmp eq ptr %a, %b
  call void @llvm.lifetime.end.p0(ptr %b)
  ret i1 %same
}

declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
