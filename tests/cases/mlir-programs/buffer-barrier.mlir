// The barrier of the SPIR-V that this converts to orders workgroup memory alone.
module attributes {gpu.container_module, spirv.target_env = #spirv.target_env<#spirv.vce<v1.3, [Shader], [SPV_KHR_storage_buffer_storage_class]>, #spirv.resource_limits<>>} {
  gpu.module @m {
    gpu.func @k(%arg0: memref<64xi32, #spirv.storage_class<StorageBuffer>>, %arg1: memref<64xi32, #spirv.storage_class<StorageBuffer>>, %arg2: i32) kernel attributes {spirv.entry_point_abi = #spirv.entry_point_abi<workgroup_size = [64, 1, 1]>} {
      %thread_id_x = gpu.thread_id  x
      %c32 = arith.constant 32 : index
      %0 = arith.xori %thread_id_x, %c32 : index
      memref.store %arg2, %arg0[%thread_id_x] : memref<64xi32, #spirv.storage_class<StorageBuffer>>
      gpu.barrier
      %1 = memref.load %arg0[%0] : memref<64xi32, #spirv.storage_class<StorageBuffer>>
      memref.store %1, %arg1[%thread_id_x] : memref<64xi32, #spirv.storage_class<StorageBuffer>>
      gpu.return
    }
  }
}

