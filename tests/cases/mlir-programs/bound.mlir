// A kernel whose arguments become bound variables on the way to SPIR-V.
module attributes {
  gpu.container_module,
  spirv.target_env = #spirv.target_env<
    #spirv.vce<v1.3, [Shader, GroupNonUniformArithmetic], [SPV_KHR_storage_buffer_storage_class]>,
    #spirv.resource_limits<>>
} {
  gpu.module @m {
    gpu.func @k(%arg0: memref<64xi32, #spirv.storage_class<StorageBuffer>>, %arg1: i32) kernel attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [64, 1, 1]>} {
      %thread_id_x = gpu.thread_id  x
      %0 = memref.load %arg0[%thread_id_x] : memref<64xi32, #spirv.storage_class<StorageBuffer>>
      %1 = arith.addi %0, %arg1 : i32
      %2 = gpu.subgroup_reduce  add %1 : (i32) -> i32
      memref.store %2, %arg0[%thread_id_x] : memref<64xi32, #spirv.storage_class<StorageBuffer>>
      gpu.return
    }
  }
}

