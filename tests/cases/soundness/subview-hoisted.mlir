func.func @src(%m: memref<8xi32>, %at: index, %x: i32, %go: i1) {
  %c0 = arith.constant 0 : index
  scf.if %go {
    %v = memref.subview %m[%at] [2] [1] : memref<8xi32> to memref<2xi32, strided<[1], offset: ?>>
    memref.store %x, %v[%c0] : memref<2xi32, strided<[1], offset: ?>>
  }
  return
}

func.func @tgt(%m: memref<8xi32>, %at: index, %x: i32, %go: i1) {
  %c0 = arith.constant 0 : index
  %v = memref.subview %m[%at] [2] [1] : memref<8xi32> to memref<2xi32, strided<[1], offset: ?>>
  scf.if %go {
    memref.store %x, %v[%c0] : memref<2xi32, strided<[1], offset: ?>>
  }
  return
}
