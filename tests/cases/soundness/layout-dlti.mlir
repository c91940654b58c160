module attributes {dlti.dl_spec = #dlti.dl_spec<i64 = dense<32> : vector<2xi64>, "dlti.endianness" = "little">} {
llvm.func @src(%p: !llvm.ptr) -> !llvm.ptr {
  %0 = llvm.getelementptr %p[0, 1] : (!llvm.ptr) -> !llvm.ptr, !llvm.struct<(i32, i64)>
  llvm.return %0 : !llvm.ptr
}
llvm.func @tgt(%p: !llvm.ptr) -> !llvm.ptr {
  %0 = llvm.getelementptr %p[8] : (!llvm.ptr) -> !llvm.ptr, i8
  llvm.return %0 : !llvm.ptr
}
}
